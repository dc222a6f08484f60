"""What a command simulates: a built-in scene or a mesh file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from treadle.apps.scenes import STANDARD
from treadle.apps.scenes.showcase import SHOWCASE, WITH_BODIES, WITH_SURFACES
from treadle.cloth.cooking.pins import SIDES
from treadle.cloth.fabric import Fabric, is_cooked_file
from treadle.cloth.handles import Cloth
from treadle.files.outputs import check_output
from treadle.world import World

BUILT_IN: dict[str, Callable[[World], object]] = {**SHOWCASE, **STANDARD, **WITH_BODIES, **WITH_SURFACES}
DROP_SHARE = 0.25  # of a mesh's size: how far above the floor an unpinned one starts
MESH_OPTIONS = ("scale", "pin", "mesh", "up", "no_weld")


def add_source_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = f"{', '.join(BUILT_IN)}, or an OBJ, PLY, STL, glTF or .fabric file"
    add("source", metavar="SCENE_OR_MESH", help=about)
    add("--device", default="auto", metavar="D", help="auto (default), cpu, cuda or cuda:N")
    add = parser.add_argument_group("for a mesh file").add_argument
    add("--scale", type=float, metavar="S", help="metres per unit of the file (default: 1)")
    add("--pin", type=str.lower, choices=[*SIDES, "none"], help="the side to hang it by (default: top)")
    add("--mesh", metavar="NAME", help="one mesh of a file that has several")
    add("--up", type=str.lower, choices=["y", "z"], help="the file's upward axis (default: y)")
    add("--no-weld", action="store_const", const=True, help="leave coincident vertices apart")


def builder(options: Namespace) -> Callable[[World], object]:
    """Checks the options and reads the file at once, so that bad input fails before a device is opened."""
    return _scene(options) if options.source.lower() in BUILT_IN else _mesh(options)


def check_outputs(options: Namespace, suffixes: Mapping[str, Collection[str]]) -> None:
    """Checks that each output option names a writable file that is neither the input nor another output."""
    taken = {Path(options.source).resolve(): "the input"}
    for name, allowed in suffixes.items():
        if (path := getattr(options, name)) is not None:
            check_output(f"--{name}", path, allowed)
            if path.resolve() in taken:
                raise ValueError(f"--{name} would overwrite {taken[path.resolve()]}, {path}")
            taken[path.resolve()] = f"--{name}"


def _scene(options: Namespace) -> Callable[[World], object]:
    for name in MESH_OPTIONS:
        if getattr(options, name) is not None:
            flag = "--" + name.replace("_", "-")
            raise ValueError(f"{flag} is for a mesh file, not for the scene {options.source}")
    return BUILT_IN[options.source.lower()]


def _mesh(options: Namespace) -> Callable[[World], Cloth]:
    path = Path(options.source)
    if not path.suffix and not path.exists():
        raise ValueError(f"{options.source!r} is neither a file nor one of the scenes {', '.join(BUILT_IN)}")
    pin = options.pin or ("none" if is_cooked_file(path) else "top")
    fabric = Fabric.load(
        path,
        pinned=None if pin == "none" else pin,
        scale=1.0 if options.scale is None else options.scale,
        up=options.up or "y",
        mesh=options.mesh,
        weld=not options.no_weld,
    )
    dropped = pin == "none" and not fabric.pinned.any()
    floor = fabric.vertices[:, 1].min() - DROP_SHARE * np.ptp(fabric.vertices, axis=0).max()
    return lambda world: world.add_cloth(fabric, planes=[(0, 1, 0, -floor)] if dropped else [])

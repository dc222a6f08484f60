"""What a command simulates: a built-in scene, a saved world, a mesh file or a rigged file."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from treadle.apps.cli.rigs import character_builder, check_is_no_character
from treadle.apps.cli.saved import SavedWorld, is_saved_world
from treadle.apps.scenes import STANDARD
from treadle.apps.scenes.ropes import WITH_ROPES
from treadle.apps.scenes.showcase import SHOWCASE, WITH_BODIES, WITH_SURFACES
from treadle.apps.scenes.soft import WITH_SOFT_BODIES
from treadle.apps.scenes.tearing import WITH_TEARS
from treadle.cloth.cooking.pins import SIDES
from treadle.cloth.fabric import Fabric, is_cooked_file
from treadle.cloth.handles import Cloth
from treadle.files.outputs import check_output
from treadle.world import World

BUILT_IN: dict[str, Callable[[World], object]] = {
    **SHOWCASE,
    **STANDARD,
    **WITH_BODIES,
    **WITH_SURFACES,
    **WITH_TEARS,
    **WITH_ROPES,
    **WITH_SOFT_BODIES,
}
DROP_SHARE = 0.25  # of a mesh's size: how far above the floor an unpinned one starts
MESH_OPTIONS = ("scale", "pin", "mesh", "up", "no_weld")
RIG_OPTIONS = ("cloth", "clip")


def add_source_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    about = f"{', '.join(BUILT_IN)}, a saved .treadle world, or an OBJ, PLY, STL, glTF or .fabric file"
    add("source", metavar="SCENE_OR_FILE", help=about)
    add("--device", default="auto", metavar="D", help="auto (default), cpu, cuda or cuda:N")
    add = parser.add_argument_group("for a mesh file").add_argument
    add("--scale", type=float, metavar="S", help="metres per unit of the file (default: 1)")
    add("--pin", type=str.lower, choices=[*SIDES, "none"], help="the side to hang it by (default: top)")
    add("--mesh", metavar="NAME", help="one mesh of a file that has several")
    add("--up", type=str.lower, choices=["y", "z"], help="the file's upward axis (default: y)")
    add("--no-weld", action="store_const", const=True, help="leave coincident vertices apart")
    add = parser.add_argument_group(
        "for a rigged glTF file", "With no NAME, each lists the choices."
    ).add_argument
    about = "a mesh to wear as cloth; repeat it for more, from the inside out"
    add("--cloth", action="append", nargs="?", const="", metavar="NAME", help=about)
    add("--clip", nargs="?", const="", metavar="NAME", help="the clip to play (default: the file's only one)")


def builder(options: Namespace) -> Callable[[World], object]:
    """Checks the options and reads the file at once, so that bad input fails before a device is opened."""
    if options.source.lower() in BUILT_IN:
        _refuse(options, MESH_OPTIONS, f"is for a mesh file, not for the scene {options.source}")
        _refuse(options, RIG_OPTIONS, f"is for a rigged file, not for the scene {options.source}")
        return BUILT_IN[options.source.lower()]
    path = Path(options.source)
    if not path.suffix and not path.exists():
        raise ValueError(f"{options.source!r} is neither a file nor one of the scenes {', '.join(BUILT_IN)}")
    if is_saved_world(path):
        _refuse(options, MESH_OPTIONS, "is for a mesh file, not for a saved world")
        _refuse(options, RIG_OPTIONS, "is for a rigged file, not for a saved world")
        return SavedWorld(path)
    if options.cloth is None and options.clip is None:
        return _mesh(path, options)
    _refuse(options, MESH_OPTIONS, "is for a mesh alone, and cannot go with --cloth or --clip")
    return character_builder(path, options.cloth or [], options.clip)


def check_outputs(options: Namespace, suffixes: Mapping[str, Collection[str]]) -> None:
    """Checks that each output option names a writable file that is neither the input nor another output."""
    taken = {Path(options.source).resolve(): "the input"}
    for name, allowed in suffixes.items():
        if (path := getattr(options, name)) is not None:
            check_output(f"--{name}", path, allowed)
            if path.resolve() in taken:
                raise ValueError(f"--{name} would overwrite {taken[path.resolve()]}, {path}")
            taken[path.resolve()] = f"--{name}"


def _refuse(options: Namespace, names: Collection[str], reason: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise ValueError(f"--{name.replace('_', '-')} {reason}")


def _mesh(path: Path, options: Namespace) -> Callable[[World], Cloth]:
    if options.mesh is None:
        check_is_no_character(path)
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

"""Simulate a built-in scene or a mesh file, and draw or save the result."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import numpy as np

from treadle.checks import as_count
from treadle.cli.recorders import RECORDERS, Recorder
from treadle.cli.staging import Added, members
from treadle.cloth.cooking.pins import SIDES
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.files.outputs import check_output, replacing
from treadle.pictures.graph import GRAPH_SUFFIXES, write_graph
from treadle.scenes import FRAME_DT, SCENES
from treadle.showcase import SHOWCASE
from treadle.world import World

BUILT_IN = SHOWCASE | SCENES
MAX_FRAMES = 10**7
STRAIN_SAMPLES = 30
DROP_SHARE = 0.25  # of a mesh's size: how far above the floor an unpinned one starts
MESH_OPTIONS = ("scale", "pin", "mesh", "up", "no_weld")


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=run)
    add = parser.add_argument
    add("source", metavar="SCENE_OR_MESH", help=f"{', '.join(BUILT_IN)}, or an OBJ, PLY, STL or glTF file")
    add("--frames", type=int, default=180, metavar="N", help="frames of 1/60 s (default: 180)")
    add("--device", default="auto", metavar="D", help="auto (default), cpu, cuda or cuda:N")
    add("--out", type=Path, metavar="FILE", help=".gif, .png, .obj, .glb, or .npz for all frames")
    add("--graph", type=Path, metavar="FILE", help="the last frame's task graph, as .svg, .png or .dot")
    add = parser.add_argument_group("for a mesh file").add_argument
    add("--scale", type=float, metavar="S", help="metres per unit of the file (default: 1)")
    add("--pin", type=str.lower, choices=[*SIDES, "none"], help="the side to hang it by (default: top)")
    add("--mesh", metavar="NAME", help="one mesh of a file that has several")
    add("--up", type=str.lower, choices=["y", "z"], help="the file's upward axis (default: y)")
    add("--no-weld", action="store_const", const=True, help="leave coincident vertices apart")


def run(options: Namespace) -> None:
    frames = as_count("--frames", options.frames, 1, MAX_FRAMES)
    _check_outputs(options)
    build = _scene(options) if options.source.lower() in BUILT_IN else _mesh(options)
    with World(options.device) as world:
        build(world)
        for added in world.cloths:
            count = f"{len(added):,} cloths of " if isinstance(added, ClothBatch) else ""
            print(f"{options.source}: {count}{added.fabric.report}")
        recorder = RECORDERS[options.out.suffix.lower()](world.cloths, frames) if options.out else None
        seconds, strain = _simulate(world, frames, recorder)
        if recorder:
            with replacing(options.out) as draft:
                recorder.write(draft)
            print(f"wrote {options.out}{recorder.remark}")
        if options.graph:
            with replacing(options.graph) as draft:
                write_graph(world.frame_graph(), draft)
            print(f"wrote {options.graph}")
        print(f"{world.device}: {1e3 * seconds:.3f} ms a frame, {strain:.2%} mean strain")


def _check_outputs(options: Namespace) -> None:
    taken = {Path(options.source).resolve(): "the input"}
    for flag, path, suffixes in (
        ("--out", options.out, RECORDERS),
        ("--graph", options.graph, GRAPH_SUFFIXES),
    ):
        if path is not None:
            check_output(flag, path, suffixes)
            if path.resolve() in taken:
                raise ValueError(f"{flag} would overwrite {taken[path.resolve()]}, {path}")
            taken[path.resolve()] = flag


def _scene(options: Namespace) -> Callable[[World], Added]:
    for name in MESH_OPTIONS:
        if getattr(options, name) is not None:
            raise ValueError(
                f"--{name.replace('_', '-')} is for a mesh file, not for the scene {options.source}"
            )
    return BUILT_IN[options.source.lower()]


def _mesh(options: Namespace) -> Callable[[World], Cloth]:
    path = Path(options.source)
    if not path.suffix and not path.exists():
        raise ValueError(f"{options.source!r} is neither a file nor one of the scenes {', '.join(BUILT_IN)}")
    dropped = options.pin == "none"
    fabric = Fabric.load(
        path,
        pinned=None if dropped else options.pin or "top",
        scale=1.0 if options.scale is None else options.scale,
        up=options.up or "y",
        mesh=options.mesh,
        weld=not options.no_weld,
    )
    floor = fabric.vertices[:, 1].min() - DROP_SHARE * np.ptp(fabric.vertices, axis=0).max()
    return lambda world: world.add_cloth(fabric, planes=[(0, 1, 0, -floor)] if dropped else [])


def _simulate(world: World, frames: int, recorder: Recorder | None) -> tuple[float, float]:
    """The median time of a step, and the mean magnitude of the strain."""
    from tqdm import trange

    cloths = [members(added, 1)[0] for added in world.cloths]
    times, strains = [], []
    for frame in trange(frames, desc="simulating", unit="frame", leave=False, disable=None, file=sys.stderr):
        start = time.perf_counter()
        world.step(FRAME_DT)
        times.append(time.perf_counter() - start)
        if recorder:
            recorder.record(frame)
        if (frames - 1 - frame) % -(-frames // STRAIN_SAMPLES) == 0:
            strain = np.abs(np.concatenate([cloth.strain() for cloth in cloths]))
            strains.append(float(strain.mean()) if strain.size else 0.0)
    return median(times), fmean(strains)

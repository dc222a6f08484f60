"""Simulate a scene, a saved world, a mesh file or a rigged character, and draw or save the result."""

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from statistics import fmean, median
from typing import TYPE_CHECKING

import numpy as np

from treadle.apps.cli.bodies import gathered
from treadle.apps.cli.saved import is_saved_world, world_for
from treadle.apps.cli.sources import add_source_arguments, builder, check_outputs
from treadle.apps.scenes import FRAME_DT
from treadle.base.checks import as_count
from treadle.cloth.handles import ClothBatch
from treadle.deformable.simulation import DeformableSimulation
from treadle.files.outputs import replacing
from treadle.profiling.paths import GRAPH_SUFFIXES, PROFILE_SUFFIXES
from treadle.profiling.profile import MAX_FRAMES
from treadle.snapshots import SOLVERS
from treadle.world import World

if TYPE_CHECKING:
    from treadle.apps.cli.recorders import Recorder

STRAIN_SAMPLES = 30


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=run)
    add_source_arguments(parser)
    add = parser.add_argument
    add("--frames", type=int, default=180, metavar="N", help="frames of 1/60 s (default: 180)")
    about = "a picture (.gif, .png), a page to turn and play (.html), meshes (.obj, .glb, .gltf) or .npz"
    add("--out", type=Path, metavar="FILE", help=about)
    about = "the last frame's graph (.svg, .png, .dot), a report (.html) or a trace (.json)"
    add("--graph", type=Path, metavar="FILE", help=about)


def run(options: Namespace) -> None:
    from treadle.apps.cli.recorders import recorder_for
    from treadle.pictures.writing import SUFFIXES

    frames = as_count("--frames", options.frames, 1, MAX_FRAMES)
    check_outputs(options, {"out": SUFFIXES, "graph": GRAPH_SUFFIXES + PROFILE_SUFFIXES})
    build = builder(options)
    with world_for(build, options.device) as world:
        build(world)
        for added in world.cloths:
            count = f"{len(added):,} cloths of " if isinstance(added, ClothBatch) else ""
            print(f"{options.source}: {count}{added.fabric.report}")
        if world.bodies:
            print(f"{options.source}: {_bodies_report(world)}")
        for name, (asleep, points) in _deformables(world).items():
            print(f"{options.source}: {len(asleep):,} {name}, {points:,} points")
        recorder, is_saved = None, is_saved_world(options.source)
        if options.out:
            recorder = recorder_for(options.out.suffix.lower(), world, frames, is_saved=is_saved)
        profiled = options.graph and options.graph.suffix.lower() in PROFILE_SUFFIXES
        profile = world.profile(scene=Path(options.source).name) if profiled else None
        seconds, strain = _simulate(world, frames, recorder)
        if recorder:
            with replacing(options.out) as draft:
                recorder.write(draft)
            print(f"wrote {options.out}{recorder.remark}")
        if options.graph:
            (profile or world.frame_graph()).save(options.graph)
            print(f"wrote {options.graph}")
        print(f"{world.device}: {1e3 * seconds:.3f} ms a frame, {_outcome(world, strain)}".rstrip(", "))


def _bodies_report(world: World) -> str:
    kinds = Counter(gathered(world.bodies, "kind").tolist())
    counts = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kinds.items()))
    joints = f", {len(world.joints):,} joints" if world.joints else ""
    return f"{kinds.total():,} bodies ({counts}){joints}"


def _outcome(world: World, strain: float) -> str:
    parts = [f"{strain:.2%} mean strain"] if world.cloths else []
    if bodies := world.bodies:
        asleep = gathered(bodies, "asleep")[gathered(bodies, "kind") == "dynamic"]
        parts.append(f"{asleep.sum():,} of {len(asleep):,} dynamic bodies asleep")
    parts += [
        f"{sum(asleep):,} of {len(asleep):,} {name} asleep"
        for name, (asleep, _) in _deformables(world).items()
    ]
    return ", ".join(parts)


def _deformables(world: World) -> dict[str, tuple[list[bool], int]]:
    """Of each kind that it has: whether each item is asleep, and how many points all have."""
    found = {}
    for kind in SOLVERS.values():
        if issubclass(kind, DeformableSimulation) and (items := getattr(world, kind.listed_as)):
            asleep = np.concatenate([np.atleast_1d(each.asleep) for each in items]).tolist()
            found[kind.attributes.items_name] = asleep, sum(each.positions.size for each in items) // 3
    return found


def _simulate(world: World, frames: int, recorder: "Recorder | None") -> tuple[float, float]:
    """Returns the median time of a step, and the mean magnitude of the strain."""
    from tqdm import trange

    cloths = [added[0] if isinstance(added, ClothBatch) else added for added in world.cloths]
    times, strains = [], []
    for frame in trange(frames, desc="simulating", unit="frame", leave=False, disable=None):
        start = time.perf_counter()
        world.step(FRAME_DT)
        times.append(time.perf_counter() - start)
        if recorder:
            recorder.record(frame)
        if cloths and (frames - 1 - frame) % -(-frames // STRAIN_SAMPLES) == 0:
            strain = np.abs(np.concatenate([cloth.strain() for cloth in cloths]))
            strain = strain[np.isfinite(strain)]  # a saved cloth may have failed
            strains.append(float(strain.mean()) if strain.size else 0.0)
    return median(times), fmean(strains or [0.0])

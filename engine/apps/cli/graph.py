"""Profile a built-in scene, a saved world or a mesh file, and draw its frame."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from treadle.apps.cli.saved import world_for
from treadle.apps.cli.sources import add_source_arguments, builder, check_outputs
from treadle.apps.scenes import FRAME_DT
from treadle.base.checks import as_count
from treadle.profiling.drawing.style import format_duration, note
from treadle.profiling.paths import GRAPH_SUFFIXES, PROFILE_SUFFIXES
from treadle.profiling.profile import MAX_FRAMES


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=draw)
    add_source_arguments(parser)
    add = parser.add_argument
    add("--frames", type=int, default=120, metavar="N", help="frames of 1/60 s (default: 120)")
    add("--stages", action="store_true", help="time each kernel stage by stage")
    about = "a typical frame (.svg, .png, .dot), a report (.html), a trace (.json) or a recording (.profile)"
    about += " (default: frame.svg)"
    add("--out", type=Path, default=Path("frame.svg"), metavar="FILE", help=about)


def draw(options: Namespace) -> None:
    from tqdm import trange

    frames = as_count("--frames", options.frames, 1, MAX_FRAMES)
    check_outputs(options, {"out": GRAPH_SUFFIXES + PROFILE_SUFFIXES})
    build = builder(options)
    with (
        world_for(build, options.device) as world,
        world.profile(stages=options.stages, scene=Path(options.source).name) as profile,
    ):
        build(world)
        for _ in trange(frames, desc="simulating", unit="frame", leave=False, disable=None):
            world.step(FRAME_DT)
        device = world.device
    graph = profile.graph()
    duration = format_duration(graph.graph["duration"])
    print(f"{device}: a typical frame, number {graph.graph['index']}, took {duration}. Its critical path:")
    width = max(map(len, graph.critical_path))
    for name in graph.critical_path:
        print(f"  {name:{width}}  {note(graph.nodes[name])}".rstrip())
    (profile if options.out.suffix.lower() in PROFILE_SUFFIXES else graph).save(options.out)
    print(f"wrote {options.out}")

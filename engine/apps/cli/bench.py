"""Time the standard scenes on this machine."""

import platform
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from treadle.apps.scenes import AT_DEFAULTS, STANDARD
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.measuring import (
    STANDARD_FRAMES,
    Frames,
    game_quality,
    quality,
    stepper,
    summary,
    time_frames,
)
from treadle.base.checks import as_choice, as_count
from treadle.device.opening import describe_cpu, describe_gpu, ordinal_of
from treadle.profiling.profile import MAX_FRAMES
from treadle.world import World

QUICK_ON_THE_CPU = ("game", "cape", "batch", "pile")
QUICK_ON_THE_GPU = (
    "game",
    "cape",
    "batch",
    "crowd",
    "garment",
    "sheet",
    "irregular",
    "fold",
    "pile",
    "towers",
)
NAMES = ("game", *STANDARD)
ROW = "{:<9}  {:<7}  {:>9}  {:>9}  {}"


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(command=bench)
    add = parser.add_argument
    add("scenes", nargs="*", metavar="SCENE", help=f"{', '.join(NAMES)} (default: the quick ones)")
    add("--device", metavar="D", help="auto, cpu, cuda or cuda:N (default: the CPU, and the GPU if it works)")
    about = "frames to time, after a quarter as many to warm up (default: %(default)s)"
    add("--frames", type=int, default=STANDARD_FRAMES.timed, metavar="N", help=about)
    add(
        "--defaults",
        action="store_true",
        help="give cloth the default settings: air, friction and softer bending",
    )


def bench(options: Namespace) -> None:
    timed = as_count("--frames", options.frames, 1, MAX_FRAMES)
    frames = Frames(timed * STANDARD_FRAMES.warm_up // STANDARD_FRAMES.timed, timed)
    scenes = [as_choice("SCENE", name.lower(), NAMES) for name in options.scenes]
    devices = _devices(options.device)
    print(f"treadle {version('treadle')}, Python {platform.python_version()}")
    for device in devices:
        print(f"{device}: {_hardware(device)}")
    print(f"cloth: {'default' if options.defaults else 'standard'} settings")
    print("\n" + ROW.format("scene", "device", "median ms", "p99 ms", "quality"), flush=True)
    for device in devices:
        for scene in scenes or (QUICK_ON_THE_CPU if device == "cpu" else QUICK_ON_THE_GPU):
            print(ROW.format(scene, device, *_measure(scene, device, frames, options.defaults)), flush=True)


def _devices(wanted: str | None) -> list[str]:
    with World("auto" if wanted is None else wanted) as world:
        return ["cpu", world.device] if wanted is None and world.device != "cpu" else [world.device]


def _hardware(device: str) -> str:
    ordinal = ordinal_of(device)
    return f"{_processor()}, {describe_cpu()}" if ordinal is None else describe_gpu(ordinal)


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _measure(scene: str, device: str, frames: Frames, at_defaults: bool) -> tuple[str, str, str]:
    """Returns the median and p99 times, and the quality."""
    # A world that moved to the CPU would be timed under the wrong name.
    with World(device, on_device_error="raise") as world:
        if scene == "game":
            game = Game(world)
            times, figures = summary(time_frames(game.frame, frames)), game_quality(game)
        else:
            build = AT_DEFAULTS[scene] if at_defaults and scene in AT_DEFAULTS else STANDARD[scene]
            added = build(world)
            times = summary(time_frames(stepper(world), frames))
            figures = quality(added, device, build, frames)
    if "top" in figures:
        verdict = f"top at {figures['top']:.2f} m"
    else:
        verdict = f"{figures['mean_strain']:.2%} mean strain, {figures['p99_strain']:.1%} at p99"
    return f"{times['median_ms']:.3f}", f"{times['p99_ms']:.3f}", verdict

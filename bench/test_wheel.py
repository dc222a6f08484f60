"""The Linux wheel, which Zig compiles, beside this checkout's own build. Run `make wheels` first."""

import os
import platform
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from harness.recording import record_times
from treadle.device.cpu.library import LIBRARY, instruction_sets

MOST_COST, TURNS = 1.05, 30
PLAYER = """
import sys
from pathlib import Path
from treadle import World
from treadle.apps import scenes
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.measuring import seconds_of, stepper
from treadle.device.cpu import library

library.LIBRARY = Path(sys.argv[1])
world = World("cpu", workers=0)
builders = {
    "cape": scenes.AT_DEFAULTS["cape"],
    "batch": scenes.AT_DEFAULTS["batch"],
    "garment": scenes.AT_DEFAULTS["garment"],
    "fold": lambda world: scenes.fold(world, 1, base={}),
    "pile": lambda world: scenes.pile(world, 10),
}
frame = Game(world).frame if sys.argv[2] == "game" else builders[sys.argv[2]](world) and stepper(world)
for _ in sys.stdin:
    print(*(seconds_of(frame) for _ in range(10)), flush=True)
"""


def take_turn(player):
    print(file=player.stdin, flush=True)
    return [float(seconds) for seconds in player.stdout.readline().split()]


@pytest.mark.benchmark(group="wheel")
@pytest.mark.parametrize("kernels", [name for name in instruction_sets() if name != "scalar"][:2])
@pytest.mark.parametrize("scene", ["game", "cape", "batch", "garment", "fold", "pile"])
def test_the_wheel_beside_a_local_build(benchmark, scene, kernels, tmp_path):
    """Both take the same frames in turns, and give the same bits, so each frame has its own ratio."""
    wheels = sorted(Path(__file__).parents[1].glob(f"dist/*manylinux*_{platform.machine()}.whl"))
    if sys.platform != "linux" or not wheels:
        pytest.skip("needs Linux, and its wheel in dist/")
    with zipfile.ZipFile(wheels[-1]) as wheel:
        libraries = [wheel.extract(f"treadle/kernels/{LIBRARY.name}", tmp_path), LIBRARY]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    options["env"] = os.environ | {"TREADLE_CPU_KERNELS": kernels}
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", PLAYER, library, scene] for library in libraries)
        players = [stack.enter_context(subprocess.Popen(command, **options)) for command in commands]
        for player in players:  # cores differ in speed, as their neighbours do
            os.sched_setaffinity(player.pid, [min(os.sched_getaffinity(0))])
        seconds = np.array([[take_turn(player) for player in players] for _ in range(TURNS)])[TURNS // 5 :]
    record_times(benchmark, seconds[:, 0].ravel())
    ratio = float(np.median(seconds[:, 0] / seconds[:, 1]))
    benchmark.extra_info.update(ratio=ratio, target=MOST_COST)
    assert ratio <= MOST_COST

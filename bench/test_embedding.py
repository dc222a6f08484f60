"""What a world costs the game around it."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from treadle import World, scenes

BUSY_SECONDS = 0.005


def spin(turns):
    """Holds the GIL. It counts turns rather than time, so that whatever delays it shows."""
    for _ in range(turns):
        pass


def seconds_of(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


@pytest.mark.benchmark(group="overlap")
def test_a_frame_beside_busy_python(benchmark, device):
    """The crowd on the GPU, or 16 capes on the CPU. Rounds with and without a frame take turns."""
    turns = int(100_000 * BUSY_SECONDS / min(seconds_of(lambda: spin(100_000)) for _ in range(20)))
    alone, beside = [], []
    with World(device) as world:
        scenes.crowd(world, 16 if device == "cpu" else 1024)

        def game_frame():
            frame = world.simulate(scenes.FRAME_DT)
            spin(turns)
            frame.wait()

        benchmark.pedantic(
            lambda: beside.append(seconds_of(game_frame)),
            setup=lambda: alone.append(seconds_of(lambda: spin(turns))),
            warmup_rounds=60,
            rounds=240,
        )
        step = np.median([seconds_of(lambda: world.step(scenes.FRAME_DT)) for _ in range(60)])
    added = np.median(np.subtract(beside, alone)[60:])
    benchmark.extra_info.update(busy_ms=1e3 * np.median(alone), added_ms=1e3 * added, step_ms=1e3 * step)
    assert added < 0.3e-3


@pytest.mark.benchmark(group="start-up")
@pytest.mark.parametrize(("cache", "most_seconds"), [("warm", 1), ("empty", 8)])
def test_import_to_first_frame(benchmark, device, cache, most_seconds, tmp_path_factory):
    program = f"""
import time
start = time.perf_counter()
import treadle
world = treadle.World("{device}")
cape = world.add_cloth(treadle.Fabric.grid(32, 32, pinned="back"))
world.step(1 / 60)
assert cape.positions[-1, 1] < 0
print(time.perf_counter() - start)
"""
    seconds = []

    def start():
        folder = {"TREADLE_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))} if cache == "empty" else {}
        command = [sys.executable, "-c", program]
        seconds.append(float(subprocess.check_output(command, env={**os.environ, **folder})))

    benchmark.pedantic(start, warmup_rounds=int(cache == "warm"), rounds=3 if cache == "warm" else 1)
    benchmark.extra_info["seconds"] = min(seconds)
    assert min(seconds) < most_seconds


@pytest.mark.gpu
@pytest.mark.benchmark(group="checkpoints")
@pytest.mark.parametrize("interval", [np.inf, 1.0, 0.0])
def test_the_crowd_with_checkpoints(benchmark, interval):
    """Frames follow each other at once, which leaves a checkpoint the least time."""
    with World("cuda", checkpoint_interval=interval) as world:
        scenes.crowd(world)
        benchmark.pedantic(
            lambda: world.step(scenes.FRAME_DT), warmup_rounds=120, rounds=3600 if interval else 120
        )
    times = np.array(benchmark.stats["data"])
    benchmark.extra_info.update(p99_ms=1e3 * np.percentile(times, 99), worst_ms=1e3 * times.max())
    if interval:
        assert np.percentile(times, 99) < 2 * np.median(times)


@pytest.mark.benchmark(group="rollback")
@pytest.mark.parametrize("scene", ["cape", "crowd"])
def test_restore_and_step(benchmark, device, scene):
    with World(device) as world:
        scenes.SCENES[scene](world)
        world.step(scenes.FRAME_DT)
        snapshot = world.snapshot()
        benchmark.pedantic(lambda: world.restore(snapshot) or world.step(scenes.FRAME_DT), rounds=20)
        benchmark.extra_info["snapshot_ms"] = 1e3 * np.median([seconds_of(world.snapshot) for _ in range(20)])

"""What a world costs the game around it."""

import gc
import os
import subprocess
import sys
from itertools import repeat

import numpy as np
import pytest

from harness.recording import open_world, record_frames, record_times
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, seconds_of, stepper, time_frames

BUSY_SECONDS = 0.005


def spin(turns):
    """Holds the GIL. It counts turns rather than time, so that whatever delays it shows."""
    # A range would allocate integers, at a speed that depends on which other objects are alive.
    for _ in repeat(None, turns):
        pass


@pytest.mark.benchmark(group="overlap")
def test_a_frame_beside_busy_python(benchmark, device):
    """The crowd on the GPU, or 16 capes on the CPU. Rounds with and without a frame take turns."""
    turns = int(100_000 * BUSY_SECONDS / min(seconds_of(lambda: spin(100_000)) for _ in range(20)))
    alone, beside = [], []
    with open_world(device) as world:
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
        step = np.median(time_frames(stepper(world), Frames(0, 60)))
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

    def start():
        # NVRTC has a cache of its own, which a new machine lacks too.
        empty = {"TREADLE_CACHE_DIR": str(tmp_path_factory.mktemp("cache")), "CUDA_CACHE_DISABLE": "1"}
        command = [sys.executable, "-c", program]
        return float(subprocess.check_output(command, env=os.environ | (empty if cache == "empty" else {})))

    # The first of the warm starts fills the cache.
    seconds = [start() for _ in range(4)][1:] if cache == "warm" else [start()]
    record_times(benchmark, seconds)
    benchmark.extra_info["target_ms"] = 1e3 * most_seconds
    assert min(seconds) < most_seconds


@pytest.mark.gpu
@pytest.mark.benchmark(group="checkpoints")
@pytest.mark.parametrize("interval", [np.inf, 1.0, 0.0])
def test_the_crowd_with_checkpoints(benchmark, interval):
    """Frames follow each other at once, which leaves a checkpoint the least time."""
    assert gc.isenabled()
    with open_world("cuda", checkpoint_interval=interval) as world:
        scenes.crowd(world)
        median_ms = record_frames(benchmark, stepper(world), Frames(120, 3600 if interval else 120))
    if interval:
        benchmark.extra_info["target_p99_ms"] = 2 * median_ms
        assert benchmark.extra_info["p99_ms"] < 2 * median_ms


@pytest.mark.benchmark(group="rollback")
@pytest.mark.parametrize("scene", ["cape", "crowd"])
def test_restore_and_step(benchmark, device, scene):
    with open_world(device) as world:
        scenes.SCENES[scene](world)
        world.step(scenes.FRAME_DT)
        snapshot = world.snapshot()
        benchmark.pedantic(lambda: world.restore(snapshot) or world.step(scenes.FRAME_DT), rounds=20)
        benchmark.extra_info["snapshot_ms"] = 1e3 * np.median(time_frames(world.snapshot, Frames(0, 20)))

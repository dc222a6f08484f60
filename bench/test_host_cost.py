"""What a frame costs the calling thread, apart from waiting for the device."""

from time import perf_counter

import numpy as np
import pytest

from harness.recording import open_world, record_times
from treadle import Fabric
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, stepper, time_frames

pytestmark = pytest.mark.benchmark(group="host cost")

MANY = 4096
FRAMES = Frames(10, 100)
AIM_MS = 0.015
MOST_GROWTH = 1.5  # from one cloth to many: they should cost the same, but for noise and colder caches
STEPS_TO_IDLE = 3  # by then the device has surely finished


def add_cloths(world, cloths):
    """Small ones, so that the device soon finishes."""
    fabric = Fabric.grid(4, 4, pinned="back")
    if cloths == "batch":
        world.add_cloths(fabric, MANY)
    else:
        for _ in range(MANY if cloths == "separate" else 1):
            world.add_cloth(fabric)


def host_seconds(world, idle_seconds):
    start = perf_counter()
    frame = world.simulate(scenes.FRAME_DT)
    launched = perf_counter()
    while (resumed := perf_counter()) < launched + idle_seconds:  # a sleep would let the core slow down
        pass
    frame.wait()
    return (launched - start) + (perf_counter() - resumed)


@pytest.mark.parametrize(
    ("device", "cloths"),
    [
        ("cpu", "one"),
        *(pytest.param("cuda", each, marks=pytest.mark.gpu) for each in ("one", "batch", "separate")),
    ],
)
def test_host_cost(benchmark, device, cloths):
    """Takes turns with a world of one cloth, which idles as long.

    On the CPU, many cloths would time the waking of the pool's threads, and not Python.
    """
    with open_world(device) as world, open_world(device) as single:
        add_cloths(world, cloths)
        add_cloths(single, "one")
        idle = STEPS_TO_IDLE * np.median(time_frames(stepper(world), Frames(20, 20)))
        rounds = range(FRAMES.warm_up + FRAMES.timed)
        turns = [[host_seconds(each, idle) for each in (world, single)] for _ in rounds]
    seconds, single_seconds = np.transpose(turns[FRAMES.warm_up :])
    record_times(benchmark, seconds)
    growth = np.median(seconds) / np.median(single_seconds)
    benchmark.extra_info.update(growth=growth, aim_ms=AIM_MS)
    assert growth <= MOST_GROWTH

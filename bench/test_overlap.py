"""Cloth and bodies side by side on the CPU. The worlds take turns, so that drift falls on all alike."""

from contextlib import ExitStack
from statistics import median
from time import process_time, sleep

import numpy as np
import pytest

from treadle import Box, Fabric, World
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, stepper, time_frames
from treadle.device.cpu.device import available_threads

pytestmark = [
    pytest.mark.benchmark(group="overlap"),
    pytest.mark.skipif(available_threads() < 2, reason="needs two cores"),
]

ROUNDS = 100
TURN = Frames(1, 2)
MOST_OVER_THE_LONGER = 1.25  # two threads, against the slower solver alone
WAKE_SECONDS = 100e-6
IDLE_SECONDS, MOST_IDLE_SHARE = 1 / 60, 0.1


def add_cloth(world, side):
    world.add_cloth(Fabric.grid(side, side, pinned="back"), origin=(0, 9, 0))


def add_boxes(world, side):
    world.add_plane()
    places = np.indices((side, 2, side)).reshape(3, -1).T * (1.5, 1, 1.5) + (0, 0.5, 0)
    world.add_bodies(Box(0.5), places, sleep_speed=0)


@pytest.mark.parametrize(("cloth", "boxes"), [(10, 3), (48, 14)], ids=["small", "large"])
def test_two_threads_take_as_long_as_the_slower_solver(benchmark, cloth, boxes):
    with ExitStack() as stack:
        workers = {"cloth": 1, "bodies": 1, "one thread": 1, "two threads": 2}
        worlds = {name: stack.enter_context(World("cpu", workers=n)) for name, n in workers.items()}
        for name, world in worlds.items():
            if name != "bodies":
                add_cloth(world, cloth)
            if name != "cloth":
                add_boxes(world, boxes)
        times = {name: [] for name in worlds}

        def take_turns():
            for name, world in worlds.items():
                times[name].extend(time_frames(stepper(world), TURN))

        benchmark.pedantic(take_turns, rounds=ROUNDS)
    seconds = {name: median(each) for name, each in times.items()}
    benchmark.extra_info.update({f"{name} µs": 1e6 * each for name, each in seconds.items()})
    longer = max(seconds["cloth"], seconds["bodies"])
    assert seconds["two threads"] <= MOST_OVER_THE_LONGER * longer + WAKE_SECONDS


def test_workers_rest_between_frames(benchmark):
    with World("cpu", workers=2) as world:
        add_cloth(world, 48)
        add_boxes(world, 14)
        burnt = []

        def frame():
            world.step(scenes.FRAME_DT)
            start = process_time()
            sleep(IDLE_SECONDS)
            burnt.append(process_time() - start)

        benchmark.pedantic(frame, rounds=30)
    assert median(burnt) <= MOST_IDLE_SHARE * IDLE_SECONDS

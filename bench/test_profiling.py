"""What profiling adds to a frame. The worlds take turns, so that the machine's drift falls on all alike."""

from contextlib import ExitStack
from random import Random
from statistics import median

import pytest

from treadle import World
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, stepper, time_frames

pytestmark = pytest.mark.benchmark(group="profiling")

ROUNDS, FRAMES_IN_A_TURN = 300, 10


@pytest.mark.parametrize("scene", ["empty", "cape"])
def test_frame(benchmark, device, scene):
    with ExitStack() as stack:
        worlds = {state: stack.enter_context(World(device)) for state in ("never", "stopped", "on", "nvtx")}
        with worlds["stopped"].profile():
            for world in worlds.values():
                if scene == "cape":
                    scenes.cape(world)
                world.step(scenes.FRAME_DT)
        profile = stack.enter_context(worlds["on"].profile())
        stack.enter_context(worlds["nvtx"].profile(nvtx=True))
        times, random = {state: [] for state in worlds}, Random(0)

        def take_turns():
            for state in random.sample(list(worlds), len(worlds)):
                times[state].extend(time_frames(stepper(worlds[state]), Frames(0, FRAMES_IN_A_TURN)))

        benchmark.pedantic(take_turns, rounds=ROUNDS)
    assert len(profile.times) == len(times["on"])
    benchmark.extra_info.update({f"{state} µs": 1e6 * median(seconds) for state, seconds in times.items()})

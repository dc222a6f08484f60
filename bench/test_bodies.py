"""Rigid bodies through `world.step`, with sleeping off. A time only counts if the scene ends as it should."""

import numpy as np
import pytest

from harness.memory import held_bytes
from harness.recording import counts, open_world, record_frames
from support.bins import count_outside, pour
from treadle import scenes
from treadle.measuring import Frames, present_quality, stepper

pytestmark = [pytest.mark.gpu, pytest.mark.benchmark(group="bodies")]


def test_mixed_bodies_poured_into_a_bin(benchmark):
    with open_world("cuda") as world:
        bodies, half_width = pour(world, 65_536, sleep_speed=0)
        record_frames(benchmark, stepper(world))
        benchmark.extra_info.update(counts(world, bodies) | present_quality(bodies), bytes=held_bytes(world))
        assert count_outside(bodies, half_width) == 0


def test_cloth_and_bodies_overlap(benchmark):
    """Alone, each leaves most of the GPU idle. The spans are those that a trace shows."""

    def device_times(world):
        with world.profile() as profile:
            for _ in range(120):
                world.step(scenes.FRAME_DT)
        graph = profile.graph()
        return {
            task["solver"]: (task["device_start"], task["device_time"])
            for task in graph.nodes.values()
            if task["stream"]
        }

    with open_world("cuda") as world:
        capes = scenes.crowd(world, 16)
        capes.frequency, capes.origin = 2400, (0, 40, 0)
        alone = device_times(world)["cloth"][1]
        pile = scenes.pile(world)
        both = device_times(world)
        record_frames(benchmark, stepper(world), Frames(warm_up=0))
        world.remove(capes)
        alone += device_times(world)["rigid"][1]
        assert np.isfinite(pile.positions).all()
    starts, ends = zip(*((start, start + length) for start, length in both.values()), strict=True)
    benchmark.extra_info.update(
        overlap_ms=1e3 * (min(ends) - max(starts)),
        together_ms=1e3 * (max(ends) - min(starts)),
        in_turn_ms=1e3 * alone,
    )
    assert max(ends) - min(starts) < 0.8 * alone

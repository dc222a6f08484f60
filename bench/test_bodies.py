"""Rigid bodies through `world.step`, with sleeping off. A time only counts if the scene ends as it should."""

import numpy as np
import pytest

from harness import targets
from harness.memory import held_bytes
from harness.recording import counts, open_world, record_frames, record_times
from support.bins import count_outside, pour
from treadle.apps import scenes
from treadle.apps.scenes.measuring import present_quality, stepper, time_frames
from treadle.cuda import debug

pytestmark = [pytest.mark.gpu, pytest.mark.benchmark(group="bodies")]


def test_mixed_bodies_poured_into_a_bin(benchmark):
    with open_world("cuda") as world:
        bodies, half_width = pour(world, 65_536, sleep_speed=0)
        record_frames(benchmark, stepper(world))
        benchmark.extra_info.update(counts(world, bodies) | present_quality(bodies), bytes=held_bytes(world))
        benchmark.extra_info["target_ms"] = targets.on_h100(world, targets.H100_MS["pour"])
        assert count_outside(bodies, half_width) == 0
    targets.check_time(benchmark.extra_info)


def test_towers(benchmark):
    figures = benchmark.extra_info
    with open_world("cuda") as world:
        boxes = scenes.towers(world)
        record_frames(benchmark, stepper(world))
        figures.update(counts(world, boxes) | present_quality(boxes), bytes=held_bytes(world))
        figures["target_ms"] = targets.on_h100(world, targets.H100_MS["towers"])
    targets.check_top(figures, layers=10)
    assert figures["top"] >= targets.LEAST_TOP["towers"]
    targets.check_time(figures)


def cloth_beside_bodies():
    """Each solver's start and end on the device, as a trace shows them, and the frames' times."""
    with open_world("cuda") as world:
        capes = scenes.crowd(world, 16)
        capes.frequency, capes.origin = 2400, (0, 40, 0)
        pile = scenes.pile(world)
        seconds = time_frames(stepper(world))
        with world.profile() as profile:
            world.step(scenes.FRAME_DT)
        assert np.isfinite(pile.positions).all()
    tasks = [task for task in profile.graph().nodes.values() if task["stream"]]
    return [(task["device_start"], task["device_start"] + task["device_time"]) for task in tasks], seconds


def test_cloth_and_bodies_overlap(benchmark, monkeypatch):
    """Alone, each leaves most of the GPU idle. On one stream, the same kernels take turns."""
    spans, together = cloth_beside_bodies()
    monkeypatch.setattr(debug, "single_stream", True)
    _, in_turn = cloth_beside_bodies()
    starts, ends = zip(*spans, strict=True)
    figures = benchmark.extra_info
    figures.update(
        overlap_ms=1e3 * (min(ends) - max(starts)),
        together_ms=record_times(benchmark, together),
        in_turn_ms=1e3 * float(np.median(in_turn)),
    )
    assert figures["overlap_ms"] > 0
    assert figures["together_ms"] < 0.8 * figures["in_turn_ms"]

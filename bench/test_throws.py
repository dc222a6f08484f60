"""Long sweeps of the throws and the heaps that tests/rigid tries in small."""

from time import perf_counter

import pytest

from harness.recording import open_world, record_times
from support import levels
from support.bins import pour

pytestmark = [pytest.mark.slow, pytest.mark.benchmark(group="bodies")]

ROUNDS, THROWS_IN_A_ROUND, FRAMES = 17, 2000, 120


@pytest.mark.timeout(3600)
def test_no_throw_is_lost(benchmark, device):
    seconds, lost = [], 0
    for ground in levels.GROUNDS:
        for seed in range(100, 100 + ROUNDS):
            with open_world(device) as world:
                height, start = levels.build_room(world, ground, seed), perf_counter()
                lost += levels.count_lost(world, levels.throw(world, THROWS_IN_A_ROUND, seed), height, FRAMES)
                seconds.append(perf_counter() - start)
    record_times(benchmark, seconds)
    benchmark.extra_info.update(throws=len(seconds) * THROWS_IN_A_ROUND, lost=lost)
    assert lost == 0


@pytest.mark.timeout(3600)
def test_every_heap_of_rocks_falls_asleep(benchmark, device):
    seconds, restless = [], []
    for count in range(100, 260):
        with open_world(device) as world:
            (rocks, _), start = pour(world, count, hulls_only=True), perf_counter()
            if not any(world.step(1 / 60) and rocks.asleep.all() for _ in range(1200)):
                restless.append(count)
            seconds.append(perf_counter() - start)
    record_times(benchmark, seconds)
    assert restless == []

"""Adding and removing cloths while the world runs."""

import psutil
import pytest

from harness.recording import open_world
from treadle.apps import scenes
from treadle.cuda import Context

MIB = 2**20


@pytest.mark.benchmark(group="changes")
def test_add_a_cape_to_a_hundred(benchmark, device):
    """From cooking a new fabric to the end of its first frame."""
    with open_world(device) as world:
        for _ in range(100):
            scenes.cape(world)

        def back_to_a_hundred():
            for extra in world.cloths[100:]:
                world.remove(extra)
            world.step(scenes.FRAME_DT)

        def add_and_step():
            scenes.cape(world)
            world.step(scenes.FRAME_DT)

        benchmark.pedantic(add_and_step, setup=back_to_a_hundred, rounds=30)
    assert benchmark.stats["median"] < scenes.FRAME_DT


def memory_in_use(device):
    if device == "cpu":
        return psutil.Process().memory_info().rss, 0
    context = Context()
    used = context.limits.total_bytes - context.free_bytes()
    context.close()
    return psutil.Process().memory_info().rss, used


@pytest.mark.slow
@pytest.mark.benchmark(group="changes")
def test_add_step_remove(benchmark, device):
    """A leak of 200 bytes a cycle would show."""
    fabric = scenes.cape_fabric()
    with open_world(device) as world:

        def cycle():
            cape = world.add_cloth(fabric, **scenes.CAPE)
            world.step(scenes.FRAME_DT)
            world.remove(cape)

        for _ in range(500):
            cycle()
        before = memory_in_use(device)
        benchmark.pedantic(cycle, rounds=100, iterations=100)
        host, gpu = (now - then for now, then in zip(memory_in_use(device), before, strict=True))
    benchmark.extra_info.update(host_growth_mib=host / MIB, gpu_growth_mib=gpu / MIB)
    assert max(host, gpu) < 2 * MIB

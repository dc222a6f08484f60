"""How time and memory grow with a scene."""

from functools import partial

import numpy as np
import pytest

from harness import targets
from harness.memory import held_bytes
from harness.recording import counts, open_world, record_frames, record_times
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, present_quality, stepper, summary, time_frames

pytestmark = [pytest.mark.gpu, pytest.mark.benchmark(group="scaling")]

FEW_FRAMES = Frames(60, 30)  # the warm-up lets the pile land, and a checkpoint be taken
MOST_GROWTH = 12
MOST_BYTES_A_PARTICLE = 96
TEN_TIMES = {
    "crowd": partial(scenes.crowd, count=10_240),
    "sail": partial(scenes.sail, side=3238),
    "pile": partial(scenes.pile, cubes=10),
}


def run_briefly(build):
    with open_world("cuda") as world:
        added = build(world)
        seconds = time_frames(stepper(world), FEW_FRAMES)
        figures = summary(seconds) | counts(world, added) | {"bytes": held_bytes(world)}
        assert np.isfinite(added.positions).all()
        return seconds, figures | present_quality(added)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("scene", ["crowd", pytest.param("sail", marks=pytest.mark.slow), "pile"])
def test_ten_times_the_size(benchmark, scene):
    _, usual = run_briefly(scenes.STANDARD[scene])
    seconds, large = run_briefly(TEN_TIMES[scene])
    record_times(benchmark, seconds)
    time_growth = (large["median_ms"] / large["substeps"]) / (usual["median_ms"] / usual["substeps"])
    memory_growth = large["bytes"] / usual["bytes"]
    benchmark.extra_info.update(
        large, time_growth=time_growth, memory_growth=memory_growth, target=MOST_GROWTH
    )
    if scene == "pile":
        targets.check_top(large, layers=16)
    assert max(time_growth, memory_growth) <= MOST_GROWTH


def test_device_memory_of_a_batch(benchmark):
    """With default settings and checkpoints. It reads the whole card's free memory, so share it with nothing.

    The pool takes 32 MiB at a time, which is two bytes for each of these particles.
    """
    fabric, count = scenes.cape_fabric(), 16_384
    with open_world("cuda") as world:
        world.add_cloth(fabric)
        time_frames(stepper(world), FEW_FRAMES)  # loading the kernels takes memory too
        free = world.cuda_context.free_bytes()
        capes = world.add_cloths(fabric, count)
        record_frames(benchmark, stepper(world), Frames(120, 30))
        each = (free - world.cuda_context.free_bytes()) / counts(world, capes)["particles"]
    benchmark.extra_info.update(bytes_a_particle=each, target=MOST_BYTES_A_PARTICLE)
    assert 0 < each <= MOST_BYTES_A_PARTICLE

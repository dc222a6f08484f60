import numpy as np
import pytest

from support.cloth import run
from treadle import Fabric, World


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("side", "count", "settings"),
    [
        (12, 6000, {"wind": (3, 1, 0)}),
        (12, 6000, {"self_collision_distance": 0.08}),
        (80, 700, {"drag": 0}),
    ],
    ids=["air", "self-collision", "state in device memory"],
)
def test_cloths_that_take_turns_at_scratch_memory_move_as_they_would_alone(side, count, settings):
    fabric = Fabric.grid(side, side, pinned="back")
    kinds = np.arange(count) % 5

    def positions(dampings):
        with World("cuda", on_device_error="raise") as world:
            cloths = world.add_cloths(fabric, len(dampings), damping=dampings, **settings)
            run(world, 8)
            return cloths.positions

    assert np.array_equal(positions(kinds), positions(np.arange(5))[kinds])

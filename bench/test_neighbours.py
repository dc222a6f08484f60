"""What cloth contact costs where there is none, and where there is far too much."""

import pytest

from harness.recording import open_world, record_ratio
from treadle import Fabric
from treadle.apps.scenes.measuring import Frames, stepper, time_frames

pytestmark = pytest.mark.benchmark(group="neighbours")


def frame_times(device, fill):
    with open_world(device) as world:
        fill(world)
        return time_frames(stepper(world), Frames(2, 9))


def check_ratio(benchmark, device, fill, plain, most):
    assert record_ratio(benchmark, frame_times(device, fill), frame_times(device, plain), most) <= most


def test_a_cloth_in_one_point(benchmark, device):
    """Against the same cloth laid flat."""
    fabric = Fabric.grid(100, 100)

    def scaled(size):
        return lambda world: world.add_cloth(
            fabric, positions=size * fabric.vertices, self_collision_distance=0.008
        )

    check_ratio(benchmark, device, scaled(0), scaled(1), 20)


def test_many_cloths_in_one_place(benchmark, device):
    """Four times as many must not take sixteen times as long."""

    def heap(count):
        def fill(world):
            world.cloth_collision_distance = 0.05
            world.add_cloths(Fabric.grid(8, 8), count)

        return fill

    check_ratio(benchmark, device, heap(800), heap(200), 6)


def test_cloths_that_are_far_apart(benchmark, device):
    """Against no collision between them."""

    def capes(distance):
        def fill(world):
            world.cloth_collision_distance = distance
            origins = [(3 * (index % 8), 0, 3 * (index // 8)) for index in range(64)]
            world.add_cloths(Fabric.grid(32, 32, pinned="back"), 64, origin=origins)

        return fill

    check_ratio(benchmark, device, capes(0.025), capes(0), 1.5)

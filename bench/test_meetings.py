"""Ropes, soft bodies and cloth that touch or are tied, with sleeping off. A time only counts if they hold."""

import numpy as np
import pytest

from harness.recording import open_world, record_frames
from support.touching import add_dome, add_floor, add_hammock, add_net, ball, cube
from treadle import Fabric
from treadle.apps.scenes.measuring import Frames, stepper

pytestmark = pytest.mark.benchmark(group="meetings")

DEVICES = [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]


def hammock(world):
    add_hammock(world)
    soft = world.add_soft_body(*ball(0.12, (0.02, 0.17, 0.01)), resolution=3, sleep_speed=0)
    return lambda: soft.centre_of_mass[1] > -0.2


def drape(world):
    add_floor(world)
    world.add_soft_body(*cube(0.2, (0, 0.2, 0)), resolution=4, sleep_speed=0)
    cloth = world.add_cloth(Fabric.grid(16, 16, 0.7), origin=(0, 0.45, 0))
    return lambda: cloth.world_positions[:, 1].max() > 0.38


def stacks(world):
    add_floor(world)
    offsets = [(0.5 * column, 0.1 + 0.21 * level, 0) for level in range(2) for column in range(8)]
    blocks = world.add_soft_bodies(*cube(0.1), offsets, resolution=3, sleep_speed=0)
    return lambda: blocks.centre_of_mass[8:, 1].min() > 0.28


def net(world):
    add_net(world, sleep_speed=0)
    soft = world.add_soft_body(*ball(0.2, (0.02, 0.5, 0.01)), resolution=3, density=150, sleep_speed=0)
    return lambda: soft.centre_of_mass[1] > 0.1


def parachute(world):
    canopy, _ = add_dome(world)
    return lambda: np.ptp(canopy.positions[:, 0]) > 5


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("scene", [hammock, drape, stacks, net, parachute], ids=lambda scene: scene.__name__)
def test_a_meeting(benchmark, device, scene):
    with open_world(device) as world:
        holds = scene(world)
        record_frames(benchmark, stepper(world), Frames(90, 60))
        with world.profile(stages=True) as profile:
            world.step(1 / 60)
        for _, node in profile.graph().nodes(data=True):
            counts = node.get("counts") or {}
            benchmark.extra_info.update({name: counts[name] for name in counts if name.startswith("meeting")})
        assert holds()

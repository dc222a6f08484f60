"""Soft bodies come to rest, and sleep."""

import numpy as np
import pytest

from support.soft import ball, run, settle
from treadle import Box, HeightField
from treadle.apps.scenes.soft import ring

TURN = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3


def dropped(world, points, faces, **settings):
    world.add_plane()
    points = points @ TURN
    return world.add_soft_body(points - (0, points[:, 1].min() - 0.1, 0), faces, **settings)


@pytest.mark.parametrize("modulus", [2e4, 1e6])
@pytest.mark.parametrize("width", [1, 0.8])
def test_a_ball_or_an_egg_stops_rocking(world, width, modulus):
    points, faces = ball(0.3)
    settle(world, dropped(world, points * (1, width, width), faces, resolution=6, youngs_modulus=modulus))


@pytest.mark.parametrize("mesh", [ball(0.3), ring(0.3, 0.1, (0, 0, 0))], ids=["ball", "tyre"])
def test_uneven_frames_do_not_shake_it(world, mesh):
    body = dropped(world, *mesh, youngs_modulus=2e4, resolution=8)
    for dt in np.random.default_rng(0).uniform(0.95, 1.05, 500) / 60:
        world.step(dt)
    assert body.asleep


def test_a_ball_still_rolls_far(world):
    world.add_plane()
    body = world.add_soft_body(
        *ball(0.3, (0, 0.3, 0)), youngs_modulus=1e6, resolution=6, velocities=(3, 0, 0)
    )
    run(world, 2)
    assert 0.7 < body.velocity[0] / (3 * 5 / 7) < 1


def test_it_turns_with_a_turntable(world):
    table = world.add_body(Box((1, 0.1, 1)), (0, -0.1, 0), kind="kinematic", angular_velocity=(0, 1, 0))
    body = world.add_soft_body(*ball(0.3, (0, 0.3, 0)), youngs_modulus=1e6, resolution=6)
    run(world, 2)
    arms = body.positions - body.centre_of_mass
    spin = np.cross(arms, body.velocities)[:, 1].sum() / np.square(arms[:, ::2]).sum()
    assert spin == pytest.approx(table.angular_velocity[1], rel=0.02)


@pytest.mark.parametrize("seed", range(2))
def test_it_sleeps_on_rough_ground(world, seed):
    world.add_body(HeightField(0.02 * np.random.default_rng(seed).random((12, 12)), 0.15), kind="static")
    points, faces = ring(0.2, 0.06, (0, 0, 0))
    settle(world, world.add_soft_body(points @ TURN + (0, 0.3, 0), faces, resolution=7), 4)

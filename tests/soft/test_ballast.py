"""Piles and jointed bodies on a soft body, whose lightest parts may be the ones that touch it."""

import numpy as np
import pytest

from support.touching import cube, run, top_speed
from treadle import Box


def add_mattress(world, **settings):
    world.add_plane()
    vertices, faces = cube(1)
    return world.add_soft_body(vertices * (0.4, 0.15, 0.4) + (0, 0.15, 0), faces, resolution=6, **settings)


def assert_at_rest(world, fps):
    for _ in range(10):
        world.step(1 / fps)
        assert max(top_speed(body) for body in world.bodies) < 0.08


@pytest.mark.parametrize(
    ("board_mass", "crate_mass", "fps", "is_attached"),
    [(0.5, 20, 60, False), (2, 20, 30, False), (10, 80, 144, False), (2, 20, 60, True)],
)
def test_a_crate_comes_to_rest_on_a_light_board(world, board_mass, crate_mass, fps, is_attached):
    mattress = add_mattress(world)
    board = world.add_body(Box((0.4, 0.02, 0.4)), (0, 0.32, 0), mass=board_mass)
    crate = world.add_body(Box(0.15), (0.03, 0.6, 0), mass=crate_mass)
    if is_attached:
        mattress.attach(board, mattress.positions[:, 1] > 0.2)
    run(world, 2.5, fps)
    assert_at_rest(world, fps)
    assert crate.position == pytest.approx((0.03, 0.485, 0), abs=0.02)


def test_a_table_stands_on_its_light_legs(world):
    add_mattress(world)
    top = world.add_body(Box((0.3, 0.02, 0.3)), (0, 0.65, 0), mass=20)
    for x, z in 0.25 * (2 * np.indices((2, 2)).reshape(2, -1).T - 1):
        world.add_joint("fixed", top, world.add_body(Box((0.03, 0.15, 0.03)), (x, 0.48, z), mass=0.5))
    run(world, 2)
    assert_at_rest(world, 60)
    assert top.position == pytest.approx((0, 0.61, 0), abs=0.02)


def test_a_board_falls_freely_once_its_mattress_has_gone(world):
    mattress = add_mattress(world)
    board = world.add_body(Box((0.3, 0.02, 0.3)), (0, 0.32, 0), mass=2)
    crate = world.add_body(Box(0.15), (0, 0.49, 0), mass=20)
    run(world, 2)
    for each in (mattress, crate, world.bodies[0]):
        world.remove(each)
    run(world, 0.25)
    speed = board.velocity[1]
    run(world, 0.1)
    assert speed < -1 and board.velocity[1] - speed == pytest.approx(-0.981, rel=0.02)

"""Hair on a moving head, and the strands that it guides."""

import numpy as np
import pytest

from support.ropes import length_of, run
from treadle import Sphere, World
from treadle.apps.scenes.ropes import HEAD, HEAD_RADIUS, combed, hair


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


@pytest.mark.parametrize(("points", "dt"), [(8, 1 / 60), (32, 1 / 30), (80, 1 / 60)])
def test_hair_keeps_its_length_and_stays_out_of_a_moving_head(world, points, dt):
    locks = hair(world, 24, points, 0)
    head = world.bodies[0]

    def measure():
        heights = np.linalg.norm(locks.positions - head.position, axis=-1) - HEAD_RADIUS
        return np.abs(length_of(locks.positions) / locks.length - 1).max(), heights.min(), heights[:, 0].max()

    stretch, lowest, roots = run(world, 1.2, measure, dt).T
    assert stretch.max() < 0.02
    assert lowest.min() > -0.001
    assert roots.max() < 0.001


def test_strands_do_not_cut_through_the_head_at_a_parting(world):
    locks = hair(world, 150, 12, 6)
    run(world, 0.5)
    assert np.linalg.norm(locks.strands - world.bodies[0].position, axis=-1).min() > 0.9 * HEAD_RADIUS


def test_curls_turn_with_the_head(world):
    world.gravity = (0, 0, 0)
    turns = np.linspace(0, 4 * np.pi, 24)
    curl = np.column_stack([0.01 * np.cos(turns), 0.11 + 0.004 * turns, 0.01 * np.sin(turns)])
    head = world.add_body(Sphere(0.1), kind="kinematic", angular_velocity=(0, np.pi, 0))
    locks = world.add_hair([curl], head)
    run(world, 1)
    head.angular_velocity = (0, 0, 0)
    run(world, 1)
    np.testing.assert_allclose(locks.positions[0], curl * (-1, 1, -1), atol=0.002)


def test_strands_lie_between_their_guides_and_follow_them(world):
    guides = combed(60, 12)
    locks = world.add_hair(guides, strands=6, clumping=0)
    strands = locks.strands.copy()
    assert strands.shape == (60, 6, 12, 3)
    assert len(np.unique(strands[:, :, 0].reshape(-1, 3), axis=0)) == 360
    np.testing.assert_allclose(np.linalg.norm(strands[:, :, 0] - HEAD, axis=-1), HEAD_RADIUS, atol=0.006)
    np.testing.assert_allclose(length_of(strands), 0.93 * locks.length[:, None] * np.ones(6), rtol=0.2)
    np.testing.assert_array_equal(locks[7].strands, strands[7])
    locks.positions = guides + np.array([1, 0, 0])
    np.testing.assert_allclose(locks.strands, strands + np.array([1, 0, 0]), atol=1e-4)
    assert locks.device_array("strands").shape == strands.shape


def test_strands_end_where_their_guide_is_cut(world):
    locks = world.add_hair(combed(20, 12), strands=3)
    locks.cut(4)
    run(world, 0.5)
    assert length_of(locks.strands).max() < 0.2
    assert locks.positions[:, -1, 1].max() < 1


def test_clumping_draws_the_tips_to_their_guides(world):
    loose, tight = (world.add_hair(combed(40, 8), strands=4, clumping=share) for share in (0, 1))
    spreads = [np.ptp(each.strands[:, :, -1, ::2], axis=1).mean() for each in (loose, tight)]
    assert spreads[1] < 0.5 * spreads[0]

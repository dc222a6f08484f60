"""Thin, struck and thrown bodies."""

import numpy as np
import pytest

from treadle import Box, Capsule, Sphere, World


@pytest.fixture
def space(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


def run(world, frames):
    for _ in range(frames):
        world.step(1 / 60)


@pytest.mark.parametrize(
    ("shape", "spin"), [(Capsule(0.01, 1), (50, 50, 0)), (Box((1, 0.005, 0.02)), (1, 20, 20))]
)
def test_a_thin_body_gains_no_energy_as_it_tumbles(space, shape, spin):
    body = space.add_body(shape, angular_velocity=spin, angular_damping=0)
    run(space, 120)
    axis, turning = -body.rotation[:3], body.angular_velocity
    own = turning + 2 * np.cross(axis, np.cross(axis, turning) + body.rotation[3] * turning)
    assert own @ shape.inertia @ own == pytest.approx(spin @ shape.inertia @ spin, rel=0.02)


def test_a_body_that_is_forced_at_a_thin_wall_does_not_pass_it(space):
    space.add_body(Box((0.01, 1, 1)), (0.2, 0, 0), kind="static")
    ball = space.add_body(Sphere(0.1), mass=1)
    ball.apply_force((5000, 0, 0))
    run(space, 10)
    assert ball.position[0] < 0.1


def test_a_carried_body_that_is_made_dynamic_is_thrown(space):
    body = space.add_body(Box(0.2), kind="kinematic", linear_damping=0)
    body.move_to((0.1, 0, 0))
    run(space, 1)
    body.kind = "dynamic"
    run(space, 1)
    assert body.velocity == pytest.approx((6, 0, 0), abs=1e-3)


def test_a_target_may_be_given_in_two_halves(space):
    body = space.add_body(Box(0.2), kind="kinematic")
    body.move_to(position=(1, 0, 0))
    body.move_to(rotation=(0, 0, 0.6, 0.8))
    run(space, 1)
    assert body.position == pytest.approx((1, 0, 0))
    assert body.rotation == pytest.approx((0, 0, 0.6, 0.8))

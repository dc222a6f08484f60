"""Ropes and rods against closed forms."""

import numpy as np
import pytest

from support.ropes import DT, GRAVITY, cantilever, frequency_of, hang_crate, run, stretch_of
from treadle import Box, World
from treadle.apps.scenes.ropes import evenly


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


@pytest.mark.parametrize("count", [31, 121])
def test_a_slack_rope_hangs_as_a_catenary(world, count):
    """1.2 m across 1 m is y = a cosh(x / a), with a = 0.4695 m."""
    points = evenly(np.array([(0, 0, 0), (0.5, -(0.11**0.5), 0), (1, 0, 0)]), count)
    rope = world.add_rope(points, 0.005, pinned=[0, -1], shape_memory=0, damping=3)
    run(world, 4)
    assert -rope.positions[:, 1].min() == pytest.approx(0.2923, rel=0.01)
    assert rope.tensions.min() == pytest.approx(0.4695 * 1000 * np.pi * 0.005**2 * GRAVITY, rel=0.01)
    assert rope.asleep


@pytest.mark.parametrize("radius", [0.002, 0.02])
def test_a_rope_forgets_how_it_was_laid_out_and_a_rod_does_not(world, radius):
    points = evenly(np.array([(0, 0, 0), (0.5, -(0.11**0.5), 0), (1, 0, 0)]), 33)
    rope = world.add_rope(points, radius, pinned=[0, -1], damping=3)
    rod = world.add_rope(points, radius, pinned=[0, -1], bend_modulus=2e11)
    run(world, 4)
    assert -rope.positions[:, 1].min() == pytest.approx(0.2923, rel=0.01)
    np.testing.assert_allclose(rod.positions, points, atol=1e-3)


@pytest.mark.parametrize("count", [12, 42, 300])
def test_a_cantilever_rings_and_sags_as_a_beam(world, count):
    rod, weight, stiffness = cantilever(world, count, damping=0)
    heights = run(world, 1.5, lambda: rod.positions[-1, 1])
    assert frequency_of(heights) == pytest.approx(0.5596 * (stiffness * GRAVITY / weight) ** 0.5, rel=0.02)
    rod.damping = 40
    run(world, 0.7)
    assert -rod.positions[-1, 1] == pytest.approx(weight / (8 * stiffness), rel=0.02)


@pytest.mark.parametrize("is_hair", [False, True])
@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
def test_a_limp_cantilever_droops_as_the_elastica(world, is_hair, dt):
    """With wL³/EI = 8, the tip is 0.724 L out and 0.641 L down."""
    length, radius, density = 0.2, 0.001, 300
    modulus = density * GRAVITY * length**3 / (2 * radius**2)
    points = np.linspace((-length / 30, 0, 0), (length, 0, 0), 32)[None]
    add = world.add_hair if is_hair else world.add_ropes
    rods = add(points, radius=radius, density=density, bend_modulus=modulus, pinned=[0, 1], damping=12)
    run(world, 2, dt=dt)
    np.testing.assert_allclose(rods.positions[0, -1] / length, (0.724, -0.641, 0), atol=0.01)


@pytest.mark.parametrize("count", [10, 40])
def test_a_torque_twists_a_rod_by_its_shear_modulus(world, count):
    world.gravity = (0, 0, 0)
    spacing, radius, modulus, torque = 1 / (count - 3), 0.01, 1e9, 5.0
    points = np.linspace((-spacing, 0, 0), (1 + spacing, 0, 0), count)
    rod = world.add_rope(points, radius, pinned=[0, 1], bend_modulus=2.6e9, twist_modulus=modulus)
    wheel = world.add_body(Box(0.2), points[-1], mass=4, angular_damping=20)
    rod.attach(wheel, [-2, -1], collide=False)
    for _ in range(120):
        wheel.apply_angular_impulse((torque * DT, 0, 0))
        world.step(DT)
    angle = 2 * np.arctan2(wheel.rotation[0], wheel.rotation[3])
    assert angle == pytest.approx(torque / (modulus * np.pi * radius**4 / 2), rel=0.05)


@pytest.mark.parametrize("count", [3, 30])
def test_an_elastic_rope_stretches_by_its_modulus(world, count):
    rope = world.add_rope(
        np.linspace((0, 0, 0), (0, -1, 0), count), pinned=[0], stretch_modulus=2e6, density=10
    )
    hang_crate(world, rope, mass=10, linear_damping=10)
    run(world, 3)
    assert stretch_of(rope) == pytest.approx(10 * GRAVITY / (2e6 * np.pi * 0.01**2), rel=0.02)


def test_a_spring_keeps_the_shape_of_its_points(world):
    world.gravity = (0, 0, 0)
    turns = np.linspace(0, 6 * np.pi, 60)
    helix = 0.05 * np.column_stack([np.cos(turns), -0.2 * turns, np.sin(turns)])
    settings = {"pinned": [0, 1], "bend_modulus": 1e8, "twist_modulus": 4e7, "damping": 10}
    springs = world.add_ropes([helix, helix], 0.003, shape_memory=[1, 0], **settings)
    springs.positions = helix * (1, 1.3, 1)
    springs.pin_targets = helix[:2]
    run(world, 3)
    np.testing.assert_allclose(springs.positions[0], helix, atol=0.01)
    assert np.linalg.norm(np.diff(springs.positions[1, [0, -1]], axis=0)) > 0.97 * springs.length[1]


def test_wind_holds_a_rope_at_the_angle_where_drag_bears_its_weight(world):
    world.wind = (10, 0, 0)
    rope = world.add_rope(np.linspace((0, 0, 0), (0, -1, 0), 12), 0.005, pinned=[0], damping=2)
    run(world, 4)
    sine, cosine = rope.positions[-1, 0], -rope.positions[-1, 1]
    drag, weight = 0.5 * 1.2 * rope.drag * 0.01 * (10 * cosine) ** 2, 1000 * np.pi * 0.005**2 * GRAVITY
    assert drag == pytest.approx(weight * sine, rel=0.03)

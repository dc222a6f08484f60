"""Heavy loads on light ropes, winding and cutting, at default settings."""

import numpy as np
import pytest

from support.ropes import (
    GRAVITY,
    add_kilogram,
    hang_crate,
    knotted,
    least_gap,
    run,
    slung,
    stretch_of,
    writhe_of,
)
from treadle import Box, Sphere, World
from treadle.apps.scenes.ropes import evenly, overhand_knot
from treadle.base.rotations import rotate

PATHS = {
    "hanging": [(0, 0, 0), (0, -2, 0)],
    "swinging": [(0, 0, 0), (2, 0, 0)],
    "dropped": [(0, 0, 0), (0.2, -1, 0.02), (0.4, -0.1, 0)],
}


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


def hanging(world, count=20, mass=100, **settings):
    rope = add_kilogram(world, np.linspace(*PATHS["hanging"], count), pinned=[0], **settings)
    return rope, hang_crate(world, rope, mass=mass)


@pytest.mark.parametrize(("count", "dt"), [(10, 1 / 30), (80, 1 / 60)])
@pytest.mark.parametrize("path", PATHS)
def test_a_crate_of_100_kg_hardly_stretches_a_rope_of_1_kg(world, path, count, dt):
    rope = add_kilogram(world, evenly(np.array(PATHS[path]), count), pinned=[0], shape_memory=0)
    crate = hang_crate(world, rope, half=0.1)

    def measure():
        arm = rotate(crate.rotation, np.array([0, 0.1, 0]))
        eye, velocity = crate.position + arm, crate.velocity + np.cross(crate.angular_velocity, arm)
        reach = np.linalg.norm(eye)
        return (
            stretch_of(rope),
            reach / rope.length,
            np.linalg.norm(eye - rope.positions[-1]),
            velocity @ eye / reach,
        )

    stretch, reach, gap, parting = run(world, 2, measure, dt).T
    assert np.abs(stretch).max() < 0.005
    is_taut = reach > 1 - 1e-5
    assert reach.max() < 1.001
    assert gap[is_taut].max() < 0.01 * rope.length and parting[is_taut].max() < 0.25 * GRAVITY * dt


@pytest.mark.parametrize("mass", [1, 100, 10_000])
def test_the_tension_is_the_weight_below(world, mass):
    rope, _ = hanging(world, mass=mass)
    run(world, 0.5)
    np.testing.assert_allclose(rope.tensions, GRAVITY * (mass + np.linspace(37, 1, 19) / 38), rtol=0.005)


@pytest.mark.parametrize("count", [2, 30])
def test_a_body_tows_another_and_momentum_is_kept(world, count):
    world.gravity = (0, 0, 0)
    rope = add_kilogram(world, np.linspace((0, 0, 0), (2, 0, 0), count), damping=0)
    crates = world.add_bodies(Box(0.25), [(-0.25, 0, 0), (2.25, 0, 0)], mass=100, linear_damping=0)
    rope.attach(crates[0], [0])
    rope.attach(crates[1], [-1])
    crates[1].velocity = (4, 0, 0)
    assert np.abs(run(world, 0.5, lambda: stretch_of(rope))).max() < 0.005
    assert crates.velocities[:, 0].mean() == pytest.approx(2, rel=0.02)
    assert crates[0].velocity[0] > 1.9


@pytest.mark.parametrize(("lighter", "slips"), [(40, False), (12, True)])
def test_a_rope_over_a_bar_holds_by_the_capstan_equation(world, lighter, slips):
    """Half a turn with a friction of 0.5 holds 4.8 times the load."""
    rope, crates = slung(world, 120, (100, lighter))
    start = crates[0].position[1]
    assert np.abs(run(world, 0.6, lambda: stretch_of(rope))).max() < 0.005
    assert np.linalg.norm(rope.positions[:, :2], axis=1).min() > 0.107
    assert start - crates[0].position[1] > 0.3 if slips else start - crates[0].position[1] < 0.01


@pytest.mark.parametrize(
    ("mass", "friction", "radius"), [(100, 0.5, 0.01), (10, 0.1, 0.004), (1000, 0.5, 0.02)]
)
def test_a_knot_that_is_pulled_tight_holds(world, mass, friction, radius):
    rope, _ = knotted(world, mass, radius, friction=friction)
    assert np.abs(run(world, 2, lambda: stretch_of(rope))).max() < 0.01
    points = rope.positions
    assert 3 < -writhe_of(points) < 4
    assert least_gap(points, radius) > 0.85
    # A tight overhand knot takes up at least 10.1 diameters.
    assert 9.5 < (rope.length - np.linalg.norm(points[-1] - points[0])) / (2 * radius) < 13


@pytest.mark.parametrize(("count", "mass"), [(70, 100), (90, 10), (110, 30)])
def test_a_knot_in_a_thin_cord_holds_when_it_is_jerked_shut(world, count, mass):
    cord = world.add_rope(evenly(overhand_knot(0.003, 0.06), count), 0.003, pinned=[0])
    hang_crate(world, cord, mass=mass).velocity = (0, -2.5, 0)
    run(world, 1)
    assert 3 < -writhe_of(cord.positions) < 4


def test_without_self_collision_a_knot_pulls_through(world):
    rope, _ = knotted(world, self_collision=False)
    run(world, 1.5)
    assert np.linalg.norm(rope.positions[-1] - rope.positions[0]) > 0.97 * rope.length


def test_a_winch_lifts_and_lowers_a_crate(world):
    rope, crate = hanging(world, target_length=0.5, winding_speed=2)
    run(world, 0.5)
    assert rope.length == pytest.approx(1, abs=1e-3)
    assert crate.velocity[1] == pytest.approx(2, rel=0.02)
    run(world, 1.5)
    assert crate.position[1] == pytest.approx(-0.75, abs=0.01)
    rope.target_length = 3
    run(world, 2)
    assert crate.position[1] == pytest.approx(-3.25, abs=0.01)


def test_a_slow_winch_keeps_the_rope_awake(world):
    rope, _ = hanging(world, target_length=1, winding_speed=0.002)
    run(world, 2)
    assert rope.length == pytest.approx(2 - 0.004, abs=2e-4)


def test_a_cut_drops_the_load_of_a_sleeping_rope(world):
    rope, crate = hanging(world)
    run(world, 1.5)
    assert rope.asleep
    rope.cut(7)
    run(world, 0.5)
    assert rope.pieces == [slice(0, 8), slice(8, 20)]
    assert crate.velocity[1] == pytest.approx(-0.5 * GRAVITY, rel=0.08)
    assert rope.tensions[0] == pytest.approx(7 / 19 * GRAVITY, rel=0.02)


@pytest.mark.parametrize(("strength", "cuts"), [(900, 1), (1300, 0)])
def test_a_rope_breaks_once_above_its_breaking_tension(world, strength, cuts):
    rope, _ = hanging(world, breaking_tension=strength)
    run(world, 0.5)
    assert rope.cuts.sum() == cuts


def test_a_winch_tows_a_crate_steadily_over_the_floor(world):
    world.add_plane()
    rope = world.add_rope(np.linspace((0, 0.3, 0), (2, 0.3, 0), 30), pinned=[0], target_length=0.5)
    crate = world.add_body(Box(0.3), (2.3, 0.3, 0), mass=100)
    rope.attach(crate, [-1])
    tensions = run(world, 1.4, lambda: rope.tensions[0])
    np.testing.assert_allclose(tensions[-15:], crate.friction * 100 * GRAVITY, rtol=0.05)
    assert crate.position[0] == pytest.approx(0.9, abs=0.02)


def test_a_straight_rope_buckles_and_does_not_push(world):
    world.gravity = (0, 0, 0)
    rope, crate = hanging(world, 40)
    crate.velocity = (0, 2, 0)
    run(world, 0.5)
    assert crate.velocity[1] > 1.8
    assert abs(stretch_of(rope)) < 0.005


@pytest.mark.parametrize("mass", [0.2, 2])
@pytest.mark.parametrize("seed", range(4))
def test_a_small_ball_gains_no_energy_from_a_jerk(world, seed, mass):
    """Its rope weighs 0.37 kg, and may give it some of its own."""
    rope = world.add_rope(evenly(np.array([(0, 0, 0), (0.3, -0.5, 0.1), (0.6, 0, 0)]), 16), pinned=[0])
    ball = world.add_body(
        Sphere(0.04), (0.64, 0, 0), mass=mass, velocity=np.random.default_rng(seed).normal(0, 3, 3)
    )
    rope.attach(ball, [-1])

    def energy():
        spin = 0.04 * ball.angular_velocity
        return ball.velocity @ ball.velocity / 2 + spin @ spin / 5 + GRAVITY * (ball.position[1] + 1.23)

    first = energy()
    energies = run(world, 3, energy, 1 / 30) / first
    assert energies.max() < 1.25 and energies[-15:].mean() < 0.9

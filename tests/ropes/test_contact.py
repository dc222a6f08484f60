"""Ropes against obstacles, themselves and each other."""

import numpy as np
import pytest

from support.ropes import ALONG_Z, GRAVITY, least_gap, run, stretch_of
from treadle import Box, Capsule, Sphere, TriangleMesh, World
from treadle.apps.scenes.ropes import evenly


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


@pytest.mark.parametrize("place", [0, 100])
def test_a_falling_rope_piles_on_itself(world, place):
    world.add_plane()
    rope = world.add_rope(np.linspace((place, 0.1, 0), (place + 0.05, 2, 0.02), 70))
    assert (
        run(world, 2, lambda: least_gap(rope.positions, rope.radius) if rope.bounds[1, 1] < 0.3 else 1).min()
        > 0.8
    )
    assert 0.009 < rope.bounds[0, 1] < rope.bounds[1, 1] < 0.15


@pytest.mark.parametrize("is_hair", [False, True])
def test_a_fast_rope_stays_above_a_mesh(world, is_hair):
    world.add_body(TriangleMesh([(-5, 0, -5), (-5, 0, 5), (5, 0, 5), (5, 0, -5)], [(0, 1, 2), (0, 2, 3)]))
    add = world.add_hair if is_hair else world.add_ropes
    ropes = add([np.linspace((0, 1, 0), (1, 1.5, 0), 30)], pinned=[], velocities=(0, -40, 0))
    assert run(world, 0.5, lambda: ropes.positions[..., 1].min()).min() > 0


@pytest.mark.parametrize("is_hair", [False, True])
def test_a_bar_that_is_thinner_than_a_segment_catches_it(world, is_hair):
    world.add_body(Capsule(0.005, 1), rotation=ALONG_Z, kind="static")
    add = world.add_hair if is_hair else world.add_ropes
    ropes = add([np.linspace((-1, 0.5, 0), (1, 0.5, 0), 12)], radius=0.005, pinned=[])
    run(world, 1.5)
    assert ropes.bounds[0, 1, 1] > 0
    assert ropes.positions[0, [0, -1], 1].max() < 0


@pytest.mark.parametrize("friction", [0.2, 0.5])
def test_friction_is_coulombs(world, friction):
    slope = 0.4
    world.gravity = GRAVITY * np.array([slope, -1, 0])
    world.add_plane()
    rope = world.add_rope(np.linspace((0, 0.01, 0), (1, 0.01, 0), 20), friction=friction, damping=0)
    run(world, 1)
    assert rope.velocities[:, 0].mean() == pytest.approx(GRAVITY * max(slope - friction, 0), abs=0.06)
    assert friction < slope or abs(rope.positions[0, 0]) < 0.002


def test_a_rope_bears_a_log(world):
    points = evenly(np.array([(-1, 0, 0), (0, -0.3, 0), (1, 0, 0)]), 40)
    rope = world.add_rope(points, pinned=[0, -1], shape_memory=0)
    log = world.add_body(Capsule(0.1, 0.5), (0, 0.2, 0), rotation=ALONG_Z, mass=30, lock_rotation=(True,) * 3)
    assert np.abs(run(world, 2, lambda: stretch_of(rope))).max() < 0.005
    assert log.position[1] == pytest.approx(-0.18, abs=0.02)


@pytest.mark.parametrize("mass", [2, 20])
@pytest.mark.parametrize("offset", [0.03, 0.1])
def test_a_crate_does_not_rock_on_a_thick_rope_on_the_floor(world, offset, mass):
    world.add_plane()
    world.add_rope(np.linspace((-0.6, 0.02, 0), (0.6, 0.02, 0), 20), 0.02)
    crate = world.add_body(Box(0.2), (0, 0.25, offset), mass=mass)
    assert np.ptp(run(world, 2, lambda: crate.position[1])[-30:]) < 5e-4


@pytest.mark.parametrize("height", [0.23, 0.6])
def test_a_crate_comes_to_rest_on_a_rope_on_the_floor(world, height):
    world.add_plane()
    rope = world.add_rope(np.linspace((0, 0.01, 0.05), (2, 0.01, 0.05), 40))
    crate = world.add_body(Box(0.2), (1, height, 0), mass=30)
    run(world, 2.5)
    assert crate.asleep and rope.asleep
    np.testing.assert_allclose(crate.position, (1, 0.21, 0), atol=0.03)


@pytest.mark.parametrize(
    ("radius", "size", "mass"), [(0.02, 0.05, 0.2), (0.005, 0.11, 0.43), (0.01, 0.03, 0.06)]
)
@pytest.mark.parametrize("speed", [10, 30, 50])
def test_a_taut_rope_stops_a_fast_ball(world, radius, size, mass, speed):
    world.add_rope(np.linspace((0, 2, 0), (0, 0, 0), 20), radius, pinned=[0, -1])
    ball = world.add_body(Sphere(size), (-1, 1.02, 0), velocity=(speed, 0, 0), mass=mass, gravity_scale=0)
    run(world, 0.3)
    assert ball.position[0] < 0 and -speed < ball.velocity[0] < 0


def test_a_rope_that_is_tied_inside_a_body_hangs_calmly(world):
    world.add_body(Sphere(0.2), (0, 0.1, 0), kind="static")
    rope = world.add_rope(np.linspace((0, 0, 0), (0, -1, 0), 40), pinned=[0])
    assert run(world, 1, lambda: np.abs(rope.tensions).max()).max() < 20


@pytest.mark.parametrize("seed", range(6))
def test_a_rope_recovers_from_a_pin_that_jumps(world, seed):
    random = np.random.default_rng(seed)
    points = evenly(np.cumsum(random.normal(size=(4, 3)) / 2, axis=0), 50)
    rope = world.add_rope(points, pinned=[0], bend_modulus=10 ** random.uniform(3, 8))
    rope.pin_targets = points[:1] + 4 * random.normal(size=3)
    run(world, 0.5)
    assert not rope.failed
    assert abs(stretch_of(rope)) < 0.01


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("touches", "mask", "is_caught"), [(True, 1, True), (False, 1, False), (True, 2, False)]
)
def test_a_rope_hangs_over_another_if_both_touch_ropes(world, touches, mask, is_caught, order):
    line = {"points": evenly(np.array([(-1, 0, 0), (0, -0.1, 0), (1, 0, 0)]), 24), "pinned": [0, -1]}
    loose = {"points": np.linspace((0.02, 0.3, -0.6), (0.02, 0.3, 0.6), 24), "collision_mask": mask}
    both = [line, loose if touches else loose | {"touch_ropes": False}]
    _, rope = [world.add_rope(**each) for each in both[::order]][::order]
    run(world, 2)
    assert (rope.bounds[1, 1] > -0.15) == is_caught
    assert abs(stretch_of(rope)) < 0.01


def test_ropes_that_share_an_end_or_pass_near_by_move_as_if_they_were_alone(device):
    """A narrow fan from one hook, and a rope beside it."""
    starts, ends = [(0, 0, 0)] * 3 + [(0, 0, 0.05)], [(1, -1, 0), (1, -1.05, 0), (1, -1, 0), (1, -1, 0.05)]
    results = []
    for touches in (False, True):
        with World(device) as world:
            ropes = world.add_ropes(
                np.linspace(starts, ends, 12, axis=1), 0.004, pinned=[0], touch_ropes=touches
            )
            run(world, 0.3)
            results.append(ropes.positions.tobytes())
    assert results[0] == results[1]

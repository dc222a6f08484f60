"""Soft bodies among rigid ones."""

import numpy as np
import pytest

from support.soft import ball, block, distortion, run, settle, slab
from treadle import Box, HeightField, Sphere, TriangleMesh
from treadle.apps.scenes.soft import starfish

SQUARE = [(-5, 0, -5), (5, 0, -5), (5, 0, 5), (-5, 0, 5)], [(0, 2, 1), (0, 3, 2)]
FLOORS = {
    "plane": lambda world: world.add_plane(),
    "mesh": lambda world: world.add_body(TriangleMesh(*SQUARE), kind="static"),
    "thin box": lambda world: world.add_body(Box((5, 0.005, 5)), (0, -0.005, 0), kind="static"),
    "height field": lambda world: world.add_body(HeightField(np.zeros((9, 9)), 1), kind="static"),
}


@pytest.mark.parametrize("floor", FLOORS)
def test_a_fast_ball_stops_with_its_real_surface_on_the_floor(world, floor):
    FLOORS[floor](world)
    body = world.add_soft_body(*ball(0.2, (0.1, 0.5, 0.2)), resolution=5, velocities=(0, -20, 0))
    assert run(world, 0.3, lambda: body.positions[:, 1].min()).min() > -0.01
    body.positions, body.velocities = body.positions - (0, body.bounds[0, 1], 0), (0, 0, 0)
    run(world, 2)
    assert abs(body.positions[:, 1].min()) < 0.002


@pytest.mark.parametrize("mass", [0.05, 10, 150])
def test_a_crate_rests_on_it_and_squeezes_it_by_its_weight(world, mass):
    world.add_plane()
    jelly = world.add_soft_body(*slab(), resolution=6, poissons_ratio=0)
    crate = world.add_body(Box((0.25, 0.05, 0.25)), (0, 0.26, 0), mass=mass)
    run(world, 4)
    squeeze = (mass + 16) * 9.81 * 0.2 / (0.16 * 1e5)
    assert 0.25 - crate.position[1] == pytest.approx(squeeze, rel=0.05, abs=1e-3)
    assert jelly.asleep and crate.asleep and np.abs(crate.position[[0, 2]]).max() < 0.01


@pytest.mark.parametrize("shape", [Sphere(0.01), Box(0.01)], ids=["ball", "box"])
def test_what_is_smaller_than_a_cell_rests_on_it(world, shape):
    world.add_plane()
    world.add_soft_body(*slab(), resolution=4)
    places = np.array([(0.03, 0.3, 0.02), (-0.05, 0.3, 0.05), (0.1, 0.3, -0.04)])
    pebbles = world.add_bodies(shape, places)
    run(world, 1)
    np.testing.assert_allclose(pebbles.positions[:, 1], 0.21, atol=3e-3)


@pytest.mark.parametrize("mass", [0.5, 5, 100])
@pytest.mark.parametrize("modulus", [1e5, 1e7])
def test_it_rests_on_a_loose_plank(world, mass, modulus):
    world.add_plane()
    world.add_bodies(Box(0.1), [(-0.5, 0.1, 0), (0.5, 0.1, 0)], kind="static")
    plank = world.add_body(Box((0.7, 0.02, 0.25)), (0, 0.22, 0), mass=mass)
    jelly = world.add_soft_body(*slab(0.4), resolution=4, youngs_modulus=modulus)
    settle(world, jelly)
    np.testing.assert_allclose(plank.position, (0, 0.22, 0), atol=0.01)
    assert jelly.bounds[0, 1] == pytest.approx(0.24, abs=0.005)


@pytest.mark.parametrize(("counterweight", "sinks"), [(10, True), (80, False)])
def test_it_weighs_on_a_seesaw(world, counterweight, sinks):
    world.add_plane()
    plank = world.add_body(Box((1, 0.02, 0.3)), (0.7, 0.2, 0), mass=10)
    world.add_joint("hinge", plank, anchor=(0.7, 0.2, 0), axis=(0, 0, 1))
    world.add_body(Box(0.1), (1.4, 0.32, 0), mass=counterweight)
    jelly = world.add_soft_body(*slab(0.22), resolution=4)
    run(world, 3)
    assert jelly.centre_of_mass[1] == pytest.approx(0.19 if sinks else 0.45, abs=0.03)


@pytest.mark.parametrize(("radius", "mass", "speed"), [(0.01, 0.03, 30), (0.1, 10, 5), (0.3, 500, 5)])
def test_a_blow_keeps_the_momentum_and_adds_no_energy(world, radius, mass, speed):
    world.gravity = (0, 0, 0)
    jelly = world.add_soft_body(*block(0.4), resolution=5)
    shot = world.add_body(Sphere(radius), (-1, 0.01, 0.02), mass=mass, velocity=(speed, 0, 0))
    run(world, 0.7)
    assert mass * shot.velocity[0] + jelly.mass * jelly.velocity[0] == pytest.approx(mass * speed, rel=1e-3)
    assert 0 < jelly.velocity[0] - shot.velocity[0] < speed


@pytest.mark.parametrize("friction", [0.2, 0.5])
def test_on_a_slope_it_sticks_or_slides_by_coulombs_law(world, friction):
    world.gravity = 9.81 * np.array([np.sin(0.3), -np.cos(0.3), 0])
    world.add_plane()
    jelly = world.add_soft_body(*slab(), resolution=4, friction=friction, sleep_speed=0)
    speeds = run(world, 3, lambda: jelly.velocity[0])
    expected = max(0, 9.81 * (np.sin(0.3) - friction * np.cos(0.3)))
    assert speeds[-1] - speeds[-61] == pytest.approx(expected, abs=0.01)
    assert expected or abs(speeds[-1]) < 1e-4


def test_a_moving_platform_carries_it(world):
    deck = world.add_body(Box((3, 0.1, 3)), (0, -0.1, 0), kind="kinematic", velocity=(0.5, 0.3, 0))
    jelly = world.add_soft_body(*slab(), resolution=4)
    run(world, 2)
    np.testing.assert_allclose(jelly.velocity, deck.velocity, atol=0.005)


def test_it_comes_out_of_an_overlap_gently(world):
    world.add_plane()
    jelly = world.add_soft_body(*slab(-0.08), resolution=4, youngs_modulus=1e7)
    assert run(world, 1.5, lambda: jelly.velocity[1]).max() < 1
    assert abs(jelly.bounds[0, 1]) < 2e-3


@pytest.mark.parametrize("mass", [0.1, 200])
def test_a_load_that_is_attached_stretches_it_by_its_weight(world, mass):
    points, faces = block(0.4, (0, 0.2, 0))
    jelly = world.add_soft_body(points, faces, resolution=4, pinned=points[:, 1] > 0.3, poissons_ratio=0)
    load = world.add_body(Box((0.2, 0.05, 0.2)), (0, -0.05, 0), mass=mass)
    jelly.attach(load, points[:, 1] < 0.1, collide=False)
    heights = run(world, 4, lambda: load.position[1])
    assert -0.05 - heights[-60:].mean() == pytest.approx((mass + 32) * 9.81 * 0.4 / (0.16 * 1e5), rel=0.04)
    np.testing.assert_array_equal(jelly.positions[points[:, 1] > 0.3], np.float32(points[points[:, 1] > 0.3]))


def test_one_that_is_too_soft_to_stand_slumps_on_the_floor_and_not_through_it(world):
    world.add_plane()
    blob = world.add_soft_body(*ball(0.2, (0, 0.3, 0)), youngs_modulus=1e3)
    run(world, 1.5)
    assert blob.bounds[0, 1] > -0.02 and blob.bounds[1, 1] < 0.25


def test_a_light_plank_stays_down_when_it_is_taken_off(world):
    world.add_plane()
    plank = world.add_body(Box((0.5, 0.02, 0.5)), (0, 0.02, 0), mass=1)
    jelly = world.add_soft_body(*slab(0.05), resolution=4)
    run(world, 0.5)
    world.remove(jelly)
    assert run(world, 0.3, lambda: plank.position[1]).max() < 0.022


def test_it_does_not_shoot_out_the_marbles_that_it_lands_on(world):
    world.add_plane()
    marbles = world.add_bodies(Sphere(0.02), [(x, 0.02, z) for x in (-0.1, 0, 0.1) for z in (-0.1, 0.1)])
    world.add_soft_body(*slab(0.2), resolution=6)
    assert run(world, 1, lambda: np.abs(marbles.velocities).max()).max() < 1.8  # at which it lands
    assert marbles.positions[:, 1].min() > 0.017


@pytest.mark.parametrize("floor", ["plane", "mesh"])
def test_no_vertex_of_a_large_fine_mesh_dips_or_hovers(world, floor):
    FLOORS[floor](world)
    body = world.add_soft_body(
        *ball(1, (0, 1.1, 0), 16), resolution=5, youngs_modulus=1e6, velocities=(0, -14, 0)
    )
    lowest = run(world, 5.5, lambda: body.positions[:, 1].min())
    assert lowest.min() > -1e-3 and lowest[-1] < 3e-3


def test_thin_limbs_that_land_hard_stay_above_a_mesh_floor(world):
    FLOORS["mesh"](world)
    points, faces = starfish(0.5, (0, 0, 0))
    body = world.add_soft_body(points[:, [1, 2, 0]] + np.array([0, 0.8, 0]), faces, velocities=(0, -14, 0))
    assert run(world, 0.3, lambda: body.positions[:, 1].min()).min() > -0.01


def test_one_that_is_placed_just_in_a_mesh_floor_comes_out(world):
    FLOORS["mesh"](world)
    jelly = world.add_soft_body(*slab(-0.003), resolution=4)
    run(world, 1)
    assert abs(jelly.positions[:, 1].min()) < 1e-3 and jelly.positions[:, 1].max() > 0.19


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
def test_a_crate_of_a_hundred_times_its_mass_gains_no_energy_and_leaves_it_whole(world, dt):
    world.add_plane()
    points, faces = block(0.3, (0, 0.15, 0), 3)
    jelly = world.add_soft_body(points, faces, resolution=3)
    crate = world.add_body(Box(0.4), (0, 1.7, 0), mass=2700)
    heights = run(world, 1.5, lambda: (crate.position[1], jelly.positions[:, 1].min()), dt)
    assert heights[:, 0].max() <= 1.7 and heights[:, 1].min() > -1e-3
    world.remove(crate)
    settle(world, jelly)
    assert distortion(jelly.positions, points) < 0.02


def test_a_light_crate_that_it_presses_against_a_wall_stops_it_as_a_fixed_one_does(world):
    world.add_plane()
    world.add_body(Box((0.1, 1, 2)), (0.8, 1, 0), kind="static")
    crate = world.add_body(Box(0.15), (0.5, 0.15, -1), mass=5)
    world.add_body(Box(0.15), (0.55, 0.15, 1), kind="static")
    jellies = world.add_soft_bodies(*block(0.4), [(0, 0.2, -1), (0, 0.2, 1)], resolution=5, friction=0.1)
    jellies.velocities = (2, 0, 0)
    loose, fixed = run(world, 1, lambda: jellies.centre_of_mass[:, 0]).max(axis=0)
    assert loose == pytest.approx(fixed, abs=0.03) and np.abs(crate.velocity).max() < 2


def test_a_bullet_does_not_slip_between_its_points_while_it_is_on_the_floor(world):
    world.add_plane()
    world.add_soft_body(*block(0.4, (0, 0.2, 0)))
    bullet = world.add_body(Sphere(0.02), (-2, 0.25, 0.01), mass=0.05, velocity=(300, 0, 0))
    run(world, 0.05)
    assert bullet.position[0] < 0

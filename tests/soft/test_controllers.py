"""Controllers that walk into soft bodies, and onto them."""

import numpy as np
import pytest

from support.soft import DT, ball, block, run, settle
from treadle import Box


def walk(world, player, velocity, seconds, dt=DT):
    """Its position after each frame, and whether it was grounded."""
    path = []
    for _ in range(round(seconds / dt)):
        player.move(velocity)
        world.step(dt)
        path.append((*player.position, player.grounded))
    return np.array(path)


def mattress(world, height, **settings):
    world.add_plane()
    return world.add_soft_body(*block((2, height, 1.5), (0, height / 2, 0), 8), resolution=8, **settings)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
def test_it_walks_over_a_sleeping_mattress_and_leaves_it_in_place(world, dt):
    mat = mattress(world, 0.2, density=100)
    player = world.add_controller(radius=0.3, height=1.8, position=(-2, 0, 0))
    settle(world, mat)
    x, y, _, grounded = walk(world, player, (3, 0, 0), 4 / 3, dt).T
    assert grounded.all() and x[-1] == pytest.approx(2, abs=0.05) and y[-1] < 0.01
    np.testing.assert_allclose(y[np.abs(x) < 0.8], 0.18, atol=0.025)
    np.testing.assert_allclose(mat.centre_of_mass, (0, 0.1, 0), atol=0.01)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
def test_it_lands_dents_it_stands_still_and_jumps(world, dt):
    mat = mattress(world, 0.6, density=100)
    player = world.add_controller(radius=0.3, height=1.8, position=(0, 2, 0))
    heights = run(world, 3, lambda: player.position[1], dt)
    assert player.grounded and player.ground == -1
    assert heights.min() > 0.54 and heights[-1] < 0.59 and np.ptp(heights[-20:]) < 0.004
    player.jump(3)
    assert run(world, 0.7, lambda: player.position[1], dt).max() - heights[-1] == pytest.approx(
        0.459, abs=0.02
    )
    world.remove(mat)
    run(world, 0.6)
    assert player.position[1] < 0.01


@pytest.mark.parametrize("density", [10, 1000])
def test_one_that_is_heavy_or_against_a_wall_stops_it(world, density):
    world.add_plane()
    cube = world.add_soft_body(
        *block(1, (0, 0.5, 0), 4), resolution=5, density=density, youngs_modulus=100 * density + 2e4
    )
    if density < 100:
        world.add_body(Box((0.1, 2, 2)), (0.65, 2, 0), kind="static")
    player = world.add_controller(radius=0.3, height=1.8, position=(-1.5, 0, 0))
    x = walk(world, player, (3, 0, 0), 1)[:, 0]
    assert x[-1] > -0.85 and x.max() < -0.68 and cube.centre_of_mass[0] < 0.08


def test_it_pushes_a_light_one_with_about_its_force(world):
    world.add_plane()
    cube = world.add_soft_body(*block(0.8, (0, 0.4, 0), 4), resolution=5, density=100, friction=0)
    player = world.add_controller(radius=0.3, height=1.8, position=(-0.75, 0, 0))
    walk(world, player, (3, 0, 0), 0.5)
    assert 0.5 < cube.mass * cube.velocity[0] / (0.5 * player.push_force) < 1.5


def test_a_heavy_one_shoves_it(world):
    world.add_plane()
    world.add_soft_body(*ball(0.6, (-1.2, 0.6, 0)), resolution=6, youngs_modulus=1e6, velocities=(3, 0, 0))
    player = world.add_controller(radius=0.3, height=1.8, position=(0, 0, 0))
    run(world, 0.6)
    assert player.position[0] > 0.5


def test_a_snapshot_from_a_step_up_replays_bit_for_bit(world):
    mattress(world, 0.2)
    player = world.add_controller(radius=0.3, height=1.8, position=(-1.5, 0, 0))
    walk(world, player, (3, 0, 1), 0.1)
    snapshot = world.snapshot()
    expected = walk(world, player, (3, 0, 1), 0.3)
    world.restore(snapshot)
    np.testing.assert_array_equal(walk(world, player, (3, 0, 1), 0.3), expected)


@pytest.mark.parametrize(("slope", "is_climbed"), [(0.8, True), (1.8, False)])
def test_it_climbs_a_gentle_slope_and_stops_at_a_steep_one(world, slope, is_climbed):
    world.add_plane()
    points, faces = block((1.5, 1, 2), (0.75, 0.5, 0), 6)
    points[:, 1] *= 0.05 + slope * points[:, 0]
    ramp = world.add_soft_body(points, faces, resolution=7, density=100)
    player = world.add_controller(radius=0.3, height=1.8, position=(-0.6, 0, 0))
    x, y, _, _ = walk(world, player, (2, 0, 0), 0.8)[-1]
    assert (x > 0.95 and y > 0.75) if is_climbed else (x < 0 and y < 0.1)
    assert ramp.bounds[0, 0] == pytest.approx(0, abs=0.08)


def test_it_cannot_ram_one_from_a_standing_start(world):
    world.add_plane()
    world.add_soft_body(*block(1, (0, 0.5, 0), 4), resolution=4, youngs_modulus=1e6)
    player = world.add_controller(radius=0.3, height=1.8, position=(-0.82, 0, 0))
    run(world, 2)
    assert walk(world, player, (6, 0, 0), 0.3, 1 / 30)[:, 0].max() < -0.78

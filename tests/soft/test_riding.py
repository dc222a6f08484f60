"""Soft bodies on dynamic ones that are far lighter."""

import numpy as np
import pytest

from support.soft import block, run, settle, slab
from treadle import Box, Sphere

PLANK = Box((1, 0.02, 0.3))


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
@pytest.mark.parametrize("mass", [0.5, 10])
def test_it_carries_a_sledge_along_and_keeps_the_momentum(world, mass, dt):
    world.add_plane(friction=0)
    sledge = world.add_body(PLANK, (0, 0.02, 0), mass=mass)
    jelly = world.add_soft_body(*slab(0.1), resolution=4, velocities=(2, 0, 0))
    run(world, 1.5, dt=dt)
    np.testing.assert_allclose([sledge.velocity[0], jelly.velocity[0]], 64 / (32 + mass), rtol=0.01)


def test_a_force_on_the_sledge_moves_both_masses(world):
    world.add_plane(friction=0)
    sledge = world.add_body(PLANK, (0, 0.02, 0), mass=1)
    jelly = world.add_soft_body(*slab(0.04), resolution=4)
    run(world, 0.5)
    run(world, 1, lambda: sledge.apply_force((33, 0, 0)))
    run(world, 0.5)
    np.testing.assert_allclose([sledge.velocity[0], jelly.velocity[0]], 1, rtol=0.03)
    assert abs(jelly.centre_of_mass[0] - sledge.position[0]) < 0.02


def test_a_cart_takes_its_momentum(world):
    world.add_plane()
    cart = world.add_body(PLANK, (0, 0.2, 0), mass=5)
    for place in [(x, 0.12, z) for x in (-0.8, 0.8) for z in (-0.5, 0.5)]:
        world.add_joint(
            "hinge", cart, world.add_body(Sphere(0.12), place, mass=0.5), anchor=place, axis=(0, 0, 1)
        )
    world.add_soft_body(*slab(0.3), resolution=4, velocities=(2, 0, 0))
    run(world, 1.5)
    assert cart.velocity[0] == pytest.approx(64 / (32 + 5 + 4 * 0.5 * 1.4), rel=0.02)


def test_a_plank_that_friction_holds_stays_and_both_sleep(world):
    world.add_plane(friction=1)
    plank = world.add_body(PLANK, (0, 0.02, 0), mass=0.5, friction=1)
    jelly = world.add_soft_body(*slab(0.05), resolution=4, velocities=(1.5, 0, 0))
    settle(world, jelly)
    np.testing.assert_allclose(plank.position, (0, 0.02, 0), atol=0.01)
    assert plank.asleep and jelly.centre_of_mass[0] < 0.45


def tilt_of_seesaw(world, z, other_mass, softness):
    """A function that gives the sine of half its angle. `softness` says which of its two loads are soft."""
    plank = world.add_body(PLANK, (0, 0.3, z), mass=1)
    world.add_joint("hinge", plank, anchor=(0, 0.3, z), axis=(0, 0, 1))
    for x, mass, is_soft in zip((-0.7, 0.7), (32, other_mass), softness, strict=True):
        if is_soft:
            world.add_soft_body(*block((0.4, 0.2, 0.4), (x, 0.42, z)), resolution=4, density=mass / 0.032)
        else:
            world.add_body(Box((0.2, 0.1, 0.2)), (x, 0.42, z), mass=mass)
    return lambda: plank.rotation[2]


@pytest.mark.parametrize("other_mass", [29, 35])
def test_a_light_seesaw_tips_as_with_rigid_masses(world, other_mass):
    kinds = (False, False), (True, False), (True, True)
    tilts = [tilt_of_seesaw(world, 2 * index, other_mass, kind) for index, kind in enumerate(kinds)]
    run(world, 0.8)
    np.testing.assert_allclose([tilts[1](), tilts[2]()], tilts[0](), rtol=0.25)


def test_a_snapshot_from_a_landing_replays_bit_for_bit(world):
    tilt = tilt_of_seesaw(world, 0, 10, (True, False))
    run(world, 0.1)
    snapshot = world.snapshot()
    expected = run(world, 0.3, tilt)
    world.restore(snapshot)
    np.testing.assert_array_equal(run(world, 0.3, tilt), expected)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
def test_a_coin_is_not_thrown_about_beneath_it(world, dt):
    world.add_plane()
    coin = world.add_body(Box((0.03, 0.01, 0.03)), (0.03, 0.01, 0), mass=0.03)
    world.add_soft_body(*slab(0.2), resolution=6, velocities=(0.5, 0, 0))
    assert run(world, 1, lambda: np.abs(coin.velocity).max(), dt).max() < 1.8  # at which it lands


def test_it_sleeps_on_a_sheet_of_no_weight(world):
    world.add_plane()
    sheet = world.add_body(Box((0.3, 0.01, 0.3)), (0.03, 0.01, 0), mass=0.1)
    settle(world, world.add_soft_body(*slab(0.2), resolution=6, velocities=(0.5, 0, 0)), 3)
    assert sheet.asleep

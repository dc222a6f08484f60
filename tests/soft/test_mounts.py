"""Soft bodies that are attached to bodies which the floor or a joint also holds."""

import numpy as np
import pytest

from support.soft import run
from support.touching import cube
from treadle import Box, Sphere

FALL = 3.5  # m/s, from 0.6 m


def add_jelly(world, height, **settings):
    """It weighs 27 kg. Returns it, and which vertices are on top."""
    vertices, faces = cube(0.15, (0, height, 0))
    return world.add_soft_body(vertices, faces, resolution=3, **settings), vertices[:, 1] > height


def top_speed(world, seconds, fps):
    items = [*world.bodies, *world.soft_bodies]
    return run(world, seconds, lambda: [np.abs(each.velocities).max() for each in items], 1 / fps).max()


@pytest.mark.parametrize(("mass", "fps", "modulus"), [(0.3, 60, 1e5), (5, 30, 1e5), (1, 144, 1e6)])
def test_a_jelly_on_a_light_tray_lands_and_sleeps(world, mass, fps, modulus):
    world.add_plane()
    tray = world.add_body(Box((0.25, 0.02, 0.25)), (0, 0.62, 0), mass=mass)
    jelly, top = add_jelly(world, 0.79, youngs_modulus=modulus)
    jelly.attach(tray, ~top)
    assert top_speed(world, 5, fps) < 1.5 * FALL
    assert jelly.asleep and tray.position[1] == pytest.approx(0.02, abs=0.002)
    assert jelly.positions[~top, 1] == pytest.approx(0.04, abs=0.005)


@pytest.mark.parametrize(("mass", "fps", "modulus"), [(0.3, 60, 1e5), (30, 30, 1e5), (3, 60, 1e6)])
def test_a_jelly_swings_from_a_hinged_plate(world, mass, fps, modulus):
    plate = world.add_body(Box((0.15, 0.05, 0.15)), (0, 1.2, 0), mass=mass)
    world.add_joint("hinge", plate, anchor=(0, 1.25, 0), axis=(0, 0, 1))
    jelly, top = add_jelly(world, 1, youngs_modulus=modulus)
    jelly.attach(plate, top)
    jelly.velocities = (1, 0, 0)
    assert top_speed(world, 0.3, fps) < 4 and plate.position[0] > 0.005
    assert top_speed(world, 2, fps) < 2.5
    assert np.linalg.norm(jelly.centre_of_mass - (0, 1.25, 0)) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("fps", [30, 60])
def test_a_jelly_lands_on_its_feet(world, fps):
    world.add_plane()
    jelly, top = add_jelly(world, 0.85)
    for vertex in np.flatnonzero(~top):
        jelly.attach(world.add_body(Sphere(0.05), jelly.positions[vertex] - (0, 0.05, 0), mass=0.1), [vertex])
    assert top_speed(world, 2, fps) < 1.5 * FALL
    assert top_speed(world, 0.5, fps) < 0.5
    assert 0.18 < jelly.centre_of_mass[1] < 0.25

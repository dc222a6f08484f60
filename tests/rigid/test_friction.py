"""Sliding and spinning keep to Coulomb's law."""

import numpy as np
import pytest

from support.cloth import distances, run, turned
from support.levels import ALONE, lay_tiles
from treadle import Box, World

G = 9.81


@pytest.mark.parametrize("tiling", ["boxes", "one mesh"])
@pytest.mark.parametrize("seed", range(3))
def test_a_spinning_box_is_braked_at_its_corners(device, tiling, seed):
    random = np.random.default_rng(seed)
    halves = np.exp(random.uniform(np.log(0.1), 0, (20, 1))) * random.uniform((0.6, 0.2, 0.6), 1, (20, 3))
    frictions, radii = random.uniform(0.05, 0.5, 20), np.hypot(halves[:, 0], halves[:, 2])
    braking = 3 * frictions * G / radii
    spins = braking * random.uniform(0.3, 0.8, 20)
    with World(device) as world:
        lay_tiles(world, tiling, 4, 4, 2, friction=1)
        places = halves * (0, 1, 0) + (2, 0, 0)
        boxes = world.add_bodies(list(map(Box, halves)), places, friction=frictions**2, **ALONE)
        run(world, 10)
        boxes.angular_velocities = np.outer(spins, (0, 1, 0))
        run(world, 12)
        assert spins - boxes.angular_velocities[:, 1] == pytest.approx(0.2 * braking, rel=0.02)
        assert distances(boxes.positions, places).max() < 0.002


@pytest.mark.parametrize("seed", range(3))
def test_sliding_and_spinning_share_one_grip(device, seed):
    random = np.random.default_rng(seed)
    shape, radius = Box((0.3, 0.05, 0.3)), 0.3 * 2**0.5
    speeds, spins = random.uniform(2, 6, 20), random.uniform(5, 30, 20)
    with World(device) as world:
        world.add_plane()
        boxes = world.add_bodies(shape, np.tile((0, 0.05, 0), (20, 1)), **ALONE)
        run(world, 10)
        boxes.velocities, boxes.angular_velocities = np.outer(speeds, (1, 0, 0)), np.outer(spins, (0, 1, 0))
        run(world, 6)
        force = (speeds - boxes.velocities[:, 0]) / 0.1
        torque = (spins - boxes.angular_velocities[:, 1]) / 0.1 * shape.inertia[1, 1]
    assert np.hypot(force, torque / radius) == pytest.approx(0.5 * G, rel=0.03)


@pytest.mark.parametrize("heading", [0, 30, 45, 75])
def test_a_long_box_slides_straight_whichever_way_it_faces(device, heading):
    with World(device) as world:
        world.add_plane()
        box = world.add_body(Box((0.8, 0.1, 0.15)), (0, 0.1, 0), rotation=turned(heading), velocity=(4, 0, 0))
        run(world, 70)
        assert box.position == pytest.approx((16 / G, 0.1, 0), abs=0.02)

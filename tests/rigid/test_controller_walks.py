"""A few of the seeded walks that bench/controller_walks.py makes many of."""

import numpy as np
import pytest

from support.walks import HEIGHT, LEVELS, OPEN, RADIUS, as_mesh, block, gaps_to, triangles_of, walk
from treadle import Box, World


def test_the_judge_measures_faces_edges_and_overlaps():
    feet = np.array([(0, 1.01, 0), (1.28, -1, 0), (1.18, 0.94, 0), (1.24, -0.9, 1.18)])
    np.testing.assert_allclose(gaps_to(feet, triangles_of(Box(1))), [0.01, -0.02, 0, 0], atol=1e-6)


@pytest.mark.parametrize(("rate", "seed"), [(30, 0), (144, 7)])
@pytest.mark.parametrize("level", LEVELS)
def test_a_walker_never_enters_a_solid_sticks_or_jitters(device, level, rate, seed):
    walked = walk(device, level, rate, seed, seconds=2)
    assert np.linalg.norm(walked.moves, axis=2).sum() > 10 and walked.grounded.mean() > 0.5
    assert walked.depths.max() <= 0
    assert walked.shortfalls.max() < (0.05 if level.endswith(OPEN) else 0.5)
    assert walked.jitters.max() < 1e-3


def panels(random):
    return [block((0.25, 2, 0.5), (x, 1, 0.5)) for x in np.arange(-1, 20, 0.5)]


@pytest.mark.parametrize("rate", [30, 144])
@pytest.mark.parametrize("make", [panels, as_mesh(panels)], ids=["boxes", "mesh"])
def test_it_slides_along_a_wall_of_panels_as_along_one(device, make, rate):
    velocities = np.array([(x, 0, z) for x in (0.3, 2, 8) for z in (0.1, 1, 8)])
    with World(device) as world:
        world.add_plane()
        for shape, place, _ in make(None):
            world.add_body(shape, place, kind="static")
        starts = np.tile((0.1, 0, -RADIUS), (9, 1))
        walkers = world.add_controllers(RADIUS, HEIGHT, starts, collision_group=2, collision_mask=1)
        places = []
        for _ in range(2 * rate):
            walkers.move(velocities)
            world.step(1 / rate)
            places.append(walkers.position)
    moves = np.diff(places, axis=0)
    assert np.abs(moves - velocities * (1 / rate, 0, 0)).max() < 1e-3

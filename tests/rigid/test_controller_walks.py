"""A few of the seeded walks that bench/controller_walks.py makes many of."""

import numpy as np
import pytest

from support.walks import HEIGHT, LEVELS, OPEN, RADIUS, as_mesh, block, gaps_to, triangles_of, walk, zigzags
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


@pytest.mark.parametrize(
    ("rate", "seed", "frames"),
    [
        (144, 3, 165),
        (60, 5, 176),
        (90, 10, 45),
        (90, 14, 100),
        (60, 21, 87),
        (144, 31, 149),
        (30, 32, 75),
        (60, 25, 152),
        (90, 6, 294),
    ],
)
def test_it_neither_zigzags_nor_slips_at_the_dead_ends_of_crags(device, rate, seed, frames):
    walked = walk(device, "crags", rate, seed, count=24, seconds=frames / rate)
    assert walked.depths.max() <= 0 and walked.shortfalls.max() < 0.5 and walked.jitters.max() < 1e-3


@pytest.mark.parametrize(("rate", "seed", "frames"), [(90, 42, 20), (30, 32, 90), (144, 35, 312)])
def test_it_comes_to_rest_at_once_where_it_lands_among_crags(device, rate, seed, frames):
    assert walk(device, "crags", rate, seed, count=128, seconds=frames / rate).jitters.max() < 1e-3


@pytest.mark.parametrize(("rate", "seed"), [(30, 12), (30, 28), (144, 3)])
def test_it_is_steady_in_the_frame_of_a_lift(device, rate, seed):
    walked = walk(device, "lifts", rate, seed, count=24)
    assert (walked.rides.any(2) & walked.undisturbed).mean() > 0.2
    assert walked.depths.max() <= 0 and walked.shortfalls.max() < 0.5 and walked.jitters.max() < 1e-3


@pytest.mark.parametrize("rate", [60, 144])
@pytest.mark.parametrize("degrees", [1, 2, 4])
def test_it_rests_in_a_corner_that_is_nearly_flat_and_can_slide_out(device, degrees, rate):
    random, angle = np.random.default_rng(0), np.radians(degrees)
    headings = random.uniform(-angle, angle, 60)
    velocities = random.uniform(0.5, 8, (60, 1)) * np.stack(
        [np.sin(headings), 0 * headings, np.cos(headings)], 1
    )
    with World(device) as world:
        world.add_plane()
        for side in (-1, 1):
            world.add_plane((side * np.sin(angle), 0, -np.cos(angle)))
        starts = random.uniform((-0.02, 0, -0.4), (0.02, 0, -0.35), (60, 3))
        walkers = world.add_controllers(RADIUS, HEIGHT, starts, collision_group=2, collision_mask=1)
        places = []
        for _ in range(rate // 2):
            walkers.move(velocities)
            world.step(1 / rate)
            places.append(walkers.position)
        assert zigzags(np.diff(places, axis=0), True).max() < 1e-3
        walkers.move((1, 0, 5))
        world.step(0.1)
        assert (walkers.position - places[-1])[:, 0].min() > 0.05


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

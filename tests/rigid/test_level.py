"""Nothing passes through what is static."""

import numpy as np
import pytest

from support.cloth import run, turned
from support.levels import (
    ALONE,
    GROUNDS,
    build_room,
    count_lost,
    deepest_overlaps,
    energies,
    props,
    quad,
    throw,
)
from treadle import Box, Capsule, Sphere, TriangleMesh, World


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize(("seed", "top_speed"), [(0, 150), (1, 20)])
def test_no_throw_leaves_the_room(device, ground, seed, top_speed):
    with World(device) as world:
        height = build_room(world, ground, seed)
        bodies = throw(world, 300, seed, top_speed)
        for _ in range(5):
            before = energies(bodies)
            assert count_lost(world, bodies, height, 30) == 0
            assert np.count_nonzero(energies(bodies) > 1.05 * before + 1) == 0
        sizes = np.array([shape.volume for shape in bodies.shapes]) ** (1 / 3)
        assert np.percentile(deepest_overlaps(world, bodies) / sizes, 90) < 0.02


@pytest.mark.parametrize(
    ("shape", "speed"),
    [(Box((0.3, 0.005, 0.3)), 0), (Box((0.3, 0.005, 0.3)), 30), (Sphere(0.02), 30)],
    ids=repr,
)
def test_what_is_dropped_on_terrain_ends_on_top_of_it(device, shape, speed):
    random = np.random.default_rng(0)
    with World(device) as world:
        height = build_room(world, "smooth")
        places, rotations = random.uniform((-5, 3, -5), (5, 3, 5), (64, 3)), random.normal(size=(64, 4))
        bodies = world.add_bodies(shape, places, rotations=rotations, velocities=(0, -speed, 0), **ALONE)
        assert count_lost(world, bodies, height, 150) == 0
        assert deepest_overlaps(world, bodies).max() < 0.005


def test_a_plate_lies_across_a_ridge(device):
    roof = TriangleMesh(
        [(x, y, z) for x, y in ((-1, -1), (0, 0), (1, -1)) for z in (-1, 1)], [(0, 1, 3, 2), (2, 3, 5, 4)]
    )
    with World(device) as world:
        world.add_body(roof)
        plates = world.add_bodies(Box((0.4, 0.003, 0.2)), [(x, 0.3, 0) for x in (-0.05, 0.02, 0.1)], **ALONE)
        for _ in range(40):
            run(world, 1)
            assert deepest_overlaps(world, plates).max() < 0.002


@pytest.mark.parametrize("degrees", [5, 20, 60])
@pytest.mark.parametrize(("radius", "speed"), [(0.021, 10), (0.11, 30)])
def test_balls_roll_up_the_foot_of_a_ramp(device, degrees, radius, speed):
    slope = np.tan(np.radians(degrees))
    corners = [(x, max(x, 0) * slope, z) for x in (-50, 0, 50) for z in (-50, 50)]
    with World(device) as world:
        world.add_body(TriangleMesh(corners, [(0, 1, 3, 2), (2, 3, 5, 4)]))
        starts = [(-1 - speed / 60 * phase / 20, radius, phase - 10.3) for phase in range(20)]
        balls = world.add_bodies(Sphere(radius), starts, velocities=(speed, 0, 0), friction=0)
        run(world, 15)
        x, y, _ = balls.positions.T
        assert x.min() > 0
        assert (y - x * slope) * np.cos(np.radians(degrees)) == pytest.approx(radius, rel=0.05)


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("drop", [0, 2])
def test_no_load_presses_a_prop_through_the_floor(device, ground, drop):
    random = np.random.default_rng(drop)
    spots = 2.2 * (np.indices((5, 1, 5)).reshape(3, -1).T - (2, 0, 2))
    shapes = [shape for shape in props(random) + props(random) if shape.volume < 0.002][: len(spots)]
    spots = spots[: len(shapes)]
    with World(device) as world:
        height = build_room(world, ground)
        spots[:, 1] = height(spots[:, 0], spots[:, 2])
        small = world.add_bodies(shapes, spots + (0, 0.3, 0), rotations=random.normal(size=(len(spots), 4)))
        run(world, 20)
        world.add_bodies(
            Box(0.5), small.positions + (0, 0.9 + drop, 0), mass=10 ** random.uniform(3, 4, len(spots))
        )
        assert count_lost(world, small, height, 120) == 0


@pytest.mark.parametrize("wall", [Box((1, 0.005, 1)), quad(1)], ids=repr)
@pytest.mark.parametrize("shape", [Sphere(0.03), Box((0.2, 0.01, 0.1)), Capsule(0.01, 0.2)], ids=repr)
def test_a_kinematic_press_does_not_push_a_body_through_a_wall(device, shape, wall):
    with World(device) as world:
        world.add_body(wall, kind="static")
        body = world.add_body(shape, (0, 0.1, 0), rotation=turned(80 * isinstance(shape, Capsule), 2))
        world.add_body(Box((2, 0.5, 2)), (0, 1, 0), kind="kinematic", velocity=(0, -1, 0))
        for _ in range(60):
            run(world, 1)
            assert body.position[1] > 0


@pytest.mark.parametrize("kind", ["static", "kinematic"])
@pytest.mark.parametrize("shape", [Sphere(0.05), Box(0.05), Capsule(0.03, 0.05)], ids=repr)
def test_a_body_that_is_struck_within_a_step_meets_the_wall_behind_it(device, shape, kind):
    starts = np.column_stack([-1 - np.arange(8) / 8, np.zeros(8), np.arange(8)])
    with World(device, gravity=(0, 0, 0)) as world:
        world.add_body(Box((0.005, 9, 9)), (0.4, 0, 0), kind=kind)
        targets = world.add_bodies(shape, starts * (0, 0, 1), mass=1)
        world.add_bodies(Sphere(0.1), starts, velocities=(60, 0, 0), mass=1, restitution=0.8)
        for _ in range(10):
            run(world, 1)
            assert targets.positions[:, 0].max() < 0.4

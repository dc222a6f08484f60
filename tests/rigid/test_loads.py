"""Light bodies under heavy ones, and between a kinematic body and a wall."""

import numpy as np
import pytest

from support.cloth import distances, run, turned
from support.levels import lay_tiles, quad
from treadle import Box, Capsule, ConvexHull, Sphere, TriangleMesh, World

FLOORS = {
    "plane": World.add_plane,
    "mesh": lambda world: world.add_body(quad(20)),
    "tiles": lambda world: lay_tiles(world, "mixed", 1, 6, 3),
}
FEET = [(x, z) for x in (-0.3, 0.3) for z in (-0.3, 0.3)]
# Each shape, half its height, its places under a crate, and its layers.
SUPPORTS = {
    "a cube": (Box(0.5), 0.5, [(0, 0)], 1),
    "three cubes": (Box(0.5), 0.5, [(0, 0)], 3),
    "blocks": (Box(0.05), 0.05, FEET, 2),
    "balls": (Sphere(0.05), 0.05, FEET, 1),
    "plates": (Box((0.2, 0.005, 0.2)), 0.005, FEET, 1),
    "rollers": (Capsule(0.03, 0.1), 0.03, FEET, 1),
}


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("support", SUPPORTS)
@pytest.mark.parametrize(("mass", "drop"), [(1, 1), (10, 1), (60, 2), (1000, 0), (1000, 1)])
def test_a_crate_just_stops_on_bodies_of_one_kilogram(device, floor, support, mass, drop):
    shape, half, feet, layers = SUPPORTS[support]
    place = np.array([3.05, 2 * half * layers + 0.5, 0.03])
    with World(device) as world:
        FLOORS[floor](world)
        places = [(3 + x, half * (1 + 2 * layer), z) for x, z in feet for layer in range(layers)]
        world.add_bodies(shape, places, rotations=turned(90 * isinstance(shape, Capsule), 2), mass=1)
        crate = world.add_body(Box(0.5), place + (0, drop, 0), mass=mass)
        heights = np.array([world.step(1 / 60) and crate.position[1] for _ in range(100)]) - place[1]
        assert np.abs(heights[np.argmax(heights < 0.001) :]).max() < 0.01
        assert distances(crate.position, place) < (
            0.02 if isinstance(shape, Box) else 0.1
        )  # nothing brakes rolling


def test_a_loaded_pallet_is_no_harder_to_push(device):
    with World(device) as world:
        world.add_plane(friction=0)
        both = world.add_bodies(
            [Box((0.6, 0.05, 0.6)), Box(0.5)], [(0, 0.05, 0), (0, 0.6, 0)], mass=[2, 1000]
        )
        for _ in range(60):
            both[1].apply_force((1002, 0, 0))
            run(world, 1)
        assert both.velocities == pytest.approx(np.array([(1, 0, 0)] * 2), abs=0.002)


def test_a_lift_carries_a_heavy_body_on_a_light_one(device):
    with World(device) as world:
        lift = world.add_body(Box((2, 0.1, 2)), (0, -0.1, 0), kind="kinematic")
        both = world.add_bodies([Box(0.1), Box(0.3)], [(0, 0.1, 0), (0, 0.5, 0)], mass=[1, 1000])
        for frame in range(200):
            lift.move_to((0, 0.9 - np.cos(frame / 30), 0))
            run(world, 1)
            assert both.positions[:, 1] - lift.position[1] == pytest.approx((0.2, 0.6), abs=0.002)


@pytest.mark.parametrize("mass", [20, 200])
def test_a_light_seesaw_still_throws(device, mass):
    def throw(frequency, dt):
        with World(device) as world:
            world.rigid_frequency = frequency
            world.add_body(Capsule(0.2, 0.5), (0, 0.2, 0), rotation=turned(90, 0), kind="static")
            world.add_body(Box((1.5, 0.03, 0.2)), (0, 0.43, 0), mass=5)
            shot = world.add_body(Box(0.1), (-1.3, 0.56, 0), mass=1)
            world.add_body(Box(0.15), (1.2, 0.8, 0), mass=mass, velocity=(0, -5, 0))
            return max(world.step(dt) and shot.velocity[1] for _ in range(round(0.12 / dt)))

    assert throw(480, 1 / 60) == pytest.approx(throw(40_000, 1 / 2000), rel=0.2)


@pytest.mark.parametrize("gravity", [0, -9.81])
def test_a_light_body_between_two_free_heavy_ones_takes_no_momentum(device, gravity):
    with World(device, gravity=(0, gravity, 0)) as world:
        world.add_plane(offset=0.3, friction=0)
        row = world.add_bodies(Box(0.3), [(-1, 0, 0), (0, 0, 0), (0.6, 0, 0)], mass=[100, 1, 100], friction=0)
        row[0].velocity = (3, 0, 0)
        run(world, 40)
        assert row.mass @ row.velocities[:, 0] == pytest.approx(300, rel=1e-3)


def walk_into_a_wall(world, wall, pusher, crates, speed):
    """Returns the crates' top speed."""
    world.add_plane()
    world.add_body(wall, (3, 1, 0), kind="static")
    player, fastest = world.add_body(pusher, (-0.5, 0.85, 0), kind="kinematic"), 0
    for frame in range(int(3.1 / speed * 60) + 30):
        player.move_to((min(speed * frame / 60 - 0.5, 2.6), 0.85, 0))
        run(world, 1)
        fastest = max(fastest, distances(crates.velocities, 0).max())
        assert crates.positions[:, 0].max() < 2.9
    return fastest


WALL = Box((0.1, 2, 20))


@pytest.mark.parametrize("offset", [0, 0.02, 0.1])
def test_crates_that_a_player_walks_into_a_wall_are_not_shot_out(device, offset):
    with World(device) as world:
        crates = world.add_bodies(Box(0.3), [(1, 0.3, offset), (1.7, 0.3, offset)], mass=15)
        assert walk_into_a_wall(world, WALL, Capsule(0.3, 0.55), crates, 2.5) < 4


@pytest.mark.parametrize("seed", range(20))
def test_nor_is_anything_else(device, seed):
    random = np.random.default_rng(seed)
    count, size, speed = random.integers(1, 5), random.uniform(0.1, 0.35), random.uniform(1, 5)
    rock = ConvexHull(random.uniform(-size, size, (20, 3)))
    shape = [Box(size), Sphere(size), Capsule(0.7 * size, 0.3 * size), rock][seed % 4]
    places = [(2.5 - 2.2 * size * place, size, size * random.uniform(-0.3, 0.3)) for place in range(count)]
    with World(device) as world:
        crates = world.add_bodies(shape, places, mass=random.uniform(1, 100, count))
        wall = TriangleMesh(WALL.vertices, WALL.triangles) if seed % 5 < 2 else WALL
        pusher = Capsule(0.3, 0.55) if seed % 3 else Box((0.3, 1, 1))
        assert walk_into_a_wall(world, wall, pusher, crates, speed) < 2 * speed + 2


@pytest.mark.parametrize("speed", [1, 15])
def test_a_kinematic_body_pushes_any_load_that_is_free_to_go(device, speed):
    with World(device) as world:
        world.add_plane()
        crates = world.add_bodies(Box(0.3), [(1 + 0.61 * place, 0.3, 0) for place in range(15)])
        blade = world.add_body(Box((0.3, 1, 1)), (0, 1, 0), kind="kinematic", velocity=(speed, 0, 0))
        for _ in range(60):
            run(world, 1)
            assert crates.positions[:, 0].min() > blade.position[0] + 0.58

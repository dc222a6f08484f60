"""Colliders and bodies that are far from a cloth are skipped. That must change no result."""

import numpy as np
import pytest

from support.cloth import run
from treadle import Box, Fabric, Sphere, TriangleMesh, World

FLAG = Fabric.grid(12, 12, pinned="back")


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


def dragged(world, speed, **settings):
    """Its pins leap sideways after a rest, so that it leaves the box in which it was expected."""
    cloth = world.add_cloth(FLAG, pin_targets=FLAG.vertices, **settings)
    run(world, 20)
    for frame in range(1, 6):
        cloth.pin_targets = FLAG.vertices + (speed * frame / 60, 0, 0)
        run(world, 1)
    positions = cloth.positions
    world.remove(cloth)
    return positions


@pytest.mark.parametrize("speed", [10, 90])
@pytest.mark.parametrize("far", [30, 1500])
def test_far_colliders_change_nothing(world, speed, far):
    random = np.random.default_rng(far)
    near = {
        "spheres": [(0.9, -0.4, -0.4, 0.3), (0, -0.6, -0.2, 0.2), (1.7, -0.2, -0.5, 0.3)],
        "capsules": [[(1.3, -1, -0.4, 0.1), (1.3, 0, -0.5, 0.2)]],
    }
    mixed = {}
    for kind, rows in near.items():
        others = random.uniform((-50, 20, -50, 0.1), (50, 30, 50, 1), (far, *np.shape(rows)[1:]))
        mixed[kind] = np.insert(others, np.sort(random.integers(0, far, len(rows))), rows, axis=0)
    expected = dragged(world, speed, **near)
    assert not np.array_equal(expected, dragged(world, speed))
    assert np.array_equal(dragged(world, speed, **mixed), expected)


def test_a_wall_of_a_level_stops_cloth_that_leaps_at_it(world):
    """The level's box surrounds the cloth, but none of its triangles is near until the leap."""
    wall = [(1.2, -9, -9), (1.2, 9, -9), (1.2, 0, 9), (-9, -9, -9), (-9, 9, -9), (-9, 0, 9)]
    world.add_body(TriangleMesh(wall, [(0, 1, 2), (3, 4, 5)]))
    cloth = world.add_cloth(Fabric.grid(8, 8), drag=0, damping=0, gravity_scale=0)
    run(world, 2)
    cloth.accelerations = np.tile((6000, 0, 0), (64, 1))
    run(world, 1)
    assert 1.1 < cloth.bounds[1, 0] < 1.2


@pytest.mark.parametrize("cloths", [1, 5])
def test_cloth_bears_more_bodies_than_it_has_deltas_of_its_own_for(world, cloths):
    side, origins = 10, np.outer(range(cloths), (5, 0, 0))
    fabric = Fabric.grid(36, 36)
    fabric = Fabric.grid(36, 36, pinned=np.abs(fabric.vertices).max(axis=1) > 0.49)
    nets = world.add_cloths(fabric, cloths, origin=origins, pushes_bodies=True, damping=5)
    lattice = 0.08 * np.indices((side, 1, side)).reshape(3, -1).T + (-0.36, 0.045, -0.36)
    balls = world.add_bodies(Sphere(0.038), (origins[:, None] + lattice).reshape(-1, 3), mass=0.004)
    world.add_bodies(Box(0.1), np.outer(range(70), (0, 0, 1)) + (0, 0, 50), gravity_scale=0)
    run(world, 40)
    assert balls.positions[:, 1].min() > nets.bounds[:, 0, 1].min() > -0.3
    assert np.abs(balls.velocities[:, 1]).mean() < 0.2


def asleep_on_tables(world):
    """Two cloths, 40 m apart."""
    places = [(0, 0, 0), (40, 0, 0)]
    tables = [
        world.add_body(Box((0.6, 0.1, 0.6)), np.subtract(place, (0, 0.11, 0)), kind="static")
        for place in places
    ]
    cloths = world.add_cloths(Fabric.grid(8, 8), 2, origin=places, sleep_speed=0.1)
    run(world, 60)
    assert cloths.asleep.all()
    return tables, cloths


LEAVING = {
    "removed": lambda world, body: world.remove(body),
    "put elsewhere": lambda world, body: setattr(body, "position", (0, 0, 90)),
    "filtered": lambda world, body: setattr(body, "collision_mask", 0),
}


@pytest.mark.parametrize("how", LEAVING)
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_body_that_leaves_wakes_only_the_cloth_near_it(world, device, how, is_saved, tmp_path):
    tables, _ = asleep_on_tables(world)
    LEAVING[how](world, tables[1])
    world.save(tmp_path / "world.treadle")
    with World.load(tmp_path / "world.treadle", device) as loaded:
        world = loaded if is_saved else world
        run(world, 20)
        assert world.cloths[0].asleep.tolist() == [True, False]
        assert world.cloths[0].bounds[1, 1, 1] < -0.05


@pytest.mark.parametrize(("count", "stays_asleep"), [(1, True), (300, True), (2000, False)])
def test_far_bodies_come_and_go_unnoticed_unless_they_are_very_many(world, count, stays_asleep):
    _, cloths = asleep_on_tables(world)
    bullets = world.add_bodies(
        Sphere(0.1), np.outer(np.arange(count) % 2 * 2 - 1, (600, 0, 0)) + np.outer(range(count), (0, 1, 0))
    )
    run(world, 1)
    world.remove(bullets)
    run(world, 1)
    assert cloths.asleep.tolist() == [stays_asleep] * 2


def test_a_ground_plane_that_is_removed_wakes_cloth_far_from_its_origin(world):
    ground = world.add_plane()
    cloth = world.add_cloth(Fabric.grid(8, 8), origin=(5000, 0.01, 0), sleep_speed=0.1)
    run(world, 60)
    assert cloth.asleep
    world.remove(ground)
    run(world, 20)
    assert cloth.bounds[1, 1] < -0.05


@pytest.mark.parametrize("how", ["removed", "put elsewhere"])
def test_cloth_wakes_when_a_far_body_that_it_is_pinned_to_leaves(world, how):
    pole = world.add_body(Sphere(0.1), (0, 30, 0), kind="static")
    flag = world.add_cloth(FLAG, sleep_speed=0.1, damping=20)
    flag.pin_to(pole)
    run(world, 2)
    flag.sleep()
    run(world, 2)
    LEAVING[how](world, pole)
    run(world, 1)
    assert not flag.asleep

"""Deformable items against rigid bodies."""

import numpy as np
import pytest

from support.deformables import DT, run
from treadle import Box, Capsule, Compound, ConvexHull, Cylinder, HeightField, Sphere, TriangleMesh

SLAB = Box((1, 0.1, 1))
GRID = np.stack(np.meshgrid(np.linspace(-1, 1, 8), [0], np.linspace(-1, 1, 8)), -1).reshape(-1, 3)
QUADS = [(i, i + 1, i + 9, i + 8) for i in range(55) if i % 8 < 7]
ALONG_X = (0, 0, 0.5**0.5, 0.5**0.5)
# Each has its top at y = 0.
FLOORS = {
    "plane": lambda world: world.add_plane(),
    "box": lambda world: world.add_body(SLAB, (0, -0.1, 0), kind="static"),
    "hull": lambda world: world.add_body(ConvexHull(SLAB.vertices), (0, -0.1, 0), kind="static"),
    "cylinder": lambda world: world.add_body(Cylinder(1, 0.1), (0, -0.1, 0), kind="static"),
    "compound": lambda world: world.add_body(
        Compound([(Box((0.5, 0.1, 1)), (x, -0.1, 0)) for x in (-0.5, 0.5)]), kind="static"
    ),
    "mesh": lambda world: world.add_body(TriangleMesh(GRID, QUADS), kind="static"),
    "height field": lambda world: world.add_body(HeightField(np.zeros((9, 9)), 0.25), kind="static"),
}


@pytest.mark.parametrize("floor", FLOORS)
def test_it_lands_sleeps_and_falls_when_the_floor_is_removed(world, bars, floor):
    body, item = FLOORS[floor](world), bars.add(world, (0.03, 0.15, 0.02))
    run(world, 100)
    assert item.asleep
    assert bars.underside(item) == pytest.approx(0, abs=0.004)
    np.testing.assert_allclose(item.positions.mean(0)[[0, 2]], (0.03, 0.02), atol=0.01)
    world.remove(body)
    run(world, 20)
    assert item.bounds[1, 1] < -0.3


@pytest.mark.parametrize("floor", FLOORS)
def test_a_fast_one_does_not_tunnel(world, bars, floor):
    FLOORS[floor](world)
    item = bars.add(world, (0, 1.3, 0), velocities=(0, -60, 0))
    for _ in range(4):
        world.step(DT)
        assert item.positions[:, 1].min() > -0.02


@pytest.mark.parametrize("floor", ["plane", "compound", "mesh", "height field"])
def test_it_slides_as_far_as_friction_lets_it(world, bars, floor):
    FLOORS[floor](world)
    item = bars.add(world, (-0.3, bars.half_thickness, 0.03), friction=0.3, damping=0)
    run(world, 10)
    item.velocities = (1.5, 0, 0)
    run(world, 45)
    assert item.positions[:, 0].mean() + 0.3 == pytest.approx(1.5**2 / (2 * 0.3 * 9.81), rel=0.1)


@pytest.mark.parametrize("shape", [Capsule(0.01, 1), Cylinder(0.01, 1), Box((0.01, 1, 0.01))], ids=repr)
def test_thin_rails_between_its_points_bear_it(world, bars, shape):
    for x in (-0.19, 0.19):
        world.add_body(shape, (x, 0, 0), rotation=(0.5**0.5, 0, 0, 0.5**0.5), kind="static")
    item = bars.add(world, (0, 0.3, 0), pinned=None)
    run(world, 25)
    assert item.positions[:, 1].mean() > -0.1


def test_one_that_starts_in_the_ground_comes_out_gently(world, bars):
    FLOORS["height field"](world)
    item, highest = bars.add(world, (0, -0.1, 0)), -1
    for _ in range(60):
        world.step(DT)
        highest = max(highest, bars.underside(item))
    assert bars.underside(item) == pytest.approx(0, abs=0.004)
    assert highest < 0.1


@pytest.mark.parametrize("mass", [0.2, 5])
def test_a_blow_keeps_momentum(world, bars, mass):
    world.gravity = (0, 0, 0)
    item = bars.add(world, damping=0, **({"drag": 0} if bars.solver == "ropes" else {}))
    own = 1000 * 0.6 * (np.pi * 0.02**2 if bars.solver == "ropes" else 0.12**2)
    ball = world.add_body(
        Capsule(0.1, 0.4), (0, 0, -0.3), rotation=ALONG_X, mass=mass, velocity=(0, 0, 2), linear_damping=0
    )
    run(world, 30)
    start = item.positions[:, 2].mean()
    run(world, 30)
    speed = (item.positions[:, 2].mean() - start) / (30 * DT)
    assert speed > 0.02
    assert own * speed + mass * ball.velocity[2] == pytest.approx(2 * mass, rel=0.1)


def test_a_sleeper_wakes_when_it_is_hit(world, bars):
    world.add_plane()
    item = bars.add(world, (0, bars.half_thickness, 0))
    run(world, 70)
    assert item.asleep
    world.add_body(Sphere(0.2), (5, 3, 0))  # far away
    run(world, 3)
    assert item.asleep
    world.add_body(Box((0.5, 0.1, 0.1)), (0, 0.1, -0.5), kind="kinematic", velocity=(0, 0, 3))
    run(world, 20)
    assert item.bounds[0, 2] > 0.55


def test_a_fast_bat_does_not_pass_through_it(world, bars):
    world.gravity = (0, 0, 0)
    item = bars.add(world)
    bat = world.add_body(Box((0.5, 0.2, 0.01)), (0, 0, -1.1), kind="kinematic", velocity=(0, 0, 40))
    run(world, 4)
    assert item.bounds[0, 2] > bat.position[2] - 0.02


@pytest.mark.parametrize("mass", [1, 20])
def test_two_bear_a_crate_and_all_sleep(world, bars, mass):
    world.add_plane()
    items = bars.add(world, [(0, bars.half_thickness, z) for z in (-0.15, 0.15)])
    top = 2 * bars.half_thickness
    crate = world.add_body(Box((0.2, 0.1, 0.25)), (0, top + 0.11, 0), mass=mass)
    run(world, 180)
    assert crate.asleep and items.asleep.all()
    assert crate.position[1] - 0.1 == pytest.approx(top, abs=0.012)
    rest = crate.position
    run(world, 30)
    assert crate.asleep and (crate.position == rest).all()
    world.remove(items)
    run(world, 40)
    assert crate.position[1] == pytest.approx(0.1, abs=0.005)


def test_masks_and_sensors_let_it_through(world, bars):
    world.add_body(SLAB, (0, -0.1, 0), kind="static", collision_group=2)
    world.add_body(SLAB, (0, -0.4, 0), kind="static", sensor=True)
    items = bars.add(world, [(0, 0.1, -0.3), (0, 0.1, 0.3)], collision_mask=[1, 3])
    run(world, 40)
    assert items.bounds[0, 1, 1] < -1 and items.bounds[1, 0, 1] > -0.01


def test_it_finds_its_floor_among_many_bodies(world, bars):
    far = np.random.default_rng(0).uniform(5, 50, (300, 3))
    world.add_bodies(Sphere(0.1), far, kind="static")
    item = bars.add(world, (0, 0.2, 0))
    world.step(DT)
    FLOORS["box"](world)
    world.add_bodies(Sphere(0.1), -far, kind="static")
    run(world, 40)
    assert bars.underside(item) == pytest.approx(0, abs=0.01)


def test_more_bodies_than_it_has_room_for_give_a_warning(world, bars):
    world.add_bodies(Sphere(0.001), np.zeros((5000, 3)), kind="static")
    bars.add(world, frequency=60)
    with pytest.warns(RuntimeWarning, match="more bodies than it has room for"):
        world.step(1e-4)

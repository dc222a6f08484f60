"""Bodies with very many contacts, triangles or corners."""

import numpy as np
import pytest

from support.cloth import run, turned
from treadle import Box, ConvexHull, Fabric, Sphere, TriangleMesh, World
from treadle.base.rotations import rotate
from treadle.device.cpu.library import instruction_sets
from treadle.rigid import launching, workspace


def lattice(side, height, pitch=0.3):
    cells = np.indices((side, 1, side)).reshape(3, -1).T - (side - 1) / 2
    return cells * (pitch, 0, pitch) + (0, height, 0)


def loaded_deck(world, deck_mass=100, **settings):
    world.add_plane()
    deck = world.add_body(Box((2, 0.1, 2)), (0, 0.1, 0), mass=deck_mass, sleep_speed=0)
    return deck, world.add_bodies(Box(0.1), lattice(10, 0.35), mass=1, **settings)


@pytest.mark.parametrize("deck_mass", [20, 100, 10_000])
def test_cargo_comes_to_rest_on_a_deck(device, deck_mass):
    with World(device) as world:
        deck, cargo = loaded_deck(world, deck_mass)
        run(world, 60)
        assert deck.position == pytest.approx((0, 0.1, 0), abs=2e-3)
        assert cargo.positions == pytest.approx(lattice(10, 0.3), abs=5e-3)
        assert np.abs(cargo.velocities).max() < 0.01


def test_a_ball_bounces_on_a_deck_among_bouncy_cargo_that_rests(device):
    with World(device) as world:
        _, cargo = loaded_deck(world, 1000, restitution=0.5)
        run(world, 60)
        ball = world.add_body(Sphere(0.1), (1.8, 1.3, 0), mass=1, restitution=0.5)
        run(world, 30)
        highest = max(world.step(1 / 60) and ball.position[1] for _ in range(20))
        assert highest - 0.3 == pytest.approx(0.5**2, rel=0.1)
        assert cargo.positions == pytest.approx(lattice(10, 0.3), abs=5e-3)


@pytest.mark.parametrize("height", [0.05, 2, 5])
def test_cargo_that_lands_all_at_once_sinks_into_a_deck_by_less_than_a_substeps_fall(device, height):
    with World(device) as world:
        world.add_plane()
        deck = world.add_body(Box((2, 0.1, 2)), (0, 0.1, 0), mass=100)
        cargo = world.add_bodies(Box(0.15), lattice(6, 0.35 + height, 0.4), mass=5)
        lowest = min(world.step(1 / 60) and cargo.positions[:, 1].min() - deck.position[1] for _ in range(90))
        assert 0.25 - lowest < (2 * 9.81 * height) ** 0.5 / world.rigid_frequency + 1e-3


def test_a_heavy_box_does_not_sink_into_a_loaded_deck(device):
    with World(device) as world:
        loaded_deck(world)
        anvil = world.add_body(Box(0.15), (1.8, 2, 0), mass=300)
        lowest = min(world.step(1 / 60) and anvil.position[1] for _ in range(50))
        assert lowest == pytest.approx(0.35, abs=5e-3)


def test_a_slab_does_not_sink_into_the_many_boxes_that_it_lands_on(device):
    with World(device) as world:
        world.add_plane()
        world.add_bodies(Box(0.1), lattice(6, 0.1, 0.6), mass=1)
        slab = world.add_body(Box((2, 0.1, 2)), (0, 0.6, 0), mass=5000)
        lowest = min(world.step(1 / 60) and slab.position[1] for _ in range(30))
        assert lowest == pytest.approx(0.3, abs=5e-4)


def test_a_deck_takes_the_momentum_of_all_that_hits_it(device):
    with World(device, gravity=(0, 0, 0)) as world:
        deck = world.add_body(Box((2, 0.1, 2)), mass=300)
        balls = world.add_bodies(Sphere(0.1), lattice(10, 0.3), mass=1, velocities=(0, -2, 0))
        run(world, 20)
        assert 300 * deck.velocity[1] + balls.velocities[:, 1].sum() == pytest.approx(-200, rel=1e-4)
        assert deck.velocity == pytest.approx((0, -0.5, 0), abs=0.01)


def test_friction_takes_cargo_along_with_its_deck(device):
    with World(device) as world:
        deck, cargo = loaded_deck(world)
        run(world, 20)
        deck.friction, cargo.friction = 0.01, 50
        deck.velocity = (2, 0, 0)
        run(world, 20)
        assert deck.velocity[0] > 0.5
        assert cargo.velocities[:, 0] == pytest.approx(deck.velocity[0], abs=0.01)


def unloaded(device, workers):
    with World(device, workers=workers) as world:
        deck, cargo = loaded_deck(world)
        run(world, 15)
        cargo.positions = cargo.positions + np.outer(np.arange(len(cargo)) >= 10, (10, 0, 0))
        run(world, 30)
        assert cargo.positions[:10] == pytest.approx(lattice(10, 0.3)[:10], abs=5e-3)
        return deck.position.tobytes(), cargo.positions.tobytes(), cargo.velocities.tobytes()


def test_loading_and_unloading_a_deck_repeats_bit_for_bit(device, monkeypatch):
    expected = unloaded(device, 0)
    monkeypatch.setattr(launching, "LEAST_BODIES_PER_THREAD", 1)
    monkeypatch.setattr(launching, "SOLVER_BLOCK", 32)
    monkeypatch.setattr(workspace, "BODIES_PER_SECTION", 16)
    monkeypatch.setattr(launching, "RESIDENT_BLOCKS_PER_MULTIPROCESSOR", 0)
    monkeypatch.setattr(launching, "MOST_COMPARISONS_PER_MULTIPROCESSOR", 0)
    monkeypatch.setenv("TREADLE_CPU_KERNELS", instruction_sets()[0])
    assert unloaded(device, 2) == expected


@pytest.mark.parametrize("degrees", [0, 30])
def test_a_box_on_fine_triangles_slides_level_and_stops_where_friction_says(device, degrees):
    grid = Fabric.grid(61, 61, 6)
    with World(device) as world:
        world.add_body(TriangleMesh(grid.vertices, grid.triangles), friction=0.5)
        box = world.add_body(
            Box((0.8, 0.2, 0.6)), (0, 0.2, 0), rotation=turned(degrees, 1), velocity=(2, 0, 0), friction=0.5
        )
        began = sum(world.step(1 / 60) and len(world.contact_events.began) for _ in range(40))
        assert began == 1
        assert box.position == pytest.approx((2**2 / 9.81, 0.2, 0), abs=5e-3)
        assert box.rotation == pytest.approx(turned(degrees, 1), abs=2e-3)


FINE = Fabric.grid(81, 81, 8)
SLABS = {"box": Box((2, 0.25, 1.5)), "hull": ConvexHull(Box((2, 0.25, 1.5)).vertices)}


def fine_floor(height_at):
    x, _, z = FINE.vertices.T.astype(float)
    return TriangleMesh(np.column_stack([x, height_at(x, z), z]), FINE.triangles)


@pytest.mark.parametrize("shape", SLABS)
@pytest.mark.parametrize("start", [0.05, 0.25, 1.5], ids=["sunken", "lying", "dropped"])
def test_a_large_body_comes_to_lie_on_a_fine_flat_floor(device, shape, start):
    with World(device) as world:
        world.add_body(fine_floor(lambda x, z: 0 * x))
        slab = world.add_body(SLABS[shape], (0.03, start, 0), rotation=turned(20, 1))
        run(world, 120)
        assert slab.position == pytest.approx((0.03, 0.25, 0), abs=3e-3)
        assert slab.asleep


@pytest.mark.parametrize("shape", SLABS)
@pytest.mark.parametrize(
    "height_at",
    [
        lambda x, z: 0.05 * (np.isclose(np.abs(x), 0.5) & np.isclose(np.abs(z), 0.5)),
        lambda x, z: 0.05 * ((np.abs(x) < 1.01) & (np.abs(z) < 1.01)),
        lambda x, z: 0.05 - 0.005 * np.maximum(x * x + z * z - 1, 0),
    ],
    ids=["studs", "platform", "gentle dome"],
)
def test_a_large_body_is_borne_by_what_stands_under_its_middle(device, shape, height_at):
    with World(device) as world:
        world.add_body(fine_floor(height_at))
        slab = world.add_body(SLABS[shape], (0, 0.35, 0))
        run(world, 60)
        assert slab.position == pytest.approx((0, 0.3, 0), abs=2e-3)


def test_a_large_body_stays_on_the_edge_of_a_fine_flat_floor(device):
    with World(device) as world:
        world.add_body(fine_floor(lambda x, z: 0 * x))
        slab = world.add_body(SLABS["box"], (3.5, 0.25, 0))
        run(world, 60)
        assert slab.position == pytest.approx((3.5, 0.25, 0), abs=2e-3)


@pytest.mark.parametrize("cells", [8, 40, 80])
def test_a_barrel_rolls_over_triangles_as_over_a_plane(device, cells):
    angles = np.arange(32) * np.pi / 16
    barrel = ConvexHull([(0.5 * np.cos(a), 0.5 * np.sin(a), z) for a in angles for z in (-0.5, 0.5)])
    grid, ends = Fabric.grid(cells + 1, cells + 1, 8), []
    for has_triangles in (False, True):
        with World(device) as world:
            world.add_body(
                TriangleMesh(grid.vertices, grid.triangles)
            ) if has_triangles else world.add_plane()
            body = world.add_body(barrel, (-2, 0.5, 0.03), velocity=(1, 0, 0), angular_velocity=(0, 0, -2))
            lowest = min(world.step(1 / 60) and body.position[1] for _ in range(180))
            assert lowest > 0.5 * np.cos(np.pi / 32) - 1e-3
            ends.append(body.position[0])
    assert ends[1] == pytest.approx(ends[0], abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_a_large_rock_that_topples_does_not_dig_into_fine_triangles(device, seed):
    points = np.random.default_rng(seed).normal(size=(40, 3))
    points *= (0.8, 0.4, 0.6) / np.linalg.norm(points, axis=1, keepdims=True)
    rotation = np.array(turned(20, 2))
    with World(device) as world:
        world.add_body(fine_floor(lambda x, z: 0 * x))
        place = (0, -rotate(rotation, points)[:, 1].min(), 0)
        rock = world.add_body(ConvexHull(points), place, rotation=rotation)
        for _ in range(180):
            world.step(1 / 60)
            assert (rotate(rock.rotation, points) + rock.position)[:, 1].min() > -3e-3


@pytest.mark.parametrize("shape", [Box(0.25), Sphere(0.4)], ids=["box", "ball"])
def test_a_body_whose_centre_starts_in_a_floor_comes_out_on_top(device, shape):
    grid = Fabric.grid(9, 9, 8)
    with World(device) as world:
        world.add_body(TriangleMesh(grid.vertices, grid.triangles))
        bodies = world.add_bodies(shape, [(0, 0, 0), (1.33, 0, 0.71), (-1.2, 0, 0.4), (1, 0, 2)])
        run(world, 60)
        assert (bodies.positions[:, 1] > 0.24).all()


def test_hulls_of_many_corners_rest_on_each_other(device):
    angles = np.arange(100) * np.pi / 50
    coin = ConvexHull([(0.5 * np.cos(a), y, 0.5 * np.sin(a)) for a in angles for y in (-0.1, 0.1)], 256)
    places = [(0.02 * row, 0.1 + 0.21 * row, 0) for row in range(5)]
    with World(device) as world:
        world.add_plane()
        coins = world.add_bodies(coin, places)
        run(world, 90)
        assert coins.positions == pytest.approx(np.array(places) - np.outer(range(5), (0, 0.01, 0)), abs=3e-3)
        assert coins.asleep.all()

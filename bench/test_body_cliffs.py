"""Scenes of bodies that should cost little more than a plainer twin. Each figure is a ratio in one run."""

import numpy as np
import pytest

from harness.recording import open_world, record_ratio
from treadle import Box, ConvexHull, Fabric, TriangleMesh
from treadle.apps.scenes.measuring import stepper, time_in_turns

pytestmark = pytest.mark.benchmark(group="bodies")

BOX = Box(0.25)


def deck(world, is_hard, **settings):
    world.add_plane()
    world.add_body(Box((20, 0.25, 20)), (0, 0.25, 0), kind="dynamic" if is_hard else "static")
    world.add_bodies(
        BOX, np.indices((32, 1, 32)).reshape(3, -1).T + (-16, 0.75, -16), sleep_speed=0, **settings
    )


def bouncy_deck(world, is_hard):
    deck(world, is_hard, restitution=0.3)


def fine_mesh(world, is_hard):
    grid, half = Fabric.grid(201, 201, 20), 2 if is_hard else 0.25
    world.add_body(TriangleMesh(grid.vertices, grid.triangles))
    world.add_body(Box((half, 0.25, half)), (0, 0.25, 0), sleep_speed=0)


def fine_dome(world, is_hard):
    """Every triangle under the box is near it, so the time follows their number, which is four times."""
    grid, half = Fabric.grid(81, 81, 8), 1.5 if is_hard else 0.75
    x, _, z = grid.vertices.T
    world.add_body(TriangleMesh(np.column_stack([x, -0.002 * (x * x + z * z), z]), grid.triangles))
    world.add_body(Box((half, 0.25, half)), (0, 0.25, 0), sleep_speed=0)


def round_hulls(world, is_hard):
    points = np.random.default_rng(0).normal(size=(999, 3))
    hull = ConvexHull(0.25 * points / np.linalg.norm(points, axis=1, keepdims=True), 256)
    world.add_plane()
    places = 0.5 * np.indices((10, 4, 10)).reshape(3, -1).T + (0, 0.25, 0)
    world.add_bodies(hull if is_hard else BOX, places, sleep_speed=0)


@pytest.mark.parametrize(
    ("build", "most"), [(deck, 3), (bouncy_deck, 3), (fine_mesh, 8), (fine_dome, 8), (round_hulls, 5)]
)
def test_cliff(benchmark, device, build, most):
    with open_world(device) as plain, open_world(device) as hard:
        for world in (plain, hard):
            build(world, world is hard)
        seconds = time_in_turns({"plain": stepper(plain), "hard": stepper(hard)})
    assert record_ratio(benchmark, seconds["hard"], seconds["plain"], most) <= most

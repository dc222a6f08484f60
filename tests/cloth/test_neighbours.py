"""The search finds the pairs that a k-d tree does, and a crowd is thinned alike everywhere."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from support.cloth import CALM, LIMP, distances, run, turned
from treadle import Fabric, World
from treadle.device.cpu.library import instruction_sets

LOOSE = {**CALM, **LIMP, "frequency": 60}  # one substep, which moves nothing
STILL = {"gravity": (0, 0, 0)}


def cloud(count, distance, neighbours, seed=0):
    """Points that each have so many within the distance."""
    side = distance * np.cbrt(count * 4.19 / neighbours)
    return np.random.default_rng(seed).uniform(-side / 2, side / 2, (count, 3)).astype(np.float32)


def expected_pushes(points, distance, collides):
    """For points of equal mass that stand still."""
    a, b = KDTree(points).query_pairs(distance, output_type="ndarray").T
    a, b = (ends[collides(a, b)] for ends in (a, b))
    gaps = distances(points[a], points[b])[:, None]
    push, sums = (points[a] - points[b]) / gaps * (distance - gaps) / 2, np.zeros(points.shape)
    np.add.at(sums, a, push)
    np.add.at(sums, b, -push)
    return sums / np.maximum(1, np.bincount(np.r_[a, b], minlength=len(points)) / 4)[:, None]


def assert_alike(pushes, expected, distance):
    """But for the odd pair that rounding puts on the other side of the distance."""
    assert np.abs(expected).max() > 0.01 * distance
    assert np.sum(distances(pushes, expected) > 1e-3 * distance) <= 2e-4 * len(expected)


@pytest.mark.parametrize(
    ("side", "edges", "neighbours"), [(3, 0.8, 3), (13, 0.8, 2), (13, 3.5, 40), (37, 1.2, 9), (130, 0.8, 2)]
)
def test_self_collision_finds_every_pair(device, side, edges, neighbours):
    fabric, distance = Fabric.grid(side, side), edges / (side - 1)
    points, rest = cloud(side * side, distance, neighbours), fabric.vertices
    with World(device, workers=2, **STILL) as world:
        cloth = world.add_cloth(
            fabric, positions=points, self_collision_distance=distance, self_collision_stiffness=0.2, **LOOSE
        )
        run(world, 1)
        pushes = cloth.positions - points
    expected = expected_pushes(points, distance, lambda a, b: distances(rest[a], rest[b]) >= distance)
    share = np.sum(pushes * expected) / np.sum(expected**2)  # soft, so that there is one round
    assert 0.01 < share < 1
    assert_alike(pushes / share, expected, distance)


def separated(device, fabric, points, distance, **settings):
    with World(device, workers=2, **STILL) as world:
        world.cloth_collision_distance, world.cloth_collision_iterations = distance, 1
        cloths = world.add_cloths(fabric, len(points), positions=points, **LOOSE, **settings)
        run(world, 1)
        return cloths.world_positions.reshape(-1, 3)


@pytest.mark.parametrize(("side", "cloths"), [(2, 2), (2, 300), (7, 9), (23, 3), (70, 2)])
def test_cloths_find_every_pair_between_them(device, side, cloths):
    """In frames of their own, which overlap in part."""
    count, distance = side * side, 0.8 / (side - 1)
    local = np.array([cloud(count, distance, 3, seed) for seed in range(cloths)])
    origins = np.random.default_rng(0).uniform(0, 0.5 * np.cbrt(cloths) * np.ptp(local), (cloths, 3))
    points = (local[..., ::-1] * (1, 1, -1) + origins[:, None]).reshape(-1, 3)
    moved = separated(device, Fabric.grid(side, side), local, distance, origin=origins, rotation=turned(90))
    expected = expected_pushes(points, distance, lambda a, b: a // count != b // count)
    assert_alike(moved - points, expected, distance)


def test_fine_cloths_at_a_large_distance_are_no_crowd(device):
    fabric, distance = Fabric.grid(30, 30), 12.3 / 29
    points = np.array([fabric.vertices, fabric.vertices + (0, 0.2 * distance, 0)])
    moved, points = separated(device, fabric, points, distance), points.reshape(-1, 3)
    assert_alike(
        moved - points, expected_pushes(points, distance, lambda a, b: a // 900 != b // 900), distance
    )


def test_a_cloth_that_is_pushed_far_meets_one_that_its_own_path_missed(device):
    gap, sheet = 0.05, Fabric.grid(8, 8)
    with World(device, **STILL) as world:
        world.cloth_collision_distance, world.cloth_collision_iterations = gap, 400
        plate = world.add_cloth(sheet, enabled=False)
        stack = world.add_cloths(sheet, 4, origin=np.outer(4 * gap * np.arange(1, 5), (0, 1, 0)), **LOOSE)
        run(world, 1)
        plate.origin = (0, 13.5 * gap, 0)
        run(world, 1)
        heights = stack.world_positions[..., 1] / gap
    assert np.allclose(np.diff(heights, axis=0, prepend=13.5), 1, atol=0.3)


def crowds(device, workers):
    """A cloth that is crushed to a speck, and many that start in one place."""
    large, small = Fabric.grid(100, 100), Fabric.grid(3, 3)
    with World(device, workers=workers, **STILL) as world:
        world.cloth_collision_distance = 0.1
        speck = world.add_cloth(
            large,
            positions=1e-3 * large.vertices + 0.002,
            self_collision_distance=0.008,
            collision_mask=0,
            **LOOSE,
        )
        origins = np.random.default_rng(0).uniform(0, 0.01, (400, 3))
        heap = world.add_cloths(small, 400, origin=origins, **LOOSE)
        run(world, 1)
        return speck.positions - 0.002 - 1e-3 * large.vertices, heap.positions - small.vertices


def test_a_crowd_is_pushed_apart_a_few_at_a_time(device):
    speck, heap = crowds(device, 0)
    assert 20 < np.sum(np.abs(speck).max(axis=1) > 1e-4) < 200
    assert np.mean(np.abs(heap).max(axis=2) > 1e-3) > 0.5
    assert all(map(np.array_equal, (speck, heap), crowds(device, 2)))


@pytest.mark.parametrize("kernels", instruction_sets()[1:])
def test_no_instruction_set_thins_a_crowd_otherwise(monkeypatch, kernels):
    expected = crowds("cpu", 0)
    monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
    assert all(map(np.array_equal, expected, crowds("cpu", 0)))

import subprocess
import sys

import numpy as np
import pytest

from support.cloth import distances, grid_quads, placed, run
from support.looks import crossings
from treadle import Fabric, World
from treadle.apps import scenes

SHEET = Fabric.grid(24, 24, size=0.5)
GAP = 0.8 * 0.5 / 23
FLOOR = [(0, 1, 0, 0)]


def least_gap(points, others=None):
    gaps = [
        distances(chunk[:, None], points if others is None else others)
        for chunk in np.array_split(points, 16)
    ]
    return min(gap[gap > 0].min() for gap in gaps)


def test_the_fold_keeps_its_gaps_and_stays_above_ground(device):
    with World(device) as world:
        fold = scenes.fold(world, 1)[0]
        run(world, 45)
        assert least_gap(fold.positions) < 1.01 * fold.self_collision_distance  # it does land on itself
        run(world, 255)
        assert least_gap(fold.positions) >= 0.9 * fold.self_collision_distance
        assert fold.bounds[0, 1] >= -1e-6


def test_a_pile_that_friction_holds_keeps_its_gaps(device):
    """The standard fold has no friction, so it slides out flat."""
    with World(device) as world:
        fold = scenes.fold(world, 1)[0]
        fold.friction = 0.5
        run(world, 300)
        assert fold.bounds[1, 1] > 2 * fold.self_collision_distance
        assert least_gap(fold.positions) >= 0.9 * fold.self_collision_distance


def test_the_fold_is_the_same_in_fresh_processes(device):
    program = f"""
import hashlib, treadle
from treadle.apps import scenes
with treadle.World("{device}") as world:
    fold = scenes.fold(world, 2)
    for _ in range(45):
        world.step(scenes.FRAME_DT)
    print(*(hashlib.sha256(cloth.positions).hexdigest() for cloth in fold))
"""
    processes = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) for _ in range(3)]
    hashes = [word for process in processes for word in process.communicate()[0].split()]
    assert len(hashes) == 6
    assert len(set(hashes)) == 1


def stacked(device, **settings):
    """Two sheets in one cloth, the upper dropped on the lower. Returns both."""
    vertices = np.vstack([SHEET.vertices + (0, 0.01, 0), 0.7 * SHEET.vertices + (0.003, 0.15, 0.005)])
    quads = grid_quads(24, 24)
    with World(device) as world:
        cloth = world.add_cloth(
            Fabric.from_mesh(vertices, [*quads, *quads + 576]), planes=FLOOR, frequency=600, **settings
        )
        run(world, 60)
        return np.split(cloth.positions[:, 1], 2)


def test_self_collision_keeps_layers_in_order(device):
    lower, upper = stacked(device, self_collision_distance=GAP)
    assert upper.min() > lower.max() + 0.3 * GAP


@pytest.mark.parametrize(
    "settings",
    [
        {"self_collision_distance": 0},
        {"self_collision_stiffness": 1e-5},
        {"self_collision_subset": range(576)},
    ],
)
def test_self_collision_can_be_softened_or_narrowed(device, settings):
    lower, upper = stacked(device, **{"self_collision_distance": GAP, **settings})
    assert upper.max() < lower.max() + 1e-3


def test_pairs_that_are_close_at_rest_are_left_alone(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(SHEET, self_collision_distance=3 * GAP)
        run(world, 10)
        assert distances(cloth.positions, SHEET.vertices).max() < 1e-5


def dropped(device, world_settings=(), workers=None, **settings):
    """The upper sheet is in a far frame of its own, and has a seam."""
    soup = Fabric.from_mesh(
        0.7 * SHEET.vertices[SHEET.triangles].reshape(-1, 3), np.arange(SHEET.triangles.size).reshape(-1, 3)
    )
    with World(device, workers=workers) as world:
        world.colliders.planes = FLOOR
        for name, value in {"distance": GAP, **dict(world_settings)}.items():
            setattr(world, f"cloth_collision_{name}", value)
        lower = world.add_cloth(placed(SHEET, (0, 0.01, 0)))
        upper = world.add_cloth(placed(soup, (0, -3, 0)), origin=(0.003, 3.3, 0.005), **settings)
        run(world, 90)
        assert upper.bounds[0, 1] <= upper.positions[:, 1].min()
        assert len(np.unique(upper.positions, axis=0)) == 576
        return lower.world_positions, upper.world_positions


def test_two_cloths_keep_their_order_and_their_gap(device):
    lower, upper = dropped(device)
    assert upper[:, 1].min() > lower[:, 1].max()
    assert least_gap(upper, lower) >= 0.9 * GAP
    assert lower[:, 1].min() >= 0.005 - 1e-5
    assert np.array_equal(upper, dropped(device, workers=0)[1])


@pytest.mark.parametrize(
    ("world_settings", "settings"),
    [
        ({"distance": 0}, {}),
        ({"stiffness": 0}, {}),
        ({"iterations": 1}, {"velocities": (0, -2, 0)}),
        ({}, {"collision_group": 0}),
        ({}, {"collision_mask": 2}),
        ({}, {"self_collision_subset": []}),
    ],
)
def test_cloth_against_cloth_can_be_filtered_or_weakened(device, world_settings, settings):
    lower, upper = dropped(device, world_settings, **settings)
    assert least_gap(upper, lower) < 0.9 * GAP


def test_large_cloths_collide_alike_on_any_team(device):
    """Self-collision and cloth against cloth, with many blocks or threads, twice over."""

    def crumple(workers):
        with World(device, workers=workers) as world:
            world.cloth_collision_distance = 0.006
            fabric = Fabric.grid(130, 130)
            squashed = fabric.vertices * (1, 1, 0.5)
            batch = world.add_cloths(
                fabric,
                2,
                self_collision_distance=0.006,
                positions=squashed,
                origin=[(0, 0, 0), (0.001, 0.004, 0)],
            )
            run(world, 2)
            return batch.positions

    first = crumple(0)
    assert np.abs(first[0] - first[1]).max() > 1e-3
    assert np.array_equal(first, crumple(4))


def test_a_tiny_step_flings_no_cloth_and_holds_are_kept(device):
    with World(device, gravity=(0, 0, 0)) as world:
        world.cloth_collision_distance = GAP
        held = world.add_cloth(SHEET, motion_constraints=np.pad(SHEET.vertices, [(0, 0), (0, 1)]))
        free = world.add_cloth(SHEET, origin=(0, 0.9 * GAP, 0))
        world.step(1e-6)
        assert np.array_equal(held.positions, SHEET.vertices)
        assert 0 < free.velocities[:, 1].max() < 0.11 * GAP * free.frequency


def test_the_fold_is_not_tangled_at_the_height_of_its_crash(device):
    with World(device) as world:
        fold = scenes.fold(world, 1)[0]
        for frames in (24, 4, 4):
            run(world, frames)
            assert crossings(fold.positions, fold.fabric.triangles) == 0

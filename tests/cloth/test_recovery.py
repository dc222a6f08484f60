"""Surfaces that start crossed, or are forced to cross, come apart calmly."""

import numpy as np
import pytest

from support.cloth import distances, placed, run
from support.looks import crossings_among
from support.outfit import Outfit, longest_run
from support.surfaces import SURFACE
from treadle import Box, Fabric, Sphere, World

SHEET = Fabric.grid(16, 16)


@pytest.fixture
def weightless(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


def assert_untangles(world, cloths, frames):
    assert crossings_among(cloths) > 0
    for _ in range(frames):
        run(world, 1)
        assert max(np.linalg.norm(cloth.velocities, axis=1).max() for cloth in cloths) < 5
    assert crossings_among(cloths) == 0
    assert not any(cloth.crossings for cloth in cloths)


def bump(height):
    x, _, z = SHEET.vertices.T
    points = SHEET.vertices + np.outer(np.exp(-(x * x + z * z) / 0.04), (0, height, 0))
    return Fabric.from_mesh(points + (0.01, -height / 3, 0.013), SHEET.triangles)


def tube(radius, around):
    angles, heights = np.meshgrid(np.arange(around) * 2 * np.pi / around, np.linspace(0, 0.4, 12))
    points = np.stack([radius * np.cos(angles), -heights, radius * np.sin(angles)], axis=-1).reshape(-1, 3)
    corners = np.arange(11 * around)
    beside = corners - corners % around + (corners + 1) % around
    return Fabric.from_mesh(points, np.c_[corners, beside, beside + around, corners + around])


@pytest.mark.parametrize("contact", ["particles", "surface"])
def test_crossings_are_counted_as_an_independent_count_has_them(weightless, contact):
    cloths = [weightless.add_cloth(fabric, contact=contact) for fabric in (SHEET, bump(0.15))]
    assert cloths[0].crossings == cloths[1].crossings == crossings_among(cloths) > 10
    cloths[1].collision_mask = 0
    assert cloths[0].crossings == 0


@pytest.mark.parametrize("height", [0.03, 0.15, -0.3])
def test_a_bump_goes_back_through_a_sheet(weightless, height):
    cloths = [weightless.add_cloth(fabric, **SURFACE) for fabric in (SHEET, bump(height))]
    assert_untangles(weightless, cloths, 40)


def test_a_small_sheet_slides_out_of_a_large_one(weightless):
    small = placed(Fabric.grid(8, 8, 0.3, plane="xy"), (0.01, 0.05, 0.013))
    assert_untangles(weightless, [weightless.add_cloth(fabric, **SURFACE) for fabric in (SHEET, small)], 60)


@pytest.mark.parametrize("seed", range(2))
def test_matted_sheets_sort_themselves_out(device, seed):
    noise = np.random.default_rng(seed).normal(0, 0.004, (3, *SHEET.vertices.shape))
    with World(device) as world:
        world.colliders.planes = [(0, 1, 0, 0.03)]
        sheets = [world.add_cloth(SHEET, positions=SHEET.vertices + each, **SURFACE) for each in noise]
        assert_untangles(world, sheets, 60)


@pytest.mark.parametrize("layer", [1, -1])
def test_the_higher_layer_ends_outside(weightless, layer):
    settings = {"stretch_stiffness": 0.3, **SURFACE}
    first = weightless.add_cloth(tube(0.15, 32), **settings)
    second = weightless.add_cloth(tube(0.15, 29), origin=(0.02, 0.003, 0), layer=layer, **settings)
    assert_untangles(weightless, [first, second], 60)
    radii = [
        np.hypot(*(each.positions - each.positions.mean(axis=0)).T[::2]).mean() for each in (first, second)
    ]
    assert np.sign(radii[1] - radii[0]) == layer


def test_sheets_that_a_body_crushes_stay_calm_and_end_apart(device):
    with World(device) as world:
        world.add_plane()
        sheets = [
            world.add_cloth(Fabric.grid(side, side, 0.6), origin=(0, height, 0), **SURFACE)
            for side, height in ((12, 0.006), (11, 0.012))
        ]
        press = world.add_body(Box(0.1), (0, 0.15, 0), kind="kinematic")
        for frame in range(100):
            press.move_to((0, 0.15 - 0.055 * np.sin(np.pi * min(frame / 60, 1)), 0))
            before = np.vstack([sheet.positions for sheet in sheets])
            run(world, 1)
            assert distances(np.vstack([sheet.positions for sheet in sheets]), before).max() < 0.025
        assert max(np.abs(sheet.velocities).max() for sheet in sheets) < 0.02
        assert crossings_among(sheets) == 0
        assert min(sheet.world_bounds[0, 1] for sheet in sheets) > 0


@pytest.mark.parametrize("shape", [Box(0.1), Sphere(0.1)])
@pytest.mark.parametrize(("layers", "room"), [(1, 0.005), (2, 0.01), (2, 0.005)])
def test_sheets_that_are_held_pinched_keep_still(device, shape, layers, room):
    with World(device) as world:
        world.add_plane()
        sheets = [
            world.add_cloth(
                Fabric.grid(12 - layer, 12 - layer, 0.6), origin=(0, 0.006 * (layer + 1), 0), **SURFACE
            )
            for layer in range(layers)
        ]
        press, seen = world.add_body(shape, (0, 0.15, 0), kind="kinematic"), []
        for frame in range(60):
            press.move_to((0, 0.15 - (0.05 - room) * min(frame / 20, 1), 0))
            run(world, 1)
            seen.append(np.vstack([sheet.positions for sheet in sheets]))
        assert crossings_among(sheets) == 0
    assert distances(np.array(seen[36:]), np.array(seen[35:-1])).max(axis=1).mean() < 0.0006


def test_a_skirt_comes_out_of_a_blouse_and_hides_the_legs(device):
    with World(device) as world:
        outfit, counts = Outfit(world), []
        assert outfit.crossings() > 80
        for frame in range(150):
            outfit.pose()
            run(world, 1)
            if frame >= 59:
                counts.append(outfit.crossings())
            if frame >= 59 and frame % 10 == 0:
                assert outfit.leg_crossings() == 0
    assert counts[0] == 0
    assert longest_run(counts) <= 5

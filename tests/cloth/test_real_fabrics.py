"""A `Material` meets the textile tests on any mesh."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.spatial import Delaunay

from support.cloth import run
from treadle import Fabric, Material, World

G = 9.81


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def cantilever(cells, length, jitter):
    """A strip that is clamped up to x = 0."""
    step = length / cells
    x, z = (each.ravel() for each in np.meshgrid(np.arange(-1, cells + 1), np.arange(cells // 2 + 1)))
    is_inside = np.c_[(x > 0) & (x < cells), (z > 0) & (z < z.max())]
    points = step * (np.c_[x, z] + is_inside * np.random.default_rng(0).uniform(-jitter, jitter, (len(x), 2)))
    return Fabric.from_mesh(
        np.insert(points, 1, 0, axis=1), Delaunay(points).simplices, pinned=x <= 0
    ), x == cells


@pytest.mark.parametrize("jitter", [0, 0.3])
@pytest.mark.parametrize("cells", [6, 10, 20])
def test_peirces_cantilever_droops_by_its_angle_at_two_bending_lengths(world, cells, jitter):
    denim = Material.named("denim")
    fabric, tip = cantilever(cells, 2 * np.cbrt(denim.bending / (denim.areal_density * G)), jitter)
    cloth = world.add_cloth(fabric, material=denim, damping=25)
    run(world, 48)
    x, y, _ = cloth.positions[tip].mean(axis=0)
    assert np.degrees(np.arctan2(-y, x)) == pytest.approx(41.5, abs=5)


@pytest.mark.parametrize("rows", [11, 41])
@pytest.mark.parametrize("name", ["jersey", "denim"])
def test_a_hanging_strip_stretches_by_its_closed_form(world, name, rows):
    material = Material.named(name)
    fabric = Fabric.grid(max(3, rows // 5), rows, (0.2, 1), plane="xy", pinned="top")
    cloth = world.add_cloth(fabric, material=name, damping=15)
    run(world, 90)
    expected = material.areal_density * G / (2 * material.stretch[1])
    assert -0.5 - cloth.bounds[0, 1] == pytest.approx(expected, rel=0.1)


def test_the_warp_follows_the_uvs(world):
    strip, material = Fabric.grid(3, 11, (0.2, 1), plane="xy"), Material(0.2, (200, 50), 20, 1e-6)
    cloths = [
        world.add_cloth(
            Fabric.from_mesh(strip.vertices, strip.triangles, pinned="top", uvs=strip.vertices[:, axes]),
            material=material,
            damping=15,
        )
        for axes in ([1, 0], [0, 1])
    ]
    run(world, 90)
    stretches = [-0.5 - cloth.bounds[0, 1] for cloth in cloths]
    np.testing.assert_allclose(stretches, 0.2 * G / 2 / np.array(material.stretch), rtol=0.1)


def shadow_area(cloth, pixels_per_metre=1900):
    picture = Image.new("1", (600, 600))
    for corners in cloth.positions[cloth.fabric.triangles][..., ::2] * pixels_per_metre + 300:
        ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), fill=1)
    return np.sum(picture) / pixels_per_metre**2


def test_cusicks_drape_puts_silk_cotton_and_denim_in_order(world):
    rings = [[(0, 0)]]
    for ring in range(1, 16):
        count = round(2 * np.pi * ring)
        angles = 2 * np.pi * (np.arange(count) + 0.37 * ring) / count
        rings.append(0.01 * ring * np.c_[np.cos(angles), np.sin(angles)])
    points = np.vstack(rings)
    disc = Fabric.from_mesh(
        np.insert(points, 1, 0, axis=1), Delaunay(points).simplices, pinned=np.hypot(*points.T) < 0.0901
    )
    cloths = [world.add_cloth(disc, material=name, damping=8) for name in ("silk", "cotton", "denim")]
    run(world, 75)
    silk, cotton, denim = ((shadow_area(each) / np.pi - 0.09**2) / (0.15**2 - 0.09**2) for each in cloths)
    assert 0.2 < silk < 0.4 < 0.6 < cotton < 0.76 < denim < 0.9


@pytest.mark.parametrize("name", Material.names())
def test_a_cape_of_each_named_fabric_comes_to_rest(world, name):
    cape = world.add_cloth(Fabric.grid(12, 12, pinned="back"), material=name, damping=5)
    run(world, 240)
    assert cape.material == Material.named(name)
    assert cape.mass == pytest.approx(cape.material.areal_density)
    assert np.abs(cape.velocities).max() < 0.05
    assert -1.1 < cape.bounds[0, 1] < -0.9


def test_an_automatic_frequency_keeps_a_fine_mesh_as_taut_as_a_coarse_one(world):
    capes = [world.add_cloth(Fabric.grid(side, side, pinned="back"), frequency="auto") for side in (16, 64)]
    run(world, 60)
    assert capes[0].frequency < capes[1].frequency
    assert max(np.abs(cape.strain()).mean() for cape in capes) < 0.01


def test_a_given_frequency_is_kept_and_the_cloth_stays_stable(world):
    cape = world.add_cloth(Fabric.grid(24, 24, pinned="back"), material="denim", frequency=240)
    run(world, 90)
    assert cape.frequency == 240
    assert np.abs(cape.strain()).mean() < 0.03


def test_a_material_can_be_taken_off_again(world):
    fabric = Fabric.grid(8, 8, pinned="back")
    plain, changed = world.add_cloth(fabric), world.add_cloth(fabric, material="silk", frequency=300)
    changed.material, changed.areal_density, changed.masses = None, plain.areal_density, plain.masses
    run(world, 20)
    assert changed.material is None
    np.testing.assert_allclose(changed.positions, plain.positions, atol=1e-4)


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Material.named("tweed"), ValueError, "silk"),
        (lambda: Material(0, 1, 1, 1), ValueError, "areal_density"),
        (lambda: Material(1, (1, 2, 3), 1, 1), ValueError, "warp, weft"),
        (lambda: Material(1, 1, np.nan, 1), ValueError, "shear"),
        (lambda: Material(1, 1, 1, -1), ValueError, "bending"),
    ],
)
def test_a_bad_material_is_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()

import numpy as np
import pytest

from support.pictures import colour_shares
from treadle import Fabric
from treadle.geometry.drawables import Colliders, Drawables, Mesh, Role
from treadle.pictures.framing import Lens
from treadle.pictures.raster import rasterize
from treadle.pictures.shot import Shot
from treadle.pictures.studio import Studio
from treadle.pictures.surfaces import simplified

BANNER = Fabric.grid(3, 3, plane="xy")


def banner(shift=(0, 0, 0), scale=1.0, triangles=BANNER.triangles):
    return Mesh(shift, Role.SHEET, np.float32((BANNER.vertices[None] + shift) * scale), triangles)


def shares(*cloths, capsules=(), solids=()):
    meshes = [*(cloths or [banner()]), *(each._replace(role=Role.COLLIDER) for each in solids)]
    colliders = Colliders("own", np.float32(capsules).reshape(1, -1, 2, 4), np.zeros((1, 0, 4)), [()])
    return colour_shares(Studio([Shot(Drawables(meshes, colliders=[colliders]))], Lens(200 * 200)).draw(0))


def test_the_two_sides_differ():
    front, back = shares(), shares(banner(triangles=BANNER.triangles[:, ::-1]))
    assert front["red"] > 0.3 > 0.005 > front["gold"]
    assert back["gold"] > 0.3 > 0.005 > back["red"]


def test_a_second_cloth_and_a_solid_have_colours_of_their_own():
    seen = shares(banner(), banner((1, 0, 0)), solids=[banner((2, 0, 0))])
    assert min(seen["red"], seen["violet"], seen["blue"]) > 0.05


def test_a_collider_that_pokes_through_is_not_hidden():
    assert shares(capsules=[(0, 0, -0.08, 0.1)] * 2)["blue"] > 0.001


def test_triangles_that_cross_each_show_where_they_are_nearer():
    wide = np.array([(-20, -20), (60, -20), (-20, 60)])
    flat, slanted = np.c_[wide, np.ones(3)], np.c_[wide, 0.96 + wide[:, 0] / 100]
    edge_on = [(0, 0, 2), (4, 4, 2), (8, 8, 2)]
    corners = np.float32([flat, slanted, edge_on])
    pixels, seen, heights = rasterize(corners, [corners[..., 1]], 8, 6)
    assert pixels.tolist() == list(range(48))
    assert seen.tolist() == [0, 0, 0, 0, 1, 1, 1, 1] * 6
    np.testing.assert_allclose(heights, pixels // 8 + 0.5, atol=1e-5)


@pytest.mark.parametrize(
    "ends", [[(0, 0, 1, 1)] * 2, [(-1, 0, 1, 1), (1, 1, 0.5, 0.5)]], ids=["sphere", "capsule"]
)
def test_a_collider_that_touches_the_cloth_shows_on_its_own_side_only(ends):
    in_front = np.multiply(ends, 0.1)
    assert shares(capsules=in_front)["blue"] > 0.01
    assert shares(capsules=in_front * (1, 1, -1, 1))["blue"] == 0


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_every_scale_looks_the_same(scale):
    assert shares(banner(scale=scale)) == pytest.approx(shares(), abs=0.005)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_cloth_that_is_not_finite_is_left_out(bad):
    assert shares(banner(), banner((bad, 0, 0))) == shares()


def test_a_fine_mesh_is_thinned_but_keeps_its_area():
    fabric = Fabric.grid(200, 200)
    kept, triangles = simplified(fabric.vertices, fabric.triangles, 2500)
    assert len(kept) < 3000
    assert Fabric.from_mesh(fabric.vertices[kept], triangles).area == pytest.approx(1, abs=0.03)

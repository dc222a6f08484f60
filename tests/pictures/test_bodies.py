import numpy as np
import pytest

from treadle import (
    Box,
    Capsule,
    Compound,
    ConvexHull,
    Cylinder,
    Fabric,
    HeightField,
    Sphere,
    TriangleMesh,
    World,
)
from treadle.geometry.models import model_of
from treadle.pictures.colours import palette
from treadle.pictures.framing import Framing, Lens
from treadle.pictures.indexed import indexed_model
from treadle.pictures.pieces import Modeller
from treadle.pictures.rows import copies_of
from treadle.pictures.shot import Shot
from treadle.pictures.studio import Studio

OCTAHEDRON = ConvexHull(np.vstack([np.eye(3), -np.eye(3)]))
SQUARE = [(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]


@pytest.fixture
def world():
    with World("cpu") as world:
        yield world


def shot(world):
    return Shot(world._runtime.drawables())


def pictures(*shots):
    studio = Studio(shots, Lens(160 * 160))
    return [np.asarray(studio.draw(index), int) for index in range(len(shots))]


def coloured(picture):
    return np.ptp(picture, axis=2) > 45


def grey(picture):
    return ~coloured(picture) & (picture.max(axis=2) < 165)


def test_a_body_falls_in_the_picture_and_keeps_its_colour_while_a_static_one_stays_grey(world):
    world.add_body(Box(0.5), (-2, 0, 0), kind="static")
    world.add_body(Sphere(0.5), (0, 2, 0))
    first = shot(world)
    for _ in range(36):
        world.step(1 / 60)
    before, after = pictures(first, shot(world))
    high, low, box = (
        np.argwhere(mask).mean(axis=0) for mask in (*map(coloured, (before, after)), grey(after))
    )
    assert high[0] + 40 < box[0] < low[0]
    assert high[1] == pytest.approx(low[1], abs=4)
    assert box[1] + 40 < low[1]
    assert np.argwhere(grey(before)).mean(axis=0) == pytest.approx(box, abs=1)
    assert before[coloured(before)].mean(axis=0) == pytest.approx(after[coloured(after)].mean(axis=0), abs=8)


@pytest.mark.parametrize(
    ("shape", "is_flat"),
    [(Box(1), True), (OCTAHEDRON, True), (Sphere(1), False), (Capsule(1, 1), False)],
    ids=str,
)
def test_polytopes_have_flat_faces_and_round_shapes_do_not(world, shape, is_flat):
    world.add_body(shape)
    (picture,) = pictures(shot(world))
    assert coloured(picture).mean() > 0.2
    _, counts = np.unique(picture[coloured(picture)], axis=0, return_counts=True)
    assert (np.sort(counts)[-4:].sum() > 0.85 * counts.sum()) == is_flat


def test_a_body_is_drawn_as_it_is_turned(world):
    world.add_body(Capsule(0.1, 1), rotation=(0, 0, 1, 1))
    height, width = np.ptp(np.argwhere(coloured(*pictures(shot(world)))), axis=0)
    assert width > 2 * height


@pytest.mark.parametrize("face", [(0, 1, 2, 3), (3, 2, 1, 0)])
def test_a_triangle_mesh_is_seen_from_both_sides(world, face):
    world.add_body(TriangleMesh(SQUARE, [face]), kind="static")
    assert grey(*pictures(shot(world))).mean() > 0.3


@pytest.mark.parametrize(("normal", "is_seen"), [((0, 0, 1), True), ((0, 0, -1), False)])
def test_a_wall_is_seen_only_from_its_open_side(world, normal, is_seen):
    world.add_body(Sphere(1))
    world.add_plane(normal, 1)
    (picture,) = pictures(shot(world))
    assert coloured(picture).mean() > 0.03
    assert (grey(picture).mean() > 0.1) == is_seen


def test_a_level_plane_is_the_floor_that_takes_the_shadow(world):
    world.add_plane(offset=1, position=(0, 3, 0))
    world.add_body(Box((1, 0.05, 1)), (0, 3.3, 0))
    framing = Framing([shot(world)], Lens(100))
    assert framing.floor(0) * framing.radius + framing.origins[0, 1] == pytest.approx(2)
    (picture,) = pictures(shot(world))
    below = picture[np.argwhere(coloured(picture))[:, 0].max() + 2 :]
    assert (below.max(axis=2) < 220).sum() > 200


def test_bodies_are_shown_in_the_cloths_frame(world):
    world.add_cloth(Fabric.grid(2, 2), origin=(10, 2, 0), rotation=(0, 1, 0, 1))
    world.add_body(Box((1, 0.2, 0.1)), (11, 0, 0))
    (copy,) = copies_of(shot(world).drawables, 3)
    (box,) = Modeller(1000).pieces(copy._replace(meshes=()))
    np.testing.assert_allclose(box.placed(np.zeros(3))[0].max(axis=0), (0.1, -1.8, 2), atol=1e-5)


@pytest.mark.parametrize("with_bodies", [False, True])
def test_a_palette_fills_a_gifs_table(with_bodies):
    assert len(palette(with_bodies)) == 3 * 256


@pytest.mark.parametrize(
    "shape",
    [
        Cylinder(0.3, 0.5),
        Compound(
            [(Box(0.2), (1, 0, 0), (0.1, 0.5, 0.2, 0.8)), (Cylinder(0.2, 0.4), (0, 1, 0), (1, 0, 0, 1))]
        ),
    ],
    ids=repr,
)
def test_a_model_faces_outwards_and_holds_the_volume_of_its_shape(shape):
    corners, normals = model_of(shape)
    volumes = np.linalg.det(corners) / 6
    assert volumes.sum() == pytest.approx(shape.volume, rel=0.01)
    assert volumes @ corners.sum(axis=1) / 4 / volumes.sum() == pytest.approx(shape.centre_of_mass, abs=0.005)
    faces = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert np.einsum("mci,mi->mc", normals, faces / np.linalg.norm(faces, axis=1, keepdims=True)).min() > 0.99


@pytest.mark.parametrize("shape", [Box((1, 2, 3)), Sphere(2), Capsule(0.3, 2), Cylinder(2, 0.3)], ids=repr)
def test_a_stretched_primitive_is_its_shapes_model(shape):
    (vertices,), (normals,), triangles = indexed_model(shape, 32)
    np.testing.assert_allclose([vertices[triangles], normals[triangles]], model_of(shape), atol=1e-5)


def test_the_hole_of_a_height_field_shows(world):
    whole = HeightField(np.zeros((4, 4)))
    body = world.add_body(whole, kind="static")
    first = shot(world)
    body.shape = whole.edited(1, 1, holes=[[True]])
    before, after = pictures(first, shot(world))
    assert (np.abs(before - after).max(axis=2) > 20).sum() > 100


def test_sensors_and_disabled_bodies_are_not_drawn(world):
    world.add_body(Box(1), kind="static", sensor=True)
    balls = world.add_bodies(Sphere(0.2), [(0, 0, 0), (1, 0, 0)], enabled=[False, True])
    assert [each.poses[:, :3].tolist() for each in shot(world).drawables.instances] == [[[1, 0, 0]]]
    balls.enabled = [True, False]
    assert [each.poses[:, :3].tolist() for each in shot(world).drawables.instances] == [[[0, 0, 0]]]

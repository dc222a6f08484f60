import numpy as np
import pytest

from support.pictures import colour_shares
from treadle import DistanceField, Fabric, World
from treadle.apps.scenes import figure, showcase
from treadle.geometry.models import face_normals
from treadle.pictures.framing import Framing, Lens
from treadle.pictures.pieces import Modeller, placed
from treadle.pictures.rows import copies_of
from treadle.pictures.shot import Shot

CUBE = np.c_[np.vstack([np.eye(3), -np.eye(3)]), np.full(6, -0.5)]
ROOF = [(0.6, 0.8, 0, 0.1), (-0.6, 0.8, 0, 0.1)]
QUARTER_TURN = (0, 1, 0, 1)  # about y


def copies(world):
    return copies_of(world._runtime.drawables(), 3)


def solids(world):
    """For each copy, the corners of each collider that is no capsule."""
    modeller = Modeller(1000, np.array([(-0.5, 0, -0.5), (0.5, 0, 0.5)]))
    every = [modeller.pieces(each) for each in copies(world)]
    return [
        [
            each.placed(np.zeros(3))[0, each.triangles]
            for each in own
            if each.role.is_scenery and each.normals is None
        ]
        for own in every
    ]


def floor(world):
    framing = Framing([Shot(copies(world)[0])], Lens(100))
    return framing.floor(0) * framing.radius + framing.origins[0, 1]


def volume(corners):
    """It is only right if the surface is closed and faces outwards."""
    return np.vdot(corners[:, 0].astype(float), face_normals(corners.astype(float))) / 6


def test_a_field_is_shown_in_each_copys_pose():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    field = DistanceField.from_mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)], resolution=16)
    with World("cpu") as world:
        sheets = world.add_cloths(Fabric.grid(2, 2), 2, fields=[field])
        sheets[1].field_poses = [(5, 0, 0, 0, 1, 0, 1)]  # a quarter turn about y
        (first,), (second,) = solids(world)
    x, y, z = field.vertices.T
    np.testing.assert_allclose(first, field.vertices[field.triangles], atol=1e-6)
    np.testing.assert_allclose(second, np.c_[5 + z, y, -x][field.triangles], atol=1e-6)


def test_a_character_has_one_body_and_stands_on_the_floor():
    with World("cpu") as world:
        showcase.character(world)
        (body,) = copies(world)[0].colliders
        assert body.capsules.shape == (1, 16, 2, 4)
        assert floor(world) == pytest.approx(0, abs=1e-6)


def test_each_cloth_of_a_batch_shows_its_skins_capsules_in_its_own_pose():
    fabric, skin = figure.cape()
    with World("cpu") as world:
        capes = world.add_cloths(fabric, 3, skin=skin)
        capes[1].bones, capes[2].bones = figure.bones(0.2), figure.bones(0.5)
        (limbs,) = world._runtime.drawables().colliders
        np.testing.assert_allclose(limbs.capsules, [skin.posed_capsules(each.bones) for each in capes])


def test_the_worlds_colliders_are_shown_in_each_copys_frame():
    with World("cpu") as world:
        sheets = world.add_cloths(Fabric.grid(2, 2), 2)
        sheets[1].teleport((10, 2, 0), QUARTER_TURN)
        world.colliders.spheres = [(11, 0, 0, 0.25)]
        world.colliders.capsules = [[(11, 0, 0, 0.1), (11, 1, 0, 0.2)]]
        world.colliders.triangles = [[(11, 0, 0), (11, 1, 0), (10, 0, 0)]]
        world.colliders.convexes = [CUBE]
        world.step(1 / 60)
        (shared,), ((cube, _), (moved, triangle)) = copies(world)[1].colliders, solids(world)
    ends = placed(shared.capsules[0, ..., :3].reshape(1, -1, 3), shared.poses, np.zeros(3))[0]
    np.testing.assert_allclose(ends, [(0, -2, 1), (0, -2, 1), (0, -2, 1), (0, -1, 1)], atol=1e-5)
    np.testing.assert_allclose(shared.capsules[0, ..., 3], [(0.25, 0.25), (0.1, 0.2)])
    np.testing.assert_allclose(triangle[0], [(0, -2, 1), (0, -1, 1), (0, -2, 0)], atol=1e-5)
    np.testing.assert_allclose(cube.max(axis=(0, 1)), (0.5, 0.5, 0.5), atol=1e-4)
    np.testing.assert_allclose(moved.max(axis=(0, 1)), (0.5, -1.5, -9.5), atol=1e-4)


def test_the_worlds_field_and_floor_are_shown_in_the_cloths_frame():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    field = DistanceField.from_mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)], resolution=16)
    with World("cpu") as world:
        world.add_cloth(Fabric.grid(2, 2), origin=(0, 3, 0), rotation=(0, 0.3, 0, 1))
        world.colliders.planes = [(0, 1, 0, -1), (1, 0, 0, 5)]
        world.colliders.fields = [field]
        assert floor(world) == pytest.approx(-2)
        np.testing.assert_allclose(solids(world)[0][0][..., 1], corners[field.triangles, 1] - 3, atol=1e-6)


def test_convexes_are_closed_even_if_copies_differ_in_their_faces():
    with World("cpu") as world:
        sheets = world.add_cloths(Fabric.grid(2, 2), 2)
        sheets[0].convexes = [np.vstack([CUBE, CUBE[:1]])]
        sheets[1].convexes = [np.vstack([CUBE, (1, 1, 1, -1)])]  # with a corner cut off
        (whole,), (cut,) = solids(world)
    np.testing.assert_allclose([volume(whole), volume(cut)], [1, 1 - 0.5**3 / 6], atol=1e-4)


def test_a_convex_with_no_end_is_cut_off_near_the_cloth_and_an_empty_one_is_left_out():
    with World("cpu") as world:
        sheet = world.add_cloth(Fabric.grid(2, 2), convexes=[ROOF])
        ((roof,),) = solids(world)
        sheet.convexes = [[(1, 0, 0, 1), (-1, 0, 0, 1)]]
        assert solids(world) == [[]]
    assert volume(roof) > 0.1
    assert np.abs(roof).max() < 1.5
    assert roof[..., 1].max() == pytest.approx(-0.125)


@pytest.mark.parametrize(
    "colliders",
    [{"convexes": [ROOF]}, {"triangles": [[(-1, -0.3, 1), (1, -0.3, 1), (0, -0.3, -1)]]}],
    ids=["convexes", "triangles"],
)
def test_flat_colliders_are_drawn(colliders):
    with World("cpu") as world:
        world.add_cloth(Fabric.grid(2, 2, 0.5), **colliders)
        seen = colour_shares(world.picture(size=(200, 200)))
    assert min(seen["blue"], seen["red"]) > 0.01

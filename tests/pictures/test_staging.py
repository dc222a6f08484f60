import numpy as np
import pytest

from support.pictures import colour_shares
from treadle import DistanceField, Fabric, World
from treadle.apps.scenes import showcase
from treadle.geometry.models import face_normals
from treadle.pictures.staging import Stage
from treadle.pictures.studio import Studio

CUBE = np.c_[np.vstack([np.eye(3), -np.eye(3)]), np.full(6, -0.5)]
ROOF = [(0.6, 0.8, 0, 0.1), (-0.6, 0.8, 0, 0.1)]
QUARTER_TURN = (0, 1, 0, 1)  # about y


def volumes(mesh):
    """Of each copy. They are only right if the surface is closed and faces outwards."""
    corners = mesh.positions[:, mesh.triangles].astype(float)
    return np.einsum("cmi,cmi->c", corners[:, :, 0], face_normals(corners)) / 6


def test_a_field_is_shown_in_each_copys_pose():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    field = DistanceField.from_mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)], resolution=16)
    with World("cpu") as world:
        sheets = world.add_cloths(Fabric.grid(2, 2), 2, fields=[field])
        sheets[1].field_poses = [(5, 0, 0, 0, 1, 0, 1)]  # a quarter turn about y
        (solid,) = Stage(world.cloths, 3, 100).shot().solids
    x, y, z = field.vertices.T
    np.testing.assert_allclose(solid.positions, [field.vertices, np.c_[5 + z, y, -x]], atol=1e-6)


def test_a_character_has_one_body_and_stands_on_the_floor():
    with World("cpu") as world:
        showcase.character(world)
        stage = Stage(world.cloths, 3, 10_000)
        assert stage.shot().capsules.shape == (1, 16, 2, 4)
        assert stage.floor() == 0


def test_the_worlds_colliders_are_shown_in_each_copys_frame():
    with World("cpu") as world:
        sheets = world.add_cloths(Fabric.grid(2, 2), 2)
        sheets[1].teleport((10, 2, 0), QUARTER_TURN)
        world.colliders.spheres = [(11, 0, 0, 0.25)]
        world.colliders.capsules = [[(11, 0, 0, 0.1), (11, 1, 0, 0.2)]]
        world.colliders.triangles = [[(11, 0, 0), (11, 1, 0), (10, 0, 0)]]
        world.colliders.convexes = [CUBE]
        shot = Stage(world.cloths, 3, 100).shot()
    triangle, cube = shot.solids
    np.testing.assert_allclose(shot.capsules[:, 0, 0], [(11, 0, 0, 0.25), (0, -2, 1, 0.25)], atol=1e-5)
    np.testing.assert_allclose(shot.capsules[1, 1], [(0, -2, 1, 0.1), (0, -1, 1, 0.2)], atol=1e-5)
    np.testing.assert_allclose(triangle.positions[1], [(0, -2, 1), (0, -1, 1), (0, -2, 0)], atol=1e-5)
    np.testing.assert_allclose(cube.positions.max(axis=1), [(0.5, 0.5, 0.5), (0.5, -1.5, -9.5)], atol=1e-4)


def test_the_worlds_field_and_floor_are_shown_in_the_cloths_frame():
    corners = np.vstack([np.zeros(3), np.eye(3)])
    field = DistanceField.from_mesh(corners, [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)], resolution=16)
    with World("cpu") as world:
        world.add_cloth(Fabric.grid(2, 2), origin=(0, 3, 0), rotation=(0, 0.3, 0, 1))
        world.colliders.planes = [(0, 1, 0, -1), (1, 0, 0, 5)]
        world.colliders.fields = [field]
        stage = Stage(world.cloths, 3, 100)
        assert stage.floor() == pytest.approx(-2)
        np.testing.assert_allclose(stage.shot().solids[0].positions[0, :, 1], corners[:, 1] - 3, atol=1e-6)


def test_convexes_are_closed_even_if_copies_differ_in_their_faces():
    with World("cpu") as world:
        sheets = world.add_cloths(Fabric.grid(2, 2), 2)
        sheets[0].convexes = [np.vstack([CUBE, CUBE[:1]])]
        sheets[1].convexes = [np.vstack([CUBE, (1, 1, 1, -1)])]  # with a corner cut off
        (solid,) = Stage(world.cloths, 3, 100).shot().solids
    np.testing.assert_allclose(volumes(solid), [1, 1 - 0.5**3 / 6], atol=1e-4)


def test_a_convex_with_no_end_is_cut_off_near_the_cloth_and_an_empty_one_is_left_out():
    with World("cpu") as world:
        sheet = world.add_cloth(Fabric.grid(2, 2), convexes=[ROOF])
        stage = Stage(world.cloths, 3, 100)
        (roof,) = stage.shot().solids
        sheet.convexes = [[(1, 0, 0, 1), (-1, 0, 0, 1)]]
        assert stage.shot().solids == []
    assert volumes(roof)[0] > 0.1
    assert np.abs(roof.positions).max() < 1.5
    assert roof.positions[..., 1].max() == pytest.approx(-0.125)


@pytest.mark.parametrize(
    "colliders",
    [{"convexes": [ROOF]}, {"triangles": [[(-1, -0.3, 1), (1, -0.3, 1), (0, -0.3, -1)]]}],
    ids=["convexes", "triangles"],
)
def test_flat_colliders_are_drawn(colliders):
    with World("cpu") as world:
        world.add_cloth(Fabric.grid(2, 2, 0.5), **colliders)
        shot = Stage(world.cloths, 3, 100).shot()
    seen = colour_shares(Studio([shot], 200 * 200, None).draw(shot))
    assert min(seen["blue"], seen["red"]) > 0.01

import numpy as np

from treadle import DistanceField, Fabric, World, showcase
from treadle.cli.staging import Stage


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

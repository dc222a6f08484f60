"""What soft bodies are made from."""

import numpy as np
import pytest

from support.meshes import real_mesh
from support.soft import ball, block, distortion, joined, run
from treadle import MeshError, World
from treadle.files.meshes import read_mesh

BALL = ball(0.5, pieces=24)
RANDOM = np.random.default_rng(0).random(len(BALL[1]))
TURN = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
SPHERE = np.pi / 6
VOLUMES = {
    "box": (block((1, 0.3, 0.2)), 0.06),
    "turned box": ((block(1)[0] @ TURN, block(1)[1]), 1),
    "thin plate": (block((1, 0.004, 0.5)), 0.002),
    "tiny": (block(1e-3), 1e-9),
    "ball": (BALL, SPHERE),
    "inside out": ((BALL[0], BALL[1][:, ::-1]), SPHERE),
    "wound both ways": ((BALL[0], np.where(RANDOM[:, None] < 0.5, BALL[1], BALL[1][:, ::-1])), SPHERE),
    "leaky": ((BALL[0], BALL[1][RANDOM > 0.1]), SPHERE),
    "unwelded": ((BALL[0][BALL[1].ravel()], np.arange(BALL[1].size).reshape(-1, 4)), SPHERE),
    "no lid": ((block(1)[0], block(1)[1][1:]), 1),
    "overlapping": (joined(block(1), block(1, (0.5, 0.37, 0))), 2 - 0.5 * 0.63),
    "hollow": (joined(BALL, (0.7 * BALL[0], BALL[1][:, ::-1])), SPHERE * (1 - 0.7**3)),
}


@pytest.fixture
def world():
    with World("cpu") as world:
        yield world


@pytest.mark.parametrize("name", VOLUMES)
@pytest.mark.filterwarnings("ignore:this soft body is too stiff")
def test_its_mass_is_that_of_what_the_mesh_encloses_and_it_starts_unstrained(world, name):
    (points, faces), volume = VOLUMES[name]
    body = world.add_soft_body(points, faces, density=500, gravity_scale=0)
    assert body.mass == pytest.approx(500 * volume, rel=0.02)
    run(world, 0.05)
    np.testing.assert_allclose(body.positions, points, atol=1e-5 * np.ptp(points))


def test_a_limb_that_is_far_thinner_than_a_cell_stays_on(world):
    whisker = block((0.6, 0.004, 0.004), (0.45, 0, 0), 3)
    points, faces = joined(block(0.4), (whisker[0] @ TURN, whisker[1]))
    body = world.add_soft_body(points, faces, pinned=range(8), resolution=8)
    run(world, 1)
    assert np.linalg.norm(body.positions, axis=1).max() < 0.8


def test_limbs_that_share_cells_move_apart(world):
    """The prongs of a fork lie closer than a cell."""
    prongs = [block((1, 0.1, 0.2), (0.5, y, 0)) for y in (0.1, -0.1)]
    points, faces = joined(*prongs, block((0.1, 0.3, 0.2), (0.05, 0, 0)))
    body = world.add_soft_body(points, faces, resolution=8, pinned=range(8), youngs_modulus=1e6)
    assert run(world, 1, lambda: body.positions[12:16, 1].max()).min() < -0.3


def test_a_vertex_that_no_face_uses_rides_along(world):
    points, faces = block(0.4)
    body = world.add_soft_body(np.vstack([(0, 0.3, 0), points]), faces + 1)
    run(world, 0.5)
    assert distortion(body.positions, np.vstack([(0, 0.3, 0), points])) < 1e-4


def test_a_cow_stands_on_its_hooves(world):
    cow = read_mesh(real_mesh("spot.obj"), None)
    points = 0.4 * (cow.vertices - (0, cow.vertices[:, 1].min(), 0))
    world.add_plane()
    body = world.add_soft_body(points, cow.faces, youngs_modulus=1e6)
    run(world, 1)
    assert body.mass == pytest.approx(718.26 * 0.4**3, rel=0.01)
    assert abs(body.positions[:, 1].min()) < 0.003 and distortion(body.positions, points) < 0.02


SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)])


@pytest.mark.parametrize(
    ("mesh", "options", "error", "message"),
    [
        ((SQUARE, [(0, 1, 2, 3)]), {}, MeshError, "flat"),
        ((SQUARE @ TURN, [(0, 1, 2, 3)]), {}, MeshError, "flat"),
        ((np.vstack([SQUARE, SQUARE + 5]), [(0, 1, 2, 3), (4, 5, 6, 7)]), {}, MeshError, "no volume"),
        ((SQUARE, [(0, 1, 1)]), {}, MeshError, "any area"),
        ((SQUARE, []), {}, MeshError, "no faces"),
        ((SQUARE, [(0, 1, 9)]), {}, ValueError, "faces"),
        ((SQUARE * np.nan, [(0, 1, 2)]), {}, ValueError, "vertices"),
        (block(1), {"resolution": 0}, ValueError, "resolution"),
        (block(1), {"resolution": 200}, MeshError, "8,000,000 cells"),
        (block(1), {"poissons_ratio": 0.5}, ValueError, "poissons_ratio"),
        (block(1), {"youngs_modulus": 0}, ValueError, "youngs_modulus"),
        (block(1), {"pinned": [8]}, ValueError, "pinned"),
        (block(1), {"young_modulus": 1}, TypeError, "youngs_modulus"),
    ],
)
def test_bad_input_is_refused_and_adds_nothing(world, mesh, options, error, message):
    with pytest.raises(error, match=message):
        world.add_soft_body(*mesh, **options)
    assert world.soft_bodies == []

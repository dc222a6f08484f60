import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.cloth import run
from treadle import Fabric, World

DOWN = (0, -1, 0)
SHEET = Fabric.grid(9, 9)


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def distances_to_triangles(corners, origins, directions):
    """(rays, triangles), by solving for where each ray meets each plane."""
    systems = np.zeros((len(origins), len(corners), 3, 3))
    systems[..., 1:], systems[..., 0] = (corners[:, 1:] - corners[:, :1]).mT, -directions[:, None]
    along, u, v = np.linalg.solve(systems, (origins[:, None] - corners[:, 0])[..., None])[..., 0].T
    return np.where((along < 0) | (u < 0) | (v < 0) | (u + v > 1), np.inf, along).T


def test_rays_find_the_nearest_triangle_of_a_cloth_that_has_folded(world):
    fabric = Fabric.grid(16, 16, pinned=[0, 120])
    turn = Rotation.from_rotvec((0.3, 0.8, 0.1)).as_quat()
    cloth = world.add_cloth(fabric, origin=(3, 2, -1), rotation=turn)
    run(world, 30)
    points, rng = cloth.world_positions.astype(float), np.random.default_rng(0)
    origins = points.mean(axis=0) + rng.normal(size=(300, 3))
    directions = rng.uniform(points.min(axis=0), points.max(axis=0), (300, 3)) - origins
    hits = cloth.cast_rays(origins, directions)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    each = distances_to_triangles(points[fabric.triangles], origins, directions)
    met = np.isfinite(each).any(axis=1)
    assert 50 < met.sum() < 280
    assert (np.isfinite(each).sum(axis=1) > 1).any()
    assert hits["triangle"].tolist() == np.where(met, each.argmin(axis=1), -1).tolist()
    assert hits["distance"] == pytest.approx(each.min(axis=1), abs=1e-4)
    hits, origins, directions = hits[met], origins[met], directions[met]
    assert hits["point"] == pytest.approx(origins + directions * hits["distance"][:, None], abs=1e-5)
    a, b, c = points[fabric.triangles[hits["triangle"]].T]
    normals = np.cross(b - a, c - a)
    normals *= -np.sign((normals * directions).sum(axis=1, keepdims=True))
    assert hits["normal"] == pytest.approx(normals / np.linalg.norm(normals, axis=1, keepdims=True), abs=1e-3)


def test_one_ray_hits_either_side_within_its_reach(world):
    cloth = world.add_cloth(SHEET, origin=(0, 1, 0))
    above, below = cloth.cast_rays((0.1, 3, 0.2), DOWN), cloth.cast_rays((0.1, 0, 0.2), (0, 1e-200, 0))
    assert above.shape == ()
    assert (above["distance"], below["distance"]) == pytest.approx((2, 1))
    assert [above["normal"].tolist(), below["normal"].tolist()] == [[0, 1, 0], [0, -1, 0]]
    assert above["triangle"] == below["triangle"] >= 0
    miss = cloth.cast_rays((0, 3, 0), DOWN, 1.99)
    assert (miss["triangle"], miss["distance"], miss["point"].tolist()) == (-1, np.inf, [0, 3, 0])
    assert cloth.cast_rays(np.zeros((0, 3)), DOWN).shape == (0,)


def test_no_ray_slips_between_triangles(world):
    cloth = world.add_cloth(SHEET)
    inner = np.abs(SHEET.vertices).max(axis=1) < 0.49
    targets = np.vstack([SHEET.vertices[inner], SHEET.vertices[inner] + (1 / 16, 0, 0)])
    assert (cloth.cast_rays((0.3, 1, 0.7), targets - (0.3, 1, 0.7))["triangle"] >= 0).all()


def test_a_batch_names_the_nearest_cloth_and_a_member_sees_only_itself(world):
    cloths = world.add_cloths(SHEET, 3, origin=[(0, 1, 0), (0.6, 2, 0), (5, 0, 0)])
    origins = [(-0.3, 4, 0), (0.3, 4, 0), (5, 4, 0), (3, 4, 0)]
    hits = cloths.cast_rays(origins, DOWN)
    assert hits["cloth"].tolist() == [0, 1, 2, -1]
    assert hits["distance"] == pytest.approx([3, 2, 4, np.inf])
    assert cloths[0].cast_rays(origins, DOWN)["distance"] == pytest.approx([3, 3, np.inf, np.inf])
    assert cloths[2].cast_rays(origins, DOWN)["distance"] == pytest.approx([np.inf, np.inf, 4, np.inf])


def test_rays_see_the_cloth_where_world_positions_has_it(world):
    cloth = world.add_cloth(SHEET)
    for change in (
        lambda: run(world, 10),
        lambda: cloth.teleport((0, -2, 0)),
        lambda: run(world, 1),
    ):
        change()
        assert cloth.cast_rays((0, 5, 0), DOWN)["point"] == pytest.approx(cloth.world_positions[40], abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (((0, 1, 0), (0, 0, 0)), ValueError, "directions must not be zero"),
        (((0, np.nan, 0), DOWN), ValueError, "origins"),
        (((0, 1), DOWN), ValueError, "origins"),
        ((np.zeros((2, 3)), [DOWN] * 3), ValueError, "directions"),
        (("up", DOWN), TypeError, "origins"),
        (((0, 1, 0), DOWN, -1), ValueError, "max_distance"),
    ],
)
def test_bad_rays_are_refused(world, arguments, error, words):
    with pytest.raises(error, match=words):
        world.add_cloth(SHEET).cast_rays(*arguments)

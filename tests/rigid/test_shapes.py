"""The shapes' mass, the hulls that awkward points make, and what is refused."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull as Qhull
from scipy.spatial.transform import Rotation

from treadle import Box, Capsule, ConvexHull, Plane, Sphere, TriangleMesh, World
from treadle.base.errors import MeshError

CUBE = Box(1).vertices


def turned(points, seed):
    return Rotation.from_quat(np.random.default_rng(seed).normal(size=4)).apply(np.array(points))


def ring(sides, y):
    angles = np.arange(sides) * 2 * np.pi / sides
    return np.column_stack([np.cos(angles), np.full(sides, y), np.sin(angles)])


def cylinder(sides):
    return np.concatenate([ring(sides, -1), ring(sides, 1)])


def ball(count):
    points = np.random.default_rng(count).normal(size=(count, 3))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def lattice(side):
    return np.indices((side, side, side)).reshape(3, -1).T / (side - 1)


def assert_same_mass(shape, mesh, tolerance):
    size = mesh.extents.max()
    assert shape.volume == pytest.approx(mesh.volume, rel=tolerance)
    np.testing.assert_allclose(shape.centre_of_mass, mesh.center_mass, rtol=0, atol=tolerance * size)
    np.testing.assert_allclose(shape.inertia, mesh.moment_inertia / mesh.mass, atol=tolerance * size**2)


@pytest.mark.parametrize(
    ("shape", "volume", "moments"),
    [
        (Sphere(2), 32 / 3 * np.pi, (1.6, 1.6, 1.6)),
        (Box((1, 2, 3)), 48, (13 / 3, 10 / 3, 5 / 3)),
        (ConvexHull(CUBE * (1, 2, 3)), 48, (13 / 3, 10 / 3, 5 / 3)),
        (ConvexHull([*np.eye(3), *-np.eye(3)]), 4 / 3, (0.2, 0.2, 0.2)),
        (Capsule(1, 1), 10 / 3 * np.pi, (1.21, 0.46, 1.21)),
    ],
    ids=repr,
)
def test_mass_against_closed_forms(shape, volume, moments):
    assert shape.volume == pytest.approx(volume, rel=1e-12)
    np.testing.assert_allclose(shape.centre_of_mass, 0, atol=1e-12)
    np.testing.assert_allclose(shape.inertia, np.diag(moments), atol=1e-12)


def test_a_capsule_against_a_fine_mesh_of_it():
    mesh = trimesh.creation.capsule(height=1.4, radius=0.3, count=(96, 96))
    mesh = trimesh.Trimesh(np.roll(mesh.vertices - mesh.bounds.mean(axis=0), -1, axis=1), mesh.faces)
    assert_same_mass(Capsule(0.3, 0.7), mesh, 2e-3)  # what its facets cut off


@pytest.mark.parametrize("seed", range(4))
def test_a_lopsided_hull_against_trimesh(seed):
    points = turned(np.random.default_rng(seed).exponential(size=(30, 3)) * (1, 2, 0.3), seed)
    assert_same_mass(ConvexHull(points), trimesh.convex.convex_hull(points), 1e-9)


def test_a_body_weighs_its_volume_times_its_density():
    with World("cpu") as world:
        assert world.add_body(Box((1, 2, 3)), density=10).mass == pytest.approx(480)


def assert_closed_polytope(hull):
    """Of what the kernels are given. Returns its counts of vertices, edges and faces."""
    geometry, size = hull._geometry, np.ptp(hull.vertices, axis=0).max()
    counts = len(hull.vertices), len(geometry.edges) // 4, len(geometry.planes)
    assert counts[0] - counts[1] + counts[2] == 2
    heights = hull.vertices @ geometry.planes[:, :3].T + geometry.planes[:, 3]
    assert heights.max() < 1e-9 * size
    for index, face in enumerate(hull._faces):
        assert heights[face, index].min() > -1e-4 * size
    sides = hull.triangles[:, [(0, 1), (1, 2), (2, 0)]].reshape(-1, 2).tolist()
    assert sorted(sides) == sorted(side[::-1] for side in sides)
    assert hull.volume == pytest.approx(Qhull(hull.vertices).volume, rel=1e-3)
    assert geometry.inner > 0 and np.linalg.eigvalsh(hull.inertia).min() > 0
    return counts


AWKWARD = {
    "duplicates": (np.tile(CUBE, (5, 1)), (8, 12, 6)),
    "points on faces and edges": (lattice(6), (8, 12, 6)),
    "cylinder": (cylinder(48), (96, 144, 50)),
    "finest cylinder": (cylinder(128), (256, 384, 130)),
    "cone": (np.vstack([ring(100, 0), (0, 2, 0)]), (101, 200, 101)),
    "thin slab": (CUBE * (1, 1e-3, 1), (8, 12, 6)),
    "needle": (CUBE * (1e-2, 1, 1e-2), (8, 12, 6)),
    "tiny": (CUBE * 1e-5, (8, 12, 6)),
    "huge": (CUBE * 1e5, (8, 12, 6)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_faces_stay_whole_when_turned_and_rounded_to_float32(name):
    points, counts = AWKWARD[name]
    for each in (points, *(turned(points, seed).astype(np.float32) for seed in range(3))):
        assert assert_closed_polytope(ConvexHull(each, max_vertices=256)) == counts


def test_a_box_far_from_the_origin():
    hull = ConvexHull(turned(CUBE, 0) + (1e5, -2e5, 3e5))
    assert assert_closed_polytope(hull) == (8, 12, 6)
    np.testing.assert_allclose(hull.centre_of_mass, (1e5, -2e5, 3e5), rtol=0, atol=1e-8)
    np.testing.assert_allclose(hull.inertia, np.eye(3) * 2 / 3, atol=1e-8)


@pytest.mark.parametrize("noise", [1e-7, 1e-6, 3e-6, 1e-5, 1e-4])
@pytest.mark.parametrize("name", ["duplicates", "points on faces and edges", "cylinder", "cone", "thin slab"])
def test_noisy_points_make_a_closed_hull(name, noise):
    for seed in range(2):
        points = turned(AWKWARD[name][0], seed)
        points += noise * np.random.default_rng(seed).normal(size=points.shape)
        hull = ConvexHull(points, max_vertices=128)
        assert_closed_polytope(hull)
        assert hull.volume == pytest.approx(Qhull(points).volume, rel=2e-3)


@pytest.mark.parametrize(("most", "least_share"), [(4, 0.05), (64, 0.8), (256, 0.94)])
def test_thousands_of_points_are_thinned(most, least_share):
    hull = ConvexHull(ball(3000), max_vertices=most)
    assert assert_closed_polytope(hull)[0] == most
    assert least_share < hull.volume / Sphere(1).volume < 1


def test_a_thinned_cylinder_keeps_its_bulk():
    hull = ConvexHull(turned(cylinder(500), 0).astype(np.float32))
    assert assert_closed_polytope(hull)[0] <= 64
    assert hull.volume == pytest.approx(2 * np.pi, rel=0.02)


def test_loading_from_a_file(tmp_path):
    path = tmp_path / "crate.obj"
    trimesh.creation.box((2, 4, 6)).export(path)
    hull, mesh = ConvexHull.load(path, scale=0.5, up="z"), TriangleMesh.load(path, scale=0.5, up="z")
    assert assert_closed_polytope(hull) == (8, 12, 6)
    assert len(mesh.triangles) == 12 and mesh.volume == 0
    for shape in (hull, mesh):
        np.testing.assert_allclose(np.ptp(shape.vertices, axis=0), (1, 3, 2))


def test_a_flat_file_is_named(tmp_path):
    path = tmp_path / "sheet.obj"
    path.write_text("v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nf 1 2 3 4\n")
    with pytest.raises(MeshError, match=r"sheet\.obj.*flat"):
        ConvexHull.load(path)


@pytest.mark.parametrize(
    "points",
    [
        np.ones((1, 3)),
        np.ones((9, 3)),
        np.eye(3),
        np.outer(range(9), (1, 2, 3)),
        turned(ring(9, 1), 0).astype(np.float32),
        CUBE * (1, 1e-6, 1),
    ],
    ids=["point", "one point often", "triangle", "line", "disc", "foil"],
)
def test_a_flat_hull_is_refused(points):
    with pytest.raises(MeshError, match="flat"):
        ConvexHull(points)


@pytest.mark.parametrize("size", [0, -1, np.nan, np.inf])
@pytest.mark.parametrize(
    ("make", "name"),
    [
        (Sphere, "radius"),
        (lambda size: Capsule(size, 1), "radius"),
        (lambda size: Capsule(1, size), "half_height"),
        (Box, "half_extents"),
        (lambda size: Box((1, size, 1)), "half_extents"),
    ],
)
def test_a_bad_size_is_named(make, name, size):
    with pytest.raises(ValueError, match=name):
        make(size)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Box((1, 2)), ValueError, "half_extents"),
        (lambda: Sphere("big"), TypeError, "radius"),
        (lambda: ConvexHull([*CUBE, (0, np.nan, 0)]), ValueError, "points"),
        (lambda: ConvexHull(CUBE[:, :2]), ValueError, "points"),
        (lambda: ConvexHull(np.zeros((0, 3))), ValueError, "points"),
        (lambda: ConvexHull(CUBE * 1e-9), ValueError, "size"),
        (lambda: ConvexHull(CUBE, max_vertices=3), ValueError, "max_vertices"),
        (lambda: Plane((0, 0, 0)), ValueError, "normal"),
        (lambda: Plane(offset=np.inf), ValueError, "offset"),
        (lambda: TriangleMesh(np.outer(range(3), (1, 1, 1)), [(0, 1, 2)]), MeshError, "area"),
    ],
)
def test_other_bad_arguments_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()

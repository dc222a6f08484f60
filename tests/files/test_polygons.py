from collections import Counter

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support.mesh_files import obj, ply
from treadle import Fabric, MeshError, TriangleMesh
from treadle.files.meshes import read_mesh
from treadle.files.polygons import MAX_CONCAVE_CORNERS

ELL = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]
DART = [(0, 0), (2, 1), (0, 2), (1, 1)]
# Each with its area.
OUTLINES = {
    "ell": (ELL, 3),
    "dart": (DART, 1),
    "comb": (
        [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)],
        11,
    ),
    "four corners in line": ([(2, 1), (1, 1), (1, 4), (0, 4), (0, -1), (1, -1), (1, -3), (2, -3)], 9),
    "divided sides": ([(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (2, 1), (1, 1), (1, 2), (0, 2), (0, 1)], 4),
    "keyhole": ([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)], 8),
}


@pytest.fixture(params=["obj", "text ply", "binary ply", "Fabric", "TriangleMesh"])
def split(request, tmp_path):
    """Gives the triangles that one way into the engine makes of polygons."""

    def from_file(name, content):
        (tmp_path / name).write_bytes(content)
        return read_mesh(tmp_path / name).faces

    return {
        "obj": lambda *mesh: from_file("a.obj", obj(*mesh)),
        "text ply": lambda *mesh: from_file("a.ply", ply(*mesh)),
        "binary ply": lambda *mesh: from_file("a.ply", ply(*mesh, encoding="binary_little_endian")),
        "Fabric": lambda *mesh: Fabric.from_mesh(*mesh).triangles,
        "TriangleMesh": lambda *mesh: TriangleMesh(*mesh).triangles,
    }[request.param]


def level(outline):
    return np.column_stack([outline, np.zeros(len(outline))])


def areas_from_above(points, triangles):
    a, b, c = points[triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a)[:, 2] / 2


def open_edges(triangles):
    edges = Counter((face[k - 1], face[k]) for face in triangles.tolist() for k in range(3))
    return set(edges - Counter({(b, a): count for (a, b), count in edges.items()}))


@pytest.mark.parametrize("name", OUTLINES)
def test_a_concave_face_is_covered_once_from_any_corner_and_either_side(split, name):
    outline, area = OUTLINES[name]
    points, size = level(outline), len(outline)
    for start in range(size):
        for winding in 1, -1:
            face = np.roll(np.arange(size), start)[::winding].tolist()
            turned = Rotation.from_rotvec(np.multiply(start, (0.3, 0.5, 0.7))).apply(points).round(6)
            triangles = split(turned, [face])
            areas = winding * areas_from_above(points, triangles)
            assert areas.min() > 0
            assert areas.sum() == area
            assert open_edges(triangles) == {(face[k - 1], face[k]) for k in range(size)}


@pytest.mark.parametrize("outline", [ELL, DART])
@pytest.mark.parametrize("slope", [0.2, 2])
def test_a_concave_face_that_is_folded_like_a_roof(split, outline, slope):
    points = level(outline)
    x, y, _ = points.T
    points[:, 2] = slope * np.abs(x - y if outline is ELL else y - 1)
    for start in range(len(points)):
        triangles = split(points, [np.roll(np.arange(len(points)), start).tolist()])
        assert areas_from_above(points, triangles).min() > 0


def test_a_repeated_corner_hides_no_hollow(split):
    points = level(np.repeat(np.roll(ELL, -2, axis=0), 2, axis=0))
    areas = areas_from_above(points, split(points, [list(range(12))]))
    assert (areas.min() >= 0, areas.sum()) == (True, 3)


def test_faces_of_every_size_together(split):
    outlines = [ELL[2:] + ELL[:2], ELL[:3], DART, OUTLINES["comb"][0], DART[1:] + DART[:1], ELL]
    points = np.concatenate([level(outline) + (0, 0, k) for k, outline in enumerate(outlines)])
    faces = np.split(np.arange(len(points)), np.cumsum([len(outline) for outline in outlines[:-1]]))
    triangles = split(points, [face.tolist() for face in faces])
    areas = np.bincount(points[triangles[:, 0], 2].astype(int), abs(areas_from_above(points, triangles)))
    assert areas.tolist() == [3, 1, 1, 11, 1, 3]


ARCH = [(0, 0, 0), (4, 0, 0.5), (5, 2, 0), (2, 4, 0.5), (-1, 2, 0)]
FIVE, FOUR, THREE = [0, 1, 2, 3, 4], [1, 2, 3, 4], [0, 2, 4]
FAN = [[0, 1, 2], [0, 2, 3], [0, 3, 4]]


@pytest.mark.parametrize(
    ("write", "faces", "expected"),
    [
        (obj, [FIVE, FOUR, THREE], [*FAN, [1, 2, 3], [3, 4, 1], THREE]),
        (ply, [FIVE, FOUR, THREE], [THREE, [1, 2, 3], [3, 4, 1], *FAN]),
        (obj, [FOUR, FIVE[:4]], [[1, 2, 3], [0, 1, 2], [3, 4, 1], [2, 3, 0]]),
        (ply, [FOUR, FIVE[:4]], [[1, 2, 3], [0, 1, 2], [3, 4, 1], [2, 3, 0]]),
    ],
)
def test_convex_faces_of_a_file_keep_their_released_triangles(tmp_path, write, faces, expected):
    file = tmp_path / f"a.{write.__name__}"
    file.write_bytes(write(ARCH, faces))
    assert read_mesh(file).faces.tolist() == expected


def test_convex_quads_of_an_array_keep_their_released_triangles():
    assert TriangleMesh(ARCH, [FOUR, THREE]).triangles.tolist() == [[1, 2, 4], [4, 2, 3], THREE]
    assert TriangleMesh(ARCH, [FOUR, FIVE]).triangles.tolist() == [[1, 2, 4], [4, 2, 3], *FAN]


def test_a_polygon_cooks_as_its_triangles_do():
    points = level(OUTLINES["comb"][0])
    whole = Fabric.from_mesh(points, np.arange(12)[None])
    assert whole.area == 11
    assert whole.report == Fabric.from_mesh(points, whole.triangles).report


def test_only_concave_faces_have_a_limit_on_corners(tmp_path):
    size = MAX_CONCAVE_CORNERS + 1
    angles = np.arange(size) * 2 * np.pi / size
    points = level(np.column_stack([np.cos(angles), np.sin(angles)]))
    (tmp_path / "a.obj").write_bytes(obj(points, [list(range(size))]))
    assert len(read_mesh(tmp_path / "a.obj").faces) == size - 2
    points[size // 4] = 0
    with pytest.raises(MeshError, match="a concave face may have at most 10,000 corners"):
        TriangleMesh(points, [list(range(size))])

"""OBJ, PLY and STL in the forms that programs and people give them."""

import struct

import numpy as np
import pytest
import trimesh

from support.mesh_files import PLY_ENCODINGS, obj, ply
from treadle import MeshError, TriangleMesh
from treadle.files.meshes import read_mesh

# A square, a roof on it, and an L beside it that a fan would overfill.
VERTICES = [(0, 0), (1, 0), (1, 1), (0, 1), (0.5, 1.5), (4, 1), (3, 1), (3, 2), (2, 2), (2, 0), (4, 0)]
VERTICES = np.column_stack([VERTICES, np.full(len(VERTICES), -0.25)])
FACES = [[0, 1, 2, 3], [3, 2, 4], [5, 6, 7, 8, 9, 10]]
AREA = 4.25
CORNER_UVS = [VERTICES[face, :2] + 10 * len(face) for face in FACES]


def stl(kind):
    content = trimesh.Trimesh(VERTICES, [[0, 1, 2], [3, 2, 4]], process=False).export(file_type=kind)
    return content if kind == "stl" else content.encode()


TEXTS = {
    "a.obj": obj(VERTICES, FACES, CORNER_UVS),
    "a.ply": ply(VERTICES, FACES, CORNER_UVS),
    "a.stl": stl("stl_ascii"),
}
BINARIES = {"a.ply": ply(VERTICES, FACES, CORNER_UVS, "binary_little_endian"), "a.stl": stl("stl")}


@pytest.fixture
def read(tmp_path):
    def read(name, content, mesh=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_mesh(tmp_path / name, mesh)

    return read


def area_of(mesh):
    return trimesh.triangles.area(mesh.vertices[mesh.faces]).sum()


def assert_same(mesh, other):
    np.testing.assert_equal(vars(mesh), vars(other))


@pytest.mark.parametrize("encoding", ["obj", *PLY_ENCODINGS])
def test_mixed_polygons_with_uvs_for_each_corner(read, encoding):
    if encoding == "obj":
        mesh = read("a.obj", TEXTS["a.obj"])
    else:
        mesh = read("a.ply", ply(VERTICES, FACES, CORNER_UVS, encoding))
    assert np.array_equal(mesh.vertices, VERTICES)
    assert area_of(mesh) == AREA
    sizes = [next(len(face) for face in FACES if set(triangle) <= set(face)) for triangle in mesh.faces]
    assert np.array_equal(mesh.corner_uvs, VERTICES[mesh.faces, :2] + 10 * np.reshape(sizes, (-1, 1, 1)))


@pytest.mark.parametrize("encoding", PLY_ENCODINGS)
def test_a_ply_of_mixed_polygons_with_uvs_for_each_vertex(read, encoding):
    mesh = read("a.ply", ply(np.hstack([VERTICES, VERTICES[:, :2] / 4]), FACES, None, encoding))
    assert (area_of(mesh), mesh.corner_uvs) == (AREA, None)
    assert np.array_equal(mesh.uvs, VERTICES[:, :2] / 4)


@pytest.mark.parametrize("encoding", PLY_ENCODINGS)
def test_a_ply_whose_faces_average_the_size_of_its_first(read, encoding):
    faces = [FACES[0], FACES[1], FACES[1], FACES[2]]
    assert area_of(read("a.ply", ply(VERTICES, faces, None, encoding))) == AREA + 0.25


@pytest.mark.parametrize("encoding", PLY_ENCODINGS)
def test_a_ply_of_mixed_polygons_cut_short_anywhere_is_refused(read, encoding):
    content = ply(VERTICES, FACES, CORNER_UVS, encoding).rstrip(b"\n")
    for size in range(3, len(content)):
        with pytest.raises(MeshError, match="truncated"):
            read("a.ply", content[:size])


@pytest.mark.parametrize(
    "tail", [b"\n", b"\r\n", b"\0" * 50, b"\0" * 1024, b"endsolid cape\n", b"signed" * 25]
)
@pytest.mark.parametrize("name", BINARIES)
def test_bytes_after_a_binary_file_are_ignored(read, name, tail):
    assert_same(read(name, BINARIES[name] + tail), read(name, BINARIES[name]))


def test_a_binary_stl_may_start_as_text_does(read):
    assert_same(read("a.stl", b"solid " + BINARIES["a.stl"][6:] + b"\n"), read("a.stl", TEXTS["a.stl"]))


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n"])
def test_line_ends_in_a_binary_plys_header(read, line_end):
    header, body = BINARIES["a.ply"].split(b"\nend_header\n")
    assert body.startswith(b"\n")
    content = (header + b"\nend_header\n").replace(b"\n", line_end) + body
    assert_same(read("a.ply", content), read("a.ply", BINARIES["a.ply"]))


@pytest.mark.parametrize("line_end", [b"\n", b"\r", b"\r\n", b"\r\r\n"])
@pytest.mark.parametrize("mark", [b".", b","])
@pytest.mark.parametrize("name", TEXTS)
def test_decimal_marks_and_line_ends(read, name, mark, line_end):
    assert_same(read(name, TEXTS[name].replace(b".", mark).replace(b"\n", line_end)), read(name, TEXTS[name]))


@pytest.mark.parametrize("name", TEXTS)
def test_a_comma_among_decimal_points_is_named(read, name):
    with pytest.raises(MeshError, match="'1,5' may be a decimal comma"):
        read(name, TEXTS[name].replace(b" 1.5", b" 1,5"))


def test_commas_that_could_all_mark_thousands_are_named(read):
    with pytest.raises(MeshError, match="'1,500' may be a decimal comma or a separator"):
        read("a.obj", "v 0 0 0\nv 1,500 0 0\nv 0 -12,000 0\nf 1 2 3")
    assert area_of(read("a.obj", "v 0,000 0 0\nv 1,500 0 0\nv 0 -12,000 0\nf 1 2 3")) == 9


GROUPS = """
v 0 0 0\nv 1 0 0\nv 0 2 0\nv 0 4 0\nv 0 8 0\nv 0 16 0
o old mage
g cape cloth
f 1 2 3
g  hood\tcloth
f 1 2 4
g unused
g
f 1 2 5
o staff
f 1 2 6
"""


@pytest.mark.parametrize(
    ("name", "area"),
    [("cape", 1), ("hood", 2), ("cloth", 3), ("cape cloth", 1), ("old mage", 7), ("staff", 8), (None, 15)],
)
def test_groups_and_objects_of_an_obj(read, name, area):
    assert area_of(read("a.obj", GROUPS, name)) == area


@pytest.mark.parametrize("name", ["old", "unused", ""])
def test_what_is_no_name_in_an_obj(read, name):
    with pytest.raises(MeshError, match=r"choose from old mage, cape, cloth, hood, staff$"):
        read("a.obj", GROUPS, name)


def test_all_solids_of_an_stl_make_one_level(tmp_path):
    second = TEXTS["a.stl"].replace(b"solid", b"solid vertex endfacet").replace(b"-0.25", b"3")
    (tmp_path / "level.stl").write_bytes(TEXTS["a.stl"] + b"\n" + second)
    level = TriangleMesh.load(tmp_path / "level.stl")
    assert level.vertices[level.triangles[:, 0], 2].tolist() == [-0.25, -0.25, 3, 3]


BAD_FILES = {
    "line ends were converted": ("a.ply", BINARIES["a.ply"].replace(b"\n", b"\r\n")),
    "promises 9999999999999 face rows": ("a.ply", BINARIES["a.ply"].replace(b"face 3", b"face " + b"9" * 13)),
    "promises 9999999999999 vertex": ("a.ply", BINARIES["a.ply"].replace(b"x 11", b"x " + b"9" * 13)),
    "face 1 .* is truncated": ("a.ply", TEXTS["a.ply"].replace(b"-1 3 3", b"-1 3000000000 3")),
    "index 11 is out of range": ("a.ply", ply(VERTICES, [[0, 1, 2, 11]])),
    "index, -1, is out of range": ("a.ply", ply(VERTICES, [[0, 1, 2, -1]])),
    "index, 2.5, .* not a whole number": ("a.ply", ply(VERTICES, [[0, 1, 2.5]])),
    "4 corners and 6 numbers for UVs": ("a.ply", ply(VERTICES, FACES[:1], CORNER_UVS[1:])),
    "vertex 4 .* is not finite": ("a.ply", TEXTS["a.ply"].replace(b" 1.5", b" nan")),
    "'property real x' is malformed": ("a.ply", TEXTS["a.ply"].replace(b"float x", b"real x")),
    "'property float x à côté' is malformed": (
        "a.ply",
        TEXTS["a.ply"].replace(b"float x", "float x à côté".encode()),
    ),
    "save it as UTF-8": ("a.ply", TEXTS["a.ply"].decode().encode("utf-16")),
    "UTF-16": ("a.stl", TEXTS["a.stl"].decode().encode("utf-16")),
    "counts 1 triangles, but it holds 2": (
        "a.stl",
        bytes(80) + struct.pack("<I", 1) + BINARIES["a.stl"][84:],
    ),
    "a vertex needs three numbers": ("a.stl", TEXTS["a.stl"].replace(b" 1.5 ", b" ")),
    "does not have three vertices": ("a.stl", TEXTS["a.stl"].replace(b"endloop", b"vertex 0 0 0\nendloop")),
    # A pattern that backtracks would never finish this one.
    "line 1.*malformed": ("a.obj", "v" + " 123456789" * 40 + " x\nf 1 1 1\n"),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_names_its_cause(read, message):
    with pytest.raises(MeshError, match=message):
        read(*BAD_FILES[message])

import codecs
import json

import numpy as np
import pytest
import trimesh

from support.programs import words_for_a_missing_file
from treadle import MeshError
from treadle.files.meshes import read_mesh

VERTICES = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.5]]
FACES = [[0, 1, 2], [0, 2, 3]]
OBJ = """# two pieces
mtllib absent.mtl
o left
v 0 0 0
v 1 0 0
v 1 1 0
v 0 1 0.5
vt 0 0
vt 1 0
vt 1 1
vt 0 1
vt 0.5 0.5
usemtl red
f 1/1 2/2 3/3
usemtl blue
f 1/5 3/3 4/4
o right
v 2 0 0
v 3 0 0
v 3 1 0
v 2 1 0
f -4/1 -3/2 -2/3 -1/4
"""


def square():
    return trimesh.Trimesh(VERTICES, FACES, process=False)


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


SAMPLES = {
    "text.obj": lambda: square().export(file_type="obj").encode(),
    "text.ply": lambda: square().export(file_type="ply", encoding="ascii"),
    "binary.ply": lambda: square().export(file_type="ply"),
    "text.stl": lambda: as_bytes(square().export(file_type="stl_ascii")),
    "binary.stl": lambda: square().export(file_type="stl"),
    "binary.glb": lambda: square().export(file_type="glb"),
    "text.gltf": lambda: square().scene().export(file_type="gltf", embed_buffers=True)["model.gltf"],
}
HABITS = {
    "windows line ends": lambda text: text.replace(b"\n", b"\r\n"),
    "bare carriage returns": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text,
    "trailing spaces": lambda text: text.replace(b"\n", b"  \n"),
    "no final newline": bytes.rstrip,
}


def read(folder, name, content, mesh=None):
    (folder / name).write_bytes(as_bytes(content))
    return read_mesh(folder / name, mesh)


def assert_is_the_square(mesh):
    assert mesh.vertices[mesh.faces].tolist() == np.array(VERTICES)[FACES].tolist()


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_keeps_the_files_order(tmp_path, name):
    mesh = read(tmp_path, f"Ümhang {name.upper()}", SAMPLES[name]())
    assert_is_the_square(mesh)
    assert name.endswith(".stl") or mesh.vertices.tolist() == VERTICES


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("name", [name for name in SAMPLES if name.startswith("text")])
def test_text_as_people_save_it(tmp_path, name, habit):
    assert_is_the_square(read(tmp_path, name, HABITS[habit](SAMPLES[name]())))


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "text.obj"])
def test_a_file_cut_short_anywhere_is_refused(tmp_path, name):
    content = SAMPLES[name]()
    content = content[: content.rindex(b"endsolid") + 8] if name == "text.stl" else content
    for size in range(len(content.rstrip() if name.startswith("text") else content)):
        with pytest.raises(MeshError, match=name):
            read(tmp_path, name, content[:size])


def test_an_obj_with_materials_quads_and_a_uv_seam(tmp_path):
    mesh = read(tmp_path, "pieces.obj", OBJ.replace("two pieces", "pièces").encode("latin-1"))
    assert (len(mesh.vertices), len(mesh.faces)) == (8, 4)
    assert mesh.vertices[:4].tolist() == VERTICES
    uvs_of_first = mesh.corner_uvs[mesh.faces == 0].tolist()
    assert sorted(uvs_of_first) == [[0, 0], [0.5, 0.5]]


def test_one_object_of_an_obj(tmp_path):
    assert_is_the_square(read(tmp_path, "pieces.obj", OBJ, "left"))
    assert read(tmp_path, "pieces.obj", OBJ, "right").vertices[:, 0].tolist() == [2, 3, 3, 2]
    with pytest.raises(MeshError, match="choose from left, right"):
        read(tmp_path, "pieces.obj", OBJ, "middle")


def test_one_mesh_of_a_gltf_with_its_nodes_transform(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(square(), "Body", "Body")
    scene.add_geometry(
        square(), "Cape", "Cape", transform=trimesh.transformations.translation_matrix((0, 5, 0))
    )
    content = scene.export(file_type="glb")
    assert (
        read(tmp_path, "hero.glb", content, "Cape").vertices.tolist() == np.add(VERTICES, (0, 5, 0)).tolist()
    )
    assert len(read(tmp_path, "hero.glb", content).faces) == 4
    with pytest.raises(MeshError, match="choose from Body, Cape"):
        read(tmp_path, "hero.glb", content, "Hat")


def test_a_gltfs_buffers_are_files_beside_it(tmp_path):
    files = square().scene().export(file_type="gltf")
    with pytest.raises(MeshError, match=r"buffer .* is missing"):
        read(tmp_path, "model.gltf", files["model.gltf"])
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert_is_the_square(read_mesh(tmp_path / "model.gltf"))
    document = json.loads(files["model.gltf"])
    document["buffers"][0]["uri"] = "scheme:buffer.bin"
    with pytest.raises(MeshError, match="nothing is ever downloaded"):
        read(tmp_path, "model.gltf", json.dumps(document))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", "", "it is empty"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\n", "it has no faces"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1", "line 3.*truncated"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nf 1 2", "line 4.*truncated"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nf 1 2 4\n", "out of range for 3 vertices"),
        ("a.obj", "v 0 0 0\nv 1 nan 0\nv 1 1 0\nf 1 2 3\n", "line 2.*finite"),
        ("a.obj", "v 0,5 0 0\nv 1.0 0 0\nv 1 1 0\nf 1 2 3\n", "decimal points"),
        ("a.obj", OBJ.encode("utf-16"), "save it as UTF-8"),
        ("a.fbx", "anything", "must end in one of"),
        ("a.ply", OBJ, "does not start as a PLY"),
        ("a.stl", OBJ, "is not STL"),
        ("a.glb", OBJ, "does not start as a GLB"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_bad_file_names_its_cause(tmp_path, name, content, message):
    with pytest.raises(MeshError, match=f"{name}: .*{message}"):
        read(tmp_path, name, content)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(MeshError, match=rf"absent\.obj: {words_for_a_missing_file()}"):
        read_mesh(tmp_path / "absent.obj")
    with pytest.raises(MeshError, match="it is a folder"):
        read_mesh(tmp_path)

import codecs
import json

import DracoPy
import meshopt
import numpy as np
import pytest

from support.armatures import CENTIMETRES, FORMS, POINTS, Z_UP, matrix, moved
from support.gltf import Gltf
from support.node import packed_by_gltfpack
from support.rigged import humanoid, write_rigged
from treadle import Fabric, MeshError, Rig, TriangleMesh, World
from treadle.files.meshes import read_mesh

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
FACES = np.array([[0, 1, 2], [0, 2, 3]])


@pytest.fixture
def read(tmp_path):
    return lambda file, mesh=None: read_mesh(file.write(tmp_path / "model.glb"), mesh)


def square(file=None, name=None, node=None, **primitive):
    file = file or Gltf()
    mesh = file.mesh(file.primitive(**{"indices": FACES, "POSITION": SQUARE, **primitive}), name=name)
    file.node(mesh=mesh, **node or {})
    return file


def vector_areas(mesh):
    a, b, c = mesh.vertices[mesh.faces.T]
    return np.cross(b - a, c - a) / 2


def test_interleaved_attributes(read):
    file = Gltf()
    view = file.view(np.hstack([SQUARE[:, :2], SQUARE]).astype(np.float32).tobytes(), byteStride=20)
    points, uvs = (
        file.accessor(SQUARE, bufferView=view, byteOffset=8),
        file.accessor(SQUARE[:, :2], bufferView=view),
    )
    mesh = read(square(file, POSITION=points, TEXCOORD_0=uvs))
    assert mesh.vertices.tolist() == SQUARE.tolist()
    assert mesh.uvs.tolist() == [[0, 1], [1, 1], [1, 0], [0, 0]]


@pytest.mark.parametrize("has_base", [False, True])
def test_sparse_positions_and_indices(read, has_base):
    file = Gltf()

    def sparse(values):
        base = np.zeros_like(values)
        base[::2] = values[::2] * has_base
        rows = np.flatnonzero((base != values).reshape(len(values), -1).any(axis=1)).astype(np.uint16)
        places = {"bufferView": file.view(bytes(4) + rows.tobytes()), "byteOffset": 4, "componentType": 5123}
        changes = {
            "count": len(rows),
            "indices": places,
            "values": {"bufferView": file.view(values[rows].tobytes())},
        }
        return file.accessor(base, is_stored=has_base, sparse=changes)

    mesh = read(square(file, POSITION=sparse(np.float32(SQUARE)), indices=sparse(np.uint8(FACES.ravel()))))
    assert (mesh.vertices.tolist(), mesh.faces.tolist()) == (SQUARE.tolist(), FACES.tolist())


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16])
@pytest.mark.parametrize("normalized", [False, True])
def test_quantised_positions(read, dtype, normalized):
    file, limits = Gltf(), np.iinfo(dtype)
    file.require("KHR_mesh_quantization")
    stored = np.where(SQUARE, limits.max, limits.min).astype(dtype)
    view = file.view(np.pad(stored, [(0, 0), (0, 1)]).tobytes(), byteStride=4 * stored.itemsize)
    points = file.accessor(stored, bufferView=view, normalized=normalized)
    mesh = read(square(file, POSITION=points, node={"scale": (2, 2, 2)}))
    expected = np.where(SQUARE, 1, np.sign(limits.min)) if normalized else stored.astype(int)
    assert mesh.vertices.tolist() == (2 * expected).tolist()


@pytest.mark.parametrize(
    ("mode", "indices", "points", "area"),
    [
        (5, [0, 1, 3, 2], SQUARE, 1),
        (5, None, SQUARE[[0, 1, 3, 2]], 1),
        (5, [0, 1, 3, 2, 2, 4, 4, 5, 7, 6], np.vstack([SQUARE, SQUARE + 2]), 2),
        (6, [0, 1, 2, 3], SQUARE, 1),
        (6, None, SQUARE, 1),
        (4, None, SQUARE[FACES.ravel()], 1),
    ],
)
def test_strips_and_fans_face_one_way(read, mode, indices, points, area):
    mesh = read(square(mode=mode, indices=indices, POSITION=points))
    assert vector_areas(mesh).tolist() == [[0, 0, 0.5]] * 2 * area


def test_primitives_that_share_vertices_still_do_and_lines_are_left_out(read):
    file = Gltf()
    points = file.accessor(SQUARE)
    halves = [file.primitive(face, POSITION=points) for face in FACES]
    lines = file.primitive([0, 1], POSITION=SQUARE + 5, mode=1)
    file.mesh(*halves, lines, file.primitive(FACES, POSITION=SQUARE + 1, TEXCOORD_0=SQUARE[:, :2]))
    mesh = read(file)
    assert mesh.faces.tolist() == [*FACES.tolist(), *(FACES + 4).tolist()]
    assert (len(mesh.vertices), mesh.uvs[4].tolist()) == (8, [0, 1])


@pytest.mark.parametrize(("of_node", "lift"), [(None, (0, 0.5, 2)), ([1, 0], (0, 1, 0))])
def test_default_morph_weights(read, of_node, lift):
    file = square(node={"weights": of_node})
    mesh = file.json["meshes"][0]
    moves = [np.tile(move, (4, 1)) for move in ((0, 1.0, 0), (0, 0, 1.0))]
    mesh["primitives"][0]["targets"] = [{"POSITION": file.accessor(move)} for move in moves]
    mesh["weights"] = [0.5, 2]
    assert read(file).vertices.tolist() == (SQUARE + lift).tolist()


def test_a_skinned_mesh_takes_no_transform_from_its_node(read):
    file = Gltf()
    skin = file.skin([file.node("joint")])
    weights = {"JOINTS_0": np.zeros((4, 4), np.uint8), "WEIGHTS_0": np.tile([1.0, 0, 0, 0], (4, 1))}
    square(
        file,
        node={"skin": skin, "parent": file.node(matrix=CENTIMETRES), "translation": (1, 2, 3)},
        **weights,
    )
    assert read(file).vertices.tolist() == SQUARE.tolist()


def test_a_mesh_with_a_skin_but_no_joints_follows_its_node(read):
    file = Gltf()
    square(file, node={"skin": file.skin([file.node("joint")]), "translation": (1, 2, 3)})
    assert read(file).vertices.tolist() == (SQUARE + (1, 2, 3)).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_a_mesh_is_where_its_rig_has_it(tmp_path, form):
    path = FORMS[form]().write(tmp_path / "rig.glb")
    for name, mesh in Rig.load(path).meshes.items():
        assert name == "Spell" or np.allclose(read_mesh(path, name).vertices, mesh.vertices, atol=1e-6)
    assert np.allclose(read_mesh(path, "Body").vertices, POINTS, atol=1e-5)


def test_a_level_is_all_that_its_scene_shows(tmp_path, read):
    file = square(name="Tile", node={"name": "Left"})
    group = file.node("Group", translation=(5, 0, 0))
    file.node("Right", group, mesh=0, scale=(-2, 1, 1))
    copies = {
        "TRANSLATION": file.accessor([(0, 0, 1.0), (0, 0, 2.0)]),
        "SCALE": file.accessor(np.full((2, 3), 3.0)),
    }
    many = file.node("Many", mesh=0, extensions={"EXT_mesh_gpu_instancing": {"attributes": copies}})
    file.require("EXT_mesh_gpu_instancing")
    square(file, node={"name": "Elsewhere", "translation": (0, 9, 0)})
    file.mesh(file.primitive(FACES, POSITION=SQUARE), name="Spare")
    file.json |= {"scene": 1, "scenes": [{"nodes": [4]}, {"nodes": [0, group, many]}]}

    level = read(file)
    assert vector_areas(level)[:, 2].tolist() == [0.5, 0.5, 1, 1, 4.5, 4.5, 4.5, 4.5]
    assert level.vertices[1::4].tolist() == [[1, 0, 0], [3, 0, 0], [3, 0, 1], [3, 0, 2]]
    assert [len(read(file, name).faces) for name in ("Right", "Many", "Elsewhere", "Spare")] == [2, 4, 2, 2]
    with pytest.raises(MeshError, match="choose from Left, Right, Many, Elsewhere, Spare"):
        read(file, "Tile")
    with World("cpu") as world:
        world.add_body(TriangleMesh.load(tmp_path / "model.glb"), kind="static")
        hits = world.cast_rays([(0.5, 0.25, 9), (4, 0.25, 9)], (0, 0, -1))
        assert hits["distance"].tolist() == pytest.approx([7, 9])


def test_unnamed_and_doubled_names(read):
    file = Gltf()
    for lift, (node, mesh) in enumerate([("A", "Own"), ("A", None), (None, "B"), (None, None), (None, None)]):
        square(file, mesh, {"name": node, "translation": (0, 0, lift)})
    square(file, node={"parent": file.node("Wrapper", translation=(0, 0, 5))})
    names = ["A", "A#1", "B", "mesh", "mesh#4", "Wrapper", "Own"]
    assert [read(file, name).vertices[0, 2] for name in names] == [0, 1, 2, 3, 4, 5, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_as_editors_save_it(tmp_path, encoding):
    path = square(name="Ümhang").write(tmp_path / "model.gltf")
    path.write_text(path.read_text(encoding="utf-8"), encoding=encoding)
    assert len(read_mesh(path, "Ümhang").faces) == 2


def test_json_in_a_legacy_encoding_names_the_cause(tmp_path):
    path = square(name="Ümhang").write(tmp_path / "model.gltf")
    path.write_text(path.read_text(encoding="utf-8"), encoding="cp1252")
    with pytest.raises(MeshError, match="save it as UTF-8"):
        read_mesh(path)


def test_a_buffer_with_an_escaped_name(tmp_path):
    file = square()
    document = json.loads(file.write(tmp_path / "model.gltf").read_text())
    document["buffers"][0]["uri"] = "my%20data.bin"
    (tmp_path / "my data.bin").write_bytes(file.binary)
    (tmp_path / "model.gltf").write_bytes(codecs.BOM_UTF8 + json.dumps(document).encode())
    assert read_mesh(tmp_path / "model.gltf").vertices.tolist() == SQUARE.tolist()


def test_required_extensions_are_refused_by_name_unless_they_only_change_looks(read):
    file = square()
    for name in ("KHR_materials_unlit", "KHR_texture_basisu", "EXT_texture_webp", "KHR_lights_punctual"):
        file.require(name)
    file.json["extensionsUsed"].append("ACME_optional")
    assert len(read(file).faces) == 2
    file.require("ACME_bent_triangles")
    with pytest.raises(MeshError, match="it requires ACME_bent_triangles, which"):
        read(file)


def with_draco(file, rig):
    """Compresses the humanoid's body."""
    body, primitive = rig.meshes["Body"], file.json["meshes"][0]["primitives"][0]
    extras = {"JOINTS_0": body.bone_indices.astype(np.uint8), "WEIGHTS_0": body.weights.copy()}
    content = DracoPy.encode(
        body.vertices.copy(),
        body.triangles.astype(np.uint32),
        quantization_bits=16,
        generic_attributes=dict(enumerate(extras.values(), 7)),
    )
    found = DracoPy.decode(content)
    position = next(each["unique_id"] for each in found.attributes if each["attribute_type"] == 0)
    ids = {"POSITION": position, "JOINTS_0": 7, "WEIGHTS_0": 8}
    primitive["attributes"] = {
        name: file.accessor(found.get_attribute_by_unique_id(number)["data"], is_stored=False)
        for name, number in ids.items()
    }
    primitive["indices"] = file.accessor(found.faces.ravel(), is_stored=False)
    primitive["extensions"] = {
        "KHR_draco_mesh_compression": {"bufferView": file.view(content), "attributes": ids}
    }
    file.require("KHR_draco_mesh_compression")
    return file


def test_draco_with_joints_and_weights(tmp_path, read):
    before = Rig.load(write_rigged(tmp_path / "plain.glb"))
    file = with_draco(humanoid(), before)
    after = Rig.load(file.write(tmp_path / "draco.glb"))

    def centres(rig):
        body = rig.meshes["Body"]
        return np.sort(body.posed(rig.pose("Run", 0.2))[body.triangles].mean(axis=1), axis=0)

    assert np.abs(centres(after) - centres(before)).max() < 1e-4
    assert np.allclose(read(file).vertices, after.meshes["Body"].vertices)
    file.json["bufferViews"][-1]["byteLength"] //= 2
    with pytest.raises(MeshError, match="Draco data is damaged"):
        read(file)


def test_draco_of_quantised_positions(read):
    file, stored = Gltf(), np.int16(32767 * SQUARE)
    content = DracoPy.encode(np.float32(stored), np.uint32(FACES), preserve_order=True)
    square(file, POSITION=file.accessor(stored, is_stored=False, normalized=True))
    packing = {"bufferView": file.view(content), "attributes": {"POSITION": 0}}
    file.json["meshes"][0]["primitives"][0]["extensions"] = {"KHR_draco_mesh_compression": packing}
    assert np.allclose(read(file).vertices, SQUARE, atol=1e-4)


@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_meshopt_compression"])
def test_meshopt_with_each_filter(tmp_path, extension):
    file = Gltf()
    file.require(extension)
    file.json["buffers"] = [{}, {"byteLength": 1000, "extensions": {extension: {"fallback": True}}}]

    def packed(stored, like, mode="ATTRIBUTES", filter="NONE", **fields):
        view = file.view(meshopt.encode_gltf_buffer(stored, mode))
        layout = {"count": len(stored), "byteStride": stored[0].nbytes, "mode": mode, "filter": filter}
        packing = {extension: file.json["bufferViews"][view] | layout}
        outer = {"buffer": 1, "byteLength": stored.nbytes, "byteStride": stored[0].nbytes}
        file.json["bufferViews"][view] = outer | {"extensions": packing}
        return file.accessor(like, bufferView=view, **fields)

    normals, turns = np.float32([[0.6, 0, -0.8, 0]] * 4), np.float32([Z_UP.as_quat()] * 2)
    square(
        file,
        indices=packed(np.uint16(FACES.ravel()), np.uint16(FACES.ravel()), "TRIANGLES"),
        POSITION=packed(meshopt.encode_filter_exp(np.float32(SQUARE), 15), SQUARE, filter="EXPONENTIAL"),
        NORMAL=packed(
            meshopt.encode_filter_oct(normals, 4, 8), np.int8(SQUARE), filter="OCTAHEDRAL", normalized=True
        ),
    )
    keys = packed(
        meshopt.encode_filter_quat(turns, 8, 16), np.int16(turns), filter="QUATERNION", normalized=True
    )
    file.animation("Turn", [(0, "rotation", [0, 1], keys, "LINEAR")])
    rig = Rig.load(file.write(tmp_path / "packed.glb"))
    mesh = rig.meshes["mesh"]
    assert np.sort(mesh.triangles).tolist() == FACES.tolist()
    assert np.allclose(mesh.normals, normals[:, :3], atol=0.01)
    assert np.allclose(mesh.posed(rig.pose(0, 0.5)), moved(matrix(rotation=Z_UP), SQUARE), atol=1e-4)
    file.json["bufferViews"][0]["extensions"][extension]["byteLength"] -= 5
    with pytest.raises(MeshError, match="meshopt data is damaged"):
        Rig.load(file.write(tmp_path / "packed.glb"))


def test_quantised_uvs_get_their_scale_back_from_the_material(tmp_path):
    file = Gltf()
    texture = file.add("textures", source=file.add("images", uri="absent.png"))
    material = file.add("materials", pbrMetallicRoughness={"baseColorTexture": {"index": texture}})
    source = square(file, material=material, TEXCOORD_0=3 * SQUARE[:, :2] - 1).write(tmp_path / "plain.glb")
    mesh = read_mesh(packed_by_gltfpack(source, tmp_path / "packed.glb", "-c", "-tr"))
    assert np.allclose(mesh.uvs, mesh.vertices[:, :2] * (3, -3) + (-1, 2), atol=1e-3)


def test_a_fabric_from_a_rigged_file(tmp_path):
    path = write_rigged(tmp_path / "hero.gltf", cape="hung")
    assert np.allclose(Fabric.load(path, mesh="CapeMesh").vertices, Rig.load(path).meshes["Cape"].vertices)


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("accessors", {"count": 5}, "reaches outside its buffer view"),
        ("accessors", {"count": 10**12}, "claims 1,000,000,000,000 elements"),
        ("accessors", {"count": 3}, "out of range for 3 vertices"),
        ("accessors", {"bufferView": -1}, r"refers to bufferViews\[-1\]"),
        ("accessors", {"type": "VEC2"}, "POSITION has 2 numbers"),
        ("bufferViews", {"byteOffset": 1000}, "reaches outside its buffer"),
        ("nodes", {"mesh": 3}, r"refers to meshes\[3\]"),
        ("nodes", {"children": [0]}, "cycle"),
        ("nodes", {"rotation": [0, 0, 0, 0]}, "rotation in it is zero"),
        ("nodes", {"scale": [1e308, 1, 1], "translation": [1e308, 0, 0]}, "not finite"),
    ],
)
def test_a_broken_file_names_its_cause(read, kind, change, message):
    file = square()
    file.json[kind][0] |= change
    with pytest.raises(MeshError, match=rf"model\.glb: .*{message}"):
        read(file)

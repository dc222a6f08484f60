"""glTF 2, as JSON (.gltf) or in its binary container (.glb)."""

import io
import json
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np
from numpy.typing import NDArray
from trimesh.exchange.gltf import load_gltf

from treadle.base.errors import MeshError
from treadle.base.exact import determinants_of, product, transformed
from treadle.files.mesh_data import MeshData, check_indices, checked_mesh, unknown_name

Json = dict[str, Any]

_GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, file size, then the JSON chunk's size and type
_CHUNK_HEADER_SIZE = 8
_GEOMETRY_EXTENSIONS = ("draco", "meshopt", "quantization")


def read_gltf(file: Path, name: str | None) -> MeshData:
    return _read(file.read_bytes(), b"", file.parent, name)


def read_glb(file: Path, name: str | None) -> MeshData:
    content = file.read_bytes()
    if not b"glTF".startswith(content[:4]):
        raise MeshError("it does not start as a GLB file does")
    if len(content) < _GLB_HEADER.size:
        raise MeshError("it is truncated in its header")
    _, version, size, json_size, _ = _GLB_HEADER.unpack_from(content)
    if version != 2:
        raise MeshError(f"it is glTF {version}; export it as glTF 2")
    if len(content) < size:
        raise MeshError(f"it is truncated: its header promises {size} bytes and it has {len(content)}")
    json_end = _GLB_HEADER.size + json_size
    binary = content[json_end + _CHUNK_HEADER_SIZE :]
    return _read(content[_GLB_HEADER.size : json_end], binary, file.parent, name)


def _read(json_bytes: bytes, binary: bytes, folder: Path, name: str | None) -> MeshData:
    document = _parse_document(json_bytes)
    node = _choose_node(document, name)
    buffers = _local_buffers(document, binary, folder)
    primitives = document["meshes"][document["nodes"][node]["mesh"]]["primitives"]
    geometry = _geometry_only(document, node, primitives)
    scene = load_gltf(io.StringIO(json.dumps(geometry)), resolver=buffers, skip_materials=True)
    parts = [part for part in scene["geometry"].values() if "faces" in part]
    if not parts:
        raise MeshError("it has no faces")
    vertices, faces, uvs = _join(parts)

    edges = {edge["frame_to"]: edge for edge in scene["graph"]}
    frame, transform = str(node), np.eye(4)
    while edge := edges.pop(frame, None):
        frame, transform = edge["frame_from"], product(np.asarray(edge["matrix"]), transform)
    if determinants_of(transform[:3, :3]) < 0:
        faces = faces[:, ::-1]
    return checked_mesh(transformed(transform, vertices), faces, uvs)


def _parse_document(json_bytes: bytes) -> Json:
    try:
        document: Json = json.loads(json_bytes.decode("utf-8-sig", errors="replace"))
    except json.JSONDecodeError as error:
        raise MeshError(f"its JSON is truncated, malformed or not UTF-8 ({error})") from None
    if str(document.get("asset", {}).get("version")).startswith("1"):
        raise MeshError("it is glTF 1; export it as glTF 2")
    for extension in document.get("extensionsRequired", []):
        if any(word in extension for word in _GEOMETRY_EXTENSIONS):
            raise MeshError(f"it is compressed with {extension}; export it without compression")
    return document


def _choose_node(document: Json, name: str | None) -> int:
    """Finds a node by its name or by its mesh's name, since editors show one and viewers the other."""
    meshes = document.get("meshes", [])
    nodes = document.setdefault("nodes", [])
    placed = {node.get("mesh") for node in nodes}
    nodes += [{"mesh": index} for index in range(len(meshes)) if index not in placed]
    mesh_names = {i: meshes[node["mesh"]].get("name") for i, node in enumerate(nodes) if "mesh" in node}
    if not mesh_names:
        raise MeshError("it has no faces")
    labels: dict[str, int] = {}
    for index, mesh_name in mesh_names.items():
        label = nodes[index].get("name") or mesh_name or "mesh"
        labels[f"{label}#{index}" if label in labels else label] = index
    if name is None:
        if len(labels) > 1:
            raise MeshError(f"it holds {len(labels)} meshes; choose one by name from {', '.join(labels)}")
        return next(iter(labels.values()))
    if name in labels:
        return labels[name]
    matches = [index for index, mesh_name in mesh_names.items() if mesh_name == name]
    if len(matches) != 1:
        raise unknown_name(name, labels)
    return matches[0]


def _local_buffers(document: Json, binary: bytes, folder: Path) -> dict[str, bytes]:
    """Reads every buffer that is not inline, so that trimesh never fetches a URI."""
    buffers = {}
    for index, buffer in enumerate(document.get("buffers", [])):
        uri = buffer.get("uri", "")
        if uri.startswith("data:"):
            continue
        if urlsplit(uri).scheme or uri.startswith("//"):
            raise MeshError(f"its buffer {uri} is not a file beside it, and nothing is ever downloaded")
        source = folder / unquote(uri)
        if uri and not source.is_file():
            raise MeshError(f"its buffer {source} is missing")
        content = source.read_bytes() if uri else binary
        if len(content) < buffer["byteLength"]:
            raise MeshError(f"its buffer {uri or index} is truncated")
        buffer["uri"] = str(index)
        buffers[str(index)] = content
    return buffers


def _geometry_only(document: Json, chosen: int, primitives: list[Json]) -> Json:
    """The document with one mesh, and with nodes that are named by index and hold only their transforms."""
    for primitive in primitives:
        attributes = primitive["attributes"]
        if "sparse" in document["accessors"][attributes["POSITION"]]:
            raise MeshError("its positions are in a sparse accessor; export it without those")
        primitive["attributes"] = {"POSITION": attributes["POSITION"]}
        if "TEXCOORD_0" in attributes:
            # trimesh drops the UVs of a primitive with no material, but keeps custom attributes.
            primitive["attributes"]["_UV"] = attributes["TEXCOORD_0"]
    kept = ("children", "matrix", "translation", "rotation", "scale")
    nodes = [{key: node[key] for key in kept if key in node} for node in document["nodes"]]
    nodes[chosen]["mesh"] = 0
    children = {child for node in nodes for child in node.get("children", [])}
    return {
        **{key: document[key] for key in ("buffers", "bufferViews", "accessors")},
        "meshes": [{"primitives": primitives}],
        "nodes": nodes,
        "scenes": [{"nodes": [index for index in range(len(nodes)) if index not in children]}],
    }


def _join(parts: list[Json]) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.float32] | None]:
    """Join a mesh's primitives. Those that share their vertices in the file share them here."""
    starts: dict[int, int] = {}
    vertices, faces, uvs = [], [], []
    count = 0
    for part in parts:
        points = part["vertices"]
        check_indices(part["faces"], len(points))
        if id(points) not in starts:
            starts[id(points)] = count
            count += len(points)
            vertices.append(points)
            uvs.append(_uvs(part))
        faces.append(part["faces"].astype(np.int64) + starts[id(points)])
    has_uvs = any("vertex_attributes" in part for part in parts)
    return np.concatenate(vertices), np.concatenate(faces), np.concatenate(uvs) if has_uvs else None


def _uvs(part: Json) -> NDArray[np.float32]:
    if "vertex_attributes" not in part:
        return np.zeros((len(part["vertices"]), 2), np.float32)
    stored = part["vertex_attributes"]["_UV"]
    if len(stored) != len(part["vertices"]):
        raise MeshError(f"it has {len(stored)} UVs for {len(part['vertices'])} vertices")
    uvs = np.array(stored, np.float32)
    if stored.dtype.kind == "u":
        uvs /= np.iinfo(stored.dtype).max
    uvs[:, 1] = 1 - uvs[:, 1]  # glTF's v points down
    return uvs

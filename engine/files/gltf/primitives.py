"""A node's mesh as one list of triangles."""

import json
from dataclasses import dataclass

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import dots_of, transformed, units_of
from treadle.base.hints import Array, Doubles
from treadle.base.rotations import cross
from treadle.files.gltf.accessors import as_numbers, is_quantised, read_numbers, read_stored, view_bytes
from treadle.files.gltf.compression import draco_decoded
from treadle.files.gltf.document import Document, Json, extension
from treadle.files.gltf.transforms import is_mirror
from treadle.files.mesh_data import check_indices

TRIANGLES, STRIP, FAN = 4, 5, 6
# Each kind of attribute's widths, and what a vertex without it gets where others have it.
_KINDS = {
    "POSITION": ((3,), 0),
    "NORMAL": ((3,), 0),
    "TANGENT": ((4,), (1, 0, 0, 1)),
    "TEXCOORD": ((2,), (0, 1)),
    "COLOR": ((4, 3), 1),
    "JOINTS": ((4,), 0),
    "WEIGHTS": ((4,), 0),
}
SHAPE = ("POSITION", "TEXCOORD_0")
EVERYTHING = (*SHAPE, "NORMAL", "TANGENT", "COLOR_0", "JOINTS_", "WEIGHTS_")


@dataclass(frozen=True, eq=False)
class Geometry:
    attributes: dict[str, Doubles]  # by glTF's names, with v down
    triangles: Array  # (m, 3)
    primitives: Array  # (m,): which of the mesh's each triangle is from

    def uvs(self) -> Array | None:
        """With v up."""
        if (stored := self.attributes.get("TEXCOORD_0")) is None:
            return None
        return np.column_stack([stored[:, 0], 1 - stored[:, 1]]).astype(np.float32)

    def moved(self, matrix: Array) -> "Geometry":
        """A mirror keeps the front outside."""
        attributes, linear = dict(self.attributes), matrix[:3, :3]
        side = -1 if is_mirror(matrix) else 1
        attributes["POSITION"] = transformed(matrix, attributes["POSITION"])
        if "NORMAL" in attributes:
            cofactors = side * cross(linear[[1, 2, 0]], linear[[2, 0, 1]])
            attributes["NORMAL"] = units_of(dots_of(cofactors, attributes["NORMAL"][:, None]))
        if (tangents := attributes.get("TANGENT")) is not None:
            along = units_of(dots_of(linear, tangents[:, None, :3]))
            attributes["TANGENT"] = np.column_stack([along, side * tangents[:, 3]])
        return Geometry(attributes, self.triangles[:, ::side], self.primitives)


def read_geometry(document: Document, node: Json, wanted: tuple[str, ...]) -> Geometry | None:
    """In the mesh's own space, under its default morph weights. Points and lines are left out.

    `wanted` has the beginnings of attributes' names. Primitives that share vertices in the file still do.
    """
    mesh = document.item("meshes", node["mesh"])
    weights = node.get("weights") or mesh.get("weights", [])
    starts: dict[str, tuple[int, int]] = {}
    blocks, triangles, numbers, total = [], [], [], 0
    for number, primitive in enumerate(mesh["primitives"]):
        mode = primitive.get("mode", TRIANGLES)
        if mode not in (TRIANGLES, STRIP, FAN) or "POSITION" not in primitive["attributes"]:
            continue
        unpacked, faces = dict[str, Array](), None
        if draco := extension(primitive, "KHR_draco_mesh_compression"):
            unpacked, faces = draco_decoded(view_bytes(document, draco["bufferView"]), draco["attributes"])
        key = json.dumps([primitive["attributes"], primitive.get("targets"), draco], sort_keys=True)
        if key not in starts:
            blocks.append(_attributes(document, primitive, unpacked, weights, wanted))
            starts[key] = total, len(blocks[-1]["POSITION"])
            total += starts[key][1]
        start, count = starts[key]
        if faces is None:
            faces = _triangles(_indices(document, primitive, count), mode)
        check_indices(faces, count)
        triangles.append(faces.astype(np.int64) + start)
        numbers.append(np.full(len(faces), number, np.int32))
    if not sum(map(len, triangles)):
        return None
    return Geometry(_stacked(blocks), np.concatenate(triangles), np.concatenate(numbers))


def joined(parts: list[Geometry]) -> Geometry:
    starts = np.cumsum([0] + [len(part.attributes["POSITION"]) for part in parts[:-1]])
    return Geometry(
        _stacked([part.attributes for part in parts]),
        np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=True)]),
        np.concatenate([part.primitives for part in parts]),
    )


def _stacked(blocks: list[dict[str, Doubles]]) -> dict[str, Doubles]:
    def column(block: dict[str, Doubles], name: str) -> Doubles:
        widths, filler = _KINDS[name.partition("_")[0]]
        return block[name] if name in block else np.full((len(block["POSITION"]), widths[0]), filler, float)

    names = sorted({name for block in blocks for name in block})
    return {name: np.concatenate([column(block, name) for block in blocks]) for name in names}


def _attributes(
    document: Document,
    primitive: Json,
    unpacked: dict[str, Array],
    weights: list[float],
    wanted: tuple[str, ...],
) -> dict[str, Doubles]:
    attributes = {}
    for name, index in primitive["attributes"].items():
        if not name.startswith(wanted):
            continue
        widths, accessor = _KINDS[name.partition("_")[0]][0], document.item("accessors", index)
        stored = unpacked[name] if name in unpacked else read_stored(document, index)
        values = as_numbers(stored, accessor, name, *widths)
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and name in target:
                moves = read_numbers(document, target[name], f"morph target's {name}", *widths, 3)
                if len(moves) != len(values):
                    raise MeshError(f"a morph target has {len(moves)} of {name} for {len(values)} vertices")
                values[:, : moves.shape[1]] += weight * moves
        if name == "TEXCOORD_0" and is_quantised(accessor):
            values = _unquantised_uvs(document, primitive, values)
        attributes[name] = np.pad(values, [(0, 0), (0, widths[0] - values.shape[1])], constant_values=1)
    count = len(attributes["POSITION"])
    for name, values in attributes.items():
        if len(values) != count:
            raise MeshError(f"it has {len(values)} of {name} for {count} vertices")
    return attributes


def _unquantised_uvs(document: Document, primitive: Json, uvs: Doubles) -> Doubles:
    """A quantised file keeps its UVs' offset and scale in its textures' transforms."""
    if "material" not in primitive or "KHR_mesh_quantization" not in document.json.get("extensionsUsed", []):
        return uvs
    material = document.item("materials", primitive["material"])
    for name, texture in (material.get("pbrMetallicRoughness", {}) | material).items():
        if name.endswith("Texture") and not texture.get("texCoord"):
            transform = extension(texture, "KHR_texture_transform") or {}
            return np.asarray(uvs * transform.get("scale", 1) + transform.get("offset", 0))
    return uvs


def _indices(document: Document, primitive: Json, count: int) -> Array:
    if "indices" not in primitive:
        return np.arange(count)
    stored = read_stored(document, primitive["indices"])
    if stored.dtype.kind == "f":
        raise MeshError("its indices are not whole numbers")
    return stored.ravel()


def _triangles(indices: Array, mode: int) -> Array:
    if mode == TRIANGLES:
        if len(indices) % 3:
            raise MeshError(f"its {len(indices)} indices are not whole triangles")
        return indices.reshape(-1, 3)
    first = np.arange(len(indices) - 2)
    odd = first % 2
    corners = (
        (first, first + 1 + odd, first + 2 - odd) if mode == STRIP else (first + 1, first + 2, 0 * first)
    )
    faces = indices[np.column_stack(corners)]
    # A repeated index is how one strip leaps to the next.
    return np.asarray(faces[(faces != faces[:, [1, 2, 0]]).all(axis=1)])

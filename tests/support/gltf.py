"""Writes glTF files from arrays."""

import base64
import json
import struct

import numpy as np

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
USUAL = {np.dtype(float): np.float32, np.dtype(int): np.uint32}


class Gltf:
    """Each method adds something and returns its index. `json` may be edited too."""

    def __init__(self):
        self.json, self.binary = {"asset": {"version": "2.0"}}, b""

    def add(self, kind, **item):
        self.json.setdefault(kind, []).append(
            {key: plain(value) for key, value in item.items() if value is not None}
        )
        return len(self.json[kind]) - 1

    def require(self, name):
        for key in ("extensionsUsed", "extensionsRequired"):
            self.json[key] = sorted({name, *self.json.get(key, [])})

    def view(self, content, **fields):
        start = len(self.binary)
        self.binary += bytes(content) + bytes(-len(content) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(content), **fields)

    def accessor(self, values, *, is_stored=True, **fields):
        array = np.asarray(values)
        array = array.astype(USUAL.get(array.dtype, array.dtype)).reshape(len(array), -1)
        if is_stored and "bufferView" not in fields:
            fields["bufferView"] = self.view(array.tobytes())
        kind = {"componentType": COMPONENTS[array.dtype.name], "type": TYPES[array.shape[1]]}
        return self.add("accessors", count=len(array), min=array.min(0), max=array.max(0), **kind, **fields)

    def primitive(self, indices=None, *, mode=None, material=None, **attributes):
        """Not an index but the JSON. Each array may be an accessor's index instead."""
        found = {name: self.index_of(values) for name, values in attributes.items() if values is not None}
        if indices is not None and not isinstance(indices, int):
            indices = self.accessor(np.ravel(indices))
        fields = {"attributes": found, "indices": indices, "mode": mode, "material": material}
        return {key: value for key, value in fields.items() if value is not None}

    def index_of(self, values):
        return values if isinstance(values, int) else self.accessor(values)

    def mesh(self, *primitives, **fields):
        return self.add("meshes", primitives=list(primitives), **fields)

    def node(self, name=None, parent=None, **fields):
        if "matrix" in fields:
            fields["matrix"] = np.asarray(fields["matrix"], float).T.ravel()
        index = self.add("nodes", name=name, **fields)
        if parent is not None:
            self.json["nodes"][parent].setdefault("children", []).append(index)
        return index

    def skin(self, joints, inverse_binds=None):
        if inverse_binds is not None:
            inverse_binds = self.accessor(np.asarray(inverse_binds, float).swapaxes(1, 2))
        return self.add("skins", joints=list(joints), inverseBindMatrices=inverse_binds)

    def animation(self, name, channels):
        """Each channel is (node, path, times, values, interpolation)."""
        samplers = [
            {
                "input": self.accessor(np.asarray(times, float)),
                "output": self.index_of(values),
                "interpolation": kind,
            }
            for _, _, times, values, kind in channels
        ]
        targets = [
            {"sampler": number, "target": {"node": node, "path": path}}
            for number, (node, path, *_) in enumerate(channels)
        ]
        return self.add("animations", name=name, samplers=samplers, channels=targets)

    def write(self, path):
        """As a GLB, or as a .gltf with its buffer inside. Without scenes, it gets one of all its roots."""
        nodes = self.json.get("nodes", [])
        children = {child for node in nodes for child in node.get("children", [])}
        roots = [index for index in range(len(nodes)) if index not in children]
        buffer = {"byteLength": len(self.binary)}
        document = {"scene": 0, "scenes": [{"nodes": roots}], **self.json}
        document["buffers"] = [buffer, *self.json.get("buffers", [])[1:]]
        if path.suffix == ".gltf":
            buffer["uri"] = "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
            path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
            return path
        text = json.dumps(document).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)
        return path


def plain(value):
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value

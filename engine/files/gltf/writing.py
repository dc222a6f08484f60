"""Builds a glTF file that holds all of its data."""

import base64
import json
import struct
from pathlib import Path
from typing import Any

import numpy as np

from treadle.base.hints import Array
from treadle.files.gltf.accessors import COMPONENTS, WIDTHS
from treadle.files.gltf.document import GLB_HEADER, Json

VERTICES, INDICES = 34962, 34963  # what a buffer view is bound as
_COMPONENT_OF = {np.dtype(name): code for code, name in COMPONENTS.items()}
_TYPE_OF = {width: name for name, width in WIDTHS.items()}


class Writer:
    """Each method adds something and returns its index. Arrays are not copied until they are written."""

    def __init__(self) -> None:
        self.json: Json = {"asset": {"version": "2.0", "generator": "Treadle"}}
        self._chunks: list[bytes | memoryview] = []
        self._size = 0

    def add(self, kind: str, item: Json) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def node(self, name: str, parent: int | None, **fields: Any) -> int:
        """With no parent, it is a root of the scene."""
        index = self.add("nodes", {"name": name, **fields})
        if parent is None:
            self.json.setdefault("scene", 0)
            self.json.setdefault("scenes", [{"nodes": []}])[0]["nodes"].append(index)
        else:
            self.json["nodes"][parent].setdefault("children", []).append(index)
        return index

    def view(self, content: bytes | Array, target: int | None = None) -> int:
        data = memoryview(content if isinstance(content, bytes) else np.ascontiguousarray(content).data)
        view = {"buffer": 0, "byteOffset": self._size, "byteLength": data.nbytes}
        padding = bytes(-data.nbytes % 4)
        self._chunks += [data, padding]
        self._size += data.nbytes + len(padding)
        return self.add("bufferViews", view | ({"target": target} if target else {}))

    def accessor(self, values: Array, target: int | None = None, *, bounded: bool = False) -> int:
        """Floats of any width become float32. glTF wants positions and times `bounded`."""
        rows = values.reshape(len(values), -1)
        rows = rows.astype(np.float32, copy=False) if rows.dtype.kind == "f" else rows
        accessor = {"bufferView": self.view(rows, target), **_layout(rows.dtype, *rows.shape)}
        if bounded:
            accessor |= {"min": rows.min(axis=0).tolist(), "max": rows.max(axis=0).tolist()}
        return self.add("accessors", accessor)

    def identity(self, size: int) -> int:
        """An accessor of an identity matrix's numbers, of which only the ones are stored."""
        places = np.arange(size, dtype=np.uint32) * np.uint32(size + 1)
        sparse = {
            "count": size,
            "indices": {"bufferView": self.view(places), "componentType": _COMPONENT_OF[places.dtype]},
            "values": {"bufferView": self.view(np.ones(size, np.float32))},
        }
        return self.add("accessors", {**_layout(np.dtype(np.float32), size * size, 1), "sparse": sparse})

    def write(self, path: Path) -> None:
        """As a GLB, or for a .gltf as JSON with the buffer inside."""
        buffer: Json = {"byteLength": self._size}
        if is_text := path.suffix == ".gltf":
            encoded = base64.b64encode(b"".join(self._chunks)).decode()
            buffer["uri"] = f"data:application/octet-stream;base64,{encoded}"
        text = json.dumps({**self.json, "buffers": [buffer]}, separators=(",", ":"), allow_nan=False).encode()
        chunks: list[bytes | memoryview] = [text]
        if not is_text:
            text += b" " * (-len(text) % 4)
            binary_header = struct.pack("<I4s", self._size, b"BIN\0")
            size = GLB_HEADER.size + len(text) + len(binary_header) + self._size
            chunks = [
                GLB_HEADER.pack(b"glTF", 2, size, len(text), b"JSON"),
                text,
                binary_header,
                *self._chunks,
            ]
        with path.open("wb") as file:
            file.writelines(chunks)


def _layout(dtype: np.dtype[Any], count: int, width: int) -> Json:
    return {"componentType": _COMPONENT_OF[dtype], "count": count, "type": _TYPE_OF[width]}

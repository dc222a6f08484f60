"""A glTF file's JSON, and the bytes that it points at."""

import base64
import json
import re
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from treadle.base.errors import MeshError

Json = dict[str, Any]

GLB_HEADER = struct.Struct("<4sIII4s")  # magic, version, file size, then the JSON chunk's size and type
_CHUNK_HEADER_SIZE = 8
# Those that are read, and then those that change no shape and no pose.
_ACCEPTED_EXTENSIONS = re.compile(
    "KHR_draco_mesh_compression|KHR_mesh_quantization|(EXT|KHR)_meshopt_compression|EXT_mesh_gpu_instancing"
    "|KHR_animation_pointer"
    r"|[A-Z0-9]+_(materials|texture|lights|techniques?|xmp)(_\w+)?"
)


class Document:
    """Buffers are read when they are first needed, and only from the disk."""

    def __init__(self, file: Path) -> None:
        content = file.read_bytes()
        is_binary = file.suffix.lower() == ".glb" or content.startswith(b"glTF")
        text, self._binary = _chunks(content) if is_binary else (content, memoryview(b""))
        self.json = _parsed(text)
        self.folder = file.absolute().parent
        self.views: dict[int, memoryview] = {}  # those that had to be decompressed
        self._buffers: dict[int, memoryview] = {}

    def all(self, kind: str) -> list[Json]:
        items: list[Json] = self.json.get(kind, [])
        return items

    def item(self, kind: str, index: int) -> Json:
        items = self.all(kind)
        if type(index) is not int or not 0 <= index < len(items):
            raise MeshError(f"it refers to {kind}[{index!r}], but has {len(items)} of them")
        return items[index]

    def bytes_of(self, view: Json) -> memoryview:
        """`view` has a `buffer`, a `byteLength`, and perhaps a `byteOffset`."""
        index, start, size = view["buffer"], view.get("byteOffset", 0), view["byteLength"]
        if index not in self._buffers:
            self._buffers[index] = self._read_buffer(index)
        if min(start, size) < 0 or start + size > len(self._buffers[index]):
            raise MeshError(f"a buffer view reaches outside its buffer {index}")
        return self._buffers[index][start : start + size]

    def content_at(self, uri: str, kind: str) -> bytes:
        """Of a buffer or an image."""
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        path = unquote(uri).replace("\\", "/")
        if urlsplit(uri).scheme or path.startswith("//"):
            raise MeshError(f"its {kind} {uri} is not a file beside it, and nothing is ever downloaded")
        if not (source := self.folder / path).is_file():
            raise MeshError(f"its {kind} {source} is missing")
        return source.read_bytes()

    def _read_buffer(self, index: int) -> memoryview:
        buffer = self.item("buffers", index)
        uri = buffer.get("uri", "")
        content = memoryview(self.content_at(uri, "buffer")) if uri else self._binary
        if len(content) < buffer["byteLength"]:
            raise MeshError(f"its buffer {index if uri.startswith('data:') else uri or index} is truncated")
        return content


def extension(item: Json, *names: str) -> Json | None:
    """The first of these that it has."""
    return next((found for name, found in item.get("extensions", {}).items() if name in names), None)


def _chunks(content: bytes) -> tuple[bytes, memoryview]:
    if not b"glTF".startswith(content[:4]):
        raise MeshError("it does not start as a GLB file does")
    if len(content) < GLB_HEADER.size:
        raise MeshError("it is truncated in its header")
    _, version, size, json_size, _ = GLB_HEADER.unpack_from(content)
    if version != 2:
        raise MeshError(f"it is glTF {version}; export it as glTF 2")
    if len(content) < size:
        raise MeshError(f"it is truncated: its header promises {size} bytes and it has {len(content)}")
    json_end = GLB_HEADER.size + json_size
    return content[GLB_HEADER.size : json_end].rstrip(b"\0"), memoryview(content)[
        json_end + _CHUNK_HEADER_SIZE :
    ]


def _parsed(text: bytes) -> Json:
    try:
        document: Json = json.loads(text)
    except UnicodeDecodeError:
        raise MeshError("its JSON is not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise MeshError(f"its JSON is truncated or malformed ({error})") from None
    if not (version := str(document.get("asset", {}).get("version", "2"))).startswith("2"):
        raise MeshError(f"it is glTF {version.partition('.')[0]}; export it as glTF 2")
    required = document.get("extensionsRequired", [])
    if unknown := [name for name in required if not _ACCEPTED_EXTENSIONS.fullmatch(name)]:
        raise MeshError(f"it requires {', '.join(unknown)}, which Treadle cannot read; export it without")
    return document

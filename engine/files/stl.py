"""STL, text and binary. Every triangle has three vertices of its own."""

import re
from pathlib import Path

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Array
from treadle.files.mesh_data import MeshData, checked_mesh, unknown_name
from treadle.files.text import check_not_utf16, parse_numbers, with_decimal_points

_COUNT_AT, _FACETS_AT = 80, 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read_stl(file: Path, name: str | None) -> MeshData:
    if name is not None:
        raise unknown_name(name, ())
    content = file.read_bytes()
    # A binary file may start with "solid" too. Text in the place of the count promises gigabytes.
    count = int.from_bytes(content[_COUNT_AT:_FACETS_AT], "little")
    is_binary = len(content) >= _FACETS_AT + count * _FACET.itemsize
    vertices = (_binary_corners(content, count) if is_binary else _text_corners(content)).reshape(-1, 3)
    return checked_mesh(vertices, np.arange(len(vertices)))


def _binary_corners(content: bytes, count: int) -> Array:
    rest = content[_FACETS_AT + count * _FACET.itemsize :]
    # Padding repeats one byte and a comment has no zeros, but facets have both zeros and other bytes.
    if len(rest) % _FACET.itemsize == 0 and b"\0" in rest.strip(b"\0"):
        found = count + len(rest) // _FACET.itemsize
        raise MeshError(f"its header counts {count} triangles, but it holds {found}; export it again")
    return np.frombuffer(content, _FACET, count, _FACETS_AT)["corners"]


def _text_corners(content: bytes) -> Array:
    check_not_utf16(content)
    text = content.decode("utf-8-sig", errors="replace").lower().replace("\r", "\n").rstrip("\0")
    marks = re.findall(r"^[ \t]*+(solid|endsolid)", text, re.MULTILINE)
    if "\0" in text or not marks:
        reason = "it is not UTF-8 text and its size does not fit binary"
        raise MeshError(f"it is truncated, or is not STL: {reason}")
    if marks[-1] != "endsolid":
        raise MeshError("it is truncated: 'endsolid' is missing")
    text = re.sub(r"solid.*", "", text)  # the solids' names may hold keywords
    corners = re.findall(r"vertex(.*)", text)
    if broken := [corner for corner in corners if len(corner.split()) != 3]:
        raise MeshError(
            f"a vertex needs three numbers with spaces between them, not {broken[0].strip()[:60]!r}"
        )
    if len(corners) != 3 * len(re.findall(r"end ?facet", text)):
        raise MeshError("a facet is truncated, or does not have three vertices")
    return parse_numbers(with_decimal_points(" ".join(corners)).split())

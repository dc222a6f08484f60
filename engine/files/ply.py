"""Stanford PLY, text and binary.

It is parsed here because trimesh and miniply each misread or refuse some mix of polygons and UVs.
"""

import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Array, Integers
from treadle.files.mesh_data import MeshData, polygon_mesh, unknown_name
from treadle.files.text import check_not_utf16, parse_numbers, with_decimal_points

_BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
_TYPES |= {"float": "f", "double": "d"} | {np.dtype(code).name: code for code in "bBhHiIqQefd"}
_UV_NAMES = [("texture_u", "texture_v"), ("u", "v"), ("s", "t")]


class _Property(NamedTuple):
    name: str
    type: str  # as struct and NumPy write it
    length_type: str | None  # of a list


@dataclass
class _Element:
    name: str
    count: int
    properties: list[_Property] = field(default_factory=list)


class _Column(NamedTuple):
    """Where one property's values are in the body, for each row."""

    type: str
    starts: Integers
    lengths: Integers


class _List(NamedTuple):
    """A list property in a binary row."""

    gap: int  # the bytes of fixed size since the list before it, that list's length included
    length: struct.Struct
    width: int  # of an item


class _Text:
    """A body whose places are words, with a row on each line."""

    def __init__(self, body: bytes) -> None:
        text = with_decimal_points(body.decode("latin-1").rstrip("\0\x1a"))
        lengths = np.array([len(line.split()) for line in text.splitlines()], np.int64)
        self._bounds = np.append(0, np.cumsum(lengths[lengths > 0]))
        self._words = np.array(text.split(), object)

    def width(self, type: str) -> int:
        return 1

    def take_rows(self, element: _Element) -> Integers:
        """Where each of the next rows starts, and where the last one ends."""
        if len(self._bounds) <= element.count:
            raise _truncated(element)
        bounds, self._bounds = self._bounds[: element.count + 1], self._bounds[element.count :]
        return bounds

    def values(self, type: str, places: Integers) -> Array:
        numbers = parse_numbers(self._words[places])
        if np.dtype(type).kind != "f":
            return numbers
        with np.errstate(over="ignore"):
            return numbers.astype(type)


class _Binary:
    """A body whose places are bytes."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._end = 0

    def width(self, type: str) -> int:
        return struct.calcsize(type)

    def take_rows(self, element: _Element) -> Integers:
        """Where each of the next rows starts, and where the last one ends."""
        lists, tail = [], 0
        for _, type, length_type in element.properties:
            if length_type is None:
                tail += self.width(type)
            else:
                lists.append(_List(tail, struct.Struct(length_type), self.width(type)))
                tail = self.width(length_type)
        try:
            bounds = self._equal_rows(lists, tail, element.count)
            if bounds is None:
                bounds = np.fromiter(self._walk(lists, tail, element.count), np.int64)
        except (struct.error, OverflowError):
            raise _truncated(element) from None
        if bounds[-1] > len(self._body):
            raise _truncated(element)
        self._end = int(bounds[-1])
        return bounds

    def values(self, type: str, places: Integers) -> Array:
        count = max(len(self._body) - self.width(type) + 1, 0)
        at_every_byte: Array = np.ndarray(count, type, self._body, strides=1)
        return at_every_byte[places]

    def check_line_ends(self) -> None:
        """A body that was written as Windows text is too long, and could pass for one with bytes after it."""
        body = self._body
        if 0 <= body.find(b"\r\n") < self._end < len(body) and body.count(b"\n") == body.count(b"\r\n"):
            raise MeshError("it is binary, but its line ends were converted as if it were text")

    def _equal_rows(self, lists: list[_List], tail: int, count: int) -> Integers | None:
        """Most files have one kind of face, which spares them the walk."""
        start, end = self._walk(lists, tail, 1)
        if start + count * (end - start) > len(self._body):
            return None
        bounds = start + (end - start) * np.arange(count + 1)
        offset = 0
        for gap, length, width in lists:
            lengths = self.values(length.format, bounds[:-1] + offset + gap)
            if (lengths != lengths[0]).any():
                return None
            offset += gap + width * int(lengths[0])
        return bounds

    def _walk(self, lists: list[_List], tail: int, count: int) -> Iterator[int]:
        body, place = self._body, self._end
        yield place
        for _ in range(count):
            for gap, length, width in lists:
                place += gap + width * abs(length.unpack_from(body, place + gap)[0])
            place += tail
            yield place
            if place > len(body):
                return


def read_ply(file: Path, name: str | None) -> MeshData:
    if name is not None:
        raise unknown_name(name, ())
    header, content = _split(file.read_bytes())
    is_text, elements = _parse_header(header)
    body = _Text(content) if is_text else _Binary(content)
    try:
        tables = {each.name: _columns(body, each) for each in elements if each.count and each.properties}
    finally:
        if isinstance(body, _Binary) and header.endswith("\r\n"):
            body.check_line_ends()
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    corners = face.get("vertex_indices") or face.get("vertex_index")
    if corners is None and len(face) == 1:
        (corners,) = face.values()
    if corners is None:
        raise MeshError("it has no faces")
    if not vertex.keys() >= set("xyz"):
        raise MeshError("it has no vertices with x, y and z")

    def per_vertex(names: Iterable[str]) -> Array:
        return np.column_stack([body.values(vertex[name].type, vertex[name].starts) for name in names])

    uvs = corner_uvs = None
    if "texcoord" in face:
        corner_uvs = _corner_uvs(body, face["texcoord"], corners.lengths)
    else:
        uvs = next((per_vertex(names) for names in _UV_NAMES if vertex.keys() >= set(names)), None)
    indices = _whole_numbers(_items(body, corners), "a face's index")
    return polygon_mesh(per_vertex("xyz"), indices, corners.lengths, uvs, corner_uvs, by_size=True)


def _split(content: bytes) -> tuple[str, bytes]:
    start = re.match(rb"(?i)(?:\xef\xbb\xbf)?\s*+ply[ \t]*+(\r(?!\r*+\n))?", content)
    if start is None:
        check_not_utf16(content)
        raise MeshError("it does not start as a PLY file does")
    # After a bare carriage return, a line feed is the first byte of a binary body.
    line_end = rb"[\r\n]" if start[1] else rb"(?:\r*+\n|\r)"
    end = re.search(rb"[\r\n][ \t]*+end_header[ \t]*+" + line_end, content)
    if end is None:
        raise MeshError("it is truncated in its header")
    return content[start.end() : end.end()].decode(errors="replace"), content[end.end() :]


def _parse_header(header: str) -> tuple[bool, list[_Element]]:
    """Whether the body is text, and what it holds."""
    order = None
    elements: list[_Element] = []
    for line in re.split(r"[\r\n]", header):
        match line.lower().split():
            case ["format", encoding, *_] if encoding in _BYTE_ORDERS:
                order = _BYTE_ORDERS[encoding]
            case ["element", name, count] if count.isdecimal():
                elements.append(_Element(name, int(count)))
            case ["property", type, name] if order and elements and type in _TYPES:
                elements[-1].properties.append(_Property(name, order + _TYPES[type], None))
            case ["property", "list", length, type, name] if (
                order and elements and {length, type} <= _TYPES.keys()
            ):
                elements[-1].properties.append(_Property(name, order + _TYPES[type], order + _TYPES[length]))
            case ["format" | "element" | "property", *_]:
                raise MeshError(f"its header's line {line.strip()[:60]!r} is malformed or out of place")
    return order == _BYTE_ORDERS["ascii"], elements


def _columns(body: _Text | _Binary, element: _Element) -> dict[str, _Column]:
    bounds = body.take_rows(element)
    places, ends = bounds[:-1], bounds[1:]

    def after(widths: Integers | int) -> Integers:
        following = places + widths
        if (short := following > ends).any():
            raise MeshError(f"{element.name} {short.argmax()} (counting from 0) is truncated")
        return following

    columns = {}
    ones = np.ones(element.count, np.int64)
    for name, type, length_type in element.properties:
        lengths: Integers = ones
        if length_type is not None:
            heads, places = places, after(body.width(length_type))
            lengths = _whole_numbers(body.values(length_type, heads), f"the length of {name}")
        columns[name] = _Column(type, places, lengths)
        places = after(lengths * body.width(type))
    return columns


def _items(body: _Text | _Binary, column: _Column) -> Array:
    """The lists of all rows, end to end."""
    type, starts, lengths = column
    width = body.width(type)
    origins = starts - width * (np.cumsum(lengths) - lengths)
    return body.values(type, np.repeat(origins, lengths) + width * np.arange(lengths.sum()))


def _corner_uvs(body: _Text | _Binary, column: _Column, sizes: Integers) -> Array:
    """A face with an empty list gets zeros."""
    given = column.lengths > 0
    if (wrong := given & (column.lengths != 2 * sizes)).any():
        row = wrong.argmax()
        raise MeshError(
            f"face {row} (counting from 0) has {sizes[row]} corners and {column.lengths[row]} numbers for UVs"
        )
    uvs = np.zeros((sizes.sum(), 2))
    uvs[np.repeat(given, sizes)] = _items(body, column).reshape(-1, 2)
    return uvs


def _whole_numbers(values: Array, what: str) -> Integers:
    if not (valid := (values >= 0) & (values < 2**40) & (values == np.floor(values))).all():
        raise MeshError(f"{what}, {values[valid.argmin()]:g}, is out of range or not a whole number")
    return values.astype(np.int64)


def _truncated(element: _Element) -> MeshError:
    return MeshError(f"it is truncated: its header promises {element.count} {element.name} rows")

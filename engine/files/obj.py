"""Wavefront OBJ.

It is parsed here because trimesh splits it by material, fans concave faces, and keeps either the vertices'
order or the UV seams.
"""

import re
from functools import partial
from pathlib import Path

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Doubles, Integers
from treadle.files.mesh_data import MeshData, polygon_mesh, unknown_name
from treadle.files.text import parse_numbers, with_decimal_points

# Possessive, or a broken line would take exponential time to refuse.
_NUMBER = r" [-+]?+(?:\d++[.,]?+\d*+|[.,]\d++)(?:[eE][-+]?+\d++)?+"
_INDEX = r"-?+[1-9]\d{0,9}+"
_CORNER = rf" {_INDEX}(?:/(?:{_INDEX})?(?:/(?:{_INDEX})?)?)?"
_STATEMENTS = {
    "v": (rf"(?:{_NUMBER}){{3,}}", "a vertex needs three finite numbers, with spaces between them"),
    "vt": (rf"(?:{_NUMBER}){{1,3}}", "a UV needs one to three finite numbers, with spaces between them"),
    "f": (rf"(?:{_CORNER}){{3,}}", "a face needs three or more indices, counted from 1"),
}


def read_obj(file: Path, name: str | None) -> MeshData:
    text = _tidy(file.read_text(encoding="utf-8-sig", errors="replace"))
    _check_statements(text)
    face_lines = _face_lines(text, name)
    if not face_lines:
        raise MeshError("it has no faces")
    vertices, uvs = _points(text)
    corners, sizes = _indices(re.sub(r"/\S*", "", face_lines), len(vertices), "vertices")

    corner_uvs = None
    if len(uvs) and re.search(r"\d/\d", face_lines):
        # A corner with no UV takes the last one, which is added for it.
        uv_lines = re.sub(r" \d+(?:/(\d+))?\S*", r" \1", face_lines)
        uv_corners, _ = _indices(re.sub(r" (?=\s)", " -1", uv_lines), len(uvs), "UVs")
        corner_uvs = np.vstack([uvs, (0, 0)])[np.maximum(uv_corners, -1)]

    if name is not None:
        used, corners = np.unique(corners, return_inverse=True)
        vertices = vertices[used]
    return polygon_mesh(vertices, corners, sizes, corner_uvs=corner_uvs, by_size=not np.ptp(sizes))


def _tidy(text: str) -> str:
    """Drop comments, join continued lines, and leave one space between words and a newline at each end."""
    if "\0" in text.rstrip("\0"):
        raise MeshError("it is not UTF-8 text; save it as UTF-8")
    lines = re.sub(r"#.*|\\\n", " ", text).split("\n")
    return "\n" + "\n".join(" ".join(line.split()) for line in lines) + "\n"


def _check_statements(text: str) -> None:
    """Skipping a broken line would shift every index after it."""
    for keyword, (pattern, rule) in _STATEMENTS.items():
        if broken := re.search(rf"\n({keyword}\b(?!{pattern}\n).*)", text, re.ASCII):
            line = text.count("\n", 0, broken.end())
            raise MeshError(f"line {line}, {broken[1][:60]!r}, is truncated or malformed: {rule}")


def _face_lines(text: str, name: str | None) -> str:
    """The faces of one object or group, or of the whole file, with indices counted from the start."""
    names: dict[str, None] = {}
    unlisted: dict[str, list[str]] = {}  # a name counts once it has a face
    is_chosen = {"o": False, "g": False}
    runs = []
    scanned = vertex_count = uv_count = 0
    for match in re.finditer(r"^([og])\b ?(.*)|(?:^f .*\n)++", text, re.MULTILINE):
        if keyword := match[1]:
            # An object has one name. A `g` line lists groups, but some programs write one name with spaces.
            own = match[2].split() if keyword == "g" else [match[2]]
            unlisted |= {"g": [], keyword: own}
            is_chosen |= {"g": False, keyword: bool(name) and name in (match[2], *own)}
            continue
        names |= {each: None for keyword in "og" for each in unlisted.pop(keyword, ()) if each}
        if name is None or any(is_chosen.values()):
            vertex_count += text.count("\nv ", scanned, match.start())
            uv_count += text.count("\nvt ", scanned, match.start())
            scanned = match.start()
            run = match[0]
            if "-" in run:
                run = re.sub(r"(?<= )-\d+", partial(_count_back, vertex_count), run)
                run = re.sub(r"(?<=\d/)-\d+", partial(_count_back, uv_count), run)
            runs.append(run)
    if name is not None and not runs:
        raise unknown_name(name, names)
    return "".join(runs)


def _count_back(count: int, index: re.Match[str]) -> str:
    """A negative index counts back from where the face stands."""
    absolute = count + 1 + int(index[0])
    return str(absolute) if absolute > 0 else "9" * 10


def _points(text: str) -> tuple[Doubles, Doubles]:
    """The positions and the UVs."""
    positions = re.findall(r"\nv (\S+ \S+ \S+)", text)
    uvs = [f"{u} {v or 0}" for u, v in re.findall(r"\nvt (\S+) ?(\S*)", text)]
    numbers = parse_numbers(with_decimal_points(" ".join(positions + uvs)).split())
    return numbers[: 3 * len(positions)].reshape(-1, 3), numbers[3 * len(positions) :].reshape(-1, 2)


def _indices(face_lines: str, count: int, what: str) -> tuple[Integers, Integers]:
    """Every corner, counted from 0, and the number of corners of each face."""
    numbers = np.fromstring(face_lines.replace("f", "0"), np.int64, sep=" ")
    if numbers.max() > count:
        raise MeshError(f"a face's index is out of range for {count} {what}")
    return numbers[numbers != 0] - 1, np.diff(np.flatnonzero(numbers == 0), append=len(numbers)) - 1

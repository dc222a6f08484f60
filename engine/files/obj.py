"""Wavefront OBJ.

trimesh splits an OBJ by material, and keeps either the vertices' order or the UV seams. So it is given two
plain meshes with the same faces, one of positions and one of UVs.
"""

import io
import re
from functools import partial
from pathlib import Path

import numpy as np
from trimesh.exchange.obj import load_obj
from trimesh.geometry import triangulate_quads

from treadle.base.errors import MeshError
from treadle.base.hints import Doubles, Integers
from treadle.files.mesh_data import MeshData, checked_mesh, unknown_name

_NUMBER = r" [-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_INDEX = r"-?[1-9]\d{0,9}"
_CORNER = rf" {_INDEX}(?:/(?:{_INDEX})?(?:/(?:{_INDEX})?)?)?"
_STATEMENTS = {
    "v": (rf"(?:{_NUMBER}){{3,}}", "a vertex needs three finite numbers, with decimal points"),
    "vt": (rf"(?:{_NUMBER}){{1,3}}", "a UV needs one to three finite numbers, with decimal points"),
    "f": (rf"(?:{_CORNER}){{3,}}", "a face needs three or more indices, counted from 1"),
}


def read_obj(file: Path, name: str | None) -> MeshData:
    text = _tidy(file.read_text(encoding="utf-8-sig", errors="replace"))
    _check_statements(text)
    face_lines = _face_lines(text, name)
    if not face_lines:
        raise MeshError("it has no faces")
    positions = re.findall(r"\nv (\S+ \S+ \S+)", text)
    vertices, faces = _parse(positions, re.sub(r"/\S*", "", face_lines), "vertices")

    corner_uvs = None
    uvs = [f"{u} {v or 0} 0" for u, v in re.findall(r"\nvt (\S+) ?(\S*)", text)]
    if uvs and re.search(r"\d/-?\d", face_lines):
        # A corner with no UV takes the last one, which is added for it.
        uv_lines = re.sub(r" [-\d]+(?:/([-\d]+))?\S*", r" \1", face_lines)
        uv_lines = re.sub(r" (?=\s)", " -1", uv_lines)
        uv_points, uv_faces = _parse([*uvs, "0 0 0"], uv_lines, "UVs", spare=1)
        corner_uvs = uv_points[uv_faces, :2]

    if name is not None:
        used, faces = np.unique(faces, return_inverse=True)
        vertices = vertices[used]
    return checked_mesh(vertices, faces, corner_uvs=corner_uvs)


def _tidy(text: str) -> str:
    """Drop comments, join continued lines, and leave one space between words and a newline at each end."""
    if "\0" in text.rstrip("\0"):
        raise MeshError("it is not UTF-8 text; save it as UTF-8")
    lines = re.sub(r"#.*|\\\n", " ", text).split("\n")
    return "\n" + "\n".join(" ".join(line.split()) for line in lines) + "\n"


def _check_statements(text: str) -> None:
    """trimesh would skip or misread a broken line, and so shift every index after it."""
    for keyword, (pattern, rule) in _STATEMENTS.items():
        if broken := re.search(rf"\n({keyword}\b(?!{pattern}\n).*)", text):
            line = text.count("\n", 0, broken.end())
            raise MeshError(f"line {line}, {broken[1][:60]!r}, is truncated or malformed: {rule}")


def _face_lines(text: str, name: str | None) -> str:
    """The faces of one object or group, or of the whole file, with indices counted from the start."""
    current = {"o": "", "g": ""}
    names: dict[str, None] = {}
    runs = []
    scanned = vertex_count = uv_count = 0
    for match in re.finditer(r"^([og])\b ?(.*)|(?:^f .*\n)+", text, re.MULTILINE):
        if match[1]:
            current |= {"g": "", match[1]: match[2]}
            continue
        names |= dict.fromkeys(filter(None, current.values()))
        if name is None or name in current.values():
            vertex_count += text.count("\nv ", scanned, match.start())
            uv_count += text.count("\nvt ", scanned, match.start())
            scanned = match.start()
            run = re.sub(r"(?<= )-\d+", partial(_count_back, vertex_count), match[0])
            runs.append(re.sub(r"(?<=\d/)-\d+", partial(_count_back, uv_count), run))
    if name is not None and name not in names:
        raise unknown_name(name, names)
    return "".join(runs)


def _count_back(count: int, index: re.Match[str]) -> str:
    """A negative index counts back from where the face stands; trimesh counts from the end of the file."""
    absolute = count + 1 + int(index[0])
    return str(absolute) if absolute > 0 else "9" * 10


def _parse(points: list[str], face_lines: str, what: str, spare: int = 0) -> tuple[Doubles, Integers]:
    count = len(points) - spare
    if np.fromstring(face_lines.replace("f", ""), np.int64, sep=" ").max() > count:
        raise MeshError(f"a face's index is out of range for {count} {what}")
    plain = "v " + "\nv ".join(points) + "\n" + face_lines
    (mesh,) = load_obj(io.StringIO(plain), maintain_order=True, skip_materials=True)["geometry"].values()
    return mesh["vertices"], triangulate_quads(mesh["faces"])

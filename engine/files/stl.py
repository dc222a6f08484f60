"""STL, text and binary. Every triangle has three vertices of its own."""

import io
import re
from pathlib import Path

import numpy as np
from trimesh.exchange.stl import HeaderError, load_stl_ascii, load_stl_binary

from treadle.base.errors import MeshError
from treadle.files.mesh_data import MeshData, checked_mesh, unknown_name


def read_stl(file: Path, name: str | None) -> MeshData:
    if name is not None:
        raise unknown_name(name, ())
    content = file.read_bytes()
    try:
        loaded = load_stl_binary(io.BytesIO(content))
    except HeaderError:
        loaded = load_stl_ascii(io.StringIO(_whole_text(content)))
    solids = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    vertices = np.concatenate([np.empty((0, 3)), *(solid["vertices"] for solid in solids)])
    return checked_mesh(vertices, np.arange(len(vertices)))


def _whole_text(content: bytes) -> str:
    """Checks that the text is complete, since trimesh silently skips a solid with no end."""
    text = content.decode("utf-8-sig", errors="replace").lower()
    marks = re.findall(r"^[ \t]*(solid|endsolid)", text, re.MULTILINE)
    if "\0" in text or not marks:
        reason = "it is not UTF-8 text and its size does not fit binary"
        raise MeshError(f"it is truncated, or is not STL: {reason}")
    if marks[-1] != "endsolid":
        raise MeshError("it is truncated: 'endsolid' is missing")
    # Without the solids' names, which may hold keywords.
    return re.sub(r"solid.*", "solid", text)

"""Stanford PLY, text and binary."""

import io
import re
from pathlib import Path

import numpy as np
from trimesh.exchange.ply import load_ply
from trimesh.geometry import triangulate_quads

from treadle.base.errors import MeshError
from treadle.files.mesh_data import MeshData, checked_mesh, unknown_name


def read_ply(file: Path, name: str | None) -> MeshData:
    if name is not None:
        raise unknown_name(name, ())
    try:
        mesh = load_ply(io.BytesIO(_tidy(file.read_bytes())), fix_texture=False, skip_materials=True)
    except IndexError:
        raise MeshError("a face's index is out of range, or a line is truncated") from None
    except ValueError as error:
        if "unexpected length" not in str(error):
            raise
        raise MeshError(
            "its size does not match its header: it is truncated, or it is a binary PLY that mixes "
            "triangles with other polygons (export it triangulated, or as text)"
        ) from None
    elements = mesh["metadata"]["_ply_raw"]
    if "faces" not in mesh:
        truncated = elements.get("face", {}).get("length")
        raise MeshError("it is truncated before its faces" if truncated else "it has no faces")

    faces = triangulate_quads(mesh["faces"])
    if "texcoord" not in elements["face"]["properties"]:
        return checked_mesh(mesh["vertices"], faces, uvs=mesh["visual"].uv if "visual" in mesh else None)
    data = elements["face"]["data"]
    per_face = data["texcoord"] if isinstance(data, dict) else data["texcoord"]["f1"]
    uvs = np.reshape(per_face, (len(per_face), -1, 2))
    corners = np.arange(uvs.size // 2).reshape(len(uvs), -1)
    return checked_mesh(mesh["vertices"], faces, corner_uvs=uvs.reshape(-1, 2)[triangulate_quads(corners)])


def _tidy(content: bytes) -> bytes:
    """Drops comments and blank lines, which trimesh cannot parse, and checks the row counts for it."""
    parts = re.split(rb"(?<=end_header)[ \t]*\r?\n", content, maxsplit=1)
    if b"ply" not in content[:16].lower():
        raise MeshError("it does not start as a PLY file does")
    if len(parts) == 1:
        raise MeshError("it is truncated in its header")
    header, body = parts
    lines = [line.strip() for line in header.splitlines()]
    header = b"\n".join(line for line in lines if line and not line.startswith((b"comment", b"obj_info")))
    if re.search(rb"format\s+ascii", header):
        rows = [row for row in body.splitlines() if row.strip()]
        _check_rows(header, rows)
        body = b"\n".join(rows)
    return header + b"\n" + body


def _check_rows(header: bytes, rows: list[bytes]) -> None:
    elements = re.findall(rb"element\s+\S+\s+(\d+)((?:\nproperty.*)*)", header)
    promised = sum(int(count) for count, _ in elements)
    if len(rows) < promised:
        raise MeshError(f"it is truncated: its header promises {promised} rows and it has {len(rows)}")
    if not promised:
        return
    properties = next(block for count, block in reversed(elements) if int(count)).splitlines()[1:]
    words = rows[promised - 1].split()
    needed = 0
    for line in properties:
        needed += 1 + (int(words[needed]) if b"list" in line.split() and needed < len(words) else 0)
    if len(words) < needed:
        raise MeshError("it is truncated in its last row")

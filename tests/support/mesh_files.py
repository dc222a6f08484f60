"""Writes polygon meshes as OBJ and PLY."""

import struct

import numpy as np

PLY_ENCODINGS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}


def words(numbers):
    return " ".join(map(str, np.asarray(numbers).ravel().tolist()))


def obj(vertices, faces, uvs=None):
    """`uvs` has a list for each face, with a pair for each corner."""
    lines = [f"v {words(vertex)}" for vertex in vertices]
    for index, face in enumerate(faces):
        if uvs is None:
            lines.append(f"f {words(np.add(face, 1))}")
        else:
            lines += [f"vt {words(uv)}" for uv in uvs[index]]
            lines.append("f " + " ".join(f"{vertex + 1}/{k - len(face)}" for k, vertex in enumerate(face)))
    return "\n".join([*lines, ""]).encode()


def ply(vertices, faces, uvs=None, encoding="ascii"):
    """Vertices with five numbers have UVs of their own. Properties and an element to skip are mixed in."""
    names = "xyzst"[: len(vertices[0])]
    header = [
        "ply",
        f"format {encoding} 1.0",
        "comment the header stops at end_header",
        f"element vertex {len(vertices)}",
        "property uchar red",
        *(f"property float {name}" for name in names),
        f"element face {len(faces)}",
        "property short material",
        "property list ushort int vertex_indices",
        *(["property list uchar float texcoord"] if uvs else []),
        "property uchar flags",
        "element edge 1",
        "property int vertex1",
        "property int vertex2",
        "end_header\n",
    ]
    rows = [(f"B{len(names)}f", [10, *vertex]) for vertex in np.asarray(vertices).tolist()]
    for index, face in enumerate(faces):
        layout, values = f"hH{len(face)}i", [-1, len(face), *face]
        if uvs:
            numbers = np.ravel(uvs[index]).tolist()
            layout, values = f"{layout}B{len(numbers)}f", [*values, len(numbers), *numbers]
        rows.append((layout + "B", [*values, 7]))
    rows.append(("2i", [0, 1]))
    if order := PLY_ENCODINGS[encoding]:
        body = b"".join(struct.pack(order + layout, *values) for layout, values in rows)
    else:
        body = "".join(" ".join(map(str, values)) + "\n" for _, values in rows).encode()
    return "\n".join(header).encode() + body

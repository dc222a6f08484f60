"""Meshes as users give them, for any solver: checked, split into triangles, and put in order."""

import os
from collections.abc import Callable, Sequence, Sized
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_choice
from treadle.base.errors import MeshError
from treadle.base.exact import dots_of
from treadle.base.hints import Integers
from treadle.base.limits import MAX_FABRIC_FACES, MAX_FABRIC_VERTICES, MAX_LENGTH
from treadle.base.rotations import cross
from treadle.device.inputs import as_array, as_float, as_floats, as_indices
from treadle.files.mesh_data import MeshData
from treadle.files.polygons import needs_other_diagonal, split_polygons

Indices = NDArray[np.int32]
Points = NDArray[np.float64]
Cooked = TypeVar("Cooked")
Cook = Callable[[Points, MeshData], Cooked]


def cook_file(
    path: str | os.PathLike[str], scale: float, up: str, mesh: str | None, cook: Cook[Cooked]
) -> Cooked:
    """`cook` gets the vertices in metres with y up, and the rest as read. Its MeshErrors name the file."""
    from treadle.files.meshes import read_mesh

    scale = as_float("scale", scale, 1 / MAX_LENGTH, MAX_LENGTH)
    z_up = as_choice("up", up, ("y", "z")) == "z"
    data = read_mesh(path, mesh)
    vertices = scale * (data.vertices[:, [0, 2, 1]] * (1, 1, -1) if z_up else data.vertices)
    try:
        return cook(vertices, data)
    except MeshError as error:
        raise MeshError(f"cannot use {os.fspath(path)}: {error}") from None


def check_size(what: str, count: int, limit: int) -> None:
    if count > limit:
        raise MeshError(f"a mesh may have at most {limit:,} {what}, not {count:,}")


def checked_vertices(vertices: object) -> Points:
    array = as_array("vertices", vertices, "iuf", "an (n, 3) array of numbers")
    if not array.size:
        raise MeshError("the mesh is empty: it has no vertices")
    if array.ndim != 2 or array.shape[1] != 3:
        raise ValueError(f"vertices must have shape (n, 3), not {array.shape}")
    check_size("vertices", len(array), MAX_FABRIC_VERTICES)
    # Rest lengths have to be those of the float32 positions that the kernels start from.
    return as_floats("vertices", array, -MAX_LENGTH, MAX_LENGTH).astype(np.float32).astype(np.float64)


def as_shaped(name: str, value: object, shape: tuple[int, ...], low: float, high: float) -> Points:
    array = as_floats(name, value, low, high)
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    return array


def triangulate(faces: object, points: Points) -> tuple[Indices, Indices]:
    """The triangles in the order of the faces, and a number for each that only a quad's two halves share."""
    corners, sizes = _corners(faces)
    corners = as_indices("faces", corners, len(points))
    if (sizes == 3).all():
        return corners.reshape(-1, 3), np.arange(len(sizes), dtype=np.int32)
    if (sizes == 4).all():
        halves = _halves(corners.reshape(-1, 4), points)
        return halves, np.arange(len(halves), dtype=np.int32) // 2
    places, face_of_triangle = split_polygons(points, corners, sizes)
    triangles, is_half = corners[places], sizes[face_of_triangle] == 4
    triangles[is_half] = _halves(corners[np.repeat(sizes == 4, sizes)].reshape(-1, 4), points)
    is_second_half = is_half & (np.diff(face_of_triangle, prepend=-1) == 0)
    return triangles, np.cumsum(~is_second_half, dtype=np.int32) - 1


def _halves(quads: Indices, points: Points) -> Indices:
    """Split from corner 1 to corner 3, unless that folds the quad over and the other diagonal is inside."""
    a, b, c, d = (points[corner] for corner in quads.T)
    turned = dots_of(cross(b - a, d - a), cross(b - d, c - d)) < 0
    turned[turned] = ~needs_other_diagonal(points[quads[turned]])
    quads[turned] = np.roll(quads[turned], 1, axis=1)
    return quads[:, [[0, 1, 3], [3, 1, 2]]].reshape(-1, 3)


def _corners(faces: object) -> tuple[Integers, Integers]:
    """The corners of all faces, end to end, and how many each face has."""
    expected = "rows of 3 or more vertex indices"
    if isinstance(faces, Sequence):
        sizes = [len(face) if isinstance(face, Sized) else 0 for face in faces]
        if len(set(sizes)) > 1 and min(sizes) >= 3:
            check_size("faces", len(sizes), MAX_FABRIC_FACES)
            corners = as_array("faces", [corner for face in faces for corner in face], "iu", expected)
            if corners.ndim != 1:
                raise ValueError(f"faces must be {expected}")
            return corners, np.array(sizes)
    array = as_array("faces", faces, "iu", expected)
    if not array.size:
        raise MeshError("the mesh is empty: it has no faces")
    if array.ndim != 2 or array.shape[1] < 3:
        raise ValueError(f"faces must have shape (m, 3), (m, 4) or wider, not {array.shape}")
    check_size("faces", len(array), MAX_FABRIC_FACES)
    return array.ravel(), np.full(len(array), array.shape[1])


def z_order(points: Points, counts: Indices) -> NDArray[np.intp]:
    """The first `counts` of each list of points along a Morton curve, with the unused places last."""
    points = points - points.min(axis=1, keepdims=True, initial=np.inf)
    size = points.max(axis=(1, 2), keepdims=True, initial=np.finfo(np.float32).tiny)
    cells = (points * (1023 / size)).astype(np.int64)
    codes = np.where(np.arange(cells.shape[1]) < counts[:, None], 0, 1 << 30)
    for bit in range(10):
        codes += ((cells >> bit) & 1) @ np.array([1, 2, 4]) << 3 * bit
    return np.argsort(codes, axis=1, kind="stable")

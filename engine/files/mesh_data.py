"""A mesh as a file holds it, and what the readers of all formats share."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.errors import MeshError
from treadle.base.hints import Array, Doubles, Integers
from treadle.files.polygons import split_polygons


@dataclass(frozen=True, eq=False)
class MeshData:
    """Triangles over the file's own vertices, in the file's order. UVs have v pointing up."""

    vertices: NDArray[np.float64]  # (n, 3)
    faces: NDArray[np.int64]  # (m, 3)
    uvs: NDArray[np.float32] | None = None  # (n, 2); a vertex on a UV seam gets one of its UVs
    corner_uvs: NDArray[np.float32] | None = None  # (m, 3, 2); only if some vertex has several UVs


def checked_mesh(
    vertices: ArrayLike, faces: ArrayLike, uvs: ArrayLike | None = None, corner_uvs: ArrayLike | None = None
) -> MeshData:
    """Check what a reader found. UVs come per vertex, per corner or not at all."""
    points = np.array(vertices, np.float64).reshape(-1, 3)
    triangles = np.array(faces, np.int64).reshape(-1, 3)
    if not len(triangles):
        raise MeshError("it has no faces")
    check_indices(triangles, len(points))
    _check_finite(points)
    if corner_uvs is None:
        return MeshData(points, triangles, None if uvs is None else np.array(uvs, np.float32))
    per_corner = np.array(corner_uvs, np.float32).reshape(-1, 3, 2)
    per_vertex = np.zeros((len(points), 2), np.float32)
    per_vertex[triangles] = per_corner
    has_seams = not np.array_equal(per_vertex[triangles], per_corner)
    return MeshData(points, triangles, per_vertex, per_corner if has_seams else None)


def polygon_mesh(
    vertices: Array,
    corners: Integers,
    sizes: Integers,
    uvs: Array | None = None,
    corner_uvs: Array | None = None,
    *,
    by_size: bool,
) -> MeshData:
    """As `checked_mesh`, for faces of `sizes` corners each.

    `by_size` puts triangles first, then the quads' first halves, their second halves, and the rest. Each
    format's order is fixed, since results and saved files depend on it.
    """
    points = np.asarray(vertices, np.float64)
    check_indices(corners, len(points))
    _check_finite(points)
    triangles, faces = split_polygons(points, corners, sizes)
    if by_size:
        is_second_half = (sizes[faces] == 4) & (np.diff(faces, prepend=-1) == 0)
        triangles = triangles[np.argsort(2 * np.minimum(sizes[faces], 5) + is_second_half, kind="stable")]
    return checked_mesh(
        points, corners[triangles], uvs, None if corner_uvs is None else corner_uvs[triangles]
    )


def _check_finite(points: Doubles) -> None:
    finite = np.isfinite(points).all(axis=1)
    if not finite.all():
        raise MeshError(f"vertex {finite.argmin()} (counting from 0) is not finite")


def check_indices(indices: Integers, vertex_count: int) -> None:
    outside = indices[(indices < 0) | (indices >= vertex_count)]
    if outside.size:
        raise MeshError(f"a face's index {outside[0]} is out of range for {vertex_count} vertices")


def unknown_name(name: str, names: Collection[str]) -> MeshError:
    known = f"choose from {', '.join(names)}" if names else "it names no meshes"
    return MeshError(f"it has no mesh named {name!r}; {known}")

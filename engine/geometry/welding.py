"""Finds the vertices of a mesh that coincide, and the faces that repeat."""

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import lengths_of
from treadle.base.hints import Mask
from treadle.base.limits import MIN_MESH_SIZE
from treadle.device.cpu.library import call_with_arrays
from treadle.geometry.meshes import Indices, Points

WELD_SHARE_OF_SIZE = 1e-5
WELD_SHARE_OF_EDGE = 1e-2


def at(points: Points, indices: Indices) -> Points:
    """`points[indices]`, several times faster."""
    return np.take(points, indices, axis=0)


def edge_lengths(points: Points, triangles: Indices) -> Points:
    """Column k is the edge from corner k to the next."""
    a, b, c = (at(points, corner) for corner in triangles.T)
    return np.stack([lengths_of(a - b), lengths_of(b - c), lengths_of(c - a)], axis=1)


def checked_size(vertices: Points) -> float:
    size = float(lengths_of(np.ptp(vertices, axis=0)))
    if size < MIN_MESH_SIZE:
        raise MeshError(f"the mesh is {size:g} m across; the least is {MIN_MESH_SIZE:g} m")
    return size


def find_twins(vertices: Points, triangles: Indices, size: float) -> Indices:
    """For each vertex, the first one that coincides with it."""
    twins, distance = np.empty(len(vertices), np.int32), _weld_distance(vertices, triangles, size)
    call_with_arrays("find_twins", np.ascontiguousarray(vertices, np.float64), len(vertices), distance, twins)
    return twins


def _weld_distance(vertices: Points, triangles: Indices, size: float) -> float:
    """Returns a distance above the rounding in a text file, and well below the edges of a fine mesh."""
    typical_edge = float(np.median(edge_lengths(vertices, triangles[:: 1 + len(triangles) // 10_000])))
    return max(min(WELD_SHARE_OF_SIZE * size, WELD_SHARE_OF_EDGE * typical_edge), 1e-9 * size)


def first_of_their_kind(faces: Indices) -> Mask:
    corners = np.sort(faces, axis=1)
    # Repeats are rare, so only the faces whose checksums repeat are compared in full.
    factors = np.uint64(0x9E3779B97F4A7C15) ** np.arange(corners.shape[1], dtype=np.uint64)
    checksums = corners.astype(np.uint64) @ factors
    ordered = np.sort(checksums)
    suspects = np.flatnonzero(np.isin(checksums, ordered[1:][ordered[1:] == ordered[:-1]]))
    order = suspects[np.lexsort(corners[suspects].T)]
    first = np.ones(len(faces), bool)
    first[order[1:]] = (corners[order[1:]] != corners[order[:-1]]).any(axis=1)
    return first

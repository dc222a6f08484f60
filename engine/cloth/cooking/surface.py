"""Cleans a mesh: welds its seams, and drops degenerate and duplicate faces."""

from dataclasses import dataclass

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import lengths_of
from treadle.base.hints import Mask
from treadle.base.limits import MIN_MESH_SIZE
from treadle.cloth.cooking.native import find_twins
from treadle.geometry.meshes import Indices, Points

WELD_SHARE_OF_SIZE = 1e-5
WELD_SHARE_OF_EDGE = 1e-2
FLATTEST_TRIANGLE = 1e-6  # height over longest edge


@dataclass(frozen=True)
class Surface:
    points: Points  # a row per particle
    triangles: Indices  # of particles
    areas: Points
    kept: Mask  # which of the input triangles remain
    degenerate: int
    particle_of_vertex: Indices
    vertex_of_particle: Indices


def at(points: Points, indices: Indices) -> Points:
    """`points[indices]`, several times faster."""
    return np.take(points, indices, axis=0)


def edge_lengths(points: Points, triangles: Indices) -> Points:
    """Column k is the edge from corner k to the next."""
    a, b, c = (at(points, corner) for corner in triangles.T)
    return np.stack([lengths_of(a - b), lengths_of(b - c), lengths_of(c - a)], axis=1)


def clean(vertices: Points, triangles: Indices, faces: Indices, weld: bool) -> Surface:
    """`faces` has the input face of each triangle."""
    size = float(lengths_of(np.ptp(vertices, axis=0)))
    if size < MIN_MESH_SIZE:
        raise MeshError(f"the mesh is {size:g} m across; the least is {MIN_MESH_SIZE:g} m")
    own = np.arange(len(vertices), dtype=np.int32)
    twins = find_twins(vertices, _weld_distance(vertices, triangles, size)) if weld else own
    particle_of_vertex = (np.cumsum(twins == own, dtype=np.int32) - 1)[twins]
    vertex_of_particle = own[twins == own]
    points, triangles = vertices[vertex_of_particle], particle_of_vertex[triangles]

    a, b, c = (at(points, corner) for corner in triangles.T)
    areas = lengths_of(np.cross(b - a, c - a)) / 2
    solid = 2 * areas > FLATTEST_TRIANGLE * edge_lengths(points, triangles).max(axis=1) ** 2
    kept = solid & _first_of_their_kind(triangles)
    # The two sides of a double-sided quad may have been split along different diagonals.
    halves = np.flatnonzero(faces[1:] == faces[:-1])
    repeats = halves[~_first_of_their_kind(np.column_stack([triangles[halves], triangles[halves + 1, 2]]))]
    kept[repeats] = kept[repeats + 1] = False
    if not kept.any():
        raise MeshError(f"none of the mesh's {len(triangles):,} triangles has any area")
    degenerate = int(np.count_nonzero(~solid))
    return Surface(
        points, triangles[kept], areas[kept], kept, degenerate, particle_of_vertex, vertex_of_particle
    )


def _weld_distance(vertices: Points, triangles: Indices, size: float) -> float:
    """Returns a distance above the rounding in a text file, and well below the edges of a fine mesh."""
    typical_edge = float(np.median(edge_lengths(vertices, triangles[:: 1 + len(triangles) // 10_000])))
    return max(min(WELD_SHARE_OF_SIZE * size, WELD_SHARE_OF_EDGE * typical_edge), 1e-9 * size)


def _first_of_their_kind(faces: Indices) -> Mask:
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

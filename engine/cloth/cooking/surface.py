"""Cleans a mesh: welds its seams, and drops degenerate and duplicate faces."""

from dataclasses import dataclass

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import lengths_of
from treadle.base.hints import Mask
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.welding import at, checked_size, edge_lengths, find_twins, first_of_their_kind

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


def clean(vertices: Points, triangles: Indices, faces: Indices, weld: bool) -> Surface:
    """`faces` has the input face of each triangle."""
    size = checked_size(vertices)
    own = np.arange(len(vertices), dtype=np.int32)
    twins = find_twins(vertices, triangles, size) if weld else own
    particle_of_vertex = (np.cumsum(twins == own, dtype=np.int32) - 1)[twins]
    vertex_of_particle = own[twins == own]
    points, triangles = vertices[vertex_of_particle], particle_of_vertex[triangles]

    a, b, c = (at(points, corner) for corner in triangles.T)
    areas = lengths_of(np.cross(b - a, c - a)) / 2
    solid = 2 * areas > FLATTEST_TRIANGLE * edge_lengths(points, triangles).max(axis=1) ** 2
    kept = solid & first_of_their_kind(triangles)
    # The two sides of a double-sided quad may have been split along different diagonals.
    halves = np.flatnonzero(faces[1:] == faces[:-1])
    repeats = halves[~first_of_their_kind(np.column_stack([triangles[halves], triangles[halves + 1, 2]]))]
    kept[repeats] = kept[repeats + 1] = False
    if not kept.any():
        raise MeshError(f"none of the mesh's {len(triangles):,} triangles has any area")
    degenerate = int(np.count_nonzero(~solid))
    return Surface(
        points, triangles[kept], areas[kept], kept, degenerate, particle_of_vertex, vertex_of_particle
    )

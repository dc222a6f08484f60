"""From a garment as it is drawn to a mesh that simulates well."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.errors import MeshError
from treadle.base.exact import lengths_of
from treadle.base.limits import MAX_FABRIC_VERTICES, MAX_LENGTH, MIN_MESH_SIZE
from treadle.device.cpu.library import call_with_arrays
from treadle.device.inputs import as_float
from treadle.geometry.meshes import Indices, Points, checked_vertices, triangulate
from treadle.geometry.welding import at, checked_size, edge_lengths, find_twins, first_of_their_kind

AREA_OF_VERTEX = 0.75  # in spacings squared: a little less than among equilateral triangles


def simulation_mesh(
    vertices: ArrayLike, triangles: ArrayLike | Sequence[Sequence[int]], spacing: float
) -> tuple[Points, Indices]:
    """One welded, consistently wound sheet for each piece of a garment, with edges about `spacing` long."""
    spacing = as_float("spacing", spacing, MIN_MESH_SIZE, MAX_LENGTH)
    points = checked_vertices(vertices)
    faces, _ = triangulate(triangles, points)
    size = checked_size(points)
    faces = find_twins(points, faces, size)[faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1) & first_of_their_kind(faces)]
    _check_work(points, faces, spacing)

    sheet, counts = np.zeros(1, np.uintp), np.zeros(2, np.int32)
    call_with_arrays(
        "remesh",
        np.ascontiguousarray(points),
        len(points),
        faces,
        len(faces),
        min(spacing, size),
        sheet,
        counts,
    )
    made, sources = np.empty((counts[0], 3)), np.empty(counts[0], np.int32)
    corners = np.empty((counts[1], 3), np.int32)
    call_with_arrays("take_sheet", sheet, made, sources, corners)
    keys = np.where(sources < 0, np.arange(len(made)), len(made) + sources)
    _, kept, stitched = np.unique(keys, return_index=True, return_inverse=True)
    return made[kept], stitched.astype(np.int32)[corners]


def _check_work(points: Points, faces: Indices, spacing: float) -> None:
    a, b, c = (at(points, corner) for corner in faces.T)
    area = float(lengths_of(np.cross(b - a, c - a)).sum()) / 2
    if not area:
        raise MeshError("none of the mesh's triangles has any area")
    # A long, thin triangle needs vertices along it, however little area it has.
    along_edges = float(np.floor(edge_lengths(points, faces) / spacing).sum()) / 2
    count = max(area / (AREA_OF_VERTEX * spacing * spacing), along_edges)
    if count > MAX_FABRIC_VERTICES:
        raise MeshError(
            f"a spacing of {spacing:g} m needs about {count:,.0f} vertices, and a fabric may have at most "
            f"{MAX_FABRIC_VERTICES:,}: use a larger spacing, or check the mesh's scale"
        )

"""From any surface mesh to the cells that move it, and the hide that collides for it."""

import math
from typing import NamedTuple

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Doubles
from treadle.device.cpu.library import call_with_arrays
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.welding import checked_size, find_twins, first_of_their_kind
from treadle.soft.grid import USUAL_CELLS, Grid, fit_grid

LEAST_FILL = 0.01  # of a cell, which keeps a limb that is thinner than a voxel in one piece
LEAST_VOLUME = 1e-3  # of a cell, for each cell
FURTHEST_CENTRE = 0.25  # from a cell's middle; beyond it, the far nodes would be too light for the substep
VARIANCES = 2e-4, 0.14


class Cage(NamedTuple):
    """Lengths are in the grid's cells."""

    grid: Grid
    corners: Indices  # (cells, 8): nodes, with x changing fastest
    fills: Doubles
    centres: Doubles  # of each cell's material, from its first corner
    variances: Doubles
    nodes: Doubles
    points: Doubles  # the vertices, and then the hide's
    cells: Indices  # of the points
    hide_faces: Indices
    depths: Doubles  # of the body beneath each of those

    @property
    def volume(self) -> float:
        return math.fsum(self.fills) * math.prod(self.grid.sides.tolist())


def cook_cage(vertices: Points, triangles: Indices, resolution: int | None) -> Cage:
    faces = find_twins(vertices, triangles, checked_size(vertices))[triangles]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1) & first_of_their_kind(faces)]
    if not len(faces):
        raise MeshError("none of the mesh's triangles has any area")
    cage = _cut(vertices, faces, fit_grid(vertices, faces, resolution))
    if resolution is None and len(cage.corners) < 0.7 * USUAL_CELLS:
        # Only now is the volume known.
        grid = fit_grid(vertices, faces, None, cage.volume * len(cage.corners) / math.fsum(cage.fills))
        if (grid.size != cage.grid.size).any():
            cage = _cut(vertices, faces, grid)
    return cage


def _cut(vertices: Points, faces: Indices, grid: Grid) -> Cage:
    points = grid.in_cells(vertices)
    on_mesh = _onto_mesh(points, faces)
    cooked, counts = np.zeros(1, np.uintp), np.zeros(4, np.int32)
    try:
        call_with_arrays("cook_cage", points, len(points), faces, len(faces), grid.size, cooked, counts)
        corners, moments = np.empty((counts[0], 8), np.int32), np.empty((counts[0], 7))
        nodes, hide = np.empty((counts[1], 3), np.int32), np.empty((counts[2], 3))
        hide_faces, depths = np.empty((counts[3], 3), np.int32), np.empty(counts[3])
        call_with_arrays("read_cage", cooked, corners, moments, nodes, hide, hide_faces, depths)
        cells = np.empty(len(points) + len(hide), np.int32)
        call_with_arrays("find_cells", cooked, np.concatenate([on_mesh, hide]), len(cells), cells)
    finally:
        call_with_arrays("free_cage", cooked)
    shapes = _cell_shapes(moments, nodes[corners[:, 0]])
    return Cage(
        grid, corners, *shapes, nodes.astype(float), np.concatenate([points, hide]), cells, hide_faces, depths
    )


def _onto_mesh(points: Points, faces: Indices) -> Points:
    """A vertex that no face uses rides with the nearest face."""
    is_loose = np.bincount(faces.ravel(), minlength=len(points)) == 0
    placed = points.copy()
    if is_loose.any():
        nearest, weights, _ = nearest_on_mesh(points[is_loose], points, faces)
        a, b, c = (points[faces[nearest, corner]] * weights[:, corner, None] for corner in range(3))
        placed[is_loose] = a + b + c
    return placed


def _cell_shapes(moments: Doubles, places: Indices) -> tuple[Doubles, Doubles, Doubles]:
    """Each cell's fill, and its material's centre and variance."""
    volumes = moments[:, 0]
    total = math.fsum(volumes)
    if total < LEAST_VOLUME * len(volumes):
        raise MeshError("the mesh encloses no volume: close it, give it a thickness, or make it a cloth")
    is_known = volumes[:, None] > LEAST_FILL / 10
    per_volume = 1 / np.where(is_known, volumes[:, None], 1)
    centres = moments[:, 1:4] * per_volume
    variances = np.where(is_known, moments[:, 4:] * per_volume - centres * centres, 0)
    centres = np.where(is_known, centres - places, 0.5).clip(0.5 - FURTHEST_CENTRE, 0.5 + FURTHEST_CENTRE)
    fills = np.maximum(volumes, LEAST_FILL)
    return fills * (total / math.fsum(fills)), centres, variances.clip(*VARIANCES)

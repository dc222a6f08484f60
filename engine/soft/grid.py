"""The grid of cells that a soft body's cage is cut from."""

import math
from typing import NamedTuple

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import dots_of, lengths_of, principal_axes, product, roots_of
from treadle.base.hints import Doubles
from treadle.base.rotations import cross
from treadle.geometry.meshes import Indices, Points

MAX_RESOLUTION = 256
MAX_GRID_CELLS = 2**19
USUAL_CELLS = 300
MOST_USUAL_RESOLUTION = 40
THINNEST_CELL = 0.5  # of the spacing; a thinner one would need more substeps
FLAT = 1e-4  # of the longest side
WORTH_TURNING = 0.7  # of the upright box's volume


class Grid(NamedTuple):
    axes: Doubles  # (3, 3), as rows
    low: Doubles  # along those
    sides: Doubles  # of a cell
    size: Indices

    def in_cells(self, points: Points) -> Points:
        return np.ascontiguousarray((dots_of(points[:, None], self.axes) - self.low) / self.sides)

    def in_space(self, cells: Points) -> Points:
        return np.asarray(product(cells * self.sides + self.low, self.axes))


def fit_grid(points: Points, triangles: Indices, resolution: int | None, volume: float | None = None) -> Grid:
    """It fits the mesh's box exactly, so a beam fills its cells. `volume` is the box's by default."""
    corners = points[triangles]
    used = points[np.unique(triangles)]
    axes = _tightest_axes(corners, used)
    along = dots_of(used[:, None], axes)
    low, extent = along.min(axis=0), np.ptp(along, axis=0)
    longest = float(extent.max())
    if extent.min() <= FLAT * longest:
        raise MeshError("the mesh is flat, so it has no volume: give it a thickness, or make it a cloth")
    if resolution is None:
        spacing = float(roots_of(np.array((volume or math.prod(extent)) / USUAL_CELLS), np.array(3)))
        resolution = min(round(longest / spacing), MOST_USUAL_RESOLUTION)
    spacing = longest / resolution
    size = np.maximum(1, np.floor(extent / spacing + 0.5)).astype(np.int32)
    if (count := math.prod(size.tolist())) > MAX_GRID_CELLS:
        raise MeshError(
            f"a resolution of {resolution} needs a grid of {count:,} cells; the most is {MAX_GRID_CELLS:,}"
        )
    sides = np.maximum(extent / size, THINNEST_CELL * spacing)
    return Grid(axes, low - (sides * size - extent) / 2, sides, size)


def _tightest_axes(corners: Points, points: Points) -> Doubles:
    """The world's, the surface's principal ones, or those of its largest face, which suit a turned cube."""
    corners = corners - points[0]
    edges = np.roll(corners, -1, axis=1) - corners
    normals = cross(edges[:, 0], edges[:, 1])
    areas = lengths_of(normals)
    if not areas.any():
        raise MeshError("none of the mesh's triangles has any area")
    choices = [np.eye(3), _principal(corners, areas / math.fsum(areas))]
    face = int(areas.argmax())
    for edge in edges[face]:
        normal, side = normals[face] / areas[face], edge / lengths_of(edge)
        choices.append(np.array([side, cross(normal, side), normal]))
    volumes = [math.prod(np.ptp(dots_of(points[:, None], axes), axis=0)) for axes in choices]
    best = int(np.argmin(volumes))
    return choices[best if volumes[best] < WORTH_TURNING * volumes[0] else 0]


def _principal(corners: Points, shares: Doubles) -> Doubles:
    middles = (corners + np.roll(corners, 1, axis=1)).reshape(-1, 3) / 2  # they integrate squares exactly
    weights = np.repeat(shares / 3, 3)
    arms = middles - weighted_sums(middles, weights)
    axes = principal_axes(second_moments(arms, weights))[1]
    return np.array([axes[0], axes[1], cross(axes[0], axes[1])])


def weighted_sums(rows: Doubles, weights: Doubles) -> Doubles:
    """In the rows' order, on every platform."""
    return np.asarray(np.cumsum(rows * weights[:, None], axis=0)[-1])


def second_moments(arms: Points, weights: Doubles) -> Doubles:
    return np.array([weighted_sums(arms, weights * column) for column in arms.T])

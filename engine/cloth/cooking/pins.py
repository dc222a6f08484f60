"""Turns the `pinned` argument into a mask of particles."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_choice
from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Mask
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import find_pieces
from treadle.device.inputs import as_array, as_indices
from treadle.geometry.meshes import Indices, Points

Pins = ArrayLike | Iterable[int] | str | None

SIDES = {"top": (1, 1), "bottom": (1, -1), "left": (0, -1), "right": (0, 1), "front": (2, 1), "back": (2, -1)}
# Fractions of a piece's extent.
FLAT = 1e-4
BOUNDARY_DEPTH = 0.1
OUTERMOST_DEPTH = 0.05


def find_pins(
    pinned: object, points: Points, particle_of_vertex: Indices, half_edges: Callable[[], HalfEdges]
) -> Mask:
    """`half_edges` is slow, so it is called only when `pinned` names a side."""
    if isinstance(pinned, str):
        side, mesh = as_choice("pinned", pinned, SIDES), half_edges()
        return _side(side, points, mesh, find_pieces(mesh.edges(), len(points)))
    return particle_mask("pinned", () if pinned is None else pinned, particle_of_vertex, len(points))


def particle_mask(name: str, vertices: object, particle_of_vertex: Indices, particle_count: int) -> Mask:
    """The particles of some vertices, given as indices or as a mask."""
    mask = np.zeros(particle_count, bool)
    mask[particle_of_vertex[_picked(name, vertices, len(particle_of_vertex))]] = True
    return mask


def _picked(name: str, value: object, count: int) -> Mask | Indices:
    if isinstance(value, Iterable) and not isinstance(value, np.ndarray):
        value = list(value)
    array = as_array(name, value, "iub", "vertex indices or a mask")
    if array.dtype != bool:
        if array.shape == (count,) and np.isin(array, (0, 1)).all():
            raise ValueError(f"{name} looks like a mask of 0 and 1, but numbers are indices: pass booleans")
        return as_indices(name, array, count)
    if array.shape != (count,):
        raise ValueError(f"{name} must have one flag for each of {count:,} vertices, not shape {array.shape}")
    return array


def _side(side: str, points: Points, mesh: HalfEdges, pieces: Indices) -> Mask:
    """Selects that side of each piece: its boundary there, like a waistband, or else its outermost points."""
    heights = _heights(side, points, pieces)
    depths, extents = _depths(heights, pieces)
    boundary = np.flatnonzero(mesh.hinge_counts == 0)
    tail, head, apex = mesh.tail[boundary], mesh.head[boundary], mesh.apex[boundary]
    along = points[head] - points[tail]
    along /= lengths_of(along)[:, None]
    slope = (heights[head] - heights[tail]) / lengths_of(points[head] - points[tail])
    # How far the face's third corner is above the nearest point of the edge's line.
    rise = heights[apex] - heights[tail] - slope * dots_of(points[apex] - points[tail], along)
    near = np.maximum(depths[tail], depths[head]) <= BOUNDARY_DEPTH * extents[tail]
    facing = near & (np.abs(slope) < np.sqrt(0.5)) & (rise < 0)

    mask = np.zeros(len(points), bool)
    mask[tail[facing]] = mask[head[facing]] = True
    outermost = depths <= FLAT * extents
    ends_in_boundary = np.bincount(pieces[mask & outermost], minlength=len(points))[pieces] > 0
    mask |= ~ends_in_boundary & (depths <= OUTERMOST_DEPTH * extents)
    return mask


def _heights(side: str, points: Points, pieces: Indices) -> Points:
    """Returns each point's coordinate towards `side`.

    A piece that is flat along that axis uses -z instead, or -y if the axis is z.
    """
    axis, sign = SIDES[side]
    extents = np.stack([_depths(points[:, column], pieces)[1] for column in range(3)], axis=1)
    flat = extents[:, axis] <= FLAT * extents.max(axis=1)
    instead = -points[:, 1] if axis == 2 else -points[:, 2]
    return sign * np.where(flat, instead, points[:, axis])


def _depths(heights: Points, pieces: Indices) -> tuple[Points, Points]:
    """How far each point is below the highest of its piece, and the most that any point of that piece is."""
    highest, deepest = np.full(len(heights), -np.inf), np.zeros(len(heights))
    np.maximum.at(highest, pieces, heights)
    depths = highest[pieces] - heights
    np.maximum.at(deepest, pieces, depths)
    return depths, deepest[pieces]

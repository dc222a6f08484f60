"""Samples the signed distance to a mesh on a grid around it."""

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Floats
from treadle.base.limits import MIN_MESH_SIZE
from treadle.device.cpu.library import call_with_arrays
from treadle.geometry.meshes import Indices, Points

MARGIN_SHARE_OF_SIZE = 0.1
MARGIN_CELLS = 3
MIN_RESOLUTION = 16
LEAST_ENCLOSURE = 0.75  # the winding number is 1 in a solid, and up to 0.5 beside a flat sheet


def sample_distances(points: Points, triangles: Indices, resolution: int) -> tuple[Floats, Floats, Floats]:
    """Returns the samples, and the positions of the first and the last."""
    corners = np.ascontiguousarray(points[triangles], np.float64)
    shape, low, high = _grid_around(corners.reshape(-1, 3), resolution)
    origin = low.astype(np.float64)
    spacing = (high - origin) / (shape - 1)
    values, enclosure = np.empty(tuple(shape), np.float32), np.empty(1)
    call_with_arrays("sample_distances", corners, len(corners), origin, spacing, shape, values, enclosure)
    if enclosure[0] < LEAST_ENCLOSURE:
        raise MeshError(
            "the mesh encloses nothing: it is an open sheet, or is thinner than the "
            f"{spacing[0]:.3g} m between samples and needs a higher resolution"
        )
    return values, low, high


def _grid_around(points: Points, resolution: int) -> tuple[Indices, Floats, Floats]:
    extent = np.ptp(points, axis=0)
    size, cells = float(extent.max()), resolution - 1
    if size < MIN_MESH_SIZE:
        raise MeshError(f"the mesh is {size:g} m across; the least is {MIN_MESH_SIZE:g} m")
    cell = size * max((1 + 2 * MARGIN_SHARE_OF_SIZE) / cells, 1 / (cells - 2 * MARGIN_CELLS))
    if cell < np.spacing(np.float32(np.abs(points).max())):
        raise MeshError(f"the mesh is too far from the origin for samples {cell:.3g} m apart: move it nearer")
    shape = resolution - np.floor((size - extent) / cell).astype(np.int32)
    centre, reach = points.min(axis=0) + extent / 2, cell * (shape - 1) / 2
    return shape, (centre - reach).astype(np.float32), (centre + reach).astype(np.float32)

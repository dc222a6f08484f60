"""From a mesh's triangles to a tree over them, with the edges marked that bodies may catch on."""

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array
from treadle.geometry.layout import GENTLEST_RIDGE, RIDGE_BITS, SHARPEST_RIDGE, ShapeKind
from treadle.geometry.meshes import z_order
from treadle.geometry.records import Geometry, box_tree

GENTLEST_FOLD = 5e-5  # radians: forty such folds under a 4 m box rise by 1 mm
WELD_SHARE = 1e-6  # of the mesh's size


def mesh_geometry(vertices: Array, triangles: Array) -> Geometry:
    corners = vertices[triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = lengths_of(normals)
    kept = np.flatnonzero(areas > 1e-7 * np.square(np.ptp(corners, axis=1)).sum(axis=1))
    if not len(kept):
        raise MeshError("the mesh has no triangle with any area")
    kept = kept[z_order(corners[None, kept].mean(axis=2), np.array([len(kept)]))[0]]
    corners = corners[kept]
    bounds = np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])
    outer = float(lengths_of(corners).max())
    ridges, is_flat = _edges(corners, normals[kept] / areas[kept, None], bounds)
    # As the kernels read them, so that they are held once.
    rows = np.column_stack([corners.reshape(-1, 3), ridges]).astype(np.float32)
    return Geometry(
        ShapeKind.MESH,
        bounds,
        outer=outer,
        vertices=rows,
        boxes=box_tree(corners.min(axis=1), corners.max(axis=1), is_flat),
    )


def _edges(corners: Array, normals: Array, bounds: Array) -> tuple[Array, Array]:
    """Each edge's ridges, as kernels/geometry/mesh_triangle.h has them, and which triangles lie in a flat.

    Seams are welded first, and winding may differ between neighbours.
    """
    cell = WELD_SHARE * np.ptp(bounds, axis=0).max()
    cells = np.rint((corners.reshape(-1, 3) - bounds[0]) / cell).astype(np.int64)
    starts = np.unique(cells @ np.array([1 << 40, 1 << 20, 1]), return_inverse=True)[1].reshape(-1, 3)
    ends = np.roll(starts, -1, axis=1)
    keys = (np.minimum(starts, ends).astype(np.int64) << 32 | np.maximum(starts, ends)).ravel()
    inward = np.cross(normals[:, None], np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)
    inward /= lengths_of(inward)[..., None]

    falls, order = np.full((2, len(keys)), SHARPEST_RIDGE), np.argsort(keys, kind="stable")
    goes_on = np.zeros(len(keys), bool)
    for distance in range(1, 4):  # a wall that stands on a floor makes three at an edge
        pairs = np.stack([order[:-distance], order[distance:]])
        pairs = pairs[:, keys[pairs[0]] == keys[pairs[1]]]
        for own, other in (pairs, pairs[::-1]):
            rise = dots_of(inward[other], normals[own // 3])
            folded = dots_of(inward[other], inward[own])
            is_twin = folded > 1 - GENTLEST_RIDGE * GENTLEST_RIDGE / 2
            fall = np.where(is_twin, 1, np.sqrt(np.clip(0.5 + 0.5 * folded, 0, 1))) * SHARPEST_RIDGE
            is_ridge = np.stack([rise < -GENTLEST_RIDGE, rise > GENTLEST_RIDGE]) | is_twin
            falls[:, own] = np.minimum(falls[:, own], np.ceil(fall) * is_ridge)
            goes_on[own] |= (np.abs(rise) < GENTLEST_FOLD) & (folded < 0)
    return falls[0] | falls[1] << RIDGE_BITS, np.asarray(goes_on.reshape(-1, 3).all(axis=1))

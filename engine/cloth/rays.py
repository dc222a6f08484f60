"""Casts rays at the triangles of a finished frame, on the host."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import read_only
from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_LENGTH
from treadle.base.structs import VEC3
from treadle.cloth.cooking.clusters import near_ones_together
from treadle.cloth.fabric import Fabric
from treadle.device.cpu.library import call_with_arrays
from treadle.device.inputs import as_float, as_floats

FIELDS = [("triangle", np.int32), ("distance", np.float32), ("point", VEC3), ("normal", VEC3)]
CLOTH_HIT, BATCH_HIT = np.dtype(FIELDS), np.dtype([("cloth", np.int32), *FIELDS])

_ORDERS: WeakKeyDictionary[Fabric, tuple[Array, Array]] = WeakKeyDictionary()


def cast_rays(
    fabric: Fabric,
    positions: Array,
    poses: Records,
    origins: ArrayLike,
    directions: ArrayLike,
    max_distance: float,
    names_cloth: bool,
) -> Records:
    """`positions` and `poses` have a row for each cloth."""
    starts, units = _checked_rays(origins, directions)
    reach = min(as_float("max_distance", max_distance, 0, math.inf), MAX_LENGTH)
    leading, count = starts.shape[:-1], starts.size // 3
    order, triangles = _ordered_triangles(fabric)
    found = np.full((*leading, 2), -1, np.int32)
    distances, normals = np.full(leading, reach, np.float32), np.zeros((*leading, 3), np.float32)
    call_with_arrays(
        "cast_rays_at_cloths",
        *(np.ascontiguousarray(positions, np.float32), positions.shape[1]),
        *(poses["origin"].astype(np.float64, "C"), poses["rotation"].astype(np.float32, "C"), len(poses)),
        *(triangles, len(triangles)),
        *(starts.astype(np.float64, "C"), units.astype(np.float32, "C"), count),
        *(found, distances, normals),
    )
    hits, is_hit = np.zeros(leading, BATCH_HIT if names_cloth else CLOTH_HIT), found[..., 0] >= 0
    if names_cloth:
        hits["cloth"] = found[..., 0]
    hits["triangle"] = np.where(is_hit, order[found[..., 1]], -1)
    hits["distance"] = np.where(is_hit, distances, np.inf)
    hits["point"], hits["normal"] = starts + units * (distances * is_hit)[..., None], normals
    return read_only(hits)


def nearest_hits(by_cloth: Sequence[Records]) -> Records:
    """Of a batch whose cloths were each cast at alone."""
    hits = np.stack(by_cloth)
    nearest = hits["distance"].argmin(axis=0)
    hits = np.take_along_axis(hits, nearest[None], axis=0).reshape(nearest.shape)
    hits["cloth"] = np.where(hits["cloth"] < 0, -1, nearest)
    return read_only(hits)


def _checked_rays(origins: ArrayLike, directions: ArrayLike) -> tuple[Array, Array]:
    """Of one shape, and with directions of unit length. Each argument is one value or one for each ray."""
    starts = as_floats("origins", origins, -MAX_LENGTH, MAX_LENGTH)
    along = as_floats("directions", directions, -MAX_LENGTH, MAX_LENGTH)
    leading = starts.shape[:1] if starts.ndim > 1 else along.shape[:1] if along.ndim > 1 else ()
    for name, array in ("origins", starts), ("directions", along):
        if array.shape not in ((3,), (*leading, 3)):
            raise ValueError(
                f"{name} must be three numbers, or three for each ray, not of shape {array.shape}"
            )
    largest = np.abs(along).max(axis=-1, keepdims=True)
    if not largest.all():
        raise ValueError("directions must not be zero")
    along = along / largest  # or the square of a short one would vanish
    along = along / np.expand_dims(lengths_of(along), -1)
    return np.broadcast_to(starts, (*leading, 3)), np.broadcast_to(along, (*leading, 3))


def _ordered_triangles(fabric: Fabric) -> tuple[Array, Array]:
    """Their numbers and their corners, in the order that suits a tree."""
    if fabric not in _ORDERS:
        order = near_ones_together(fabric.vertices.astype(np.float64), fabric.triangles)
        _ORDERS[fabric] = order, np.ascontiguousarray(fabric.triangles[order], np.int32)
    return _ORDERS[fabric]

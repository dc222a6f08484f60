"""Turns cloths into triangles that are ready to draw."""

import numpy as np

from treadle.base.hints import Floats
from treadle.geometry.models import face_normals, unit
from treadle.geometry.shading import sums_by
from treadle.pictures.shot import Indices

_CREASE_COSINE = 0.5


def simplified(rest: Floats, triangles: Indices, limit: int) -> tuple[Indices, Indices]:
    """About `limit` vertices at most, spread evenly over the surface, and triangles that index them."""
    if len(rest) <= limit:
        return np.arange(len(rest)), triangles
    area = np.linalg.norm(face_normals(rest[triangles]), axis=1).sum(dtype=np.float64) / 2
    cells = np.rint((rest - rest.min(axis=0)) / np.sqrt(area / limit)).astype(np.int64)
    _, cell = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)
    centres = _sum_by(cell, rest, cell.max() + 1) / np.bincount(cell)[:, None]
    order = np.lexsort((np.linalg.norm(rest - centres[cell], axis=1), cell))
    kept = order[np.flatnonzero(np.diff(cell[order], prepend=-1))]
    merged = cell[triangles]
    return kept, merged[(merged != np.roll(merged, 1, axis=1)).all(axis=1)]


def subdivided(corners: Floats) -> Floats:
    """Splits each (3, 3) triangle into four."""
    points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
    return points[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3, 3)


def corner_normals(positions: Floats, triangles: Indices) -> Floats:
    """Returns (m, 3, 3) smooth normals. At a sharp crease, the face's own normal is used."""
    faces = unit(face_normals(positions[triangles]))
    smooth = unit(_sum_by(triangles.reshape(-1), np.repeat(faces, 3, axis=0), len(positions)))[triangles]
    agreement = np.einsum("mci,mi->mc", smooth, faces)[..., None]
    return unit(smooth + 2 * np.maximum(_CREASE_COSINE - agreement, 0) * faces[:, None])


def _sum_by(groups: Indices, vectors: Floats, count: int) -> Floats:
    return sums_by(groups, vectors, count).astype(np.float32)

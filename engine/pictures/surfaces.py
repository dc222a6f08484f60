"""Turns cloths and colliders into triangles that are ready to draw."""

import numpy as np

from treadle.pictures.shot import Floats, Indices, unit

_RINGS, _SEGMENTS = 24, 32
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
    """Each (3, 3) triangle as four."""
    points = np.concatenate([corners, (corners + np.roll(corners, -1, axis=1)) / 2], axis=1)
    return points[:, [0, 3, 5, 3, 1, 4, 5, 4, 2, 3, 4, 5]].reshape(-1, 3, 3)


def face_normals(corners: Floats) -> Floats:
    """Normals whose lengths are twice the triangles' areas."""
    return np.cross(corners[..., 1, :] - corners[..., 0, :], corners[..., 2, :] - corners[..., 0, :])


def corner_normals(positions: Floats, triangles: Indices) -> Floats:
    """(m, 3, 3) smooth normals, which give way to the face's own at a sharp crease."""
    faces = unit(face_normals(positions[triangles]))
    smooth = unit(_sum_by(triangles.reshape(-1), np.repeat(faces, 3, axis=0), len(positions)))[triangles]
    agreement = np.einsum("mci,mi->mc", smooth, faces)[..., None]
    return unit(smooth + 2 * np.maximum(_CREASE_COSINE - agreement, 0) * faces[:, None])


def capsule_surfaces(capsules: Floats) -> tuple[Floats, Floats]:
    """The corners and corner normals of (k, 2, 4) tapered capsules."""
    centres, radii = capsules[..., :3], capsules[..., 3]
    offset = centres[:, 1] - centres[:, 0]
    length = np.linalg.norm(offset, axis=1)
    axis = np.where(length[:, None] > 0, unit(offset), np.array([0, 1, 0], np.float32))
    across = unit(np.cross(axis, np.eye(3, dtype=np.float32)[np.abs(axis).argmin(axis=1)]))
    frames = np.stack([across, np.cross(axis, across), axis], axis=1)

    # The cone touches both spheres at one latitude: the first is drawn below it and the second above.
    taper = np.divide(radii[:, 0] - radii[:, 1], length, out=np.zeros_like(length), where=length > 0)
    touch = np.arcsin(taper.clip(-1, 1))
    pole = np.full_like(touch, np.pi / 2)
    arcs = (-pole, touch), (touch, pole)
    latitude = np.hstack([np.linspace(low, high, _RINGS // 2, axis=1) for low, high in arcs])[..., None]
    longitude = np.linspace(0, 2 * np.pi, _SEGMENTS, endpoint=False)
    local = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)
    normals = (np.stack(np.broadcast_arrays(*local), axis=-1) @ frames[:, None]).astype(np.float32)
    balls = capsules.repeat(_RINGS // 2, axis=1)[:, :, None]
    points = balls[..., :3] + balls[..., 3:] * normals

    grid = np.arange(_RINGS * _SEGMENTS).reshape(_RINGS, _SEGMENTS)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[:-1], beside[1:], grid[1:]], axis=-1)
    ring, segment = np.divmod(quads.reshape(-1, 3), _SEGMENTS)
    return points[:, ring, segment].reshape(-1, 3, 3), normals[:, ring, segment].reshape(-1, 3, 3)


def _sum_by(groups: Indices, vectors: Floats, count: int) -> Floats:
    return np.stack([np.bincount(groups, column, count) for column in vectors.T], axis=1).astype(np.float32)

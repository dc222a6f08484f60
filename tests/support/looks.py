"""Measures of the faults that the eye finds in cloth."""

import numpy as np


def surface_points(positions, triangles):
    """The vertices and the middles of the triangles and their sides: a body can show between particles."""
    corners = positions[triangles]
    sides = (corners + np.roll(corners, 1, axis=1)) / 2
    return np.concatenate([positions, corners.mean(axis=1), sides.reshape(-1, 3)])


def clearance(points, capsules):
    """The least distance from the points to the tapered capsules, negative inside one."""
    start, change = capsules[:, 0], capsules[:, 1] - capsules[:, 0]
    length = np.linalg.norm(change[:, :3], axis=1)
    offsets = points[:, None] - start[:, :3]
    along = np.einsum("pci,ci->pc", offsets, change[:, :3] / length[:, None])
    across = np.sqrt(np.maximum(np.einsum("pci,pci->pc", offsets, offsets) - along**2, 0))
    taper = change[:, 3] / length
    nearest = np.clip(along + across * taper / np.sqrt(1 - taper**2), 0, length)
    return (np.hypot(along - nearest, across) - start[:, 3] - taper * nearest).min()


def jitter(frames):
    """For each particle, the amplitude of motion that reverses every frame. Smooth motion cancels out."""
    return np.sqrt(np.mean(np.square(np.diff(frames, 6, axis=0) / 2**6).sum(axis=-1), axis=0))


def crossings(positions, triangles):
    """How many times a side of one triangle passes through another."""
    sides = np.unique(np.sort(np.stack([triangles, np.roll(triangles, 1, 1)], -1).reshape(-1, 2)), axis=0)
    ends, corners = positions[sides], positions[triangles]
    low, high, side_low, side_high = corners.min(1), corners.max(1), ends.min(1), ends.max(1)
    near = np.ones((len(sides), len(triangles)), bool)
    for axis in range(3):
        near &= (side_low[:, axis, None] <= high[:, axis].copy()) & (
            side_high[:, axis, None] >= low[:, axis].copy()
        )
    side, triangle = near.nonzero()
    apart = (sides[side, :, None] != triangles[triangle, None]).all(axis=(1, 2))
    p, q = ends[side[apart]].astype(float).transpose(1, 0, 2)
    a, b, c = corners[triangle[apart]].astype(float).transpose(1, 0, 2)
    straddles = _volume(a, b, c, p) * _volume(a, b, c, q) < 0
    turns = np.sign([_volume(p, q, a, b), _volume(p, q, b, c), _volume(p, q, c, a)])
    return int((straddles & (np.abs(turns.sum(axis=0)) == 3)).sum())


def _volume(a, b, c, d):
    return np.einsum("ni,ni->n", np.cross(b - a, c - a), d - a)

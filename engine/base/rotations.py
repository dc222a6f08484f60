"""Unit quaternions as x, y, z, w along the last axis."""

import numpy as np

from treadle.base.hints import Array

IDENTITY = (0.0, 0.0, 0.0, 1.0)
NEXT, LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, whose checks take five times as long as this does for one vector."""
    product: Array = a.take(NEXT, -1) * b.take(LAST, -1) - a.take(LAST, -1) * b.take(NEXT, -1)
    return product


def inverse(rotations: Array) -> Array:
    return np.concatenate([-rotations[..., :3], rotations[..., 3:]], axis=-1)


def rotate(rotations: Array, vectors: Array) -> Array:
    axes, cosines = rotations[..., :3], rotations[..., 3:]
    turned: Array = vectors + 2 * cross(axes, cross(axes, vectors) + cosines * vectors)
    return turned


def compose(second: Array, first: Array) -> Array:
    a, b = second[..., :3], first[..., :3]
    axes = b * second[..., 3:] + a * first[..., 3:] + cross(a, b)
    return np.concatenate(
        [axes, second[..., 3:] * first[..., 3:] - (a * b).sum(axis=-1, keepdims=True)], axis=-1
    )

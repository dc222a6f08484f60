"""Unit quaternions as x, y, z, w along the last axis."""

import numpy as np

from treadle.base.hints import Array

IDENTITY = (0.0, 0.0, 0.0, 1.0)
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])  # of the axes, in turn


def inverse(rotations: Array) -> Array:
    return np.concatenate([-rotations[..., :3], rotations[..., 3:]], axis=-1)


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, which spends 20 µs on its arguments."""
    ahead = a.take(_NEXT, -1) * b.take(_LAST, -1)
    crossed: Array = ahead - a.take(_LAST, -1) * b.take(_NEXT, -1)
    return crossed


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

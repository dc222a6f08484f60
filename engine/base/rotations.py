"""Unit quaternions as x, y, z, w along the last axis."""

import numpy as np

from treadle.base.hints import Array

IDENTITY = (0.0, 0.0, 0.0, 1.0)


def inverse(rotations: Array) -> Array:
    return np.concatenate([-rotations[..., :3], rotations[..., 3:]], axis=-1)


def rotate(rotations: Array, vectors: Array) -> Array:
    axes, cosines = rotations[..., :3], rotations[..., 3:]
    turned: Array = vectors + 2 * np.cross(axes, np.cross(axes, vectors) + cosines * vectors)
    return turned


def compose(second: Array, first: Array) -> Array:
    a, b = second[..., :3], first[..., :3]
    axes = b * second[..., 3:] + a * first[..., 3:] + np.cross(a, b)
    return np.concatenate(
        [axes, second[..., 3:] * first[..., 3:] - (a * b).sum(axis=-1, keepdims=True)], axis=-1
    )

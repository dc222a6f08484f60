"""Unit quaternions as x, y, z, w along the last axis."""

import numpy as np

from treadle.base.hints import Array

IDENTITY = (0.0, 0.0, 0.0, 1.0)
SHORTEST_QUATERNION = 1e-6  # that is accepted and made a unit one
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


def matrices_of(rotations: Array) -> Array:
    """(..., 3, 3)."""
    return rotate(rotations[..., None, :], np.eye(3)).swapaxes(-1, -2)


def quaternions_of(matrices: Array) -> Array:
    """Of (..., 3, 3) rotations. Each row of this table is a multiple of the answer: the longest is taken."""
    xx, xy, xz, yx, yy, yz, zx, zy, zz = np.moveaxis(matrices.reshape(*matrices.shape[:-2], 9), -1, 0)
    table = np.array(
        [
            (1 + xx - yy - zz, xy + yx, xz + zx, zy - yz),
            (xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx),
            (xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy),
            (zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz),
        ]
    )
    x, y, z, w = np.take_along_axis(table, table.diagonal().argmax(axis=-1)[None, None], 0)[0]
    return np.asarray(np.stack([x, y, z, w], axis=-1) / np.sqrt(x * x + y * y + z * z + w * w)[..., None])


def compose(second: Array, first: Array) -> Array:
    a, b = second[..., :3], first[..., :3]
    axes = b * second[..., 3:] + a * first[..., 3:] + cross(a, b)
    return np.concatenate(
        [axes, second[..., 3:] * first[..., 3:] - (a * b).sum(axis=-1, keepdims=True)], axis=-1
    )

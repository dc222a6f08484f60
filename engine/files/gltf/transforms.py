"""Affine 4 by 4 matrices that act on column vectors, with the same bits on every processor."""

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.exact import determinants_of, inverse_of, lengths_of, transformed
from treadle.base.hints import Array, Doubles
from treadle.base.rotations import SHORTEST_QUATERNION, matrices_of, quaternions_of


def unit_rotations(rotations: Array) -> Doubles:
    lengths = lengths_of(rotations)[..., None]
    if not (lengths >= SHORTEST_QUATERNION).all():
        raise MeshError("a rotation in it is zero or not finite")
    return np.asarray(rotations / lengths)


def composed(translations: Array, rotations: Array, scales: Array) -> Doubles:
    matrices = np.zeros((*translations.shape[:-1], 4, 4))
    matrices[..., :3, :3] = matrices_of(unit_rotations(rotations)) * scales[..., None, :]
    matrices[..., :3, 3], matrices[..., 3, 3] = translations, 1
    return matrices


def decomposed(matrix: Array) -> tuple[Doubles, Doubles, Doubles]:
    """Translation, rotation and scale. Any shear is lost."""
    scale = lengths_of(matrix[:3, :3].T) * (-1 if is_mirror(matrix) else 1, 1, 1)
    return matrix[:3, 3], quaternions_of(matrix[:3, :3] / np.where(scale == 0, 1, scale)), scale


def inverted(matrix: Array) -> Doubles:
    inverse = np.eye(4)
    inverse[:3, :3] = inverse_of(matrix[:3, :3])
    inverse[:3, 3] = -transformed(inverse, matrix[:3, 3])
    return inverse


def is_mirror(matrix: Array) -> bool:
    return bool(determinants_of(matrix[:3, :3]) < 0)


def is_flat(matrix: Array) -> bool:
    """Then it has no inverse."""
    return bool(determinants_of(matrix[:3, :3]) == 0)

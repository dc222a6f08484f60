"""Maths that gives the same bits on every processor, for all that reaches the kernels.

Sums, products, quotients and square roots are correctly rounded everywhere. `@`, `einsum`, `linalg`, `exp`,
`**` and their like are not: they fuse and reorder by processor, or call the system's library.
"""

import math
from typing import Any

import numpy as np

from treadle.base.hints import Array, Doubles
from treadle.base.rotations import cross

LOG_OF_TWO = 0.6931471805599453
EXPONENTIAL_SERIES = [1 / math.factorial(power) for power in range(12, -1, -1)]
LOGARITHM_SERIES = [2 / power for power in range(21, 0, -2)]
ARC_TANGENT_SERIES = [(-1) ** term / (2 * term + 1) for term in range(7, -1, -1)]
LEAST_EXPONENT = -800  # its exponential is zero
JACOBI_SWEEPS = 8  # each doubles the correct digits


def dots_of(a: Array, b: Array) -> Any:
    """Along the last axis, which is short."""
    total = a[..., 0] * b[..., 0]
    for axis in range(1, a.shape[-1]):
        total += a[..., axis] * b[..., axis]
    return total


def lengths_of(vectors: Array) -> Any:
    return np.sqrt(dots_of(vectors, vectors))


def units_of(vectors: Array, otherwise: Array | float = 0.0) -> Doubles:
    """`otherwise` stands for those that have no length."""
    lengths = lengths_of(vectors)[..., None]
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), otherwise)


def product(a: Array, b: Array) -> Any:
    """Of two matrices."""
    return dots_of(a[:, None], b.T)


def transformed(matrices: Array, points: Array) -> Any:
    """`matrices` are (..., 3 or 4, 4)."""
    return dots_of(matrices[..., :3, :3], points[..., None, :]) + matrices[..., :3, 3]


def determinants_of(matrices: Array) -> Any:
    """They are (..., 3, 3)."""
    return dots_of(matrices[..., 0, :], cross(matrices[..., 1, :], matrices[..., 2, :]))


def inverse_of(matrix: Array) -> Any:
    """It is 3 by 3."""
    return cross(matrix[[1, 2, 0]], matrix[[2, 0, 1]]).T / determinants_of(matrix)


def principal_axes(symmetric: Array) -> tuple[Array, Array]:
    """By Jacobi's method: a 3 by 3 matrix's eigenvalues in rising order, and its eigenvectors as rows."""
    matrix, axes = symmetric, np.eye(3)
    for p, q in [(0, 1), (0, 2), (1, 2)] * JACOBI_SWEEPS:
        off, half_gap = float(matrix[p, q]), float(matrix[q, q] - matrix[p, p]) / 2
        if abs(off) <= 1e-16 * (abs(matrix[p, p]) + abs(matrix[q, q])):
            continue
        cotangent = half_gap / off  # of twice the angle
        tangent = math.copysign(1, cotangent) / (abs(cotangent) + math.sqrt(cotangent * cotangent + 1))
        cosine, turn = 1 / math.sqrt(tangent * tangent + 1), np.eye(3)
        turn[[p, q, p, q], [p, q, q, p]] = cosine, cosine, -tangent * cosine, tangent * cosine
        matrix, axes = product(product(turn, matrix), turn.T), product(turn, axes)
    order = np.argsort(matrix.diagonal(), kind="stable")
    return matrix.diagonal()[order], axes[order]


def exponentials_of(values: Array) -> Any:
    values = np.maximum(values, LEAST_EXPONENT, dtype=np.float64)
    twos = np.rint(values / LOG_OF_TWO)
    return np.ldexp(_series(EXPONENTIAL_SERIES, values - twos * LOG_OF_TWO), twos.astype(np.int32))


def roots_of(values: Array, degrees: Array) -> Any:
    """`values ** (1 / degrees)`, for values that are not negative."""
    if (degrees == 1).all():
        return values
    fractions, twos = np.frexp(np.float64(math.sqrt(0.5)) * values)
    fractions /= math.sqrt(0.5)  # now within a factor of √2 of 1, where the series is short
    ratios = (fractions - 1) / (fractions + 1)
    logarithms = ratios * _series(LOGARITHM_SERIES, ratios * ratios) + twos * LOG_OF_TWO
    return np.where((values == 0) | (degrees == 1), values, exponentials_of(logarithms / degrees))


def angles_of(y: Array, x: Array) -> Any:
    """As `np.arctan2`, to 1e-12."""
    rise, run = np.abs(y), np.abs(x)
    slopes = np.minimum(rise, run) / np.maximum(np.maximum(rise, run), np.finfo(float).tiny)
    for _ in range(2):  # each halves the angle
        slopes = slopes / (1 + np.sqrt(1 + slopes * slopes))
    angles = 4 * slopes * _series(ARC_TANGENT_SERIES, slopes * slopes)
    angles = np.where(rise > run, np.pi / 2 - angles, angles)
    return np.copysign(np.where(x < 0, np.pi - angles, angles), y)


def _series(coefficients: list[float], values: Array) -> Any:
    """The highest power's coefficient comes first."""
    total: Any = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * values + coefficient
    return total

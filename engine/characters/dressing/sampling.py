"""Points on meshes, and the values that meshes have there."""

from typing import NamedTuple

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array, Doubles
from treadle.base.rotations import cross

EVEN_STEPS = (0.7548776662466927, 0.5698402909980532)  # their multiples fill a square evenly


class Places(NamedTuple):
    """Each is a triangle's three vertices, and a share of each."""

    corners: Array
    shares: Array

    def of(self, values: Array) -> Doubles:
        """Interpolates values that are by vertex."""
        by_corner = np.moveaxis(values[self.corners].astype(float), 1, -1)
        return np.asarray(dots_of(by_corner, self.shares if values.ndim == 1 else self.shares[:, None]))

    def weights_of(self, bone_indices: Array, weights: Array, bone_count: int) -> Doubles:
        """With a column for every bone."""
        count = len(self.corners)
        cells = bone_indices[self.corners] + bone_count * np.arange(count)[:, None, None]
        parts = weights[self.corners] * self.shares[..., None]
        sums = np.bincount(cells.ravel(), parts.ravel(), count * bone_count)
        return np.asarray(sums, float).reshape(count, bone_count)


def areas_of(vertices: Array, triangles: Array) -> Doubles:
    a, b, c = vertices.astype(float)[triangles.T]
    return np.asarray(lengths_of(cross(b - a, c - a)) / 2)


def scatter(vertices: Array, triangles: Array, count: int) -> Places:
    """Evenly by area, so that a finely modelled part counts for no more than a coarse one."""
    totals, numbers = np.cumsum(areas_of(vertices, triangles)), np.arange(count) + 0.5
    chosen = np.searchsorted(totals, numbers * (totals[-1] / count))
    pairs = numbers[:, None] * EVEN_STEPS % 1
    pairs = np.where(pairs[:, :1] + pairs[:, 1:] > 1, 1 - pairs, pairs)
    return Places(triangles[chosen], np.column_stack([1 - pairs[:, 0] - pairs[:, 1], pairs]))

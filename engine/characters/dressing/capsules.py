"""Tapered capsules that wrap a cloud of points, and that make way for a garment."""

from typing import NamedTuple

import numpy as np

from treadle.base.exact import dots_of, lengths_of, principal_axes, product, units_of
from treadle.base.hints import Array, Doubles

DIRECTIONS = units_of(np.array([each for each in np.ndindex(5, 5, 5) if {0, 4} & set(each)]) - 2.0)
MOST_POINTS, TRIED_PLACES = 400, 40
STEPS = (0.6, 0.6, 0.4, 0.4, 0.25, 0.15, 0.1)  # in radii
GROWTH = 1.5  # in tolerances, at the most
STRAY = 2.0  # in median distances from the axis: farther points are a brim, a horn or a lock of hair
CLEARING_STEPS = 64
TINY = 1e-30


class Offsets(NamedTuple):
    """From capsules to points."""

    gaps: Doubles  # negative inside
    blends: Doubles  # where the nearest sphere is, from 0 at the first end to 1 at the second
    normals: Doubles


def offsets_from(capsules: Array, points: Array) -> Offsets:
    """`capsules` (..., 2, 4) broadcast against `points` (..., 3)."""
    start, change = capsules[..., 0, :], capsules[..., 1, :] - capsules[..., 0, :]
    axis, growth, away = change[..., :3], change[..., 3], points - start[..., :3]
    squared = np.maximum(dots_of(axis, axis), TINY)
    along = dots_of(away, axis) / squared
    across = lengths_of(away - along[..., None] * axis)
    side = squared - growth * growth
    lean = growth / np.sqrt(squared * np.maximum(side, TINY))
    blends = np.where(side > 0, np.clip(along + across * lean, 0, 1), growth > 0)
    outward = away - blends[..., None] * axis
    return Offsets(lengths_of(outward) - start[..., 3] - blends * growth, blends, units_of(outward))


def axes_of(points: Array) -> Doubles:
    """As rows, the longest first."""
    centred = points - points.mean(axis=0)
    return principal_axes((centred[:, :, None] * centred[:, None]).sum(axis=0))[1][::-1]


def without_strays(points: Array) -> Doubles:
    kept = points
    for _ in range(3):
        axis, centred = axes_of(kept)[0], points - np.median(kept, axis=0)
        across = lengths_of(centred - dots_of(centred, axis)[:, None] * axis)
        kept = points[across <= STRAY * np.median(across)]
    return kept


def wrap(points: Array, beside: Array, tolerance: float, most: int) -> Doubles:
    """(c, 2, 4): the fewest capsules that leave the points within about `tolerance` of them.

    They are found inside the convex hull of `points` and `beside`, so that none bulges where there is nothing
    to cover, and are then grown over most of what is left outside.
    """
    hull = _Hull(points, beside)
    points = points[:: 1 + len(points) // MOST_POINTS]
    capsules = np.zeros((0, 2, 4))
    while len(capsules) < most and _gaps(capsules, points).max() > 2 * tolerance:
        capsules = _with_another(capsules, hull, points)
    gaps = offsets_from(capsules[:, None], points).gaps
    for index, capsule in enumerate(capsules):
        own = gaps[index, gaps.argmin(axis=0) == index]
        capsule[:, 3] += np.clip(own.max(initial=0) - tolerance / 2, 0, GROWTH * tolerance)
    return capsules


class _Hull:
    """Planes that face in many directions."""

    def __init__(self, points: Array, beside: Array) -> None:
        self.axes = axes_of(points)
        self._normals = product(DIRECTIONS, self.axes)
        heights = product(self._normals, np.concatenate([points, beside]).T)
        self._own, self._heights = heights[:, : len(points)].max(axis=1), heights.max(axis=1)
        self.middle = points.mean(axis=0)

    def spheres_at(self, centres: Array) -> Doubles:
        """The largest that fit. Each radius is 0 if its centre is not among the points."""
        heights = product(centres, self._normals.T)
        radii = np.where((heights <= self._own).all(axis=1), (self._heights - heights).min(axis=1), 0)
        return np.column_stack([centres, radii])


def _with_another(capsules: Array, hull: _Hull, points: Array) -> Doubles:
    """Tries the new one's ends all over, and then moves every end by ever smaller steps."""
    along = dots_of(points - hull.middle, hull.axes[0])[:, None] * hull.axes[0]
    across = points - hull.middle - along
    picks = slice(None, None, 1 + len(points) // TRIED_PLACES)
    places = hull.spheres_at(hull.middle + 0.8 * along[picks] + 0.3 * across[picks])
    capsules = np.concatenate([capsules, np.tile(hull.spheres_at(hull.middle[None]), (1, 2, 1))])
    for end in 0, 1, 0:
        _move_end(capsules, len(capsules) - 1, end, places, points)
    for share in STEPS:
        for index, end in np.ndindex(capsules.shape[:2]):
            moves = np.concatenate([hull.axes, -hull.axes]) * (share * lengths_of(across).mean())
            places = hull.spheres_at(capsules[index, end, :3] + np.concatenate([moves, moves / 3]))
            _move_end(capsules, index, end, places, points)
    return capsules


def _move_end(capsules: Array, index: int, end: int, places: Array, points: Array) -> None:
    tried = np.repeat(capsules[index][None], 1 + len(places), axis=0)
    tried[1:, end] = places
    gaps = offsets_from(np.concatenate([tried, np.delete(capsules, index, axis=0)])[:, None], points).gaps
    errors = _errors(np.minimum(gaps[: len(tried)], gaps[len(tried) :].min(axis=0, initial=np.inf)))
    errors[1:][places[:, 3] <= 0] = np.inf
    capsules[index] = tried[errors.argmin()]


def _gaps(capsules: Array, points: Array) -> Doubles:
    return np.asarray(offsets_from(capsules[:, None], points).gaps.min(axis=0, initial=np.inf))


def _errors(gaps: Array) -> Doubles:
    return np.asarray(np.square(np.square(np.maximum(gaps, 0))).mean(axis=-1))


def cleared(capsule: Array, points: Array, gap: float) -> Doubles:
    """The capsule, drawn back until it is `gap` from every point. Its radii may then be negative.

    It gives way only at the end and on the side that is too near.
    """
    capsule = capsule.copy()
    near = points[offsets_from(capsule, points).gaps < gap + capsule[:, 3].max()]
    for _ in range(CLEARING_STEPS if len(near) else 0):
        gaps, blends, normals = offsets_from(capsule, near)
        deepest = gaps.argmin()
        if (depth := gap - gaps[deepest]) < 0.01 * gap:
            break
        shares = np.array([1 - blends[deepest], blends[deepest]])
        capsule -= (shares * (depth / 2 / dots_of(shares, shares)))[:, None] * (*normals[deepest], 1)
    capsule[:, 3] -= max(gap - offsets_from(capsule, points).gaps.min(), 0)
    return capsule

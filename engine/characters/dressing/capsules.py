"""Tapered capsules that wrap a cloud of points, and that make way for a garment."""

from typing import NamedTuple

import numpy as np

from treadle.base.exact import dots_of, lengths_of, principal_axes
from treadle.base.hints import Array, Doubles
from treadle.characters.dressing.sampling import units_of

FITTING_STEPS, CLEARING_STEPS = 24, 64
OUTSIDE_WEIGHT = 16.0  # a point outside would show through cloth, while one inside only holds it off
STRAY = 2.0  # in median distances from the axis: farther points are a brim, a horn or a lock of hair
WORTH_ANOTHER = 0.8  # the share of the error that may be left, for another capsule to be worth its cost
FEWEST_POINTS = 24  # for each capsule of several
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


def wrap(points: Array, tolerance: float, most: int) -> Doubles:
    """(c, 2, 4): the fewest capsules whose surface is within `tolerance` of the points, on the whole."""
    best, least = _fitted(_around(points)[None], points)
    heights = [dots_of(points, axis) for axis in axes_of(points)[:2]]
    for count in range(2, min(most, len(points) // FEWEST_POINTS) + 1):
        if least < tolerance:
            break
        for height in heights:
            slices = np.array_split(points[np.argsort(height, kind="stable")], count)
            capsules, error = _fitted(np.array([_around(each) for each in slices]), points)
            if error < least * (WORTH_ANOTHER if count > len(best) else 1):
                best, least = capsules, error
    return best


def _around(points: Array) -> Doubles:
    middle, axis = points.mean(axis=0), axes_of(points)[0]
    along = dots_of(points - middle, axis)
    radius = lengths_of(points - middle - along[:, None] * axis).mean()
    ends = min(along.min() + radius / 2, 0), max(along.max() - radius / 2, 0)
    return np.array([(*(middle + end * axis), radius) for end in ends])


def _fitted(capsules: Array, points: Array) -> tuple[Doubles, float]:
    """Each end moves and grows by the weighted mean of the gaps of the points that are nearest to it."""
    rows, least_radius = np.arange(len(points)), capsules[..., 3].min() / 4
    for _ in range(FITTING_STEPS):
        offsets = offsets_from(capsules[:, None], points)
        nearest = offsets.gaps.argmin(axis=0)
        gaps, blends, normals = (each[nearest, rows] for each in offsets)
        weights = np.where(gaps > 0, OUTSIDE_WEIGHT, 1.0)
        pulls = np.column_stack([normals * gaps[:, None], gaps / 2, np.ones(len(points))]) * weights[:, None]
        sums = np.zeros((len(capsules), 2, 5))
        np.add.at(sums, nearest, np.column_stack([1 - blends, blends])[..., None] * pulls[:, None])
        capsules = capsules + sums[..., :4] / (sums[..., 4:] + OUTSIDE_WEIGHT)
        capsules[..., 3] = np.maximum(capsules[..., 3], least_radius)
    return capsules, float(np.sqrt((weights * gaps * gaps).sum() / weights.sum()))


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

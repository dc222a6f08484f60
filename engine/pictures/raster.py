"""A depth-buffer rasterizer. Sorting triangles instead would fail where surfaces touch or cross."""

from collections.abc import Iterator, Sequence

import numpy as np

from treadle.base.hints import Array, Doubles, Floats, Mask
from treadle.pictures.shot import Indices

_FRAGMENTS_AT_ONCE = 2**18  # few enough to stay in the cache
_INDEX_BITS = 32


def rasterize(corners: Array, values: Sequence[Array], width: int, height: int) -> tuple[Array, ...]:
    """Returns the covered pixels' flat indices, the nearest triangle at each, and each of `values` there.

    `corners` (m, 3, 3) are x and y in pixels and a positive inverse depth, and `values` are (m, 3).
    """
    places = corners[..., :2].astype(np.float64) - 0.5  # pixels' centres fall on whole numbers
    kept = np.flatnonzero(_covers_any(places, width, height))
    places, corners, values = places[kept], corners[kept], [each[kept] for each in values]
    triangle, row, first, count = _spans(places, width, height)
    across, down, offset = _planes(places, corners[..., 2])[:, triangle]
    start, slope = (across * first + down * row + offset).astype(np.float32), across.astype(np.float32)

    # Positive floats sort as their bits do, so one maximum finds both the depth and its triangle.
    nearest = np.zeros(width * height, np.int64)
    for part in _batches(count):
        span, step = _expand(count[part])
        nearness = start[part][span] + slope[part][span] * step.astype(np.float32)
        keys = nearness.view(np.int32).astype(np.int64) << _INDEX_BITS | triangle[part][span]
        np.maximum.at(nearest, (row[part] * width + first[part])[span] + step, keys)

    pixels = np.flatnonzero(nearest)
    seen = nearest[pixels] & (2**_INDEX_BITS - 1)
    y, x = np.divmod(pixels, width)
    planes = (_planes(places, each).take(seen, axis=1) for each in values)
    return pixels, kept[seen], *((a * x + b * y + c).astype(np.float32) for a, b, c in planes)


def _covers_any(places: Doubles, width: int, height: int) -> Mask:
    """Whether a pixel's centre is within each triangle's bounds. In a crowd, most have none."""
    a, b, c = np.ceil(places).clip(0, (width, height)).swapaxes(0, 1)
    spread = (a != b) | (a != c)
    return np.asarray(spread[:, 0] & spread[:, 1])


def _spans(places: Doubles, width: int, height: int) -> tuple[Indices, Indices, Indices, Indices]:
    """The triangle, the row, the first column and the length of each run of covered pixels."""
    by_height = np.take_along_axis(places, places[..., 1].argsort(axis=1)[..., None], axis=1)
    top, bottom = np.ceil(by_height[:, ::2, 1]).clip(0, height).astype(np.int64).T
    triangle, step = _expand(bottom - top)
    row = top[triangle] + step
    high, middle, low = by_height[triangle].transpose(1, 0, 2)
    above = (row < middle[:, 1])[:, None]
    edges = (high, low), (np.where(above, high, middle), np.where(above, middle, low))
    crossings = [a[:, 0] + (row - a[:, 1]) * (b[:, 0] - a[:, 0]) / (b[:, 1] - a[:, 1]) for a, b in edges]
    first, end = np.ceil([np.minimum(*crossings), np.maximum(*crossings)]).clip(0, width).astype(np.int64)
    return triangle, row, first, end - first


def _planes(places: Doubles, values: Floats) -> Doubles:
    """Rows a, b and c, such that a x + b y + c takes each triangle's values at its corners."""
    (x1, y1), (x2, y2) = (places[:, 1:] - places[:, :1]).transpose(1, 2, 0)
    rise1, rise2 = (values[:, 1:] - values[:, :1]).T
    area = x1 * y2 - x2 * y1
    area[area == 0] = np.inf
    across, down = (rise1 * y2 - rise2 * y1) / area, (rise2 * x1 - rise1 * x2) / area
    return np.stack([across, down, values[:, 0] - across * places[:, 0, 0] - down * places[:, 0, 1]])


def _expand(counts: Indices) -> tuple[Indices, Indices]:
    """For runs of these lengths laid end to end, each item's run and its place in that run."""
    run = np.arange(len(counts)).repeat(counts)
    return run, np.arange(len(run)) - (counts.cumsum() - counts)[run]


def _batches(counts: Indices) -> Iterator[slice]:
    cuts = np.flatnonzero(np.diff(counts.cumsum() // _FRAGMENTS_AT_ONCE)).tolist()
    return map(slice, [0, *cuts], [*cuts, len(counts)])

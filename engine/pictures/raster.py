"""A depth-buffer rasterizer. Sorting triangles instead would fail where surfaces touch or cross."""

from collections.abc import Iterator, Sequence

import numpy as np

from treadle.base.hints import Array, Doubles, Mask
from treadle.pictures.shot import Indices

_SPANS_AT_ONCE, _FRAGMENTS_AT_ONCE = 2**14, 2**17  # few enough to stay in the cache
_INDEX_BITS = 32


def rasterize(corners: Array, values: Sequence[Array], width: int, height: int) -> tuple[Array, ...]:
    """Returns the covered pixels' flat indices, the nearest triangle at each, and each of `values` there.

    `corners` (m, 3, 3) are x and y in pixels and a positive inverse depth, and `values` are (m, 3).
    """
    places = corners[..., :2].astype(np.float64) - 0.5  # pixels' centres fall on whole numbers
    kept = np.flatnonzero(_covers_any(places, width, height))
    places = places[kept]
    depths = _planes(places, corners[kept, :, 2])

    # Positive floats sort as their bits do, so one maximum finds both the depth and its triangle.
    nearest = np.zeros(width * height, np.int64)
    for triangle, row, first, count in _spans(places, width, height):
        across, down, offset = depths.take(triangle, axis=1)
        start, slope = (across * first + down * row + offset).astype(np.float32), across.astype(np.float32)
        for part in _batches(count, _FRAGMENTS_AT_ONCE):
            counts, step = count[part], _steps(count[part])
            nearness = start[part].repeat(counts) + slope[part].repeat(counts) * step.astype(np.float32)
            keys = nearness.view(np.int32).astype(np.int64) << _INDEX_BITS | triangle[part].repeat(counts)
            np.maximum.at(nearest, (row[part] * width + first[part]).repeat(counts) + step, keys)

    pixels = np.flatnonzero(nearest)
    seen = nearest[pixels] & (2**_INDEX_BITS - 1)
    y, x = np.divmod(pixels, width)
    planes = (_planes(places, each[kept]).take(seen, axis=1) for each in values)
    return pixels, kept[seen], *((a * x + b * y + c).astype(np.float32) for a, b, c in planes)


def _covers_any(places: Doubles, width: int, height: int) -> Mask:
    """Whether a pixel's centre is within each triangle's bounds. In a crowd, most have none."""
    a, b, c = np.ceil(places).clip(0, (width, height)).swapaxes(0, 1)
    spread = (a != b) | (a != c)
    return np.asarray(spread[:, 0] & spread[:, 1])


def _spans(places: Doubles, width: int, height: int) -> Iterator[tuple[Indices, Indices, Indices, Indices]]:
    """Batches of runs of covered pixels: their triangles, rows, first columns and lengths."""
    by_height = np.take_along_axis(places, places[..., 1].argsort(axis=1)[..., None], axis=1)
    high, middle, low = by_height.transpose(1, 2, 0)
    whole = _edge(high, low)
    for upper, lower in ((high, middle), (middle, low)):
        top, bottom = np.ceil([upper[1], lower[1]]).clip(0, height).astype(np.int64)
        edges, rows = np.vstack([whole, _edge(upper, lower)]), bottom - top
        for part in _batches(rows, _SPANS_AT_ONCE):
            row = top[part].repeat(rows[part]) + _steps(rows[part])
            x, slope, other_x, other_slope = edges[:, part].repeat(rows[part], axis=1)
            a, b = (np.ceil(each).clip(0, width) for each in (x + slope * row, other_x + other_slope * row))
            covers = np.flatnonzero(a != b)
            a, b = a[covers].astype(np.int64), b[covers].astype(np.int64)
            triangle = np.arange(part.start, part.stop).repeat(rows[part])
            yield triangle[covers], row[covers], np.minimum(a, b), np.abs(a - b)


def _edge(upper: Doubles, lower: Doubles) -> Doubles:
    """Its x in row 0, and what each row adds. Both its triangles get the same, so no pixel falls between."""
    run, fall = lower - upper
    slope = np.divide(run, fall, out=np.zeros_like(run), where=fall > 0)
    return np.stack([upper[0] - slope * upper[1], slope])


def _planes(places: Doubles, values: Array) -> Doubles:
    """Rows a, b and c, such that a x + b y + c takes each triangle's values at its corners."""
    (x1, y1), (x2, y2) = (places[:, 1:] - places[:, :1]).transpose(1, 2, 0)
    rise1, rise2 = (values[:, 1:] - values[:, :1]).T
    area = x1 * y2 - x2 * y1
    area[area == 0] = np.inf
    across, down = (rise1 * y2 - rise2 * y1) / area, (rise2 * x1 - rise1 * x2) / area
    return np.stack([across, down, values[:, 0] - across * places[:, 0, 0] - down * places[:, 0, 1]])


def _steps(counts: Indices) -> Indices:
    """For runs of these lengths laid end to end, each item's place in its run."""
    return np.asarray(np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts))


def _batches(counts: Indices, size: int) -> Iterator[slice]:
    cuts = np.flatnonzero(np.diff(counts.cumsum() // size)).tolist()
    return map(slice, [0, *cuts], [*cuts, len(counts)])

"""Splits polygons into triangles that cover them once and keep their winding.

A polygon that is not planar is judged by its outline as seen along its mean normal.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treadle.base.errors import MeshError
from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Doubles, Integers
from treadle.base.rotations import cross

MAX_CONCAVE_CORNERS = 10_000  # ear clipping is quadratic at worst
_STRAIGHT = 1e-3  # radians, or a share of the area: what rounding in a file can do to a straight side
_SLIVER = 1e-4  # a triangle's height over its longest side
_GRID = 1 << 23  # earcut's products of such integers are exact, so it chooses alike on every processor
_QUAD_HALVES = np.array([[0, 1, 2], [2, 3, 0]])

_Triangle = tuple[int, int, int]


def split_polygons(points: Doubles, corners: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Triangles as places in `corners`, in the polygons' order, and the polygon that each is part of.

    `corners` indexes `points`, polygon after polygon. A convex polygon becomes a fan from its first corner.
    """
    counts = np.maximum(sizes - 2, 0)
    first_corners, first_triangles = np.cumsum(sizes) - sizes, np.cumsum(counts) - counts
    triangles = np.empty((counts.sum(), 3), np.int64)
    order = np.argsort(sizes, kind="stable")
    for alike in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        size = int(sizes[alike].max(initial=0))
        if size >= 3:
            starts = first_corners[alike, None]
            parts = np.arange(3) if size == 3 else _split(points[corners[starts + np.arange(size)]])
            triangles[first_triangles[alike, None] + np.arange(size - 2)] = starts[..., None] + parts
    return triangles, np.repeat(np.arange(len(sizes)), counts)


def needs_other_diagonal(quads: Doubles) -> NDArray[np.bool_]:
    """Which of the (m, 4, 3) quads can only be split from corner 1 to corner 3."""
    wrong = ~_suits_a_fan(_unit_sized(quads))
    wrong[wrong] = _suits_a_fan(_unit_sized(np.roll(quads[wrong], -1, axis=1)))
    return wrong


def _split(rings: Doubles) -> Integers:
    """From (m, k, 3) positions to (m, k - 2, 3) corner numbers."""
    size = int(rings.shape[1])
    if size == 4:
        halves: Integers = (_QUAD_HALVES + needs_other_diagonal(rings)[:, None, None]) % 4
        return halves
    rings = _unit_sized(rings)
    fan: Integers = np.arange(size - 2)[:, None] * np.array([0, 1, 1]) + np.arange(3)
    triangles = np.tile(fan, (len(rings), 1, 1))
    concave = ~_suits_a_fan(rings)
    if concave.any():
        if size > MAX_CONCAVE_CORNERS:
            raise MeshError(f"a concave face may have at most {MAX_CONCAVE_CORNERS:,} corners, not {size:,}")
        triangles[concave] = [_clip_ears(outline) for outline in _outlines(rings[concave])]
    return triangles


def _unit_sized(rings: Doubles) -> Doubles:
    """With the first corner at the origin."""
    rings = rings / 2 - rings[:, :1] / 2  # halved, since a difference could overflow
    sizes: Doubles = np.abs(rings).max(axis=(1, 2), keepdims=True, initial=np.finfo(float).tiny)
    return rings / sizes


def _fan_normals(rings: Doubles) -> Doubles:
    return cross(rings[:, 1:-1], rings[:, 2:])


def _suits_a_fan(rings: Doubles) -> NDArray[np.bool_]:
    """Whether the first corner has a clear view of every side, or the polygon is convex."""
    parts = _fan_normals(rings)
    normals = parts.sum(axis=1, keepdims=True)
    areas = dots_of(parts, normals)
    suits: NDArray[np.bool_] = areas.min(axis=1) > _STRAIGHT * areas.mean(axis=1)
    doubtful = ~suits
    rings, normals, areas = rings[doubtful], normals[doubtful], areas[doubtful]
    sides = np.roll(rings, -1, axis=1) - rings
    following = np.roll(sides, -1, axis=1)
    slack = _STRAIGHT * lengths_of(sides) * lengths_of(following) * lengths_of(normals)
    turns_one_way = (dots_of(cross(sides, following), normals) >= -slack).all(axis=1)
    # A gentle curve, or a repeated corner, can hide a hollow from the test of single turns.
    suits[doubtful] = turns_one_way & (np.maximum(-areas, 0).sum(axis=1) <= _STRAIGHT * areas.sum(axis=1))
    return suits


def _outlines(rings: Doubles) -> Doubles:
    """(m, k, 2): anticlockwise, in whole numbers."""
    normals = _fan_normals(rings).sum(axis=1)
    across = cross(np.eye(3)[np.abs(normals).argmin(axis=1)], normals)
    axes = np.stack([across, cross(normals, across)], axis=1)
    axes /= np.maximum(lengths_of(axes), np.finfo(float).tiny)[..., None]
    outlines: Doubles = np.rint(_GRID * dots_of(rings[:, :, None], axes[:, None]))
    return outlines


def _clip_ears(outline: Doubles) -> list[_Triangle]:
    from mapbox_earcut import triangulate_float64

    ears = triangulate_float64(outline, np.array([len(outline)], np.uint32))
    triangles = _with_every_corner(np.sort(ears.reshape(-1, 3), axis=1).tolist(), len(outline))
    return _without_slivers(triangles, outline.tolist())


def _with_every_corner(ears: Sequence[Sequence[int]], size: int) -> list[_Triangle]:
    """earcut may skip corners that are in line, which would leave a crack. Flat triangles take them in."""
    ends = [{corner + 1} for corner in range(size)]
    for a, b, c in ears:
        ends[a] |= {b, c}
        ends[b].add(c)
    triangles = []
    spans = [(0, size - 1)]
    while spans:
        first, last = spans.pop()
        for middle in sorted((end for end in ends[first] if end < last), reverse=True):
            triangles.append((first, middle, last))
            spans.append((middle, last))
            last = middle
    return triangles


def _without_slivers(triangles: list[_Triangle], outline: Sequence[Sequence[float]]) -> list[_Triangle]:
    """Flips the diagonals of flat triangles, since cloth would drop those and so have a slit."""

    def squared_length(a: int, b: int) -> float:
        x, y = outline[b][0] - outline[a][0], outline[b][1] - outline[a][1]
        return x * x + y * y

    def is_flat(a: int, b: int, c: int) -> bool:
        (ax, ay), (bx, by), (cx, cy) = outline[a], outline[b], outline[c]
        longest = max(squared_length(a, b), squared_length(b, c), squared_length(c, a))
        return (bx - ax) * (cy - ay) - (by - ay) * (cx - ax) <= _SLIVER * longest

    def apexes_of(*faces: _Triangle) -> dict[tuple[int, int], int]:
        return {(face[i - 2], face[i - 1]): face[i] for face in faces for i in range(3)}

    suspects = list(apexes_of(*(triangle for triangle in triangles if is_flat(*triangle))))
    if not suspects:
        return triangles
    apexes = apexes_of(*triangles)
    while suspects:
        a, b = suspects.pop()
        if (a, b) in apexes and (b, a) in apexes:
            c, d = apexes[a, b], apexes[b, a]
            before, after = is_flat(a, b, c) + is_flat(b, a, d), is_flat(a, d, c) + is_flat(d, b, c)
            # Between two flat triangles, a shorter diagonal opens the way to a neighbour that has area.
            if before > after == 0 or (before == 2 and squared_length(c, d) < squared_length(a, b)):
                del apexes[a, b], apexes[b, a]
                apexes |= apexes_of((a, d, c), (d, b, c))
                suspects += [(a, d), (d, b), (b, c), (c, a)]
    return [(a, b, c) for (a, b), c in apexes.items() if a < min(b, c)]

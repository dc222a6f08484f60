"""Cuts a skin's body into patches of near triangles, which the kernels skin only when the cloth is near."""

from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array, Doubles, Floats, Mask, Records
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.layout import (
    BODY_LEVELS,
    BODY_NODE,
    CORNER_AT_RIM,
    INFLUENCES,
    OF_SHEET,
    POSED_BODY_HEADER,
)
from treadle.geometry.layout import BRANCHES
from treadle.geometry.meshes import Indices

PATCH = BRANCHES**2  # triangles
MOST_TRIANGLES = BRANCHES ** (BODY_LEVELS + 1)
# A piece is a sheet if its triangles face one way more than this. A hemisphere's do by 0.5, a tube's by 0.
MOST_ONE_WAY = 0.4
LEAST_ROUNDNESS = 1e-3  # volume / area^1.5: a ball has 0.094, and a sheet with both its sides 0


def body_parts(vertices: Floats, triangles: Indices, bones: Indices, weights: Floats) -> dict[str, Any]:
    """Those of a SkinnedBodyRecord."""
    points = vertices.astype(np.float64)
    triangles = triangles[have_area(points, triangles)]
    triangles, flags = _classified(points, triangles)
    order = _tree_order(_places(points, bones, weights)[triangles].sum(axis=1))
    triangles, flags = triangles[order], flags[order]

    # Each patch has its own copy of its vertices.
    patches = np.arange(len(triangles)) // PATCH
    copies, corners = np.unique(patches[:, None] * len(points) + triangles, return_inverse=True)
    owners, originals = np.divmod(copies, len(points))
    every_patch, levels = np.arange(patches[-1] + 2), _level_starts(int(patches[-1]) + 1)

    # A part is the vertices of a patch that one bone moves.
    copy, slot = np.nonzero(weights[originals] > 0)
    bone_count = int(bones.max()) + 1
    parts, part = np.unique(owners[copy] * bone_count + bones[originals[copy], slot], return_inverse=True)
    boxes = np.tile(np.array([[np.inf] * 3 + [0], [-np.inf] * 3 + [0]], np.float32), (len(parts), 1, 1))
    np.minimum.at(boxes[:, 0, :3], part, vertices[originals[copy]])
    np.maximum.at(boxes[:, 1, :3], part, vertices[originals[copy]])
    return {
        "triangles": np.column_stack([corners.reshape(-1, 3), flags]).astype(np.int32),
        "vertices": np.pad(vertices[originals], [(0, 0), (0, 1)]),
        "bones": bones[originals],
        "weights": weights[originals],
        "vertex_starts": np.searchsorted(owners, every_patch).astype(np.int32),
        "part_starts": np.searchsorted(parts // bone_count, every_patch).astype(np.int32),
        "part_bones": (parts % bone_count).astype(np.int32),
        "part_boxes": boxes,
        "level_starts": np.pad(levels, (0, BODY_LEVELS + 1 - len(levels))),
        "levels": len(levels) - 1,
        "triangle_count": len(triangles),
        "vertex_count": len(copies),
    }


def posed_bytes(record: Records) -> int:
    """Of a PosedBody."""
    starts = record["level_starts"].tolist()
    nodes, patches = starts[int(record["levels"])], starts[1]
    rows = 2 * (patches + int(record["vertex_count"]))
    return int(POSED_BODY_HEADER.itemsize + nodes * BODY_NODE.itemsize + rows * ROW_BYTES)


def have_area(points: Doubles, triangles: Indices) -> Mask:
    return np.asarray(lengths_of(_areas(points[triangles])) > 0)


def _level_starts(patches: int) -> Array:
    sizes = [patches]
    while len(sizes) < 2 or sizes[-1] > 1:
        sizes.append(-(-sizes[-1] // BRANCHES))
    return np.cumsum([0, *sizes])


def _areas(corners: Doubles) -> Doubles:
    return np.asarray(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2)


def _sums(groups: Array, values: Doubles) -> Doubles:
    return np.column_stack([np.bincount(groups, column) for column in values.T]).astype(np.float64)


def _classified(points: Doubles, triangles: Indices) -> tuple[Indices, Array]:
    """The triangles, with solids that were inside out turned, and their flags."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Files split vertices at seams of normals and textures.
    welded = np.unique(points + 0.0, axis=0, return_inverse=True)[1].reshape(-1)
    starts, ends = welded[triangles].ravel(), welded[np.roll(triangles, -1, axis=1)].ravel()
    count = len(points)
    edges, uses = np.unique(np.minimum(starts, ends) * count + np.maximum(starts, ends), return_counts=True)
    at_rim = np.isin(welded, np.divmod(edges[uses == 1], count))
    graph = coo_array((np.ones(len(edges), bool), np.divmod(edges, count)), shape=(count, count))
    pieces = np.unique(connected_components(graph, directed=False)[1][starts[::3]], return_inverse=True)[1]
    is_sheet, is_inverted = _kinds_of_pieces(points[triangles], pieces)
    triangles = np.where(is_inverted[pieces, None], triangles[:, ::-1], triangles)
    rims = (at_rim[triangles] * (CORNER_AT_RIM << np.arange(3))).sum(axis=1)
    return triangles, rims + OF_SHEET * is_sheet[pieces]


def _kinds_of_pieces(corners: Doubles, pieces: Array) -> tuple[Mask, Mask]:
    areas = _areas(corners)
    sizes, centres = lengths_of(areas), (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3
    totals = np.bincount(pieces, sizes)
    middles = _sums(pieces, centres * sizes[:, None]) / totals[:, None]
    volumes = np.bincount(pieces, dots_of(centres - middles[pieces], areas) / 3)
    is_flat = np.abs(volumes) < LEAST_ROUNDNESS * totals * np.sqrt(totals)
    return is_flat | (lengths_of(_sums(pieces, areas)) > MOST_ONE_WAY * totals), volumes < 0


def _places(points: Doubles, bones: Indices, weights: Floats) -> Doubles:
    """Each vertex, and then the middle of its bones: two limbs that lie side by side at rest will part."""
    shares = weights.astype(np.float64).reshape(-1, 1)
    sums = _sums(bones.ravel(), np.hstack([np.repeat(points, INFLUENCES, axis=0) * shares, shares]))
    middles = sums[:, :3] / np.where(sums[:, 3:] > 0, sums[:, 3:], 1)
    return np.hstack([points, dots_of(weights[:, None], middles[bones].swapaxes(1, 2))])


def _tree_order(places: Doubles) -> Array:
    """Halves each run along its widest axis, down to the leaves."""
    order, span = np.arange(len(places)), 1 << (len(places) - 1).bit_length()
    while span > BRANCHES:
        rows, starts, runs = places[order], np.arange(0, len(order), span), np.arange(len(order)) // span
        axes = (np.maximum.reduceat(rows, starts) - np.minimum.reduceat(rows, starts)).argmax(axis=1)
        order, span = order[np.lexsort((rows[np.arange(len(order)), axes[runs]], runs))], span // 2
    return order

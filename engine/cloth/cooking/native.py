"""The cooker's sequential searches, which run in C++."""

from typing import NamedTuple

import numpy as np

from treadle.base.hints import Mask, Records
from treadle.cloth.layout import FOLLOWED_NODES
from treadle.device.cpu.library import call_with_arrays
from treadle.geometry.meshes import Indices, Points


def _points(array: Points) -> Points:
    return np.ascontiguousarray(array, np.float64)


def _indices(array: Indices) -> Indices:
    return np.ascontiguousarray(array, np.int32)


def find_pieces(edges: Indices, count: int) -> Indices:
    """Labels each node with the lowest index in its connected component."""
    roots = np.empty(count, np.int32)
    call_with_arrays("find_pieces", _indices(edges), len(edges), count, roots)
    return roots


def nearest_pins(points: Points, triangles: Indices, pinned: Mask) -> tuple[Indices, Points]:
    """For each point, the nearest pin along the surface and the distance to it, or -1 and infinity.

    On a curved surface the distance errs on the long side, since a short tether puckers the cloth.
    """
    anchors = np.where(pinned, np.arange(len(points)), -1).astype(np.int32)
    lengths = np.empty(len(points))
    surface = _points(points), len(points), _indices(triangles), len(triangles)
    call_with_arrays("march_from_pins", *surface, anchors, lengths)
    return anchors, lengths


def find_clusters(
    seeds: Indices, triangles: Indices, edges: Indices, beside: Indices, centres: Points
) -> tuple[Indices, Indices]:
    """Each triangle's cluster and its Facet's flags. Clusters grow from `seeds`, in turn.

    For each half-edge, `edges` has its edge's number and `beside` the triangle beyond it.
    """
    cluster_of, flags = np.full(len(seeds), -1, np.int32), np.empty(len(seeds), np.int32)
    mesh = _indices(triangles), _indices(edges), _indices(beside), _points(centres)
    call_with_arrays(
        "find_clusters", _indices(seeds), len(seeds), int(triangles.max()) + 1, *mesh, cluster_of, flags
    )
    return cluster_of, flags


def count_crossings(points: Points, edges: Indices, triangles: Indices) -> Indices:
    """For each edge. It is quickest if near triangles are near in their list."""
    counts, given = np.zeros(len(edges), np.int32), np.ascontiguousarray(points, np.float32)
    call_with_arrays(
        "count_crossings", given, _indices(edges), len(edges), _indices(triangles), len(triangles), counts
    )
    return counts


def colour_links(links: Indices, particle_count: int) -> Indices:
    colours = np.empty(len(links), np.int32)
    call_with_arrays("colour_links", _indices(links), len(links), links.shape[1], particle_count, colours)
    return colours


def avoid_bank_conflicts(links: Indices, colour_starts: Indices) -> Indices:
    """Returns the same links, reordered and flipped within each colour to avoid memory bank conflicts."""
    ordered = np.array(links, np.int32, order="C")
    call_with_arrays("avoid_bank_conflicts", ordered, _indices(colour_starts), len(colour_starts) - 1)
    return ordered


def trace_tiles(
    links: Indices, colour_starts: Indices, own: Indices, own_starts: Indices, most_rows: int
) -> tuple[Indices, Indices, Indices, Indices] | None:
    """The tiles' particles and their starts, and their links and their starts. None if they do not fit."""
    tiles, colours = len(own_starts) - 1, len(colour_starts) - 1
    most_links = min(tiles * most_rows * (len(links) // len(own) + 1), np.iinfo(np.int32).max // 2)
    particles, found = np.empty(tiles * most_rows, np.int32), np.empty((most_links, 3), np.int32)
    starts, link_starts = np.zeros(tiles + 1, np.int32), np.zeros(tiles * colours + 1, np.int32)
    given = _indices(links), _indices(colour_starts), colours, own, own_starts, tiles, most_rows, most_links
    call_with_arrays("trace_tiles", *given, particles, starts, found, link_starts)
    return (particles[: starts[-1]], starts, found[: link_starts[-1]], link_starts) if starts[-1] else None


class FoundNodes(NamedTuple):
    particles: Indices  # at the middle of each node
    followed: Records  # by particle
    links: Indices
    paths: Points  # (n, 2): the length between those particles, if quads stay square and if they shear
    on_weave: Mask  # which links cross quads


def find_nodes(
    points: Points, triangles: Indices, diagonals: Indices, sides: Indices, stride: int
) -> FoundNodes:
    """The stride is in links. A path is infinite where nothing limits it."""
    count, pairs = len(points), _indices(np.concatenate([diagonals, sides]))
    particles, followed = np.empty(count, np.int32), np.empty(count, FOLLOWED_NODES)
    links, paths, on_weave = np.empty((count, 2), np.int32), np.empty((count, 2)), np.empty(count, bool)
    counts = np.zeros(2, np.int32)
    mesh = _points(points), count, _indices(triangles), len(triangles), pairs, len(pairs), len(diagonals)
    call_with_arrays("find_nodes", *mesh, stride, particles, followed, links, paths, on_weave, counts)
    nodes, found = counts
    return FoundNodes(particles[:nodes], followed, links[:found], paths[:found], on_weave[:found])

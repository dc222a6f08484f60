"""Cooks the long links of a fine fabric, which kernels/cloth/long_links.h solves.

Nodes are spread over the rigid part of the mesh, and each particle has weights for its four nearest. A node's
position is the mean of its particles. That is summed by patches, whose particles all have the same nodes.
Neighbouring nodes are linked if a path over the surface joins them.

Nothing here depends on pins or masses, and nothing is saved.
"""

import math
from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array, Floats, Records
from treadle.cloth.cooking.links import ColouredLinks
from treadle.cloth.cooking.native import FoundNodes, find_nodes
from treadle.cloth.layout import LONG_LINK, LONG_LINK_NODE, PATCH_MEMBER
from treadle.geometry.meshes import Indices, Points

LEAST_STRIDE = 8
MOST_IN_A_PATCH = 128
WHOLE_WEIGHT = 255  # of a particle
GAIN = 2.0  # of a correction: particles that follow a node move its mean under half as far as its middle
SLACK = 1.001
UNLIMITED = 1e30  # a length that can still be scaled


def node_stride(particles: int) -> int:
    """In links. The nodes are then as many across the cloth as there are particles between two of them."""
    return max(LEAST_STRIDE, round(math.sqrt(math.sqrt(particles))))


def long_link_parts(
    points: Points, triangles: Indices, links: ColouredLinks, stiffness: Floats | None
) -> dict[str, Any]:
    """Returns the fields of a LongLinksRecord, or none if the fabric has no room for a long link."""
    diagonals, sides = (
        links.pairs[span] if stiffness is None else links.pairs[span][stiffness[span] == 1]
        for span in (links.span("shear"), links.span("stretch"))
    )
    found = find_nodes(points, triangles, diagonals, sides, node_stride(len(points)))
    if not len(found.links):
        return {}
    count, (owners, weights) = len(found.particles), unpacked(found.followed)
    totals = np.bincount(owners.ravel(), weights.ravel(), count)
    lengths = _lengths(points, node_means(points, found.followed), found).repeat(2, axis=0)

    # Each link is listed at both its ends.
    ends = found.links.ravel()
    order = np.argsort(ends, kind="stable")
    directed = np.zeros(len(ends), LONG_LINK)
    directed["other"], directed["lengths"] = found.links[:, ::-1].ravel()[order], lengths[order]

    # A node's links pull at once, so each gets an equal share of its mass.
    nodes = np.zeros(count, LONG_LINK_NODE)
    sharing = np.column_stack([np.bincount(ends, kind < UNLIMITED, count) for kind in lengths.T])
    nodes["mobilities"] = sharing * (WHOLE_WEIGHT / totals)[:, None]
    nodes["per_weight"], nodes["gain"] = 1 / totals, GAIN / totals
    parts = {"nodes": nodes, "link_starts": _starts(ends, count), "links": directed, "node_count": count}
    return parts | {"followed": found.followed} | _patch_parts(found.followed, count)


def unpacked(followed: Records) -> tuple[Array, Array]:
    """Each particle's nodes, and its weights for them."""
    nodes, weights = (followed[name].copy() for name in ("nodes", "weights"))
    return nodes.view(np.uint16), weights[:, None].view(np.uint8)


def node_means(points: Points, followed: Records) -> Points:
    nodes, weights = unpacked(followed)
    sums = [np.bincount(nodes.ravel(), (weights * axis[:, None]).ravel()) for axis in points.T]
    return np.asarray(np.column_stack(sums) / np.bincount(nodes.ravel(), weights.ravel())[:, None])


def _patch_parts(followed: Records, node_count: int) -> dict[str, Any]:
    nodes, weights = unpacked(followed)
    keys, particles = nodes.view(np.uint64).ravel(), np.flatnonzero(followed["weights"])
    particles = particles[np.argsort(keys[particles], kind="stable")]
    members = np.zeros(len(particles), PATCH_MEMBER)
    members["particle"], members["weights"] = particles, followed["weights"][particles]

    keys, places = keys[particles], np.arange(len(particles))
    first_alike = np.maximum.accumulate(places * (keys != np.roll(keys, 1)))
    firsts = np.flatnonzero((places - first_alike) % MOST_IN_A_PATCH == 0)
    parts = np.flatnonzero(np.maximum.reduceat(weights[particles], firsts))
    owners = nodes[particles[firsts]].ravel()[parts]
    return {
        "patch_starts": np.concatenate([firsts, [len(particles)]]).astype(np.int32),
        "members": members,
        "part_starts": _starts(owners, node_count),
        "parts": parts[np.argsort(owners, kind="stable")].astype(np.int32),
        "patch_count": len(firsts),
    }


def _starts(owners: Array, count: int) -> Indices:
    return np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))]).astype(np.int32)


def _lengths(points: Points, means: Points, found: FoundNodes) -> Points:
    """(n, 2): how far apart the means may be, if quads stay square and if they shear."""
    first, second = found.links.T
    chords, spans = (
        points[found.particles[second]] - points[found.particles[first]],
        means[second] - means[first],
    )
    chord_lengths = lengths_of(chords)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):  # the ends of a link may coincide
        along, across = np.abs(dots_of(spans, chords)), lengths_of(np.cross(spans, chords))
        sheared = np.where(found.on_weave, (along + across) / chord_lengths, lengths_of(spans))
        # Means lie inside a curved surface, so unrolling it parts them by more than it does its particles:
        # on a cylinder, by three times as much, or nearly four at its ends.
        detours = np.maximum(found.paths / chord_lengths[:, None], 1)
        lengths = SLACK * np.column_stack([lengths_of(spans), sheared]) * np.square(detours * detours)
    return np.asarray(np.fmin(lengths, UNLIMITED))

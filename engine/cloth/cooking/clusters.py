"""Cooks the clusters of triangles that surface contact searches."""

from typing import Any

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Array
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import find_clusters
from treadle.cloth.layout import CLUSTER_NEIGHBOURS, CLUSTER_SHAPE, CLUSTER_SIZE, OWNS_CORNER, OWNS_SIDE
from treadle.geometry.meshes import Indices, Points, z_order

LEAST_BULGE = 1e-3  # of a cube of the same area, for the inside to be told from the outside


def near_ones_together(points: Points, triangles: Indices) -> Array:
    """An order for the triangles."""
    return _order_of(_centres(points, triangles))


def _order_of(centres: Points) -> Array:
    return np.asarray(z_order(centres[None], np.array([len(centres)]))[0])


def _centres(points: Points, triangles: Indices) -> Points:
    a, b, c = points[triangles.T]
    return np.asarray((a + b + c) / 3)


def _grown(mesh: HalfEdges, centres: Points) -> tuple[Indices, Indices]:
    """Each triangle's cluster and flags."""
    edges = np.unique(mesh.keys, return_inverse=True)[1].astype(np.int32)
    return find_clusters(_order_of(centres), mesh.triangles, edges, mesh.opposites() // 3, centres)


def whole_cluster_parts(points: Points, triangles: Indices) -> dict[str, Any]:
    """Of the WholeClusters from which a torn surface's are made."""
    cluster_of, flags = _grown(HalfEdges(triangles), _centres(points, triangles))
    listed = np.empty((cluster_of.max() + 1, CLUSTER_SIZE), np.int32)
    _deal(listed, np.arange(len(triangles)), cluster_of, -1)
    return {"triangles": listed, "flags": flags.astype(np.int32)}


def cluster_parts(points: Points, triangles: Indices) -> dict[str, Any]:
    mesh, centres = HalfEdges(triangles), _centres(points, triangles)
    cluster_of, flags = _grown(mesh, centres)
    shapes = np.zeros(cluster_of.max() + 1, CLUSTER_SHAPE)
    facets, by_half_edge = shapes["facets"], np.repeat(cluster_of, 3)
    _deal(facets["corners"], triangles, cluster_of, 0)
    _deal(facets["flags"], flags, cluster_of, 0)
    facets["corners"] = np.where(facets["flags"][..., None], facets["corners"], facets["corners"][:, :1])
    corners, sides = ((flags[:, None] & bit << np.arange(3)).ravel() > 0 for bit in (OWNS_CORNER, OWNS_SIDE))
    _deal(shapes["particles"], mesh.tail[corners], by_half_edge[corners], -1)
    for end, particles in (("a", mesh.tail), ("b", mesh.head)):
        _deal(shapes["edges"][end], particles[sides], by_half_edge[sides], -1)
    return {
        "shapes": shapes,
        "neighbours": _neighbours(triangles, cluster_of, len(shapes)),
        "count": len(shapes),
        "outward": _outward(points, triangles, centres),
    }


def _deal(table: Array, items: Array, rows: Array, filling: int) -> None:
    """Fills each row of `table` from its start, with the items that are for it."""
    table[...] = filling
    table[np.arange(table.shape[1]) < np.bincount(rows, minlength=len(table))[:, None]] = items[
        np.argsort(rows, kind="stable")
    ]


def _neighbours(triangles: Indices, cluster_of: Indices, count: int) -> Indices:
    """Each is its own neighbour too. One that has too many gets none, which only costs time."""
    particles, clusters = np.divmod(
        np.unique(triangles.astype(np.int64) * count + cluster_of[:, None]), count
    )
    pairs = [clusters * count + clusters]
    for apart in range(1, min(CLUSTER_NEIGHBOURS, len(particles))):
        meet = particles[apart:] == particles[:-apart]
        first, second = clusters[apart:][meet], clusters[:-apart][meet]
        pairs += [first * count + second, second * count + first]
    own, other = np.divmod(np.unique(np.concatenate(pairs)), count)
    fits = np.bincount(own, minlength=count) <= CLUSTER_NEIGHBOURS
    kept, listed = fits[own] & fits[other], np.empty((count, CLUSTER_NEIGHBOURS), np.int32)
    _deal(listed, other[kept], own[kept], -1)
    return listed


def _outward(points: Points, triangles: Indices, centres: Points) -> float:
    """A garment's outside faces away from its middle. A flat one's is its front."""
    a, b, c = points[triangles.T]
    normals = np.cross(b - a, c - a)
    middle = np.cumsum(centres, axis=0)[-1] / len(centres)
    bulge = np.cumsum(dots_of(normals, centres - middle))[-1]
    area = np.cumsum(np.sqrt(dots_of(normals, normals)))[-1]
    return -1.0 if bulge < -LEAST_BULGE * area * np.sqrt(area) else 1.0

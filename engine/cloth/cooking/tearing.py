"""Cooks what kernels/cloth/tearing/ needs of a whole fabric: its half-edges, and the routes of its links."""

from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array, Doubles, Mask, Records
from treadle.cloth.cooking.clusters import near_ones_together
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.links import HalfEdges, pair_keys
from treadle.cloth.tearing.layout import HALF_EDGE, LINK_ROUTE
from treadle.geometry.meshes import Indices


def following(corners: Array, steps: Any = 1) -> Array:
    """The corners that come so many after these in their triangles."""
    return np.asarray(corners - corners % 3 + (corners + steps) % 3)


def diagonals_of(cooked: Cooked, mesh: HalfEdges) -> Mask:
    """By half-edge."""
    return np.isin(mesh.keys, pair_keys(*cooked.links.pairs[cooked.links.span("shear")].T))


def triangle_areas(cooked: Cooked) -> Doubles:
    a, b, c = cooked.points[cooked.triangles.T]
    return np.asarray(lengths_of(np.cross(b - a, c - a)) / 2)


def whole_mesh_parts(cooked: Cooked, triangles: Indices) -> dict[str, Any]:
    """Of a WholeMesh. `triangles` index the vertices."""
    mesh = HalfEdges(cooked.triangles)
    edges, opposites = np.zeros(len(mesh.keys), HALF_EDGE), mesh.opposites()
    edges["opposite"], edges["is_diagonal"] = opposites, diagonals_of(cooked, mesh)
    edges["can_tear"] = (mesh.hinge_counts == 1) & (mesh.hinge_counts[opposites] == 1)
    edges["length"] = lengths_of(cooked.points[mesh.head] - cooked.points[mesh.tail])
    edges["across"] = _lengths_across(cooked, mesh, opposites) * (opposites >= 0)
    edges["area"] = np.repeat(triangle_areas(cooked), 3)
    return {
        "vertices": triangles.astype(np.int32),
        "particles": mesh.tail.astype(np.int32),
        "half_edges": edges,
        "corner_starts": np.cumsum(
            np.bincount(mesh.tail + 1, minlength=len(cooked.points) + 1), dtype=np.int32
        ),
        "corners": np.argsort(mesh.tail, kind="stable").astype(np.int32),
        "routes": _routes(cooked, mesh, opposites, edges["is_diagonal"] > 0),
        "near_together": near_ones_together(cooked.points, cooked.triangles).astype(np.int32),
        "corner_count": len(edges),
    }


def _lengths_across(cooked: Cooked, mesh: HalfEdges, opposites: Indices) -> Doubles:
    start = cooked.points[mesh.tail]
    edge = cooked.points[mesh.head] - start
    arms = cooked.points[np.stack([mesh.apex, mesh.apex[opposites]])] - start
    size = lengths_of(edge)
    along, heights = dots_of(arms, edge) / size, lengths_of(np.cross(arms, edge)) / size
    width = heights[0] + heights[1]
    crossing = (along[0] * heights[1] + along[1] * heights[0]) / width
    return np.asarray(np.sqrt((along[0] - along[1]) ** 2 + width**2) * ((crossing > 0) & (crossing < size)))


def _routes(cooked: Cooked, mesh: HalfEdges, opposites: Indices, is_diagonal: Mask) -> Records:
    """Two for each link. One along an edge takes only that."""
    halves = np.arange(len(mesh.keys))
    left, right = mesh.left, mesh.right
    beyond = _routes_of(following(left, 2), following(right, 2), left)[is_diagonal[left]]
    left, right = left[~is_diagonal[left]], right[~is_diagonal[left]]

    def neighbour(edge: Array, particle: Indices) -> tuple[Array, Array]:
        """As the bend links have it: the corner, and the diagonal on the way to it."""
        beside = following(edge, np.where(mesh.head[edge] == particle, 1, 2))
        crosses = is_diagonal[beside]
        return following(np.where(crosses, opposites[beside], edge), 2), np.where(crosses, beside, -1)

    bends = []
    for end in (mesh.tail[left], mesh.head[left]):
        (start, first), (stop, last) = neighbour(left, end), neighbour(right, end)
        bends.append(_routes_of(start, stop, left, first, last))
    sides, others = _routes_of(halves, following(halves)), np.concatenate([beyond, *bends])
    others = others[~np.isin(pair_keys(*mesh.tail[others[:, :2].T]), mesh.keys)]
    return _two_for_each(cooked.links.pairs, np.concatenate([sides, others]), mesh.tail)


def _routes_of(*columns: Array) -> Indices:
    routes = np.full((len(columns[0]), LINK_ROUTE.itemsize // 4), -1, np.int32)
    routes[:, : len(columns)] = np.column_stack(columns)
    return routes


def _two_for_each(pairs: Indices, routes: Indices, particles: Indices) -> Records:
    """The first and the last of those between its ends, turned to start where it does."""
    _, firsts = np.unique(routes, axis=0, return_index=True)
    routes = routes[np.sort(firsts)]
    keys, wanted = pair_keys(*particles[routes[:, :2].T]), pair_keys(*pairs.T)
    order = np.argsort(keys, kind="stable")
    first, end = (np.searchsorted(keys[order], wanted, side) for side in ("left", "right"))
    chosen = routes[order[np.column_stack([first, end - 1]).clip(0, len(order) - 1)]]
    is_reversed = particles[chosen[..., 0]] != pairs[:, :1]
    chosen[is_reversed, :2] = chosen[is_reversed, 1::-1]
    chosen[end - first < 2, 1] = chosen[end == first, 0] = -1
    return np.ascontiguousarray(chosen).view(LINK_ROUTE)

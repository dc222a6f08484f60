"""The hide as the kernels take it: its faces, its ties to the given mesh, and its shape at rest."""

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array
from treadle.base.rotations import cross
from treadle.geometry.layout import BRANCHES
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.records import tree_levels
from treadle.geometry.shading import sums_by
from treadle.soft.cage import Cage
from treadle.soft.layout import HIDE_FACE, SOURCE

BALL_DEPTH = 0.3  # of the thickness beneath a face
ON_EDGE = 1e-3  # a weight that is only rounding
TURN_CELLS = 1.0  # what a radian between two faces counts for in their order
LEAST_ROOM, MOST_ROOM = 0.4, 1.5  # in cells. Parts that are closer than the first may be joined


def hide_parts(
    cage: Cage, points: Points, triangles: Indices, count: int
) -> tuple[dict[str, Array], dict[str, float]]:
    """Its arrays, and its sizes. `points` are the `count` vertices at rest, and then its own."""
    vertices, hide, sides = points[:count], points[count:], cage.grid.sides
    corners = hide[cage.hide_faces]
    areas = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    order = _in_branches(
        np.column_stack([corners.sum(axis=1) / (3 * sides.max()), TURN_CELLS * units_of(areas)])
    )
    faces = np.zeros(len(order), HIDE_FACE)
    faces["points"], faces["depth"] = cage.hide_faces[order], BALL_DEPTH * sides.min() * cage.depths[order]
    normals = units_of(sums_by(cage.hide_faces.ravel(), np.repeat(areas, 3, axis=0), len(hide)))
    depths = np.full(len(hide), faces["depth"].max(initial=0))
    np.minimum.at(depths, faces["points"], faces["depth"][:, None])
    loose = np.setdiff1d(np.arange(len(hide)), cage.hide_faces)
    whole = np.concatenate([cage.hide_faces, np.repeat(loose, 3).reshape(-1, 3)])
    arrays = {
        "sources": _sources(hide, vertices, triangles),
        "seats": _sources(vertices, hide, whole),
        "hide_faces": faces,
        "rest_hide": np.column_stack([hide, 0 * depths, normals, depths]).astype(np.float32),
        "landmarks": _landmarks(hide),
    }
    return arrays, {
        "reach": lengths_of(corners - np.roll(corners, 1, axis=1)).max(initial=0),
        "room": _room(hide, normals, whole, sides.max()),
        "hide_point_count": len(hide),
        "hide_face_count": len(faces),
        "tree_rows": 2 * sum(tree_levels(len(faces))),
    }


def _in_branches(places: Array) -> Array:
    """An order in which each run of a power of two is compact: runs are halved across their widest axis."""
    order, run = np.arange(len(places)), 1 << len(places).bit_length()
    while (run := run // 2) >= BRANCHES:
        starts, own = np.arange(0, len(order), 2 * run), places[order]
        widest = (np.maximum.reduceat(own, starts) - np.minimum.reduceat(own, starts)).argmax(axis=1)
        runs = np.arange(len(order)) // (2 * run)
        order = order[np.lexsort((own[np.arange(len(order)), widest[runs]], runs))]
    return order


def _sources(points: Points, vertices: Points, triangles: Indices) -> Array:
    """The heaviest corner comes first, and stands in for those that have no weight."""
    faces, weights, _ = nearest_on_mesh(points, vertices, triangles)
    order = np.argsort(-weights, axis=1, kind="stable")
    corners, weights = np.take_along_axis(triangles[faces], order, 1), np.take_along_axis(weights, order, 1)
    weights[weights < ON_EDGE] = 0
    sources = np.zeros(len(points), SOURCE)
    sources["vertices"] = np.where(weights > 0, corners, corners[:, :1])
    sources["weights"] = weights / dots_of(weights, np.ones(3))[:, None]
    return sources


def _landmarks(hide: Points) -> Array:
    """Four points that span a large tetrahedron, which has a positive volume."""
    chosen = [int(lengths_of(hide).argmax())]
    arms = hide - hide[chosen[0]]
    for _ in range(3):
        chosen.append(int(lengths_of(arms).argmax()))
        axis = units_of(arms[chosen[-1:]])
        arms = arms - axis * dots_of(arms, axis)[:, None]
    a, b, c = hide[chosen[1:]] - hide[chosen[0]]
    return np.array(chosen, np.int32)[[0, 1, 2, 3] if dots_of(a, cross(b, c)) > 0 else [0, 1, 3, 2]]


def _room(hide: Points, normals: Points, faces: Indices, spacing: float) -> float:
    """By how much two parts have to close before they can touch: more if none face each other nearby."""
    lift = MOST_ROOM / 2 * spacing
    is_open = nearest_on_mesh(hide + lift * normals, hide, faces)[2].min() > 0.5 * lift
    return spacing * (MOST_ROOM if is_open else LEAST_ROOM)

"""The tables of triangles and hinges, which are only cooked for cloths whose features need them."""

from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import colour_links
from treadle.geometry.meshes import Indices, Points

FAN_PART = 8  # the triangles of a ShortFan
MOST_IN_A_FAN = 32  # every particle gets room for the largest


def can_list_fans(triangles: Indices) -> bool:
    return bool(np.bincount(triangles.ravel()).max() <= MOST_IN_A_FAN)


def short_triangles(triangles: Any) -> Any:
    short = np.zeros((len(triangles), 4), np.uint16)
    short[:, :3] = triangles
    return short


def short_fans(listed: Any, sizes: Any, filling: Any) -> dict[str, Any]:
    """`listed` has the triangles around each particle in turn, and `sizes` says how many those are."""
    fans = np.empty((len(sizes), sizes.max() + -sizes.max() % FAN_PART), np.uint16)
    fans[:] = filling
    fans[np.arange(fans.shape[1]) < sizes[:, None]] = listed
    return {"short_fans": fans, "fan_parts": fans.shape[1] // FAN_PART}


def face_parts(triangles: Indices, vertex_of_particle: Indices) -> dict[str, Any]:
    order = np.argsort(triangles.ravel(), kind="stable")
    starts = np.cumsum(np.bincount(triangles.ravel() + 1, minlength=len(vertex_of_particle) + 1))
    fans = vertex_of_particle[triangles[:, [[1, 2], [2, 0], [0, 1]]]].reshape(-1, 2)
    is_small = max(len(triangles), len(vertex_of_particle)) < 1 << 16 and can_list_fans(triangles)
    return {
        "triangles": np.pad(triangles, [(0, 0), (0, 1)]),
        "corner_starts": starts.astype(np.int32),
        "corners": (4 * (order // 3) + order % 3).astype(np.int32),
        "fans": fans[order],
        "count": len(triangles),
        "short_triangles": short_triangles(triangles) if is_small else None,
        **(short_fans(order // 3, np.diff(starts), len(triangles)) if is_small else {}),
    }


def hinge_angles(a: Points, b: Points, c: Points, d: Points) -> Points:
    """The cosine and the sine of the angle between the triangles a, b, c and b, a, d."""
    along = (b - a) / lengths_of(b - a)[..., None]
    first, second = np.cross(along, c - a), np.cross(d - a, along)
    angles = np.stack([dots_of(first, second), dots_of(np.cross(first, second), along)], axis=-1)
    return np.asarray(angles / lengths_of(angles)[..., None])


def hinge_halves(triangles: Indices, particles: int) -> tuple[Indices, Indices, Indices]:
    """The half-edges and the corners of the hinges, in the order of solving; and where each colour starts."""
    mesh = HalfEdges(triangles)
    left, right = mesh.left, mesh.right
    hinges = np.column_stack([mesh.tail[left], mesh.head[left], mesh.apex[left], mesh.apex[right]])
    colours = colour_links(hinges, particles)
    order, starts = np.argsort(colours, kind="stable"), np.cumsum([0, *np.bincount(colours)]).astype(np.int32)
    return np.column_stack([left, right])[order].astype(np.int32), hinges[order], starts


def hinge_parts(points: Points, triangles: Indices) -> dict[str, Any]:
    _, hinges, starts = hinge_halves(triangles, len(points))
    return {
        "hinges": hinges,
        "rest_angles": hinge_angles(*points[hinges.T]).astype(np.float32),
        "colour_starts": starts,
        "colours": len(starts) - 1,
    }

"""Counts the edges that pass through triangles in a finished frame, on the host."""

from collections.abc import Callable, Sequence
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.hints import Array
from treadle.base.rotations import inverse, rotate
from treadle.cloth.cooking.clusters import near_ones_together
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import count_crossings
from treadle.cloth.group import Group
from treadle.geometry.meshes import Indices

Read = Callable[[Group, str], Array]  # a result of all of a group's cloths

_MESHES: WeakKeyDictionary[Cooked, tuple[Indices, Indices]] = WeakKeyDictionary()


def _edges_and_triangles(group: Group) -> tuple[Indices, Indices]:
    """They index the vertices that stand for particles."""
    cooked = group.fabric._cooked
    if cooked not in _MESHES:
        triangles = cooked.triangles[near_ones_together(cooked.points, cooked.triangles)]
        _MESHES[cooked] = (
            cooked.vertex_of_particle[HalfEdges(triangles).edges()],
            cooked.vertex_of_particle[triangles],
        )
    return _MESHES[cooked]


def crossings_of(group: Group, cloths: slice, groups: Sequence[Group], read: Read) -> Array:
    read = cache(read)
    return np.array([_count(group, cloth, groups, read) for cloth in range(cloths.start, cloths.stop)])


def _count(group: Group, cloth: int, groups: Sequence[Group], read: Read) -> int:
    points, pose = read(group, "positions")[cloth], read(group, "status")["to"]["pose"][cloth]
    edges, triangles = _edges_and_triangles(group)
    count = count_crossings(points, edges, triangles)
    for other in groups:
        for partner in _partners(group, cloth, other, read):
            theirs = read(other, "status")["to"]["pose"][partner]
            arms = rotate(theirs["rotation"], read(other, "positions")[partner])
            seen = rotate(inverse(pose["rotation"]), arms + (theirs["origin"] - pose["origin"]))
            both, (their_edges, their_triangles) = np.vstack([points, seen]), _edges_and_triangles(other)
            count += count_crossings(both, edges, their_triangles + len(points))
            count += count_crossings(both, their_edges + len(points), triangles)
    return count


def _partners(group: Group, cloth: int, other: Group, read: Read) -> Array:
    own, theirs = group.edits.values, other.edits.values
    (low, high), boxes = read(group, "world_bounds")[cloth], read(other, "world_bounds")
    meets = ((boxes[:, 0] <= high) & (boxes[:, 1] >= low)).all(axis=1)
    meets &= (own["collision_group"][cloth] & theirs["collision_mask"]) != 0
    meets &= (own["collision_mask"][cloth] & theirs["collision_group"]) != 0
    if other is group:
        meets[cloth] = False
    return np.flatnonzero(meets)

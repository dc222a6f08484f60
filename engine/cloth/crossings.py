"""Counts the edges that pass through triangles in a finished frame, on the host."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.hints import Array
from treadle.base.rotations import inverse, rotate
from treadle.cloth.cooking.clusters import near_ones_together
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import count_crossings
from treadle.cloth.fabric import Fabric
from treadle.cloth.group import Group
from treadle.geometry.meshes import Indices

Read = Callable[[Group, str], Any]  # a result of all of a group's cloths

_MESHES: WeakKeyDictionary[Cooked, tuple[Indices, Indices]] = WeakKeyDictionary()


def cooked_now(group: Group, cloth: int, read: Read) -> Cooked:
    fabric: Fabric = read(group, "torn_meshes")[cloth].fabric if group.tables else group.fabric
    return fabric._cooked


def edges_and_triangles(cooked: Cooked) -> tuple[Indices, Indices]:
    """They index the vertices that stand for particles."""
    if cooked not in _MESHES:
        triangles = cooked.triangles[near_ones_together(cooked.points, cooked.triangles)]
        _MESHES[cooked] = (
            cooked.vertex_of_particle[HalfEdges(triangles).edges()],
            cooked.vertex_of_particle[triangles],
        )
    return _MESHES[cooked]


def crossings_of(group: Group, cloths: slice, groups: Sequence[Group], read: Read) -> Array:
    read = cache(read)
    return np.array(
        [
            sum(int(counts.sum()) for _, _, counts in crossed_edges(group, cloth, groups, read))
            for cloth in range(cloths.start, cloths.stop)
        ]
    )


def crossed_edges(
    group: Group, cloth: int, groups: Sequence[Group], read: Read, with_theirs: bool = True
) -> Iterator[tuple[Array, Indices, Indices]]:
    """Points in the cloth's frame, edges between them, and how many triangles each passes through."""
    points = read(group, "positions")[cloth]
    edges, triangles = edges_and_triangles(cooked_now(group, cloth, read))
    yield points, edges, count_crossings(points, edges, triangles)
    for other, seen in partners_of(group, cloth, groups, read):
        both, (their_edges, their_triangles) = np.vstack([points, seen]), edges_and_triangles(other)
        yield points, edges, count_crossings(both, edges, their_triangles + len(points))
        if with_theirs:
            yield seen, their_edges, count_crossings(both, their_edges + len(points), triangles)


def partners_of(
    group: Group, cloth: int, groups: Sequence[Group], read: Read, margin: float = 0.0
) -> Iterator[tuple[Cooked, Array]]:
    """Each cloth that it may meet within `margin`: its mesh, and its positions in this one's frame."""
    pose = read(group, "status")["to"]["pose"][cloth]
    for other in groups:
        for partner in _partners(group, cloth, other, read, margin):
            theirs = read(other, "status")["to"]["pose"][partner]
            arms = rotate(theirs["rotation"], read(other, "positions")[partner])
            yield (
                cooked_now(other, partner, read),
                rotate(inverse(pose["rotation"]), arms + (theirs["origin"] - pose["origin"])),
            )


def _partners(group: Group, cloth: int, other: Group, read: Read, margin: float) -> Array:
    own, theirs = group.edits.values, other.edits.values
    (low, high), boxes = read(group, "world_bounds")[cloth], read(other, "world_bounds")
    meets = ((boxes[:, 0] <= high + margin) & (boxes[:, 1] >= low - margin)).all(axis=1)
    meets &= (own["collision_group"][cloth] & theirs["collision_mask"]) != 0
    meets &= (own["collision_mask"][cloth] & theirs["collision_group"]) != 0
    if other is group:
        meets[cloth] = False
    return np.flatnonzero(meets)

"""What a solver gives to be drawn. Pictures, recordings and mesh files know a world only by this.

A `key` is equal for the same thing in every frame. `poses` are (copies, 7): each copy's origin and rotation
in the world. They are doubles, so that float32 points lose nothing far from the origin. No array is written
to once it has been given.
"""

from collections.abc import Hashable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Doubles, Floats, Integers, Reals
from treadle.geometry.shapes import Shape

IN_WORLD: Doubles = read_only(np.array([[0, 0, 0, 0, 0, 0, 1]], np.float64))


class Role(Enum):
    """It decides the colour, and whether a camera seeks the thing out."""

    SHEET = auto()  # each side has a colour
    MOVING = auto()
    TYRE = auto()
    COLLIDER = auto()
    STATIC = auto()

    @property
    def is_scenery(self) -> bool:
        return self in (Role.COLLIDER, Role.STATIC)


class Mesh(NamedTuple):
    """Copies of a surface that deforms. When its triangles change, they are a new array."""

    key: Hashable
    role: Role
    positions: Floats  # (copies, n, 3), or (1, n, 3) for all
    triangles: Integers  # (m, 3)
    poses: Doubles = IN_WORLD
    normals: Floats | None = None  # as `positions`; by default, the triangles' own, smoothed
    rest: Floats | None = None  # (n, 3): a shape by which it can be thinned evenly
    welds: Integers | None = None  # (n,): the vertex that stands for each, so that seams shade smoothly
    uvs: Floats | None = None  # (n, 2)
    corner_uvs: Floats | None = None  # (m, 3, 2)
    is_worn: bool = False


class Instances(NamedTuple):
    """Things that have one shape."""

    key: str  # with an id, it names one of them
    role: Role
    shape: Shape
    poses: Doubles
    ids: Integers  # (copies,)


class Strands(NamedTuple):
    """Polylines with the same number of points."""

    key: Hashable
    points: Floats  # (strands, n, 3)
    radius: float
    poses: Doubles = IN_WORLD  # one for all, or one for each
    whole: Hashable = None  # what they are a part of, so that a cut rope keeps its colour

    @property
    def colour_key(self) -> Hashable:
        return self.key if self.whole is None else self.whole


class Colliders(NamedTuple):
    """Copies of a set of solids that are given by numbers alone."""

    key: Hashable
    capsules: Floats  # (copies, k, 2, 4); a sphere's ends are the same, and a radius of 0 is nothing
    planes: Floats  # (copies, k, 4); a normal of 0 is nothing
    convexes: Sequence[Sequence[Floats]]  # for each copy, each one's (k, 4) planes
    poses: Doubles = IN_WORLD
    around: Reals | None = None  # (2, 3): a box in their frame, near which those with no end are drawn


class Drawables(NamedTuple):
    meshes: Sequence[Mesh] = ()
    instances: Sequence[Instances] = ()
    strands: Sequence[Strands] = ()
    colliders: Sequence[Colliders] = ()

    @classmethod
    def joined(cls, parts: Iterable["Drawables"]) -> "Drawables":
        return cls(*([item for items in kind for item in items] for kind in zip(*parts, strict=True)))

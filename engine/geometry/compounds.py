"""One shape that is made of several convex ones."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count, check_range, read_only
from treadle.base.exact import dots_of, product
from treadle.base.hints import Array, Doubles
from treadle.base.limits import MAX_BODY_SIZE, MAX_CHILDREN, MAX_NESTING
from treadle.base.rotations import IDENTITY, SHORTEST_QUATERNION, inverse, matrices_of, rotate
from treadle.geometry.layout import ROWS_PER_EDGE, ShapeKind
from treadle.geometry.meshes import as_shaped, cook_file, z_order
from treadle.geometry.records import Geometry, as_rows, box_tree
from treadle.geometry.shapes import BOX_FACES, Box, ConvexHull, Shape, checked_shape

SHEAR = 1e-6  # of the scale: less is only the rounding of a quarter turn


class Child(NamedTuple):
    shape: Shape
    position: Doubles
    rotation: Doubles


class Compound(Shape):
    """Each child is `(shape, position)` or `(shape, position, rotation)`, with any shape that has a volume.

    All have one density, and where they overlap, both count.
    """

    __slots__ = ("_children", "_depth")

    def __init__(self, children: Iterable[Sequence[Any]]) -> None:
        if isinstance(children, Shape | str) or not isinstance(children, Iterable):
            raise TypeError(f"children must be a list of (shape, position), not {children!r}")
        checked, count = [], 0
        for number, given in enumerate(children):
            checked.append(_checked_child(f"children[{number}]", given))
            count += len(checked[-1].shape._geometry.children) or 1
            if count > MAX_CHILDREN:
                raise ValueError(f"a compound may have at most {MAX_CHILDREN:,} convex parts")
        if not checked:
            raise ValueError("a compound needs at least one child")
        self._shape_as(checked)

    def _shape_as(self, children: Sequence[Child]) -> None:
        self._children = tuple(children)
        self._depth: int = 1 + max(
            each._depth if isinstance(each, Compound) else 0 for each, _, _ in children
        )
        if self._depth > MAX_NESTING:
            raise ValueError(
                f"compounds nest at most {MAX_NESTING} deep: make one of their `children` instead"
            )
        parts = [
            _moved(part, position, rotation, number)
            for number, (shape, position, rotation) in enumerate(children)
            for part in shape._geometry.children or [shape._geometry]
        ]
        self._geometry = _joined(parts)

    @classmethod
    def _from_children(cls, children: Sequence[Child]) -> Self:
        compound = cls.__new__(cls)
        compound._shape_as(children)
        return compound

    @property
    def children(self) -> tuple[tuple[Shape, Doubles, Doubles], ...]:
        """Each one's shape, position and rotation. Queries and contacts name a child by its place here."""
        return self._children

    @classmethod
    def decompose(
        cls,
        vertices: ArrayLike,
        faces: ArrayLike | Sequence[Sequence[int]],
        *,
        max_hulls: int = 16,
        tolerance: float = 0.05,
    ) -> Self:
        """A concave mesh as hulls, which stray from it by about `tolerance` of its size.

        It needs the extra `concave`.

        That takes seconds, so do it ahead of time, and keep the result in a pickle or a saved world.
        """
        from treadle.geometry.decomposition import convex_pieces

        hulls = convex_pieces(vertices, faces, as_count("max_hulls", max_hulls, 1, 1024), tolerance)
        return cls((hull, (0, 0, 0)) for hull in hulls)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        scale: float = 1.0,
        up: str = "y",
        mesh: str | None = None,
        max_hulls: int = 16,
        tolerance: float = 0.05,
    ) -> Self:
        """Decomposes a mesh file, which is read as by `Fabric.load`."""
        return cook_file(
            path,
            scale,
            up,
            mesh,
            lambda points, data: cls.decompose(points, data.faces, max_hulls=max_hulls, tolerance=tolerance),
        )

    def _scaled(self, factors: Array) -> Self:
        return self._from_children([_scaled_child(child, factors) for child in self._children])

    def __repr__(self) -> str:
        return f"<Compound of {len(self._children):,} shape{'s' * (len(self._children) > 1)}>"


def _checked_child(name: str, given: object) -> Child:
    if not isinstance(given, tuple | list) or len(given) not in (2, 3):
        raise TypeError(f"{name} must be (shape, position) or (shape, position, rotation), not {given!r}")
    if not checked_shape(given[0]).volume:
        raise ValueError(f"{name} is {given[0]!r}, which has no volume: add it as a body of its own")
    position = as_shaped(f"the position of {name}", given[1], (3,), -MAX_BODY_SIZE, MAX_BODY_SIZE)
    rotation = as_shaped(f"the rotation of {name}", given[2] if len(given) > 2 else IDENTITY, (4,), -1e6, 1e6)
    if (size := np.sqrt(dots_of(rotation, rotation))) < SHORTEST_QUATERNION:
        raise ValueError(f"the rotation of {name} is a quaternion of zero length")
    return Child(given[0], read_only(position), read_only(rotation / size))


def _scaled_child(child: Child, factors: Array) -> Child:
    shape, position, rotation = child
    turn = matrices_of(rotation)
    stretch = product(turn.T * factors, turn)  # in its own frame
    own = factors[np.abs(turn).argmax(axis=0)]
    if np.abs(stretch - np.diag(own)).max() <= SHEAR * factors.max():
        shape = shape._scaled(own)
    elif isinstance(shape, Box | ConvexHull):
        vertices = rotate(inverse(rotation), rotate(rotation, shape.vertices) * factors)
        shape = ConvexHull._from_faces(vertices, shape._faces if isinstance(shape, ConvexHull) else BOX_FACES)
    else:
        raise ValueError(f"scale would shear {shape!r}, which is turned: give it one factor")
    check_range("a child's scaled position", position * factors, -MAX_BODY_SIZE, MAX_BODY_SIZE)
    return Child(shape, read_only(position * factors), rotation)


def _moved(part: Geometry, position: Array, rotation: Array, number: int) -> Geometry:
    turn = matrices_of(rotation)

    def turned(rows: Array) -> Array:
        return as_rows(product(rows[:, :3], turn.T))

    vertices, planes, edges = turned(part.vertices), turned(part.planes), turned(part.edges)
    vertices[:, :3] += position
    edges[::ROWS_PER_EDGE, :3] += position
    planes[:, 3] = part.planes[:, 3] - dots_of(planes[:, :3], position)
    axis = dots_of(turn, part.axis)
    margin = part.radius + part.rim * np.sqrt(np.maximum(1 - axis * axis, 0))
    return replace(
        part,
        kind=ShapeKind.HULL if part.kind == ShapeKind.BOX else part.kind,
        bounds=np.array([vertices[:, :3].min(axis=0) - margin, vertices[:, :3].max(axis=0) + margin]),
        centre=dots_of(turn, part.centre) + position,
        inertia=product(product(turn, part.inertia), turn.T),
        vertices=vertices,
        planes=planes,
        edges=edges,
        number=number,
    )


def _joined(parts: Sequence[Geometry]) -> Geometry:
    volumes, centres = np.array([part.volume for part in parts]), np.array([part.centre for part in parts])
    volume = float(np.cumsum(volumes)[-1])
    centre = np.cumsum(centres * (volumes / volume)[:, None], axis=0)[-1]
    arms = centres - centre
    moments = (
        np.array([part.inertia for part in parts])
        + dots_of(arms, arms)[:, None, None] * np.eye(3)
        - arms[:, None] * arms[..., None]
    )
    order = z_order(centres[None], np.array([len(parts)]))[0]
    low, high = np.array([parts[index].bounds for index in order]).swapaxes(0, 1)
    return Geometry(
        ShapeKind.COMPOUND,
        bounds=np.array([low.min(axis=0), high.max(axis=0)]),
        inner=min(part.inner for part in parts),
        outer=max(part.farthest_from(centre) for part in parts),
        volume=volume,
        centre=centre,
        inertia=np.cumsum(moments * (volumes / volume)[:, None, None], axis=0)[-1],
        boxes=box_tree(low, high),
        children=tuple(parts[index] for index in order),
    )

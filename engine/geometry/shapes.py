"""The shapes of bodies. Each is immutable, and any number of bodies and worlds can share one."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_count, read_only
from treadle.base.exact import lengths_of
from treadle.base.hints import Array
from treadle.base.limits import MAX_BODY_SIZE, MAX_HULL_VERTICES, MAX_LENGTH, MIN_BODY_SIZE
from treadle.device.inputs import as_float, as_floats
from treadle.geometry.hulls import convex_faces, fans, polytope
from treadle.geometry.layout import ShapeKind
from treadle.geometry.meshes import checked_vertices, cook_file, triangulate
from treadle.geometry.records import Geometry, as_rows
from treadle.geometry.triangle_meshes import mesh_geometry

BOX_FACES = [*np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])]


def _size(name: str, value: object) -> float:
    return as_float(name, value, MIN_BODY_SIZE, MAX_BODY_SIZE)


class Shape:
    """What the shapes of bodies have in common."""

    __slots__ = ("__weakref__", "_geometry")
    _geometry: Geometry

    @property
    def volume(self) -> float:
        """In m³. A mesh, a height field or a plane has none."""
        return self._geometry.volume

    @property
    def centre_of_mass(self) -> NDArray[np.float64]:
        """(3,): in the shape's own frame."""
        return read_only(self._geometry.centre)

    @property
    def inertia(self) -> NDArray[np.float64]:
        """(3, 3): about that centre, for each kilogram."""
        return read_only(self._geometry.inertia)

    def scaled(self, scale: ArrayLike) -> Self:
        """A copy scaled about its origin, by one factor or one for each axis. What is round must stay so."""
        factors = as_floats("scale", scale, MIN_BODY_SIZE, MAX_BODY_SIZE)
        if factors.shape not in ((), (3,)):
            raise ValueError(f"scale must be one number or three, not of shape {factors.shape}")
        return self._scaled(np.broadcast_to(factors, 3))

    def _scaled(self, factors: Array) -> Self:
        raise NotImplementedError

    def _round_factor(self, factors: Array) -> float:
        if np.ptp(factors):
            raise ValueError(f"scale must keep {self!r} round: give it one factor, or use a ConvexHull")
        return float(factors[0])


def checked_shape(shape: object) -> Shape:
    if not isinstance(shape, Shape) or not hasattr(shape, "_geometry"):
        raise TypeError(
            "shape must be a Sphere, Capsule, Cylinder, Box, ConvexHull, Compound, TriangleMesh, "
            "HeightField or "
            f"Plane, not {shape!r}"
        )
    return shape


class Sphere(Shape):
    """A ball around its origin."""

    __slots__ = ()

    def __init__(self, radius: float) -> None:
        self._geometry = _round(ShapeKind.SPHERE, _size("radius", radius), 0.0)

    @property
    def radius(self) -> float:
        """In m."""
        return self._geometry.radius

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self.radius * self._round_factor(factors))

    def __repr__(self) -> str:
        return f"Sphere({self.radius:g})"


class Capsule(Shape):
    """All that is within `radius` of the y axis between -`half_height` and `half_height`."""

    __slots__ = ()

    def __init__(self, radius: float, half_height: float) -> None:
        self._geometry = _round(ShapeKind.CAPSULE, _size("radius", radius), _size("half_height", half_height))

    @property
    def radius(self) -> float:
        """In m."""
        return self._geometry.radius

    @property
    def half_height(self) -> float:
        """In m, without the caps."""
        return float(self._geometry.vertices[1, 1])

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self.radius * self._round_factor(factors), self.half_height * factors[1])

    def __repr__(self) -> str:
        return f"Capsule({self.radius:g}, {self.half_height:g})"


class Cylinder(Shape):
    """Around the y axis, between -`half_height` and `half_height`. It is truly round, and rolls."""

    __slots__ = ()

    def __init__(self, radius: float, half_height: float) -> None:
        radius, half = _size("radius", radius), _size("half_height", half_height)
        across, corner = radius * radius / 4 + half * half / 3, np.array([radius, half, radius])
        self._geometry = replace(
            _round(ShapeKind.HULL, radius, half),
            bounds=np.array([-corner, corner]),
            inner=min(radius, half),
            outer=float(lengths_of(corner[:2])),
            radius=0.0,
            rim=radius,
            volume=2 * np.pi * radius * radius * half,
            inertia=np.diag([across, radius * radius / 2, across]),
            planes=np.array([(0, -1, 0, -half), (0, 1, 0, -half)]),
        )

    @property
    def radius(self) -> float:
        """In m."""
        return self._geometry.rim

    @property
    def half_height(self) -> float:
        """In m."""
        return float(self._geometry.vertices[1, 1])

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self.radius * self._round_factor(factors[::2]), self.half_height * factors[1])

    def __repr__(self) -> str:
        return f"Cylinder({self.radius:g}, {self.half_height:g})"


def _round(kind: ShapeKind, radius: float, half: float) -> Geometry:
    square = radius * radius
    ball, cylinder = 4 / 3 * np.pi * square * radius, 2 * np.pi * square * half
    about_axis = 0.4 * ball * square + 0.5 * cylinder * square
    across = ball * (0.4 * square + half * half + 0.75 * half * radius)
    across += cylinder * (square / 4 + half * half / 3)
    corner, ends = np.array([radius, radius + half, radius]), np.array([(0, -half, 0), (0, half, 0)])
    return Geometry(
        kind,
        bounds=np.array([-corner, corner]),
        inner=radius,
        outer=radius + half,
        radius=radius,
        volume=ball + cylinder,
        inertia=np.diag([across, about_axis if half else across, across]) / (ball + cylinder),
        vertices=as_rows(ends if half else ends[:1]),
        edges=as_rows(np.array([ends[0], ends[1] - ends[0], (0, 0, 0), (0, 0, 0)])[: 4 * bool(half)]),
    )


class Faceted(Shape):
    __slots__ = ("_triangles", "_vertices")
    _triangles: NDArray[np.int32]
    _vertices: Array

    @property
    def vertices(self) -> NDArray[np.float64]:
        """(n, 3), for drawing."""
        return read_only(self._vertices)

    @property
    def triangles(self) -> NDArray[np.int32]:
        """(m, 3): they index `vertices`."""
        return read_only(self._triangles)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self._vertices):,} vertices>"


class Box(Faceted):
    """`half_extents` is three numbers, or one for a cube."""

    __slots__ = ()

    def __init__(self, half_extents: ArrayLike) -> None:
        half = as_floats("half_extents", half_extents, MIN_BODY_SIZE, MAX_BODY_SIZE)
        if half.shape not in ((), (3,)):
            raise ValueError(f"half_extents must be one number or three, not of shape {half.shape}")
        self._vertices, self._triangles = np.array([*product((-1, 1), repeat=3)]) * half, fans(BOX_FACES)
        squares = np.square(self._vertices[-1])
        # Exactly, which a sum over tetrahedra is not.
        centre, inertia = np.zeros(3), np.diag(np.roll(squares, 1) + np.roll(squares, 2)) / 3
        geometry = polytope(ShapeKind.BOX, self._vertices, BOX_FACES)
        self._geometry = replace(geometry, centre=centre, inertia=inertia)

    @property
    def half_extents(self) -> NDArray[np.float64]:
        """(3,): half of each side, in m."""
        return read_only(self._vertices[-1])

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self.half_extents * factors)

    def __repr__(self) -> str:
        return f"Box(({', '.join(f'{half:g}' for half in self.half_extents)}))"


class ConvexHull(Faceted):
    """The least convex solid around `points`, thinned to its `max_vertices` most prominent corners."""

    __slots__ = ("_faces",)

    def __init__(self, points: ArrayLike, max_vertices: int = 64) -> None:
        most = as_count("max_vertices", max_vertices, 4, MAX_HULL_VERTICES)
        array = as_floats("points", points, -MAX_BODY_SIZE, MAX_BODY_SIZE)
        if array.ndim != 2 or array.shape[1] != 3 or not len(array):
            raise ValueError(f"points must have shape (n, 3), not {array.shape}")
        self._shape_as(*convex_faces(array, most))

    def _shape_as(self, vertices: Array, faces: Sequence[Array]) -> None:
        _size("the hull's size", np.ptp(vertices, axis=0).max() / 2)
        self._vertices, self._faces, self._triangles = vertices, faces, fans(faces)
        self._geometry = polytope(ShapeKind.HULL, vertices, faces)

    @classmethod
    def _from_faces(cls, vertices: Array, faces: Sequence[Array]) -> Self:
        hull = cls.__new__(cls)
        hull._shape_as(vertices, faces)
        return hull

    def _scaled(self, factors: Array) -> Self:
        return self._from_faces(self._vertices * factors, self._faces)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        scale: float = 1.0,
        up: str = "y",
        mesh: str | None = None,
        max_vertices: int = 64,
    ) -> Self:
        """Around a mesh file, which is read as by `Fabric.load`."""
        return cook_file(path, scale, up, mesh, lambda points, _: cls(points, max_vertices))


class TriangleMesh(Faceted):
    """Scenery, for bodies that are not dynamic. Both sides of each face are solid, and it has no inside."""

    __slots__ = ()

    def __init__(self, vertices: ArrayLike, faces: ArrayLike | Sequence[Sequence[int]]) -> None:
        self._vertices = checked_vertices(vertices)
        self._triangles, _ = triangulate(faces, self._vertices)
        self._geometry = mesh_geometry(self._vertices, self._triangles)

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self._vertices * factors, self._triangles)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, scale: float = 1.0, up: str = "y", mesh: str | None = None
    ) -> Self:
        """From a mesh file, which is read as by `Fabric.load`."""
        return cook_file(path, scale, up, mesh, lambda points, data: cls(points, data.faces))


class Plane(Shape):
    """Solid where `normal` · x + `offset` < 0. For bodies that are not dynamic."""

    __slots__ = ()

    def __init__(self, normal: ArrayLike = (0.0, 1.0, 0.0), offset: float = 0.0) -> None:
        array = as_floats("normal", normal, -MAX_LENGTH, MAX_LENGTH)
        offset = as_float("offset", offset, -MAX_LENGTH, MAX_LENGTH)
        if array.shape != (3,) or lengths_of(array) * MAX_LENGTH <= abs(offset):
            raise ValueError("normal must be three numbers that are not all zero")
        self._shape_as(np.append(array, offset) / lengths_of(array))

    def _shape_as(self, plane: Array) -> None:
        self._geometry = Geometry(ShapeKind.PLANE, np.zeros((2, 3)), planes=plane[None])

    @property
    def normal(self) -> NDArray[np.float64]:
        """(3,): of unit length."""
        return read_only(self._geometry.planes[0, :3])

    @property
    def offset(self) -> float:
        """In m."""
        return float(self._geometry.planes[0, 3])

    def _scaled(self, factors: Array) -> Self:
        return type(self)(self.normal / factors, self.offset)

    def __repr__(self) -> str:
        return f"Plane(({', '.join(f'{part:g}' for part in self.normal)}), {self.offset:g})"

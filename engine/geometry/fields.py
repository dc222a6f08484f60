"""Quantities sampled on a 3-D grid: the wind, and the distance to a solid."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_count, read_only
from treadle.base.errors import MeshError
from treadle.base.hints import Floats
from treadle.base.limits import MAX_FIELD_SAMPLES, MAX_LENGTH, MAX_SPEED, MIN_MESH_SIZE
from treadle.device.cpu.library import call_with_arrays
from treadle.device.inputs import as_array, as_floats
from treadle.geometry.meshes import Indices, Points, as_shaped, checked_vertices, cook_file, triangulate

MARGIN_SHARE_OF_SIZE = 0.1
MARGIN_CELLS = 3
MIN_RESOLUTION = 16
LEAST_ENCLOSURE = 0.75  # the winding number is 1 in a solid, and up to 0.5 beside a flat sheet


class Field:
    """Immutable samples, evenly spaced between two corners of a box."""

    __slots__ = ("__weakref__", "_high", "_low", "_values")
    _high: Floats
    _low: Floats
    _values: Floats

    @property
    def values(self) -> Floats:
        """The samples, indexed by x, then y, then z."""
        return read_only(self._values)

    @property
    def low(self) -> Floats:
        """(3,): the position of the first sample."""
        return read_only(self._low)

    @property
    def high(self) -> Floats:
        """(3,): the position of the last sample."""
        return read_only(self._high)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {' x '.join(map(str, self._values.shape[:3]))} samples>"


class WindField(Field):
    """The velocity of the air in a box. Any number of cloths and worlds can share one.

    `velocities` is (nx, ny, nz, 3), in m/s, with 2 to 512 samples on each axis. The first sample is at
    `low` and the last at `high`.
    """

    __slots__ = ()

    def __init__(self, velocities: ArrayLike, low: ArrayLike, high: ArrayLike) -> None:
        self._low = as_shaped("low", low, (3,), -MAX_LENGTH, MAX_LENGTH).astype(np.float32)
        self._high = as_shaped("high", high, (3,), -MAX_LENGTH, MAX_LENGTH).astype(np.float32)
        if not (self._low < self._high).all():
            raise ValueError(f"high must be above low on every axis, not {self._high} against {self._low}")
        self._values = _checked_velocities(velocities)


class DistanceField(Field):
    """A solid, as the distance to its surface: `values` is (nx, ny, nz), in metres, and negative inside.

    Make one with `from_mesh` or `load`. In each, `resolution` is the number of samples along the longest
    side, from 16 to 512. Cells are cubes, and a margin of a tenth of the size, at least 3 cells, surrounds
    the mesh. The mesh may have small holes, seams and overlapping parts, and may be inside out.
    """

    __slots__ = ("_triangles", "_vertices")
    _triangles: NDArray[np.int32]
    _vertices: Floats

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("make a DistanceField with DistanceField.from_mesh or DistanceField.load")

    @classmethod
    def from_mesh(
        cls, vertices: ArrayLike, faces: ArrayLike | Sequence[Sequence[int]], *, resolution: int = 96
    ) -> Self:
        """Samples the solid that polygons of any size enclose."""
        resolution = as_count("resolution", resolution, MIN_RESOLUTION, MAX_FIELD_SAMPLES)
        points = checked_vertices(vertices)
        triangles, _ = triangulate(faces, points)

        field = cls.__new__(cls)
        field._values, field._low, field._high = _sample_distances(points, triangles, resolution)
        field._vertices, field._triangles = points.astype(np.float32), triangles
        return field

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        scale: float = 1.0,
        up: str = "y",
        mesh: str | None = None,
        resolution: int = 96,
    ) -> Self:
        """Samples an OBJ, PLY, STL or glTF file, or the one named `mesh` in it.

        `scale` is metres per unit of the file, and `up` its upward axis, "y" or "z".
        """
        sample = partial(cls.from_mesh, resolution=resolution)
        return cook_file(path, scale, up, mesh, lambda points, data: sample(points, data.faces))

    @property
    def vertices(self) -> Floats:
        """(n, 3): the mesh's vertices, for drawing."""
        return read_only(self._vertices)

    @property
    def triangles(self) -> NDArray[np.int32]:
        """(m, 3): the mesh's faces, which index `vertices`."""
        return read_only(self._triangles)


def _checked_velocities(velocities: object) -> Floats:
    array = as_array("velocities", velocities, "iuf", "an (nx, ny, nz, 3) array of numbers")
    if array.shape[3:] != (3,):
        raise ValueError(f"velocities must have shape (nx, ny, nz, 3), not {array.shape}")
    if not all(2 <= count <= MAX_FIELD_SAMPLES for count in array.shape[:3]):
        raise ValueError(
            f"velocities must have 2 to {MAX_FIELD_SAMPLES} samples on each axis, not {array.shape[:3]}"
        )
    return as_floats("velocities", array, -MAX_SPEED, MAX_SPEED).astype(np.float32, order="C")


def _sample_distances(points: Points, triangles: Indices, resolution: int) -> tuple[Floats, Floats, Floats]:
    """Returns the samples, and the positions of the first and the last."""
    corners = np.ascontiguousarray(points[triangles], np.float64)
    shape, low, high = _grid_around(corners.reshape(-1, 3), resolution)
    origin = low.astype(np.float64)
    spacing = (high - origin) / (shape - 1)
    values, enclosure = np.empty(tuple(shape), np.float32), np.empty(1)
    call_with_arrays("sample_distances", corners, len(corners), origin, spacing, shape, values, enclosure)
    if enclosure[0] < LEAST_ENCLOSURE:
        raise MeshError(
            "the mesh encloses nothing: it is an open sheet, or is thinner than the "
            f"{spacing[0]:.3g} m between samples and needs a higher resolution"
        )
    return values, low, high


def _grid_around(points: Points, resolution: int) -> tuple[Indices, Floats, Floats]:
    extent = np.ptp(points, axis=0)
    size, cells = float(extent.max()), resolution - 1
    if size < MIN_MESH_SIZE:
        raise MeshError(f"the mesh is {size:g} m across; the least is {MIN_MESH_SIZE:g} m")
    cell = size * max((1 + 2 * MARGIN_SHARE_OF_SIZE) / cells, 1 / (cells - 2 * MARGIN_CELLS))
    if cell < np.spacing(np.float32(np.abs(points).max())):
        raise MeshError(f"the mesh is too far from the origin for samples {cell:.3g} m apart: move it nearer")
    shape = resolution - np.floor((size - extent) / cell).astype(np.int32)
    centre, reach = points.min(axis=0) + extent / 2, cell * (shape - 1) / 2
    return shape, (centre - reach).astype(np.float32), (centre + reach).astype(np.float32)

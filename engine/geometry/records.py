"""A shape as the kernels read it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import inverse_of, lengths_of, principal_axes
from treadle.base.hints import Array
from treadle.base.structs import lay_out
from treadle.device.interface import Device
from treadle.geometry.layout import BRANCHES, ROWS_PER_EDGE, SHAPE_RECORD, ShapeKind

ROW_ARRAYS, INDEX_ARRAYS = ("vertices", "planes", "edges", "boxes"), ("face_starts", "face_vertices")


def _no_rows() -> Array:
    return np.zeros((0, 4))


@dataclass(frozen=True, eq=False)
class Geometry:
    kind: ShapeKind
    bounds: Array  # (2, 3)
    inner: float = 0.0
    outer: float = 0.0
    radius: float = 0.0
    volume: float = 0.0
    centre: Array = field(default_factory=lambda: np.zeros(3))
    inertia: Array = field(default_factory=lambda: np.eye(3))  # about the centre, for a mass of 1
    vertices: Array = field(default_factory=_no_rows)
    planes: Array = field(default_factory=_no_rows)
    edges: Array = field(default_factory=_no_rows)
    boxes: Array = field(default_factory=_no_rows)
    face_starts: Array = field(default_factory=lambda: np.zeros(0))
    face_vertices: Array = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def reach(self) -> float:
        """All of the shape is within this distance of its origin."""
        return (
            math.inf if self.kind == ShapeKind.PLANE else float(lengths_of(np.abs(self.bounds).max(axis=0)))
        )


def as_rows(vectors: Array) -> Array:
    rows = np.zeros((vectors.size // 3, 4))
    rows[:, :3] = vectors.reshape(-1, 3)
    return rows


def tree_levels(count: int) -> list[int]:
    """The number of boxes in each level of a BoxTree."""
    sizes = [-(-count // BRANCHES) * BRANCHES]
    while sizes[-1] > BRANCHES:
        sizes.append(-(-sizes[-1] // BRANCHES**2) * BRANCHES)
    return sizes


class HostShape:
    """A ShapeRecord in the host's memory, with the arrays that it points to."""

    def __init__(self, geometry: Geometry) -> None:
        self.arrays = {
            name: np.asarray(getattr(geometry, name), np.float32, order="C") for name in ROW_ARRAYS
        }
        self.arrays |= {name: np.asarray(getattr(geometry, name), np.int32) for name in INDEX_ARRAYS}
        self.record = np.zeros(1, SHAPE_RECORD)
        _describe(self.record, geometry)
        _point_at(self.record, {name: array.ctypes.data for name, array in self.arrays.items()})
        self.address: int = self.record.ctypes.data


_HOST_SHAPES: WeakKeyDictionary[Geometry, HostShape] = WeakKeyDictionary()  # apart, since shapes are pickled


def host_shape(geometry: Geometry) -> HostShape:
    """It lasts as long as `geometry`."""
    return _HOST_SHAPES.get(geometry) or _HOST_SHAPES.setdefault(geometry, HostShape(geometry))


class ShapeAsset:
    """A shape on a device. Dropping it frees it."""

    def __init__(self, device: Device, geometry: Geometry) -> None:
        """Makes one allocation, which begins with the ShapeRecord."""
        self.host = host = host_shape(geometry)
        parts = {"record": host.record, **host.arrays}
        offsets, size = lay_out({name: array.nbytes for name, array in parts.items()})
        self.memory, data = device.allocate(size), np.zeros(size, np.uint8)
        self.address = self.memory.address
        for name, array in parts.items():
            data[offsets[name] :][: array.nbytes] = array.reshape(-1).view(np.uint8)
        record = data[: SHAPE_RECORD.itemsize].view(SHAPE_RECORD)
        _point_at(record, {name: self.address + offsets[name] for name in host.arrays})
        device.write(self.memory, data)


def _point_at(record: Array, addresses: Mapping[str, int]) -> None:
    for name, address in addresses.items():
        (record if name == "boxes" else record["core"])[name] = address


def _describe(record: Array, geometry: Geometry) -> None:
    core, is_mesh = record["core"], geometry.kind is ShapeKind.MESH
    core["vertex_count"], core["edge_count"] = len(geometry.vertices), len(geometry.edges) // ROWS_PER_EDGE
    core["face_count"] = len(geometry.vertices) // 3 if is_mesh else len(geometry.planes)
    core["radius"] = geometry.radius
    for name in ("kind", "inner", "outer", "centre"):
        record[name] = getattr(geometry, name)
    record["low"], record["high"] = geometry.bounds
    for name, matrix in (("inertia", geometry.inertia), ("inverse_inertia", inverse_of(geometry.inertia))):
        record[name] = matrix.diagonal(), matrix[(1, 0, 0), (2, 2, 1)]
    moments, axes = principal_axes(geometry.inertia)
    record["easiest_axis"], record["hardest_axis"] = axes[0], axes[2]
    record["inverse_moments"] = 1 / moments

"""A shape as the kernels read it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import dots_of, inverse_of, lengths_of, principal_axes
from treadle.base.hints import Array
from treadle.base.structs import lay_out
from treadle.device.interface import Device
from treadle.geometry.layout import BRANCHES, ROWS_PER_EDGE, SHAPE_RECORD, ShapeKind, Symmetry

CORE_ARRAYS = dict.fromkeys(("vertices", "planes", "edges"), np.float32) | dict.fromkeys(
    ("face_starts", "face_vertices"), np.int32
)


def _no_rows() -> Array:
    return np.zeros((0, 4))


class Grid(NamedTuple):
    """As a HeightGrid has it."""

    samples: Array
    blocks: Array
    first: Array  # x and z
    spacing: Array


@dataclass(frozen=True, eq=False)
class Geometry:
    """Pickles from before a field was added lack it, so a new one needs a plain default."""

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
    rim: float = 0.0
    middle: Array | None = None  # of the ball of radius `inner`, unless that is the centre
    children: tuple["Geometry", ...] = ()  # in the order of the tree
    number: int = -1  # of a child
    grid: Grid | None = None

    @property
    def inner_centre(self) -> Array:
        return self.centre if self.middle is None else self.middle

    def _beside_axis(self, point: Array) -> tuple[float, float]:
        """How far a point is from the middle of a round shape or a cylinder: along its axis, and across."""
        arm, axis = point - self.inner_centre, self.axis
        along = float(dots_of(arm, axis))
        return abs(along), float(lengths_of(arm - along * axis))

    @cached_property
    def half_height(self) -> float:
        return (
            float(lengths_of(np.diff(self.vertices[:, :3], axis=0)[0])) / 2
            if len(self.vertices) == 2
            else 0.0
        )

    @property
    def axis(self) -> Array:
        return (
            np.diff(self.vertices[:, :3], axis=0)[0] / (2 * self.half_height)
            if self.half_height
            else np.array([0.0, 1, 0])
        )

    def farthest_from(self, point: Array) -> float:
        """The distance to the farthest part of a shape that has a volume."""
        if self.children:
            return max(child.farthest_from(point) for child in self.children)
        if self.rim:
            along, across = self._beside_axis(point)
            return float(lengths_of(np.array([along + self.half_height, across + self.rim])))
        return float(lengths_of(self.vertices[:, :3] - point).max()) + self.radius

    def depth_of(self, point: Array) -> float:
        """The radius of a ball around `point` that is all inside, or zero."""
        if self.children:
            return max(child.depth_of(point) for child in self.children)
        if not self.rim and not self.radius:
            return max(0.0, -float((dots_of(self.planes[:, :3], point) + self.planes[:, 3]).max()))
        along, across = self._beside_axis(point)
        if self.rim:
            return max(0.0, min(self.half_height - along, self.rim - across))
        return max(0.0, self.radius - float(lengths_of(np.array([max(along - self.half_height, 0), across]))))

    @property
    def symmetry(self) -> Symmetry:
        if not (self.rim or self.radius) or self._beside_axis(self.centre)[1]:
            return Symmetry.NO_SYMMETRY
        is_ball = self.kind == ShapeKind.SPHERE and not self._beside_axis(self.centre)[0]
        return Symmetry.SPHERICAL if is_ball else Symmetry.AXIAL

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


EMPTY = np.finfo(np.float32).max  # an empty box's lower corner


def box_tree(low: Array, high: Array, flags: Array | None = None) -> Array:
    """Over those boxes. The w of a box's upper corner is 1 if all within it have a flag."""
    levels = []
    flags = np.zeros(len(low), bool) if flags is None else flags
    for size in tree_levels(len(low)):
        level = np.zeros((size, 2, 4), np.float32)
        level[:] = (EMPTY, EMPTY, EMPTY, 0), (-EMPTY, -EMPTY, -EMPTY, 1)
        level[: len(low), 0, :3], level[: len(low), 1, :3], level[: len(low), 1, 3] = low, high, flags
        levels.append(level)
        branches = level.reshape(-1, BRANCHES, 2, 4)
        low, high, flags = (
            branches[:, :, 0, :3].min(axis=1),
            branches[:, :, 1, :3].max(axis=1),
            np.asarray(branches[:, :, 1, 3].all(axis=1)),
        )
    return np.concatenate(levels).reshape(-1, 4)


class HostShape:
    """A ShapeRecord in the host's memory, followed by its children's, with the arrays that they point to."""

    def __init__(self, geometry: Geometry) -> None:
        members = (geometry, *geometry.children)
        self.arrays: dict[str, Array] = {"boxes": np.asarray(geometry.boxes, np.float32, order="C")}
        if geometry.grid is not None:
            self.arrays |= {"samples": geometry.grid.samples, "blocks": geometry.grid.blocks}
        self._starts = {}  # of each record's part of an array, in bytes
        for name, kind in CORE_ARRAYS.items():
            parts = [np.asarray(getattr(each, name), kind, order="C") for each in members]
            self.arrays[name] = np.concatenate(parts) if geometry.children else parts[0]
            self._starts[name] = np.cumsum([0, *(part.nbytes for part in parts[:-1])], dtype=np.uint64)
        self.records = np.zeros(len(members), SHAPE_RECORD)
        for record, each in zip(self.records, members, strict=True):
            _describe(record, each, geometry.centre)
        _describe_whole(self.records[0], geometry)
        self.address: int = self.records.ctypes.data
        self.link(
            self.records, self.address, {name: array.ctypes.data for name, array in self.arrays.items()}
        )

    def link(self, records: Array, address: int, addresses: Mapping[str, int]) -> None:
        """Makes `records`, which will be at `address`, point to the arrays at `addresses`."""
        for name, starts in self._starts.items():
            records["core"][name] = starts + np.uint64(addresses[name])
        records["boxes"], records["children"] = addresses["boxes"], address + SHAPE_RECORD.itemsize
        for name in addresses.keys() & {"samples", "blocks"}:
            records["grid"][name] = addresses[name]


_HOST_SHAPES: WeakKeyDictionary[Geometry, HostShape] = WeakKeyDictionary()  # apart, since shapes are pickled


def host_shape(geometry: Geometry) -> HostShape:
    """It lasts as long as `geometry`."""
    return _HOST_SHAPES.get(geometry) or _HOST_SHAPES.setdefault(geometry, HostShape(geometry))


class ShapeAsset:
    """A shape on a device. Dropping it frees it."""

    def __init__(self, device: Device, geometry: Geometry) -> None:
        """Makes one allocation, which begins with the ShapeRecord."""
        self.host = host = host_shape(geometry)
        parts = {"records": host.records, **host.arrays}
        offsets, size = lay_out({name: array.nbytes for name, array in parts.items()})
        self.memory, data = device.allocate(size), np.zeros(size, np.uint8)
        self.address = self.memory.address
        for name, array in parts.items():
            data[offsets[name] :][: array.nbytes] = array.reshape(-1).view(np.uint8)
        records = data[: host.records.nbytes].view(SHAPE_RECORD)
        host.link(records, self.address, {name: self.address + offsets[name] for name in host.arrays})
        device.write(self.memory, data)


def _describe(record: Any, geometry: Geometry, centre: Array) -> None:
    """What a child has too."""
    core = record["core"]
    core["vertex_count"], core["edge_count"] = len(geometry.vertices), len(geometry.edges) // ROWS_PER_EDGE
    core["face_count"] = len(geometry.planes)
    for name in ("radius", "rim", "axis", "half_height"):
        core[name] = getattr(geometry, name)
    record["kind"], record["number"], record["inner"] = geometry.kind, geometry.number, geometry.inner
    record["centre"], record["middle"] = centre, geometry.inner_centre
    record["outer"] = geometry.outer if geometry.number < 0 else geometry.farthest_from(centre)
    record["low"], record["high"] = geometry.bounds


def _describe_whole(record: Any, geometry: Geometry) -> None:
    record["symmetry"], record["item_count"] = (
        geometry.symmetry,
        len(geometry.children) or len(geometry.vertices) // 3,
    )
    is_off_centre = geometry.children or geometry.middle is not None
    record["clearance"] = geometry.depth_of(geometry.centre) if is_off_centre else geometry.inner
    if (grid := geometry.grid) is not None:
        record["item_count"], record["grid"] = (
            len(grid.blocks),
            (0, 0, grid.samples.shape[1], *grid.first, *grid.spacing),
        )
    for name, matrix in (("inertia", geometry.inertia), ("inverse_inertia", inverse_of(geometry.inertia))):
        record[name] = matrix.diagonal(), matrix[(1, 0, 0), (2, 2, 1)]
    moments, axes = principal_axes(geometry.inertia)
    record["easiest_axis"], record["hardest_axis"] = axes[0], axes[2]
    record["inverse_moments"] = 1 / moments

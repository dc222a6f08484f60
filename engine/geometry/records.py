"""A shape as the kernels read it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.structs import lay_out
from treadle.device.interface import Device, Memory
from treadle.geometry.layout import BRANCHES, SHAPE_RECORD, ShapeKind

Array = NDArray[Any]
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


def as_rows(vectors: Array) -> Array:
    return np.pad(vectors.reshape(-1, 3), [(0, 0), (0, 1)])


def tree_levels(count: int) -> list[int]:
    """The number of boxes in each level of a BoxTree."""
    sizes = [-(-count // BRANCHES) * BRANCHES]
    while sizes[-1] > BRANCHES:
        sizes.append(-(-sizes[-1] // BRANCHES**2) * BRANCHES)
    return sizes


class ShapeAsset:
    """A shape on a device. Dropping it frees it."""

    def __init__(self, device: Device, geometry: Geometry) -> None:
        self.memory = _upload(device, geometry)


def _upload(device: Device, geometry: Geometry) -> Memory:
    """One allocation, which begins with the ShapeRecord."""
    arrays = {name: np.asarray(getattr(geometry, name), np.float32, order="C") for name in ROW_ARRAYS}
    arrays |= {name: np.asarray(getattr(geometry, name), np.int32) for name in INDEX_ARRAYS}
    offsets, size = lay_out(
        {"record": SHAPE_RECORD.itemsize} | {name: array.nbytes for name, array in arrays.items()}
    )
    memory, data = device.allocate(size), np.zeros(size, np.uint8)
    record = data[: SHAPE_RECORD.itemsize].view(SHAPE_RECORD)
    core = record["core"]
    for name, array in arrays.items():
        data[offsets[name] :][: array.nbytes] = array.reshape(-1).view(np.uint8)
        (record if name == "boxes" else core)[name] = memory.address + offsets[name]
    core["vertex_count"], core["edge_count"], core["radius"] = (
        len(geometry.vertices),
        len(geometry.edges) // 4,
        geometry.radius,
    )
    core["face_count"] = (
        len(geometry.vertices) // 3 if geometry.kind is ShapeKind.MESH else len(geometry.planes)
    )
    for name in ("kind", "inner", "outer", "centre"):
        record[name] = getattr(geometry, name)
    record["low"], record["high"] = geometry.bounds
    for name, matrix in (("inertia", geometry.inertia), ("inverse_inertia", np.linalg.inv(geometry.inertia))):
        record[name] = matrix.diagonal(), matrix[(1, 0, 0), (2, 2, 1)]
    moments, axes = np.linalg.eigh(geometry.inertia)
    record["easiest_axis"], record["hardest_axis"], record["inverse_moments"] = (
        axes[:, 0],
        axes[:, 2],
        1 / moments,
    )
    device.write(memory, data)
    return memory

"""Arrays from accessors, however they are stored."""

import numpy as np

from treadle.base.errors import MeshError
from treadle.base.hints import Array, Doubles
from treadle.base.limits import MAX_FABRIC_FACES
from treadle.files.gltf.compression import meshopt_decoded
from treadle.files.gltf.document import Document, Json, extension

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def view_bytes(document: Document, index: int) -> memoryview:
    view = document.item("bufferViews", index)
    if (packing := extension(view, "EXT_meshopt_compression", "KHR_meshopt_compression")) is None:
        return document.bytes_of(view)
    if index not in document.views:
        document.views[index] = meshopt_decoded(document.bytes_of(packing), packing)
    return document.views[index]


def read_stored(document: Document, index: int) -> Array:
    """(count, width), in the file's own type."""
    accessor = document.item("accessors", index)
    dtype, shape = (
        np.dtype(COMPONENTS[accessor["componentType"]]),
        (accessor["count"], WIDTHS[accessor["type"]]),
    )
    if not 0 <= shape[0] <= 3 * MAX_FABRIC_FACES:
        raise MeshError(f"its accessor {index} claims {shape[0]:,} elements")
    values = (
        _elements(document, accessor, dtype, shape) if "bufferView" in accessor else np.zeros(shape, dtype)
    )
    if sparse := accessor.get("sparse"):
        count, places = sparse["count"], sparse["indices"]
        rows = _elements(document, places, np.dtype(COMPONENTS[places["componentType"]]), (count, 1))[:, 0]
        if count and not 0 <= rows.min() <= rows.max() < len(values):
            raise MeshError(f"its sparse accessor {index} has an index out of range")
        values = values.copy()
        values[rows] = _elements(document, sparse["values"], dtype, (count, shape[1]))
    return values


def read_numbers(document: Document, index: int, what: str, *widths: int) -> Doubles:
    return as_numbers(read_stored(document, index), document.item("accessors", index), what, *widths)


def as_numbers(stored: Array, accessor: Json, what: str, *widths: int) -> Doubles:
    """What the stored values stand for. Each element must have one of the `widths`."""
    if stored.shape[1] not in widths:
        raise MeshError(f"its {what} has {stored.shape[1]} numbers an element, not {widths[0]}")
    if accessor.get("normalized") and is_quantised(accessor):
        return np.asarray(np.maximum(stored / np.iinfo(COMPONENTS[accessor["componentType"]]).max, -1.0))
    with np.errstate(invalid="ignore"):  # a signalling NaN, which the caller refuses
        return stored.astype(np.float64)


def is_quantised(accessor: Json) -> bool:
    """Draco's decoder may give such whole numbers as floats."""
    return np.dtype(COMPONENTS[accessor["componentType"]]).kind != "f"


def check_finite(values: Array, what: str) -> None:
    if not np.isfinite(values).all():
        raise MeshError(f"its {what} is not finite")


def _elements(document: Document, place: Json, dtype: np.dtype[np.generic], shape: tuple[int, int]) -> Array:
    index, start, size = place["bufferView"], place.get("byteOffset", 0), dtype.itemsize * shape[1]
    content, stride = (
        view_bytes(document, index),
        document.item("bufferViews", index).get("byteStride") or size,
    )
    if start < 0 or stride < size or start + (shape[0] - 1) * stride + size > len(content):
        raise MeshError(f"an accessor reaches outside its buffer view {index}")
    return np.ndarray(shape, dtype, content, start, (stride, dtype.itemsize))

"""Copies of a box of elements between arrays and pitched linear memory. Axes are in NumPy's order."""

from typing import Any, NamedTuple

from treadle.cuda.checks import Axes, Extent, as_axes
from treadle.cuda.driver import cu

End = dict[str, Any]  # the fields of a CUDA_MEMCPY3D for one end of a copy, less their "src" or "dst"


def depth_height_width(axes: Axes, missing: int) -> Axes:
    return (missing, missing, *axes)[-3:]


class Region(NamedTuple):
    origin: Axes
    extent: Axes

    @classmethod
    def inside(cls, shape: Axes, origin: Extent | None, extent: Extent | None) -> "Region":
        """By default it starts at the first element, and takes all that follows its origin."""
        origin = (0,) * len(shape) if origin is None else as_axes("origin", origin, len(shape))
        room = tuple(size - start for size, start in zip(shape, origin, strict=True))
        if min(room) < 0:
            raise ValueError(f"origin {origin} is outside an array of shape {shape}")
        extent = room if extent is None else as_axes("extent", extent, len(shape))
        if any(size > most for size, most in zip(extent, room, strict=True)):
            raise ValueError(f"extent {extent} at origin {origin} does not fit in an array of shape {shape}")
        return cls(origin, extent)

    def overlaps(self, other: "Region") -> bool:
        return all(
            max(start, other_start) < min(start + size, other_start + other_size)
            for start, size, other_start, other_size in zip(*self, *other, strict=True)
        )


class Pitch(NamedTuple):
    """How the driver sees a box in linear memory."""

    row_bytes: int
    rows_per_slice: int
    span_bytes: int  # from the box's first byte to its last

    @classmethod
    def of(cls, extent: Axes, element_bytes: int, strides: Axes | None) -> "Pitch":
        """`strides` are the bytes between slices and between rows, of those that exist; None if packed."""
        if 0 in extent:
            return cls(0, 0, 0)
        depth, height, width = depth_height_width(extent, 1)
        used = width * element_bytes
        slice_bytes, row_bytes = (height * used, used) if strides is None else (0, 0, *strides)[-2:]
        # The stride of an axis of one element means nothing, and NumPy may give it any value.
        if height == 1:
            row_bytes = slice_bytes if depth > 1 else used
        if depth == 1:
            slice_bytes = height * row_bytes
        if row_bytes < used or slice_bytes < height * row_bytes or slice_bytes % row_bytes:
            raise ValueError(
                f"no pitch describes extent {extent} with outer strides {strides}: rows and slices must run "
                "forwards without overlapping, and slices must be a whole number of rows apart"
            )
        span_bytes = (depth - 1) * slice_bytes + (height - 1) * row_bytes + used
        return cls(row_bytes, slice_bytes // row_bytes, span_bytes)


def array_end(handle: Any, origin: Axes, element_bytes: int) -> End:
    z, y, x = depth_height_width(origin, 0)
    kind = cu.CUmemorytype.CU_MEMORYTYPE_ARRAY
    return {"MemoryType": kind, "Array": handle, "XInBytes": x * element_bytes, "Y": y, "Z": z}


def linear_end(address: int, pitch: Pitch) -> End:
    kind = cu.CUmemorytype.CU_MEMORYTYPE_UNIFIED  # the driver tells host from device by the address
    return {"MemoryType": kind, "Device": address, "Pitch": pitch.row_bytes, "Height": pitch.rows_per_slice}


def describe_copy(target: End, source: End, extent: Axes, element_bytes: int) -> Any:
    copy = cu.CUDA_MEMCPY3D()
    copy.Depth, copy.Height, width = depth_height_width(extent, 1)
    copy.WidthInBytes = width * element_bytes
    for prefix, end in (("dst", target), ("src", source)):
        for field, value in end.items():
            setattr(copy, prefix + field, value)
    return copy

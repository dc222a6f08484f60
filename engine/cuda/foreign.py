"""Uses any library's GPU array without a copy, through DLPack or the CUDA Array Interface."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cuda.buffer import Window
from treadle.cuda.context import Context, Stream
from treadle.cuda.device_array import DeviceArray
from treadle.cuda.dlpack import CUDA_DEVICE, CUDA_MANAGED_DEVICE, NO_STREAM, describe, request_capsule
from treadle.cuda.driver import call_relaxed, cu
from treadle.cuda.errors import DriverError
from treadle.cuda.ordering import order_streams


@dataclass(frozen=True, slots=True)
class Borrowed:
    """A C-contiguous array on the device, valid while this object lives."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    owner: object

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def overlaps(self, other: "Borrowed") -> bool:
        first_end = min(self.address + self.nbytes, other.address + other.nbytes)
        return max(self.address, other.address) < first_end


def gpu_of(array: Any) -> int | None:
    """The ordinal of the GPU that holds `array`, or None if it is not on one."""
    if hasattr(array, "__dlpack_device__"):
        kind, ordinal = array.__dlpack_device__()
        return int(ordinal) if kind in (CUDA_DEVICE, CUDA_MANAGED_DEVICE) else None
    if not hasattr(array, "__cuda_array_interface__"):
        return None
    address, _ = array.__cuda_array_interface__["data"]
    attribute = cu.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
    try:
        return int(call_relaxed(cu.cuPointerGetAttribute, attribute, address)) if address else 0
    except DriverError as error:
        if error.code == "CUDA_ERROR_INVALID_VALUE":
            raise ValueError(f"the {type(array).__name__} points to memory that no GPU has") from None
        raise


def borrow(name: str, array: Any, stream: Stream, writable: bool = False) -> Borrowed:
    """Makes `stream` wait for the work that produces `array`, unless it is recording a graph.

    With `writable`, an array that says it is read-only is refused.
    """
    ordinal = gpu_of(array)
    if ordinal is None:
        raise TypeError(f"{name} must be an array on the GPU, not a {type(array).__name__} on the host")
    if ordinal != stream.context.ordinal:
        raise ValueError(f"{name} is on cuda:{ordinal}, but the work is on cuda:{stream.context.ordinal}")
    waits = stream._captured is None
    if hasattr(array, "__dlpack__") and not isinstance(array, DeviceArray):
        owner = request_capsule(array, stream.handle if waits else NO_STREAM)
        interface = describe(owner)
    else:
        owner, interface = array, array.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise ValueError(f"{name} must not be masked")
        if waits and interface.get("stream") is not None:
            order_streams(stream, interface["stream"], stream.handle)
    if isinstance(array, DeviceArray):
        stream._keep_if_capturing(array.buffer._allocation)

    address, read_only = interface["data"]
    shape, dtype = tuple(interface["shape"]), np.dtype(interface["typestr"])
    if not _is_contiguous(shape, interface.get("strides"), dtype.itemsize):
        raise ValueError(f"{name} must be C-contiguous")
    if address % dtype.alignment:
        raise ValueError(f"{name} must be aligned to its elements")
    if writable and (read_only or _is_read_only(array)):
        raise ValueError(f"{name} is read-only")
    return Borrowed(address, shape, dtype, owner)


def _is_read_only(array: Any) -> bool:
    """An array that has both protocols may set the flag in only one. JAX sets it only in this one."""
    if isinstance(array, DeviceArray):
        return array.buffer._read_only
    try:
        return bool(array.__cuda_array_interface__["data"][1])
    except (AttributeError, KeyError, RuntimeError, TypeError):  # absent, or unable to name the dtype
        return False


@functools.cache
def common_stream(ordinal: int) -> Stream:
    """For work on a user's arrays that belongs to no world or plan."""
    return Stream(Context(ordinal))


def to_host(name: str, array: Any) -> NDArray[Any]:
    stream = common_stream(gpu_of(array) or 0)
    borrowed = borrow(name, array, stream)
    host = np.empty(borrowed.shape, borrowed.dtype)
    Window(stream.context, borrowed.address, borrowed.nbytes).download(host, stream)
    return host


def _is_contiguous(shape: tuple[int, ...], strides: tuple[int, ...] | None, itemsize: int) -> bool:
    if strides is None or 0 in shape:
        return True
    return all(
        extent == 1 or stride == itemsize * math.prod(shape[axis + 1 :])
        for axis, (extent, stride) in enumerate(zip(shape, strides, strict=True))
    )

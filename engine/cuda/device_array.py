"""A typed array in device memory, which other GPU libraries can take without a copy."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from treadle.cuda import dlpack
from treadle.cuda.buffer import Buffer, Window
from treadle.cuda.checks import whole_number
from treadle.cuda.driver import cu
from treadle.cuda.stream import Event, Stream, context_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

LEGACY_STREAM = 1


def order_streams(stream: Stream, first: int, then: int) -> None:
    """Holds later work in the stream `then` behind what `first` has so far. Either may be foreign."""
    if first != then:
        with Event(stream.context) as event:
            order_by_event(event, first, then)


def order_by_event(event: Event, first: int, then: int) -> None:
    event.context._call(cu.cuEventRecord, event._handle, first)
    event.context._call(cu.cuStreamWaitEvent, then, event._handle, 0)


class DeviceArray:
    """An uninitialised, C-contiguous array whose work is done on `stream`. Kernels take its `buffer`."""

    def __init__(self, stream: Stream, shape: int | tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape = tuple(whole_number("shape", extent) for extent in np.atleast_1d(shape))
        self.dtype = np.dtype(dtype)
        if self.dtype.hasobject:
            raise TypeError(f"dtype must be plain data, not {self.dtype}")
        self.stream = stream
        self.buffer = Buffer(context_of(stream), math.prod(self.shape) * self.dtype.itemsize)

    @classmethod
    def from_numpy(cls, stream: Stream, array: ArrayLike) -> Self:
        host = np.asarray(array, order="C")
        result = cls(stream, host.shape, host.dtype)
        result.buffer.upload(host, stream)
        return result

    def numpy(self) -> NDArray[Any]:
        """A copy on the host, once the stream's work is done."""
        host = np.empty(self.shape, self.dtype)
        self.buffer.download(host, self.stream)
        return host

    def __int__(self) -> int:
        return int(self.numpy())

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self.buffer.address, False),
            "shape": self.shape,
            "strides": None,
            "typestr": self.dtype.str,
            "stream": self.stream.handle,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.CUDA_DEVICE, self.stream.context.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only shared, never copied; numpy() copies it to the host")
        if stream != dlpack.NO_STREAM:
            order_streams(self.stream, self.stream.handle, stream or LEGACY_STREAM)
        return dlpack.export(self, self.__cuda_array_interface__, self.stream.context.ordinal)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on cuda:{self.stream.context.ordinal}>"


class ArrayView(DeviceArray):
    """Part of another's buffer, which it keeps alive together with `lease`."""

    def __init__(
        self,
        stream: Stream,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        whole: Buffer,
        offset: int,
        lease: object,
    ) -> None:
        self.stream, self.shape, self.dtype = stream, shape, dtype
        nbytes = math.prod(shape) * dtype.itemsize
        self.buffer = Window(whole.context, whole._address_of(offset, nbytes), nbytes, (whole, lease))

"""A typed array in device memory, which other GPU libraries can take without a copy."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from treadle.cuda.buffer import Buffer, Window
from treadle.cuda.checks import whole_number
from treadle.cuda.context import Stream, context_of
from treadle.cuda.dlpack import CPU_DEVICE, CUDA_DEVICE, NO_STREAM, export, export_copy
from treadle.cuda.ordering import LEGACY_STREAM, order_streams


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
        """A new array that holds a copy of `array`, uploaded on `stream`."""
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
        # PyTorch refuses an array whose read-only flag is set here, so only DLPack reports that.
        return self._interface(read_only=False)

    def _interface(self, read_only: bool) -> dict[str, Any]:
        return {
            "version": 3,
            "data": (self.buffer.address, read_only),
            "shape": self.shape,
            "strides": None,
            "typestr": self.dtype.str,
            "stream": self.stream.handle,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA_DEVICE, self.stream.context.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if dl_device == (CPU_DEVICE, 0):
            if copy is False:
                raise BufferError("a DeviceArray cannot reach the CPU without a copy")
            return export_copy(self.numpy(), max_version)
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray is shared on its own GPU, and copied only to the CPU")
        if stream != NO_STREAM:
            order_streams(self.stream, self.stream.handle, stream or LEGACY_STREAM)
        return export(self, self._interface(self.buffer._read_only), self.stream.context.ordinal, max_version)

    def __repr__(self) -> str:
        return f"<DeviceArray {self.dtype}{list(self.shape)} on cuda:{self.stream.context.ordinal}>"


class ExportedArray(DeviceArray):
    """A read-only array over part of the buffer `whole`. It keeps that and `owner` alive."""

    def __init__(
        self,
        stream: Stream,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        whole: Buffer,
        offset: int,
        owner: object,
    ) -> None:
        self.stream, self.shape, self.dtype = stream, shape, dtype
        nbytes = math.prod(shape) * dtype.itemsize
        address = whole._address_of(offset, nbytes)
        self.buffer = Window(whole.context, address, nbytes, (whole, owner), read_only=True)

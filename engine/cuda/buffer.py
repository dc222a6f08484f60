"""Linear memory that kernels can reach, on the device or on the host."""

from __future__ import annotations

import math
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from treadle.cuda.allocation import Allocation, Kind, allocate, is_pinned
from treadle.cuda.checks import as_axes, check_host_array, whole_number
from treadle.cuda.context import Context, Stream, stream_handle
from treadle.cuda.driver import cu
from treadle.cuda.region import Pitch, describe_copy, linear_end

_KINDS = get_args(Kind)


class Buffer:
    """`nbytes` of uninitialised memory, aligned to 256 bytes (512 on the device). Sizes are in bytes.

    It may be closed or dropped at any time: the memory is freed after the work that the context's
    streams already hold, and after the last NumPy view of it.
    """

    _read_only = False

    def __init__(self, context: Context, nbytes: int, kind: Kind = "device") -> None:
        if kind not in _KINDS:
            raise ValueError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}")
        self.context = context
        self.kind = kind
        self._allocation = allocate(context, whole_number("nbytes", nbytes), kind)

    @property
    def address(self) -> int:
        """The pointer that a kernel sees. It changes when the buffer grows."""
        self._allocation._check_open()
        return self._allocation.address

    @property
    def nbytes(self) -> int:
        """The size now, which `reserve` can raise."""
        return self._allocation.nbytes

    @property
    def closed(self) -> bool:
        """Whether the buffer or its context has been closed."""
        return self._allocation.closed

    def view(
        self, dtype: DTypeLike, shape: int | tuple[int, ...] | None = None, offset: int = 0
    ) -> NDArray[Any]:
        """A writable array over a host buffer; by default, of as many elements as fit after `offset`."""
        self._allocation._check_open()
        if self._allocation.host is None:
            raise TypeError("a device buffer has no host view; download it")
        element = np.dtype(dtype)
        if element.hasobject or not element.itemsize:
            raise TypeError(f"dtype must be plain data, not {element}")
        if shape is None:
            shape = self._bytes_after(offset) // element.itemsize
        extents = as_axes("shape", shape)
        self._address_of(offset, math.prod(extents) * element.itemsize)
        return np.ndarray(extents, element, np.asarray(self._allocation.host), offset)

    def upload(self, array: NDArray[Any], stream: Stream, offset: int = 0) -> None:
        """Enqueue a copy from `array`. A pinned array must stay unchanged until the copy has run."""
        self._check_writable()
        source = host_address("array", array)
        self._copy(self._address_of(offset, array.nbytes), source, array.nbytes, stream)

    def download(self, out: NDArray[Any], stream: Stream, offset: int = 0) -> None:
        """Fill `out`: asynchronously if it is a view of a host buffer, else before returning."""
        target = host_address("out", out, writable=True)
        self._copy(target, self._address_of(offset, out.nbytes), out.nbytes, stream)
        if not is_pinned(out):
            stream.synchronize()

    def copy_from(
        self,
        source: Buffer,
        stream: Stream,
        offset: int = 0,
        source_offset: int = 0,
        nbytes: int | None = None,
    ) -> None:
        """Enqueue a copy from another buffer; by default, of all that follows `source_offset`."""
        self._check_writable()
        if not isinstance(source, Buffer):
            raise TypeError(f"source must be a Buffer, not {type(source).__name__}")
        source._allocation._check_usable_in(self.context)
        nbytes = source._bytes_after(source_offset) if nbytes is None else whole_number("nbytes", nbytes)
        target, origin = self._address_of(offset, nbytes), source._address_of(source_offset, nbytes)
        if abs(target - origin) < nbytes:
            raise ValueError("the source and the target of a copy overlap")
        self._copy(target, origin, nbytes, stream)
        stream._keep_if_capturing(source._allocation)

    def fill(
        self, value: int | np.generic, stream: Stream, offset: int = 0, nbytes: int | None = None
    ) -> None:
        """Enqueue a fill with a byte, or with a NumPy scalar of 1, 2 or 4 bytes."""
        self._check_writable()
        if isinstance(value, int) and 0 <= value < 256:
            value = np.uint8(value)
        if not isinstance(value, np.generic) or value.itemsize not in (1, 2, 4):
            raise ValueError(f"value must be 0 to 255 or a NumPy scalar of 1, 2 or 4 bytes, not {value!r}")
        width = value.itemsize
        nbytes = self._bytes_after(offset) if nbytes is None else whole_number("nbytes", nbytes)
        address = self._address_of(offset, nbytes)
        if address % width or nbytes % width:
            raise ValueError(f"offset and nbytes must be multiples of the value's {width} bytes")
        handle = stream_handle(stream, self.context)
        if not nbytes:
            return
        bits, count = int(value.view(f"u{width}")), nbytes // width
        if stream._nodes is None:
            self.context._call(getattr(cu, f"cuMemsetD{8 * width}Async"), address, bits, count, handle)
        else:
            stream._nodes.add_fill(address, bits, width, count)
        stream._keep_if_capturing(self._allocation)

    def reserve(self, nbytes: int, stream: Stream) -> None:
        """Grow to `nbytes`, if smaller, keeping the contents as `stream` leaves them.

        Work in flight and existing views keep the old memory. Prepared launches follow the buffer.
        """
        old = self._allocation
        old._check_open()
        stream_handle(stream, self.context)
        if whole_number("nbytes", nbytes) <= old.nbytes:
            return
        new = allocate(self.context, int(nbytes), self.kind)
        self._copy(new.address, old.address, old.nbytes, stream)
        if new.host is not None:
            stream.synchronize()  # or the copy could overwrite the host's next write
        self._allocation = new
        old.close()

    def close(self) -> None:
        """Free the memory once the work in flight is done. Existing views stay valid."""
        self._allocation.close()

    def __enter__(self) -> Self:
        self._allocation._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Buffer {self.kind} {self.nbytes} bytes{' closed' if self.closed else ''}>"

    def _check_writable(self) -> None:
        if self._read_only:
            raise ValueError("the buffer is read-only")

    def _bytes_after(self, offset: int) -> int:
        return max(self.nbytes - whole_number("offset", offset), 0)

    def _address_of(self, offset: int, nbytes: int) -> int:
        address, offset = self.address, whole_number("offset", offset)
        if offset + nbytes > self.nbytes:
            raise ValueError(f"{nbytes} bytes at offset {offset} do not fit in a buffer of {self.nbytes}")
        return address + offset

    def _copy(self, target: int, source: int, nbytes: int, stream: Stream) -> None:
        handle = stream_handle(stream, self.context)
        if not nbytes:
            return
        if stream._nodes is None:
            self.context._primary.call(cu.cuMemcpyAsync, target, source, nbytes, handle)
        else:
            row = Pitch(nbytes, 1, nbytes)
            copy = describe_copy(linear_end(target, row), linear_end(source, row), (nbytes,), 1)
            stream._nodes.add_copy(copy)
        stream._keep_if_capturing(self._allocation)


class Window(Buffer):
    """Memory that has another `owner`, such as a module's `__device__` or `__constant__` variable."""

    def __init__(
        self, context: Context, address: int, nbytes: int, owner: object = None, read_only: bool = False
    ) -> None:
        self.context, self._owner, self._read_only = context, owner, read_only
        self.kind = "device"
        self._allocation = Allocation(context, address, nbytes)

    def reserve(self, nbytes: int, stream: Stream) -> None:
        if nbytes > self.nbytes:
            raise ValueError(f"a module's variable or a view cannot grow past its {self.nbytes} bytes")
        super().reserve(nbytes, stream)


def host_address(name: str, array: NDArray[Any], writable: bool = False) -> int:
    check_host_array(name, array, writable)
    if not array.flags.c_contiguous:
        raise ValueError(f"{name} must be C-contiguous")
    return array.ctypes.data

"""CUDA arrays: device memory in the driver's own layout, for textures and surfaces."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from treadle.cuda.allocation import is_pinned
from treadle.cuda.buffer import Buffer
from treadle.cuda.checks import Axes, Extent, as_axes, as_shape, check_host_array, whole_number
from treadle.cuda.context import Context, Resource, Stream, stream_handle
from treadle.cuda.driver import cu
from treadle.cuda.errors import DriverError
from treadle.cuda.region import End, Pitch, Region, array_end, depth_height_width, describe_copy, linear_end
from treadle.cuda.texel import Texel


class Array(Resource):
    """Uninitialised elements on 1 to 3 axes. Shapes, origins and extents count elements, in NumPy's order.

    `surface=True` lets kernels write it through a `Surface`. Closing it waits for the context's streams.
    """

    def __init__(
        self, context: Context, shape: Extent, dtype: DTypeLike, channels: int = 1, *, surface: bool = False
    ) -> None:
        shape, texel = as_shape("shape", shape, 1), Texel.checked(dtype, channels)
        self._hold(context, _allocate(context, shape, texel, surface), shape, texel, surface, owned=True)

    @classmethod
    def create(
        cls,
        context: Context,
        shape: Extent,
        dtype: DTypeLike,
        channels: int = 1,
        *,
        surface: bool = False,
        reuse: Array | None = None,
    ) -> Array:
        """Return `reuse` if it is open and just such an array. Otherwise make one, then close `reuse`."""
        if reuse is None:
            return cls(context, shape, dtype, channels, surface=surface)
        if not isinstance(reuse, Array):
            raise TypeError(f"reuse must be an Array or None, not {type(reuse).__name__}")
        wanted = context, as_shape("shape", shape, 1), Texel.checked(dtype, channels), surface
        if not reuse.closed and (reuse.context, reuse.shape, reuse._texel, reuse.surface) == wanted:
            return reuse
        array = cls(context, shape, dtype, channels, surface=surface)
        reuse.close()
        return array

    @classmethod
    def adopt(cls, context: Context, handle: int, *, owned: bool = False) -> Self:
        """Wrap a `CUarray` of this device's primary context. If `owned`, closing destroys it."""
        foreign = cu.CUarray(whole_number("handle", handle, 1))
        descriptor = context._call(cu.cuArray3DGetDescriptor, foreign)
        if descriptor.Flags & (cu.CUDA_ARRAY3D_LAYERED | cu.CUDA_ARRAY3D_CUBEMAP):
            raise ValueError("a layered or cubemap array cannot be adopted")
        texel = Texel.from_driver(descriptor.Format, descriptor.NumChannels)
        shape = tuple(size for size in (descriptor.Depth, descriptor.Height, descriptor.Width) if size)
        surface = bool(descriptor.Flags & cu.CUDA_ARRAY3D_SURFACE_LDST)
        array = cls.__new__(cls)
        array._hold(context, foreign, shape, texel, surface, owned)
        return array

    @property
    def handle(self) -> int:
        """The `CUarray`, for other libraries."""
        self._check_open()
        return int(self._handle)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of one channel."""
        return self._texel.dtype

    @property
    def channels(self) -> int:
        """The number of values in an element: 1, 2 or 4."""
        return self._texel.channels

    @property
    def element_bytes(self) -> int:
        """The size of one element, with all its channels."""
        return self._texel.nbytes

    @property
    def nbytes(self) -> int:
        """The size of the elements, without the driver's padding."""
        return math.prod(self.shape) * self.element_bytes

    def upload(self, array: NDArray[Any], stream: Stream, origin: Extent | None = None) -> None:
        """Enqueue a copy of `array` to `origin`. A pinned one must stay unchanged until the copy has run."""
        check_host_array("array", array)
        region, host = self._match_host("array", array, origin)
        self._copy(self._end(region), host, region, stream)

    def download(self, out: NDArray[Any], stream: Stream, origin: Extent | None = None) -> None:
        """Fill `out` from `origin`: asynchronously if it is pinned, else before returning."""
        check_host_array("out", out, writable=True)
        region, host = self._match_host("out", out, origin)
        self._copy(host, self._end(region), region, stream)
        if not is_pinned(out):
            stream.synchronize()

    def copy_from(
        self,
        source: Array,
        stream: Stream,
        origin: Extent | None = None,
        source_origin: Extent | None = None,
        extent: Extent | None = None,
    ) -> None:
        """Enqueue a copy from an array of the same format; by default, of all after `source_origin`."""
        if not isinstance(source, Array):
            raise TypeError(f"source must be an Array, not {type(source).__name__}")
        source._check_usable_in(self.context)
        if source._texel != self._texel:
            raise TypeError(f"source must hold {self._texel}, not {source._texel}")
        if len(source.shape) != len(self.shape):
            raise ValueError(f"source must have {len(self.shape)} axes, not {len(source.shape)}")
        read = Region.inside(source.shape, source_origin, extent)
        written = Region.inside(self.shape, origin, read.extent)
        if source.handle == self.handle and read.overlaps(written):
            raise ValueError("the source and the target of a copy overlap")
        self._copy(self._end(written), source._end(read), written, stream, source)

    def copy_from_buffer(
        self,
        buffer: Buffer,
        stream: Stream,
        origin: Extent | None = None,
        extent: Extent | None = None,
        offset: int = 0,
        pitch: Extent | None = None,
    ) -> None:
        """Enqueue a copy from `offset` bytes into a buffer; by default, to all that follows `origin`.

        `pitch` is the bytes between the buffer's rows, or in 3-D (between slices, between rows).
        """
        region = Region.inside(self.shape, origin, extent)
        linear = self._match_buffer(buffer, region, offset, pitch)
        self._copy(self._end(region), linear, region, stream, buffer._allocation)

    def copy_to_buffer(
        self,
        buffer: Buffer,
        stream: Stream,
        origin: Extent | None = None,
        extent: Extent | None = None,
        offset: int = 0,
        pitch: Extent | None = None,
    ) -> None:
        """The reverse of `copy_from_buffer`."""
        region = Region.inside(self.shape, origin, extent)
        linear = self._match_buffer(buffer, region, offset, pitch)
        buffer._check_writable()
        self._copy(linear, self._end(region), region, stream, buffer._allocation)

    def __repr__(self) -> str:
        return f"<Array {self.shape} of {self._texel}{' closed' if self.closed else ''}>"

    def _hold(
        self, context: Context, handle: Any, shape: Axes, texel: Texel, surface: bool, owned: bool
    ) -> None:
        self.shape = shape
        self.surface = surface
        self._handle = handle
        self._texel = texel
        destroy = [partial(context._primary.call, cu.cuArrayDestroy, handle)] if owned else []
        # An array that is not owned waits too, so that its owner may destroy it next.
        super().__init__(context, context._heap.wait_for_all_streams, *destroy)

    def _end(self, region: Region) -> End:
        return array_end(self._handle, region.origin, self.element_bytes)

    def _match_host(self, name: str, array: NDArray[Any], origin: Extent | None) -> tuple[Region, End]:
        if array.dtype != self.dtype:
            raise TypeError(f"{name} must have dtype {self.dtype}, not {array.dtype}")
        axes = len(self.shape)
        if array.ndim == axes and self.channels == 1:
            array = array[..., np.newaxis]
        elif array.shape[axes:] != (self.channels,):
            raise ValueError(
                f"{name} must have {axes} axes and then {self.channels} channels, not shape {array.shape}"
            )
        region = Region.inside(self.shape, origin, array.shape[:axes])
        if array.size and not array[(0,) * (axes - 1)].flags.c_contiguous:
            raise ValueError(f"no pitch describes {name}: each of its rows must be contiguous")
        pitch = Pitch.of(region.extent, self.element_bytes, array.strides[: axes - 1])
        return region, linear_end(array.ctypes.data, pitch)

    def _match_buffer(self, buffer: Buffer, region: Region, offset: int, pitch: Extent | None) -> End:
        if not isinstance(buffer, Buffer):
            raise TypeError(f"buffer must be a Buffer, not {type(buffer).__name__}")
        buffer._allocation._check_usable_in(self.context)
        strides = None if pitch is None else as_axes("pitch", pitch, len(self.shape) - 1)
        layout = Pitch.of(region.extent, self.element_bytes, strides)
        address = buffer._address_of(offset, layout.span_bytes)
        if address % self.element_bytes or layout.row_bytes % self.element_bytes:
            raise ValueError(f"offset and pitch must be multiples of an element's {self.element_bytes} bytes")
        return linear_end(address, layout)

    def _copy(self, target: End, source: End, region: Region, stream: Stream, *others: Resource) -> None:
        self._check_open()
        handle = stream_handle(stream, self.context)
        if 0 not in region.extent:
            copy = describe_copy(target, source, region.extent, self.element_bytes)
            if stream._nodes is None:
                self.context._call(cu.cuMemcpy3DAsync, copy, handle)
            else:
                stream._nodes.add_copy(copy)
            stream._keep_if_capturing(self, *others)


def _allocate(context: Context, shape: Axes, texel: Texel, surface: bool) -> Any:
    context._check_open()
    action = f"allocating an array of shape {shape} of {texel}"
    if math.prod(shape) * texel.nbytes > context.limits.total_bytes:
        raise DriverError(action, "CUDA_ERROR_OUT_OF_MEMORY")
    descriptor = cu.CUDA_ARRAY3D_DESCRIPTOR()
    descriptor.Depth, descriptor.Height, descriptor.Width = depth_height_width(shape, 0)
    descriptor.Format, descriptor.NumChannels = texel.driver_format, texel.channels
    descriptor.Flags = cu.CUDA_ARRAY3D_SURFACE_LDST if surface else 0
    try:
        return context._heap.create_array(descriptor)
    except DriverError as error:
        if error.code == "CUDA_ERROR_INVALID_VALUE":  # all else in the descriptor has been checked
            use = "surface" if surface else "texture"
            raise ValueError(f"shape {shape} is past the device's limit for a {use}") from None
        raise DriverError(action, error.code) from None

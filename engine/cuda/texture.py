"""Texture and surface objects, through which kernels read and write arrays."""

from functools import partial
from typing import Any, Literal, Self, get_args

from numpy.typing import DTypeLike

from treadle.cuda.allocation import TEXTURE_ALIGNMENT
from treadle.cuda.array import Array
from treadle.cuda.buffer import Buffer
from treadle.cuda.checks import whole_number
from treadle.cuda.context import Resource
from treadle.cuda.driver import cu
from treadle.cuda.texel import Texel

Filter = Literal["point", "linear"]
Address = Literal["clamp", "border", "wrap", "mirror"]


class MemoryObject(Resource):
    """A driver object that a kernel takes as a 64-bit handle. It keeps its memory alive."""

    def __init__(self, memory: Resource, handle: Any, destroy: Any) -> None:
        context = memory.context
        self._memory = memory
        self._handle = int(handle)
        release = partial(context._primary.call, destroy, handle)
        super().__init__(context, context._heap.wait_for_all_streams, release, lambda: memory)

    @property
    def handle(self) -> int:
        """What a kernel sees, for a struct or a table of them."""
        self._check_open()
        self._memory._check_open()
        return self._handle


class Texture(MemoryObject):
    """A kernel's `cudaTextureObject_t`. `address` is one mode, or one for each axis in NumPy's order.

    `normalized_values` reads 8- and 16-bit integers as floats: 0 to 1, or -1 to 1 if they are signed.
    """

    def __init__(
        self,
        array: Array,
        *,
        filter: Filter = "point",
        address: Address | tuple[Address, ...] = "clamp",
        normalized_coordinates: bool = False,
        normalized_values: bool = False,
    ) -> None:
        resource = _describe_array(array)
        sampling = _describe_values(array._texel, normalized_values)
        sampling.filterMode = _filter_mode(filter, bool(sampling.flags & cu.CU_TRSF_READ_AS_INTEGER))
        sampling.addressMode = _address_modes(address, len(array.shape), normalized_coordinates)
        if normalized_coordinates:
            sampling.flags |= cu.CU_TRSF_NORMALIZED_COORDINATES
        self._create(array, resource, sampling)

    @classmethod
    def over_buffer(
        cls,
        buffer: Buffer,
        dtype: DTypeLike,
        channels: int = 1,
        *,
        offset: int = 0,
        nbytes: int | None = None,
        normalized_values: bool = False,
    ) -> Self:
        """A texture for `tex1Dfetch`; by default, of all after `offset`. Growing the buffer closes it."""
        if not isinstance(buffer, Buffer):
            raise TypeError(f"buffer must be a Buffer, not {type(buffer).__name__}")
        texel = Texel.checked(dtype, channels)
        nbytes = buffer._bytes_after(offset) if nbytes is None else whole_number("nbytes", nbytes)
        start = buffer._address_of(offset, nbytes)
        if start % TEXTURE_ALIGNMENT:
            raise ValueError(
                f"texture memory must be aligned to {TEXTURE_ALIGNMENT} bytes, not at {start:#x}"
            )
        if not nbytes or nbytes % texel.nbytes:
            raise ValueError(
                f"a texture needs one or more elements of {texel.nbytes} bytes, not {nbytes} bytes"
            )
        resource = cu.CUDA_RESOURCE_DESC()
        resource.resType = cu.CUresourcetype.CU_RESOURCE_TYPE_LINEAR
        linear = resource.res.linear
        linear.devPtr, linear.sizeInBytes = start, nbytes
        linear.format, linear.numChannels = texel.driver_format, texel.channels
        texture = cls.__new__(cls)
        texture._create(buffer._allocation, resource, _describe_values(texel, normalized_values))
        return texture

    def _create(self, memory: Resource, resource: Any, sampling: Any) -> None:
        handle = memory.context._call(cu.cuTexObjectCreate, resource, sampling, None)
        super().__init__(memory, handle, cu.cuTexObjectDestroy)


class Surface(MemoryObject):
    """A kernel's `cudaSurfaceObject_t`, over an array made with `surface=True`."""

    def __init__(self, array: Array) -> None:
        resource = _describe_array(array)
        if not array.surface:
            raise ValueError("the array must be made with surface=True")
        super().__init__(array, array.context._call(cu.cuSurfObjectCreate, resource), cu.cuSurfObjectDestroy)


def _describe_array(array: Array) -> Any:
    if not isinstance(array, Array):
        raise TypeError(f"array must be a treadle.cuda.Array, not {type(array).__name__}")
    array._check_open()
    resource = cu.CUDA_RESOURCE_DESC()
    resource.resType = cu.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
    resource.res.array.hArray = array._handle
    return resource


def _describe_values(texel: Texel, normalized_values: bool) -> Any:
    is_integer = texel.dtype.kind != "f"
    if normalized_values and not (is_integer and texel.dtype.itemsize <= 2):
        raise ValueError(f"normalized_values needs 8- or 16-bit integers, not {texel.dtype}")
    sampling = cu.CUDA_TEXTURE_DESC()
    sampling.flags = cu.CU_TRSF_READ_AS_INTEGER if is_integer and not normalized_values else 0
    return sampling


def _filter_mode(filter: Filter, reads_integers: bool) -> Any:
    if filter not in get_args(Filter):
        raise ValueError(f"filter must be point or linear, not {filter!r}")
    if filter == "linear" and reads_integers:
        raise ValueError("a linear filter needs floats, or integers with normalized_values")
    return getattr(cu.CUfilter_mode, f"CU_TR_FILTER_MODE_{filter.upper()}")


def _address_modes(address: Address | tuple[Address, ...], axes: int, normalized: bool) -> list[Any]:
    modes = address if isinstance(address, tuple) else (address,) * axes
    if len(modes) != axes:
        raise ValueError(f"address must be one mode or {axes}, not {len(modes)}")
    for mode in modes:
        if mode not in get_args(Address):
            raise ValueError(f"address must be one of {', '.join(get_args(Address))}, not {mode!r}")
        if mode in ("wrap", "mirror") and not normalized:  # the driver would silently clamp
            raise ValueError(f"address {mode!r} needs normalized_coordinates")
    x_y_z = (*reversed(modes), "clamp", "clamp")[:3]
    return [getattr(cu.CUaddress_mode, f"CU_TR_ADDRESS_MODE_{mode.upper()}") for mode in x_y_z]

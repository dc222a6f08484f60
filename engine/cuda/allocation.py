"""The memory behind a buffer. An allocation never moves: a buffer that grows takes a new one."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from treadle.base.errors import DeviceError
from treadle.cuda.context import Context, Resource
from treadle.cuda.driver import call, cu
from treadle.cuda.errors import DriverError
from treadle.cuda.heap import Heap

Kind = Literal["device", "pinned", "mapped", "write_combined"]

BUFFER_ALIGNMENT = 256
TEXTURE_ALIGNMENT = 512


class PinnedBytes:
    """Page-locked memory. It is the base of its NumPy views, and is freed with the last of them."""

    def __init__(self, heap: Heap, nbytes: int, kind: Kind) -> None:
        heap.primary.run_relaxed(self._allocate, heap, nbytes, kind)

    def _allocate(self, heap: Heap, nbytes: int, kind: Kind) -> None:
        primary, retention = heap.primary, heap.retention
        flags = cu.CU_MEMHOSTALLOC_PORTABLE | cu.CU_MEMHOSTALLOC_DEVICEMAP
        if kind == "write_combined":
            flags |= cu.CU_MEMHOSTALLOC_WRITECOMBINED
        pointer = int(call(cu.cuMemHostAlloc, max(nbytes, 1), flags))
        # A view may outlive the Context, and the driver frees this with the context.
        primary.finalizer(self, partial(heap.free_pinned, pointer), lambda: retention)
        self.device_address = int(call(cu.cuMemHostGetDevicePointer, pointer, 0))
        data = pointer, False  # not read-only
        self.__array_interface__ = {"version": 3, "shape": (nbytes,), "typestr": "|u1", "data": data}


def is_pinned(array: np.ndarray[Any, Any]) -> bool:
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, PinnedBytes)


class Allocation(Resource):
    _noun = "buffer"

    def __init__(
        self,
        context: Context,
        address: int,
        nbytes: int,
        *releases: Callable[[], object],
        host: PinnedBytes | None = None,
    ) -> None:
        super().__init__(context, *releases)
        self.address = address
        self.nbytes = nbytes
        self.host = host

    def close(self) -> None:
        super().close()
        self.host = None


def allocate(context: Context, nbytes: int, kind: Kind) -> Allocation:
    context._check_open()
    heap = context._heap
    if nbytes > (context.limits.total_bytes if kind == "device" else sys.maxsize):
        raise DriverError(_allocating(nbytes, kind), "CUDA_ERROR_OUT_OF_MEMORY")
    try:
        if kind != "device":
            host = PinnedBytes(heap, nbytes, kind)
            if host.device_address % BUFFER_ALIGNMENT:
                action = _allocating(nbytes, kind)
                raise DeviceError(f"{action} gave an address that is not aligned to {BUFFER_ALIGNMENT} bytes")
            return Allocation(context, host.device_address, nbytes, host=host)
        if nbytes == 0:
            return Allocation(context, 0, 0)
        return _allocate_for_textures(context, nbytes)
    except DriverError as error:
        raise DriverError(_allocating(nbytes, kind), error.code) from None


def _allocating(nbytes: int, kind: Kind) -> str:
    return f"allocating {nbytes:,} bytes of {kind} memory"


def _allocate_for_textures(context: Context, nbytes: int) -> Allocation:
    heap = context._heap
    start = heap.allocate(nbytes)
    # The driver promises 256 but gives 512. Padding every time would hide overruns from sanitizers.
    if start % TEXTURE_ALIGNMENT:
        context._primary.finalizer(heap, partial(heap.free, start))()  # through the release queue
        start = heap.allocate(nbytes + TEXTURE_ALIGNMENT)
    return Allocation(context, start + -start % TEXTURE_ALIGNMENT, nbytes, partial(heap.free, start))

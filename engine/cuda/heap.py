"""A context's memory pool and streams. Memory is freed only after the work that those streams hold."""

from collections.abc import Callable
from functools import partial
from typing import Any

from treadle.cuda.driver import call, cu, is_capturing, is_finished
from treadle.cuda.errors import DriverError
from treadle.cuda.primary import PrimaryContext, StreamCapturedError

# Freed memory up to this much stays in the pool, where taking it again costs microseconds.
_POOLED_BYTES = 64 << 20


class Heap:
    """Frees and stream destruction must come through the primary context's finalizers, one at a time."""

    def __init__(self, primary: PrimaryContext, ordinal: int) -> None:
        self.primary = primary
        self._streams: dict[int, Any] = {}
        self._closed = False
        # Frees queue behind users' work, so allocations need a stream of their own not to wait for it.
        self._allocating = self._new_stream()
        self._freeing = self._new_stream()
        self._fence = primary.call(cu.cuEventCreate, cu.CUevent_flags.CU_EVENT_DISABLE_TIMING)
        self._pool = self._new_pool(ordinal)

    def create_stream(self) -> Any:
        stream = self._new_stream()
        self._streams[int(stream)] = stream
        return stream

    def destroy_stream(self, stream: Any) -> None:
        self.primary.run(_check_not_captured, [stream])
        del self._streams[int(stream)]
        self.primary.run_relaxed(self._free_after, stream)  # its work goes on after it is destroyed
        self.primary.call(cu.cuStreamDestroy, stream)

    def allocate(self, nbytes: int) -> int:
        return int(self.primary.run_relaxed(self._trimming_if_full, partial(self._take_from_pool, nbytes)))

    def create_array(self, descriptor: Any) -> Any:
        return self._trimming_if_full(partial(self.primary.call, cu.cuArray3DCreate, descriptor))

    def free(self, address: int) -> None:
        self.primary.run_relaxed(self._free, address)

    def wait_for_all_streams(self) -> None:
        self.primary.run_relaxed(self._wait_for_all_streams)

    def free_pinned(self, pointer: int) -> None:
        """Waits for the streams. It may come after `close`."""
        self.primary.run_relaxed(self._free_pinned, pointer)

    def close(self) -> None:
        self.primary.run(_check_not_captured, list(self._streams.values()))
        self._closed = True
        for stream in list(self._streams.values()):
            self.destroy_stream(stream)
        self._trim()
        self.primary.call(cu.cuMemPoolDestroy, self._pool)
        self.primary.call(cu.cuEventDestroy, self._fence)
        self.primary.call(cu.cuStreamDestroy, self._allocating)
        self.primary.call(cu.cuStreamDestroy, self._freeing)

    def _new_stream(self) -> Any:
        return self.primary.call(cu.cuStreamCreate, cu.CUstream_flags.CU_STREAM_NON_BLOCKING)

    def _new_pool(self, ordinal: int) -> Any:
        properties = cu.CUmemPoolProps()
        properties.allocType = cu.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        properties.location.type = cu.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        properties.location.id = ordinal
        pool = self.primary.call(cu.cuMemPoolCreate, properties)
        configure = partial(self.primary.call, cu.cuMemPoolSetAttribute, pool)
        configure(cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, cu.cuuint64_t(_POOLED_BYTES))
        # Otherwise the driver may reuse memory that is still busy, by making the allocation wait.
        configure(cu.CUmemPool_attribute.CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, 0)
        return pool

    def _take_from_pool(self, nbytes: int) -> int:
        address = call(cu.cuMemAllocFromPoolAsync, nbytes, self._pool, self._allocating)
        call(cu.cuStreamSynchronize, self._allocating)  # now any stream may use it
        return int(address)

    def _trimming_if_full(self, allocate: Callable[[], Any]) -> Any:
        try:
            return allocate()
        except DriverError as error:
            if error.code != "CUDA_ERROR_OUT_OF_MEMORY":
                raise
        self._trim()
        try:
            return allocate()
        except DriverError:
            self._trim()  # the failed attempt may have left the pool holding the whole device
            raise

    def _trim(self) -> None:
        self.primary.call(cu.cuStreamSynchronize, self._freeing)
        self.primary.call(cu.cuMemPoolTrimTo, self._pool, 0)

    def _free(self, address: int) -> None:
        self._free_after_all_streams()
        call(cu.cuMemFreeAsync, address, self._freeing)

    def _free_pinned(self, pointer: int) -> None:
        self._wait_for_all_streams()
        call(cu.cuMemFreeHost, pointer)

    def _wait_for_all_streams(self) -> None:
        if not self._closed:
            self._free_after_all_streams()
            call(cu.cuStreamSynchronize, self._freeing)

    def _free_after(self, stream: Any) -> None:
        call(cu.cuEventRecord, self._fence, stream)
        call(cu.cuStreamWaitEvent, self._freeing, self._fence, 0)

    def _free_after_all_streams(self) -> None:
        streams = list(self._streams.copy().values())
        _check_not_captured(streams)
        for stream in streams:
            if not is_finished(call, cu.cuStreamQuery, stream):
                self._free_after(stream)


def _check_not_captured(streams: list[Any]) -> None:
    """Another library can capture one of these streams by its handle. A query would invalidate that."""
    if any(map(is_capturing, streams)):
        raise StreamCapturedError

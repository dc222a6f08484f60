"""Pinned memory, for uploads and for results on their way to the host."""

import math
import sys
import weakref
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Buffer, Context, Event, Stream
from treadle.cuda.driver import call, cu
from treadle.device.interface import EarlyRead, Key, Span

LEAST_STAGING_BYTES = 1 << 18
LEAST_PINNED_READ_BYTES = 1 << 18  # below this, pageable memory is as fast
MOST_PINNED_READS = 4
SMALL_READS_BYTES = 1 << 21  # for one frame's early reads that are smaller than that


class StagingBuffer:
    """It grows by doubling, because pinning memory stalls a frame. Views keep the old memory alive."""

    def __init__(self, context: Context, most_bytes: int = sys.maxsize) -> None:
        self._context, self._most_bytes = context, most_bytes
        self._bytes: NDArray[np.uint8] = np.empty(0, np.uint8)

    def reserve(self, nbytes: int) -> NDArray[np.uint8]:
        """The whole buffer, grown to hold `nbytes` but never past `most_bytes`."""
        memory = self._bytes  # read once, since another thread may be reserving too
        if min(nbytes, self._most_bytes) > len(memory):
            size = min(max(2 * nbytes, LEAST_STAGING_BYTES), self._most_bytes)
            memory = self._bytes = Buffer(self._context, size, "pinned").view(np.uint8)
        return memory

    def clear(self) -> None:
        self._bytes = np.empty(0, np.uint8)


class PinnedReads:
    """Memory for large downloads. A piece is used again once the user has dropped every view of it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pieces: list[tuple[NDArray[np.uint8], weakref.ref[NDArray[np.uint8]]]] = []

    def take(self, nbytes: int) -> NDArray[np.uint8] | None:
        """None if the caller should use pageable memory."""
        if nbytes < LEAST_PINNED_READ_BYTES:
            return None
        free = [index for index, (_, view) in enumerate(self._pieces) if view() is None]
        fitting = [index for index in free if nbytes <= self._pieces[index][0].nbytes <= 2 * nbytes]
        if fitting:
            piece, _ = self._pieces.pop(fitting[0])
        else:
            if len(self._pieces) == MOST_PINNED_READS:
                if not free:  # someone keeps every frame, and pinned memory is too scarce for that
                    return None
                del self._pieces[free[0]]
            piece = Buffer(self._context, nbytes, "pinned").view(np.uint8)
        # Through a memoryview, so that NumPy makes this array the base of every view of it.
        view = np.frombuffer(piece.data, np.uint8, nbytes)
        self._pieces.append((piece, weakref.ref(view)))
        return view

    def clear(self) -> None:
        self._pieces.clear()


Download = tuple[int, int, int]  # target, source and size


class Route(NamedTuple):
    """How some parts reach the host. Small ones land in the same place each time, and are copied out."""

    parts: object
    downloads: list[Download]
    reads: dict[Any, EarlyRead]
    large: dict[Any, Span]


class EarlyReads:
    """Downloads that start by themselves when a frame's work ends. Those of the last two frames are kept.

    It calls the driver directly, so that enqueueing takes less time than a small frame.
    """

    def __init__(self, context: Context, pinned: PinnedReads) -> None:
        self._context, self._pinned = context, pinned
        self._stream = Stream(context)  # its own, so that neither the next frame nor other reads wait
        self._arrived = Event(context), Event(context)
        self._small = [StagingBuffer(context, SMALL_READS_BYTES) for _ in range(2)]
        self._large: list[list[NDArray[np.uint8]]] = [[], []]
        self._routes: list[Route | None] = [None, None]

    def start(self, side: int, after: Event, parts: Mapping[Key, Span]) -> dict[Key, EarlyRead]:
        """Returns a function that gives the values, for each of the `parts` that fits in pinned memory."""
        arrived, pieces, route = self._arrived[side], self._large[side], self._routes[side]
        if pieces:  # an unread download must finish before its memory is reused
            arrived.synchronize()
            pieces.clear()
        if route is None or route.parts is not parts:
            route = self._routes[side] = self._find_route(side, parts)
        downloads, reads = route.downloads.copy(), route.reads.copy()
        for key, (source, shape) in route.large.items():
            if (piece := self._pinned.take(_size_of(shape))) is not None:
                pieces.append(piece)
                downloads.append((piece.ctypes.data, source, piece.nbytes))
                reads[key] = partial(_once_arrived, arrived, np.ndarray(shape, np.float32, piece).view)
        if downloads:
            self._context._primary.run(self._enqueue, after, downloads, arrived)
        return reads

    def _find_route(self, side: int, parts: Mapping[Key, Span]) -> Route:
        route, offsets, used = Route(parts, [], {}, {}), {}, 0
        for key, (source, shape) in parts.items():
            nbytes = _size_of(shape)
            if nbytes >= LEAST_PINNED_READ_BYTES:
                route.large[key] = source, shape
            elif used + nbytes <= SMALL_READS_BYTES:
                offsets[key], used = used, used + nbytes
        staging = self._small[side].reserve(used)
        for key, offset in offsets.items():
            source, shape = parts[key]
            target = np.ndarray(shape, np.float32, staging, offset)
            route.downloads.append((target.ctypes.data, source, target.nbytes))
            route.reads[key] = partial(_once_arrived, self._arrived[side], target.copy)
        return route

    def _enqueue(self, after: Event, downloads: list[Download], arrived: Event) -> None:
        """None of these calls waits or allocates, so they are legal during another stream's capture."""
        self._stream._check_open()
        stream = self._stream._handle
        call(cu.cuStreamWaitEvent, stream, after._handle, 0)
        for download in downloads:
            call(cu.cuMemcpyDtoHAsync, *download, stream)
        call(cu.cuEventRecord, arrived._handle, stream)

    def close(self) -> None:
        self._stream.close()
        self._small, self._large, self._routes = [], [[], []], [None, None]


def _size_of(shape: tuple[int, ...]) -> int:
    return 4 * math.prod(shape)


def _once_arrived(arrived: Event, read: EarlyRead) -> NDArray[Any]:
    arrived.synchronize()
    return read()

"""Results that leave for the host as part of the frame that makes them."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Context, Event, Stream
from treadle.cuda.driver import call, cu
from treadle.device.gpu.copies import PIECE, PIECE_BYTES, Copier, Copy, table_of
from treadle.device.gpu.pinned import ALIGNMENT, LEAST_PINNED_READ_BYTES, PinnedReads, StagingBuffer
from treadle.device.interface import EarlyRead, Key, Span

SMALL_READS_BYTES = 1 << 21  # for each frame, of those that are smaller than LEAST_PINNED_READ_BYTES


class Route(NamedTuple):
    """How some parts reach the host."""

    parts: object
    table: int  # the address of the small ones' pieces
    pieces: int
    reads: dict[Any, EarlyRead]
    large: dict[Any, Span]


class EarlyReads:
    """Those of the last two frames are kept.

    One launch writes the small ones to the host ahead of the frame's fence, so reading one is only a copy.
    The large ones are downloaded behind the fence, and are handed out where they land.
    """

    def __init__(self, context: Context, pinned: PinnedReads, copier: Copier) -> None:
        self._context, self._pinned, self._copier = context, pinned, copier
        self._stream = Stream(context)  # its own, so that neither the next frame nor other reads wait
        self._arrived = Event(context), Event(context)
        self._small = StagingBuffer(context), StagingBuffer(context)
        for staging in self._small:
            staging.reserve(ALIGNMENT)  # now, rather than in a frame
        self._large: list[list[NDArray[np.uint8]]] = [[], []]
        self._routes: list[Route | None] = [None, None]
        self._side = 0
        self.downloads: list[Copy] = []  # for `download`

    def start(self, side: int, parts: Mapping[Key, Span]) -> dict[Key, EarlyRead]:
        """Returns a function that gives the values, for each of the `parts` that fits in pinned memory."""
        arrived, pieces, route = self._arrived[side], self._large[side], self._routes[side]
        if pieces:  # an unread download must finish before its memory is reused
            arrived.synchronize()
            pieces.clear()
        if route is None or route.parts is not parts:
            self._routes[side] = None  # its table is about to be overwritten
            route = self._routes[side] = self._find_route(side, parts)
        if route.pieces:
            self._copier.copy(route.table, route.pieces)
        reads, downloads = route.reads.copy(), []
        for key, (source, shape) in route.large.items():
            if (piece := self._pinned.take(_size_of(shape))) is not None:
                pieces.append(piece)
                downloads.append((source, piece.ctypes.data, piece.nbytes))
                reads[key] = partial(_once_arrived, arrived, np.ndarray(shape, np.float32, piece).view)
        self._side, self.downloads = side, downloads
        return reads

    def download(self, after: Event) -> None:
        downloads, self.downloads = self.downloads, []
        self._context._primary.run(self._enqueue, after, downloads, self._arrived[self._side])

    def _find_route(self, side: int, parts: Mapping[Key, Span]) -> Route:
        large, offsets, used = {}, {}, 0
        for key, (source, shape) in parts.items():
            nbytes = _size_of(shape)
            if nbytes >= LEAST_PINNED_READ_BYTES:
                large[key] = source, shape
            elif used + nbytes <= SMALL_READS_BYTES:
                offsets[key], used = used, used + nbytes + -nbytes % ALIGNMENT
        room = self._small[side].reserve(used + PIECE.size * (len(offsets) + used // PIECE_BYTES))
        reads: dict[Any, EarlyRead] = {}
        copies = []
        for key, offset in offsets.items():
            source, shape = parts[key]
            reads[key] = np.ndarray(shape, np.float32, room.array, offset).copy
            copies.append((source, room.address + offset, _size_of(shape)))
        table = table_of(copies)
        room.bytes[used : used + len(table)] = table
        return Route(parts, room.address + used, len(table) // PIECE.size, reads, large)

    def _enqueue(self, after: Event, downloads: list[Copy], arrived: Event) -> None:
        """None of these calls waits or allocates, so they are legal during another stream's capture."""
        self._stream._check_open()
        stream = self._stream._handle
        call(cu.cuStreamWaitEvent, stream, after._handle, 0)
        for source, target, nbytes in downloads:
            call(cu.cuMemcpyDtoHAsync, target, source, nbytes, stream)
        call(cu.cuEventRecord, arrived._handle, stream)

    def close(self) -> None:
        self._stream.close()
        self._large, self._routes, self.downloads = [[], []], [None, None], []
        for staging in self._small:
            staging.clear()


def _size_of(shape: tuple[int, ...]) -> int:
    return 4 * math.prod(shape)


def _once_arrived(arrived: Event, read: EarlyRead) -> NDArray[Any]:
    arrived.synchronize()
    return read()

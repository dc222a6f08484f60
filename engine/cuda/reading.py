"""Pinned memory for results on their way to the host."""

import weakref
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Buffer, Context, Event, Stream
from treadle.cuda.driver import call, cu
from treadle.devices import EarlyRead, Key, Span

LEAST_PINNED_READ_BYTES = 1 << 18  # below this, ordinary memory is as fast
MOST_PINNED_READS = 4
SMALL_READS_BYTES = 1 << 21  # for one frame's early reads that are smaller than that


class PinnedReads:
    """Memory for large downloads. A piece is used again once the user has dropped every view of it."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pieces: list[tuple[NDArray[np.uint8], weakref.ref[NDArray[np.uint8]]]] = []

    def take(self, nbytes: int) -> NDArray[np.uint8] | None:
        """None if ordinary memory has to do."""
        if nbytes < LEAST_PINNED_READ_BYTES:
            return None
        free = [index for index, (_, lent) in enumerate(self._pieces) if lent() is None]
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
        lent = np.frombuffer(piece.data, np.uint8, nbytes)
        self._pieces.append((piece, weakref.ref(lent)))
        return lent

    def clear(self) -> None:
        self._pieces.clear()


class EarlyReads:
    """Downloads that start by themselves when a frame's work ends. Those of the last two frames are kept.

    It goes straight to the driver, to be done before a small frame is.
    """

    def __init__(self, context: Context, pinned: PinnedReads) -> None:
        self._context, self._pinned = context, pinned
        self._stream = Stream(context)  # its own, so that neither the next frame nor other reads wait
        self._arrived = Event(context), Event(context)
        self._small: list[tuple[NDArray[np.uint8], int]] = []
        self._large: list[list[NDArray[np.uint8]]] = [[], []]

    def start(self, side: int, after: Event, parts: Mapping[Key, Span]) -> dict[Key, EarlyRead]:
        """Those `parts` that find room get a call for their bytes."""
        arrived, large = self._arrived[side], self._large[side]
        if large:  # one that was never asked for must not be written after it is let go
            arrived.synchronize()
            large.clear()
        if not parts:
            return {}
        small, small_address = (self._small or self._make_room())[side]
        reads: dict[Key, EarlyRead] = {}
        hand_over: EarlyRead
        stream, used = self._stream._handle, 0
        with self._context:
            call(cu.cuStreamWaitEvent, stream, after._handle, 0)
            for key, (source, nbytes) in parts.items():
                if nbytes < LEAST_PINNED_READ_BYTES and used + nbytes <= SMALL_READS_BYTES:
                    address, hand_over = small_address + used, small[used : used + nbytes].copy
                    used += nbytes
                elif (piece := self._pinned.take(nbytes)) is not None:
                    large.append(piece)
                    address, hand_over = piece.ctypes.data, piece.view
                else:
                    continue
                call(cu.cuMemcpyDtoHAsync, address, source, nbytes, stream)
                reads[key] = partial(_once_arrived, arrived, hand_over)
            call(cu.cuEventRecord, arrived._handle, stream)
        return reads

    def _make_room(self) -> list[tuple[NDArray[np.uint8], int]]:
        sides = Buffer(self._context, 2 * SMALL_READS_BYTES, "pinned").view(np.uint8).reshape(2, -1)
        self._small = [(side, side.ctypes.data) for side in sides]
        return self._small

    def close(self) -> None:
        self._stream.close()
        self._small, self._large = [], [[], []]


def _once_arrived(arrived: Event, hand_over: EarlyRead) -> NDArray[Any]:
    arrived.synchronize()
    return hand_over()

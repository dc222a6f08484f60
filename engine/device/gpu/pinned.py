"""Pinned memory, for uploads and for results on their way to the host."""

import sys
import weakref
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Buffer, Context

ALIGNMENT = 16
LEAST_STAGING_BYTES = 1 << 18
LEAST_PINNED_READ_BYTES = 1 << 18  # below this, a copy out of staging memory is as fast
MOST_PINNED_READS = 4


class Room(NamedTuple):
    """Pinned memory, for NumPy, for quicker small copies, and for kernels."""

    array: NDArray[np.uint8]
    bytes: memoryview
    address: int


NO_ROOM = Room(np.empty(0, np.uint8), memoryview(b""), 0)


class StagingBuffer:
    """It grows by doubling, because pinning memory stalls a frame. A `Room` keeps the old memory alive."""

    def __init__(self, context: Context, most_bytes: int = sys.maxsize) -> None:
        self._context, self._most_bytes, self._room = context, most_bytes, NO_ROOM

    def reserve(self, nbytes: int) -> Room:
        """The whole buffer, grown to hold `nbytes` but never past `most_bytes`."""
        room = self._room  # read once, since another thread may be reserving too
        if min(nbytes, self._most_bytes) > len(room.bytes):
            size = min(max(2 * nbytes, LEAST_STAGING_BYTES), self._most_bytes)
            buffer = Buffer(self._context, size, "pinned")
            array = buffer.view(np.uint8)
            room = self._room = Room(array, array.data, buffer.address)
        return room

    def clear(self) -> None:
        self._room = NO_ROOM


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

"""Pinned memory that transfers pass through."""

import sys

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Buffer, Context

LEAST_BYTES = 1 << 18


class PinnedRoom:
    """It only grows, and by steps, since pinning memory holds up a frame. Views keep what it outgrew."""

    def __init__(self, context: Context, most_bytes: int = sys.maxsize) -> None:
        self._context, self._most_bytes = context, most_bytes
        self._bytes: NDArray[np.uint8] = np.empty(0, np.uint8)

    def reserve(self, nbytes: int) -> NDArray[np.uint8]:
        """All of the room: at least `nbytes`, or the most that it may have."""
        room = self._bytes  # read once, since another thread may be reserving too
        if min(nbytes, self._most_bytes) > len(room):
            size = min(max(2 * nbytes, LEAST_BYTES), self._most_bytes)
            room = self._bytes = Buffer(self._context, size, "pinned").view(np.uint8)
        return room

    def clear(self) -> None:
        self._bytes = np.empty(0, np.uint8)

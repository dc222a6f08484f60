"""A pinned staging buffer."""

import sys

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Buffer, Context

LEAST_BYTES = 1 << 18


class StagingBuffer:
    """It grows by doubling, because pinning memory stalls a frame. Views keep the old memory alive."""

    def __init__(self, context: Context, most_bytes: int = sys.maxsize) -> None:
        self._context, self._most_bytes = context, most_bytes
        self._bytes: NDArray[np.uint8] = np.empty(0, np.uint8)

    def reserve(self, nbytes: int) -> NDArray[np.uint8]:
        """The whole buffer, grown to hold `nbytes` but never past `most_bytes`."""
        memory = self._bytes  # read once, since another thread may be reserving too
        if min(nbytes, self._most_bytes) > len(memory):
            size = min(max(2 * nbytes, LEAST_BYTES), self._most_bytes)
            memory = self._bytes = Buffer(self._context, size, "pinned").view(np.uint8)
        return memory

    def clear(self) -> None:
        self._bytes = np.empty(0, np.uint8)

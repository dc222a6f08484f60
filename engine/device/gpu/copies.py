"""Many small copies in one launch. A copy engine would take them one by one, at several microseconds each."""

from struct import Struct

import numpy as np

from treadle.cuda import Kernel, PreparedLaunch, Stream

COPY_BLOCK = 512
PIECE = Struct("PPq")  # a CopyPiece
PIECE_BYTES = 1 << 13  # a block then waits for the bus only once
LAUNCHES_KEPT = 64

Copy = tuple[int, int, int]  # source, target and size


def table_of(copies: list[Copy]) -> bytes:
    """Of CopyPiece."""
    return b"".join(
        [
            PIECE.pack(source + start, target + start, min(nbytes - start, PIECE_BYTES))
            for source, target, nbytes in copies
            for start in range(0, nbytes, PIECE_BYTES)
        ]
    )


class Copier:
    def __init__(self, kernel: Kernel, stream: Stream) -> None:
        self._kernel, self._stream = kernel, stream
        self._launches: dict[int, tuple[memoryview, PreparedLaunch]] = {}  # by the number of pieces

    def copy(self, table: int, count: int) -> None:
        """Enqueues the pieces at that address, which may run in any order."""
        argument, launch = self._launches.get(count) or self._prepare(count)
        argument[0] = table
        launch()

    def _prepare(self, count: int) -> tuple[memoryview, PreparedLaunch]:
        if len(self._launches) == LAUNCHES_KEPT:
            self._launches.clear()
        launch = self._kernel.prepare(self._stream, np.uint64(0), blocks=count, block=COPY_BLOCK)
        return self._launches.setdefault(count, (launch.argument(0).reshape(1).data, launch))

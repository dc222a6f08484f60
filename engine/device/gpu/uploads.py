"""What a solver stages for its next frame."""

from typing import Any

from numpy.typing import NDArray

from treadle.cuda import Buffer, Stream
from treadle.device.cpu.library import copy_past_cache
from treadle.device.gpu.copies import PIECE, Copier, Copy, table_of
from treadle.device.gpu.pinned import ALIGNMENT, Room, StagingBuffer

LEAST_BYTES_FOR_COPY_ENGINE = 1 << 16


class Uploads:
    """They wait in pinned memory, which is used again once the frame that took them has ended."""

    def __init__(self, stream: Stream, copier: Copier) -> None:
        self._stream, self._copier = stream, copier
        self._staging = StagingBuffer(stream.context)
        self._room = self._staging.reserve(ALIGNMENT)  # now, rather than in the frame of a first small change
        self._used = 0
        # The target, with its offset; and the pinned memory, with the start and size of the source.
        self.pending: list[tuple[Buffer, int, Room, int, int]] = []

    def stage(self, memory: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        nbytes = array.nbytes
        if not 0 <= offset <= memory.nbytes - nbytes:
            raise ValueError(f"{nbytes} bytes at offset {offset} do not fit in a buffer of {memory.nbytes}")
        if nbytes >= LEAST_BYTES_FOR_COPY_ENGINE:
            start = self._take(nbytes)
            copy_past_cache(self._room.array[start : start + nbytes], array)
        elif nbytes:
            start = self._put(array.tobytes())
        else:
            return
        self.pending.append((memory, offset, self._room, start, nbytes))

    def send(self) -> None:
        """The small ones go in one launch, unless some overlap, and so must keep their order."""
        small: list[Copy] = []
        large, extents = [], []
        for upload in self.pending:
            memory, offset, room, start, nbytes = upload
            if not (allocation := memory._allocation).closed:
                target = allocation.address + offset
                extents.append((target, target + nbytes))
                if nbytes < LEAST_BYTES_FOR_COPY_ENGINE:
                    small.append((room.address + start, target, nbytes))
                else:
                    large.append(upload)
        if small and _are_apart(extents):
            table = table_of(small)
            start = self._put(table)
            self._copier.copy(self._room.address + start, len(table) // PIECE.size)
            self.pending = large
        self.send_in_order()

    def send_in_order(self) -> None:
        for memory, offset, room, start, nbytes in self.pending:
            if not memory.closed:  # its cloth was removed after a frame that failed
                memory.upload(room.array[start : start + nbytes], self._stream, offset)
        self.pending, self._used = [], 0

    def close(self) -> None:
        self.pending = []
        self._staging.clear()
        self._room = self._staging.reserve(0)

    def _put(self, data: bytes) -> int:
        start = self._take(len(data))
        self._room.bytes[start : start + len(data)] = data
        return start

    def _take(self, nbytes: int) -> int:
        start, end = self._used, self._used + nbytes
        if end > len(self._room.bytes):
            self._room = self._staging.reserve(end)
        self._used = end + -end % ALIGNMENT
        return start


def _are_apart(extents: list[tuple[int, int]]) -> bool:
    reached = 0
    for start, end in sorted(extents):
        if start < reached:
            return False
        reached = end
    return True

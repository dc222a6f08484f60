"""Records that the host owns, and their copy on the device. A row never changes its slot."""

from typing import Any

import numpy as np

from treadle.base.hints import Records
from treadle.device.interface import Device, Memory, Queue

NEVER = -1  # a stamp
SLOTS_BETWEEN_UPLOADS = 256  # fewer are sent along, which is quicker than another copy
LEAST_SLOTS_TO_SHRINK = 256


class Table:
    """It grows by half when it is full. `stamps` are the fields that hold the frame that an edit is for.

    Its size is a multiple of `step`. Each method that changes it may be called again after an interrupt.
    """

    def __init__(self, dtype: np.dtype[np.void], stamps: tuple[str, ...], step: int) -> None:
        self._stamps, self._step = stamps, step
        self.records: Records = np.zeros(0, dtype)
        self.taken = np.zeros(0, bool)
        self.version = 0
        self._dirty = np.zeros(0, bool)
        self._staged_version = -1
        self._may_shrink = False
        self._memory: Memory | None = None
        self.address = 0

    def find_room(self, count: int, lowest: int = 0) -> slice:
        """The first run of that many free slots."""
        edges = np.concatenate([[lowest - 1], lowest + np.flatnonzero(self.taken[lowest:])])
        gaps = np.flatnonzero(np.diff(edges) > count)
        first = int(edges[gaps[0] if len(gaps) else -1]) + 1
        if first + count > len(self.records):
            self._resize(max(first + count, len(self.records) * 3 // 2))
        return slice(first, first + count)

    def blank(self, count: int) -> Records:
        records = np.zeros(count, self.records.dtype)
        for stamp in self._stamps:
            records[stamp] = NEVER
        return records

    def put(self, slots: slice, records: Records) -> None:
        self.touch(slots)
        self.records[slots], self.taken[slots] = records, True

    def free(self, slots: slice) -> None:
        self.touch(slots)
        self.records[slots], self.taken[slots], self._may_shrink = self.blank(1), False, True

    def touch(self, slots: Any) -> None:
        self._dirty[slots] = True
        self.version += 1

    def shrink(self) -> bool:
        """If three quarters of it are unused. Call it after a frame, which has seen all removals."""
        if not self._may_shrink or self._staged_version != self.version:
            return False
        used, self._may_shrink = int(np.flatnonzero(self.taken).max(initial=0)) + 1, False
        if len(self.records) < max(4 * used, LEAST_SLOTS_TO_SHRINK):
            return False
        self._resize(2 * used)
        return True

    def _resize(self, least: int) -> None:
        size = -(-least // self._step) * self._step
        records, taken, kept = self.blank(size), np.zeros(size, bool), min(size, len(self.records))
        records[:kept], taken[:kept] = self.records[:kept], self.taken[:kept]
        self._replace(records, taken)

    def _replace(self, records: Records, taken: Any) -> None:
        self.records, self.taken, self._dirty = records, taken, np.ones(len(taken), bool)
        self.version += 1

    def stage(self, device: Device, queue: Queue) -> bool:
        """Returns whether anything had changed."""
        if self._staged_version == self.version:
            return False
        if self._memory is None or self._memory.nbytes != self.records.nbytes:
            memory = device.allocate(self.records.nbytes)
            self._memory, self.address = memory, memory.address
        slots = np.flatnonzero(self._dirty)
        for run in np.split(slots, np.flatnonzero(np.diff(slots) > SLOTS_BETWEEN_UPLOADS) + 1):
            if len(run):
                queue.stage(
                    self._memory, self.records[run[0] : run[-1] + 1], int(run[0]) * self.records.itemsize
                )
        self._dirty[:], self._staged_version = False, self.version
        return True

    def bring_forward(self, frame: int) -> None:
        """After that frame has failed, what was meant for the one after it is due in its second try."""
        self.touch(slice(None))
        for stamp in self._stamps:
            np.minimum(self.records[stamp], frame, out=self.records[stamp])

    def state(self, frame: int) -> Records:
        """What is stamped with that frame or a later one is due."""
        records = self.records.copy()
        for stamp in self._stamps:
            records[stamp] = np.where(records[stamp] >= frame, 0, NEVER)
        return records

    def restore(self, state: Records, taken: Any, frame: int) -> None:
        records = state.copy()
        for stamp in self._stamps:
            records[stamp] = np.where(state[stamp] == NEVER, NEVER, frame)
        self._replace(records, taken)
        self._may_shrink = True

    def close(self) -> None:
        self._memory = None

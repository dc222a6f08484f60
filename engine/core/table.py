"""Records that the host owns, and their copy on the device."""

from typing import Any

import numpy as np

from treadle.device.interface import Device, Memory, Queue
from treadle.rigid.constants import NEVER
from treadle.rigid.state import Records

SLOTS_BETWEEN_UPLOADS = 256  # fewer are sent along, which is quicker than another copy


class Table:
    """It grows by half when it is full. `stamps` are the fields that hold the numbers of frames."""

    def __init__(self, dtype: np.dtype[np.void], stamps: tuple[str, ...], step: int) -> None:
        self._stamps, self._step = stamps, step
        self.records: Records = np.zeros(0, dtype)
        self.taken = np.zeros(0, bool)
        self.version = 0
        self._dirty = np.zeros(0, bool)
        self._staged_version = -1
        self._memory: Memory | None = None
        self.address = 0

    def take(self, count: int, lowest: int = 0) -> slice:
        """The first run of that many free slots."""
        edges = np.concatenate([[lowest - 1], lowest + np.flatnonzero(self.taken[lowest:])])
        gaps = np.flatnonzero(np.diff(edges) > count)
        first = int(edges[gaps[0] if len(gaps) else -1]) + 1
        if first + count > len(self.records):
            self._resize(-(-max(first + count, len(self.records) * 3 // 2) // self._step) * self._step)
        slots = slice(first, first + count)
        self.free(slots)
        self.taken[slots] = True
        return slots

    def free(self, slots: slice) -> None:
        self.records[slots], self.taken[slots] = 0, False
        for stamp in self._stamps:
            self.records[stamp][slots] = NEVER
        self.touch(slots)

    def touch(self, slots: Any) -> None:
        self._dirty[slots] = True
        self.version += 1

    def _resize(self, size: int) -> None:
        old = len(self.records)
        self.records, self.taken, self._dirty = (
            np.concatenate([array, np.zeros(size - old, array.dtype)])
            for array in (self.records, self.taken, self._dirty)
        )
        self.free(slice(old, size))

    def stage(self, device: Device, queue: Queue) -> bool:
        """Returns whether anything had changed."""
        if self._staged_version == self.version:
            return False
        if self._memory is None or self._memory.nbytes != self.records.nbytes:
            self._memory = device.allocate(self.records.nbytes)
            self.address, self._dirty[:] = self._memory.address, True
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
        for stamp in self._stamps:
            self.touch(self.records[stamp] > frame)
            np.minimum(self.records[stamp], frame, out=self.records[stamp])

    def state(self, frame: int) -> Records:
        """What is stamped with that frame or a later one is due."""
        records = self.records.copy()
        for stamp in self._stamps:
            records[stamp] = np.where(records[stamp] >= frame, 0, NEVER)
        return records

    def restore(self, records: Records, frame: int) -> None:
        self.records, self.taken, self._dirty = (
            records.copy(),
            np.zeros(len(records), bool),
            np.ones(len(records), bool),
        )
        for stamp in self._stamps:
            self.records[stamp] = np.where(records[stamp] == NEVER, NEVER, frame)
        self.version += 1

    def close(self) -> None:
        self._memory = None

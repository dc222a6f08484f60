"""Records that the host owns, and their copy on the device. A row never changes its slot."""

from typing import Any

import numpy as np

from treadle.base.hints import Array, Records
from treadle.device.interface import Device, Memory, Queue

NEVER = -1  # a stamp
SLOTS_BETWEEN_UPLOADS = 32  # fewer are sent along, which is quicker than another copy
LEAST_SLOTS_TO_SHRINK = 256
LARGE_SLOTS = 4096  # from so many, copying them all would stall a frame

Run = tuple[int, int]  # a first slot, and one past the last
Log = set[Run]  # what has been touched since its reader last cleared it


class Table:
    """It grows by half when it is full. A large one grows by an eighth, into memory that was set aside.

    Its size is a multiple of `step`. `stamps` are the fields that hold the frame that an edit is for.
    Each method that changes it may be called again after an interrupt.
    """

    def __init__(self, dtype: np.dtype[np.void], stamps: tuple[str, ...], step: int) -> None:
        self._stamps, self._step = stamps, step
        self._blank = np.zeros(1, dtype)
        for stamp in stamps:
            self._blank[stamp] = NEVER
        self.unstaged: Log = set()
        self._logs = {"device": self.unstaged}
        self.may_shrink = False
        self._memory: Memory | None = None
        self.address = 0
        self._room = np.zeros(0, dtype)  # `records` is its beginning
        self.records: Records
        self._hold(self._room, np.zeros(0, bool))

    def find_room(self, count: int, lowest: int = 0) -> slice:
        """The first run of that many free slots."""
        flags = self.taken.tobytes()
        if (first := flags.find(bytes(count), lowest)) < 0:
            first = max(lowest, flags.rfind(1) + 1)
            self._resize(max(first + count, self._next_size()))
        return slice(first, first + count)

    def _next_size(self) -> int:
        size = len(self.records)
        return size + size // (2 if size < LARGE_SLOTS else 8)

    def blank(self, count: int) -> Records:
        return self._blank.repeat(count)

    def put(self, slots: slice, records: Records) -> None:
        for log in self._logs.values():
            if len(log) > len(self.records):  # its reader has stopped looking
                log.add(everything := (0, len(self.records)))
                log.intersection_update([everything])
        self.touch(slots)
        self.bytes[slots], self.taken[slots] = bytes_of(records), True

    def free(self, slots: slice) -> None:
        self.touch(slots)
        self.bytes[slots], self.taken[slots], self.may_shrink = bytes_of(self._blank), False, True

    def touch(self, slots: slice) -> None:
        """Call it before a change."""
        run = slots.start, slots.stop
        for log in self._logs.values():
            log.add(run)

    def watch(self, reader: str) -> Log:
        """A log that begins with every slot. It takes the place of that reader's last one."""
        log = self._logs[reader] = {(0, len(self.records))}
        return log

    def runs(self, log: Log, gap: int = 0) -> list[Run]:
        """In order, and joined where no more than `gap` slots lie between."""
        runs: list[Run] = []
        size, end = len(self.records), -gap - 1
        for first, stop in sorted(log):
            if first < size and stop > end:
                start = runs.pop()[0] if first <= end + gap else first
                end = stop if stop < size else size
                runs.append((start, end))
        return runs

    def shrink(self) -> bool:
        """If three quarters of it are unused. Call it after a frame, which has seen all removals."""
        if not self.may_shrink or self.unstaged:
            return False
        used, self.may_shrink = max(1, self.taken.tobytes().rfind(1) + 1), False
        if len(self.records) < max(4 * used, LEAST_SLOTS_TO_SHRINK):
            return False
        self._resize(2 * used)
        return True

    def _resize(self, least: int) -> None:
        size = -(-least // self._step) * self._step
        kept, room, taken = min(size, len(self.records)), self._room, np.zeros(size, bool)
        if not kept < size <= len(room):
            room = self._room_for(size)
            bytes_of(room)[:kept] = self.bytes[:kept]
        bytes_of(room)[kept:size], taken[:kept] = bytes_of(self._blank), self.taken[:kept]
        self._hold(room, taken)

    def _room_for(self, size: int) -> Records:
        return np.empty(size if size < LARGE_SLOTS else size * 3 // 2, self._room.dtype)

    def _hold(self, room: Records, taken: Any) -> None:
        records = room[: len(taken)]
        rows, address = bytes_of(records), room.ctypes.data
        columns = {name: records[name] for name in records.dtype.names or ()}
        if len(records):
            self.touch(slice(len(self.records) if room is self._room else 0, len(records)))
        self._room, self.records, self.taken, self.bytes, self.columns = room, records, taken, rows, columns
        self.host_address: int = address

    def stage(self, device: Device, queue: Queue) -> bool:
        """Returns whether anything had changed."""
        if not self.unstaged:
            return False
        if self._memory is None or self._memory.nbytes != self._room.nbytes:
            memory = device.allocate(self._room.nbytes)
            self._memory, self.address = memory, memory.address
        for first, stop in self.runs(self.unstaged, SLOTS_BETWEEN_UPLOADS):
            queue.stage(self._memory, self.bytes[first:stop], first * self.records.itemsize)
        self.unstaged.clear()
        return True

    def bring_forward(self, frame: int) -> None:
        """After that frame has failed, what was meant for the one after it is due in its second try."""
        self.touch(slice(0, len(self.records)))
        for stamp in self._stamps:
            np.minimum(self.records[stamp], frame, out=self.records[stamp])

    def state(self, frame: int) -> Records:
        """What is stamped with that frame or a later one is due."""
        records = self.records.copy()
        for stamp in self._stamps:
            records[stamp] = np.where(records[stamp] >= frame, 0, NEVER)
        return records

    def restore(self, state: Records, taken: Any, frame: int) -> None:
        room = self._room_for(len(state))
        records = room[: len(state)]
        bytes_of(records)[:] = bytes_of(np.ascontiguousarray(state))
        for stamp in self._stamps:
            records[stamp] = np.where(state[stamp] == NEVER, NEVER, frame)
        self.touch(slice(0, len(records)))  # even if there are none
        self._hold(room, taken)
        self.may_shrink = True

    def close(self) -> None:
        self._memory = None


def bytes_of(records: Records) -> Array:
    """A row for each. NumPy copies these whole, and records field by field."""
    return records.view(np.uint8).reshape(len(records), records.itemsize)

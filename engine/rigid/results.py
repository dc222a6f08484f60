"""The last finished frame as the host reads it, with whatever the user has set since."""

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array
from treadle.core.read_ahead import Part, ReadAhead
from treadle.rigid.attributes import PLACED
from treadle.rigid.body_table import BodyTable
from treadle.rigid.events import NO_EVENTS, ContactEvents, sort_events
from treadle.rigid.layout import CONTACT_EVENT
from treadle.rigid.workspace import MOTION_TYPES, Workspace

FLAGS = {"asleep": "disturbed_at", "failed": "position_at"}  # each with the stamp of what clears it
STAMPS = {name: f"{field}_at" for name, field in PLACED.items()}
SLOTS_PER_READ = 1 << 14  # reading so many more takes as long as a read of one
EVENTS_READ_AHEAD = 256


class Results:
    """`frames` is the number of frames that have finished. `forget` must be called when that changes."""

    def __init__(self, bodies: BodyTable, ahead: ReadAhead) -> None:
        self._bodies, self._ahead = bodies, ahead
        self.use(None)

    def use(self, workspace: Workspace | None) -> None:
        self.forget()
        self._workspace, self._event_part = workspace, None if workspace is None else _event_part(workspace)

    def forget(self) -> None:
        self._bodies.unplaced.clear()
        self._whole: dict[str, Array] = {}
        self._events: ContactEvents | None = None
        self._reads = 0

    def motion(self, name: str, frames: int, slots: slice) -> Array:
        """`name` is one of PLACED."""
        bodies = self._bodies
        if bodies.last_placed[name] < frames:
            array = self.finished(name, frames, slots)
            if name in self._whole:
                bodies.unplaced[name] = bodies.unplaced[PLACED[name]] = self._whole[name]
            return array
        is_placed, placed = bodies.columns[STAMPS[name]][slots] >= frames, bodies.columns[PLACED[name]][slots]
        if (count := np.count_nonzero(is_placed)) == len(placed):
            return read_only(placed.copy())
        array = self.finished(name, frames, slots)
        return read_only(np.where(is_placed[:, None], placed, array)) if count else array

    def flag(self, name: str, frames: int, slots: slice) -> Array:
        is_set = self.finished("status", frames, slots)[name] != 0
        return read_only(is_set & (self._bodies.columns[FLAGS[name]][slots] < frames))

    def finished(self, name: str, frames: int, slots: slice) -> Array:
        """A game that asks for a few bodies one by one will ask for more, so then all are read."""
        workspace = self._workspace
        if workspace is None or slots.stop > workspace.slots:  # it has a new body, which is placed
            return np.zeros(slots.stop - slots.start, MOTION_TYPES[name])
        if name not in self._whole:
            outputs, length = workspace.outputs, workspace.slots
            self._reads += 1
            if slots.stop - slots.start + self._reads * SLOTS_PER_READ < length:
                return outputs.read(name, frames, slots, length, outputs.fetch)
            self._whole[name] = outputs.read(name, frames, slice(0, length), length, outputs.fetch)
        return self._whole[name][slots]

    def poses(self, frames: int) -> tuple[Array, Array]:
        """The finished positions and rotations of all the slots that the device has."""
        slots = slice(0, self._workspace.slots if self._workspace else 0)
        return self.finished("positions", frames, slots), self.finished("rotations", frames, slots)

    def events(self, frames: int, count: int) -> ContactEvents:
        if self._events is None:
            self._events = self._read_events(frames % 2, count)
        return self._events

    def _read_events(self, side: int, count: int) -> ContactEvents:
        if self._workspace is None or self._event_part is None:
            return NO_EVENTS
        early = self._ahead.take(self._event_part, side)  # even if there are none, so that it stays wanted
        if not count:
            return NO_EVENTS
        is_early = early is not None and count <= EVENTS_READ_AHEAD
        events = early() if early and is_early else self._workspace.read_events(side, count)
        return sort_events(bytearray(events.view(np.uint8).data), count)


def _event_part(workspace: Workspace) -> Part:
    """The first events of each side, as floats."""
    shape = (min(workspace.room, EVENTS_READ_AHEAD) * CONTACT_EVENT.itemsize // 4,)
    return Part(((workspace.address(("events", 0)), shape), (workspace.address(("events", 1)), shape)))

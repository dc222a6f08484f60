"""The last finished frame as the host reads it, with whatever the user has set since."""

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Mask
from treadle.core.read_ahead import Part, ReadAhead
from treadle.core.table import bytes_of
from treadle.rigid.attributes import PLACED
from treadle.rigid.body_table import BodyTable
from treadle.rigid.events import (
    NO_EVENTS,
    NO_SENSOR_EVENTS,
    ContactEvents,
    SensorEvents,
    sensor_events_in,
    sort_events,
)
from treadle.rigid.layout import CONTACT_EVENT, MANIFOLD
from treadle.rigid.workspace import MOTION_TYPES, Workspace

FLAGS = {"asleep": "disturbed_at", "failed": "position_at"}  # each with the stamp of what clears it
STAMPS = {name: f"{field}_at" for name, field in PLACED.items()}
SLOTS_PER_READ = 1 << 14  # reading so many more takes as long as a read of one
EVENTS_READ_AHEAD = 256
NOTHING = np.zeros(0, CONTACT_EVENT)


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
        self._events: Array | None = None
        self._manifolds: Array | None = None
        self._contact_events: ContactEvents | None = None
        self._sensor_events: SensorEvents | None = None
        self._reads = 0

    @property
    def slots(self) -> int:
        """How many the device has."""
        return self._workspace.slots if self._workspace else 0

    def forget_exports(self) -> None:
        if self._workspace is not None:
            self._workspace.outputs.forget_exports()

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
        slots = slice(0, self.slots)
        return self.finished("positions", frames, slots), self.finished("rotations", frames, slots)

    def status(self, name: str, frames: int, slots: slice, is_new: Mask) -> Array:
        """Of joints, controllers or vehicles. It is blank for those that are new since the frame."""
        status = np.zeros(slots.stop - slots.start, MOTION_TYPES[name])
        if self._workspace is not None and not is_new.all():
            outputs, length = self._workspace.outputs, self._workspace.outputs.layout.lengths[name]
            own = outputs.read(name, frames, slice(0, length), length, outputs.download)[slots]
            bytes_of(status)[: len(own)] = bytes_of(own)
            bytes_of(status)[is_new] = 0
        return status

    def manifolds(self, frames: int) -> Array:
        if self._manifolds is None:
            self._manifolds = (
                self._workspace.read_manifolds(frames % 2) if self._workspace else np.zeros(0, MANIFOLD)
            )
        return self._manifolds

    def contact_events(self, frames: int, count: int) -> ContactEvents:
        if self._contact_events is None:
            events = self.events(frames, count)
            self._contact_events = (
                sort_events(bytearray(events.view(np.uint8).data), count) if count else NO_EVENTS
            )
        return self._contact_events

    def sensor_events(self, frames: int, count: int) -> SensorEvents:
        if self._sensor_events is None:
            events = self.events(frames, count)
            self._sensor_events = sensor_events_in(events) if count else NO_SENSOR_EVENTS
        return self._sensor_events

    def events(self, frames: int, count: int) -> Array:
        """Of every kind, in no order."""
        if self._events is None:
            self._events = self._read_events(frames % 2, count)
        return self._events

    def _read_events(self, side: int, count: int) -> Array:
        if self._workspace is None or self._event_part is None:
            return NOTHING
        early = self._ahead.take(self._event_part, side)  # even if there are none, so that it stays wanted
        if not count:
            return NOTHING
        if early is not None and count <= EVENTS_READ_AHEAD:
            return np.ndarray(count, CONTACT_EVENT, early())
        return self._workspace.read_events(side, count)


def _event_part(workspace: Workspace) -> Part:
    """The first events of each side, as floats."""
    shape = (min(workspace.room, EVENTS_READ_AHEAD) * CONTACT_EVENT.itemsize // 4,)
    return Part(((workspace.address(("events", 0)), shape), (workspace.address(("events", 1)), shape)))

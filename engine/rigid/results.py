"""Reads the bodies' last finished frame, with whatever the user has set since."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import read_only
from treadle.core.exports import Loans
from treadle.core.table import Table
from treadle.device.interface import Device
from treadle.rigid.constants import PLACED
from treadle.rigid.layout import CONTACT_EVENT
from treadle.rigid.workspace import MOTION_TYPES, Workspace

Array = NDArray[Any]

FLAGS = {"asleep": "disturbed_at", "failed": "position_at"}  # each with the stamp of what clears it
MOST_SLOTS_READ_TOGETHER = 4096  # a game that asks for one small body will ask for the others


class Results:
    def __init__(self, device: Device, table: Table, loans: Loans) -> None:
        self._device, self._table, self.loans = device, table, loans
        self._workspace: Workspace | None = None
        self._frames = self.event_count = 0
        self._read: dict[tuple[str, int, int], Array] = {}
        self._events: Array | None = None

    def move_on(self, workspace: Workspace | None, frames: int, event_count: int) -> None:
        if self.loans.arrays:
            self.loans.settle()
        self._workspace, self._frames, self.event_count, self._events = workspace, frames, event_count, None
        self._read.clear()

    def forget_events(self) -> None:
        self.event_count, self._events = 0, None

    def read(self, name: str, slots: slice) -> Array:
        records = self._table.records[slots]
        if name in FLAGS:
            return read_only(
                (self._finished("status", slots)[name] != 0) & (records[FLAGS[name]] < self._frames)
            )
        is_placed = records[f"{PLACED[name]}_at"] >= self._frames
        array = self._finished(name, slots)
        return (
            read_only(np.where(is_placed[:, None], records[PLACED[name]], array))
            if is_placed.any()
            else array
        )

    def _finished(self, name: str, slots: slice) -> Array:
        """A slot that the device lacks has a new body, which is placed."""
        workspace = self._workspace
        if workspace is None or slots.stop > workspace.slots:
            return np.zeros(slots.stop - slots.start, MOTION_TYPES[name])
        whole = slice(0, workspace.slots) if workspace.slots <= MOST_SLOTS_READ_TOGETHER else slots
        key = name, whole.start, whole.stop
        if key not in self._read:
            self._read[key] = read_only(workspace.read(name, self._frames % 2, whole))
        return self._read[key][slots.start - whole.start : slots.stop - whole.start]

    def lend(self, name: str, slots: slice, leading: tuple[int, ...]) -> Any:
        shape = (*leading, *MOTION_TYPES[name].shape)
        if (
            self._workspace is None
            or (self._table.records[f"{PLACED[name]}_at"][slots] >= self._frames).any()
        ):
            values = np.ascontiguousarray(self.read(name, slots))
            memory, offset = self._device.allocate(values.nbytes), 0
            self._device.write(memory, values)
        else:
            memory, offset = (
                self._workspace.motion,
                self._workspace.offset(name, self._frames % 2, slots.start),
            )
        array = self._device.lend(memory, offset, shape)
        self.loans.note((name, slots.start, leading), array)
        return array

    def events(self) -> Array:
        """In an order that does not depend on the device's threads."""
        if self._events is None:
            events = np.zeros(0, CONTACT_EVENT)
            if self._workspace is not None and self.event_count:
                events = self._workspace.read_events(self._frames % 2, self.event_count)
            self._events = events[np.lexsort((events["b"], events["a"], events["step"]))]
        return self._events

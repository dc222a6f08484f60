"""Reads a group's last finished frame, downloading each part at most once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import read_only
from treadle.cloth.constants import OUTPUT_ARRAYS, VEC3_BYTES
from treadle.cloth.group import Group
from treadle.cloth.launching import Launcher
from treadle.cloth.layout import CLOTH_STATUS, VIEW_REQUEST, View
from treadle.cloth.storage import OutputStorage
from treadle.core.read_ahead import ReadAhead
from treadle.device.interface import Device, Memory

Key = tuple[str, int, tuple[int, ...]]  # an array's name, its first cloth, and its leading axis


class Results:
    def __init__(self, group: Group, device: Device, launcher: Launcher, ahead: ReadAhead) -> None:
        self._group, self._device, self._launcher, self._ahead = group, device, launcher, ahead
        self._frames = -1
        self._read: dict[str, tuple[slice, NDArray[Any]]] = {}
        self._lent: dict[Key, Any] = {}
        # What is worked out for lending has two sides, as the outputs have, so that no frame allocates.
        self._rooms: list[dict[Key, Memory]] = [{}, {}]
        self._spare_rooms: dict[Key, Memory] = {}
        self._requests: dict[tuple[int, ...], NDArray[np.void]] = {}

    def forget(self) -> None:
        self._rooms = [{}, {}]
        self._move_on_to(-1)
        self._ahead.forget()

    def _move_on_to(self, frames: int) -> None:
        if frames != self._frames:
            # Letting go of the old arrays first allows their memory to be used again.
            self._frames = frames
            self._read.clear()
            self._lent.clear()
            self._spare_rooms, self._rooms[frames % 2] = self._rooms[frames % 2], {}

    def lend(self, name: str, cloths: slice, shape: tuple[int, ...], frames: int) -> Any:
        """What `read` gives, but on the device."""
        self._move_on_to(frames)
        key = name, cloths.start, shape
        if key not in self._lent:
            self._lent[key] = self._device.lend(
                *self._locate(name, cloths, key), (*shape, *self._group.fabric.vertices.shape)
            )
        return self._lent[key]

    def _locate(self, name: str, cloths: slice, key: Key) -> tuple[Memory, int]:
        group, is_output = self._group, name in OUTPUT_ARRAYS
        if is_output and group.shows_all(self._frames):
            return group.outputs.memory, group.outputs.offset(name, self._frames % 2, cloths.start)
        rows = (cloths.stop - cloths.start) * len(group.fabric.vertices)
        memory = self._spare_rooms.pop(key, None) or self._device.allocate(rows * VEC3_BYTES)
        self._rooms[self._frames % 2][key] = memory
        if is_output:
            self._device.write(memory, np.ascontiguousarray(self.read(name, cloths, self._frames)))
        else:
            with self._request(View[name.upper()], cloths) as request:
                self._launcher.write_view(request, rows, memory.address)
        return memory, 0

    def read(self, name: str, cloths: slice, frames: int) -> NDArray[Any]:
        """As of `frames` frames of the solver, with any positions and velocities that were set since."""
        self._move_on_to(frames)
        if name in self._read:
            held, array = self._read[name]
            if held.start <= cloths.start and cloths.stop <= held.stop:
                return array[cloths.start - held.start : cloths.stop - held.start]
        array = read_only(self._fetch(name, cloths))
        self._read[name] = cloths, array
        return array[:]

    def _fetch(self, name: str, cloths: slice) -> NDArray[Any]:
        if name in ("positions", "velocities"):
            if self._group.shows_all(self._frames):
                return self._ahead.read(self._group.outputs, name, self._frames % 2, cloths)
            return self._with_placements(name, cloths)
        if name == "status":
            return (
                self._group.outputs.read(name, self._frames % 2, cloths)
                if self._group.started
                else self._first_status(cloths)
            )
        if name.upper() in View.__members__:
            return self._view(View[name.upper()], cloths)
        status = self.read("status", cloths, self._frames)
        return np.stack([status["low"], status["high"]], axis=1) if name == "bounds" else status[name] != 0

    def _with_placements(self, name: str, cloths: slice) -> NDArray[Any]:
        group, attributes = self._group, self._group.attributes
        if group.started:
            array = group.outputs.read(name, self._frames % 2, cloths)
        else:
            array = attributes.rest_poses(cloths) * np.float32(name == "positions")
        for placed, where, values in group.placements(self._frames):
            both = slice(max(where.start, cloths.start), min(where.stop, cloths.stop))
            if placed == name and both.start < both.stop:
                if values is None:
                    values = attributes.rest_poses(both)
                elif values.ndim == 3:
                    values = values[both.start - where.start : both.stop - where.start]
                array[both.start - cloths.start : both.stop - cloths.start] = values
        return array

    def _first_status(self, cloths: slice) -> NDArray[np.void]:
        positions = self.read("positions", cloths, self._frames)
        status = np.zeros(len(positions), CLOTH_STATUS)
        status["low"], status["high"] = positions.min(axis=1), positions.max(axis=1)
        for name in ("origin", "rotation"):
            status["to"]["pose"][name] = self._group.attributes.values[name][cloths]
        return status

    def _view(self, view: View, cloths: slice) -> NDArray[Any]:
        count = cloths.stop - cloths.start
        rows = 2 if view is View.WORLD_BOUNDS else len(self._group.fabric.vertices)
        with self._request(view, cloths) as request:
            return self._launcher.view(request, count * rows).view(np.float32).reshape(count, rows, 3)

    @contextmanager
    def _request(self, view: View, cloths: slice) -> Iterator[NDArray[np.void]]:
        group, side = self._group, self._frames % 2
        if group.started:
            key = view, cloths.start, cloths.stop, side
            if key not in self._requests:
                self._requests[key] = self._pack(view, cloths, group.outputs.addresses(side, cloths.start))
            yield self._requests[key]
        else:  # the device has no frame yet, so it is lent one
            lent = OutputStorage(self._device, cloths.stop - cloths.start, len(group.fabric.vertices))
            for name in ("positions", "status"):
                lent.write(name, 0, self.read(name, cloths, self._frames))
            yield self._pack(view, cloths, lent.addresses(0, 0))

    def _pack(self, view: View, cloths: slice, first: tuple[int, ...]) -> NDArray[np.void]:
        group, count = self._group, cloths.stop - cloths.start
        faces = group.faces().record if view is View.NORMALS else 0
        return np.array((first, group.records["fabric"][0], faces, 0, count, view), VIEW_REQUEST)

"""A solver's results on a device, twice: the finished frame, which can be read, and the one being made."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array
from treadle.base.structs import lay_out
from treadle.core.attribute import Shape
from treadle.core.checkpoints import Region
from treadle.core.exports import Exports
from treadle.core.read_ahead import Part, ReadAhead
from treadle.device.interface import Device, Memory

FLOAT = np.dtype(np.float32)

Key = tuple[str, int, int]  # an array's name, its first row, and one past its last


class OutputLayout:
    """One side, as bytes. Each of `arrays` has the type of a row and the number of rows."""

    def __init__(self, arrays: Mapping[str, tuple[np.dtype[Any], int]]) -> None:
        self.types = {name: kind for name, (kind, _) in arrays.items()}
        self.lengths = {name: length for name, (_, length) in arrays.items()}
        self.offsets, self.nbytes = lay_out(
            {name: kind.itemsize * length for name, (kind, length) in arrays.items()}
        )

    def arrays(self, side: Array) -> dict[str, Array]:
        """Views of its parts."""
        return {
            name: np.ndarray(self.lengths[name], kind, side, self.offsets[name])
            for name, kind in self.types.items()
        }


class Outputs:
    """`frames` counts those that have finished, and picks the side. Each part is downloaded at most once.

    It is freed by being dropped, since arrays that were exported may still be using it.
    """

    def __init__(self, device: Device, layout: OutputLayout, ahead: ReadAhead, exports: Exports) -> None:
        self._device, self.layout, self._ahead, self._exports = device, layout, ahead, exports
        self.memory = device.allocate(2 * layout.nbytes)
        self._frames = -1
        self._read: dict[Key, Array] = {}
        self._parts: dict[Key, Part] = {}
        self._exported: dict[tuple[Key, Shape], Any] = {}
        # What is worked out for export has two sides too, so that no frame allocates.
        self._rooms: list[dict[tuple[Key, Shape], Memory]] = [{}, {}]
        self._spare_rooms: dict[tuple[Key, Shape], Memory] = {}

    def offset(self, name: str, frames: int, row: Any = 0) -> Any:
        layout = self.layout
        return frames % 2 * layout.nbytes + layout.offsets[name] + row * layout.types[name].itemsize

    def addresses(self, frames: int, row: Any = 0) -> tuple[Any, ...]:
        """Of that row of each array."""
        return tuple(self.memory.address + self.offset(name, frames, row) for name in self.layout.types)

    def regions(self) -> tuple[Region, Region]:
        address, size = self.memory.address, self.layout.nbytes
        return (address, size), (address + size, size)

    def capture(self, frames: int) -> Array:
        size = self.layout.nbytes
        return self._device.read(self.memory, size, frames % 2 * size, lasting=True)

    def restore(self, frames: int, side: Array) -> None:
        self.forget()
        self._device.write(self.memory, side, frames % 2 * self.layout.nbytes)

    def write(self, name: str, frames: int, array: Array) -> None:
        self._device.write(self.memory, array, self.offset(name, frames))

    def download(self, name: str, frames: int, rows: slice) -> Array:
        """A copy of the caller's own."""
        kind, count = self.layout.types[name], rows.stop - rows.start
        data = self._device.read(self.memory, count * kind.itemsize, self.offset(name, frames, rows.start))
        return np.ndarray(count, kind, data)

    def fetch(self, name: str, frames: int, rows: slice) -> Array:
        """As `download`, but floats that are wanted in every frame are sent ahead."""
        if (part := self._parts.get((name, rows.start, rows.stop))) is None:
            if (kind := self.layout.types[name]).base != np.float32:
                return self.download(name, frames, rows)
            first = self.memory.address + self.offset(name, 0, rows.start)
            shape = rows.stop - rows.start, *kind.shape
            part = Part(((first, shape), (first + self.layout.nbytes, shape)))
            self._parts[name, rows.start, rows.stop] = part
        if (early := self._ahead.take(part, frames % 2)) is not None:
            return early()
        memory, (address, shape) = self.memory, part.spans[frames % 2]
        data = self._device.read(memory, 4 * math.prod(shape), address - memory.address)
        return np.ndarray(shape, FLOAT, data)

    def read(
        self, name: str, frames: int, rows: slice, length: int, fetch: Callable[[str, int, slice], Array]
    ) -> Array:
        """What `fetch` gives, kept for the frame. `name` may be of something derived, with `length` rows."""
        if frames != self._frames:
            self._move_on_to(frames)
        elif (whole := self._read.get((name, 0, length))) is not None:
            return whole[rows]
        if (array := self._read.get(key := (name, rows.start, rows.stop))) is None:
            array = self._read[key] = read_only(fetch(name, frames, rows))
        return array[:]

    def export(
        self, name: str, frames: int, rows: slice, shape: Shape, fill: Callable[[Memory], None] | None
    ) -> Any:
        """A float32 array of `shape` for other libraries: a view of those rows, or what `fill` writes."""
        if frames != self._frames:
            self._move_on_to(frames)
        key = (name, rows.start, rows.stop), shape
        if key not in self._exported:
            if fill is None:
                memory, offset = self.memory, self.offset(name, frames, rows.start)
            else:
                memory, offset = self._spare_rooms.get(key) or self._device.allocate(4 * math.prod(shape)), 0
                self._rooms[frames % 2][key] = memory
                fill(memory)
            self._exported[key] = self._device.export(memory, offset, shape)
        self._exports.note(self, key, self._exported[key])
        return self._exported[key]

    def forget(self) -> None:
        """The finished frame has been changed."""
        self.forget_exports()
        self._read.clear()
        self._ahead.forget()

    def forget_exports(self) -> None:
        if self._exported or self._spare_rooms or any(self._rooms):
            self._exported, self._rooms, self._spare_rooms = {}, [{}, {}], {}

    def release_exports(self) -> None:
        """Before it is dropped."""
        self._exports.release(self)

    def _move_on_to(self, frames: int) -> None:
        # Letting go of the old arrays first allows their memory to be used again.
        self._read.clear()
        self._exported.clear()
        self._frames, self._spare_rooms, self._rooms[frames % 2] = frames, self._rooms[frames % 2], {}

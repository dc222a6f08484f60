"""New targets that are on the GPU already, and go into their tracks without passing through the host."""

from itertools import count

import numpy as np

from treadle.base.hints import Array
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.edits import Edits
from treadle.cloth.layout import DEVICE_INPUT_REQUEST, Command, DeviceInput
from treadle.cloth.rows import ITEMS
from treadle.cloth.tracks import Track
from treadle.core.attribute import Shape
from treadle.device.interface import Device, Kernels, Memory, Program, Queue, Team

BLOCK = 256
KINDS = {kind.name.lower(): kind for kind in DeviceInput}
RULES = {
    DeviceInput.SPHERES: "finite, with no negative radius",
    DeviceInput.CAPSULES: "finite, with no negative radius",
    DeviceInput.BONES: "finite, with the translation in the last column",
}


class DeviceInputs:
    """One kernel checks an array, and the next copies it, in the order of the solver's queue."""

    def __init__(self, device: Device, queue: Queue, kernels: Kernels) -> None:
        self._device, self._queue, self._kernels = device, queue, kernels
        self._program: Program | None = None
        self._refusal_address, self._refusal = device.create_signal()
        self._verdict = device.allocate(8)
        device.write(self._verdict, np.zeros(1, np.uint64))
        self._tickets = count(1)
        self.forget()

    def forget(self) -> None:
        # The arrays are kept until the frame that takes them has ended.
        self._taken: dict[Track, dict[int, object]] = {}
        self._taken_before: dict[Track, dict[int, object]] = {}
        self.is_active = False

    def take(self, edits: Edits, name: str, value: object, cloths: slice, shape: Shape) -> bool:
        """False if `value` has to go through the host: only there can a list change its length."""
        track, item = edits.tracks[name], ITEMS[name]
        counts = track.counts[cloths]
        rows = int(counts[0])
        if not _is_staged(edits, name, cloths, rows) or (array := self._queue.borrow(name, value)) is None:
            return False
        items = (rows // (item[0] if len(item) > 1 else 1), *item)
        if array.dtype != "float32" or array.shape not in (items, shape + items):
            return False
        stride = rows * (array.nbytes > rows * ROW_BYTES)
        targets, kind = track.address_of(cloths.start), KINDS[name]
        addresses = array.address, targets, self._verdict.address, self._refusal_address
        request = *addresses, next(self._tickets), len(counts), rows, stride, track.capacity, kind
        (self._program or self._record()).replay(np.array(request, DEVICE_INPUT_REQUEST).tobytes())
        self._queue.hold_back_default_stream()  # the owner may change the array as soon as it likes
        self.note_written(edits, name, cloths, array)
        return True

    def room_for(self, edits: Edits, name: str, cloths: slice, rows: int) -> int:
        """Where a kernel may write so many rows for each cloth, with no gaps, or else 0."""
        track = edits.tracks[name]
        return (
            int(track.address_of(cloths.start))
            if _is_staged(edits, name, cloths, rows) and track.capacity == rows
            else 0
        )

    def note_written(self, edits: Edits, name: str, cloths: slice, source: object) -> None:
        """A kernel that writes those targets has been enqueued. It reads `source`."""
        track = edits.tracks[name]
        track.note_device_input(self._read_back)
        self._taken.setdefault(track, {})[cloths.start], self.is_active = source, True
        if edits.may_sleep:
            edits.command(Command.WAKE, cloths)

    def _record(self) -> Program:
        with self._kernels.record(self._queue) as program:
            for kernel in ("check_input", "take_input"):
                program.launch(kernel, Team(self._kernels.processors, BLOCK), DEVICE_INPUT_REQUEST)
        self._program = program
        return program

    def _read_back(self, memory: Memory, nbytes: int) -> Array:
        self._queue.mark().synchronize()
        return self._device.read(memory, nbytes, lasting=True)

    def end_frame(self) -> None:
        """Targets that have stopped changing are copied to the host, where they outlast the device."""
        for track in self._taken_before.keys() - self._taken.keys():
            track.catch_up()
        self._taken_before, self._taken, self.is_active = self._taken, {}, bool(self._taken)
        if self._refusal[0]:
            kind, self._refusal[0] = DeviceInput(self._refusal[0]), 0
            raise ValueError(
                f"{kind.name.lower()} must be {RULES[kind]}: an array on the GPU was not, and was ignored"
            )


def _is_staged(edits: Edits, name: str, cloths: slice, rows: int) -> bool:
    """Whether the device has that list as the host does, with that length for each cloth."""
    return rows > 0 and name not in edits.changed and bool((edits.tracks[name].counts[cloths] == rows).all())

"""The spheres, capsules or planes of a group of cloths."""

import numpy as np
from numpy.typing import NDArray

from treadle.checks import as_array, as_floats
from treadle.cloth.layout import ROW_BYTES
from treadle.devices import Device, Memory, Queue
from treadle.limits import MAX_COLLIDERS_PER_BATCH, MAX_COLLIDERS_PER_CLOTH, MAX_LENGTH

Floats = NDArray[np.float32]

SHAPES = {"spheres": (4,), "capsules": (2, 4), "planes": (4,)}


def checked_colliders(kind: str, value: object, leading: tuple[int, ...]) -> Floats:
    """Of shape (k, ...), or (count, k, ...) where `leading` is a batch's (count,)."""
    shape = SHAPES[kind]
    array = as_array(kind, () if value is None else value, "iuf", "an array of numbers")
    if array.shape == (0,):
        array = array.reshape(0, *shape)
    axis = array.ndim - len(shape) - 1
    if axis < 0 or array.shape[axis + 1 :] != shape or array.shape[:axis] not in ((), leading):
        row = ", ".join(map(str, shape))
        per_cloth = f" or ({leading[0]}, k, {row})" if leading else ""
        raise ValueError(f"{kind} must have shape (k, {row}){per_cloth}, not {array.shape}")
    if array.shape[axis] > MAX_COLLIDERS_PER_CLOTH:
        raise ValueError(
            f"a cloth may have at most {MAX_COLLIDERS_PER_CLOTH:,} {kind}, not {array.shape[axis]:,}"
        )

    array = as_floats(kind, array, -MAX_LENGTH, MAX_LENGTH)
    if kind == "planes":
        normal_lengths = np.linalg.norm(array[..., :3], axis=-1, keepdims=True)
        if (normal_lengths * MAX_LENGTH <= np.abs(array[..., 3:])).any():
            raise ValueError("planes has a normal of zero length")
        array /= normal_lengths
    elif (array[..., 3] < 0).any():
        raise ValueError(f"{kind} has the negative radius {array[..., 3].min():g}")
    return array.astype(np.float32)


class Colliders:
    """One kind of collider. A frame moves each from where it was to its target."""

    def __init__(self, kind: str, cloth_count: int) -> None:
        self._kind = kind
        self._counts = np.zeros(cloth_count, np.int32)
        self._targets = np.zeros((cloth_count, 0, *SHAPES[kind]), np.float32)
        self._recounted = np.zeros(cloth_count, bool)  # since the last frame
        self._memory: Memory | None = None

    def get(self, cloths: slice) -> Floats:
        counts = self._counts[cloths]
        if (counts != counts[0]).any():
            raise ValueError(
                f"the batch's cloths differ in their number of {self._kind}: read batch[i].{self._kind}"
            )
        return self._targets[cloths, : counts[0]].copy()

    def set(self, cloths: slice, values: Floats) -> None:
        count = values.shape[-1 - len(SHAPES[self._kind])]
        if count > self._targets.shape[1]:
            self._widen(count)
        self._targets[cloths, :count] = values
        self._recounted[cloths] |= self._counts[cloths] != count
        self._counts[cloths] = count

    def _widen(self, count: int) -> None:
        if count * len(self._counts) > MAX_COLLIDERS_PER_BATCH:
            raise ValueError(f"a batch may have at most {MAX_COLLIDERS_PER_BATCH:,} {self._kind} in all")
        padding = [(0, 0), (0, count - self._targets.shape[1])] + [(0, 0)] * len(SHAPES[self._kind])
        self._targets = np.pad(self._targets, padding)

    def stage(self, device: Device, queue: Queue, lists: NDArray[np.void]) -> bool:
        """Stages the targets. Returns whether it changed `lists`, the cloths' records of them."""
        recounted, size = bool(self._recounted.any()), self._targets.nbytes
        if recounted:
            starts = self._starts(device)
            if self._memory is None or self._memory.nbytes != 2 * size:
                memory = device.allocate(2 * size)
                self.close()
                self._memory = memory
            lists["targets"] = self._memory.address + np.arange(len(lists)) * (size // len(lists))
            lists["starts"] = lists["targets"] + size
            lists["rows"] = self._counts * (4 * np.prod(SHAPES[self._kind]) // ROW_BYTES)
            queue.stage(self._memory, starts, size)
            self._recounted[:] = False
        if size:
            queue.stage(self._memory, self._targets)
        return recounted

    def _starts(self, device: Device) -> Floats:
        """A list of another length has nothing to move from, so it starts at its target. Others carry on."""
        starts, kept = self._targets.copy(), ~self._recounted
        if self._memory is not None and kept.any():
            size = self._memory.nbytes // 2
            held = device.read(self._memory, size, size).view(np.float32)
            held = held.reshape(len(starts), -1, *SHAPES[self._kind])
            starts[kept, : held.shape[1]] = held[kept]
        return starts

    def close(self) -> None:
        if self._memory is not None:
            self._memory.close()
            self._memory = None

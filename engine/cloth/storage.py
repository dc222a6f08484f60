"""Where shared data and finished frames sit in a device's memory."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.fields import DistanceField, WindField
from treadle.cloth.layout import CLOTH_OUTPUT, CLOTH_RECORD, CLOTH_STATUS, GRID, OUTPUT_ARRAYS
from treadle.devices import Device, lay_out
from treadle.structs import POINTER

Held = TypeVar("Held")


def objects(value: object, count: int) -> NDArray[np.object_]:
    array = np.empty(count, object)
    array.fill(value)
    return array


class Resident:
    """Arrays that never change, and the record that points at them. Dropping it frees them."""

    def __init__(
        self, device: Device, dtype: np.dtype[np.void], parts: Mapping[str, Any], source: object
    ) -> None:
        self.source = source
        arrays = {name: part for name, part in parts.items() if dtype[name] == POINTER and part is not None}
        offsets, size = lay_out({name: array.nbytes for name, array in arrays.items()})
        self._memory = device.allocate(size)
        self.record = np.zeros((), dtype)
        for name, part in parts.items():
            if name in arrays:
                device.write(self._memory, np.ascontiguousarray(part), offsets[name])
                self.record[name] = self._memory.address + offsets[name]
            elif part is not None:
                self.record[name] = part


class Volume:
    """A field's samples on the device."""

    def __init__(self, device: Device, field: DistanceField | WindField) -> None:
        self.field = field
        values = field.values
        self._samples = device.create_volume(
            values if values.ndim == 3 else np.pad(values, [(0, 0)] * 3 + [(0, 1)])
        )
        per_metre = (np.array(values.shape[:3]) - 1) / (field.high - field.low)
        self.record = np.zeros((), GRID)
        self.record[()] = (self._samples.handle, values.shape[:3], field.low, per_metre)


class Residents:
    """One copy of each shared thing, for as long as any cloth of the world holds it."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._held: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()

    def part(self, name: str, parts: Callable[[], Mapping[str, Any]], *sources: object) -> Resident:
        """The part of a cloth's record that has this name, made from `sources`."""
        key = name, *map(id, sources)  # the resident keeps them alive
        return self._once(key, lambda: Resident(self.device, CLOTH_RECORD[name], parts(), sources))

    def volume(self, field: DistanceField | WindField) -> Volume:
        return self._once((id(field),), lambda: Volume(self.device, field))

    def _once(self, key: tuple[object, ...], make: Callable[[], Held]) -> Held:
        held: Held | None = self._held.get(key)
        if held is None:
            held = self._held[key] = make()
        return held


class OutputStorage:
    """Two frames of a group of cloths: the finished one, which can be read, and the one being made."""

    def __init__(self, device: Device, cloth_count: int, vertex_count: int) -> None:
        self._device = device
        vectors = np.dtype((np.float32, (vertex_count, 3)))
        self._types: dict[str, np.dtype[Any]] = {
            "positions": vectors,
            "velocities": vectors,
            "status": CLOTH_STATUS,
        }
        self._offsets, self._side_bytes = lay_out(
            {name: cloth_count * self._types[name].itemsize for name in OUTPUT_ARRAYS}
        )
        self.memory = device.allocate(2 * self._side_bytes)
        for side in range(2):
            self.write("status", side, np.zeros(cloth_count, CLOTH_STATUS))

    def offset(self, name: str, side: int, cloth: Any) -> Any:
        return side * self._side_bytes + self._offsets[name] + cloth * self._types[name].itemsize

    def addresses(self, side: int, cloths: Any) -> NDArray[np.void]:
        outputs = np.zeros(np.shape(cloths), CLOTH_OUTPUT)
        for name in OUTPUT_ARRAYS:
            outputs[name] = self.memory.address + self.offset(name, side, cloths)
        return outputs

    def write(self, name: str, side: int, array: NDArray[Any]) -> None:
        self._device.write(self.memory, array, self.offset(name, side, 0))

    def read(self, name: str, side: int, cloths: slice) -> NDArray[Any]:
        item = self._types[name]
        size = (cloths.stop - cloths.start) * item.itemsize
        data = self._device.read(self.memory, size, self.offset(name, side, cloths.start))
        return data.view(item.base).reshape(-1, *item.shape)

"""Where shared data and finished frames sit in a device's memory."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from treadle.base.structs import POINTER, lay_out
from treadle.cloth.constants import OUTPUT_ARRAYS
from treadle.cloth.layout import CLOTH_RECORD, CLOTH_STATUS, GRID
from treadle.core.checkpoints import Region
from treadle.device.interface import Device, Span
from treadle.geometry.fields import DistanceField, WindField

Held = TypeVar("Held")


def objects(value: object, count: int) -> NDArray[np.object_]:
    array = np.empty(count, object)
    array.fill(value)
    return array


def map_distinct(convert: Callable[[Any], object], items: NDArray[Any]) -> NDArray[np.object_]:
    converted = {item: convert(item) for item in dict.fromkeys(items)}
    return np.fromiter((converted[item] for item in items), object, len(items))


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

    def part(
        self, name: str, parts: Callable[[], Mapping[str, Any]], *sources: object, variant: int = 0
    ) -> Resident:
        """The part of a cloth's record that has this name, made from `sources`."""
        key = name, variant, *map(id, sources)  # the resident keeps them alive
        return self._once(key, lambda: Resident(self.device, CLOTH_RECORD[name], parts(), sources))

    def volume(self, field: DistanceField | WindField) -> Volume:
        return self._once((id(field),), lambda: Volume(self.device, field))

    def _once(self, key: tuple[object, ...], make: Callable[[], Held]) -> Held:
        held: Held | None = self._held.get(key)
        if held is None:
            held = self._held[key] = make()
        return held


class OutputLayout:
    """One frame of a group of cloths, as bytes."""

    def __init__(self, cloth_count: int, vertex_count: int) -> None:
        vectors = np.dtype((np.float32, (vertex_count, 3)))
        self._cloth_count, self.shape = cloth_count, (cloth_count, vertex_count, 3)
        self._types: dict[str, np.dtype[Any]] = {
            "positions": vectors,
            "velocities": vectors,
            "status": CLOTH_STATUS,
        }
        self._offsets, self.side_bytes = lay_out(
            {name: cloth_count * self._types[name].itemsize for name in OUTPUT_ARRAYS}
        )

    def arrays(self, side: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
        """Views of its parts."""
        return {
            name: np.ndarray(self._cloth_count, self._types[name], side, self._offsets[name])
            for name in OUTPUT_ARRAYS
        }


class OutputStorage(OutputLayout):
    """Two frames on a device: the finished one, which can be read, and the one being made.

    It is freed by being dropped, since arrays that were lent may still be using it.
    """

    def __init__(self, device: Device, cloth_count: int, vertex_count: int) -> None:
        super().__init__(cloth_count, vertex_count)
        self._device = device
        self.memory = device.allocate(2 * self.side_bytes)
        self.restore(None)

    def regions(self) -> tuple[Region, Region]:
        return (self.memory.address, self.side_bytes), (
            self.memory.address + self.side_bytes,
            self.side_bytes,
        )

    def capture(self, side: int) -> NDArray[np.uint8]:
        return self._device.read(self.memory, self.side_bytes, side * self.side_bytes, lasting=True)

    def restore(self, motion: NDArray[np.uint8] | None) -> None:
        """Into both sides, since a sleeping cloth writes neither."""
        for side in range(2):
            if motion is None:
                self.write("status", side, np.zeros(self._cloth_count, CLOTH_STATUS))
            else:
                self._device.write(self.memory, motion, side * self.side_bytes)

    def offset(self, name: str, side: int, cloth: Any) -> Any:
        return side * self.side_bytes + self._offsets[name] + cloth * self._types[name].itemsize

    def addresses(self, side: int, cloths: Any) -> tuple[Any, ...]:
        """The fields of a ClothOutput."""
        return tuple(self.memory.address + self.offset(name, side, cloths) for name in OUTPUT_ARRAYS)

    def write(self, name: str, side: int, array: NDArray[Any]) -> None:
        self._device.write(self.memory, array, self.offset(name, side, 0))

    def span(self, name: str, side: int, first: int, end: int) -> Span:
        """Of those cloths' positions or velocities."""
        return self.memory.address + self.offset(name, side, first), (end - first, *self.shape[1:])

    def read(self, name: str, side: int, cloths: slice) -> NDArray[Any]:
        item, count = self._types[name], cloths.stop - cloths.start
        data = self._device.read(self.memory, count * item.itemsize, self.offset(name, side, cloths.start))
        return np.ndarray(count, item, data)

"""Data that never changes, uploaded once for all that share it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from treadle.base.structs import POINTER, lay_out
from treadle.device.interface import Device

Held = TypeVar("Held")


class Asset:
    """Arrays on a device, and the record that points at them. Dropping it frees them."""

    def __init__(self, device: Device, dtype: np.dtype[np.void], parts: Mapping[str, Any]) -> None:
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


class Assets:
    """One copy of each, for as long as anything in the world holds it."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._held: WeakValueDictionary[tuple[object, ...], Any] = WeakValueDictionary()

    def once(self, kind: object, make: Callable[[Device], Held], *sources: object) -> Held:
        """What `make` gives for these very `sources`."""
        key = kind, *map(id, sources)
        held: Any = self._held.get(key)
        if held is None:
            held = make(self.device)
            held.sources = sources  # so that their ids stay theirs
            self._held[key] = held
        return held  # type: ignore[no-any-return]

"""Where fabrics and finished frames sit in a device's memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.layout import CLOTH_STATUS, FABRIC_ARRAYS, FABRIC_RECORD, OUTPUT_ARRAYS
from treadle.devices import Device, lay_out


class FabricStorage:
    """One copy of a fabric, for all the cloths of a world that share it."""

    def __init__(self, device: Device, cooked: Cooked) -> None:
        of_links = {"links": cooked.links.pairs, "colour_starts": cooked.links.colour_starts}
        arrays = {
            name: of_links[name] if name in of_links else getattr(cooked, name) for name in FABRIC_ARRAYS
        }
        offsets, size = lay_out({name: array.nbytes for name, array in arrays.items()})
        self.memory = device.allocate(size)
        self.users = 0
        self.record = np.zeros((), FABRIC_RECORD)
        for name, array in arrays.items():
            device.write(self.memory, array, offsets[name])
            self.record[name] = self.memory.address + offsets[name]
        self.record["particle_count"] = len(cooked.rest)
        self.record["vertex_count"] = len(cooked.particle_of_vertex)
        self.record["first_colours"] = cooked.links.first_colours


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
            device.write(self.memory, np.zeros(cloth_count, CLOTH_STATUS), self._offset("status", side, 0))

    def _offset(self, name: str, side: int, cloth: Any) -> Any:
        return side * self._side_bytes + self._offsets[name] + cloth * self._types[name].itemsize

    def write_addresses(self, outputs: NDArray[np.void]) -> None:
        for side in range(2):
            for name in OUTPUT_ARRAYS:
                outputs[name][:, side] = self.memory.address + self._offset(
                    name, side, np.arange(len(outputs))
                )

    def read(self, name: str, side: int, cloths: slice) -> NDArray[Any]:
        item = self._types[name]
        size = (cloths.stop - cloths.start) * item.itemsize
        data = self._device.read(self.memory, size, self._offset(name, side, cloths.start))
        return data.view(item.base).reshape(-1, *item.shape)

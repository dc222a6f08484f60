"""Memory for a plan's tables and scratch space, which the next plan uses again if it fits."""

from collections.abc import Mapping

from treadle.base.hints import Array
from treadle.base.structs import lay_out
from treadle.device.interface import Device, Memory, Queue


class Arena:
    """One allocation, of `headroom` times what is first needed."""

    def __init__(self, device: Device, queue: Queue, headroom: float) -> None:
        self.device, self._queue, self._headroom = device, queue, headroom
        self._memory: Memory | None = None

    def reserve(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """The address of each part."""
        offsets, size = lay_out(sizes)
        if self._memory is None or not size <= self._memory.nbytes <= 2 * self._headroom**2 * size:
            self._memory = None  # first, so that the two need not fit together
            self._memory = self.device.allocate(int(size * self._headroom))
        return {name: self._memory.address + offset for name, offset in offsets.items()}

    def stage(self, address: int, array: Array) -> None:
        assert self._memory is not None
        self._queue.stage(self._memory, array, address - self._memory.address)

    def place(self, arrays: Mapping[str, Array], **room: int) -> dict[str, int]:
        """Stages `arrays`, sets more `room` aside, and returns the address of each."""
        addresses = self.reserve({name: array.nbytes for name, array in arrays.items()} | room)
        for name, array in arrays.items():
            self.stage(addresses[name], array)
        return addresses


class Arenas:
    """One for each key that is asked for."""

    def __init__(self, device: Device, queue: Queue, headroom: float = 1.0) -> None:
        self._arguments = device, queue, headroom
        self._wanted: dict[object, Arena] = {}
        self._earlier: dict[object, Arena] = {}

    def __getitem__(self, key: object) -> Arena:
        return self._wanted.get(key) or self._wanted.setdefault(
            key, self._earlier.get(key) or Arena(*self._arguments)
        )

    def trim(self) -> None:
        """Frees those that were not asked for since the last call."""
        self._earlier, self._wanted = self._wanted, {}

    def clear(self) -> None:
        self._earlier, self._wanted = {}, {}

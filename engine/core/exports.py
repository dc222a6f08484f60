"""Arrays that other libraries hold. Each is kept until their work on it comes before the solver's."""

from contextlib import suppress

from treadle.base.errors import DeviceError
from treadle.device.interface import Queue


class Exports:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.arrays: dict[tuple[int, object], object] = {}  # by the id of their owner, and its key

    def note(self, owner: object, key: object, array: object) -> None:
        if self.arrays.get((id(owner), key), array) is not array:
            self._queue.wait_for_consumers()
        self.arrays[id(owner), key] = array

    def release(self, owner: object) -> None:
        if any(key[0] == id(owner) for key in self.arrays):
            self._queue.wait_for_consumers()
            self.arrays = {key: array for key, array in self.arrays.items() if key[0] != id(owner)}

    def settle(self) -> None:
        """Before their memory is written again or freed."""
        if self.arrays:
            self._queue.wait_for_consumers()
            self.arrays.clear()

    def close(self) -> None:
        with suppress(DeviceError):  # after a fault, nobody's work runs
            self.settle()
        self.arrays.clear()

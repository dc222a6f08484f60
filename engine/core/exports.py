"""Arrays that other libraries were lent. Each is kept until their work on it comes before the solver's."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from treadle.base.errors import DeviceError
from treadle.device.interface import Queue


class Loans:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.arrays: dict[Any, object] = {}

    def note(self, key: object, array: object) -> None:
        if self.arrays.get(key, array) is not array:
            self._queue.wait_for_borrowers()
        self.arrays[key] = array

    def release(self, which: Callable[[Any], bool]) -> None:
        if keys := [key for key in self.arrays if which(key)]:
            self._queue.wait_for_borrowers()
            for key in keys:
                del self.arrays[key]

    def settle(self) -> None:
        """At the end of the next frame, after which the arrays may be written again."""
        self.release(lambda _: True)

    def close(self) -> None:
        with suppress(DeviceError):  # after a fault, nobody's work runs
            self.settle()
        self.arrays.clear()

"""What a game has read before each of the last two frames is sent to the host without being asked for."""

from typing import Any

from numpy.typing import NDArray

from treadle.cloth.storage import OutputStorage
from treadle.device.interface import EarlyRead, Queue, Span

Part = tuple[OutputStorage, str, int, int]  # the array's name, its first cloth, and one past its last


class ReadAhead:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self.forget()

    def forget(self) -> None:
        """Some outputs have changed, or are gone."""
        self._read: set[Part] = set()  # since the last launch
        self._read_before: set[Part] = set()
        self._usual: set[Part] = set()
        self._spans: list[dict[Part, Span]] = [{}, {}]  # of the usual, by side
        self._on_its_way: list[dict[Part, EarlyRead]] = [{}, {}]
        self.is_active = False

    def read(self, outputs: OutputStorage, name: str, side: int, cloths: slice) -> NDArray[Any]:
        part = outputs, name, cloths.start, cloths.stop
        self._read.add(part)
        self.is_active = True
        early = self._on_its_way[side].pop(part, None)
        return outputs.read(name, side, cloths) if early is None else early()

    def start(self, side: int) -> None:
        """Call it after the fence of the frame that writes that side."""
        usual, self._read_before, self._read = self._read & self._read_before, self._read, set()
        if usual != self._usual:
            self._expect(usual)
        self._on_its_way[side] = {}  # even if the next line fails
        self._on_its_way[side] = self._queue.read_ahead(side, self._spans[side])
        self.is_active = bool(self._read_before) or any(self._on_its_way)

    def _expect(self, usual: set[Part]) -> None:
        self._spans = [{part: part[0].span(part[1], side, *part[2:]) for part in usual} for side in range(2)]
        self._usual = usual

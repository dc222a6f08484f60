"""What a game has read before each of the last two frames is sent to the host without being asked for."""

from dataclasses import dataclass

from treadle.device.interface import EarlyRead, Queue, Span


@dataclass(eq=False)
class Part:
    """Some rows of an output."""

    spans: tuple[Span, Span]  # on each side


class ReadAhead:
    def __init__(self, queue: Queue) -> None:
        self._queue, self.is_active = queue, True
        self.forget()

    def forget(self) -> None:
        """Some outputs have changed, or are gone."""
        if not self.is_active:  # a restore calls this for each of thousands of outputs
            return
        self._on_its_way: list[dict[Part, EarlyRead]] = [{}, {}]
        self._read: set[Part] = set()  # since the last launch
        self._read_before: set[Part] = set()
        self._usual: set[Part] = set()
        self._spans: list[dict[Part, Span]] = [{}, {}]  # of the usual, by side
        self.is_active = False

    def take(self, part: Part, side: int) -> EarlyRead | None:
        """Notes that the game wants `part`. Returns the call that gives it, if it was sent ahead."""
        if not self._queue.reads_ahead:
            return None
        self.is_active = True
        self._read.add(part)
        return self._on_its_way[side].pop(part, None)

    def start(self, side: int) -> None:
        """Call it just before the fence of the frame that writes that side."""
        self._on_its_way[side] = {}  # even if what follows fails
        usual, self._read_before, self._read = self._read & self._read_before, self._read, set()
        if usual != self._usual:
            self._spans, self._usual = (
                [{part: part.spans[each] for part in usual} for each in range(2)],
                usual,
            )
        self._on_its_way[side] = self._queue.read_ahead(side, self._spans[side])
        self.is_active = bool(self._read_before) or any(self._on_its_way)

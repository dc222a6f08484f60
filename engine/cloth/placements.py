"""Positions, velocities and cuts that the user has given. Each is kept until a checkpoint shows it."""

from math import inf

from treadle.base.hints import Array
from treadle.cloth.state import Placement

BLADE, MEND = "blade", "mend"  # these change the topology, when a frame starts


class Placements:
    """Each is stamped with the frame that took it, or with infinity until one does."""

    def __init__(self) -> None:
        self._entries: dict[tuple[object, ...], tuple[float, Placement]] = {}
        self.latest = -inf  # of the stamps

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, name: str, cloths: slice, values: Array | None) -> None:
        """In place of one for the same cloths, so that none pile up while a game is paused."""
        path = values.tobytes() if name == BLADE and values is not None else None
        key, self.latest = (name, cloths.start, cloths.stop, path), inf
        self._entries.pop(key, None)  # the order is that of the latest
        self._entries[key] = inf, (name, cloths, values)

    def since(self, frame: float) -> list[Placement]:
        return [placement for stamp, placement in self._entries.values() if stamp >= frame]

    def missing_from(self, frames: int) -> list[Placement]:
        """What the output of so many frames lacks. A frame that failed has already placed its positions."""
        entries = self._entries.values()
        return [each for stamp, each in entries if stamp >= frames + (each[0] not in (BLADE, MEND))]

    def stamp(self, frame: int) -> None:
        if self.latest == inf:
            entries = {key: (min(stamp, frame), each) for key, (stamp, each) in self._entries.items()}
            self._entries, self.latest = entries, frame

    def forget_before(self, frame: float) -> None:
        self._entries = {key: entry for key, entry in self._entries.items() if entry[0] >= frame}

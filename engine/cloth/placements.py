"""Positions and velocities that the user has set. Each is kept until a checkpoint shows its effect."""

from math import inf

from treadle.base.hints import Floats
from treadle.cloth.state import Placement


class Placements:
    """Each is stamped with the frame that took it, or with infinity until one does."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, int, int], tuple[float, Placement]] = {}
        self.latest = -inf  # of the stamps

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, name: str, cloths: slice, values: Floats | None) -> None:
        """In place of one for the same cloths, so that none pile up while a game is paused."""
        key, self.latest = (name, cloths.start, cloths.stop), inf
        self._entries.pop(key, None)  # the order is that of the latest
        self._entries[key] = inf, (name, cloths, values)

    def since(self, frame: float) -> list[Placement]:
        return [placement for stamp, placement in self._entries.values() if stamp >= frame]

    def stamp(self, frame: int) -> None:
        if self.latest == inf:
            entries = {key: (min(stamp, frame), each) for key, (stamp, each) in self._entries.items()}
            self._entries, self.latest = entries, frame

    def forget_before(self, frame: float) -> None:
        self._entries = {key: entry for key, entry in self._entries.items() if entry[0] >= frame}

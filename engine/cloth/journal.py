"""What the user has done to a group's motion, which a checkpoint from before knows nothing of."""

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.layout import Command
from treadle.cloth.state import Mask, Placement

Commands = NDArray[np.int32]


class Journal:
    """Entries are stamped with the number of frames that had finished when they were staged."""

    def __init__(self, count: int) -> None:
        self._placements: dict[tuple[str, int, int], tuple[int, Placement]] = {}
        self.last_placed_at = -1
        self._commands = np.zeros(count, np.int32)
        self._commanded_at = np.full(count, -1)

    @property
    def has_placements(self) -> bool:
        return bool(self._placements)

    def note(self, frames: int, placements: list[Placement], commands: Commands) -> None:
        for placement in placements:
            name, cloths, _ = placement
            key = name, cloths.start, cloths.stop
            self._placements.pop(key, None)  # the order is that of the latest
            self._placements[key], self.last_placed_at = (frames, placement), frames
        given = commands != 0
        self._commands[given], self._commanded_at[given] = commands[given], frames

    def placements_since(self, frames: int) -> list[Placement]:
        return [placement for stamp, placement in self._placements.values() if stamp >= frames]

    def commands_since(self, frames: int, was_asleep: Mask | bool, woken_at: int) -> Commands:
        """Those that cloths from a checkpoint have missed."""
        told = self._commanded_at >= frames
        latest = np.where(told, self._commands, Command.SLEEP * was_asleep)
        still_asleep = np.where(told, self._commanded_at >= woken_at, frames > woken_at)
        kept = Command.SLEEP * still_asleep | Command.HALT | Command.TELEPORT
        return np.asarray(latest & kept | Command.WAKE, np.int32)

    def forget_before(self, frames: int) -> None:
        self._placements = {key: entry for key, entry in self._placements.items() if entry[0] >= frames}

"""A saved world as the source of a command."""

import sys
from collections.abc import Callable
from pathlib import Path

from treadle.snapshots import read_snapshot
from treadle.world import World

SAVED_SUFFIX = ".treadle"


def is_saved_world(source: str | Path) -> bool:
    return Path(source).name.lower().endswith(SAVED_SUFFIX)


class SavedWorld:
    """Reads the file at once. Calling it restores a world."""

    def __init__(self, path: Path) -> None:
        self._snapshot = read_snapshot(path)
        self.max_dt = self._snapshot._max_dt
        for name in self._snapshot._user_states:
            print(f"treadle: {path} has a state for the solver {name!r}, which is not run", file=sys.stderr)

    def __call__(self, world: World) -> None:
        world.restore(self._snapshot)


def world_for(build: Callable[[World], object], device: str) -> World:
    """An empty world that `build` can fill: a saved one's settings may only fit its own longest step."""
    return World(device, max_dt=build.max_dt) if isinstance(build, SavedWorld) else World(device)

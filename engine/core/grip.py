"""A hold on an item, by which a pointer drags it."""

from typing import Protocol

from treadle.base.hints import Doubles


class Grip(Protocol):
    """From `Handle._grip`. Points are in world space."""

    def pull(self, target: Doubles, dt: float) -> Doubles:
        """Draws the held point towards `target` in the next `dt` seconds. Returns where it is now."""

    def release(self) -> None:
        """Puts back all that it changed. The item keeps its velocity."""

"""What the mouse holds."""

from collections.abc import Hashable, Iterable
from contextlib import suppress

import numpy as np

from treadle.apps.viewer.layout import Layout
from treadle.base.errors import ClosedError
from treadle.base.hints import Doubles
from treadle.core.grip import Grip
from treadle.core.handle import handle_drawn_as
from treadle.geometry.sketch import DebugGeometry
from treadle.world import World

_INK = np.array([[20, 24, 36, 255]], np.uint8)


class Hand:
    """`start` and `target` are in the view, so it keeps up with a character that the view follows."""

    def __init__(self, grip: Grip, name: str, start: Doubles, copy: int) -> None:
        self._grip, self.name, self._copy = grip, name, copy
        self.start = self.target = self._held = start

    @classmethod
    def take(
        cls, world: World, layout: Layout, seen: Iterable[tuple[Hashable, int, Doubles]]
    ) -> "Hand | None":
        """Of the first thing in `seen` that can be dragged."""
        for key, number, point in seen:
            if (handle := handle_drawn_as(world._runtime, key, number)) is not None:
                copy = number if key in layout.spread_keys else 0
                if grip := handle._grip(point - layout.shifts[copy]):
                    return cls(grip, repr(handle), point, copy)
        return None

    def pull(self, layout: Layout, dt: float) -> bool:
        """False if what it held has been removed."""
        shift = layout.shifts[self._copy]
        try:
            self._held = self._grip.pull(self.target - shift, dt) + shift
        except ClosedError:
            return False
        return True

    def release(self) -> None:
        with suppress(ClosedError):
            self._grip.release()

    def line(self) -> DebugGeometry:
        """In the view."""
        ends = np.array([[self._held, self.target]], np.float32)
        return DebugGeometry(ends, _INK, np.zeros((0, 3, 3), np.float32), _INK[:0])

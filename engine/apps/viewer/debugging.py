"""Which kinds of debug geometry are shown, and their keys."""

import numpy as np

from treadle.apps.viewer.layout import Layout
from treadle.apps.viewer.orbit import Orbit
from treadle.base.hints import Doubles
from treadle.base.limits import MAX_BODY_SIZE, MIN_BODY_SIZE
from treadle.core.handle import handle_drawn_as
from treadle.geometry.sketch import DebugGeometry
from treadle.world import World

KEYS = dict(zip([*"1234567890", *(f"f{n}" for n in range(1, 13))], DebugGeometry.KINDS, strict=False))
_MARK_SIZE = 0.015  # in distances of the camera
_MOST_COPIES = 16  # of those in a grid, nearest to the middle of the view


class Debugging:
    def __init__(self) -> None:
        self.kinds: list[str] = []

    def toggle(self, kind: str) -> None:
        self.kinds = [each for each in DebugGeometry.KINDS if (each in self.kinds) != (each == kind)]

    def legend(self) -> str:
        names = ((f"{key.upper()}: {kind}", kind in self.kinds) for key, kind in KEYS.items())
        return "    ".join(f"[{name.upper()}]" if is_on else name for name, is_on in names)

    def geometry(self, world: World, layout: Layout, orbit: Orbit) -> list[tuple[DebugGeometry, Doubles]]:
        """Each with its shift from the world to the view."""
        if not self.kinds:
            return []
        size = float(np.clip(_MARK_SIZE * orbit.distance, MIN_BODY_SIZE, MAX_BODY_SIZE))
        if layout.copies == 1:
            region = layout.origin + orbit.target + [[-orbit.distance], [orbit.distance]]
            is_large = layout.reach > 2 * orbit.distance
            geometry = world.debug_geometry(*self.kinds, region=region if is_large else None, size=size)
            return [(geometry, layout.shifts[0])]
        parts = []
        for copy in np.linalg.norm(layout.grid - orbit.target, axis=1).argsort()[:_MOST_COPIES].tolist():
            handles = [handle_drawn_as(world._runtime, key, copy) for key in layout.spread_keys]
            only = [handle for handle in handles if handle is not None]
            parts.append((world.debug_geometry(*self.kinds, only=only, size=size), layout.shifts[copy]))
        return parts

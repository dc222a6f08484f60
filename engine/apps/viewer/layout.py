"""Where the floor lies, and where each copy of a scene stands on it."""

import math
from collections.abc import Sequence

import numpy as np

from treadle.base.hints import Floats
from treadle.cloth.handles import Cloth
from treadle.pictures.staging import Added, Scenery, members

_SPACING = 1.4  # in widths of a copy


class Layout:
    """Copies stand in a square grid. Lengths follow the scene's size, so that every scale looks the same."""

    def __init__(self, cloths: Sequence[Added], scenery: Scenery) -> None:
        balls = scenery.capsules()[0].reshape(-1, 4)
        parts = [scenery.bounds, balls[:, :3] - balls[:, 3:], balls[:, :3] + balls[:, 3:]]
        parts += [solid.positions[0] for solid in scenery.solids()]
        floor = scenery.floor()
        if floor is None:
            parts += [_hanging_points(members(added, 1)[0]) for added in cloths]
        points = np.concatenate(parts)
        low, high = points.min(axis=0), points.max(axis=0)
        self.floor = float(low[1]) if floor is None else floor
        low[1] = self.floor
        self.size = float(np.linalg.norm(high - low))

        self.columns = math.ceil(math.sqrt(scenery.copies))
        self.pitch = _SPACING * float((high - low)[::2].max())
        rows, columns = np.divmod(np.arange(scenery.copies), self.columns)
        self.offsets: Floats = (self.pitch * np.c_[columns, 0 * rows, -rows]).astype(np.float32)
        self.bounds: Floats = np.stack([low + self.offsets.min(axis=0), high + self.offsets.max(axis=0)])


def _hanging_points(cloth: Cloth) -> Floats:
    """Returns about the lowest point that the cloth can swing to from its pins, or nothing if unpinned."""
    positions = cloth.positions
    pins = positions[cloth.pinned]
    if not len(pins):
        return pins
    reach = np.linalg.norm(positions - positions.clip(pins.min(axis=0), pins.max(axis=0)), axis=1).max()
    lowest: Floats = pins.mean(axis=0, keepdims=True) - np.array([0, reach, 0], np.float32)
    return lowest

"""Drags an item by one point, through its velocity, so that pins and obstacles still hold it back."""

from typing import Any

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Doubles

_TOP_SPEED = 6.0  # in sizes a second
_LEAST_SIZE = 0.5  # m
_SHARE = 0.5  # of the way to the hand in a frame
_REACH = 0.15  # of its size: points that near are drawn too, or a heavy item would barely feel it


class PointGrip:
    def __init__(self, item: Any, index: int, point: Doubles) -> None:
        self._item, self._index = item, index
        positions, bounds = item.positions, item.bounds
        self._offset, size = point - positions[index], float(lengths_of(bounds[1] - bounds[0]))
        self._top_speed = _TOP_SPEED * max(size, _LEAST_SIZE)
        distances = lengths_of(positions - positions[index])
        self._held = (distances <= _REACH * size) & ~item.pinned

    def pull(self, target: Doubles, dt: float) -> Doubles:
        item = self._item
        held: Doubles = item.positions[self._index] + self._offset
        if dt > 0:
            wanted = (target - held) * (_SHARE / dt)
            wanted *= self._top_speed / max(float(lengths_of(wanted)), self._top_speed)
            item.velocities = np.where(self._held[:, None], wanted, item.velocities)
        return held

    def release(self) -> None:
        """It has changed nothing else."""


def grip_item(item: Any, point: Doubles) -> PointGrip | None:
    """By the free point that is nearest to `point`."""
    is_free = ~item.pinned
    if not item.enabled or item.failed or not is_free.any():
        return None
    distances = np.where(is_free, lengths_of(item.positions - point), np.inf)
    return PointGrip(item, int(distances.argmin()), point)

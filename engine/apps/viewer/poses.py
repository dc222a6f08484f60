"""The table in which every copy of all that is drawn has a row. A picked row leads back to its drawable."""

from bisect import bisect_right
from collections.abc import Hashable

import numpy as np

from treadle.base.hints import Array, Doubles, Floats


class Poses:
    def __init__(self) -> None:
        self._firsts: list[int] = []
        self._owners: list[tuple[Hashable, Array | None]] = []
        self._poses: list[Doubles] = [np.zeros((0, 7))]
        self._sides: list[Array] = [np.zeros(0)]
        self._count = 0

    def add(
        self, poses: Doubles, front: Array | int, back: Array | int, key: Hashable, ids: Array | None = None
    ) -> int:
        """`poses` are in the view, and each side has a material. Returns the first row."""
        self._firsts.append(self._count)
        self._owners.append((key, ids))
        self._poses.append(poses)
        self._sides.append(np.full(len(poses), front + 256 * back))
        self._count += len(poses)
        return self._firsts[-1]

    def rows(self) -> Floats:
        """As placing.glsl reads them."""
        poses = np.concatenate(self._poses, dtype=np.float32)
        return np.insert(poses, 3, np.concatenate(self._sides), axis=1)

    def owner(self, row: int) -> tuple[Hashable, int]:
        """A drawable's key, and the number of its copy or strand, or its instance's id."""
        place = bisect_right(self._firsts, row) - 1
        (key, ids), number = self._owners[place], row - self._firsts[place]
        return key, number if ids is None else int(ids[number])

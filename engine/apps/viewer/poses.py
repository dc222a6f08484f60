"""The table in which every copy of all that is drawn has a row. A picked row leads back to its drawable."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate

import numpy as np

from treadle.base.hints import Array, Doubles, Floats
from treadle.geometry.drawables import Instances


class Poses:
    def __init__(self) -> None:
        self._firsts: list[int] = []
        self._owners: list[tuple[Hashable, Array | None]] = []
        self._poses: list[Doubles] = [np.zeros((0, 7))]
        self._sides: list[Array] = [np.zeros(0)]
        self._count = 0

    def add(self, poses: Doubles, front: Array | int, back: Array | int, key: Hashable) -> int:
        """`poses` are in the view, and each side has a material. Returns the first row."""
        self._firsts.append(self._count)
        self._owners.append((key, None))
        self._poses.append(poses)
        self._sides.append(np.full(len(poses), front + 256 * back))
        self._count += len(poses)
        return self._firsts[-1]

    def add_instances(self, groups: Sequence[Instances], shift: Doubles, materials: Array) -> list[int]:
        """Likewise for all of `groups` at once, since a level may have thousands."""
        firsts = list(accumulate((len(each.poses) for each in groups), initial=self._count))
        self._count = firsts.pop()
        self._firsts += firsts
        self._owners += [(each.key, each.ids) for each in groups]
        self._poses.append(np.concatenate([each.poses for each in groups]) + np.append(shift, np.zeros(4)))
        self._sides.append(materials + 256 * materials)
        return firsts

    def rows(self) -> Floats:
        """As placing.glsl reads them."""
        poses = np.concatenate(self._poses, dtype=np.float32)
        return np.insert(poses, 3, np.concatenate(self._sides), axis=1)

    def owner(self, row: int) -> tuple[Hashable, int]:
        """A drawable's key, and the number of its copy or strand, or its instance's id."""
        place = bisect_right(self._firsts, row) - 1
        (key, ids), number = self._owners[place], row - self._firsts[place]
        return key, number if ids is None else int(ids[number])

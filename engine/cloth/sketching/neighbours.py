"""Finds the groups that some cloths come near, so that each is not compared with all the others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from treadle.base.hints import Array
from treadle.cloth.crossings import Read
from treadle.cloth.group import Group
from treadle.cloth.sketching.posed import PosedCloths


class Neighbours:
    """`distance` is the gap that the world keeps between cloths that are not both surfaces."""

    def __init__(self, groups: Sequence[Group], read: Read, distance: float) -> None:
        self._groups, self._read, self.distance = groups, read, distance

    @cached_property
    def _boxes(self) -> Array:
        each = [self._read(group, "world_bounds") for group in self._groups]
        return np.array([(np.fmin.reduce(boxes[:, 0]), np.fmax.reduce(boxes[:, 1])) for boxes in each])

    def of(self, cloths: PosedCloths, margin: float = 0.0) -> list[Group]:
        """Their own is left out unless its cloths collide: a crowd's may all be in one place."""
        low, high = cloths.bounds[0].min(axis=0) - margin, cloths.bounds[1].max(axis=0) + margin
        places = np.flatnonzero(((self._boxes[:, 0] <= high) & (self._boxes[:, 1] >= low)).all(axis=1))
        near = [self._groups[place] for place in places.tolist()]
        return [group for group in near if group is not cloths.group or self.may_collide(group)]

    def may_collide(self, group: Group) -> bool:
        return bool(self.distance or group.edits.values["has_surface_contact"].any())

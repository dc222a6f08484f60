"""Items that hang from one body alone go along when it is put elsewhere."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Mask, Records
from treadle.base.rotations import compose, inverse, rotate
from treadle.deformable.attachments import UNUSED
from treadle.deformable.layout import HolderKind

LEAST_JUMP = 0.5  # of an item's size. After a shorter one it swings, as behind any other move
LEAST_TURN = 0.5  # the sine of half the angle


class Move(NamedTuple):
    """For each of some items: a turn about `start`, which then goes to `end`."""

    start: Array
    end: Array
    turn: Array

    def of(self, rows: slice | Mask) -> "Move":
        return Move(*(each[rows] for each in self))

    def turned(self, vectors: Array) -> Array:
        return rotate(self.turn[:, None], vectors.astype(float))

    def placed(self, points: Array) -> Array:
        return np.asarray(self.turned(points - self.start[:, None]) + self.end[:, None])

    def is_jump(self, size: float) -> Mask:
        is_far = lengths_of(self.end - self.start) > LEAST_JUMP * size
        return np.asarray(is_far | (lengths_of(self.turn[:, :3]) > LEAST_TURN))


def move_between(before: tuple[Array, Array], after: tuple[Array, Array]) -> Move:
    """Each has positions and rotations."""
    turn = compose(after[1].astype(float), inverse(before[1].astype(float)))
    return Move(before[0].astype(float), after[0].astype(float), turn)


def only_holders(table: Records) -> Array:
    """For each item, the slot of the body that is all that holds it, or -1."""
    if not table.size:
        return np.full(len(table), -1)
    first, counts = table[:, 0], np.count_nonzero(table["point"] != UNUSED, axis=1)
    return np.where((first["kind"] == HolderKind.ON_BODY) & (first["holds"] == counts), first["holder"], -1)


def move_to_holder(first: Records, rest: Array, pose: tuple[Array, Array]) -> Move:
    """What takes items from their `rest` positions to their `first` attachments, on bodies in that `pose`."""
    positions, rotations = (each.astype(float) for each in pose)
    start = rest[np.arange(len(first)), first["point"]].astype(float)
    return Move(start, positions + rotate(rotations, first["place"]), compose(rotations, first["rotation"]))


def runs_of(mask: Mask) -> Iterator[slice]:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return map(slice, edges[::2], edges[1::2])

"""What items that are added together share, and the arrays that each of them has in a frame's results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from treadle.base.hints import Array, Floats
from treadle.core.outputs import OutputLayout
from treadle.core.simulation import Identity
from treadle.deformable.layout import BODY_LOAD, DEFORMABLE_STATUS
from treadle.files.archive import Tree

LEAST_PUSHED, MOST_PUSHED = 16, 1024  # bodies, by one item in one frame
PUSHED_IN_A_GROUP = 1 << 16  # so the strands of a head of hair have the least
NEAR_PER_PUSHED = 4


class Derived(NamedTuple):
    """An array of floats that a kernel works out from a finished frame when it is read.

    The kernel takes one Derivation: by its address on the CPU, and on the GPU as a `WholeGrid`.
    """

    kernel: str
    shape: tuple[int, ...]  # of each item's. The first is the Derivation's `rows`


class Model(ABC):
    """Cooked arrays that never change. Those that may differ by item have a leading axis: 1 or the count."""

    record: ClassVar[np.dtype[np.void]]  # of the struct that a DeformableRecord's `model` points at
    positions: Floats  # at rest in the world, (1 or count, n, 3)

    @abstractmethod
    def parts(self) -> Mapping[str, Any]:
        """The fields of `record`. Arrays for its pointers are uploaded."""

    def extras(self) -> Mapping[str, Array]:
        """Each item's further state, as it is at rest: numbers, with a leading axis. At most MOST_EXTRAS."""
        return {}

    def derived(self) -> Mapping[str, Derived]:
        return {}

    @property
    def scratch_bytes(self) -> int:
        """Of each item."""
        return 0

    @abstractmethod
    def write(self) -> Tree:
        """For a saved file."""

    @classmethod
    @abstractmethod
    def read(cls, tree: Tree) -> Self:
        """Raises ValueError for anything that a kernel could not be trusted with."""

    def upgraded(self, motion: Tree, count: int) -> Tree:
        """The saved arrays of `count` items, with the extras that an older file lacks."""
        return motion

    def check_extras(self, extras: Mapping[str, Array]) -> None:  # noqa: B027 (optional)
        """Likewise. They have the right shapes, and are finite."""

    @property
    def point_count(self) -> int:
        return int(self.positions.shape[1])

    @property
    def touching_count(self) -> int:
        """How many points of each item may touch bodies."""
        return self.point_count


@dataclass(frozen=True, eq=False)
class DeformableIdentity(Identity):
    model: Any  # a Model

    @property
    def vertex_count(self) -> int:
        return int(self.model.point_count)

    @property
    def pushed_room(self) -> int:
        most = min(2 * int(self.model.touching_count), PUSHED_IN_A_GROUP // self.count, MOST_PUSHED)
        return max(most, LEAST_PUSHED)

    @property
    def load_room(self) -> int:
        return self.pushed_room // 4

    def output_layout(self) -> OutputLayout:
        vectors = np.dtype((np.float32, (self.model.point_count, 3)))
        kinds = {
            "positions": vectors,
            "velocities": vectors,
            "status": DEFORMABLE_STATUS,
            "loads": np.dtype((BODY_LOAD, (self.load_room,))),
            **{name: np.dtype((each.dtype, each.shape[1:])) for name, each in self.model.extras().items()},
        }
        return OutputLayout({name: (kind, self.count) for name, kind in kinds.items()})

    def at_rest(self, rows: slice) -> dict[str, Array]:
        """Those items' positions, velocities and extras."""
        arrays = {"positions": self.model.positions, "velocities": np.zeros_like(self.model.positions[:1])}
        return {
            name: np.broadcast_to(array, (self.count, *array.shape[1:]))[rows]
            for name, array in {**arrays, **self.model.extras()}.items()
        }

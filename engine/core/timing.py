"""Turns a queue's ledger into a solver's breakdown."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from treadle.base.layout import TRANSFER_STAGE, WAITING_STAGE
from treadle.profiling.breakdown import Breakdown, Stage

COMMON_STAGES = {
    WAITING_STAGE: Stage(
        "waiting",
        "Between launches: for another solver's results, for a free thread, or for Python to enqueue more.",
        (),
        "Look at the other solvers' stages, and at tasks of your own that run beside this one.",
    ),
    TRANSFER_STAGE: Stage(
        "transfers",
        "Uploads what the game changed, and gathers the results that it reads in every frame.",
        (),
        "Set and read fewer arrays in each frame, or use exports, which stay on the device.",
    ),
}


class StageTable:
    """A solver's stages by their numbers in its kernels, and the enum of what those count."""

    def __init__(self, stages: Mapping[int, Stage], counts: type[IntEnum] | tuple[()] = ()) -> None:
        every = {**stages, **COMMON_STAGES}
        self.stages, self._numbers = tuple(every.values()), [int(number) for number in every]
        self._counts = {count.name.lower().replace("_", " "): int(count) for count in counts}

    def breakdown(self, ledger: NDArray[Any], host_counts: Mapping[str, int]) -> Breakdown:
        nanoseconds, counted = ledger["nanoseconds"].tolist(), ledger["counts"].tolist()
        counts = {**host_counts, **{name: counted[number] for name, number in self._counts.items()}}
        return Breakdown(self.stages, tuple([nanoseconds[number] / 1e9 for number in self._numbers]), counts)

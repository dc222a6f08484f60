"""The launch that separates cloths from each other."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.jobs import BARRIER_BYTES, Counts
from treadle.cloth.launching.neighbours import table_bytes
from treadle.cloth.layout import (
    ENTRIES_PER_RUN,
    FRAME_INPUT,
    INTER_COLLISION,
    INTER_COLLISION_HEADER,
    PARTICIPANT,
    ROWS_PER_ENTRY,
    ClothStage,
)
from treadle.core.arena import Arena
from treadle.device.interface import Program, Team

LEAST_ENTRIES_PER_THREAD = 4096  # on the CPU. Below this, the barriers cost more than the thread brings
LEAST_ENTRIES_PER_BLOCK, LARGEST_BLOCK = 256, 1024
INDEX_BYTES = 4


@dataclass(frozen=True)
class Colliding:
    """The cloths that collide with each other, and how."""

    demands: NDArray[np.void]
    distance: float
    stiffness: float
    iterations: int

    @property
    def runs(self) -> Counts:
        """Of each cloth."""
        return np.asarray(-(-self.demands["vertices"] // ENTRIES_PER_RUN))

    @property
    def entries(self) -> int:
        return ENTRIES_PER_RUN * int(self.runs.sum())

    def record_on_cpu(self, program: Program, kernels: Any, arena: Arena) -> None:
        size = max(1, min(kernels.processors, self.entries // LEAST_ENTRIES_PER_THREAD))
        name = "separate_cloths_" + kernels.instruction_set.replace("avx512", "avx2")
        staged = self._stage(arena, size, self._scratch_bytes(on_host=True))
        program.stage = ClothStage.INTER_COLLISION
        program.launch(name, Team(size, is_cooperative=size > 1), staged, FRAME_INPUT)

    def record_on_gpu(self, program: Program, kernels: Any, arena: Arena) -> None:
        """On one block if its shared memory has room, since most of the time is spent waiting."""
        limits, needed = kernels.limits, self._scratch_bytes(on_host=False)
        taken = kernels.by_name["separate_cloths"].attributes.static_shared_bytes
        shared_bytes = needed if taken + needed <= limits.shared_bytes_per_block else 0
        most_blocks = limits.multiprocessors if limits.cooperative_launch and not shared_bytes else 1
        blocks = max(1, min(most_blocks, self.entries // LEAST_ENTRIES_PER_BLOCK))
        threads = min(ENTRIES_PER_RUN * -(-int(self.runs.sum()) // blocks), LARGEST_BLOCK)
        staged = self._stage(arena, blocks, needed - shared_bytes)
        program.stage = ClothStage.INTER_COLLISION
        program.launch(
            "separate_cloths", Team(blocks, threads, shared_bytes, blocks > 1), staged, FRAME_INPUT
        )

    def _scratch_bytes(self, on_host: bool) -> int:
        """Of an InterCollisionScratch."""
        by_cloth = INTER_COLLISION_HEADER.itemsize + PARTICIPANT.itemsize * len(self.demands)
        by_entry = (ROWS_PER_ENTRY * ROW_BYTES + INDEX_BYTES) * self.entries
        return int(by_cloth + by_entry + table_bytes(self.entries, on_host))

    def _stage(self, arena: Arena, members: int, scratch_bytes: int) -> NDArray[np.void]:
        """Returns their InterCollision."""
        runs, record = self.runs, np.zeros((), INTER_COLLISION)
        entries = {
            "cloths": np.ascontiguousarray(self.demands["record"]),
            "firsts": ENTRIES_PER_RUN * (np.cumsum(runs) - runs).astype(np.int32),
            "owners": np.repeat(np.arange(len(runs), dtype=np.int32), runs),
        }
        arrays = {**entries, "arrivals": np.zeros(BARRIER_BYTES, np.uint8)}
        for name, address in arena.place(arrays, scratch=scratch_bytes).items():
            (record["entries"] if name in entries else record)[name] = address
        record["scratch"] *= bool(scratch_bytes)
        record["entries"]["count"], record["entries"]["cloth_count"] = self.entries, len(runs)
        record["entries"]["vertex_count"], record["members"] = self.demands["vertices"].sum(), members
        for name in ("distance", "stiffness", "iterations"):
            record[name] = getattr(self, name)
        return record

"""The table of jobs that a launch works through, and their scratch memory."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.layout import CLOTH_JOB, MOTION_BYTES, ROW_BYTES, Residence
from treadle.devices import ALIGNMENT, Device, Memory, Queue, lay_out

Counts = NDArray[np.int64]

BARRIER_BYTES = 128  # a cache line for each team's counter


def aligned(sizes: Any) -> Any:
    return -(-sizes // ALIGNMENT) * ALIGNMENT


def local_bytes(particles: Any, residence: Any) -> Any:
    """The part of a cloth's working state that is kept in a block's or a thread's own memory."""
    return particles * np.choose(residence, (0, ROW_BYTES, ROW_BYTES + MOTION_BYTES))


@dataclass(frozen=True)
class Cloths:
    records: Counts  # addresses
    particles: Counts
    costs: NDArray[np.float64]

    @classmethod
    def costliest_first(cls, records: Counts, particles: Counts, frequencies: NDArray[np.float64]) -> Self:
        """Started last, a costly cloth would leave the device waiting for it alone."""
        costs = particles * frequencies
        order = np.argsort(-costs, kind="stable")
        return cls(records[order], particles[order], costs[order])

    def pick(self, which: NDArray[Any]) -> Self:
        return type(self)(self.records[which], self.particles[which], self.costs[which])


class JobTable:
    """One allocation for the jobs, their teams' barriers and their scratch. It is reused while it fits."""

    def __init__(self, device: Device, queue: Queue) -> None:
        self._device = device
        self._queue = queue
        self._memory: Memory | None = None
        self.count = 0
        self.address = self.spare_address = 0

    def fill(self, cloths: Cloths, members: Counts, residences: Counts, spare_bytes: int = 0) -> None:
        """Stages a job for each member of each cloth's team, and sets `spare_bytes` aside for the caller."""
        everything = local_bytes(cloths.particles, Residence.EVERYTHING_LOCAL)
        scratch_sizes = aligned(everything - local_bytes(cloths.particles, residences))
        barrier_sizes = np.where(members > 1, BARRIER_BYTES, 0)
        jobs = np.zeros(members.sum(), CLOTH_JOB)
        barriers = np.zeros(barrier_sizes.sum(), np.uint8)
        offsets, size = lay_out(
            {
                "jobs": jobs.nbytes,
                "barriers": barriers.nbytes,
                "scratch": int(scratch_sizes.sum()),
                "spare": spare_bytes,
            }
        )
        memory = self._reserve(size)

        def starts(sizes: Counts) -> Counts:
            return np.repeat(np.cumsum(sizes) - sizes, members)

        jobs["cloth"] = np.repeat(cloths.records, members)
        jobs["scratch"] = memory.address + offsets["scratch"] + starts(scratch_sizes)
        jobs["arrivals"] = memory.address + offsets["barriers"] + starts(barrier_sizes)
        jobs["member"] = np.arange(len(jobs)) - starts(members)
        jobs["members"] = np.repeat(members, members)
        jobs["residence"] = np.repeat(residences, members)
        self._queue.stage(memory, jobs)
        self._queue.stage(memory, barriers, offsets["barriers"])
        self.count, self.address, self.spare_address = (
            len(jobs),
            memory.address,
            memory.address + offsets["spare"],
        )

    def _reserve(self, size: int) -> Memory:
        if self._memory is None or not size <= self._memory.nbytes <= 2 * size:
            self.release()
            self._memory = self._device.allocate(size)
        return self._memory

    def release(self) -> None:
        if self._memory is not None:
            self._memory.close()
        self._memory, self.count = None, 0

"""The tables that a launch works through, and their scratch memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treadle.base.structs import ALIGNMENT, lay_out
from treadle.cloth.constants import MOTION_BYTES, ROW_BYTES
from treadle.cloth.layout import BODY_DELTA, CLOTH_JOB, INTER_COLLISION, NEARBY_HEADER, Residence
from treadle.device.interface import Device, Memory, Queue

Counts = NDArray[np.int64]

WARP_RUN = 32  # Columns::kWarpRun
BARRIER_BYTES = 128  # a cache line for each team's counter

# What a cloth asks of a launch.
DEMANDS = np.dtype(
    [
        *((name, np.int64) for name in ("record", "particles", "vertices", "spare_rows", "nearby_bytes")),
        *((name, np.int64) for name in ("tiles", "tile_rows", "tile_resident_bytes")),
        ("frequency", np.float64),
        ("fabric", np.int64),  # the same number for cloths that share one
        *((name, bool) for name in ("full", "self_collides", "in_crowd", "scattered", "pushes_bodies")),
    ]
)


def aligned(sizes: Any) -> Any:
    return -(-sizes // ALIGNMENT) * ALIGNMENT


def motion_bytes(particles: Any) -> Any:
    """Of the velocities and the predictions."""
    return MOTION_BYTES * (particles + -particles % WARP_RUN)


def table_bytes(points: Any) -> Any:
    """Of a NeighbourTable."""
    return 4 * (2 * points + 16)


def nearby_bytes(bodies: int, pushes_bodies: NDArray[np.bool_]) -> Any:
    """Of a cloth's NearbyBodies."""
    words = -(-bodies // 64)
    return (
        NEARBY_HEADER.itemsize + 8 * (words + -(-words // 64)) + pushes_bodies * bodies * BODY_DELTA.itemsize
    ) * bool(bodies)


def entry_arrays(records: Counts, counts: Counts) -> dict[str, NDArray[Any]]:
    """What the Entries of cloths with `counts` points each point at."""
    return {
        "cloths": np.ascontiguousarray(records),
        "firsts": (np.cumsum(counts) - counts).astype(np.int32),
        "owners": np.repeat(np.arange(len(counts), dtype=np.int32), counts),
    }


@dataclass(frozen=True)
class Cloths:
    demands: NDArray[np.void]

    @classmethod
    def costliest_first(cls, demands: NDArray[np.void]) -> Self:
        """Started last, a costly cloth would leave the device waiting for it alone."""
        return cls(demands[np.argsort(-cls(demands).costs, kind="stable")])

    @property
    def particles(self) -> Counts:
        return self.demands["particles"]

    @property
    def costs(self) -> NDArray[np.float64]:
        return np.asarray(self.particles * self.demands["frequency"])

    def pick(self, which: NDArray[Any]) -> Self:
        return type(self)(self.demands[which])

    def local_bytes(self, residence: Any) -> Counts:
        """The part of the working state that is kept in a block's or a thread's own memory."""
        rest = motion_bytes(self.particles) + table_bytes(self.particles) * self.demands["self_collides"]
        return np.asarray(
            np.choose(residence, (0 * rest, self.particles * ROW_BYTES, self.particles * ROW_BYTES + rest))
        )


@dataclass(frozen=True)
class Crowd:
    """The cloths that collide with each other, and how."""

    demands: NDArray[np.void]
    distance: float
    stiffness: float
    iterations: int

    @property
    def vertices(self) -> int:
        return int(self.demands["vertices"].sum())


class Table:
    """One allocation, reused while it fits."""

    def __init__(self, device: Device, queue: Queue) -> None:
        self._device, self._queue = device, queue
        self._memory: Memory | None = None

    def _reserve(self, sizes: Mapping[str, int]) -> dict[str, int]:
        """The address of each part."""
        offsets, size = lay_out(sizes)
        if self._memory is None or not size <= self._memory.nbytes <= 2 * size:
            self.release()
            self._memory = self._device.allocate(size)
        return {name: self._memory.address + offset for name, offset in offsets.items()}

    def _stage(self, address: int, array: NDArray[Any]) -> None:
        assert self._memory is not None
        self._queue.stage(self._memory, array, address - self._memory.address)

    def _place(self, arrays: Mapping[str, NDArray[Any]], **room: int) -> dict[str, int]:
        """Stages `arrays`, sets more `room` aside, and returns the address of each."""
        addresses = self._reserve({name: array.nbytes for name, array in arrays.items()} | room)
        for name, array in arrays.items():
            self._stage(addresses[name], array)
        return addresses

    def release(self) -> None:
        if self._memory is not None:
            self._memory.close()
        self._memory = None


class JobTable(Table):
    count = address = extra_address = 0

    def fill(
        self,
        cloths: Cloths,
        members: Counts,
        residences: Counts,
        extra_bytes: int = 0,
        orders: Counts | int = 0,
        scratch_slots: int = 0,
    ) -> None:
        """Stages a job for each member of each cloth's team, and sets `extra_bytes` aside for the caller.

        The jobs take turns at `scratch_slots` sets of scratch memory, if that saves any.
        """
        sizes = {
            "scratch": aligned(
                cloths.local_bytes(Residence.EVERYTHING_LOCAL) - cloths.local_bytes(residences)
            ),
            "spare": aligned(cloths.demands["spare_rows"] * ROW_BYTES),
            "nearby": aligned(cloths.demands["nearby_bytes"]),
            "arrivals": np.where(members > 1, BARRIER_BYTES, 0),
        }
        jobs = np.zeros(members.sum(), CLOTH_JOB)
        totals = {name: int(size.sum()) for name, size in sizes.items()}
        scratch, spare = (int(sizes[name].max()) for name in ("scratch", "spare"))
        scratch_slots *= scratch_slots * (scratch + spare) < totals["scratch"] + totals["spare"]
        if scratch_slots:
            totals |= {"scratch": scratch_slots * (scratch + spare), "spare": 0}
        addresses = self._reserve(
            {"jobs": jobs.nbytes, **totals, "scratch_slots": 4 * scratch_slots, "extra": extra_bytes}
        )

        def starts(sizes: Counts) -> Counts:
            return np.repeat(np.cumsum(sizes) - sizes, members)

        for name, size in sizes.items():
            jobs[name] = addresses[name] + starts(size)
        if scratch_slots:
            jobs["scratch"], jobs["spare"] = addresses["scratch"], addresses["scratch"] + scratch
            jobs["scratch_slots"], jobs["scratch_slot_count"] = addresses["scratch_slots"], scratch_slots
            jobs["rows_per_slot"] = (scratch + spare) // ROW_BYTES
            self._stage(addresses["scratch_slots"], np.zeros(scratch_slots, np.int32))
        jobs["member"] = np.arange(len(jobs)) - starts(members)
        by_cloth = {
            "cloth": cloths.demands["record"],
            "full": cloths.demands["full"],
            "order": np.broadcast_to(orders, len(members)),
        }
        for name, values in {**by_cloth, "members": members, "residence": residences}.items():
            jobs[name] = np.repeat(values, members)
        self._stage(addresses["jobs"], jobs)
        self._stage(addresses["arrivals"], np.zeros(totals["arrivals"], np.uint8))
        self.count, self.address, self.extra_address = len(jobs), addresses["jobs"], addresses["extra"]


class CrowdTable(Table):
    def fill(self, crowd: Crowd, members: int, order: int = 0) -> NDArray[np.void]:
        """Stages the cloths that collide with each other, and returns their InterCollision."""
        count, record = crowd.vertices, np.zeros((), INTER_COLLISION)
        entries = entry_arrays(crowd.demands["record"], crowd.demands["vertices"])
        addresses = self._place(
            {**entries, "arrivals": np.zeros(BARRIER_BYTES, np.uint8)},
            rows=3 * ROW_BYTES * count,
            table=table_bytes(count),
        )
        for name, address in addresses.items():
            (record["entries"] if name in entries else record)[name] = address
        record["entries"]["count"], record["members"], record["order"] = count, members, order
        for name in ("distance", "stiffness", "iterations"):
            record[name] = getattr(crowd, name)
        return record

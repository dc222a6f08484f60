"""The tables that a launch works through, and their scratch memory."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treadle.base.structs import ALIGNMENT
from treadle.cloth.constants import MOTION_BYTES, ROW_BYTES
from treadle.cloth.launching.neighbours import table_bytes
from treadle.cloth.layout import BODY_DELTA, CLOTH_JOB, NEARBY_HEADER, Residence
from treadle.core.arena import Arena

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
        *((name, bool) for name in ("full", "self_collides", "meets_cloths", "scattered", "pushes_bodies")),
    ]
)


def aligned(sizes: Any) -> Any:
    return -(-sizes // ALIGNMENT) * ALIGNMENT


def motion_bytes(particles: Any) -> Any:
    """Of the velocities and the predictions."""
    return MOTION_BYTES * (particles + -particles % WARP_RUN)


def nearby_bytes(bodies: int, pushes_bodies: NDArray[np.bool_]) -> Any:
    """Of a cloth's NearbyBodies."""
    words = -(-bodies // 64)
    masks, deltas = 8 * (words + -(-words // 64)), pushes_bodies * bodies * BODY_DELTA.itemsize
    return (NEARBY_HEADER.itemsize + masks + deltas) * bool(bodies)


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
        positions = self.particles * ROW_BYTES
        return np.asarray(np.choose(residence, (0 * rest, positions, positions + rest)))


def stage_jobs(
    arena: Arena,
    cloths: Cloths,
    members: Counts,
    residences: Counts,
    orders: Counts | int = 0,
    slots: int = 0,
) -> int:
    """A job for each member of each cloth's team. Returns their address.

    The jobs take turns at `slots` sets of scratch memory, if that saves any.
    """
    sizes = {
        "scratch": aligned(cloths.local_bytes(Residence.EVERYTHING_LOCAL) - cloths.local_bytes(residences)),
        "spare": aligned(cloths.demands["spare_rows"] * ROW_BYTES),
        "nearby": aligned(cloths.demands["nearby_bytes"]),
        "arrivals": np.where(members > 1, BARRIER_BYTES, 0),
    }
    jobs = np.zeros(members.sum(), CLOTH_JOB)
    totals = {name: int(size.sum()) for name, size in sizes.items()}
    scratch, spare = (int(sizes[name].max()) for name in ("scratch", "spare"))
    slots *= slots * (scratch + spare) < totals["scratch"] + totals["spare"]
    if slots:
        totals |= {"scratch": slots * (scratch + spare), "spare": 0}
    addresses = arena.reserve({"jobs": jobs.nbytes, **totals, "slots": 4 * slots})

    def starts(sizes: Counts) -> Counts:
        return np.repeat(np.cumsum(sizes) - sizes, members)

    for name, size in sizes.items():
        jobs[name] = addresses[name] + starts(size)
    if slots:
        jobs["scratch"], jobs["spare"] = addresses["scratch"], addresses["scratch"] + scratch
        jobs["scratch_slots"], jobs["scratch_slot_count"] = addresses["slots"], slots
        jobs["rows_per_slot"] = (scratch + spare) // ROW_BYTES
        arena.stage(addresses["slots"], np.zeros(slots, np.int32))
    jobs["member"] = np.arange(len(jobs)) - starts(members)
    by_cloth = {"cloth": cloths.demands["record"], "full": cloths.demands["full"], "order": orders}
    for name, values in {**by_cloth, "members": members, "residence": residences}.items():
        jobs[name] = np.repeat(np.broadcast_to(values, len(members)), members)
    arena.stage(addresses["jobs"], jobs)
    arena.stage(addresses["arrivals"], np.zeros(totals["arrivals"], np.uint8))
    return addresses["jobs"]

"""The tables that a launch works through, and their scratch memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Mask
from treadle.base.structs import ALIGNMENT, lay_out
from treadle.cloth.constants import MOTION_BYTES, ROW_BYTES
from treadle.cloth.launching.neighbours import table_bytes
from treadle.cloth.layout import (
    BODY_DELTA,
    CLOTH_JOB,
    DELTA_POOL,
    NEAR_COLLIDERS,
    NEARBY_HEADER,
    NEARBY_WORD,
    OWN_DELTAS,
    Residence,
)
from treadle.core.arena import Arena

Counts = NDArray[np.int64]

WARP_RUN = 32  # Columns::kWarpRun
BARRIER_BYTES = 128  # a cache line for each team's counter
TILE_ROWS = np.array([3, 6])  # for each particle: BasicTiles, FullTiles
IN_SLOTS = ("scratch", "spare", "homes")

# What a cloth asks of a launch.
DEMANDS = np.dtype(
    [
        *((name, np.int64) for name in ("record", "particles", "vertices", "bodies")),
        ("staged", np.int64),  # the record, but for a cloth that can tear, whose own is made from this
        ("tearing", np.int64),  # its TearRecord, or zero
        ("triangles", np.int64),  # if a feature works on them
        ("clusters", np.int64),  # if it has surface contact
        ("paths", np.int64),  # for each particle, in StoredHomes
        ("body_bytes", np.int64),  # of its skin's PosedBody
        *((name, np.int64) for name in ("tiles", "tile_rows", "tile_resident_bytes")),
        ("frequency", np.float64),
        ("on_host", bool),
        ("fabric", np.int64),  # the same number for cloths that share one
        *((name, bool) for name in ("full", "self_collides", "meets_cloths", "pushes_bodies", "is_attached")),
        ("has_gas", bool),
    ]
)


def aligned(sizes: Any) -> Any:
    return -(-sizes // ALIGNMENT) * ALIGNMENT


def motion_bytes(particles: Any) -> Any:
    """Of the velocities and the predictions."""
    return MOTION_BYTES * (particles + -particles % WARP_RUN)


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

    @cached_property
    def costs(self) -> NDArray[np.float64]:
        return np.asarray(self.particles * self.demands["frequency"])

    def pick(self, which: NDArray[Any]) -> Self:
        return type(self)(self.demands[which])

    def local_bytes(self, residence: Any) -> Counts:
        """The part of the working state that is kept in a block's or a thread's own memory."""
        positions, rest = self._working_bytes
        has_positions, has_all = residence != Residence.NOTHING_LOCAL, residence == Residence.EVERYTHING_LOCAL
        return np.asarray(positions * has_positions + rest * has_all)

    @cached_property
    def _working_bytes(self) -> tuple[Counts, Counts]:
        table = table_bytes(self.particles, self.demands["on_host"]) * self.demands["self_collides"]
        return self.particles * ROW_BYTES, motion_bytes(self.particles) + table

    @cached_property
    def spare_bytes(self) -> Counts:
        triangles = self.demands["triangles"]
        velocities = self.particles * self.demands["on_host"]
        by_face = (triangles + 1 + velocities) * (triangles > 0)  # a zero follows the triangles' forces
        return np.asarray(ROW_BYTES * np.maximum(by_face, self.particles * self.demands["self_collides"]))

    @property
    def homes_bytes(self) -> Counts:
        return np.asarray(2 * ROW_BYTES * self.demands["paths"] * self.particles + self.demands["body_bytes"])

    @property
    def nearby_bytes(self) -> Counts:
        """Of a NearbyBodies."""
        bodies = self.demands["bodies"]
        words = -(-bodies // 64)
        deltas = self.demands["pushes_bodies"] * np.minimum(bodies, OWN_DELTAS) * BODY_DELTA.itemsize
        marks = 8 * -(-words // 64) + NEARBY_WORD.itemsize * words
        return np.asarray((NEARBY_HEADER.itemsize + marks + deltas) * (bodies > 0))

    @property
    def may_need_pool(self) -> Mask:
        """Whether each could push more bodies than it has deltas of its own for."""
        return np.asarray(self.demands["pushes_bodies"] & (self.demands["bodies"] > OWN_DELTAS))


@dataclass(frozen=True)
class Placement:
    """Who runs each cloth, and where its working memory is."""

    members: Counts
    residences: Counts
    local_spare: Counts | int = 0  # the byte of local memory at which it starts, or zero
    local_homes: Counts | int = 0
    scratch_slots: int = 0  # how many jobs run at once, where they may take turns at their scratch memory
    in_tiles: bool = False


def stage_delta_pool(arena: Arena, cloths: Cloths, processors: int) -> int:
    """Returns the address of a DeltaPool with a slot for each processor, at most."""
    count, bodies = min(processors, int(cloths.may_need_pool.sum())), int(cloths.demands["bodies"].max())
    sizes = {"pool": DELTA_POOL.itemsize, "locks": 4 * count, "deltas": count * bodies * BODY_DELTA.itemsize}
    at = arena.reserve(sizes)
    arena.stage(at["pool"], np.array([(at["deltas"], at["locks"], count, bodies)], DELTA_POOL))
    arena.stage(at["locks"], np.zeros(count, np.int32))
    return at["pool"]


def _memory_sizes(cloths: Cloths, placement: Placement) -> dict[str, Counts]:
    """Of the memory that each of a job's pointers leads to."""
    full, tiled = cloths.demands["full"], (cloths.demands["tiles"] > 0) & placement.in_tiles
    sizes = {
        "scratch": cloths.local_bytes(Residence.EVERYTHING_LOCAL) - cloths.local_bytes(placement.residences),
        "spare": cloths.spare_bytes * np.equal(placement.local_spare, 0),
        "homes": cloths.homes_bytes * np.equal(placement.local_homes, 0),
        "tile_rows": ROW_BYTES * TILE_ROWS[full.astype(int)] * cloths.particles * tiled,
        "nearby": cloths.nearby_bytes,
        "near_colliders": NEAR_COLLIDERS.itemsize * full,
        "arrivals": BARRIER_BYTES * (placement.members > 1),
    }
    return {name: aligned(size) for name, size in sizes.items()}


def stage_jobs(arena: Arena, cloths: Cloths, placement: Placement, delta_pool: int) -> int:
    """A job for each member of each cloth's team. Returns their address."""
    members, sizes = placement.members, _memory_sizes(cloths, placement)
    jobs = np.zeros(members.sum(), CLOTH_JOB)
    totals = {name: int(size.sum()) for name, size in sizes.items()}
    in_slot, slot_bytes = lay_out({name: int(sizes[name].max()) for name in IN_SLOTS})
    slots = placement.scratch_slots
    slots *= slots * slot_bytes < sum(totals[name] for name in IN_SLOTS)
    if slots:
        totals |= dict.fromkeys(IN_SLOTS, 0)
    addresses = arena.reserve(
        {"jobs": jobs.nbytes, **totals, "locks": 4 * slots, "slots": slots * slot_bytes}
    )

    def starts(sizes: Counts) -> Counts:
        return np.repeat(np.cumsum(sizes) - sizes, members)

    for name, size in sizes.items():
        is_shared = slots and name in IN_SLOTS
        jobs[name] = addresses["slots"] + in_slot[name] if is_shared else addresses[name] + starts(size)
    if slots:
        jobs["scratch_slots"], jobs["scratch_slot_count"] = addresses["locks"], slots
        jobs["rows_per_slot"] = slot_bytes // ROW_BYTES
        arena.stage(addresses["locks"], np.zeros(slots, np.int32))
    jobs["member"], jobs["delta_pool"] = np.arange(len(jobs)) - starts(members), delta_pool
    by_cloth = {
        "cloth": cloths.demands["record"],
        "full": cloths.demands["full"],
        "members": members,
        "residence": placement.residences,
        "local_spare": placement.local_spare // ROW_BYTES,
        "local_homes": placement.local_homes // ROW_BYTES,
    }
    for name, values in by_cloth.items():
        jobs[name] = np.repeat(np.broadcast_to(values, len(members)), members)
    arena.stage(addresses["jobs"], jobs)
    arena.stage(addresses["arrivals"], np.zeros(totals["arrivals"], np.uint8))
    return addresses["jobs"]

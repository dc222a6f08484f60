"""Chooses the GPU's launch shapes from the cloths and from what the device and the kernels allow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.jobs import Cloths, Counts
from treadle.cloth.layout import Residence

WARP = 32
BLOCK_SIZES = (64, 128, 256, 512, 1024)
LEAST_PARTICLES_PER_BLOCK = 256  # of a team
TEAM_BLOCK = 640  # kTeamBlock

# The model that ranks shapes. Its unit is one pass of a block over a colour in shared memory.
PASS_TIMES = np.array([3.0, 1.3, 1.0])  # by residence
BARRIER_TIME = 0.5


@dataclass(frozen=True)
class Capacity:
    multiprocessors: int
    team_blocks: int  # how many blocks a cooperative launch may have; 0 if the device has none
    resident_blocks: Mapping[int, int]  # on one multiprocessor, by block size, shared memory aside
    shared_bytes: Mapping[int, int]  # for each block, by the number on one multiprocessor

    @property
    def most_rows(self) -> int:
        """How many particles one block can hold."""
        return self.shared_bytes[1] // ROW_BYTES


@dataclass(frozen=True)
class Shape:
    block: int
    shared_bytes: int
    members: Counts
    residences: Counts
    scratch_slots: int = 0  # how many blocks run at once, where jobs may take turns at their scratch memory


def needs_team(cloths: Cloths, capacity: Capacity) -> NDArray[np.bool_]:
    """Cloths too large for one block's shared memory, unless there are enough of them to fill the device."""
    large: NDArray[np.bool_] = cloths.particles > capacity.most_rows
    return large & (np.cumsum(large) <= capacity.team_blocks // 2)


def team_shape(cloths: Cloths, capacity: Capacity) -> Shape:
    """Shares the blocks out by cost."""
    spare, tiles = capacity.team_blocks - len(cloths.costs), cloths.demands["tiles"]
    members = 1 + (spare * (cloths.costs / cloths.costs.sum()) + 1e-6).astype(np.int64)
    members = np.minimum(members, np.where(tiles, tiles, -(-cloths.particles // LEAST_PARTICLES_PER_BLOCK)))
    rows = cloths.demands["tile_rows"]
    warps = int(np.ceil(np.maximum(cloths.particles / members, rows / 3).max() / WARP))
    whole = cloths.demands["tile_resident_bytes"]
    shared_bytes = int(np.where(whole <= capacity.shared_bytes[1], whole, rows * ROW_BYTES).max())
    residences = np.full(len(members), Residence.NOTHING_LOCAL)
    return Shape(min(warps * WARP, TEAM_BLOCK), shared_bytes, members, residences)


def block_shape(cloths: Cloths, capacity: Capacity) -> Shape:
    """A block for each cloth. Smaller blocks idle less, but leave each cloth less shared memory."""
    options = [_try_block(cloths, capacity, block) for block in BLOCK_SIZES]
    return min(options, key=lambda option: option[0])[1]


def _try_block(cloths: Cloths, capacity: Capacity, block: int) -> tuple[float, Shape]:
    particles = cloths.particles
    resident = min(capacity.resident_blocks[block], -(-len(particles) // capacity.multiprocessors))
    residences = np.full(len(particles), Residence.NOTHING_LOCAL)
    for residence in (Residence.POSITIONS_LOCAL, Residence.EVERYTHING_LOCAL):
        residences[cloths.local_bytes(residence) <= capacity.shared_bytes[resident]] = residence

    passes = np.ceil(particles / 2 / block)  # a colour has a link for every two particles
    times = cloths.costs / particles * (passes * PASS_TIMES[residences] + BARRIER_TIME)
    duration = max(times.max(), times.sum() / (resident * capacity.multiprocessors))
    shared_bytes = int(cloths.local_bytes(residences).max())
    members, slots = np.ones(len(particles), np.int64), resident * capacity.multiprocessors
    return duration, Shape(block, shared_bytes, members, residences, slots)

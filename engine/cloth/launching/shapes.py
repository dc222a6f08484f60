"""Chooses the GPU's launch shapes from the cloths and from what the device and the kernels allow."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.jobs import Cloths, Counts, Placement, aligned
from treadle.cloth.layout import Residence

WARP = 32
BLOCK_SIZES = (64, 128, 256, 512, 1024)
LEAST_PARTICLES_PER_BLOCK = 256  # of a team
TEAM_BLOCK = 640  # kTeamBlock

# The model that ranks shapes. Its unit is one pass of a block over a colour in shared memory.
PASS_TIMES = np.array([3.0, 1.3, 1.0])  # by residence
BARRIER_TIME = 0.5
GLOBAL_SPARE_TIME = 1.2  # a factor, when the triangles' forces are not in shared memory

# The model that picks the cloths to spread over teams, in microseconds on an H100.
BLOCK_SUBSTEP, TEAM_SUBSTEP, TILE_SUBSTEP = 1.5, 2.0, 3.0
PARTICLE_SUBSTEP = 3.2 / 1024
TEAM_FRAME = 5.0
FULL_FACTOR, SELF_COLLIDING_FACTOR = 1.8, 1.6
SHARING_FACTOR = 0.55  # blocks on one multiprocessor hide each other's waits
HALO_WIDTH = 9  # particles, on both sides together
FRAME_RATE = 60
MOST_SPLITS_TO_TRY = 6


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
    placement: Placement


def needs_team(cloths: Cloths, capacity: Capacity) -> NDArray[np.bool_]:
    """Cloths too large for one block's shared memory, and others with tiles if that shortens the frame.

    Without tiles, a team gains nothing once there are enough such cloths to fill the device.
    """
    large, tiled = cloths.particles > capacity.most_rows, cloths.demands["tiles"] > 0
    needed = large & (tiled | (np.cumsum(large) <= capacity.team_blocks // 2))
    optional = np.flatnonzero(tiled & ~large)[: max(0, capacity.team_blocks // 2 - needed.sum())]
    if not len(optional):
        return np.asarray(needed)
    ends = np.flatnonzero(np.diff(cloths.costs[optional], append=0)) + 1  # like cloths stay together
    splits = [needed.copy() for _ in range(1 + min(len(ends), MOST_SPLITS_TO_TRY))]
    for split, end in zip(splits[1:], [*ends[: len(splits) - 2], ends[-1]], strict=True):
        split[optional[:end]] = True
    return min(
        splits,
        key=lambda split: (
            _team_time(cloths.pick(split), capacity) + _block_time(cloths.pick(~split), capacity)
        ),
    )


def _substep_weights(cloths: Cloths) -> NDArray[np.float64]:
    """The substeps of a frame, times what its features add to each."""
    demands = cloths.demands
    factors = FULL_FACTOR ** demands["full"] * SELF_COLLIDING_FACTOR ** demands["self_collides"]
    return np.asarray(demands["frequency"] / FRAME_RATE * factors)


def _block_time(cloths: Cloths, capacity: Capacity) -> float:
    times = _substep_weights(cloths) * (BLOCK_SUBSTEP + PARTICLE_SUBSTEP * cloths.particles)
    return float(max(times.max(initial=0), SHARING_FACTOR * times.sum() / capacity.multiprocessors))


def _team_time(cloths: Cloths, capacity: Capacity) -> float:
    if not len(cloths.demands):
        return 0.0
    members = _team_members(cloths, capacity)
    tiles = np.maximum(cloths.demands["tiles"], members)
    rows = (np.sqrt(cloths.particles / tiles) + HALO_WIDTH) ** 2
    substep = TEAM_SUBSTEP + np.ceil(tiles / members) * (TILE_SUBSTEP + PARTICLE_SUBSTEP * rows)
    return float(TEAM_FRAME + (_substep_weights(cloths) * substep).max())


def team_launches(cloths: Cloths, capacity: Capacity) -> list[Cloths]:
    """If they are many, those with less than two blocks' share of the work get a launch of their own."""
    if len(cloths.demands) <= capacity.team_blocks // 2:
        return [cloths]
    is_alone = capacity.team_blocks * cloths.costs < 2 * cloths.costs.sum()
    return [cloths.pick(~is_alone), cloths.pick(is_alone)]


def _team_members(cloths: Cloths, capacity: Capacity) -> Counts:
    """Shares the blocks out by cost."""
    spare, tiles = max(0, capacity.team_blocks - len(cloths.costs)), cloths.demands["tiles"]
    members = 1 + (spare * (cloths.costs / cloths.costs.sum()) + 1e-6).astype(np.int64)
    return np.asarray(
        np.minimum(members, np.where(tiles, tiles, -(-cloths.particles // LEAST_PARTICLES_PER_BLOCK)))
    )


def team_shape(cloths: Cloths, capacity: Capacity) -> Shape:
    members, rows = _team_members(cloths, capacity), cloths.demands["tile_rows"]
    warps = int(np.ceil(np.maximum(cloths.particles / members, rows / 2).max() / WARP))
    whole = cloths.demands["tile_resident_bytes"]
    shared_bytes = int(np.where(whole <= capacity.shared_bytes[1], whole, rows * ROW_BYTES).max())
    residences = np.full(len(members), Residence.NOTHING_LOCAL)
    return Shape(min(warps * WARP, TEAM_BLOCK), shared_bytes, Placement(members, residences, in_tiles=True))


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

    state = aligned(cloths.local_bytes(residences))
    has_spare = cloths.spare_bytes > 0
    spare_fits = (
        has_spare
        & (residences == Residence.EVERYTHING_LOCAL)
        & (state + cloths.spare_bytes <= capacity.shared_bytes[resident])
    )

    passes = np.ceil(particles / 2 / block)  # a colour has a link for every two particles
    times = cloths.costs / particles * (passes * PASS_TIMES[residences] + BARRIER_TIME)
    times *= GLOBAL_SPARE_TIME ** (has_spare & ~spare_fits)
    duration = max(times.max(), times.sum() / (resident * capacity.multiprocessors))
    shared_bytes = int(np.where(spare_fits, state + cloths.spare_bytes, cloths.local_bytes(residences)).max())
    members, slots = np.ones(len(particles), np.int64), resident * capacity.multiprocessors
    return duration, Shape(
        block, shared_bytes, Placement(members, residences, state * spare_fits, scratch_slots=slots)
    )

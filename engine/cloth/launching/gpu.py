"""Cloths on the GPU: one launch with a block for each small cloth, and one with a team for each large one."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treadle.cloth.launching.colliding import Colliding
from treadle.cloth.launching.jobs import Cloths, stage_delta_pool, stage_jobs
from treadle.cloth.launching.shapes import (
    BLOCK_SIZES,
    Capacity,
    Shape,
    block_shape,
    needs_team,
    team_launches,
    team_shape,
)
from treadle.cloth.launching.surfaces import record_on_gpu
from treadle.cloth.layout import FRAME_INPUT
from treadle.core.arena import Arenas
from treadle.device.interface import Team

LEAST_PARTICLES_TO_SPREAD, LEAST_BLOCKS_TO_SPREAD = 2000, 4  # of a cloth that fits in one block
MOST_POOL_SLOTS = 64  # each has room for every body; a cloth that finds none free waits
SHARED_GRANULE = 256  # shared memory is handed out in pieces that divide this

_CAPACITIES: WeakKeyDictionary[object, list[Capacity]] = WeakKeyDictionary()


def _kernel_name(is_large: bool, is_full: bool) -> str:
    return f"simulate_{'large' if is_large else 'small'}_{'full_' * is_full}cloths"


def _capacities(kernels: Any) -> list[Capacity]:
    """Of the basic path and of the full one."""
    if kernels not in _CAPACITIES:
        _CAPACITIES[kernels] = [_measure_capacity(kernels, is_full) for is_full in (False, True)]
    return _CAPACITIES[kernels]


def _measure_capacity(kernels: Any, is_full: bool) -> Capacity:
    limits = kernels.limits
    small, large = (kernels.by_name[_kernel_name(size, is_full)] for size in (False, True))
    resident = {block: small.blocks_per_multiprocessor(block, 0) for block in BLOCK_SIZES}

    def shared_bytes(blocks: int) -> int:
        share = limits.shared_bytes_per_multiprocessor // blocks // SHARED_GRANULE * SHARED_GRANULE
        usable = min(share - limits.reserved_shared_bytes_per_block, limits.shared_bytes_per_block)
        return int(usable - max(kernel.attributes.static_shared_bytes for kernel in (small, large)))

    return Capacity(
        multiprocessors=limits.multiprocessors,
        team_blocks=limits.multiprocessors if limits.cooperative_launch else 0,
        resident_blocks=resident,
        shared_bytes={blocks: shared_bytes(blocks) for blocks in range(1, max(resident.values()) + 1)},
    )


def tile_room(kernels: Any, particles: int, cloths: int) -> tuple[int, int] | None:
    """If these cloths are better solved in tiles: the blocks for each, and the rows that one holds."""
    capacity = min(_capacities(kernels), key=lambda each: each.most_rows)
    blocks = capacity.team_blocks // cloths
    if particles <= capacity.most_rows and (
        particles < LEAST_PARTICLES_TO_SPREAD or blocks < LEAST_BLOCKS_TO_SPREAD
    ):
        return None
    return max(1, blocks), capacity.most_rows


record_surfaces = record_on_gpu


def record(program: Any, kernels: Any, arenas: Arenas, cloths: Cloths, colliding: Colliding | None) -> None:
    pool = stage_delta_pool(arenas["deltas"], cloths, min(kernels.processors, MOST_POOL_SLOTS))

    def launch(name: str, number: int, picked: Cloths, shape: Shape) -> None:
        members = shape.placement.members
        jobs = stage_jobs(arenas[name, number], picked, shape.placement, pool)
        team = Team(int(members.sum()), shape.block, shape.shared_bytes, bool(members.max() > 1))
        program.launch(name, team, np.uint64(jobs), FRAME_INPUT)

    for is_full, capacity in enumerate(_capacities(kernels)):
        picked = cloths.pick(cloths.demands["full"] == is_full)
        is_large = needs_team(picked, capacity)
        for number, teams in enumerate(team_launches(picked.pick(is_large), capacity)):
            if len(teams.demands):
                launch(_kernel_name(True, bool(is_full)), number, teams, team_shape(teams, capacity))
        if len((small := picked.pick(~is_large)).demands):
            launch(_kernel_name(False, bool(is_full)), 0, small, block_shape(small, capacity))
    if colliding is not None:
        colliding.record_on_gpu(program, kernels, arenas["colliding"])

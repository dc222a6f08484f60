"""Cloths on the GPU: one launch with a block for each small cloth, and one with a team for each large one."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.hints import Records
from treadle.cloth.launching import shapes
from treadle.cloth.launching.colliding import Colliding, entry_arrays, stage_colliding
from treadle.cloth.launching.jobs import Cloths, Counts, stage_delta_pool, stage_jobs
from treadle.cloth.launching.shapes import (
    BLOCK_SIZES,
    Capacity,
    Shape,
    block_shape,
    needs_team,
    team_launches,
    team_shape,
)
from treadle.cloth.layout import FRAME_INPUT, ORDER_REQUEST
from treadle.core.arena import Arena, Arenas
from treadle.device.interface import Team

# Sorting saves less than it takes for fewer, and for meshes that are in a good order already.
LEAST_POINTS_TO_SORT = 1 << 18
CURVE_BITS, KEYING_BLOCK, INDEX_BYTES = 24, 256, 4
LEAST_PARTICLES_TO_SPREAD, LEAST_BLOCKS_TO_SPREAD = 2000, 4  # of a cloth that fits in one block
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


def record(program: Any, kernels: Any, arenas: Arenas, cloths: Cloths, colliding: Colliding | None) -> None:
    pool = stage_delta_pool(arenas["deltas"], cloths, kernels.processors)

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
        team, order = shapes.inter_collision_team(colliding.vertices, _capacities(kernels)[True]), 0
        if _is_worth_sorting(demands := colliding.demands, "vertices"):
            order = _record_sort(program, arenas["order"], demands, "vertices", colliding.distance)[0]
        staged = stage_colliding(arenas["colliding"], colliding, team.members, order)
        program.launch("separate_cloths", team, staged, FRAME_INPUT)


def _is_worth_sorting(demands: Records, points: str) -> bool:
    return bool(demands[points][demands["scattered"]].sum() >= LEAST_POINTS_TO_SORT)


def _record_sort(program: Any, arena: Arena, demands: Records, points: str, distance: float = 0.0) -> Counts:
    """Of the "particles" or "vertices" by place, which changes no result. With no `distance`, cloth by cloth.

    Returns the address of each cloth's part of the order.
    """
    counts, request = demands[points], np.zeros((), ORDER_REQUEST)
    total = int(counts.sum())
    keys, order = (arena.device.allocate(INDEX_BYTES * total) for _ in range(2))  # the program keeps them
    for name, address in arena.place(entry_arrays(demands["record"], counts)).items():
        request["entries"][name] = address
    request["entries"]["count"], request["distance"] = total, distance
    request["keys"], request["order"] = keys.address, order.address
    program.launch(f"key_{points}", Team.covering(total, KEYING_BLOCK), request, FRAME_INPUT)
    owner_bits = 0 if distance else (len(counts) - 1).bit_length()
    program.sort(keys, order, total, np.uint32, CURVE_BITS + owner_bits)
    return np.asarray(order.address + INDEX_BYTES * (np.cumsum(counts) - counts))

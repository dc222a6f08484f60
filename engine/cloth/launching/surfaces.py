"""The one launch for all the cloths that have surface contact."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth import layout
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.jobs import BARRIER_BYTES, Cloths, Placement, stage_delta_pool, stage_jobs
from treadle.cloth.layout import FRAME_INPUT, SPARE_BOXES_PER_CLOTH, SURFACE_LAUNCH, ListKind, Residence
from treadle.core.arena import Arenas
from treadle.device.interface import Program, Team

# Particles for each worker: of an island, and of one cloth's own stages.
LEAST_PER_THREAD, LEAST_PER_BLOCK = (512, 4096), (16, 64)
INDEX_BYTES = 4

# Each list's items, and how many of them it has room for, for each pair of features.
LISTS = {
    "cluster_pairs": (layout.LINK, 1 / 8),
    "point_pairs": (layout.FEATURE_PAIR, 1 / 4),
    "edge_pairs": (layout.FEATURE_PAIR, 3 / 4),
    "knots": (layout.KNOT, 1 / 16),
    "near_obstacles": (layout.OBSTACLE_PAIR, 1 / 8),
    "obstacle_pairs": (layout.OBSTACLE_PAIR, 1 / 2),
    "contacts": (layout.SURFACE_CONTACT, 1 / 4),
}
# Pairs of features for each particle: as many as fit in a budget for the world, within limits. It depends on
# nothing but the cloths, so that a frame which runs out of room still repeats.
PAIRS_IN_ALL, LEAST_PAIRS, MOST_PAIRS = 2**22, 48, 768


def record_on_cpu(program: Program, kernels: Any, arenas: Arenas, cloths: Cloths) -> None:
    cloths.demands["on_host"] = True
    workers = int(np.clip(cloths.particles.sum() // LEAST_PER_THREAD[0], 1, kernels.processors))
    launch = _stage(arenas, cloths, workers, LEAST_PER_THREAD)
    team = Team(workers, is_cooperative=workers > 1)
    program.launch(f"surface_cloths_{kernels.instruction_set}", team, launch, FRAME_INPUT)


def record_on_gpu(program: Program, kernels: Any, arenas: Arenas, cloths: Cloths) -> None:
    most = kernels.limits.multiprocessors if kernels.limits.cooperative_launch else 1
    workers = int(np.clip(cloths.particles.sum() // LEAST_PER_BLOCK[0], 1, most))
    launch = _stage(arenas, cloths, workers, LEAST_PER_BLOCK)
    wanted = max(ROW_BYTES * cloths.particles.max(), cloths.demands["tile_resident_bytes"].max())
    shared_bytes = int(min(wanted, ROW_BYTES * layout.SURFACE_BLOCK_ROWS))
    team = Team(workers, layout.SURFACE_BLOCK, shared_bytes, workers > 1)
    program.launch("simulate_surface_cloths", team, launch, FRAME_INPUT)


def _stage(arenas: Arenas, cloths: Cloths, workers: int, least: tuple[int, int]) -> NDArray[np.void]:
    """Returns their SurfaceLaunch."""
    count, particles, clusters = (
        len(cloths.demands),
        int(cloths.particles.sum()),
        int(cloths.demands["clusters"].sum()),
    )
    launch = np.zeros((), SURFACE_LAUNCH)
    pairs = np.clip(PAIRS_IN_ALL // particles, LEAST_PAIRS, MOST_PAIRS)
    arrays = {
        "movers": particles * layout.MOVER.itemsize,
        "pushes": particles * layout.PUSH_SUMS.itemsize,
        "courses": particles * layout.COURSE.itemsize,
        "parents": particles * INDEX_BYTES,
        "clusters": clusters * layout.CLUSTER.itemsize,
        "tree": 2 * ROW_BYTES * (2 * clusters + SPARE_BOXES_PER_CLOTH * count),
    }
    for name, (item, share) in LISTS.items():
        room = launch["arrays"]["room"][ListKind[name.upper()]] = min(int(pairs * share), 2**30 // particles)
        arrays[name] = particles * room * item.itemsize
    by_job = {
        "members": layout.SURFACE_MEMBER.itemsize,
        "islands": layout.ISLAND.itemsize,
        "roots": INDEX_BYTES,
        "order": INDEX_BYTES,
    }
    room_by_job = {name: size * count for name, size in by_job.items()}
    places = arenas["surfaces"].place(
        {"arrivals": np.zeros(BARRIER_BYTES, np.uint8)}, **arrays, **room_by_job
    )
    for name, address in places.items():
        (launch["arrays"] if name in arrays else launch)[name] = address
    # A worker holds the deltas of all its cloths at once, so none may wait for a slot.
    pool = stage_delta_pool(arenas["surface deltas"], cloths, count)
    placement = Placement(np.ones(count, np.int64), np.full(count, Residence.NOTHING_LOCAL), in_tiles=True)
    launch["jobs"], launch["count"] = stage_jobs(arenas["surface jobs"], cloths, placement, pool), count
    launch["workers"], (launch["least_per_worker"], launch["least_per_crew_worker"]) = workers, least
    return launch

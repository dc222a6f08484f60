"""Cloths on CPU threads: one for a bundle of small cloths, a team for a cloth that would hold up the rest."""

from typing import Any

import numpy as np

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.bundles import LANES, bundle_sizes, by_fabric, plan_bundles, scratch_slot_bytes
from treadle.cloth.launching.colliding import Colliding
from treadle.cloth.launching.jobs import Cloths, Counts, Placement, aligned, stage_delta_pool, stage_jobs
from treadle.cloth.launching.surfaces import record_on_cpu
from treadle.cloth.layout import FRAME_INPUT, Residence
from treadle.core.arena import Arenas
from treadle.device.interface import Program, Team

LEAST_PARTICLES_PER_THREAD = 4096  # below this, the barriers cost more than the thread brings


def team_sizes(cloths: Cloths, threads: int) -> Counts:
    fair_share = np.rint(threads * cloths.costs / cloths.costs.sum()).astype(np.int64)
    sizes: Counts = np.maximum(1, np.minimum(fair_share, cloths.particles // LEAST_PARTICLES_PER_THREAD))
    return sizes


def tile_room(kernels: Any, particles: int, cloths: int) -> None:
    """Threads share their memory, so they need no tiles."""


record_surfaces = record_on_cpu


def record(
    program: Program, kernels: Any, arenas: Arenas, cloths: Cloths, colliding: Colliding | None
) -> None:
    cloths.demands["on_host"] = True
    cloths, threads, lanes = by_fabric(cloths), kernels.processors, LANES[kernels.instruction_set]
    members = team_sizes(cloths, threads)
    is_alone = members == 1
    residences = np.where(is_alone, Residence.EVERYTHING_LOCAL, Residence.NOTHING_LOCAL)
    spare = aligned(cloths.local_bytes(residences))
    homes = spare + aligned(cloths.spare_bytes) * is_alone
    sizes = bundle_sizes(cloths, threads, lanes)
    bundles = plan_bundles(cloths, sizes, members, homes + cloths.homes_bytes * is_alone)
    slot_bytes = scratch_slot_bytes(cloths, sizes, bundles, lanes)
    pool = stage_delta_pool(arenas["deltas"], cloths, threads)
    jobs = stage_jobs(arenas["jobs"], cloths, Placement(members, residences, spare, homes), pool)
    places = arenas["bundles"].place({"bundles": bundles}, local=min(threads, len(bundles)) * slot_bytes)
    fields = np.array([jobs, places["bundles"], places["local"], slot_bytes // ROW_BYTES], np.uint64)
    team = Team(len(bundles), is_cooperative=bool(members.max() > 1))
    program.launch(f"cloth_{kernels.instruction_set}", team, fields, FRAME_INPUT)  # a HostClothLaunch
    if colliding is not None:
        colliding.record_on_cpu(program, kernels, arenas["colliding"])

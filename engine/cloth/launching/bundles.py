"""Which cloths one CPU thread takes together, so that each can have a SIMD lane."""

import heapq
import math

import numpy as np
from numpy.typing import NDArray

from treadle.base.structs import ALIGNMENT
from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.launching.jobs import Cloths, Counts, aligned, motion_bytes
from treadle.cloth.layout import HOST_BUNDLE

LANES = {"avx512": 16, "avx2": 8, "simd128": 4, "scalar": 1}
MOST_PARTICLES_TO_BUNDLE = 8000  # a thread then needs up to 20 MB. No cloth so small has a team


def by_fabric(cloths: Cloths) -> Cloths:
    """Cloths that are alike become neighbours."""
    return cloths.pick(np.lexsort((-cloths.costs, cloths.demands["full"], _kinds(cloths))))


def _kinds(cloths: Cloths) -> Counts:
    """A thread holds only one slot of the DeltaPool, so a cloth that may need one is like no other."""
    return np.where(cloths.may_need_pool, -cloths.demands["record"], cloths.demands["fabric"])


def bundle_sizes(cloths: Cloths, threads: int, lanes: int) -> Counts:
    """At the first cloth of each bundle, its size, and zero at the others. `cloths` are `by_fabric`.

    No bundle takes a thread past its share of the work. The cloths that are left go alone, and fill the gaps.
    """
    costs, least = cloths.costs, max(2, min(lanes, LANES["avx2"]) // 2)  # AVX-512 hands few cloths to AVX2
    sizes, loads, fair_share = np.ones(len(costs), np.int64), [0.0] * threads, costs.sum() / threads
    _, firsts, counts = np.unique(_kinds(cloths), return_index=True, return_counts=True)
    wanted = (counts >= least) & (cloths.particles[firsts] <= MOST_PARTICLES_TO_BUNDLE)
    for first, end in zip(firsts[wanted].tolist(), (firsts + counts)[wanted].tolist(), strict=True):
        while first < end:
            size = min(lanes, end - first, math.ceil((fair_share - loads[0]) / costs[first] - 0.01))
            if size < least:
                break
            sizes[first], sizes[first + 1 : first + size] = size, 0
            heapq.heapreplace(loads, loads[0] + size * costs[first])
            first += size
    return sizes


def plan_bundles(cloths: Cloths, sizes: Counts, members: Counts, local_bytes: Counts) -> NDArray[np.void]:
    """The HostBundles, in the order of starting. Each member of a team is one."""
    firsts = np.flatnonzero(sizes)
    copies = members[firsts]
    bundles = np.zeros(copies.sum(), HOST_BUNDLE)
    bundles["jobs"] = np.repeat(sizes[firsts], copies)
    bundles["first_job"] = np.cumsum(bundles["jobs"]) - bundles["jobs"]
    # The extra keeps the same particle of each cloth out of the same set of the cache.
    cloth_bytes = aligned(np.maximum.reduceat(local_bytes, firsts)) + ALIGNMENT
    bundles["rows_per_cloth"] = np.repeat(cloth_bytes // ROW_BYTES, copies)
    # Teams go first, or their members would wait for each other's bundles.
    costs = np.where(copies > 1, np.inf, np.add.reduceat(cloths.costs, firsts))
    return bundles[np.argsort(-np.repeat(costs, copies), kind="stable")]


def scratch_slot_bytes(cloths: Cloths, sizes: Counts, bundles: NDArray[np.void], lanes: int) -> int:
    """What a thread needs: the working state of each cloth of a bundle, and then of the bundle."""
    apart = ROW_BYTES * (bundles["jobs"].astype(np.int64) * bundles["rows_per_cloth"]).max()
    together = lanes * cloths.particles[sizes > 1].max(initial=0)
    return int(apart + aligned(2 * ROW_BYTES * together + motion_bytes(together)))

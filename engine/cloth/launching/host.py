"""Cloths on CPU threads: one for a bundle of small cloths, a team for a cloth that would hold up the rest."""

from ctypes import c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.launching.bundles import (
    LANES,
    BundleTable,
    bundle_sizes,
    by_fabric,
    plan_bundles,
    scratch_slot_bytes,
)
from treadle.cloth.launching.jobs import Cloths, Counts, Crowd, CrowdTable, JobTable
from treadle.cloth.layout import (
    FRAME_INPUT,
    HOST_CLOTH_LAUNCH,
    HOST_INTER_COLLISION_LAUNCH,
    ROW_BYTES,
    VEC3_BYTES,
    Residence,
)
from treadle.device.cpu.device import HostDevice, HostQueue
from treadle.device.cpu.library import address_of, function, instruction_set

LEAST_PARTICLES_PER_THREAD = 4096  # below this, the barriers cost more than the thread brings


def team_sizes(cloths: Cloths, threads: int) -> Counts:
    fair_share = np.rint(threads * cloths.costs / cloths.costs.sum()).astype(np.int64)
    sizes: Counts = np.maximum(1, np.minimum(fair_share, cloths.particles // LEAST_PARTICLES_PER_THREAD))
    return sizes


def _before_frame(arguments: NDArray[np.void]) -> bytes:
    return arguments.tobytes()[: -FRAME_INPUT.itemsize]


class HostLauncher:
    feeder = None

    def __init__(self, device: HostDevice, queue: HostQueue) -> None:
        self._pool = device.pool
        self._kernel = address_of(f"cloth_{instruction_set()}")
        self._lanes = LANES[instruction_set()]
        self._jobs = JobTable(device, queue)
        self._bundles = BundleTable(device, queue)
        self._crowd_table = CrowdTable(device, queue)
        self._launches: list[tuple[int | None, bytes, int, bool]] = []

    def tile_room(self, particles: int, cloths: int) -> None:
        """Threads share their memory."""

    def plan(self, cloths: Cloths, crowd: Crowd | None) -> None:
        threads = max(1, self._pool.threads)
        self._plan_cloths(by_fabric(cloths), threads)
        if crowd is None:
            self._crowd_table.release()
        else:
            self._plan_crowd(crowd, threads)

    def _plan_cloths(self, cloths: Cloths, threads: int) -> None:
        members = team_sizes(cloths, threads)
        residences = np.where(members > 1, Residence.NOTHING_LOCAL, Residence.EVERYTHING_LOCAL)
        sizes = bundle_sizes(cloths, threads, self._lanes)
        bundles = plan_bundles(cloths, sizes, members, cloths.local_bytes(residences))
        seat = scratch_slot_bytes(cloths, sizes, bundles, self._lanes)
        self._jobs.fill(cloths, members, residences, min(threads, len(bundles)) * seat)

        arguments = np.zeros((), HOST_CLOTH_LAUNCH)
        arguments["jobs"], arguments["bundles"] = self._jobs.address, self._bundles.fill(bundles)
        arguments["local"], arguments["rows_per_slot"] = self._jobs.extra_address, seat // ROW_BYTES
        self._launches = [(self._kernel, _before_frame(arguments), len(bundles), bool(members.max() > 1))]

    def _plan_crowd(self, crowd: Crowd, threads: int) -> None:
        members = max(1, min(threads, crowd.vertices // LEAST_PARTICLES_PER_THREAD))
        arguments = np.zeros((), HOST_INTER_COLLISION_LAUNCH)
        arguments["inter_collision"] = self._crowd_table.fill(crowd, members)
        self._launches.append((address_of("separate_cloths"), _before_frame(arguments), members, members > 1))

    def launch(self, frame: bytes) -> None:
        for kernel, arguments, jobs, has_teams in self._launches:
            self._pool.submit(kernel, arguments + frame, jobs, has_teams)

    def view(self, request: NDArray[Any], rows: int) -> NDArray[Any]:
        result = np.empty(rows * VEC3_BYTES, np.uint8)
        self.write_view(request, rows, result.ctypes.data)
        return result

    def write_view(self, request: NDArray[Any], rows: int, address: int) -> None:
        request["result"] = address
        function("view_cloths", None, c_void_p)(request.ctypes.data)

    def release(self) -> None:
        self._jobs.release()
        self._bundles.release()
        self._crowd_table.release()

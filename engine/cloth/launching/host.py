"""Cloths on CPU threads: one thread for a small cloth, a team of them for one that would hold up the rest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.launching.jobs import Cloths, Counts, JobTable, aligned, local_bytes
from treadle.cloth.layout import HOST_CLOTH_LAUNCH, ROW_BYTES, Residence
from treadle.host.device import HostDevice, HostQueue
from treadle.host.library import kernel_address

LEAST_PARTICLES_PER_THREAD = 4096  # below this, the barriers cost more than the thread brings


def team_sizes(cloths: Cloths, threads: int) -> Counts:
    fair_share = np.rint(threads * cloths.costs / cloths.costs.sum()).astype(np.int64)
    sizes: Counts = np.maximum(1, np.minimum(fair_share, cloths.particles // LEAST_PARTICLES_PER_THREAD))
    return sizes


class HostLauncher:
    def __init__(self, device: HostDevice, queue: HostQueue) -> None:
        self._pool = device.pool
        self._kernel = kernel_address("cloth")
        self._jobs = JobTable(device, queue)
        self._fixed_arguments = b""

    def plan(self, cloths: Cloths) -> None:
        threads = max(1, self._pool.threads)
        members = team_sizes(cloths, threads)
        residences = np.where(members > 1, Residence.NOTHING_LOCAL, Residence.EVERYTHING_LOCAL)
        seat_bytes = int(aligned(local_bytes(cloths.particles, residences).max()))
        self._jobs.fill(cloths, members, residences, min(threads, int(members.sum())) * seat_bytes)

        arguments = np.zeros((), HOST_CLOTH_LAUNCH)
        arguments["jobs"], arguments["local"] = self._jobs.address, self._jobs.spare_address
        arguments["rows_per_seat"] = seat_bytes // ROW_BYTES
        self._fixed_arguments = arguments.tobytes()[: -arguments["frame"].nbytes]

    def launch(self, frame_input: NDArray[Any]) -> None:
        self._pool.submit(self._kernel, self._fixed_arguments + frame_input.tobytes(), self._jobs.count)

    def release(self) -> None:
        self._jobs.release()

"""Cloths on the GPU: one launch with a block for each small cloth, and one with a team for each large one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.launching.jobs import Cloths, JobTable
from treadle.cloth.launching.shapes import BLOCK_SIZES, Capacity, block_shape, needs_team, team_shape
from treadle.cloth.layout import FRAME_INPUT
from treadle.cuda import Context, Kernel, Module, PreparedLaunch
from treadle.cuda.device import CudaDevice, CudaQueue
from treadle.kernels import SOURCE_ROOT

SOURCE = SOURCE_ROOT / "cuda" / "cloth.cu"
OPTIONS = (
    "--use_fast_math",  # division and square roots to 2 ulp
    "--fmad=false",  # only the source fuses operations, so that the plan never changes a result
    "--device-as-default-execution-space",  # NVRTC 13.0 takes a generic lambda for host code otherwise
)
SHARED_GRANULE = 256  # shared memory is handed out in pieces that divide this


def measure_capacity(context: Context, small: Kernel) -> Capacity:
    limits = context.limits
    resident = {block: small.blocks_per_multiprocessor(block, 0) for block in BLOCK_SIZES}

    def shared_bytes(blocks: int) -> int:
        share = limits.shared_bytes_per_multiprocessor // blocks // SHARED_GRANULE * SHARED_GRANULE
        usable = min(share - limits.reserved_shared_bytes_per_block, limits.shared_bytes_per_block)
        return usable - small.attributes.static_shared_bytes

    return Capacity(
        multiprocessors=limits.multiprocessors,
        team_blocks=limits.multiprocessors if limits.cooperative_launch else 0,
        resident_blocks=resident,
        shared_bytes={blocks: shared_bytes(blocks) for blocks in range(1, max(resident.values()) + 1)},
    )


class CudaLauncher:
    def __init__(self, device: CudaDevice, queue: CudaQueue) -> None:
        self._stream = queue.stream
        self._module = Module.compile(device.context, SOURCE, OPTIONS)
        self._small = self._module.kernel("simulate_small_cloths")
        self._large = self._module.kernel("simulate_large_cloths")
        self._capacity = measure_capacity(device.context, self._small)
        self._small_jobs, self._large_jobs = JobTable(device, queue), JobTable(device, queue)
        self._launches: list[tuple[PreparedLaunch, NDArray[Any]]] = []

    def plan(self, cloths: Cloths) -> None:
        self._launches = []
        large = needs_team(cloths, self._capacity)
        for which, kernel, jobs, choose_shape in (
            (large, self._large, self._large_jobs, team_shape),
            (~large, self._small, self._small_jobs, block_shape),
        ):
            if not which.any():
                jobs.release()
                continue
            picked = cloths.pick(which)
            shape = choose_shape(picked, self._capacity)
            jobs.fill(picked, shape.members, shape.residences)
            launch = kernel.prepare(
                self._stream,
                np.uint64(jobs.address),
                np.zeros(1, FRAME_INPUT)[0],
                blocks=jobs.count,
                block=shape.block,
                shared_bytes=shape.shared_bytes,
                cooperative=kernel is self._large,
            )
            self._launches.append((launch, launch.argument(1)))

    def launch(self, frame_input: NDArray[Any]) -> None:
        for launch, argument in self._launches:
            argument[...] = frame_input
            launch()

    def release(self) -> None:
        self._launches = []
        self._small_jobs.release()
        self._large_jobs.release()

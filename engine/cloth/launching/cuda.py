"""Cloths on the GPU: one launch with a block for each small cloth, and one with a team for each large one."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.launching.jobs import Cloths, CrowdTable, JobTable
from treadle.cloth.launching.shapes import (
    BLOCK_SIZES,
    Capacity,
    block_shape,
    crowd_shape,
    needs_team,
    team_shape,
)
from treadle.cloth.layout import FRAME_INPUT, VEC3_BYTES
from treadle.cuda import Context, Kernel, Module, PreparedLaunch, compile_cubin
from treadle.cuda.device import CudaDevice, CudaQueue
from treadle.kernels import SOURCE_ROOT

SOURCES = sorted(SOURCE_ROOT.glob("cuda/cloth_*.cu"))
OPTIONS = (
    "--use_fast_math",  # division and square roots to 2 ulp
    "--fmad=false",  # only the source fuses operations, so that the plan never changes a result
    "--device-as-default-execution-space",  # NVRTC 13.0 takes a generic lambda for host code otherwise
)
VIEW_BLOCK = 256  # kViewBlock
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


def load_kernels(context: Context) -> dict[str, Kernel]:
    """All of them at once, so that no feature ever compiles in a running game."""
    with ThreadPoolExecutor() as pool:
        images = pool.map(lambda source: compile_cubin(source, context.architecture, OPTIONS), SOURCES)
        modules = [Module(context, image, source.name) for source, image in zip(SOURCES, images, strict=True)]
    return {name: module.kernel(name) for module in modules for name in module.kernel_names}


class CudaLauncher:
    def __init__(self, device: CudaDevice, queue: CudaQueue) -> None:
        self._device, self._stream = device, queue.stream
        self._kernels = load_kernels(device.context)
        self._capacities = {
            elaborate: measure_capacity(device.context, self._kernel(False, elaborate))
            for elaborate in (False, True)
        }
        self._jobs = {kind: JobTable(device, queue) for kind in product((True, False), repeat=2)}
        self._crowd_table = CrowdTable(device, queue)
        self._launches: list[tuple[PreparedLaunch, NDArray[Any]]] = []

    def _kernel(self, large: bool, elaborate: bool) -> Kernel:
        return self._kernels[f"simulate_{'large' if large else 'small'}_{'elaborate_' * elaborate}cloths"]

    def _prepare(self, kernel: Kernel, table: Any, **shape: Any) -> None:
        launch = kernel.prepare(self._stream, table, np.zeros((), FRAME_INPUT), **shape)
        self._launches.append((launch, launch.argument(1)))

    def plan(self, cloths: Cloths) -> None:
        self._launches = []
        for (large, elaborate), jobs in self._jobs.items():
            capacity, picked = (
                self._capacities[elaborate],
                cloths.pick(cloths.demands["elaborate"] == elaborate),
            )
            picked = picked.pick(needs_team(picked, capacity) == large)
            if not len(picked.demands):
                jobs.release()
                continue
            shape = (team_shape if large else block_shape)(picked, capacity)
            jobs.fill(picked, shape.members, shape.residences)
            self._prepare(
                self._kernel(large, elaborate),
                np.uint64(jobs.address),
                blocks=jobs.count,
                block=shape.block,
                shared_bytes=shape.shared_bytes,
                cooperative=large,
            )

    def plan_crowd(self, demands: NDArray[Any], distance: float, stiffness: float, iterations: int) -> None:
        if len(demands) < 2:
            self._crowd_table.release()
            return
        blocks, block = crowd_shape(int(demands["vertices"].sum()), self._capacities[True])
        record = self._crowd_table.fill(demands, blocks, distance, stiffness, iterations)
        self._prepare(
            self._kernels["separate_cloths"], record, blocks=blocks, block=block, cooperative=blocks > 1
        )

    def launch(self, frame_input: NDArray[Any]) -> None:
        for launch, argument in self._launches:
            argument[...] = frame_input
            launch()

    def view(self, request: NDArray[Any], rows: int) -> NDArray[Any]:
        def fill(address: int) -> None:
            request["result"] = address
            self._kernels["view_cloths"].launch(
                self._device.transfers, request, threads=rows, block=VIEW_BLOCK
            )

        return self._device.produce(rows * VEC3_BYTES, fill)

    def release(self) -> None:
        self._launches = []
        for table in (*self._jobs.values(), self._crowd_table):
            table.release()

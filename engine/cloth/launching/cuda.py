"""Cloths on the GPU: one launch with a block for each small cloth, and one with a team for each large one."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.constants import VEC3_BYTES
from treadle.cloth.launching.input_copier import Feeder
from treadle.cloth.launching.jobs import Cloths, Counts, Crowd, CrowdTable, JobTable
from treadle.cloth.launching.ordering import SpatialOrder
from treadle.cloth.launching.shapes import (
    BLOCK_SIZES,
    Capacity,
    block_shape,
    crowd_shape,
    needs_team,
    team_shape,
)
from treadle.cloth.layout import FRAME_INPUT, VIEW_REQUEST
from treadle.cuda import Context, Kernel
from treadle.device.gpu.device import CudaDevice, CudaQueue
from treadle.device.gpu.solver_kernels import StructLaunch, load_kernels
from treadle.kernels import SOURCE_ROOT
from treadle.parallel.sort_plan import SortPlan

SOURCES = sorted(SOURCE_ROOT.glob("cloth/cuda/*.cu"))
# Sorting saves less than it takes for fewer, and for meshes that are in a good order already.
LEAST_POINTS_TO_SORT = 1 << 18
VIEWS_PREPARED = 16
VIEW_BLOCK = 256  # kViewBlock
SHARED_GRANULE = 256  # shared memory is handed out in pieces that divide this


def measure_capacity(context: Context, small: Kernel, large: Kernel) -> Capacity:
    limits = context.limits
    resident = {block: small.blocks_per_multiprocessor(block, 0) for block in BLOCK_SIZES}

    def shared_bytes(blocks: int) -> int:
        share = limits.shared_bytes_per_multiprocessor // blocks // SHARED_GRANULE * SHARED_GRANULE
        usable = min(share - limits.reserved_shared_bytes_per_block, limits.shared_bytes_per_block)
        return usable - max(kernel.attributes.static_shared_bytes for kernel in (small, large))

    return Capacity(
        multiprocessors=limits.multiprocessors,
        team_blocks=limits.multiprocessors if limits.cooperative_launch else 0,
        resident_blocks=resident,
        shared_bytes={blocks: shared_bytes(blocks) for blocks in range(1, max(resident.values()) + 1)},
    )


class CudaLauncher:
    def __init__(self, device: CudaDevice, queue: CudaQueue) -> None:
        self._device, self._queue = device, queue
        self._kernels = load_kernels(device.context, SOURCES, partial(SortPlan, queue.stream, 0))
        self.feeder = Feeder(device, queue, self._kernels)
        view = partial(
            StructLaunch, self._kernels["view_cloths"], device.transfers, VIEW_REQUEST, block=VIEW_BLOCK
        )
        self._prepare_view = lru_cache(VIEWS_PREPARED)(lambda rows: view(threads=rows))
        self._capacities = {
            full: measure_capacity(device.context, self._kernel(False, full), self._kernel(True, full))
            for full in (False, True)
        }
        self._jobs = {kind: JobTable(device, queue) for kind in product((True, False), repeat=2)}
        self._crowd_table = CrowdTable(device, queue)
        self._launches: list[Callable[[bytes], None]] = []

    def _kernel(self, large: bool, full: bool) -> Kernel:
        return self._kernels[f"simulate_{'large' if large else 'small'}_{'full_' * full}cloths"]

    def _prepare(self, kernel: Kernel, table: Any, **shape: Any) -> None:
        self._launches.append(StructLaunch(kernel, self._queue.stream, FRAME_INPUT, [table], **shape))

    def tile_room(self, particles: int, cloths: int) -> tuple[int, int] | None:
        capacity = min(self._capacities.values(), key=lambda each: each.most_rows)
        if particles <= capacity.most_rows or cloths > capacity.team_blocks // 2:
            return None
        return capacity.team_blocks // cloths, capacity.most_rows

    def plan(self, cloths: Cloths, crowd: Crowd | None) -> None:
        self._launches = []
        for (large, full), jobs in self._jobs.items():
            capacity = self._capacities[full]
            picked = cloths.pick(cloths.demands["full"] == full)
            picked = picked.pick(needs_team(picked, capacity) == large)
            if not len(picked.demands):
                jobs.release()
                continue
            shape = (team_shape if large else block_shape)(picked, capacity)
            jobs.fill(
                picked,
                shape.members,
                shape.residences,
                orders=self._sort_each(picked) if large else 0,
                scratch_slots=shape.scratch_slots,
            )
            self._prepare(
                self._kernel(large, full),
                np.uint64(jobs.address),
                blocks=jobs.count,
                block=shape.block,
                shared_bytes=shape.shared_bytes,
                cooperative=large,
            )
        if crowd is None:
            self._crowd_table.release()
        else:
            self._plan_crowd(crowd)

    def _plan_crowd(self, crowd: Crowd) -> None:
        blocks, block = crowd_shape(crowd.vertices, self._capacities[True])
        orders = self._sort("key_vertices", crowd.demands, "vertices", crowd.distance)
        record = self._crowd_table.fill(crowd, blocks, orders[0])
        self._prepare(
            self._kernels["separate_cloths"], record, blocks=blocks, block=block, cooperative=blocks > 1
        )

    def _sort_each(self, cloths: Cloths) -> Counts:
        orders, which = (
            np.zeros_like(cloths.particles),
            cloths.demands["self_collides"] & cloths.demands["scattered"],
        )
        orders[which] = self._sort("key_particles", cloths.demands[which], "particles")
        return orders

    def _sort(self, keying: str, demands: NDArray[np.void], points: str, distance: float = 0.0) -> Counts:
        """Plans a sort, if it pays. Returns the address of each cloth's part of the order, or zeros."""
        records, counts = demands["record"], demands[points]
        if counts[demands["scattered"]].sum() < LEAST_POINTS_TO_SORT:
            return np.zeros_like(counts)
        order = SpatialOrder(self._device, self._queue, self._kernels[keying], records, counts, distance)
        self._launches.append(order)
        return order.addresses

    def launch(self, frame: bytes) -> None:
        for launch in self._launches:
            launch(frame)

    def view(self, request: NDArray[Any], rows: int) -> NDArray[Any]:
        return self._device.produce(rows * VEC3_BYTES, partial(self.write_view, request, rows))

    def write_view(self, request: NDArray[Any], rows: int, address: int) -> None:
        request["result"] = address
        self._prepare_view(rows)(request.tobytes())

    def release(self) -> None:
        self._launches = []
        for table in (*self._jobs.values(), self._crowd_table):
            table.release()

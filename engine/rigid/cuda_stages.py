"""The rigid kernels on the GPU. One launch hands a step to the device, and a graph does the rest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from treadle.cuda import Buffer, Graph, Stream
from treadle.device.gpu.device import CudaDevice, CudaQueue
from treadle.device.gpu.solver_kernels import StructLaunch, load_kernels
from treadle.kernels import SOURCE_ROOT
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import SortPlan
from treadle.rigid.layout import KEY_BITS, QUERY_REQUEST, RIGID_STEP, SCENE
from treadle.rigid.workspace import TreeSpace, Workspace

SOURCES = sorted(SOURCE_ROOT.glob("rigid/cuda/*.cu"))
BLOCK, WARP = 128, 32  # kRigidBlock
THIN_BLOCK = 32  # for long, branching work, which should reach every multiprocessor
SOLVER_BLOCK, BODIES_PER_SOLVER_BLOCK = 256, 64
MOST_BLOCKS_PER_MULTIPROCESSOR = 32


class CudaStages:
    def __init__(self, device: CudaDevice, queue: CudaQueue) -> None:
        self._device, self._stream, self.members = device, queue.stream, 1
        self._limits = device.context.limits
        plans = partial(SortPlan, queue.stream, 0, np.uint64), partial(ScanPlan, queue.stream, 0)
        self._kernels = load_kernels(device.context, SOURCES, *plans)
        self._step = Buffer(device.context, RIGID_STEP.itemsize)
        self._queries = {
            name: StructLaunch(
                self._kernels[name], device.transfers, QUERY_REQUEST, **self._grid(1 << 17, BLOCK)
            )
            for name in ("cast_rays", "overlap_shapes")
        }

    def _grid(self, threads: int, block: int) -> dict[str, Any]:
        """Every kernel loops over what its grid does not cover."""
        return {
            "blocks": min(
                -(-threads // block), MOST_BLOCKS_PER_MULTIPROCESSOR * self._limits.multiprocessors
            ),
            "block": block,
        }

    def _fit_tree(self, stream: Stream, sorting: SortPlan, tree: TreeSpace, scene: Buffer) -> None:
        sorting.sort(tree.memory["keys"], tree.memory["order"], bits=KEY_BITS)
        self._kernels["fill_tree"].launch(stream, scene, **self._grid(tree.slots, BLOCK))
        self._kernels["fit_tree"].launch(stream, scene, blocks=1, block=1024)

    def plan(self, workspace: Workspace) -> None:
        stream, slots, kernels = self._stream, workspace.slots, self._kernels
        most = self._limits.multiprocessors if self._limits.cooperative_launch else 1
        members = min(most, 1 if slots <= SOLVER_BLOCK else slots // BODIES_PER_SOLVER_BLOCK)
        plans = SortPlan(stream, slots, np.uint64), ScanPlan(stream, slots + 1)

        def launch(name: str, **shape: Any) -> None:
            kernels[name].launch(stream, self._step, **shape)

        with Graph.capture(stream) as graph:
            self._fit_tree(stream, plans[0], workspace.tree, self._step)  # a step begins with its scene
            launch("count_all_pairs", **self._grid(slots, THIN_BLOCK))
            plans[1].scan(workspace.pair_counts)
            launch("list_all_pairs", **self._grid(slots, THIN_BLOCK))
            launch("collide_simple_pairs", **self._grid(workspace.room, THIN_BLOCK))
            launch("collide_hard_pairs", **self._grid(workspace.room * WARP // 4, BLOCK))
            launch("close_seams", **self._grid(workspace.room, BLOCK))
            launch("merge_pairs", **self._grid(workspace.room, THIN_BLOCK))
            launch("solve_bodies", blocks=members, block=SOLVER_BLOCK, cooperative=members > 1)
        self._graph, self._plans, self.members = graph, plans, members
        by_body = self._grid(slots, BLOCK)
        self._load = StructLaunch(kernels["load_bodies"], stream, RIGID_STEP, **by_body)
        self._bound = StructLaunch(kernels["bound_bodies"], stream, RIGID_STEP, after=[self._step], **by_body)

    def load(self, step: bytes) -> None:
        self._load(step)

    def step(self, step: bytes) -> None:
        self._bound(step)
        self._graph.launch(self._stream)

    def tree_builder(self, tree: TreeSpace) -> Callable[[bytes], None]:
        stream, copy = self._device.transfers, Buffer(self._device.context, SCENE.itemsize)
        place = StructLaunch(
            self._kernels["place_bodies"], stream, SCENE, after=[copy], **self._grid(tree.slots, BLOCK)
        )
        sorting = SortPlan(stream, tree.slots, np.uint64)
        with Graph.capture(stream) as graph:
            self._fit_tree(stream, sorting, tree, copy)

        def build(scene: bytes) -> None:
            place(scene)
            graph.launch(stream)

        return build

    def query(self, name: str, request: bytes) -> None:
        self._queries[name](request)

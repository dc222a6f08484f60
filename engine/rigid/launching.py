"""The rigid kernels' launches on each backend."""

from typing import Any

import numpy as np

from treadle.device.interface import Kernels, Program, Queue, Team
from treadle.rigid.layout import KEY_BITS, RIGID_STEP, SCENE
from treadle.rigid.workspace import TreeSpace, Workspace

LEAST_BODIES_PER_THREAD = 1024  # below this, the barriers cost more than the thread brings
BLOCK, WARP = 128, 32  # kRigidBlock
THIN_BLOCK = 32  # for long, branching work, which should reach every multiprocessor
SOLVER_BLOCK, BODIES_PER_SOLVER_BLOCK = 256, 64
MOST_BLOCKS_PER_MULTIPROCESSOR = 32


def looping_team(kernels: Kernels, threads: int, block: int = BLOCK) -> Team:
    """Every kernel loops over what its team does not cover."""
    return Team(min(-(-threads // block), MOST_BLOCKS_PER_MULTIPROCESSOR * kernels.processors), block)


def record_frame(kernels: Kernels, queue: Queue, workspace: Workspace) -> tuple[Program, Program, int]:
    """The start of a frame and one step, which each take a RigidStep, and the size of the solver's team."""
    with kernels.record(queue) as load, kernels.record(queue) as step:
        members = _FRAME_RECORDERS[kernels.backend](load, step, kernels, workspace)
    return load, step, members


def record_tree(kernels: Kernels, tree: TreeSpace) -> Program:
    """For queries on the GPU. It takes a Scene."""
    with kernels.record() as program:
        program.launch("place_bodies", looping_team(kernels, tree.slots), SCENE, tree.input)
        _fit_tree(program, kernels, tree)
    return program


def _frame_on_cpu(load: Program, step: Program, kernels: Any, workspace: Workspace) -> int:
    members = max(1, min(kernels.processors, workspace.slots // LEAST_BODIES_PER_THREAD))
    load.launch("load_bodies", Team(), RIGID_STEP)
    for kernel in ("collide_bodies", f"solve_bodies_{kernels.instruction_set}"):
        step.launch(kernel, Team(members, is_cooperative=members > 1), RIGID_STEP)
    return members


def _frame_on_gpu(load: Program, step: Any, kernels: Any, workspace: Workspace) -> int:
    """The first launch of a step copies its input to the device, where the others read it."""
    slots, room, copy = workspace.slots, workspace.room, workspace.tree.input
    most = kernels.processors if kernels.limits.cooperative_launch else 1
    members: int = min(most, 1 if slots <= SOLVER_BLOCK else slots // BODIES_PER_SOLVER_BLOCK)
    load.launch("load_bodies", looping_team(kernels, slots), RIGID_STEP)
    step.launch("bound_bodies", looping_team(kernels, slots), RIGID_STEP, copy)
    _fit_tree(step, kernels, workspace.tree)
    step.launch("count_all_pairs", looping_team(kernels, slots, THIN_BLOCK), copy)
    step.scan(workspace.pair_counts, slots + 1)
    step.launch("list_all_pairs", looping_team(kernels, slots, THIN_BLOCK), copy)
    step.launch("collide_simple_pairs", looping_team(kernels, room, THIN_BLOCK), copy)
    step.launch("collide_hard_pairs", looping_team(kernels, room * WARP // 4), copy)
    step.launch("close_seams", looping_team(kernels, room), copy)
    step.launch("merge_pairs", looping_team(kernels, room, THIN_BLOCK), copy)
    step.launch("solve_bodies", Team(members, SOLVER_BLOCK, is_cooperative=members > 1), copy)
    return members


def _fit_tree(program: Any, kernels: Kernels, tree: TreeSpace) -> None:
    program.sort(tree.memory["keys"], tree.memory["order"], tree.slots, np.uint64, KEY_BITS)
    program.launch("fill_tree", looping_team(kernels, tree.slots), tree.input)  # a step begins with its scene
    program.launch("fit_tree", Team(1, 1024), tree.input)


_FRAME_RECORDERS = {"cpu": _frame_on_cpu, "gpu": _frame_on_gpu}

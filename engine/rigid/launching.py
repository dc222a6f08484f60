"""The rigid kernels' launches on each backend."""

from typing import Any

import numpy as np

from treadle.device.interface import Kernels, Program, Queue, Team
from treadle.geometry.layout import BRANCHES
from treadle.rigid.driver_layout import MOST_WHEELS
from treadle.rigid.layout import KEY_BITS, RIGID_STEP, SCENE, RigidStage
from treadle.rigid.workspace import TreeSpace, Workspace

LEAST_BODIES_PER_THREAD = 1024  # below this, the barriers cost more than the thread brings
BODIES_PER_CONTROLLER = 4  # in time
BLOCK, WARP = 128, 32  # kRigidBlock
SOLVER_BLOCK = 256  # kMostInSection
ORDER_BLOCK, MOST_PAIRS_IN_ONE_BLOCK, PAIRS_PER_ORDER_BLOCK = 1024, 2048, 256
MOST_BLOCKS_PER_MULTIPROCESSOR = 32
RESIDENT_BLOCKS_PER_MULTIPROCESSOR = 4  # of the kernels that need many registers
MOST_COMPARISONS_PER_MULTIPROCESSOR = 1 << 19  # past that, a radix sort is quicker than comparing all keys
LEAST_SEARCH_LANES = 4  # for each pair that has no closed form


def looping_team(kernels: Kernels, threads: int, block: int = BLOCK) -> Team:
    """Every kernel loops over what its team does not cover."""
    return Team(min(-(-threads // block), MOST_BLOCKS_PER_MULTIPROCESSOR * kernels.processors), block)


def spread_team(kernels: Kernels, items: int, least_lanes: int = 1) -> Team:
    """Up to a warp for each item, while all can run at once."""
    resident = RESIDENT_BLOCKS_PER_MULTIPROCESSOR * kernels.processors * BLOCK
    return looping_team(kernels, max(min(items * WARP, resident), items * least_lanes))


def _team_with_barrier(kernels: Any, wanted: int, block: int) -> Team:
    members = max(1, min(wanted, kernels.processors if kernels.limits.cooperative_launch else 1))
    return Team(members, block, is_cooperative=members > 1)


def record_frame(
    kernels: Kernels, queue: Queue, workspace: Workspace, has_sensors: bool
) -> tuple[Program, Program, int]:
    """The start of a frame and one step, which each take a RigidStep, and the size of the solver's team."""
    with kernels.record(queue) as load, kernels.record(queue) as step:
        load.stage, step.stage = RigidStage.LOADING, RigidStage.BROAD_PHASE
        members = _FRAME_RECORDERS[kernels.backend](load, step, kernels, workspace, has_sensors)
    return load, step, members


def record_tree(kernels: Kernels, tree: TreeSpace) -> Program:
    """For queries on the GPU. It takes a Scene."""
    with kernels.record() as program:
        program.launch("place_bodies", looping_team(kernels, tree.slots), SCENE, tree.input)
        _fit_tree(program, kernels, tree)
    return program


def _frame_on_cpu(load: Program, step: Program, kernels: Any, workspace: Workspace, has_sensors: bool) -> int:
    work = workspace.slots + BODIES_PER_CONTROLLER * workspace.sizes.controllers
    members = max(1, min(kernels.processors, work // LEAST_BODIES_PER_THREAD))
    load.launch("load_bodies", Team(), RIGID_STEP)
    team = Team(members, is_cooperative=members > 1)
    step.launch("collide_bodies", team, RIGID_STEP)
    step.stage = RigidStage.SOLVE
    step.launch(f"solve_bodies_{kernels.instruction_set}", team, RIGID_STEP)
    return members


def _frame_on_gpu(load: Program, step: Any, kernels: Any, workspace: Workspace, has_sensors: bool) -> int:
    """The first launch of a step copies its input to the device, where the others read it."""
    slots, room, copy = workspace.slots, workspace.room, workspace.tree.input
    load.launch("load_bodies", looping_team(kernels, max(workspace.sizes)), RIGID_STEP)
    step.launch("bound_bodies", looping_team(kernels, slots), RIGID_STEP, copy)
    _fit_tree(step, kernels, workspace.tree)
    if controllers := workspace.sizes.controllers:
        step.stage = RigidStage.CONTROLLERS
        step.launch("move_controllers", spread_team(kernels, controllers, BRANCHES), copy)
    if vehicles := workspace.sizes.vehicles:
        step.stage = RigidStage.VEHICLES
        step.launch("cast_wheels", spread_team(kernels, vehicles * MOST_WHEELS), copy)
    _collide(step, kernels, workspace)
    by_pair = spread_team(kernels, room // 2)  # there is room to spare
    orderers = 1 if room <= MOST_PAIRS_IN_ONE_BLOCK else room // PAIRS_PER_ORDER_BLOCK
    solvers = 1 if slots <= SOLVER_BLOCK else workspace.sections
    solver_team = _team_with_barrier(kernels, solvers, SOLVER_BLOCK)
    step.stage = RigidStage.ISLANDS
    step.launch("order_pairs", _team_with_barrier(kernels, orderers, ORDER_BLOCK), copy)
    step.stage = RigidStage.SOLVE
    step.launch("prepare_pairs", by_pair, copy)
    step.launch("solve_bodies", solver_team, copy)
    step.stage = RigidStage.FINISHING
    step.launch("finish_bodies", by_pair, copy)
    step.launch("report_events", by_pair, copy)
    if has_sensors:
        step.stage = RigidStage.SENSORS
        step.launch("sense_bodies", spread_team(kernels, slots), copy)
    step.stage = RigidStage.FINISHING
    step.launch("end_step", Team(1, BLOCK), copy)
    return solver_team.members


def _collide(step: Any, kernels: Kernels, workspace: Workspace) -> None:
    slots, room, copy = workspace.slots, workspace.room, workspace.tree.input
    walkers = spread_team(kernels, slots, BRANCHES)
    step.stage = RigidStage.BROAD_PHASE
    step.launch("count_all_pairs", walkers, copy)
    step.scan(workspace.pair_counts, slots + 1)
    step.launch("list_all_pairs", walkers, copy)
    step.stage = RigidStage.NARROW_PHASE
    searchers = spread_team(kernels, room, LEAST_SEARCH_LANES)
    are_listed = searchers.members * BLOCK < room * WARP // 2  # so a warp would take pairs of several kinds
    if are_listed:
        step.launch("collide_simple_pairs", spread_team(kernels, room // 2), copy)
    step.launch("collide_pairs", searchers, copy, np.int32(are_listed), np.int32(LEAST_SEARCH_LANES))
    step.launch("join_grounds", spread_team(kernels, slots), copy)


def _fit_tree(program: Any, kernels: Kernels, tree: TreeSpace) -> None:
    if tree.slots**2 <= MOST_COMPARISONS_PER_MULTIPROCESSOR * kernels.processors:
        program.launch("rank_bodies", looping_team(kernels, tree.slots * WARP), tree.input)
    else:
        program.sort(tree.memory["keys"], tree.memory["order"], tree.slots, np.uint64, KEY_BITS)
    program.launch("fill_tree", looping_team(kernels, tree.slots), tree.input)  # a step begins with its scene
    if tree.slots > BRANCHES**2:
        program.launch("fit_tree", Team(1, 1024), tree.input)


_FRAME_RECORDERS = {"cpu": _frame_on_cpu, "gpu": _frame_on_gpu}

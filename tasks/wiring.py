"""Arms a frame's tasks: step by step the first time, and from a cached result while nothing changes."""

from collections import Counter
from threading import get_ident
from time import perf_counter

from treadle.tasks.frame import Frame
from treadle.tasks.plan import Plan, Script, Wiring
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task


def cached_wiring(plan: Plan) -> Wiring | None:
    """The last frame's, if the same solvers have work."""
    if not plan.wirings:
        return None
    wiring = plan.wirings[0]
    for solver, had_work in wiring.solvers:
        if solver.has_work() != had_work:
            return None
    return wiring


def wire(frame: Frame, plan: Plan, wiring: Wiring | None) -> list[Task]:
    """Arms and releases one frame's tasks. Returns those that must run for its work to be enqueued."""
    if wiring is None:
        return _wire_afresh(frame, plan)
    solvers, armed, states, ready, launches = wiring[:-1]
    for solver, _ in solvers:
        solver._dt_of_frame = frame.dt
    frame._armed = armed.copy()
    for task, references, successors in states:
        if task._run is not None:
            raise task._still_live()
        task._successors = successors.copy()
        task._failed = False
        task._run = frame
        task._references = references.copy()
    for task in ready:
        frame._submit(task)
    return launches.copy()


def _wire_afresh(frame: Frame, plan: Plan) -> list[Task]:
    last, dispatcher = plan.last, plan.dispatcher
    plan.wirings.clear()
    frame._arm_last()
    dispatcher.hold(last)
    held, idle = [], []
    launches: list[Task] = [dispatcher.pre_launch]
    for solver in plan.solvers:
        start = perf_counter()
        try:
            first = solver.simulate(frame.dt, last)
        except Exception as error:
            _fail_to_begin(frame, solver._frame_tasks[0], dispatcher.pre_launch, start, error)
            idle.append(solver)
            continue
        held.append(first)
        if first is last:
            idle.append(solver)
        else:
            launches.append(solver._frame_tasks[1])
    if plan.placed:
        for task in plan.tasks:
            task.set_continuation(last)
        for source, target in plan.edges_without(idle) if idle else plan.edges:
            source._precede(target)
        held += plan.tasks
    holds = [dispatcher.post_launch, dispatcher.pre_launch, last, *held]
    if not frame._errors and all(map(_is_cacheable, plan.solvers)):
        solvers = [(solver, solver not in idle) for solver in plan.solvers]
        plan.wirings.append(_capture(plan, solvers, frame._armed, holds, launches))
    for task in holds:
        task.remove_reference()
    return launches


def _fail_to_begin(frame: Frame, begin: Task, gate: Task, start: float, error: Exception) -> None:
    """The solver's first task will not run, but is recorded so that the graph has a place for the failure."""
    frame._armed.append(begin)
    frame._records.append((begin, [gate], get_ident(), start, perf_counter()))
    frame._fail(begin.name, error)


def _is_cacheable(solver: Solver) -> bool:
    """Whether its wiring depends on `has_work` alone, and that may be asked twice."""
    own = {name for name in ("simulate", "has_work") if _is_overridden(solver, name)}
    return not own or (own == {"has_work"} and solver._has_work_is_pure)


def _is_overridden(solver: Solver, method: str) -> bool:
    return getattr(getattr(solver, method), "__func__", None) is not getattr(Solver, method)


def _capture(
    plan: Plan, solvers: list[tuple[Solver, bool]], armed: list[Task], holds: list[Task], launches: list[Task]
) -> Wiring:
    held = Counter(holds)
    left = {task: task._references[: task.references - held[task]] for task in armed}
    states = [(task, left[task], task._successors.copy()) for task in armed]
    ready, working = [task for task in held if not left[task]], [each for each, works in solvers if works]
    is_sealed = not plan.placed and all(
        each._is_sealed and not each._frame_tasks[0]._pooled for each in working
    )
    script = _write_script(plan, working) if is_sealed else None
    return Wiring(solvers, armed.copy(), states, ready, launches.copy(), script)


def _write_script(plan: Plan, solvers: list[Solver]) -> Script:
    """From the tasks as they are armed."""
    begins, kernels, ends = (
        [(each, each._frame_tasks[step], each._frame_tasks[step]._successors.copy()) for each in solvers]
        for step in range(3)
    )
    gates = plan.dispatcher.pre_launch, plan.dispatcher.post_launch, plan.last
    pre_launch, post_launch, last = ((gate, gate._successors.copy()) for gate in gates)
    return Script(begins, pre_launch, kernels, post_launch, ends, last)

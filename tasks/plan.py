"""What every frame of a pipeline holds: its solvers, the user's tasks, and the edges given by name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from treadle.tasks.dispatcher import Dispatcher
from treadle.tasks.errors import GraphError
from treadle.tasks.interrupts import run_whole
from treadle.tasks.records import find_cycle
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task

Edge = tuple[Task, Task]
Body = Callable[[Any], object]  # It takes the frame.
Node = tuple[Task, list[Task]]  # A task and its successors.


class Script(NamedTuple):
    """A frame of sealed solvers alone, whose tasks always run in this order."""

    begins: list[tuple[Solver, Task, list[Task]]]
    pre_launch: Node
    kernels: list[tuple[Solver, Task, list[Task]]]
    post_launch: Node
    ends: list[tuple[Solver, Task, list[Task]]]
    last: Node


class Wiring(NamedTuple):
    """A frame's tasks as they are once every hold is given back, before any has run."""

    solvers: list[tuple[Solver, bool]]  # and whether each has work
    armed: list[Task]
    states: list[tuple[Task, list[bool], list[Task]]]  # references and successors
    ready: list[Task]
    launches: list[Task]
    script: Script | None


@dataclass(frozen=True, slots=True)
class Plan:
    """A copy of a `Planner`'s contents, so that a frame in flight sees no change."""

    dispatcher: Dispatcher
    last: Task
    solvers: tuple[Solver, ...]
    tasks: Mapping[Task, Body]
    edges: tuple[Edge, ...]
    placed: frozenset[Task]  # The user's tasks, and the solvers' steps that were given edges by name.
    wirings: list[Wiring] = field(default_factory=list)  # The last frame's, if it can be repeated.
    _edges_by_idle: dict[tuple[int, ...], tuple[Edge, ...]] = field(default_factory=dict)

    def edges_without(self, idle: list[Solver]) -> tuple[Edge, ...]:
        """Cached, since a solver that is idle usually stays so."""
        key = tuple(map(id, idle))
        if key not in self._edges_by_idle:
            absent = {task for solver in idle for task in solver._frame_tasks}
            steps = [edge for solver in idle for edge in _step_edges(solver, self.dispatcher, self.last)]
            kept = [edge for edge in self.edges if absent.isdisjoint(edge)]
            kept += _bridges([*self.edges, *steps], absent, self.placed)
            self._edges_by_idle.clear()
            self._edges_by_idle[key] = tuple(dict.fromkeys(kept))
        return self._edges_by_idle[key]


class Planner:
    """Holds a pipeline's edits. Each is checked first, and then lands whole even if it is interrupted."""

    def __init__(self, dispatcher: Dispatcher, last: Task) -> None:
        self.dispatcher, self.last = dispatcher, last
        self.plan: Plan | None = None  # None after an edit, so that a series of edits makes one copy.
        self.solvers: tuple[Solver, ...] = ()
        self.tasks: dict[Task, Body] = {}
        self._gates = [dispatcher.pre_launch, dispatcher.post_launch, last]
        self._by_name = {task.name: task for task in self._gates}
        self._placed: set[Task] = set()
        # Dictionaries serve as ordered sets, so that tasks run in a repeatable order.
        self._edges: dict[Edge, None] = {}
        # These also hold the edges among the gates and the solvers' steps.
        self._successors: defaultdict[Task, dict[Task, None]] = defaultdict(dict)
        self._predecessors: defaultdict[Task, dict[Task, None]] = defaultdict(dict)
        self._link(pairwise(self._gates))

    def make_plan(self) -> Plan:
        if self.plan is None:
            edges, placed = tuple(self._edges), frozenset(self._placed)
            self.plan = Plan(self.dispatcher, self.last, self.solvers, self.tasks.copy(), edges, placed)
        return self.plan

    def add_solver(self, solver: Solver, after: list[str], before: list[str]) -> None:
        subject, solvers = f"solver {solver.name!r}", (*self.solvers, solver)
        begin, _, end = steps = solver._frame_tasks
        edges = self._resolve(subject, steps, after, before)
        self._refuse_cycle(subject, edges, self.tasks, solvers)

        def change() -> None:
            self._insert(steps, edges, [begin] * bool(after) + [end] * bool(before))
            self._link(_step_edges(solver, self.dispatcher, self.last))
            self.solvers, solver.dispatcher = solvers, self.dispatcher

        run_whole(change)

    def add_task(self, task: Task, fn: Body, after: list[str], before: list[str]) -> None:
        subject = f"task {task.name!r}"
        edges = self._resolve(subject, (task,), after, before)
        sources = dict.fromkeys(source for source, target in edges if target is task)
        targets = dict.fromkeys(target for source, target in edges if source is task)
        if task in sources or self.last in sources or self._has_path(targets, sources):
            self._refuse_cycle(subject, edges, [*self.tasks, task], self.solvers)

        def change() -> None:
            self._insert([task], edges, [task])
            self.tasks[task] = fn

        run_whole(change)

    def remove(self, tasks: Iterable[Task] = (), solvers: Collection[Solver] = ()) -> None:
        absent = dict.fromkeys([*tasks, *(step for solver in solvers for step in solver._frame_tasks)])
        edges = [(source, task) for task in absent for source in self._predecessors[task]]
        edges += [(task, target) for task in absent for target in self._successors[task]]
        bridges = _bridges(edges, absent, self._placed)
        kept = tuple(solver for solver in self.solvers if solver not in solvers)

        def change() -> None:
            for source, target in edges:
                self._edges.pop((source, target), None)
                self._successors[source].pop(target, None)
                self._predecessors[target].pop(source, None)
            for task in absent:
                for table in (self.tasks, self._successors, self._predecessors):
                    table.pop(task, None)
                self._by_name.pop(task.name, None)
                self._placed.discard(task)
            for solver in solvers:
                solver.dispatcher = None
            self._insert([], bridges, [])
            self.solvers = kept

        run_whole(change)

    def _insert(self, tasks: Iterable[Task], edges: list[Edge], placed: list[Task]) -> None:
        self.plan = None
        self._by_name.update({task.name: task for task in tasks})
        self._placed.update(placed)
        self._edges.update(dict.fromkeys(edges))
        self._link(edges)

    def _link(self, edges: Iterable[Edge]) -> None:
        for source, target in edges:
            self._successors[source][target] = self._predecessors[target][source] = None

    def _resolve(
        self, subject: str, new: tuple[Task, ...], after: list[str], before: list[str]
    ) -> list[Edge]:
        """The edges into the first of the `new` tasks, and out of the last."""
        found = {task.name: task for task in new}
        for name in found:
            if name in self._by_name:
                raise GraphError(f"there is already a task named {name!r}")
        for name in after + before:
            if name in self._by_name:
                found[name] = self._by_name[name]
            elif name not in found:
                hint = _hint(name, {**self._by_name, **found})
                raise GraphError(f"{subject} names an unknown task, {name!r}{hint}")
        return [(found[name], new[0]) for name in after] + [(new[-1], found[name]) for name in before]

    def _has_path(self, starts: Collection[Task], ends: Collection[Task]) -> bool:
        """Searches from both sides by turns, and so costs only as much as the shorter search."""
        searches = zip(_walk(starts, self._successors), _walk(ends, self._predecessors), strict=False)
        return any(later in ends or earlier in starts for later, earlier in searches)

    def _refuse_cycle(
        self, subject: str, new: list[Edge], tasks: Iterable[Task], solvers: Iterable[Solver]
    ) -> None:
        edges = [*pairwise(self._gates), *self._edges, *new, *((task, self.last) for task in tasks)]
        for solver in solvers:
            edges += _step_edges(solver, self.dispatcher, self.last)
        predecessors = defaultdict(list)
        for source, target in edges:
            predecessors[target].append(source)
        if cycle := find_cycle(predecessors):
            path = " -> ".join(repr(task.name) for task in cycle)
            raise GraphError(f"{subject} would make a cycle: {path}")


def _step_edges(solver: Solver, dispatcher: Dispatcher, last: Task) -> Iterator[Edge]:
    begin, kernel, end = solver._frame_tasks
    return pairwise([begin, dispatcher.pre_launch, kernel, dispatcher.post_launch, end, last])


def _walk(starts: Iterable[Task], neighbours: Mapping[Task, Iterable[Task]]) -> Iterator[Task]:
    """`starts`, and each task that they lead to, once."""
    seen, groups = set(), [starts]
    for group in groups:
        for task in group:
            if task not in seen:
                seen.add(task)
                groups.append(neighbours.get(task, ()))
                yield task


def _bridges(edges: list[Edge], absent: Collection[Task], placed: Collection[Task]) -> list[Edge]:
    """Edges from what came before the `absent` tasks to what came after, to keep the others in order."""
    entries, onward = defaultdict(list), defaultdict(list)
    for source, target in edges:
        if source in absent:
            onward[source].append(target)
        elif target in absent:
            entries[source].append(target)
    return [
        (source, target)
        for source, starts in entries.items()
        for target in _walk(starts, onward)
        if target not in absent and (source in placed or target in placed)
    ]


def _hint(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {match!r}?" for match in get_close_matches(name, known, n=1))

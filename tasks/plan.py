"""What every frame of a pipeline holds: its solvers, its users' tasks, and the edges given by name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from treadle.tasks.dispatcher import Dispatcher
from treadle.tasks.errors import GraphError
from treadle.tasks.records import find_cycle
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task
from treadle.tasks.wiring import Wiring

Edge = tuple[Task, Task]


@dataclass(frozen=True, slots=True)
class Plan:
    """Immutable, so that a rejected change leaves nothing behind and a frame in flight sees no change."""

    dispatcher: Dispatcher
    last: Task
    solvers: tuple[Solver, ...] = ()
    tasks: tuple[Task, ...] = ()
    edges: tuple[Edge, ...] = ()
    placed: frozenset[Task] = frozenset()  # The tasks and steps that were given their edges by name.
    wirings: list[Wiring] = field(
        default_factory=list, init=False
    )  # The last frame's, if it can be repeated.
    _edges_by_idle: dict[tuple[int, ...], tuple[Edge, ...]] = field(default_factory=dict, init=False)

    def with_solver(self, solver: Solver, after: list[str], before: list[str]) -> Plan:
        self._refuse_duplicates(solver._frame_tasks)
        begin, _, end = solver._frame_tasks
        plan = replace(self, solvers=(*self.solvers, solver))
        return plan._placing(f"solver {solver.name!r}", after, begin, end, before)

    def with_task(self, task: Task, after: list[str], before: list[str]) -> Plan:
        self._refuse_duplicates([task])
        plan = replace(self, tasks=(*self.tasks, task), placed=self.placed | {task})
        return plan._placing(f"task {task.name!r}", after, task, task, before)

    def _placing(self, subject: str, after: list[str], first: Task, last: Task, before: list[str]) -> Plan:
        known = self._tasks_by_name()
        for name in after + before:
            if name not in known:
                raise GraphError(f"{subject} names an unknown task, {name!r}{_hint(name, known)}")
        edges = [(known[name], first) for name in after] + [(last, known[name]) for name in before]
        placed = self.placed.union([first] if after else [], [last] if before else [])
        plan = replace(self, edges=(*self.edges, *edges), placed=placed)
        plan._refuse_cycle(subject)
        return plan

    def without_solvers(self, solvers: list[Solver]) -> Plan:
        plan = replace(self, solvers=tuple(solver for solver in self.solvers if solver not in solvers))
        edges = list(self.edges)
        for solver in solvers:
            edges += pairwise(self._chain(solver))
        return plan._bridged(edges, [task for solver in solvers for task in solver._frame_tasks])

    def edges_without(self, idle: list[Solver]) -> tuple[Edge, ...]:
        """Remembered, since a solver that is idle usually stays so."""
        key = tuple(map(id, idle))
        if key not in self._edges_by_idle:
            self._edges_by_idle.clear()
            self._edges_by_idle[key] = self.without_solvers(idle).edges
        return self._edges_by_idle[key]

    def without_tasks(self, tasks: Collection[Task]) -> Plan:
        plan = replace(self, tasks=tuple(task for task in self.tasks if task not in tasks))
        return plan._bridged(list(self.edges), tasks)

    def _bridged(self, edges: list[Edge], absent: Collection[Task]) -> Plan:
        """Joins what came before each absent task to what came after it, so users' tasks keep their place."""
        for task in absent:
            sources = [source for source, target in edges if target is task]
            targets = [target for source, target in edges if source is task]
            edges = [edge for edge in edges if task not in edge]
            edges += [(source, target) for source in sources for target in targets]
        placed = self.placed.difference(absent)
        kept = tuple(edge for edge in dict.fromkeys(edges) if not placed.isdisjoint(edge))
        return replace(self, edges=kept, placed=placed)

    def _chain(self, solver: Solver) -> list[Task]:
        begin, kernel, end = solver._frame_tasks
        return [begin, self.dispatcher.pre_launch, kernel, self.dispatcher.post_launch, end, self.last]

    def _spine(self) -> list[Task]:
        return [self.dispatcher.pre_launch, self.dispatcher.post_launch, self.last]

    def _tasks_by_name(self) -> dict[str, Task]:
        steps = [task for solver in self.solvers for task in solver._frame_tasks]
        return {task.name: task for task in (*self._spine(), *steps, *self.tasks)}

    def _refuse_duplicates(self, tasks: Iterable[Task]) -> None:
        known = self._tasks_by_name()
        for task in tasks:
            if task.name in known:
                raise GraphError(f"there is already a task named {task.name!r}")

    def _refuse_cycle(self, subject: str) -> None:
        edges = [*pairwise(self._spine()), *self.edges, *((task, self.last) for task in self.tasks)]
        for solver in self.solvers:
            edges += pairwise(self._chain(solver))
        predecessors = defaultdict(list)
        for source, target in edges:
            predecessors[target].append(source)
        if cycle := find_cycle(predecessors):
            path = " -> ".join(repr(task.name) for task in cycle)
            raise GraphError(f"{subject} would make a cycle: {path}")


def _hint(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {match!r}?" for match in get_close_matches(name, known, n=1))

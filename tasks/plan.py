"""What every frame of a pipeline holds: its solvers, its users' tasks, and the edges given by name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from treadle.tasks.dispatcher import Dispatcher
from treadle.tasks.errors import GraphError
from treadle.tasks.records import find_cycle
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task

Edge = tuple[Task, Task]


@dataclass(frozen=True, slots=True)
class Plan:
    """Immutable, so that a rejected change leaves nothing behind and a frame in flight sees no change."""

    dispatcher: Dispatcher
    last: Task
    solvers: tuple[Solver, ...] = ()
    tasks: tuple[Task, ...] = ()
    edges: tuple[Edge, ...] = ()

    def with_solver(self, solver: Solver) -> Plan:
        self._refuse_duplicates(solver._frame_tasks)
        return replace(self, solvers=(*self.solvers, solver))

    def with_task(self, task: Task, after: list[str], before: list[str]) -> Plan:
        self._refuse_duplicates([task])
        known = self._tasks_by_name() | {task.name: task}
        for name in after + before:
            if name not in known:
                raise GraphError(f"task {task.name!r} names an unknown task, {name!r}{_hint(name, known)}")
        edges = [(known[name], task) for name in after] + [(task, known[name]) for name in before]
        plan = replace(self, tasks=(*self.tasks, task), edges=(*self.edges, *edges))
        plan._refuse_cycle(task)
        return plan

    def without_solvers(self, solvers: list[Solver]) -> Plan:
        plan = replace(self, solvers=tuple(solver for solver in self.solvers if solver not in solvers))
        edges = list(self.edges)
        for solver in solvers:
            edges += pairwise(self._chain(solver))
        return plan._bridged(edges, [task for solver in solvers for task in solver._frame_tasks])

    def without_task(self, task: Task) -> Plan:
        plan = replace(self, tasks=tuple(other for other in self.tasks if other is not task))
        return plan._bridged(list(self.edges), [task])

    def _bridged(self, edges: list[Edge], absent: list[Task]) -> Plan:
        """Joins what came before each absent task to what came after it, so users' tasks keep their place."""
        for task in absent:
            sources = [source for source, target in edges if target is task]
            targets = [target for source, target in edges if source is task]
            edges = [edge for edge in edges if task not in edge]
            edges += [(source, target) for source in sources for target in targets]
        named = set(self.tasks)
        return replace(self, edges=tuple(edge for edge in dict.fromkeys(edges) if not named.isdisjoint(edge)))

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

    def _refuse_cycle(self, new: Task) -> None:
        edges = [*pairwise(self._spine()), *self.edges, *((task, self.last) for task in self.tasks)]
        for solver in self.solvers:
            edges += pairwise(self._chain(solver))
        predecessors = defaultdict(list)
        for source, target in edges:
            predecessors[target].append(source)
        if cycle := find_cycle(predecessors):
            path = " -> ".join(repr(task.name) for task in cycle)
            raise GraphError(f"task {new.name!r} would make a cycle: {path}")


def _hint(name: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"; did you mean {match!r}?" for match in get_close_matches(name, known, n=1))

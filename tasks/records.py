"""The records of a run, and the reason why one stalled."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, Protocol

from treadle.tasks.errors import TreadleError
from treadle.tasks.task import Fence, Task

# Plain tuples, because a frame writes one for each task and few frames are ever looked at.
Record = tuple[Task, list[Task], int, float, float]  # task, successors, thread, start, end
Spawn = tuple[int, Task, Task]  # records written so far, parent, child
Hold = tuple[Fence, Task, Task, int]  # fence, its task, the continuation that it holds, records so far
Passage = tuple[Hold, int, float | None, float]  # hold, thread, start of the wait (None if polled), end
Span = tuple[str, float, float]  # stream, start, end

MOST_NAMES_IN_A_MESSAGE = 8


class Watcher(Protocol):
    """Is called for each task on the thread that runs it, and at a frame's end before the next begins."""

    def task_started(self, name: str) -> None: ...

    def task_ended(self, name: str) -> None: ...

    def frame_ended(self, frame: Any) -> None: ...


class Records:
    """The part of a `Run` that its graph is built from."""

    __slots__ = (
        "_errors",
        "_passages",
        "_records",
        "_recovered",
        "_spans",
        "_spawns",
        "_start",
        "_thread_names",
        "_workers",
    )
    _start: float
    _records: list[Record]
    _spawns: list[Spawn]
    _passages: list[Passage]  # The fences that have passed.
    _spans: Mapping[int, Span]  # By index in `_passages`.
    _errors: list[TreadleError]
    _recovered: tuple[str, ...]  # Tasks whose failure is not reported.
    _thread_names: Mapping[int | None, str]  # Of threads that may not outlive the run.
    _workers: tuple[int, ...]  # The pool's threads that took a task.


def explain_stall(stuck: list[Task]) -> str:
    predecessors: dict[Task, list[Task]] = {task: [] for task in stuck}
    for task in stuck:
        for successor in task._successors:
            predecessors.setdefault(successor, []).append(task)
    if cycle := find_cycle(predecessors):
        return "tasks wait for each other in a cycle: " + " -> ".join(repr(task.name) for task in cycle)
    held = [repr(task.name) for task in stuck if task.references > len(predecessors[task])]
    if len(held) > MOST_NAMES_IN_A_MESSAGE:
        held[MOST_NAMES_IN_A_MESSAGE:] = [f"{len(held) - MOST_NAMES_IN_A_MESSAGE} more"]
    return f"a reference was never released on {', '.join(held)}; the tasks that waited were dropped"


def find_cycle(predecessors: Mapping[Task, Iterable[Task]]) -> list[Task]:
    """A cycle in running order, with its first task repeated at the end. Empty if there is none."""
    try:
        TopologicalSorter(predecessors).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []

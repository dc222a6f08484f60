"""Tasks and their reference counts.

A task is idle (no run), armed (a run and a count above zero) or submitted (a run and a count of zero).

The count is the length of a list whose bottom item alone is true. `append` and `pop` are atomic, so exactly
one thread learns that it took the last reference. This is faster than an integer under a lock.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from threading import get_ident
from typing import Any, Protocol

from treadle.tasks.errors import GraphError


class Fence(Protocol):
    """Marks the end of work that goes on outside the graph, such as on a device.

    It may also have `span()`, for the recorded graph: a stream's name, and the work's start and end by
    `perf_counter`, or None if they are not known.
    """

    def query(self) -> bool:
        """Whether the work has finished. Never blocks."""

    def synchronize(self) -> None:
        """Blocks until the work has finished."""


class TaskRun(Protocol):
    """What a task uses of its `Run`."""

    _armed: list[Task]
    _running: dict[int, Task]
    _fences: list[Any]
    _records: list[Any]

    def _submit(self, task: Task) -> None: ...

    def _note_spawn(self, child: Task) -> None: ...


def check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"name must be a string, not {type(name).__name__}")
    if not name:
        raise ValueError("name must not be empty")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def check_body(name: str, fn: object) -> None:
    if not callable(fn):
        raise TypeError(f"fn of task {name!r} must be callable, not {type(fn).__name__}")
    if inspect.iscoroutinefunction(fn):
        raise TypeError(f"fn of task {name!r} must not be async: nothing would await it")


class Task:
    """Calls `fn()` once its count reaches zero, then takes one reference from its continuation.

    A task that has run can be armed again. With `pooled=False` it stays on the thread that waits or polls.
    """

    __slots__ = (
        "_failed",
        "_fn",
        "_host_only",
        "_pooled",
        "_references",
        "_run",
        "_solver",
        "_successors",
        "name",
    )
    _kind = "task"

    def __init__(self, name: str, fn: Callable[[], object] | None = None, *, pooled: bool = True) -> None:
        check_name(name)
        if fn is not None:
            check_body(name, fn)
        self.name = name
        self._fn = fn
        self._pooled = pooled
        self._host_only = not pooled
        self._solver: str | None = None
        self._run: TaskRun | None = None
        self._references: list[bool] = []
        self._failed = False
        # The continuation comes first. Each arming makes a new list, so records can keep the old one.
        self._successors: list[Task] = []

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, {self.references} references>"

    @property
    def references(self) -> int:
        """How many references keep the task from starting."""
        return len(self._references)

    @property
    def continuation(self) -> Task | None:
        """The task that waits for this one. None for an idle task, and for the last task of a run."""
        run = self._run
        return None if run is None or run._armed[0] is self else self._successors[0]

    def set_continuation(self, continuation: Task) -> None:
        """Arms this task with one reference, which the caller holds, and adds one to `continuation`."""
        try:
            run = continuation._run
        except AttributeError:
            raise TypeError(f"continuation must be a Task, not {type(continuation).__name__}") from None
        if self._run is not None:
            raise self._still_live()
        if run is None or not continuation._references:
            raise continuation._not_armed(f"be the continuation of {self.name!r}")
        run._armed.append(self)
        continuation._references.append(False)
        self._successors = [continuation]
        self._failed = False
        self._run = run
        self._references.append(True)
        if run._running:
            run._note_spawn(self)

    def add_reference(self) -> None:
        """Keeps an armed task from starting until a matching `remove_reference`."""
        if not self._references:
            raise self._not_armed("take a reference")
        self._references.append(False)

    def remove_reference(self) -> None:
        """Gives one reference back. The last one submits the task."""
        run = self._run
        try:
            was_last = self._references.pop()
        except IndexError:
            raise GraphError(f"reference count underflow: task {self.name!r} has none to remove") from None
        if was_last and run is not None:
            run._submit(self)

    def add_fence(self, fence: Fence) -> None:
        """Holds this task's continuation until `fence` has passed. If the fence raises, this task fails."""
        run = self._run
        if run is None or run._armed[0] is self:
            raise GraphError(f"task {self.name!r} has no continuation for a fence to hold")
        if not hasattr(fence, "synchronize"):
            raise TypeError(f"fence must have query() and synchronize(), and {fence!r} does not")
        continuation = self._successors[0]
        continuation.add_reference()
        run._fences.append((fence, self, continuation, len(run._records)))

    def _precede(self, dependent: Task) -> None:
        """Adds a reference to the armed task `dependent`, and gives it back when this task has run."""
        if not isinstance(dependent, Task):
            raise TypeError(f"dependent must be a Task, not {type(dependent).__name__}")
        if self._run is None:
            raise self._not_armed("take a dependent")
        if not dependent._references:
            raise dependent._not_armed(f"depend on {self.name!r}")
        if dependent._run is not self._run:
            raise self._in_another_run(dependent)
        dependent._references.append(False)
        self._successors.append(dependent)

    def _take_over_hold(self, dependent: Task) -> None:
        """`_precede` and the removal of the caller's hold in one, for two tasks known to be armed."""
        if dependent._run is not self._run:
            raise self._in_another_run(dependent)
        self._successors.append(dependent)

    def _in_another_run(self, other: Task) -> GraphError:
        return GraphError(f"tasks {self.name!r} and {other.name!r} belong to different runs")

    def _not_armed(self, action: str) -> GraphError:
        state = "is not armed" if self._run is None else "has already been submitted"
        return GraphError(f"task {self.name!r} {state}, so it cannot {action}")

    def _still_live(self) -> GraphError:
        return GraphError(f"task {self.name!r} cannot be armed again before it has run")


class FanOut(Task):
    """A task that releases a list of dependents as well as its continuation."""

    __slots__ = ()

    add_dependent = Task._precede


def refuse_inside_task(running: dict[int, Task], call: str) -> None:
    task = running.get(get_ident())
    if task is not None:
        raise GraphError(
            f"{call}() cannot be called from inside task {task.name!r}: it would wait for itself"
        )

"""One frame of a pipeline."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

from treadle.tasks import process
from treadle.tasks.callbacks import Callbacks, await_frame
from treadle.tasks.run import Run
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task
from treadle.tasks.waiter import Waiter

if TYPE_CHECKING:
    import networkx

Recovery = Callable[[Solver, Exception], bool]


class Frame(Run):
    """One frame of a pipeline. It simulates `dt` seconds of the `requested_dt`; `index` counts from 0."""

    __slots__ = (
        "__weakref__",
        "_callbacks",
        "_recover",
        "_reported",
        "_solvers",
        "_waiter",
        "dt",
        "index",
        "requested_dt",
    )
    dt: float
    requested_dt: float
    index: int
    _solvers: tuple[Solver, ...]
    _recover: Recovery | None
    _reported: bool
    _waiter: Waiter
    _callbacks: Callbacks | None

    @property
    def clamped(self) -> bool:
        """Whether less time was simulated than was asked for."""
        return self.dt < self.requested_dt

    @property
    def done(self) -> bool:
        """Runs what is ready and says whether the frame has ended. Never waits, and raises no failure."""
        ended = self._poll()
        if self._callbacks is not None:  # The waiter may have stopped at a task of the host's.
            self._callbacks.ask_waiter(self)
        return ended

    def wait(self) -> None:
        """Runs the rest of the frame and its callbacks. Raises the frame's first failure, if it had one."""
        self._end()
        if self._callbacks is not None:
            self._callbacks.call(self)
        self._reported = True
        if self._errors:
            self._raise_failure()

    def then(self, fn: Callable[[Frame], object]) -> None:
        """Calls `fn(frame)` once the frame has ended, even if it failed. No `wait` or poll is needed.

        It may be called on another thread. What it raises is logged.
        """
        if not callable(fn):
            raise TypeError(f"fn must be callable, not {type(fn).__name__}")
        if inspect.iscoroutinefunction(fn):
            raise TypeError("fn must not be async: await the frame instead")
        self._refuse_if_inherited()
        if self._forks != process.forks:  # A thread of the parent may have held the lock.
            self._callbacks = callbacks = Callbacks()
        else:
            with self._lock:
                self._callbacks = callbacks = self._callbacks or Callbacks()
        callbacks.add(self, fn)

    def __await__(self) -> Generator[Any, None, Frame]:
        return await_frame(self).__await__()

    def graph(self) -> networkx.DiGraph[str]:
        """The tasks that have run so far, keyed by name."""
        graph = super().graph()
        graph.graph.update(index=self.index, dt=self.dt)
        return graph

    def _settle(self, callbacks_here: bool) -> None:
        """As `wait`, but a failure is raised only if it has not been yet, to a callback or to anyone."""
        self._end()
        if self._callbacks is not None:
            if callbacks_here:
                self._callbacks.call(self)
            else:
                self._callbacks.ask_waiter(self)
        if not self._reported:
            self._raise_failure()

    def _raise_failure(self) -> None:
        self._reported = True
        if self._errors:
            if self._callbacks is not None:
                self._callbacks.failure_was_raised()
            raise self._errors[0]

    def _task_raised(self, task: Task, error: BaseException) -> None:
        solver = next((solver for solver in self._solvers if task in solver._frame_tasks), None)
        if solver is not None and self._recover is not None and isinstance(error, Exception):
            try:
                if self._recover(solver, error):
                    with self._lock:
                        self._recovered += (task.name,)
                    return
            except BaseException as failure:
                if process.interrupts_the_host(failure):
                    raise
                error = failure
        self._fail(task.name, error)

    def __repr__(self) -> str:
        return f"<Frame {self.index}, dt={self.dt:g}, {'finished' if self._finished else 'in flight'}>"

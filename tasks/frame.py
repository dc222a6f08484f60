"""One frame of a pipeline, with its callbacks and the coroutines that await it."""

from __future__ import annotations

import inspect
import weakref
from collections import deque
from collections.abc import Callable, Generator
from contextlib import suppress
from functools import partial
from threading import get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Any

from treadle.tasks import process
from treadle.tasks.errors import ClosingError
from treadle.tasks.interrupts import SafeLock
from treadle.tasks.run import Run
from treadle.tasks.solver import Solver
from treadle.tasks.task import Task, refuse_inside_task
from treadle.tasks.waiter import Waiter, exit_handler

if TYPE_CHECKING:
    from asyncio import Future

    import networkx

Recovery = Callable[[Solver, Exception], bool]
Callback = Callable[["Frame"], object]


class Frame(Run):
    """One frame of a pipeline. It simulates `dt` seconds of the `requested_dt`; `index` counts from 0."""

    __slots__ = (
        "__weakref__",
        "_callbacks",
        "_host",
        "_left",
        "_recover",
        "_reported",
        "_returned",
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
    # For watchers: the thread that simulated, when it left for the game's own work, and when it came to wait.
    _host: int
    _left: float | None
    _returned: float | None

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
        if self._watchers:
            self._note_return()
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
        """Gives the frame once it has ended, or raises its failure. The event loop runs meanwhile."""
        return _await(self)

    def graph(self) -> networkx.DiGraph[str]:
        """The tasks that have run so far, keyed by name."""
        graph = super().graph()
        graph.graph.update(index=self.index, dt=self.dt)
        return graph

    def _settle(self, callbacks_here: bool) -> None:
        """As `wait`, but a failure is raised only if it has not been yet, to a callback or to anyone."""
        if self._watchers:
            self._note_return()
        self._end()
        if self._callbacks is not None:
            if callbacks_here:
                self._callbacks.call(self)
            else:
                self._callbacks.ask_waiter(self)
        if not self._reported:
            self._raise_failure()

    def _note_return(self) -> None:
        if self._left is not None and self._returned is None and self._host == get_ident():
            self._returned = perf_counter()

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


# By fork and thread: the calls that wait for the present callback to return, so that chains do not recurse.
_backlogs: dict[tuple[int, int], deque[Callable[[], None]]] = {}


def inside_callback() -> bool:
    return (process.forks, get_ident()) in _backlogs


def _without_nesting(call: Callable[[], None]) -> None:
    key = process.forks, get_ident()
    if key in _backlogs:
        _backlogs[key].append(call)
        return
    try:
        backlog = _backlogs[key] = deque([call])
        _drain(backlog)
    finally:
        _backlogs.pop(key, None)


def _drain(backlog: deque[Callable[[], None]]) -> None:
    while backlog:
        backlog.popleft()()


class Callbacks:
    """One frame's callbacks. Each method takes the frame, because a cycle would keep old frames alive."""

    def __init__(self) -> None:
        self._pending: deque[Callback] = deque()  # Each stays until it has returned.
        self._calling = SafeLock()
        self._waiter_is_asked = False
        self._failure_warning: weakref.finalize[[str], Frame] | None = None

    def are_pending(self, frame: Frame) -> bool:
        return bool(self._pending) and frame._forks == process.forks

    def add(self, frame: Frame, fn: Callback) -> None:
        if frame._finished and not self.are_pending(frame):
            _without_nesting(partial(self._call_one, frame, fn))
        else:
            self._pending.append(fn)
            self.ask_waiter(frame)

    def ask_waiter(self, frame: Frame) -> None:
        if self.are_pending(frame) and not self._waiter_is_asked:
            try:
                self._waiter_is_asked = True
                frame._waiter.submit(partial(self._follow, frame))
            except BaseException:
                self._waiter_is_asked = False
                raise

    def call(self, frame: Frame) -> None:
        """Calls the callbacks of an ended frame, or waits for the thread that is calling them."""
        if get_ident() in frame._running:  # A callback may be waiting for this task.
            self.ask_waiter(frame)
        elif self.are_pending(frame):
            _without_nesting(partial(self._call_all, frame))

    def failure_was_raised(self) -> None:
        if self._failure_warning is not None:
            self._failure_warning.detach()

    def _follow(self, frame: Frame) -> None:
        self._waiter_is_asked = False
        _follow(frame)

    def _call_all(self, frame: Frame) -> None:
        with self._calling:
            if not self._pending:  # Then a host must not queue behind the callbacks of later frames.
                return
            with frame._waiter.calling:
                self._call_pending(frame)

    def _call_pending(self, frame: Frame) -> None:
        while self._pending and not (process.on_waiter() and exit_handler().begun):
            try:
                self._call_one(frame, self._pending[0])
            finally:
                self._pending.popleft()

    def _call_one(self, frame: Frame, fn: Callback) -> None:
        if frame._errors and not frame._reported and self._failure_warning is None:
            self._warn_unless_raised(frame)
        try:
            fn(frame)
        except ClosingError:
            pass
        except BaseException as error:
            if process.interrupts_the_host(error):
                raise
            _log(f"callback {fn!r} of frame {frame.index} raised", error)

    def _warn_unless_raised(self, frame: Frame) -> None:
        """A host that only uses callbacks may never make a call that could raise the frame's failure."""
        from traceback import format_exception

        # As text, because the error's traceback would keep the frame alive.
        failure = "".join(format_exception(frame._errors[0]))
        message = f"frame {frame.index} failed, and nothing waited for it\n{failure}"
        self._failure_warning = weakref.finalize(frame, _log, message)
        if frame._reported:
            self.failure_was_raised()


def _log(message: str, error: BaseException | None = None) -> None:
    import logging

    logging.getLogger("treadle").error("%s", message, exc_info=error)


def _follow(frame: Frame) -> bool:
    """On the waiter: runs what needs no host thread. Returns whether the frame has ended."""
    with frame._driver:
        frame._note_thread_name()
        frame._drive(True)
        ended = frame._finished
    if ended and frame._callbacks is not None:
        frame._callbacks.call(frame)
    return ended


def _await(frame: Frame) -> Generator[Any, None, Frame]:
    """Not a coroutine, which would warn if Ctrl-C came before it started."""
    import asyncio

    loop = asyncio.get_running_loop()

    def tell(future: Future[bool], ended: bool) -> None:
        if not future.cancelled():
            future.set_result(ended)

    def follow(future: Future[bool]) -> None:
        ended = _follow(frame)
        with suppress(RuntimeError):  # The loop was closed.
            loop.call_soon_threadsafe(tell, future, ended)

    if inside_callback():  # The waiter may be this thread, or be waiting for this callback.
        frame.wait()
    ended = frame._finished and (
        frame._callbacks is None or inside_callback() or not frame._callbacks.are_pending(frame)
    )
    while not ended:
        frame._refuse_if_inherited()
        refuse_inside_task(frame._running, "wait")
        frame._poll(only_host_tasks=True)
        future = loop.create_future()
        frame._waiter.submit(partial(follow, future))
        ended = yield from future.__await__()
    frame._raise_failure()
    return frame

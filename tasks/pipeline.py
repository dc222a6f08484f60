"""Frames: the same solvers and named tasks, wired and run again and again."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable
from math import inf
from threading import get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Self

from treadle.tasks import process
from treadle.tasks.dispatcher import Dispatcher, Gate
from treadle.tasks.errors import ClosingError, GraphError
from treadle.tasks.frame import Frame, Recovery, inside_callback
from treadle.tasks.graph import empty_graph
from treadle.tasks.interrupts import SafeLock
from treadle.tasks.plan import Plan, Planner
from treadle.tasks.records import Watcher
from treadle.tasks.replay import Replay
from treadle.tasks.scheduler import Scheduler
from treadle.tasks.solver import Solver
from treadle.tasks.task import FanOut, Task, check_body, check_flag, refuse_inside_task
from treadle.tasks.waiter import Waiter
from treadle.tasks.wiring import cached_wiring, wire

if TYPE_CHECKING:
    import networkx


class Pipeline:
    """Runs solvers and named tasks through one dispatcher, with one frame in flight at a time.

    It takes over `scheduler`, and closes it when it is closed. Changes apply from the next frame.
    """

    def __init__(self, scheduler: Scheduler | None = None) -> None:
        if scheduler is not None and not isinstance(scheduler, Scheduler):
            raise TypeError(f"scheduler must be a Scheduler, not {type(scheduler).__name__}")
        self.dispatcher = Dispatcher()
        self._scheduler = scheduler or Scheduler()
        self._planner = Planner(self.dispatcher, Gate("frame.done"))
        self._frame: Frame | None = None
        self._previous: Frame | None = None
        self._watchers: tuple[Watcher, ...] = ()
        self._watchers_of_tasks: tuple[Watcher, ...] = ()  # A replay tells only of its end.
        # Called at once when a solver's step or fence raises. If it returns True, `wait` does not raise.
        self._recover: Recovery | None = None
        self._closing = self._closed = self._is_replaying = False
        self._waiter = Waiter()
        weakref.finalize(self, self._waiter.stop).atexit = False
        self._after_fork()
        process.reset_on_fork.add(self)

    @property
    def in_flight(self) -> bool:
        """Whether a frame has started and not yet ended. Runs nothing."""
        return self._frame is not None and not self._frame._finished

    def add_solver(
        self,
        solver: Solver,
        after: str | Iterable[str] = (),
        before: str | Iterable[str] = (),
        *,
        pooled: bool = False,
    ) -> None:
        """Runs `solver` in every frame in which it has work. It begins `after` and ends `before` named tasks.

        Its steps run on the host's thread, or with `pooled=True` on any.
        """
        if not isinstance(solver, Solver):
            raise TypeError(f"solver must be a Solver, not {type(solver).__name__}")
        if not hasattr(solver, "_frame_tasks"):
            raise TypeError(f"solver {type(solver).__name__} did not call Solver.__init__(name)")
        check_flag("pooled", pooled)
        sources, targets = _names("after", after), _names("before", before)
        with self._editing:
            self._check_open()
            if solver.dispatcher is not None:
                raise GraphError(f"solver {solver.name!r} already belongs to a pipeline")
            solver._choose_threads(pooled)
            self._planner.add_solver(solver, sources, targets)

    def add_task(
        self,
        name: str,
        fn: Callable[[Frame], object],
        after: str | Iterable[str] = (),
        before: str | Iterable[str] = (),
        *,
        on_host_thread: bool = False,
    ) -> Task:
        """Calls `fn(frame)` in every frame, between the named tasks. Returns the handle for `remove`.

        With `on_host_thread=True` it runs only on a thread that simulates, waits, polls or awaits.
        """

        def call_with_frame() -> None:
            assert isinstance(task._run, Frame)
            fn(task._run)

        check_flag("on_host_thread", on_host_thread)
        task = FanOut(name, call_with_frame, pooled=not on_host_thread)
        check_body(name, fn)
        sources, targets = _names("after", after), _names("before", before)
        with self._editing:
            self._check_open()
            self._planner.add_task(task, fn, sources, targets)
        return task

    def remove(self, item: Solver | Task) -> None:
        """Removes a solver or a task. Tasks that named it keep the order that it gave them."""
        if not isinstance(item, Solver | Task):
            raise TypeError(f"item must be a Solver or a task's handle, not {type(item).__name__}")
        with self._editing:
            if isinstance(item, Solver) and item in self._planner.solvers:
                self._planner.remove(solvers=[item])
            elif isinstance(item, Task) and item in self._planner.tasks:
                self._planner.remove([item])
            else:
                raise ValueError(f"{item.name!r} is not in this pipeline")

    def clear_tasks(self) -> None:
        """Removes every task that `add_task` added."""
        with self._editing:
            self._planner.remove(self._planner.tasks)

    def simulate(self, dt: float, requested_dt: float | None = None) -> Frame:
        """Finishes the frame in flight, starts another, and returns once its kernel tasks have run."""
        try:
            if not 0 <= dt < inf:
                raise ValueError(f"dt must be finite and 0 or more, not {dt}")
        except TypeError:
            raise TypeError(f"dt must be a number, not {type(dt).__name__}") from None
        scheduler = self._scheduler
        if scheduler._running:
            refuse_inside_task(scheduler._running, "simulate")
        previous = self._frame
        if previous is not None and (previous._callbacks or not previous._reported):
            previous._settle(callbacks_here=True)  # Outside the lock, because a callback may simulate.
        with self._starting:
            previous = self._frame
            if previous is not None and not previous._reported:
                previous._settle(callbacks_here=False)
            if self._closing:
                if not inside_callback():  # A callback that lost the race with `close` ends quietly.
                    self._check_open()
                raise ClosingError("the pipeline is being closed")
            plan = self._planner.plan or self._plan
            wiring = cached_wiring(plan)
            if wiring is None or wiring.script is None or self._watchers_of_tasks or scheduler._closed:
                frame, replay = Frame(scheduler, plan.last), None
            else:
                frame = replay = Replay(scheduler, wiring.script)
            frame.dt = dt
            frame.requested_dt = dt if requested_dt is None else requested_dt
            frame.index = 0 if previous is None else previous.index + 1
            frame._solvers, frame._recover, frame._watchers = plan.solvers, self._recover, self._watchers
            frame._waiter, frame._callbacks, frame._reported = self._waiter, None, False
            frame._left = frame._returned = None
            _stale = self._previous  # Freed on return, so that the launch does not wait for that.
            try:
                frame._driver.acquire()
                self._previous, self._frame, self._is_replaying = previous, frame, replay is not None
                if replay is None:
                    frame._drive(True, wire(frame, plan, wiring))
                else:
                    replay._launch()
                if frame._watchers:
                    frame._host, frame._left = get_ident(), perf_counter()
            except BaseException:
                frame._abandon()
                raise
            finally:
                frame._driver.release()
        return frame

    def finish(self) -> None:
        """Waits for the frame in flight, if any. Raises its failure unless a `wait` already has."""
        if self._frame is not None:
            self._frame._settle(callbacks_here=True)

    def frame_graph(self) -> networkx.DiGraph[str]:
        """The tasks of the last finished frame, keyed by name. Empty before the first."""
        frame = self._previous if self.in_flight else self._frame
        return empty_graph() if frame is None else frame.graph()

    def close(self) -> None:
        """Finishes the frame in flight, removes the solvers and stops the workers, even if it failed."""
        refuse_inside_task(self._scheduler._running, "close")
        with self._starting:
            if self._frame is not None and process.on_waiter():
                self._frame._end()  # If that takes the host's thread, the pipeline stays open.
            self._closing = True
        try:
            try:
                if self._frame is not None and self._frame._forks == process.forks:
                    self.finish()
            finally:
                self._waiter.stop()
                if not inside_callback():
                    self._waiter.join()
        finally:
            with self._editing:
                self._closed = True
                self._planner.remove(self._planner.tasks, self._planner.solvers)
            self._scheduler.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _plan(self) -> Plan:
        with self._editing:
            return self._planner.make_plan()

    def _between_frames(self, call: str) -> BetweenFrames:
        """For a `with`: finishes the frame in flight, and lets no other thread start one."""
        refuse_inside_task(self._scheduler._running, call)
        self.finish()
        return BetweenFrames(self)

    def _watch(self, watcher: Watcher, needs_tasks: bool = True) -> None:
        with self._editing:
            self._watchers_of_tasks += (watcher,) * needs_tasks
            self._watchers += (watcher,)

    def _unwatch(self, watcher: Watcher) -> None:
        with self._editing:
            self._watchers = tuple(other for other in self._watchers if other is not watcher)
            self._watchers_of_tasks = tuple(filter(self._watchers.__contains__, self._watchers_of_tasks))

    def _after_fork(self) -> None:
        self._starting = SafeLock()
        self._editing = SafeLock()  # Separate, because a task may edit while `simulate` waits for it.

    def _check_open(self) -> None:
        if self._closed:
            raise GraphError("the pipeline is closed")


class BetweenFrames:
    """Holds a pipeline's `_starting` lock. Ctrl-C could leave a generator suspended with it held."""

    __slots__ = ("__exit__", "_pipeline")

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.__exit__ = pipeline, pipeline._starting.__exit__

    def __enter__(self) -> None:
        pipeline = self._pipeline
        try:
            pipeline._starting.acquire()
            if pipeline._frame is not None:  # A callback may have started another.
                pipeline._frame._settle(callbacks_here=False)
        except BaseException:
            try:  # noqa: SIM105 (`suppress` can itself be interrupted)
                pipeline._starting.release()
            except RuntimeError:  # The interrupt came while it waited.
                pass
            raise


def _names(argument: str, names: str | Iterable[str]) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{argument} must be a task's name or several names, not {names!r}")
    return list(dict.fromkeys(listed))

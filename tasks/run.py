"""One pass through a graph of tasks: its queues, its fences, its failures and its records."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from queue import SimpleQueue
from threading import Lock, RLock, current_thread, get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Any, Protocol

from treadle.tasks.errors import GraphError, TaskError, TreadleError
from treadle.tasks.graph import build_graph
from treadle.tasks.records import Hold, Passage, Record, Span, Spawn, explain_stall

if TYPE_CHECKING:
    import networkx

    from treadle.tasks.scheduler import Scheduler
    from treadle.tasks.task import Task

NOTHING: Mapping[Any, Any] = {}  # Shared, so that a run allocates nothing for what it seldom needs.


class Watcher(Protocol):
    """Hears of each task on the thread that runs it, and of a frame's end before the next frame begins."""

    def task_started(self, name: str) -> None: ...

    def task_ended(self, name: str) -> None: ...

    def frame_ended(self, frame: Any) -> None: ...


class Run:
    """A last task and everything that leads to it. `Scheduler.arm` makes one.

    Tasks that are not in the pool run only inside `wait` and `done`. Give back the caller's holds first:
    a task that is held when nothing else can happen is reported as never released.
    """

    __slots__ = (
        "_armed",
        "_driver",
        "_errors",
        "_fences",
        "_finished",
        "_interrupted",
        "_lock",
        "_passages",
        "_pool",
        "_ready",
        "_ready_for_pool",
        "_records",
        "_recovered",
        "_reported",
        "_running",
        "_spans",
        "_spawns",
        "_start",
        "_thread_names",
        "_wakeups",
        "_watchers",
        "_working",
    )

    def __init__(self, scheduler: Scheduler, last: Task) -> None:
        if scheduler._closed:
            raise GraphError(f"task {last.name!r} cannot be armed: its scheduler is closed")
        if last._run is not None:
            raise last._still_live()
        self._lock = Lock()  # Guards the failures, and the pool's queue together with `_working`.
        self._driver = RLock()  # Held by the one thread that waits or polls.
        self._pool = pool = scheduler._pool
        self._wakeups: SimpleQueue[None] | None = None if pool is None else SimpleQueue()
        self._running = scheduler._running
        self._ready: deque[Task] = deque()
        self._ready_for_pool: deque[Task] = deque()
        self._working = 0
        self._fences: list[Hold] = []
        self._passages: list[Passage] = []
        self._spans: Mapping[int, Span] = NOTHING  # By passage.
        self._thread_names: Mapping[int | None, str] = NOTHING  # Of threads that may not outlive the run.
        self._watchers: tuple[Watcher, ...] = ()  # Emptied once they have heard of the end.
        self._recovered: tuple[str, ...] = ()  # Tasks whose failure is not reported.
        self._armed = [last]
        self._records: list[Record] = []
        self._spawns: list[Spawn] = []
        self._errors: list[TreadleError] = []
        self._finished = self._interrupted = self._reported = False
        self._start = perf_counter()

    @property
    def done(self) -> bool:
        """Runs what is ready and says whether the run has ended. Never waits; failures are left to `wait`."""
        if not self._finished and get_ident() not in self._running and self._driver.acquire(blocking=False):
            try:
                self._drive(block=False)
            finally:
                self._driver.release()
        return self._finished

    def wait(self) -> None:
        """Runs the rest. Raises the first failure, if there was one, once every count is back at zero."""
        if not self._finished or self._watchers:
            if self._running:
                refuse_inside_task(self._running, "wait")
            with self._driver:
                self._drive(block=True)
        self._reported = True
        if self._errors:
            raise self._errors[0]

    def graph(self) -> networkx.DiGraph[str]:
        """The tasks that have run so far, keyed by name."""
        return build_graph(self)

    def _arm_last(self) -> None:
        last = self._armed[0]
        last._successors = []
        last._failed = False
        last._run = self
        last._references.append(True)

    def _note_spawn(self, child: Task) -> None:
        parent = self._running.get(get_ident())
        if parent is not None and parent._run is self:
            self._spawns.append((len(self._records), parent, child))

    def _note_thread_name(self) -> None:
        thread = current_thread()
        with self._lock:
            self._thread_names = {**self._thread_names, thread.ident: thread.name}

    def _submit(self, task: Task) -> None:
        if task._pooled:
            self._ready_for_pool.append(task)
            self._call_worker()
        else:
            self._ready.append(task)

    def _call_worker(self) -> None:
        pool = self._pool
        if pool is not None and not pool.submit(self._work):
            self._pool = None  # The scheduler was closed, so the waiting thread takes over.

    def _work(self) -> None:
        with self._lock:
            if not self._ready_for_pool:
                return
            task = self._ready_for_pool.popleft()
            self._working += 1
        thread = get_ident()
        try:
            if thread not in self._thread_names:
                self._note_thread_name()
            self._execute(task, thread)
        except BaseException as error:  # SystemExit and its kin have no caller to reach from here.
            self._fail(task.name, error)
        finally:
            del self._running[thread]
            with self._lock:
                self._working -= 1
            assert self._wakeups is not None
            self._wakeups.put(None)

    def _execute(self, task: Task, thread: int) -> None:
        self._running[thread] = task
        fn = task._fn
        start = end = perf_counter()
        try:
            if self._watchers:
                self._tell_watchers("task_started", task.name)
                start = end = perf_counter()
            if fn is not None:
                fn()
                end = perf_counter()
        except BaseException as error:
            task._failed = True
            end = perf_counter()
            if not isinstance(error, Exception):
                raise
            self._task_raised(task, error)
        finally:
            successors = task._successors
            task._run = None
            self._records.append((task, successors, thread, start, end))
            if self._watchers:
                self._tell_watchers("task_ended", task.name)
            for successor in successors:
                self._release(successor, task)

    def _tell_watchers(self, event: str, subject: object) -> None:
        for watcher in self._watchers:
            try:
                getattr(watcher, event)(subject)
            except Exception as error:
                self._fail(f"{type(watcher).__name__}.{event}", error)

    def _release(self, task: Task, holder: Task) -> None:
        try:
            was_last = task._references.pop()
        except IndexError:
            problem = f"the reference that {holder.name!r} held on {task.name!r} was already removed"
            self._report(GraphError(f"reference count underflow: {problem}"))
            return
        if was_last:
            self._submit(task)

    def _drive(self, block: bool, until: list[Task] | None = None) -> None:
        """Runs tasks on this thread to the end of the run, or just `until` the given ones have run."""
        thread = get_ident()
        ready = self._ready
        try:
            if self._interrupted:  # A call for a worker may have been lost.
                for _ in range(len(self._ready_for_pool)):
                    self._call_worker()
            while True:
                while until and until[-1]._run is not self:
                    until.pop()
                    if not until:
                        return
                if ready:
                    self._execute(ready.popleft(), thread)
                elif not self._advance(thread, block, until):
                    return
        except BaseException:
            # Ctrl-C can land between any two steps. The run stays open: the next wait resumes it, and
            # if a count was left wrong, ends it as it ends any stall.
            self._interrupted = True
            raise
        finally:
            self._running.pop(thread, None)

    def _advance(self, thread: int, block: bool, until: list[Task] | None) -> bool:
        """Makes progress when this thread's own queue is empty. False if there is none to make."""
        pool_is_busy = False
        if self._wakeups is not None:
            with self._lock:
                pool_is_busy = bool(self._working or self._ready_for_pool)
                if self._ready or (until and until[-1]._run is not self):
                    return True
        if self._ready_for_pool and self._pool is None:
            with self._lock:
                task = self._ready_for_pool.popleft() if self._ready_for_pool else None
            if task is not None:
                self._execute(task, thread)
            return True
        if self._fences and (until is None or not pool_is_busy):
            return self._pass_fence(thread, block)
        if self._wakeups is None or not pool_is_busy:
            self._finish()
            return False
        if block:
            self._wakeups.get()
        return block

    def _pass_fence(self, thread: int, block: bool) -> bool:
        for index, hold in enumerate(self._fences):
            fence, task, continuation, _ = hold
            start = perf_counter() if block else None
            try:
                if block:
                    fence.synchronize()
                elif not fence.query():
                    continue
            except Exception as error:
                task._failed = True
                self._task_raised(task, error)
            self._passages.append((hold, thread, start, perf_counter()))
            del self._fences[index]
            self._release(continuation, task)
            return True
        return False

    def _finish(self) -> None:
        if len(self._records) != len(self._armed):
            stuck = [task for task in dict.fromkeys(self._armed) if task._run is self]
            if stuck and not self._interrupted:
                self._report(GraphError(explain_stall(stuck)))
            for task in stuck:
                task._references.clear()
                task._run = None
        self._finished = True
        if self._watchers:
            self._running[get_ident()] = self._armed[0]  # A watcher can no more wait than a task can.
            try:
                self._tell_watchers("frame_ended", self)
            finally:
                self._watchers = ()

    def _task_raised(self, task: Task, error: Exception) -> None:
        self._fail(task.name, error)

    def _fail(self, name: str, cause: BaseException) -> None:
        try:
            detail = f": {cause}" if str(cause) else ""
        except Exception:  # A broken __str__ must not lose the failure.
            detail = ""
        error = TaskError(f"task {name!r} raised {type(cause).__name__}{detail}")
        error.task = name
        error.__cause__ = cause
        self._report(error)

    def _report(self, error: TreadleError) -> None:
        with self._lock:
            self._errors.append(error)
            first = self._errors[0]
            if first is not error:
                first.add_note(f"Also: {error}")
                if isinstance(first, TaskError):
                    first.others += (error,)


def refuse_inside_task(running: dict[int, Task], call: str) -> None:
    task = running.get(get_ident())
    if task is not None:
        raise GraphError(
            f"{call}() cannot be called from inside task {task.name!r}: it would wait for itself"
        )

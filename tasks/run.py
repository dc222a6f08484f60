"""One pass through a graph of tasks: its queues, its fences, its failures and its records."""

from __future__ import annotations

from _thread import RLock  # `threading.RLock` is a Python function around this, and every frame makes one.
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import current_thread, get_ident, main_thread
from time import perf_counter
from typing import TYPE_CHECKING, Any, Protocol

from treadle.tasks import process
from treadle.tasks.errors import GraphError, TaskError, TreadleError, task_error
from treadle.tasks.executor import BorrowedPool
from treadle.tasks.graph import build_graph
from treadle.tasks.interrupts import SECONDS_TO_BLOCK, SafeLock, wait_for, wait_for_item
from treadle.tasks.pool import Pool
from treadle.tasks.records import Hold, Records, Watcher, explain_stall
from treadle.tasks.task import Task, refuse_inside_task

if TYPE_CHECKING:
    import networkx

NOTHING: Mapping[Any, Any] = {}  # Shared, so that a run allocates nothing for what it seldom needs.


class Workers(Protocol):
    """What a run uses of its `Scheduler`."""

    _closed: bool
    _lock: SafeLock
    _pool: Pool | BorrowedPool | None
    _running: dict[int, Task]


class Run(Records):
    """A last task and everything that leads to it. `Scheduler.arm` makes one.

    Tasks that are not in the pool run only inside `wait` and `done`. Remove your own references first:
    a task that is held when nothing else can happen is reported as never released.
    """

    __slots__ = (
        "_armed",
        "_driver",
        "_fences",
        "_finished",
        "_forks",
        "_interrupted",
        "_lock",
        "_pool",
        "_ready",
        "_ready_for_pool",
        "_running",
        "_starved_since",
        "_wakeups",
        "_watchers",
        "_working",
    )

    def __init__(self, scheduler: Workers, last: Task) -> None:
        if scheduler._closed:
            raise GraphError(f"task {last.name!r} cannot be armed: its scheduler is closed")
        if last._run is not None:
            raise last._still_live()
        self._lock = scheduler._lock  # Guards the failures, and the pool's queue together with `_working`.
        self._driver = RLock()  # Held by the one thread that waits or polls.
        self._pool = pool = scheduler._pool
        self._wakeups: SimpleQueue[None] | None = None if pool is None else SimpleQueue()
        self._running = scheduler._running
        self._ready: deque[Task] = deque()
        self._ready_for_pool: deque[Task] = deque()
        self._working: list[Task] = []  # Only its length counts.
        self._starved_since: float | None = None
        self._forks = process.forks
        self._fences: list[Hold] = []
        self._watchers: tuple[Watcher, ...] = ()  # Emptied once they have been told of the end.
        self._armed = [last]
        self._records, self._spawns, self._passages = [], [], []
        self._errors = []
        self._spans = self._thread_names = NOTHING
        self._workers = self._recovered = ()
        self._finished = self._interrupted = False
        self._start = perf_counter()

    @property
    def done(self) -> bool:
        """Runs what is ready and says whether the run has ended. Never waits; failures are left to `wait`."""
        return self._poll()

    def wait(self) -> None:
        """Runs the rest. Raises the first failure, if there was one, once every count is back at zero."""
        self._end()
        if self._errors:
            raise self._errors[0]

    def graph(self) -> networkx.DiGraph[str]:
        """The tasks that have run so far, keyed by name."""
        return build_graph(self)

    def _poll(self, only_host_tasks: bool = False) -> bool:
        if not self._finished:
            self._refuse_if_inherited()
            if get_ident() in self._running:
                return False
            self._take_turn(False, only_host_tasks)
        return self._finished

    def _end(self) -> None:
        if self._finished and not self._watchers:
            return
        if self._forks != process.forks:
            self._refuse_if_inherited()
            return
        if self._running:
            refuse_inside_task(self._running, "wait")
        self._take_turn(True, False)

    def _take_turn(self, block: bool, only_host_tasks: bool) -> None:
        """Drives the run under its lock. Without `block`, does nothing while another thread has that."""
        try:
            if self._driver.acquire(False) or (block and wait_for(self._driver)):
                self._drive(block, None, only_host_tasks)
                if block and not self._finished:
                    raise GraphError(
                        f"a callback on the waiter thread cannot wait for task {self._ready[0].name!r}, "
                        "which only the host's thread may run: use then()"
                    )
        except BaseException as error:
            if not isinstance(error, GraphError):
                self._abandon()
            raise
        finally:
            try:  # noqa: SIM105 (`suppress` can itself be interrupted)
                self._driver.release()
            except RuntimeError:  # It was not acquired.
                pass

    def _abandon(self) -> None:
        """After an interrupt the run stays open. The next wait resumes it, and drops what cannot run."""
        self._interrupted = True
        self._running.pop(get_ident(), None)

    def _refuse_if_inherited(self) -> None:
        if self._forks != process.forks and not self._finished:
            raise GraphError(
                f"task {self._armed[0].name!r} was in flight when the process forked, and cannot end in the "
                "child: wait before forking, or make a new pipeline or world"
            )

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
            try:
                self._ready_for_pool.append(task)
                self._call_worker()
            except BaseException:
                self._interrupted = True
                raise
        else:
            self._ready.append(task)

    def _call_worker(self) -> None:
        pool = self._pool
        if pool is not None and not pool.submit(self._work):
            self._pool = None  # The pool was closed or refused, so the waiting thread takes over.

    def _work(self) -> None:
        """Runs one pooled task. A host's executor may call it on the main thread, where Ctrl-C lands."""
        assert self._wakeups is not None
        thread, task = get_ident(), None
        if thread in self._running:  # A task that runs the executor's jobs must not have another inside it.
            return
        try:
            with self._lock:
                if not self._ready_for_pool:
                    return
                starved_since, self._starved_since = self._starved_since, None
                self._running[thread] = task = self._ready_for_pool[0]
                self._working += [task]  # Not `append`, so that no signal handler runs before it is counted.
                self._ready_for_pool.popleft()
                if thread not in self._workers:
                    self._workers += (thread,)
            if starved_since is not None:  # The waiting thread can go on to the fences.
                self._wakeups.put(None)
            if thread not in self._thread_names:
                self._note_thread_name()
            self._execute(task, thread)
        except BaseException as error:
            if task is None or (isinstance(error, KeyboardInterrupt) and thread == main_thread().ident):
                self._interrupted = True
                raise
            self._fail(task.name, error)  # A worker has no caller to take a SystemExit or the like.
        finally:
            if task is not None:
                del self._running[thread], self._working[-1]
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
            if process.interrupts_the_host(error):
                raise
            self._task_raised(task, error)
        finally:
            successors = task._successors
            task._run = None
            self._records.append((task, successors, thread, start, end))
            if self._watchers:
                self._tell_watchers("task_ended", task.name)
            if successors:
                self._release(successors, task)

    def _tell_watchers(self, event: str, subject: object) -> None:
        for watcher in self._watchers:
            try:
                getattr(watcher, event)(subject)
            except BaseException as error:
                if process.interrupts_the_host(error):
                    raise
                self._fail(f"{type(watcher).__name__}.{event}", error)

    def _release(self, tasks: list[Task], holder: Task) -> None:
        for task in tasks:
            try:
                if not task._references.pop():
                    continue
            except IndexError:
                problem = f"the reference that {holder.name!r} held on {task.name!r} was already removed"
                self._report(GraphError(f"reference count underflow: {problem}"))
                continue
            if task._pooled:
                self._submit(task)
            else:  # `_submit` inlined, because nearly every task takes this path.
                self._ready.append(task)

    def _drive(self, block: bool, until: list[Task] | None = None, only_host_tasks: bool = False) -> None:
        """Runs tasks on this thread to the end of the run, or just `until` the given ones have run.

        The waiter leaves the host's tasks in the queue, and stops when it can do nothing more without them.
        The caller holds `_driver`, and calls `_abandon` if this is interrupted.
        """
        thread = get_ident()
        ready = self._ready
        filtered = only_host_tasks or thread in process.waiters
        set_aside: list[Task] = []
        if self._interrupted:  # A call for a worker may have been lost.
            for _ in range(len(self._ready_for_pool)):
                self._call_worker()
        while True:
            if until and until[-1]._run is not self:
                del until[-1]
                if not until:
                    break
            elif ready:
                if filtered and ready[0]._host_only != only_host_tasks:
                    set_aside.append(ready.popleft())
                else:
                    self._execute(ready.popleft(), thread)
            elif only_host_tasks or not self._advance(thread, block, until, set_aside):
                break
        if set_aside:
            ready.extendleft(reversed(set_aside))
        self._running.pop(thread, None)

    def _advance(self, thread: int, block: bool, until: list[Task] | None, set_aside: list[Task]) -> bool:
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
        if set_aside and not (until and pool_is_busy):
            return False
        if pool_is_busy and self._check_executor(block):
            return True
        if self._fences and (until is None or not pool_is_busy):
            return self._pass_fence(thread, block)
        if self._wakeups is None or not pool_is_busy:
            self._finish()
            return False
        if block:
            with suppress(Empty):
                self._wakeups.get(timeout=SECONDS_TO_BLOCK)
        return block

    def _check_executor(self, block: bool) -> bool:
        """Takes over from an executor that starts none of the tasks. True if it is time to look again."""
        pool = self._pool
        if not isinstance(pool, BorrowedPool):
            return False
        now = perf_counter()
        with self._lock:
            if self._working or not self._ready_for_pool:
                return False
            since = self._starved_since = self._starved_since or now
        if (patience := since + pool.patience - now) <= 0:
            pool.note_stall()
            self._pool = None
            return True
        if block:
            assert self._wakeups is not None
            wait_for_item(self._wakeups, patience)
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
            except BaseException as error:
                if process.interrupts_the_host(error):
                    raise
                task._failed = True
                self._task_raised(task, error)
            self._passages.append((hold, thread, start, perf_counter()))
            del self._fences[index]
            self._release([continuation], task)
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
            self._tell_of_the_end()

    def _tell_of_the_end(self) -> None:
        self._running[get_ident()] = self._armed[0]  # So that a watcher cannot wait for the run.
        try:
            self._tell_watchers("frame_ended", self)
        finally:
            self._watchers = ()

    def _task_raised(self, task: Task, error: BaseException) -> None:
        self._fail(task.name, error)

    def _fail(self, name: str, cause: BaseException) -> None:
        self._report(task_error(name, cause))

    def _report(self, error: TreadleError) -> None:
        with self._lock:
            self._errors.append(error)
            first = self._errors[0]
            if first is not error:
                first.add_note(f"Also: {error}")
                if isinstance(first, TaskError):
                    first.others += (error,)

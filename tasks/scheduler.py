"""Where tasks run: on the waiting thread, or in a pool."""

import weakref
from numbers import Integral
from typing import Self

from treadle.tasks import process
from treadle.tasks.executor import BorrowedPool, Executor
from treadle.tasks.interrupts import SafeLock
from treadle.tasks.pool import Pool
from treadle.tasks.run import Run
from treadle.tasks.task import Task, refuse_inside_task

MAX_WORKERS = 1024


class Scheduler:
    """Runs tasks on `workers` threads, or on a host's `executor`: anything with `submit(fn)`.

    With neither, tasks run on the thread that waits or polls.
    """

    def __init__(self, workers: int = 0, *, executor: Executor | None = None) -> None:
        if isinstance(workers, bool) or not isinstance(workers, Integral):
            raise TypeError(f"workers must be an integer, not {type(workers).__name__}")
        if not 0 <= workers <= MAX_WORKERS:
            raise ValueError(f"workers must be from 0 to {MAX_WORKERS}, not {workers}")
        if executor is not None and not callable(getattr(executor, "submit", None)):
            raise TypeError(f"executor must have submit(fn), and {executor!r} does not")
        if executor is not None and workers:
            raise ValueError(f"workers must be 0 when there is an executor, not {workers}")
        self._workers: int = int(workers)
        self._closed: bool = False
        self._running: dict[int, Task] = {}  # By thread.
        self._lock: SafeLock = SafeLock()  # Shared by its runs, so that a frame need not make one.
        self._pool: Pool | BorrowedPool | None = None
        if workers or executor is not None:
            self._pool = pool = Pool(self._workers, "worker") if executor is None else BorrowedPool(executor)
            self._stop_when_dropped: weakref.finalize[[], Scheduler] = weakref.finalize(self, pool.stop)
            self._stop_when_dropped.atexit = False
            pool.start()
        process.reset_on_fork.add(self)

    @property
    def workers(self) -> int:
        """The number of threads in the scheduler's own pool."""
        return self._workers

    def arm(self, last: Task) -> Run:
        """Arms `last`, which has no continuation, with one reference. Tasks that lead to it join its run."""
        if not isinstance(last, Task):
            raise TypeError(f"last must be a Task, not {type(last).__name__}")
        run = Run(self, last)
        run._arm_last()
        return run

    def close(self) -> None:
        """Stops the workers. An unfinished run can still be waited for, and ends on the waiting thread."""
        refuse_inside_task(self._running, "close")
        self._closed = True
        if self._pool is not None:
            self._pool.stop()
            self._pool.join()

    def _after_fork(self) -> None:
        """The threads stayed with the parent, so the waiting thread does their work."""
        if self._pool is not None:
            self._stop_when_dropped.detach()
        self._pool = None
        self._running, self._lock = {}, SafeLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

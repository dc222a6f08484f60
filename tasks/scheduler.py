"""Where tasks run: on the waiting thread, or in a pool."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Self

from treadle.tasks.run import Run, refuse_inside_task
from treadle.tasks.task import Task

if TYPE_CHECKING:
    from concurrent.futures import Executor


class Scheduler:
    """Runs tasks on up to `workers` threads, started on demand. With none, they run in a wait or a poll."""

    def __init__(self, workers: int = 0) -> None:
        if isinstance(workers, bool) or not isinstance(workers, Integral):
            raise TypeError(f"workers must be an integer, not {type(workers).__name__}")
        if workers < 0:
            raise ValueError(f"workers must be 0 or more, not {workers}")
        self._workers: int = int(workers)
        self._closed: bool = False
        self._running: dict[int, Task] = {}  # By thread.
        self._pool: Executor | None = None
        if workers:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self._workers, thread_name_prefix="treadle-worker")

    @property
    def workers(self) -> int:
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
            self._pool.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

"""A host's executor in the place of the pool."""

from collections import deque
from contextlib import suppress
from threading import get_ident
from time import perf_counter
from typing import Protocol

from treadle.tasks.pool import Job

# In seconds. An executor does not say that it dropped a job, or that its only thread is the one that waits.
PATIENCE = 0.1
PATIENCE_AFTER_A_STALL = 0.002
REST_AFTER_A_STALL = 1.0


class Executor(Protocol):
    def submit(self, fn: Job, /) -> object: ...


class BorrowedPool:
    """Offers jobs to an executor that may refuse them, drop them, or run them inline or late."""

    def __init__(self, executor: Executor) -> None:
        self.patience = PATIENCE
        self._executor = executor
        self._jobs: deque[Job] = deque()  # Kept here, so that a stalled executor holds no old runs.
        self._submitting: set[int] = set()
        self._ran_inline: set[int] = set()
        self._resume_at = 0.0
        self._stopped = False

    def submit(self, job: Job) -> bool:
        """False if the job will not run."""
        if self._stopped or perf_counter() < self._resume_at:
            return False
        thread = get_ident()
        try:
            self._submitting.add(thread)
            self._jobs.append(job)
            with suppress(Exception):
                self._executor.submit(self._run_jobs)
                if thread not in self._ran_inline:
                    return True
            with suppress(IndexError, ValueError):
                self._jobs.remove(job)
            return False
        finally:
            self._submitting.discard(thread)
            self._ran_inline.discard(thread)

    def note_stall(self) -> None:
        """Leaves the executor alone for a while, so that not every frame pays for waiting on it."""
        self._resume_at = perf_counter() + REST_AFTER_A_STALL
        self.patience = PATIENCE_AFTER_A_STALL
        self._jobs.clear()

    def stop(self) -> None:
        self._stopped = True

    def join(self) -> None:
        """The threads are the host's."""

    def _run_jobs(self) -> None:
        if get_ident() in self._submitting:
            # Here a chain of tasks would recurse, and start before the frame is wired.
            self._ran_inline.add(get_ident())
            return
        while True:  # More than one, in case an offer was lost.
            try:
                job = self._jobs.popleft()
            except IndexError:
                return
            self.patience = PATIENCE
            job()

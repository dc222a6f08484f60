"""Runs pooled tasks on an executor of the host's."""

from collections import deque
from contextlib import suppress
from threading import get_ident, main_thread
from time import perf_counter
from typing import Protocol

from treadle.tasks.pool import Job, Pool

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
        self._relay: Pool | None = None

    def start(self) -> None:
        """Ctrl-C can leave a `ThreadPoolExecutor` locked, so a relay thread submits for the main thread."""
        from concurrent.futures import ThreadPoolExecutor

        if isinstance(self._executor, ThreadPoolExecutor):
            self._relay = Pool(1, "relay")
            self._relay.start()

    def submit(self, job: Job) -> bool:
        """False if the job will not run."""
        if self._stopped or perf_counter() < self._resume_at:
            return False
        thread = get_ident()
        if self._relay is not None and thread == main_thread().ident:
            self._jobs.append(job)
            return self._relay.submit(self._pass_on)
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
        if self._relay is not None:
            self._relay.stop()

    def join(self) -> None:
        """The executor's threads are the host's, and are left running."""
        if self._relay is not None:
            self._relay.join()

    def _pass_on(self) -> None:
        try:
            if self._jobs:
                self._executor.submit(self._run_jobs)
        except Exception:  # The frame has been told that the jobs will run.
            self._resume_at = perf_counter() + REST_AFTER_A_STALL
            self._run_jobs()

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

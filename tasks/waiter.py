"""The thread that ends a frame when the host does not wait for it."""

import atexit
from functools import cache, partial
from threading import get_ident
from time import perf_counter
from weakref import WeakSet

from treadle.tasks import process
from treadle.tasks.interrupts import SafeLock
from treadle.tasks.pool import Job, Pool

SECONDS_TO_LEAVE_AT_EXIT = 1.0


class Waiter:
    """Starts its thread with the first job. The thread holds nothing while it is idle."""

    _pool: Pool | None

    def __init__(self, role: str = "waiter") -> None:
        self._role, self._stopped = role, False
        self._after_fork()
        process.reset_on_fork.add(self)

    def submit(self, job: Job) -> None:
        with self._lock:
            if self._pool is None or not self._pool.submit(partial(_as_waiter, job)):
                pool = Pool(1, self._role)
                exit_handler().pools.add(pool)
                pool.start()
                self._pool = pool
                pool.submit(partial(_as_waiter, job))
                if self._stopped:  # A frame can outlive its pipeline.
                    pool.stop()

    def stop(self) -> None:
        """Lets the thread end once it has done the jobs already given."""
        with self._lock:
            self._stopped = True
            if self._pool is not None:
                self._pool.stop()

    def join(self) -> None:
        if self._pool is not None:
            self._pool.join()

    def _after_fork(self) -> None:
        self._lock = SafeLock()  # The collector may call `stop` in the middle of `submit`.
        self._pool = None
        self.calling = SafeLock()  # Held around callbacks, so that those of different frames take turns.


def _as_waiter(job: Job) -> None:
    process.waiters.add(get_ident())
    try:
        job()
    finally:
        process.waiters.discard(get_ident())


class ExitHandler:
    """Stops the waiters at exit, before the interpreter frees the devices that they may be using."""

    def __init__(self) -> None:
        self.begun = False
        self._after_fork()
        process.reset_on_fork.add(self)
        atexit.register(self._begin)

    def _begin(self) -> None:
        self.begun = True
        deadline = perf_counter() + SECONDS_TO_LEAVE_AT_EXIT
        for pool in list(self.pools):
            pool.stop()
            pool.join(max(deadline - perf_counter(), 0))

    def _after_fork(self) -> None:
        self.pools: WeakSet[Pool] = WeakSet()


exit_handler = cache(ExitHandler)  # Made late, because exit handlers run in reverse order.

"""The native thread pool, which runs launches in order and never takes the GIL."""

import weakref
from ctypes import c_char_p, c_int, c_ulonglong, c_void_p

from treadle.errors import ClosedError, DeviceError
from treadle.host.library import function


class Pool:
    """With no threads, the work is done by whoever waits for it."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._submit = function("pool_submit", None, c_void_p, c_void_p, c_char_p, c_int, c_int)
        self._last_ticket = function("pool_last_ticket", c_ulonglong, c_void_p)
        self._reached = function("pool_reached", c_int, c_void_p, c_ulonglong)
        self._wait = function("pool_wait", None, c_void_p, c_ulonglong, blocks=True)
        self._handle = function("pool_create", c_void_p, c_int)(threads)
        if not self._handle:
            raise DeviceError(f"the system refused {threads} worker threads")
        self.close = weakref.finalize(self, function("pool_destroy", None, c_void_p), self._handle)

    def submit(self, kernel: int | None, arguments: bytes, jobs: int) -> None:
        if not self.close.alive:
            raise ClosedError("the CPU device is closed")
        self._submit(self._handle, kernel, arguments, len(arguments), jobs)

    def last_ticket(self) -> int:
        # Counted natively: Ctrl-C could land between a submit and a count kept here.
        return int(self._last_ticket(self._handle)) if self.close.alive else 0

    def reached(self, ticket: int) -> bool:
        # Closing finishes all the work first.
        return not self.close.alive or bool(self._reached(self._handle, ticket))

    def wait(self, ticket: int) -> None:
        if not self.reached(ticket):
            self._wait(self._handle, ticket)


class PoolFence:
    """The end of the work that the pool has been given so far."""

    __slots__ = ("_pool", "_ticket")

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._ticket = pool.last_ticket()

    def query(self) -> bool:
        if not self._pool.threads:
            self.synchronize()
        return self._pool.reached(self._ticket)

    def synchronize(self) -> None:
        self._pool.wait(self._ticket)

"""The native thread pool, which runs launches in order and never takes the GIL."""

import os
import weakref
from ctypes import c_char_p, c_double, c_int, c_ulonglong, c_void_p
from time import perf_counter

from treadle.base.errors import ClosedError, DeviceError
from treadle.device.cpu.library import function


class Pool:
    """With no threads, the work is done by whoever waits for it.

    Only `unattended` threads start on independent jobs, which leaves a core to the game until it waits.
    """

    def __init__(self, threads: int, unattended: int) -> None:
        self.threads, self.unattended = threads, unattended
        self._submit = function("pool_submit", None, c_void_p, c_char_p, c_int, c_char_p, c_int)
        self._last_ticket = function("pool_last_ticket", c_ulonglong, c_void_p)
        self._reached = function("pool_reached", c_int, c_void_p, c_ulonglong)
        self._wait = function("pool_wait", None, c_void_p, c_ulonglong, blocks=True)
        self._handle = function("pool_create", c_void_p, c_int)(threads)
        if not self._handle:
            raise DeviceError(f"the system refused {threads} worker threads")
        self.last_timed_ticket = 0  # Where the latest span of any queue ends.
        self._kept: list[object] = []
        self.close = weakref.finalize(self, _destroy, self._handle, self._kept)
        _POOLS.add(self)

    def submit(self, launches: bytes, count: int, block: bytes) -> None:
        if not self.close.alive:
            raise ClosedError("the CPU device is closed")
        self._submit(self._handle, launches, count, block, len(block))

    def last_ticket(self) -> int:
        # Counted natively: Ctrl-C could land between a submit and a count kept here.
        return int(self._last_ticket(self._handle)) if self.close.alive else 0

    def reached(self, ticket: int) -> bool:
        # Closing finishes all the work first.
        return not self.close.alive or bool(self._reached(self._handle, ticket))

    def wait(self, ticket: int) -> None:
        # Work that has finished is not worth letting go of the GIL for.
        if self.close.alive and not self._reached(self._handle, ticket):
            self._wait(self._handle, ticket)

    def keep_while_busy(self, memory: object) -> None:
        """Waiting instead would hold up a game that drops something in mid-frame."""
        if not self.reached(self.last_ticket()):
            self._kept.append(memory)

    def let_go_if_idle(self) -> None:
        if (count := len(self._kept)) and self.reached(self.last_ticket()):
            del self._kept[:count]

    def span(self, first: int, last: int) -> tuple[float, float] | None:
        """When those launches began and ended, if they are finished and recent."""
        ages = (c_double * 2)()
        look_up = function("pool_ages", c_int, c_void_p, c_ulonglong, c_ulonglong, c_void_p)
        if not (self.close.alive and look_up(self._handle, first, last, ages)):
            return None
        now = perf_counter()
        return now - ages[0], now - ages[1]


def _destroy(handle: int, kept: list[object]) -> None:
    function("pool_destroy", None, c_void_p)(handle)
    kept.clear()


class PoolFence:
    """The end of the work that the pool has been given so far."""

    __slots__ = ("_first", "_lane", "_pool", "ticket")

    def __init__(self, pool: Pool, lane: str = "", first: int = 0) -> None:
        self._pool, self._lane, self._first = pool, lane, first
        self.ticket = pool.last_ticket()

    def query(self) -> bool:
        if not self._pool.threads:
            self.synchronize()
        return self._pool.reached(self.ticket)

    def synchronize(self) -> None:
        self._pool.wait(self.ticket)

    def span(self) -> tuple[str, float, float] | None:
        span = self._pool.span(self._first, self.ticket)
        return span and (self._lane, *span)


def _disown_all() -> None:
    """A forked child has none of the threads, so it must never wait for them."""
    for pool in _POOLS:
        pool.close.detach()


_POOLS: weakref.WeakSet[Pool] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_all)

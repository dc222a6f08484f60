"""The native thread pool, which runs each queue's launches in order and never takes the GIL."""

import weakref
from ctypes import Structure, addressof, c_char_p, c_double, c_int, c_ulonglong, c_void_p
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.errors import ClosedError, DeviceError
from treadle.base.layout import LEDGER
from treadle.device.cpu.library import function
from treadle.device.interface import Caller
from treadle.tasks.process import after_each_fork


class Order(Structure):
    """A Queue of pool.cpp."""

    _fields_ = (
        ("last", c_ulonglong),
        ("awaited", c_ulonglong),
        ("seconds", c_double),
        ("last_seconds", c_double),
        ("ledger", c_void_p),
        ("continues", c_int),
    )


class Pool:
    """With no threads, the work is done by whoever waits for it.

    Only `unattended` threads start on independent jobs, which leaves a core to the game until it waits.
    """

    def __init__(self, threads: int, unattended: int) -> None:
        self.threads, self.caller = threads, Caller()
        self._submit = function(
            "pool_submit", None, c_void_p, c_void_p, c_char_p, c_int, c_char_p, c_int, c_int
        )
        self._reached = function("pool_reached", c_int, c_void_p, c_ulonglong)
        self._poll = function("pool_poll", c_int, c_void_p, c_ulonglong)
        self._wait = function("pool_wait", None, c_void_p, c_ulonglong, blocks=True)
        self._submitted = c_ulonglong()  # Counted natively: Ctrl-C could land between a submit and a count.
        create = function("pool_create", c_void_p, c_int, c_int, c_void_p)
        self._handle = create(threads, unattended, addressof(self._submitted))
        if not self._handle:
            raise DeviceError(f"the system refused {threads} worker threads")
        self.last_timed_ticket = 0  # Where the latest span of any queue ends.
        self._kept: list[object] = []
        self._shared: list[object] = [self._submitted]
        self.close = weakref.finalize(self, _destroy, self._handle, self._kept, self._shared)
        _POOLS.add(self)

    def create_order(self) -> Order:
        self._shared.append(order := Order())
        return order

    def create_ledger(self) -> NDArray[Any]:
        self._shared.append(ledger := np.zeros((), LEDGER))
        return ledger

    def submit(self, order: Order, launches: bytes, count: int, block: bytes) -> None:
        if not self.close.alive:
            raise ClosedError("the CPU device is closed")
        if order.ledger:  # a span starts anew after another queue's fence
            order.continues = order.last > self.last_timed_ticket
        self._submit(
            self._handle, addressof(order), launches, count, block, len(block), self.caller.will_wait
        )

    def last_ticket(self) -> int:
        return self._submitted.value

    def reached(self, ticket: int) -> bool:
        # Closing finishes all the work first.
        return not self.close.alive or bool(self._reached(self._handle, ticket))

    def poll(self, ticket: int) -> bool:
        """As `reached`, but the work goes on without the caller."""
        if not self.threads:
            self.wait(ticket)
        return not self.close.alive or bool(self._poll(self._handle, ticket))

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


def _destroy(handle: int, kept: list[object], shared: list[object]) -> None:
    """It holds `shared`, which the threads use to the end."""
    function("pool_destroy", None, c_void_p)(handle)
    kept.clear()


class PoolFence:
    """The end of the work that the pool has been given so far."""

    __slots__ = ("_first", "_lane", "_pool", "ticket")

    def __init__(self, pool: Pool, lane: str = "", first: int = 0) -> None:
        self._pool, self._lane, self._first = pool, lane, first
        self.ticket = pool.last_ticket()

    def query(self) -> bool:
        return self._pool.poll(self.ticket)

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
after_each_fork(_disown_all)

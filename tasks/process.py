"""State of the whole process: which threads are waiters, and which objects a fork must reset."""

import os
from collections.abc import Callable
from threading import get_ident
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def _after_fork(self) -> None:
        """Replaces the threads and locks of the parent."""


forks = 0  # Between this process and the one that imported the package.
reset_on_fork: WeakSet[ForkAware] = WeakSet()
waiters: set[int] = set()


def on_waiter() -> bool:
    return get_ident() in waiters


def interrupts_the_host(error: BaseException) -> bool:
    """Whether `error`, such as Ctrl-C or `SystemExit`, goes straight to the caller. A waiter has none."""
    return not (isinstance(error, Exception) or on_waiter())


def _after_fork() -> None:
    global forks
    forks += 1
    waiters.clear()
    for owner in list(reset_on_fork):
        owner._after_fork()


def after_each_fork(in_child: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork.
        os.register_at_fork(after_in_child=in_child)


after_each_fork(_after_fork)

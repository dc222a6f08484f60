"""Locks and changes that survive a `KeyboardInterrupt`.

CPython runs a signal handler on the main thread at three kinds of point: on entering a Python function,
after a call into C, and at a loop's backward jump. Assignments with none of these between them land together.

On Python 3.14 two of these points lie outside the block that they appear to be in:

- `with lock:` looks for signals after a C `__enter__` has taken the lock. Use `SafeLock`.
- The backward jump after a loop's last `if` skips every `with`, `except` and `finally` of its function.
  Put such a loop, or a comprehension with an `if`, in a function of its own, and call that in the block.
"""

from _thread import RLock
from collections.abc import Callable


class SafeLock(RLock):  # type: ignore[misc]
    """A reentrant lock that an interrupted `with` never leaves held.

    `__enter__` is Python, so that no handler runs between its return and the block. `__exit__` stays in C,
    so that none runs before the release.
    """

    __slots__ = ()

    def __enter__(self) -> None:  # type: ignore[override]
        try:
            self.acquire()
        except BaseException:
            try:  # noqa: SIM105 (`suppress` can itself be interrupted)
                self.release()
            except RuntimeError:  # The interrupt came while it waited.
                pass
            raise


def complete(change: Callable[[], object]) -> None:
    """Calls `change`, and again if it is interrupted, so that it lands whole. It must be safe to repeat."""
    try:
        change()
    except BaseException:
        change()
        raise

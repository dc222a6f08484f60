"""Locks and changes that survive a `KeyboardInterrupt`.

CPython runs a signal handler on the main thread at three kinds of point: on entering a Python function,
after a call into C, and at a loop's backward jump. Assignments with none of these between them land together.

On Python 3.14 two of these points lie outside the block that they appear to be in:

- `with lock:` looks for signals after a C `__enter__` has taken the lock. Use `SafeLock`.
- The backward jump after a loop's last `if` skips every `with`, `except` and `finally` of its function.
  Put such a loop, or a comprehension with an `if`, in a function of its own, and call that in the block.
"""

import sys
from _thread import RLock
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from treadle.tasks.errors import TreadleError

REFUSALS = (TreadleError, TypeError, ValueError, AttributeError, MemoryError)
MOST_RETRIES = 100
# On Windows, Ctrl-C does not end a wait for a lock or a queue, so each is cut into pieces of this length.
SECONDS_TO_BLOCK = 0.05 if sys.platform == "win32" else None


class SafeLock(RLock):  # type: ignore[misc]
    """A reentrant lock that an interrupted `with` never leaves held.

    From Python 3.14 `__enter__` is Python, so that no handler runs between its return and the block.
    `__exit__` stays in C, so that none runs before the release.
    """

    __slots__ = ()
    _is_owned: Callable[[], bool]

    if sys.version_info >= (3, 14):

        def __enter__(self) -> None:
            try:
                self.acquire()
            except BaseException:
                try:  # noqa: SIM105 (`suppress` can itself be interrupted)
                    self.release()
                except RuntimeError:  # The interrupt came while it waited.
                    pass
                raise


def wait_for(lock: RLock) -> bool:
    """As `lock.acquire()`, but Ctrl-C ends it on every platform."""
    while not lock.acquire(timeout=SECONDS_TO_BLOCK or -1):
        pass
    return True


def wait_for_item(items: SimpleQueue[Any], seconds: float) -> None:
    """Takes one, or gives up after `seconds`. No other thread may take from the queue meanwhile.

    Up to Python 3.12, the first `get` after one that succeeded blocks for ever if its time runs out at once.
    """
    with suppress(Empty):
        items.get_nowait()
        return
    with suppress(Empty):
        items.get(timeout=seconds)


def run_whole(edit: Callable[[], object], retries: int = MOST_RETRIES) -> None:
    """Calls `edit`. If that is interrupted, calls it again, and then raises the interrupt.

    So `edit` must leave the same state however often it is begun. It may refuse only before any change.
    Any other `Exception` may be a signal handler's, or one that always recurs, so it gets one more try.
    """
    try:
        edit()
    except REFUSALS:
        raise
    except BaseException as error:
        try:
            if retries:
                run_whole(edit, 0 if isinstance(error, Exception) else retries - 1)
        except Exception:
            pass
        raise

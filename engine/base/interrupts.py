"""Edits that land whole, although Ctrl-C can raise an exception between any two calls."""

from collections.abc import Callable

from treadle.base.errors import TreadleError

REFUSALS = (TreadleError, TypeError, ValueError, AttributeError, MemoryError)
MOST_RETRIES = 100  # a mistake of ours would fail every time


def run_whole(edit: Callable[[], object], retries: int = MOST_RETRIES) -> None:
    """Calls `edit`. If that is interrupted, calls it again, and then raises the interrupt.

    So `edit` must leave the same state however often it is begun. It may refuse only before any change.
    """
    try:
        edit()
    except REFUSALS:
        raise
    except BaseException:
        if retries:
            try:  # noqa: SIM105, since entering a context manager is one more place for an interrupt
                run_whole(edit, retries - 1)
            except REFUSALS:
                pass
        raise

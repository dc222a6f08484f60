"""Errors of the task graph, and the base of every error in Treadle."""


class TreadleError(Exception):
    """Base of the engine's errors. A bad argument is a `ValueError` or a `TypeError` instead."""


class GraphError(TreadleError):
    """Tasks were wired or driven in a way that cannot work. The message names them."""


class ClosingError(GraphError):
    """A frame was asked for while its pipeline was closing. This is how a chain of callbacks ends."""


class TaskError(TreadleError):
    """The task named `task` raised `__cause__`. `others` holds the later failures of the same run."""

    task = ""
    others: tuple[TreadleError, ...] = ()


def task_error(name: str, cause: BaseException) -> TaskError:
    try:
        detail = f": {cause}" if str(cause) else ""
    except Exception:  # A broken __str__ must not lose the failure.
        detail = ""
    error = TaskError(f"task {name!r} raised {type(cause).__name__}{detail}")
    error.task = name
    error.__cause__ = cause
    return error

"""Errors of the task graph, and the base of every error in Treadle."""


class TreadleError(Exception):
    """Base of the engine's errors. A bad argument is a `ValueError` or a `TypeError` instead."""


class GraphError(TreadleError):
    """Tasks were wired or driven in a way that cannot work. The message names them."""


class TaskError(TreadleError):
    """The task named `task` raised `__cause__`. `others` holds the later failures of the same run."""

    task = ""
    others: tuple[TreadleError, ...] = ()

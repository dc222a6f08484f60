"""Errors of the task graph, and the base of every error in Treadle."""


class TreadleError(Exception):
    """Base of the engine's errors. A bad argument is a `ValueError` or a `TypeError` instead."""

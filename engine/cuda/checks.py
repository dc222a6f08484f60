"""Checks of sizes, offsets and host arrays."""

import operator
from typing import Any

import numpy as np


def whole_number(name: str, value: Any, least: int = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def check_host_array(name: str, array: object, writable: bool = False) -> None:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(array).__name__}")
    if array.dtype.hasobject:
        raise TypeError(f"{name} must hold plain data, not Python objects")
    if writable and not array.flags.writeable:
        raise ValueError(f"{name} is read-only")

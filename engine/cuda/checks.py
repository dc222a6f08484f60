"""Checks of sizes, offsets, shapes and host arrays."""

import operator
from typing import Any

import numpy as np

Axes = tuple[int, ...]
Extent = int | tuple[int, ...]


def whole_number(name: str, value: Any, least: int = 0) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def as_axes(name: str, value: Extent, count: int | None = None, least: int = 0) -> Axes:
    axes = tuple(whole_number(name, axis, least) for axis in (value if isinstance(value, tuple) else [value]))
    if count is not None and len(axes) != count:
        raise ValueError(f"{name} must have {count} axes, not {len(axes)}")
    return axes


def as_shape(name: str, value: Extent, least: int) -> Axes:
    axes = as_axes(name, value, least=least)
    if not 1 <= len(axes) <= 3:
        raise ValueError(f"{name} must have 1 to 3 axes, not {len(axes)}")
    return axes


def check_host_array(name: str, array: object, writable: bool = False) -> None:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} must be a NumPy array, not {type(array).__name__}")
    if array.dtype.hasobject:
        raise TypeError(f"{name} must hold plain data, not Python objects")
    if writable and not array.flags.writeable:
        raise ValueError(f"{name} is read-only")

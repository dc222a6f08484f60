"""Turns arguments into clean values, or raises an error that names them."""

import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.names import did_you_mean


def check_range(name: str, array: NDArray[Any], low: float, high: float) -> None:
    # For one vector, Python is quicker than two calls to NumPy.
    extremes = array.ravel().tolist() if array.size <= 4 else (float(array.min()), float(array.max()))
    if not all(low <= value <= high for value in extremes):
        values = array.astype(np.float64)
        where = np.unravel_index(np.argmin((values >= low) & (values <= high)), array.shape)
        label = f"{name}[{', '.join(map(str, where))}]" if where else name
        rule = f"between {low:g} and {high:g}" if np.isfinite(values[where]) else "finite"
        raise ValueError(f"{label} must be {rule}, not {values[where]:g}")


def as_count(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not low <= int(value) <= high:
        raise ValueError(f"{name} must be between {low:,} and {high:,}, not {int(value):,}")
    return int(value)


def as_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        advice = did_you_mean(value, choices) if isinstance(value, str) else ""
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}{advice}")
    return value.lower()


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """For arrays that are handed out: an edit in place would otherwise be lost without a word."""
    array.setflags(write=False)
    return array

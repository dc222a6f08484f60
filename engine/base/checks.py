"""Turns arguments into clean values, or raises an error that names them."""

import numbers
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.names import did_you_mean

PLAIN_NUMBERS = frozenset({float, int, np.float64})
MOST_TO_LIST = 16  # for so few, Python is quicker than NumPy
MOST_TO_SQUARE = 4096  # for more, a BLAS library may start threads of its own


def plain_vector(value: Any, length: int, low: float, high: float) -> Sequence[float] | None:
    """Its numbers, if `value` is an ordinary tuple, list or array of that length and within the range."""
    kind = type(value)
    if kind is np.ndarray:
        if value.shape != (length,) or value.dtype.kind not in "fiu":
            return None
        value = value.tolist()
    elif (kind is not tuple and kind is not list) or len(value) != length:
        return None
    for each in value:
        if type(each) not in PLAIN_NUMBERS or not low <= each <= high:
            return None
    return tuple(value)


def is_within(array: NDArray[Any], low: float, high: float) -> bool:
    """NaN is within no range."""
    if array.size <= MOST_TO_LIST:
        for value in array.ravel().tolist():  # noqa: SIM110 (`all` takes three times as long)
            if not low <= value <= high:
                return False
        return True
    # One pass for the squares' sum takes a fifth of the time of two for the extremes, and bounds them both.
    may_square = low == -high and array.size <= MOST_TO_SQUARE and array.dtype.char in "fd"
    if may_square and 2 * float(np.vdot(array, array)) < high * high:
        return True
    return low <= float(array.min()) and float(array.max()) <= high


def check_range(name: str, array: NDArray[Any], low: float, high: float) -> None:
    if not is_within(array, low, high):
        values = array.astype(np.float64)
        where = np.unravel_index(np.argmin((values >= low) & (values <= high)), array.shape)
        label = f"{name}[{', '.join(map(str, where))}]" if where else name
        rule = f"between {low:g} and {high:g}" if np.isfinite(values[where]) else "finite"
        raise ValueError(f"{label} must be {rule}, not {values[where]:g}")


def as_count(name: str, value: object, low: int, high: int) -> int:
    if type(value) is int and low <= value <= high:  # asking an abstract class is slow
        return value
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
    array.setflags(False)  # type: ignore[call-arg]  # `write`, which is slower as a keyword
    return array

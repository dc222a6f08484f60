"""A setting's default and range, and the check of a value against them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.device.inputs import as_array, as_floats

ALL_BITS = 2**32 - 1


@dataclass(frozen=True)
class Setting:
    default: Any
    low: float = 0.0
    high: float = 1.0
    plain: Any = None  # the only value that cloth's plain path can run with, if it cannot with all
    takes_scalar: bool = True  # for a vector: whether one number stands for all three axes
    is_rotation: bool = False


def checked_value(
    name: str, value: object, shape: tuple[int, ...], setting: Setting, things: str
) -> NDArray[Any]:
    """`shape` is () for one thing and (count,) for a batch, which also takes one value for all."""
    if isinstance(setting.default, bool):
        array = as_array(name, value, "b", "True or False")
    else:
        if isinstance(setting.default, int):
            as_array(name, value, "iu", "a whole number")
        array = as_floats(name, value, setting.low, setting.high)
    item = np.shape(setting.default)
    if array.shape not in (item, shape + item) and (array.ndim or not setting.takes_scalar):
        one = f"{item[0]} numbers" if item else "one value"
        each = f" or that for each of {shape[0]:,} {things}" if shape else ""
        raise ValueError(f"{name} must be {one}{each}, not an array of shape {array.shape}")
    return unit_quaternions(name, array) if setting.is_rotation else array


def unit_quaternions(name: str, array: NDArray[np.float64]) -> NDArray[np.float64]:
    lengths: NDArray[np.float64] = np.linalg.norm(array, axis=-1, keepdims=True)
    if (lengths < 1e-6).any():
        raise ValueError(f"{name} has a quaternion of zero length")
    return array / lengths

"""Checks of numbers and arrays, which may come from the host or from any library's GPU memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import check_range

ON_THE_HOST = np.ndarray, tuple, list, float  # a union would be built again in every call


def is_on_gpu(value: object) -> bool:
    if isinstance(value, ON_THE_HOST):
        return False
    if not (hasattr(value, "__dlpack_device__") or hasattr(value, "__cuda_array_interface__")):
        return False
    from treadle.cuda.foreign import gpu_of

    return gpu_of(value) is not None


def as_array(name: str, value: object, kinds: str, expected: str) -> NDArray[Any]:
    """`kinds` are the NumPy dtype kinds to accept. An empty sequence has no kind, so it always passes."""
    if is_on_gpu(value):
        from treadle.cuda.foreign import to_host

        value = to_host(name, value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be {expected}, but its rows differ in length") from None
    if array.dtype.kind not in kinds and array.size:
        found = repr(value) if array.ndim == 0 else f"values of type {array.dtype}"
        raise TypeError(f"{name} must be {expected}, not {found}")
    return array


def as_floats(name: str, value: object, low: float, high: float) -> NDArray[np.float64]:
    """A private copy, every element of which is within the range."""
    array = as_array(name, value, "iuf", "numeric").astype(np.float64)
    check_range(name, array, low, high)
    return array


def as_float(name: str, value: object, low: float, high: float) -> float:
    if (type(value) is float or type(value) is int) and low <= value <= high and abs(value) < 2**63:
        return float(value)  # as below, without NumPy
    array = as_floats(name, value, low, high)
    if array.ndim:
        raise ValueError(f"{name} must be one number, not an array of shape {array.shape}")
    return float(array)


def as_indices(name: str, value: object, count: int) -> NDArray[np.int32]:
    array = as_array(name, value, "iu", "vertex indices")
    if array.size and (array.min() < 0 or array.max() >= count):
        wrong = array.min() if array.min() < 0 else array.max()
        raise ValueError(f"{name} has the index {wrong}, out of range for {count:,} vertices")
    return array.astype(np.int32)

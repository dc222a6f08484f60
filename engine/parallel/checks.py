"""What scan, sort and reorder accept, on either device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from treadle.base.checks import as_count
from treadle.base.hints import Array
from treadle.cuda.foreign import Borrowed

MAX_ELEMENTS = 2**31 - 1
VECTOR_COUNTERS = 16
KEY_TYPES = (np.uint32, np.float32, np.uint64)
INDEX_TYPES = (np.uint32, np.int32, np.int64, np.uint64)


def check_dtype(name: str, dtype: np.dtype[Any], allowed: Sequence[DTypeLike]) -> None:
    if dtype not in allowed:
        names = " or ".join(np.dtype(each).name for each in allowed)
        raise TypeError(f"{name} must have dtype {names}, not {dtype}")


def length_of(name: str, array: Array | Borrowed) -> int:
    if not array.shape:
        raise ValueError(f"{name} must be an array, not one value")
    if array.shape[0] > MAX_ELEMENTS:
        raise ValueError(f"{name} may have at most {MAX_ELEMENTS:,} elements, not {array.shape[0]:,}")
    return array.shape[0]


def check_vector(name: str, array: Array | Borrowed, dtypes: Sequence[DTypeLike]) -> int:
    check_dtype(name, array.dtype, dtypes)
    if len(array.shape) != 1:
        raise ValueError(f"{name} must have shape (n,), not {array.shape}")
    return length_of(name, array)


def counters_of(name: str, array: Array | Borrowed) -> int:
    check_dtype(name, array.dtype, [np.uint32])
    length_of(name, array)
    if array.shape[1:] not in ((), (VECTOR_COUNTERS,)):
        raise ValueError(f"{name} must have shape (n,) or (n, {VECTOR_COUNTERS}), not {array.shape}")
    return math.prod(array.shape[1:])


def checked_bits(bits: int | None, dtype: np.dtype[Any]) -> int:
    width = 8 * dtype.itemsize
    bits = width if bits is None else as_count("bits", bits, 0, width)
    if dtype.kind == "f" and bits != width:
        raise ValueError(f"bits must be {width} for float keys, not {bits}")
    return bits


def out_of_range(index: int, rows: int) -> IndexError:
    return IndexError(f"indices has {index}, which is out of range for {rows:,} rows")

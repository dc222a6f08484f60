"""Functions that leave their inputs as they are, and return new arrays on the same device.

NumPy arrays give NumPy arrays. GPU arrays, through DLPack or the CUDA Array Interface, give DeviceArrays.
"""

from typing import Any

from treadle.base.checks import as_flag
from treadle.cuda.foreign import gpu_of
from treadle.parallel.checks import INDEX_TYPES, KEY_TYPES, check_vector, checked_bits, counters_of, length_of
from treadle.parallel.on_gpu import OnGpu
from treadle.parallel.on_host import OnHost


def scan(a: object, exclusive: bool = True, *, total: bool = False) -> Any:
    """Running sums of uint32, of shape (n,) or (n, 16), wrapping at 2**32. With `total`, also their sum."""
    device, (array,) = _borrow(a=a)
    counters_of("a", array)
    results = device.scan(array, as_flag("exclusive", exclusive))
    return results if as_flag("total", total) else results[0]


def sum(a: object) -> Any:
    """The sum of uint32, of shape (n,) or (n, 16), along the first axis, wrapping at 2**32."""
    device, (array,) = _borrow(a=a)
    counters_of("a", array)
    return device.sum(array)


def sort(keys: object, values: object = None, bits: int | None = None) -> Any:
    """The keys in stable order of their low `bits` bits (all, by default); with `values`, those rows too."""
    device, (key_array, *rest) = _borrow(keys=keys) if values is None else _borrow(keys=keys, values=values)
    length = check_vector("keys", key_array, KEY_TYPES)
    if rest and length_of("values", rest[0]) != length:
        raise ValueError(f"values must have a row for each of {length:,} keys, not {rest[0].shape[0]:,}")
    results = device.sort(key_array, rest[0] if rest else None, checked_bits(bits, key_array.dtype))
    return results if rest else results[0]


def argsort(keys: object, bits: int | None = None) -> Any:
    """The uint32 permutation that `sort` applies."""
    device, (array,) = _borrow(keys=keys)
    check_vector("keys", array, KEY_TYPES)
    return device.argsort(array, checked_bits(bits, array.dtype))


def reorder(data: object, indices: object) -> Any:
    """`data[indices]`, for rows of any width. An index that is negative or too large raises IndexError."""
    device, (rows, order) = _borrow(data=data, indices=indices)
    length_of("data", rows)
    check_vector("indices", order, INDEX_TYPES)
    return device.reorder(rows, order)


def _borrow(**arrays: object) -> tuple[Any, list[Any]]:
    ordinals = [ordinal for ordinal in map(gpu_of, arrays.values()) if ordinal is not None]
    device = OnGpu(ordinals[0]) if ordinals else OnHost()
    return device, [device.borrow(name, array) for name, array in arrays.items()]

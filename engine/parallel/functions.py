"""Functions that leave their inputs as they are, and return new arrays on the same device.

NumPy arrays give NumPy arrays. GPU arrays, through DLPack or the CUDA Array Interface, give DeviceArrays.
"""

from typing import Any

import numpy as np

from treadle.base.checks import as_flag
from treadle.base.hints import Array
from treadle.cuda import DeviceArray, Stream
from treadle.cuda.foreign import Borrowed, borrow, common_stream, gpu_of
from treadle.parallel import checks
from treadle.parallel.plan import Count
from treadle.parallel.reorder_plan import ReorderPlan
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import Pairs, SortPlan, moves_with_keys


def scan(a: object, exclusive: bool = True, *, total: bool = False) -> Any:
    """Running sums of uint32, of shape (n,) or (n, 16), wrapping at 2**32. With `total`, also their sum."""
    stream, (array,) = _borrow(a=a)
    counters = checks.counters_of("a", array)
    exclusive, total = as_flag("exclusive", exclusive), as_flag("total", total)
    if stream is None:
        sums = np.zeros((len(array) + 1, *array.shape[1:]), np.uint32)
        np.cumsum(array, axis=0, dtype=np.uint32, out=sums[1:])
        running = sums[:-1] if exclusive else sums[1:]
        return (running, sums[-1].copy()) if total else running
    with ScanPlan(stream, array.shape[0], counters=counters) as plan:
        result = DeviceArray(stream, array.shape, array.dtype)
        plan._scan_into(result.buffer.address, array.address, plan._count_of(array, None), exclusive)
        plan.wait()
        return (result, plan.total) if total else result


def sum(a: object) -> Any:
    """The sum of uint32, of shape (n,) or (n, 16), along the first axis, wrapping at 2**32."""
    stream, (array,) = _borrow(a=a)
    counters = checks.counters_of("a", array)
    if stream is None:
        return array.sum(axis=0, dtype=np.uint32)
    with ScanPlan(stream, array.shape[0], counters=counters) as plan:
        plan._sum_of(array, None)
        plan.wait()
        return plan.total


def sort(keys: object, values: object = None, bits: int | None = None) -> Any:
    """The keys in stable order of their low `bits` bits (all, by default); with `values`, those rows too."""
    stream, (key_array, *rest) = _borrow(keys=keys) if values is None else _borrow(keys=keys, values=values)
    length, rows = checks.check_vector("keys", key_array, checks.KEY_TYPES), rest[0] if rest else None
    if rows is not None and checks.length_of("values", rows) != length:
        raise ValueError(f"values must have a row for each of {length:,} keys, not {rows.shape[0]:,}")
    bits = checks.checked_bits(bits, key_array.dtype)
    if stream is None:
        return _sort_on_host(key_array, rows, bits)
    if rows is None:
        return _sort_on_gpu(stream, key_array, 0, None, bits)
    if moves_with_keys(rows):
        moved = DeviceArray(stream, rows.shape, rows.dtype)
        return _sort_on_gpu(stream, key_array, rows.address, moved, bits), moved
    order = DeviceArray(stream, key_array.shape, np.uint32)
    sorted_keys = _sort_on_gpu(stream, key_array, 0, order, bits)
    return sorted_keys, _reorder_on_gpu(stream, rows, borrow("order", order, stream))


def argsort(keys: object, bits: int | None = None) -> Any:
    """The uint32 permutation that `sort` applies."""
    stream, (array,) = _borrow(keys=keys)
    checks.check_vector("keys", array, checks.KEY_TYPES)
    bits = checks.checked_bits(bits, array.dtype)
    if stream is None:
        return _argsort_on_host(array, bits)
    order = DeviceArray(stream, array.shape, np.uint32)
    _sort_on_gpu(stream, array, 0, order, bits)
    return order


def reorder(data: object, indices: object) -> Any:
    """`data[indices]`, for rows of any width. An index that is negative or too large raises IndexError."""
    stream, (rows, order) = _borrow(data=data, indices=indices)
    length = checks.length_of("data", rows)
    checks.check_vector("indices", order, checks.INDEX_TYPES)
    if stream is not None:
        return _reorder_on_gpu(stream, rows, order)
    wrong = (order < 0) | (order >= length)
    if wrong.any():
        raise checks.out_of_range(int(order[wrong][0]), length)
    return np.take(rows, order.astype(np.intp, copy=False), axis=0)


def _borrow(**arrays: object) -> tuple[Stream | None, list[Any]]:
    """A stream and Borrowed arrays if any is on a GPU. Otherwise no stream, and NumPy arrays."""
    ordinals = [ordinal for ordinal in map(gpu_of, arrays.values()) if ordinal is not None]
    if not ordinals:
        return None, [_host_array(name, array) for name, array in arrays.items()]
    stream = common_stream(ordinals[0])
    return stream, [borrow(name, array, stream) for name, array in arrays.items()]


def _host_array(name: str, array: object) -> Array:
    host = np.asarray(array)
    if not host.flags.c_contiguous:
        raise ValueError(f"{name} must be C-contiguous")
    if host.dtype.hasobject:
        raise TypeError(f"{name} must hold plain data, not Python objects")
    return host


def _sort_on_host(keys: Array, values: Array | None, bits: int) -> Array | tuple[Array, Array]:
    if values is None and keys.dtype.kind == "u" and bits == 8 * keys.itemsize:
        return np.sort(keys)  # equal keys cannot be told apart, so any order is stable
    order = _argsort_on_host(keys, bits)
    return keys.take(order) if values is None else (keys.take(order), values.take(order, axis=0))


def _argsort_on_host(keys: Array, bits: int) -> Array:
    if keys.dtype.kind == "f":
        return np.argsort(keys, kind="stable").astype(np.uint32)
    digits = keys & keys.dtype.type((1 << bits) - 1)
    if bits > 32:
        return np.argsort(digits, kind="stable").astype(np.uint32)
    # With its index below it each key is unique, and NumPy's unstable sort is several times faster.
    tagged = digits.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)
    return np.sort(tagged).astype(np.uint32)


def _sort_on_gpu(stream: Stream, keys: Borrowed, values: int, moved: DeviceArray | None, bits: int) -> Any:
    """Returns the sorted keys. `moved` gets the values at that address, or each key's index if it is 0."""
    with SortPlan(stream, keys.shape[0], keys.dtype) as plan:
        result = DeviceArray(stream, keys.shape, keys.dtype)
        target = Pairs(result.buffer.address, moved.buffer.address if moved else 0)
        plan._sort_into(target, Pairs(keys.address, values), plan._count(None, keys=keys.shape[0]), bits)
        plan.wait()
        return result


def _reorder_on_gpu(stream: Stream, data: Borrowed, indices: Borrowed) -> DeviceArray:
    # The rows go straight to the result, so the plan needs no room for them.
    with ReorderPlan(stream, 0, 1) as plan:
        result = DeviceArray(stream, (indices.shape[0], *data.shape[1:]), data.dtype)
        count = Count(0, plan._address("fault"), indices.shape[0])
        plan._gather_into(result.buffer.address, data, indices, count, data.shape[0])
        plan.wait()
        return result

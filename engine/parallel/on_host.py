"""The plain functions for arrays on the host, through NumPy."""

from typing import Any

import numpy as np

from treadle.base.hints import Array
from treadle.parallel.checks import out_of_range


class OnHost:
    def borrow(self, name: str, array: object) -> Array:
        host = np.asarray(array)
        if not host.flags.c_contiguous:
            raise ValueError(f"{name} must be C-contiguous")
        if host.dtype.hasobject:
            raise TypeError(f"{name} must hold plain data, not Python objects")
        return host

    def scan(self, array: Array, exclusive: bool) -> tuple[Array, Any]:
        sums = np.zeros((len(array) + 1, *array.shape[1:]), np.uint32)
        np.cumsum(array, axis=0, dtype=np.uint32, out=sums[1:])
        return sums[:-1] if exclusive else sums[1:], sums[-1].copy()

    def sum(self, array: Array) -> Any:
        return array.sum(axis=0, dtype=np.uint32)

    def sort(self, keys: Array, values: Array | None, bits: int) -> tuple[Array, Array | None]:
        if values is None and keys.dtype.kind == "u" and bits == 8 * keys.itemsize:
            return np.sort(keys), None  # equal keys cannot be told apart, so any order is stable
        order = self.argsort(keys, bits)
        return keys.take(order), None if values is None else values.take(order, axis=0)

    def argsort(self, keys: Array, bits: int) -> Array:
        if keys.dtype.kind == "f":
            return np.argsort(keys, kind="stable").astype(np.uint32)
        digits = keys & keys.dtype.type((1 << bits) - 1)
        if bits > 32:
            return np.argsort(digits, kind="stable").astype(np.uint32)
        # With its index below it each key is unique, and NumPy's unstable sort is several times faster.
        tagged = digits.astype(np.uint64) << np.uint64(32) | np.arange(len(keys), dtype=np.uint64)
        return np.sort(tagged).astype(np.uint32)

    def reorder(self, data: Array, indices: Array) -> Array:
        wrong = (indices < 0) | (indices >= len(data))
        if wrong.any():
            raise out_of_range(int(indices[wrong][0]), len(data))
        return np.take(data, indices.astype(np.intp, copy=False), axis=0)

"""Inputs for scan, sort and reorder, and the plain NumPy that they are compared with."""

import numpy as np

POISON = 0xDEADBEEF
ORDERS = ("random", "equal", "sorted", "reversed")
LARGE = 2**24 + 1


def around(*sizes):
    return sorted({0, 1, *(size + step for size in sizes for step in (-1, 0, 1))})


def make_keys(count, order="random", dtype=np.uint32, seed=0):
    """Any bit pattern, so floats include NaNs and denormals. A quarter repeat, so that stability shows."""
    random = np.random.default_rng([seed, count])
    keys = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype).copy()
    limits = np.array(
        [0, -0.0, np.inf, -np.inf, np.nan] if dtype == np.float32 else [0, np.iinfo(dtype).max], dtype
    )
    keys[::4] = random.choice(np.concatenate([limits, keys[:20]]), len(keys[::4]))
    if order == "equal":
        return np.repeat(keys[-1:], count)
    return keys if order == "random" else np.sort(keys)[:: 1 if order == "sorted" else -1].copy()


def expected_scan(array, exclusive):
    through = np.cumsum(array, axis=0, dtype=np.uint64)
    return (through - array * np.uint64(exclusive)).astype(np.uint32)


def expected_sum(array):
    return array.sum(axis=0, dtype=np.uint64).astype(np.uint32)


def expected_order(keys, bits=None):
    return np.argsort(keys if bits is None else keys & keys.dtype.type(2**bits - 1), kind="stable")


def assert_same_bits(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes() or np.testing.assert_array_equal(actual, expected)

from functools import partial

import numpy as np
import pytest

from support.parallel import (
    LARGE,
    ORDERS,
    around,
    assert_same_bits,
    expected_order,
    expected_scan,
    expected_sum,
    make_keys,
)
from treadle import parallel
from treadle.cuda import DeviceArray

SIZES = around(32, 256, 512, 768, 5120, 8192, 12288, 3 * 8192)  # warps, blocks and tiles
WORDS = np.arange(8, dtype=np.uint32)


@pytest.fixture
def put(request, device):
    return np.copy if device == "cpu" else partial(DeviceArray.from_numpy, request.getfixturevalue("stream"))


def get(result):
    return result.numpy() if isinstance(result, DeviceArray) else np.asarray(result)


@pytest.mark.parametrize("row", [(), (16,)], ids=["words", "vectors"])
def test_scan_and_sum(put, row):
    for size in SIZES:
        array = make_keys(size * (16 if row else 1)).reshape(size, *row)
        given = put(array)
        scanned, total = parallel.scan(given, total=True)
        assert_same_bits(get(scanned), expected_scan(array, True))
        assert_same_bits(get(parallel.scan(given, exclusive=False)), expected_scan(array, False))
        assert get(total).tolist() == get(parallel.sum(given)).tolist() == expected_sum(array).tolist()
        assert_same_bits(get(given), array)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("dtype", [np.uint32, np.float32, np.uint64])
def test_sort(put, dtype, order):
    for size in SIZES:
        keys, values = make_keys(size, order, dtype), make_keys(size, seed=1).view(np.int32)
        given, expected = put(keys), expected_order(keys)
        assert_same_bits(get(parallel.sort(given)), keys[expected])
        assert_same_bits(get(parallel.argsort(given)), expected.astype(np.uint32))
        sorted_keys, sorted_values = parallel.sort(given, put(values))
        assert_same_bits(get(sorted_keys), keys[expected])
        assert_same_bits(get(sorted_values), values[expected])
        assert_same_bits(get(given), keys)


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_sort_reads_exactly_the_low_bits(put, dtype):
    keys = make_keys(7001, dtype=dtype)
    given = put(keys)
    for bits in range(8 * keys.itemsize + 1):
        assert_same_bits(get(parallel.sort(given, bits=bits)), keys[expected_order(keys, bits)])


def test_sort_carries_rows_of_any_width(put):
    keys, rows = make_keys(1000), np.random.default_rng(0).random((1000, 3))
    assert_same_bits(get(parallel.sort(put(keys), put(rows), bits=5)[1]), rows[expected_order(keys, 5)])


@pytest.mark.parametrize("index_type", [np.uint32, np.int32, np.int64, np.uint64])
def test_reorder(put, index_type):
    random = np.random.default_rng(0)
    for size, row in zip([*around(32, 256), 5000, 70], [1, 2, 3, 4, 8, 12, 16, 48, 7, 1001], strict=True):
        data = random.integers(0, 256, (size, row), np.uint8)
        for indices in (random.permutation(size), random.permutation(2 * size) // 2):
            assert_same_bits(get(parallel.reorder(put(data), put(indices.astype(index_type)))), data[indices])


def test_one_more_than_sixteen_million(put):
    keys = make_keys(LARGE)
    given = put(keys)
    assert_same_bits(get(parallel.scan(given)), expected_scan(keys, True))
    assert int(parallel.sum(given)) == expected_sum(keys)
    order = parallel.argsort(given)
    assert_same_bits(get(order), expected_order(keys).astype(np.uint32))
    assert_same_bits(get(parallel.reorder(given, order)), np.sort(keys))


@pytest.mark.parametrize(
    ("function", "arrays", "options", "error", "message"),
    [
        ("scan", [WORDS.astype(np.int64)], {}, TypeError, "a must have dtype uint32, not int64"),
        ("scan", [WORDS.reshape(2, 4)], {}, ValueError, r"shape \(n,\) or \(n, 16\)"),
        ("scan", [WORDS], {"exclusive": "no"}, TypeError, "exclusive must be True or False"),
        ("sum", [np.uint32(1)], {}, ValueError, "not one value"),
        ("sort", [WORDS.astype(np.int32)], {}, TypeError, "keys must have dtype uint32 or float32 or uint64"),
        ("sort", [WORDS.astype(">u4")], {}, TypeError, "keys must have dtype"),
        ("sort", [WORDS.reshape(2, 4)], {}, ValueError, "keys must have shape"),
        ("sort", [WORDS, WORDS[:7]], {}, ValueError, "values must have a row for each of 8 keys"),
        ("sort", [WORDS], {"bits": 33}, ValueError, "bits must be between 0 and 32"),
        ("argsort", [WORDS.astype(np.float32)], {"bits": 8}, ValueError, "bits must be 32 for float keys"),
        ("reorder", [WORDS, WORDS + 1], {}, IndexError, "indices has 8, which is out of range for 8 rows"),
        ("reorder", [WORDS, WORDS.astype(np.int32) - 1], {}, IndexError, "indices has -1"),
        ("reorder", [WORDS, np.array([2**32])], {}, IndexError, "indices has 4294967296"),
        ("reorder", [WORDS[:0], WORDS[:1]], {}, IndexError, "out of range for 0 rows"),
        ("reorder", [WORDS, WORDS.astype(np.float32)], {}, TypeError, "indices must have dtype"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_left_intact(put, function, arrays, options, error, message):
    given = [put(array) for array in arrays]
    with pytest.raises(error, match=message):
        getattr(parallel, function)(*given, **options)
    assert [get(each).tobytes() for each in given] == [array.tobytes() for array in arrays]


def test_a_strided_array_on_the_host_is_refused():
    with pytest.raises(ValueError, match="keys must be C-contiguous"):
        parallel.sort(WORDS[::2])

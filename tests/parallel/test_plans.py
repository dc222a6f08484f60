import gc

import numpy as np
import pytest

from support.parallel import (
    LARGE,
    ORDERS,
    POISON,
    around,
    assert_same_bits,
    expected_order,
    expected_scan,
    expected_sum,
    make_keys,
)
from treadle import ClosedError, DeviceError
from treadle.cuda import Buffer, DeviceArray, Graph
from treadle.parallel import ReorderPlan, ScanPlan, SortPlan

pytestmark = pytest.mark.gpu

GUARD = 40


def guarded(stream, array):
    """The array followed by poison, which no call may touch."""
    guard = np.full((GUARD, *array.shape[1:]), POISON, np.uint32).astype(array.dtype)
    return DeviceArray.from_numpy(stream, np.concatenate([array, guard]))


def assert_holds(given, expected):
    held = given.numpy()
    assert_same_bits(held[:-GUARD], expected)
    assert (held[-GUARD:] == np.uint32(POISON).astype(held.dtype)).all()


def counts(stream, size):
    return size, DeviceArray.from_numpy(stream, np.uint32(size))


@pytest.mark.parametrize(("counters", "block"), [(1, None), (1, 32), (1, 1024), (16, None), (16, 96)])
def test_scan_in_place(stream, counters, block):
    plan = ScanPlan(stream, 500_000, counters=counters, block=block)
    for size in around(32, plan._block, plan._tile, 35 * plan._tile // counters if block != 1024 else 9):
        array = make_keys(size * counters).reshape(size, *plan.total.shape)
        for exclusive, count in zip((True, False), counts(stream, size), strict=True):
            given = guarded(stream, array)
            plan.total.buffer.fill(0xAB, stream)
            assert plan.sum(given, count).numpy().tolist() == expected_sum(array).tolist()
            plan.total.buffer.fill(0xAB, stream)
            plan.scan(given, count, exclusive=exclusive)
            assert_holds(given, expected_scan(array, exclusive))
            assert plan.total.numpy().tolist() == expected_sum(array).tolist()
    plan.wait()


@pytest.mark.parametrize(
    ("dtype", "block"),
    [(np.uint32, None), (np.uint32, 256), (np.uint32, 1024), (np.float32, None), (np.uint64, None)],
)
def test_sort_in_place(stream, dtype, block):
    plan = SortPlan(stream, 200_000, dtype, block=block)
    tile = plan._block * plan._tile.items
    for index, size in enumerate(around(32, plan._block, tile, 6 * tile)):
        bits = None if dtype == np.float32 else [None, 3, 20][index % 3]
        keys, values = make_keys(size, ORDERS[index % 4], dtype), make_keys(size, seed=1)
        expected = expected_order(keys, bits)
        for count in counts(stream, size):
            alone, paired, ranked = (guarded(stream, keys) for _ in range(3))
            carried, permutation = guarded(stream, values), guarded(stream, np.full(size, POISON, np.uint32))
            plan.sort(alone, count=count, bits=bits)
            plan.sort(paired, carried, count, bits=bits)
            plan.argsort(ranked, permutation, count, bits=bits)
            for result in (alone, paired, ranked):
                assert_holds(result, keys[expected])
            assert_holds(carried, values[expected])
            assert_holds(permutation, expected.astype(np.uint32))
    plan.wait()


@pytest.mark.parametrize("order", ORDERS)
def test_one_more_than_sixteen_million(stream, order):
    keys = make_keys(LARGE, order)
    given, permutation = guarded(stream, keys), guarded(stream, np.full(LARGE, POISON, np.uint32))
    expected = expected_order(keys)
    SortPlan(stream, LARGE).argsort(given, permutation, LARGE)
    assert_holds(permutation, expected.astype(np.uint32))
    ScanPlan(stream, LARGE).scan(given, LARGE)
    assert_holds(given, expected_scan(keys[expected], True))


@pytest.mark.parametrize("row", [(), (3,), (4,), (5, 7)])
def test_reorder_in_place(stream, row):
    plan = ReorderPlan(stream, 2000, 140, block=64)
    random = np.random.default_rng(0)
    for size in around(32, 64, 1000):
        data, indices = random.integers(0, 2**32, (size, *row), np.uint32), random.permutation(size)
        for count in counts(stream, size):
            given = guarded(stream, data)
            plan.reorder(given, guarded(stream, indices), count)
            assert_holds(given, data[indices])
    plan.wait()


def test_buffers_are_taken_as_the_plans_own_type(stream):
    keys, order = np.array([2.5, -1, 0], np.float32), np.zeros(3, np.uint32)
    buffers = [DeviceArray.from_numpy(stream, array).buffer for array in (keys, order, np.int32(2))]
    SortPlan(stream, 3, np.float32).argsort(*buffers)
    buffers[0].download(keys, stream)
    buffers[1].download(order, stream)
    assert (keys.tolist(), order.tolist()) == ([-1, 2.5, 0], [1, 0, 0])


@pytest.mark.parametrize("record", [Graph.capture, Graph._from_nodes], ids=["capture", "nodes"])
def test_a_graph_replays_all_three_with_new_data_and_counts(stream, monkeypatch, record):
    size = 50_000
    keys, order, flags = (DeviceArray(stream, size, np.uint32) for _ in range(3))
    rows, count = DeviceArray(stream, (size, 3), np.uint32), DeviceArray(stream, (), np.uint32)
    scan, sort, reorder = ScanPlan(stream, size), SortPlan(stream, size), ReorderPlan(stream, size, 12)
    garbage = Buffer(stream.context, 1000)
    with monkeypatch.context() as patch, record(stream) as graph:
        patch.delattr("treadle.cuda.buffer.allocate")  # no call may allocate
        garbage.close()
        scan.scan(flags, count)
        sort.argsort(keys, order, scan.total, bits=20)
        reorder.reorder(rows, order, scan.total)
    total = scan.total
    del scan, sort, reorder
    gc.collect()

    for seed, used in enumerate([size, 7, 20_000, 0, size]):
        host_keys, host_rows = make_keys(size, seed=seed), make_keys(3 * size, seed=seed).reshape(size, 3)
        for target, array in (
            (keys, host_keys),
            (rows, host_rows),
            (flags, host_keys & 1),
            (count, np.array(used, np.uint32)),
        ):
            target.buffer.upload(array, stream)
        graph.launch(stream)
        chosen = int((host_keys[:used] & 1).sum())
        host_rows[:chosen] = host_rows[expected_order(host_keys[:chosen], 20)]
        assert int(total) == chosen
        assert_same_bits(rows.numpy(), host_rows)
    rows.buffer.close()
    with pytest.raises(ClosedError, match="capture it again"):
        graph.launch(stream)


CALLS = {
    "scan": lambda stream, size: ScanPlan(stream, size),
    "sort": lambda stream, size: SortPlan(stream, size),
    "reorder": lambda stream, size: ReorderPlan(stream, size, 4),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("capacity", "length", "count"), [(10, 20, 11), (20, 10, 11), (10, 10, -1)])
def test_a_count_that_does_not_fit_is_refused(stream, name, capacity, length, count):
    array = make_keys(length)
    given, plan = DeviceArray.from_numpy(stream, array), CALLS[name](stream, capacity)
    others = [] if name == "scan" else [DeviceArray.from_numpy(stream, np.zeros(length, np.uint32))]
    with pytest.raises(ValueError, match="count"):
        getattr(plan, name)(given, *others, count)
    getattr(plan, name)(given, *others, DeviceArray.from_numpy(stream, np.int32(count)))
    with pytest.raises(ValueError, match=f"count was {count}, .* allow 0 to 10"):
        plan.wait()
    plan.wait()
    assert_same_bits(given.numpy(), array)


def test_an_index_out_of_range_leaves_the_rows_and_spoils_no_later_call(stream):
    array, indices = make_keys(5000), np.arange(5000, dtype=np.uint32)[::-1].copy()
    first, second, plan = guarded(stream, array), guarded(stream, array), ReorderPlan(stream, 5000, 4)
    plan.reorder(first, guarded(stream, indices + 1), 5000)
    plan.reorder(second, guarded(stream, indices), 5000)
    with pytest.raises(IndexError, match="indices has 5000"):
        plan.wait()
    assert_holds(first, array)
    assert_holds(second, array[::-1])


@pytest.mark.parametrize(
    ("act", "error", "message"),
    [
        (lambda s, a: ScanPlan(s, -1), ValueError, "capacity must be between"),
        (lambda s, a: ScanPlan(s.context, 8), TypeError, "stream must be a Stream"),
        (lambda s, a: ScanPlan(s, 8, counters=4), ValueError, "counters must be 1 or 16"),
        (lambda s, a: ScanPlan(s, 8, block=100), ValueError, "block must be a multiple of 32"),
        (lambda s, a: SortPlan(s, 8, block=128), ValueError, "block must be between 256"),
        (lambda s, a: SortPlan(s, 8, np.int8), TypeError, "keys must have dtype"),
        (
            lambda s, a: ScanPlan(s, 8).scan(np.zeros(8, np.uint32)),
            TypeError,
            "data must be an array on the GPU",
        ),
        (lambda s, a: ScanPlan(s, 8, counters=16).scan(a), ValueError, "the plan has counters=16"),
        (lambda s, a: ScanPlan(s, 7).scan(a), ValueError, "count is 8, past the plan's capacity of 7"),
        (lambda s, a: ScanPlan(s, 8).scan(a, a), ValueError, "count must be one number"),
        (lambda s, a: (plan := ScanPlan(s, 8)).scan(a, plan.total), ValueError, "own total"),
        (lambda s, a: SortPlan(s, 8, np.float32).sort(a), TypeError, "keys must have dtype float32"),
        (lambda s, a: SortPlan(s, 8).sort(a, a), ValueError, "keys and values overlap"),
        (lambda s, a: SortPlan(s, 8).sort(a, DeviceArray(s, 8, float)), TypeError, "use argsort"),
        (lambda s, a: ReorderPlan(s, 8, 2).reorder(a, a), ValueError, "past the plan's 2"),
        (lambda s, a: ((plan := SortPlan(s, 8)).close(), plan.sort(a)), ClosedError, "the plan is closed"),
        (lambda s, a: ReorderPlan(s, 2**30, 2**20), DeviceError, "OUT_OF_MEMORY"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_misuse_is_refused(stream, act, error, message):
    array = make_keys(8)
    given = DeviceArray.from_numpy(stream, array)
    with pytest.raises(error, match=message):
        act(stream, given)
    assert_same_bits(given.numpy(), array)

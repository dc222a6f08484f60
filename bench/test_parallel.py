"""Scan and sort beside CUB, on the same card in the same run. Times are a call's, inside a CUDA graph."""

import ctypes
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness.recording import record_times
from treadle.cuda import Buffer, Context, DeviceArray, Event, Graph, Stream
from treadle.parallel import ScanPlan, SortPlan

pytestmark = pytest.mark.gpu

POWERS = [16, 20, 24, 27]
CALLS = 8  # in one graph
WARM_UP_ROUNDS, ROUNDS = 2, 15
MOST_SCAN_RATIO, MOST_SORT_RATIO = 1.15, 1.3


@pytest.fixture(scope="module")
def stream():
    context = Context()
    yield Stream(context)
    context.close()


@pytest.fixture(scope="module")
def cub(stream, tmp_path_factory):
    if not shutil.which("nvcc"):
        pytest.skip("needs nvcc to build CUB")
    path = tmp_path_factory.mktemp("cub") / "cub.so"
    flags = ["-O3", "-shared", "-Xcompiler=-fPIC", f"-arch={stream.context.architecture}"]
    subprocess.run(["nvcc", *flags, Path(__file__).with_name("cub.cu"), "-o", path], check=True)
    library = ctypes.CDLL(path)

    def prepare(name, arrays, *numbers):
        function, size = library[name], ctypes.c_size_t()
        addresses = [ctypes.c_void_p(array.buffer.address) for array in arrays]
        rest = [ctypes.byref(size), *addresses, *numbers, ctypes.c_void_p(stream.handle)]
        assert function(None, *rest) == 0
        scratch = Buffer(stream.context, size.value)

        def call():
            assert function(ctypes.c_void_p(scratch.address), *rest) == 0

        return call

    return prepare


def random_words(stream, count):
    return DeviceArray.from_numpy(stream, np.random.default_rng(0).integers(0, 2**32, count, np.uint32))


def race(benchmark, stream, ours, theirs, reset):
    """Takes turns, timing each with events. `ours` and `theirs` are lists of calls."""
    start, end = Event(stream.context, timing=True), Event(stream.context, timing=True)

    def runner(calls):
        calls[0]()  # the first call may load code, which a capture forbids
        with Graph.capture(stream) as graph:
            for call in calls:
                call()

        def run():
            reset()
            start.record(stream)
            graph.launch(stream)
            end.record(stream)
            end.synchronize()
            return end.seconds_since(start) / len(calls)

        return run

    run_ours, run_theirs = runner(ours), runner(theirs)
    turns = [(run_theirs(), run_ours()) for _ in range(WARM_UP_ROUNDS + ROUNDS)]
    their_seconds, our_seconds = np.transpose(turns[WARM_UP_ROUNDS:])
    ours_ms, cub_ms = record_times(benchmark, our_seconds), 1e3 * np.median(their_seconds)
    benchmark.extra_info.update(cub_ms=cub_ms, ratio=ours_ms / cub_ms)
    return ours_ms / cub_ms


@pytest.mark.benchmark(group="scan")
@pytest.mark.parametrize("power", POWERS)
def test_scan(benchmark, stream, cub, power):
    count = 2**power
    ours, theirs, plan = random_words(stream, count), random_words(stream, count), ScanPlan(stream, count)
    calls = 4 * CALLS
    ratio = race(
        benchmark,
        stream,
        [lambda: plan.scan(ours)] * calls,
        [cub("cub_scan", [theirs], count)] * calls,
        lambda: None,
    )
    benchmark.extra_info.update(elements=count, target=MOST_SCAN_RATIO if power >= 20 else None)
    assert np.array_equal(ours.numpy(), theirs.numpy())
    assert power < 20 or ratio <= MOST_SCAN_RATIO


@pytest.mark.benchmark(group="sort")
@pytest.mark.parametrize("power", POWERS)
@pytest.mark.parametrize("bits", [32, 20])
def test_sort_pairs(benchmark, stream, cub, bits, power):
    """Every call has its own unsorted arrays, since ours sorts in place."""
    count = 2**power
    source, plan = random_words(stream, count), SortPlan(stream, count)
    inputs = [[DeviceArray(stream, count, np.uint32) for _ in range(2)] for _ in range(CALLS)]
    outputs = [DeviceArray(stream, count, np.uint32) for _ in range(2)]

    def reset():
        for pair in inputs:
            for array in pair:
                array.buffer.copy_from(source.buffer, stream)

    reset()
    ours = [lambda pair=pair: plan.sort(*pair, bits=bits) for pair in inputs]
    theirs = [cub("cub_sort", [keys, outputs[0], values, outputs[1]], count, bits) for keys, values in inputs]
    ratio = race(benchmark, stream, ours, theirs, reset)
    benchmark.extra_info.update(elements=count, bits=bits, target=MOST_SORT_RATIO)
    assert np.array_equal(inputs[0][1].numpy(), outputs[1].numpy())
    assert ratio <= MOST_SORT_RATIO

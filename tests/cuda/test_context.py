import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.cuda import SAMPLES, run_python, stalled, to_device, to_host
from treadle.base.errors import ClosedError, DeviceError
from treadle.cuda import Buffer, Context, Event, Module, Stream, debug
from treadle.cuda.driver import call, cu

pytestmark = pytest.mark.gpu


def current():
    return int(call(cu.cuCtxGetCurrent))


def on_a_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_the_device_is_described(context):
    limits = context.limits
    assert context.name.isprintable() and int(context.architecture.removeprefix("sm_")) >= 75
    assert limits.warp_size == 32 and limits.multiprocessors > 0
    assert 48 << 10 < limits.shared_bytes_per_block <= limits.shared_bytes_per_multiprocessor
    assert 0 < context.free_bytes() < limits.total_bytes


def test_a_missing_device_is_named():
    with pytest.raises(DeviceError, match="no CUDA device 999"):
        Context(999)


def test_with_nests_and_calls_restore_the_callers_context(context):
    def observe():
        Buffer(context, 16).close()
        seen = [current()]
        with context:
            with context:
                seen.append(current())
            context.free_bytes()
            seen.append(current())
        return [*seen, current()]

    before, inner, outer, after = on_a_new_thread(observe)
    assert before == after == 0 and inner == outer != 0
    assert not context.closed


def test_a_launch_runs_in_its_streams_context_whichever_is_current(context, stream, samples):
    total, kernel = to_device(np.int32([0]), stream), samples.kernel("count_blocks")

    def launch():
        for cooperative in (False, True):
            kernel.launch(stream, total, blocks=2, cooperative=cooperative)

    def launch_under_none_and_another():
        launch()
        no_parameters = [None] if cu.CUDA_VERSION >= 13000 else []
        other = call(cu.cuCtxCreate, *no_parameters, 0, context._primary.device)
        launch()
        assert current() == int(other)
        call(cu.cuCtxDestroy, other)

    on_a_new_thread(launch_under_none_and_another)
    assert to_host(total, np.int32, stream) == 8


def test_threads_share_a_context(context, samples):
    def work(factor):
        for _ in range(20):
            with Stream(context) as stream, to_device(np.ones(999, np.float32), stream) as values:
                samples.kernel("scale").launch(stream, values, float(factor), 999, threads=999)
                assert (to_host(values, np.float32, stream) == factor).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_closing_a_context_closes_all_that_it_holds(context, stream, samples):
    buffer, event, kernel = Buffer(context, 4), Event(context), samples.kernel("nothing")
    prepared, variable = kernel.prepare(stream, blocks=1), samples.variable("gain")
    context.close()
    context.close()
    uses = [
        context.free_bytes,
        context.__enter__,
        context.solver_stream,
        stream.synchronize,
        stream.query,
        event.synchronize,
        event.query,
        prepared,
        lambda: event.record(stream),
        lambda: buffer.address,
        lambda: variable.address,
        lambda: samples.kernel("nothing"),
        lambda: kernel.blocks_per_multiprocessor(32),
        lambda: kernel.launch(stream, blocks=1),
        lambda: Buffer(context, 4),
        lambda: Event(context),
        lambda: Module.compile(context, SAMPLES),
    ]
    for use in uses:
        with pytest.raises(ClosedError):
            use()


def test_contexts_close_independently_and_do_not_mix(context, stream):
    other = Context()
    with pytest.raises(ValueError, match="stream belongs to another Context"):
        Buffer(other, 4).fill(0, stream)
    other.close()
    assert to_host(to_device(np.arange(3), stream), int, stream).tolist() == [0, 1, 2]


@pytest.mark.usefixtures("warm_device")
def test_a_forgotten_context_is_collected_on_any_thread():
    context = Context()
    cycle = [context, Stream(context), Event(context), Buffer(context, 64), Buffer(context, 64, "pinned")]
    cycle += [Module.compile(context, SAMPLES).kernel("scale"), cycle]
    heap = weakref.ref(context._heap)
    del context, cycle
    on_a_new_thread(lambda: [gc.collect() for _ in range(3)])
    assert heap() is None


def test_a_view_outlives_the_last_context_and_exit_is_quiet():
    code = """
from treadle.cuda import *
context = Context()
view = Buffer(context, 400, "pinned").view("i4")
view[:] = 2
context.close()
print(view.sum())
del view
left_open = Buffer(Context(), 64)
"""
    assert run_python(code) == "200\n"


def test_events_order_streams(context, stream):
    follower, event, followed = Stream(context), Event(context), Event(context)
    assert event.query()
    with stalled(stream):
        event.record(stream)
        follower.wait(event)
        followed.record(follower)
        assert not (stream.query() or event.query() or followed.query())
    followed.synchronize()
    assert event.query() and follower.query()


def test_events_measure_time_only_when_asked_to(context, stream, samples):
    start, end = Event(context, timing=True), Event(context, timing=True)
    start.record(stream)
    samples.kernel("nothing").launch(stream, blocks=1)
    end.record(stream)
    end.synchronize()
    assert end.seconds_since(start) > 0
    with pytest.raises(ValueError, match="timing=True"):
        Event(context).seconds_since(start)


@pytest.mark.parametrize("single", [False, True])
def test_solver_streams_are_shared_only_under_the_switch(context, monkeypatch, single):
    monkeypatch.setattr(debug, "single_stream", single)
    first, second = context.solver_stream(), context.solver_stream()
    assert (first.handle == second.handle) == single
    first.close()
    assert to_host(to_device(np.arange(2), second), int, second).tolist() == [0, 1]

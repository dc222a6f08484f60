import numpy as np
import pytest

from support.cuda import to_device, to_host
from treadle import ClosedError
from treadle.cuda import Array, Buffer, Graph
from treadle.cuda.driver import cu

pytestmark = pytest.mark.gpu


@pytest.fixture(params=["capture", "_from_nodes"])
def record(request):
    return getattr(Graph, request.param)


def read(buffer, stream):
    values = np.empty(buffer.nbytes, np.uint8)
    buffer.download(values, stream)
    return set(values.tolist())


def test_captured_work_runs_only_when_launched(context, stream, record):
    source, target = Buffer(context, 64), Buffer(context, 64)
    target.fill(1, stream)
    with record(stream) as graph:
        target.copy_from(source, stream)
    assert read(target, stream) == {1}
    for value in (2, 3):
        source.fill(value, stream)
        graph.launch(stream)
        assert read(target, stream) == {value}
    source.reserve(128, stream)
    with pytest.raises(ClosedError, match="closed or grown"):
        graph.launch(stream)


def test_a_failed_capture_leaves_the_stream_usable(context, stream, record):
    buffer = Buffer(context, 64)
    with pytest.raises(ZeroDivisionError), record(stream) as graph:
        buffer.fill(1, stream)
        _ = 1 / 0
    with pytest.raises(ClosedError, match="failed"):
        graph.launch(stream)
    buffer.fill(2, stream)
    assert read(buffer, stream) == {2}


def test_work_keeps_its_order_and_the_arguments_it_was_given(context, stream, samples, record):
    values, result = Buffer(context, 16), to_device(np.zeros(4, np.float32), stream)
    array = Array(context, 4, np.float32)
    scale = samples.kernel("scale").prepare(stream, values, 2.0, 4, threads=4)
    with record(stream) as graph:
        values.fill(np.float32(1), stream)
        scale()
        scale.argument(1)[...] = 3.0
        scale()
        values.fill(0, stream, offset=12)
        samples.kernel("scale").launch(stream, values, 5.0, 1, threads=1)
        array.copy_from_buffer(values, stream)
        array.copy_to_buffer(result, stream)
    scale.argument(1)[...] = 7.0
    assert not to_host(result, np.float32, stream).any()
    for _ in range(2):
        graph.launch(stream)
        assert to_host(result, np.float32, stream).tolist() == [30, 6, 6, 0]


def test_cooperative_launches_and_large_shared_memory_are_recorded(context, stream, samples, record):
    total, blocks = to_device(np.int32([0]), stream), context.limits.multiprocessors
    values = np.arange(15_000, dtype=np.int32)
    buffer = to_device(values, stream)
    with record(stream) as graph:
        samples.kernel("count_blocks").launch(stream, total, blocks=blocks, block=1024, cooperative=True)
        samples.kernel("reverse").launch(stream, buffer, len(values), blocks=1, shared_bytes=values.nbytes)
    graph.launch(stream)
    assert to_host(total, np.int32, stream) == blocks
    assert np.array_equal(to_host(buffer, np.int32, stream), values[::-1])


def test_nodes_survive_a_wait_for_the_whole_context(context, stream):
    buffer = Buffer(context, 64)
    with Graph._from_nodes(stream) as graph:
        buffer.fill(4, stream)
        context._call(cu.cuCtxSynchronize)
    graph.launch(stream)
    assert read(buffer, stream) == {4}


def test_what_cannot_be_a_node_is_refused(context, stream):
    buffer = Buffer(context, 64)
    with Graph._from_nodes(stream) as graph:
        buffer.fill(4, stream)
    for action in (stream.synchronize, lambda: graph.launch(stream)):
        with pytest.raises(RuntimeError, match="cannot be a node"), Graph._from_nodes(stream):
            action()

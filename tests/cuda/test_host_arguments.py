import numpy as np
import pytest

from support.arrays import texture_kernel
from support.cuda import stalled
from treadle.base.errors import ClosedError
from treadle.cuda import Buffer, Graph, In, InOut, Out

START = [[1, 2], [77, 77], [10, 20]]
AFTER_ONE = [[1, 2], [1, 2], [11, 22]]


def prepare(stream, rows, blocks=1):
    source, last, total = rows
    kernel = texture_kernel(stream.context, "accumulate")
    return kernel.prepare(stream, In(source), Out(last), InOut(total), False, blocks=blocks, block=2)


def pinned_rows(context):
    rows = Buffer(context, 24, "pinned").view(np.int32, (3, 2))
    rows[...] = START
    return rows


@pytest.mark.gpu
def test_a_launch_returns_with_its_results(context, stream):
    source, last, total = rows = np.int32(START)
    source.flags.writeable = False
    kernel = texture_kernel(context, "accumulate")
    kernel.launch(stream, In(source), Out(last), InOut(total), False, blocks=1, block=2)
    assert rows.tolist() == AFTER_ONE


@pytest.mark.gpu
def test_each_call_copies_each_array_only_its_way(stream):
    rows = np.int32(START)
    accumulate = prepare(stream, rows)
    accumulate()
    rows[...] = [[3, 4], [500, 500], [100, 200]]
    accumulate.argument(3)[...] = True
    accumulate()
    assert rows.tolist() == [[3, 4], [4, 6], [103, 204]]


@pytest.mark.gpu
def test_pinned_arrays_do_not_wait(context, stream):
    rows = pinned_rows(context)
    accumulate = prepare(stream, rows)
    with stalled(stream):
        accumulate()
        assert rows.tolist() == START
    stream.synchronize()
    assert rows.tolist() == AFTER_ONE


@pytest.mark.gpu
def test_a_graph_takes_only_pinned_arrays(context, stream):
    rows = pinned_rows(context)
    pinned, pageable = prepare(stream, rows), prepare(stream, np.int32(START))
    with Graph.capture(stream) as graph:
        with pytest.raises(ValueError, match="views of host buffers"):
            pageable()
        pinned()
    del pinned
    graph.launch(stream)
    graph.launch(stream)
    stream.synchronize()
    assert rows.tolist() == [[1, 2], [1, 2], [12, 24]]


@pytest.mark.gpu
def test_an_empty_or_refused_launch_copies_nothing_back(stream, samples):
    rows = np.int32(START)
    prepare(stream, rows, blocks=0)()
    with pytest.raises(TypeError, match="argument 1 takes 4 bytes, but the Out has 8"):
        samples.kernel("scale").launch(stream, Out(rows), Out(rows), 1, blocks=1)
    accumulate = prepare(stream, rows)
    stream.close()
    with pytest.raises(ClosedError, match=r"accumulate at .*test_host_arguments\.py:\d+: the stream is"):
        accumulate()
    assert rows.tolist() == START


@pytest.mark.parametrize("declare", [In, Out, InOut])
def test_only_plain_contiguous_arrays_can_be_declared(declare):
    with pytest.raises(TypeError, match="must be a NumPy array"):
        declare([1, 2])
    with pytest.raises(TypeError, match="plain data"):
        declare(np.array([None]))
    with pytest.raises(ValueError, match="C-contiguous"):
        declare(np.arange(4)[::2])


@pytest.mark.parametrize("declare", [Out, InOut])
def test_an_output_must_be_writable(declare):
    with pytest.raises(ValueError, match="read-only"):
        declare(np.frombuffer(b"1234", np.int32))

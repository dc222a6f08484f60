import numpy as np
import pytest

from treadle import ClosedError
from treadle.cuda import Buffer, Graph

pytestmark = pytest.mark.gpu


def read(buffer, stream):
    values = np.empty(buffer.nbytes, np.uint8)
    buffer.download(values, stream)
    return set(values.tolist())


def test_captured_work_runs_only_when_launched(context, stream):
    source, target = Buffer(context, 64), Buffer(context, 64)
    target.fill(1, stream)
    with Graph.capture(stream) as graph:
        target.copy_from(source, stream)
    assert read(target, stream) == {1}
    for value in (2, 3):
        source.fill(value, stream)
        graph.launch(stream)
        assert read(target, stream) == {value}
    source.reserve(128, stream)
    with pytest.raises(ClosedError, match="closed or grown"):
        graph.launch(stream)


def test_a_failed_capture_leaves_the_stream_usable(context, stream):
    buffer = Buffer(context, 64)
    with pytest.raises(ZeroDivisionError), Graph.capture(stream) as graph:
        buffer.fill(1, stream)
        _ = 1 / 0
    with pytest.raises(ClosedError, match="failed"):
        graph.launch(stream)
    buffer.fill(2, stream)
    assert read(buffer, stream) == {2}

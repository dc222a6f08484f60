import numpy as np
import pytest

from support.cuda import stalled, to_device, to_host
from treadle.base.errors import ClosedError
from treadle.cuda import Buffer, Stream, debug

pytestmark = pytest.mark.gpu

STEP = np.dtype([("dt", "f4"), ("count", "i4"), ("bias", "f8")], align=True)
HERE = r"at .*test_launch\.py:\d+"


@pytest.mark.parametrize(
    "numbers",
    [
        (-3, 0.1, -300, -(2**40), True, 2**32 - 1),
        (np.int8(-3), np.float64(0.1), np.int16(-300), np.int64(-(2**40)), np.True_, np.uint32(2**32 - 1)),
    ],
)
def test_arguments_arrive_and_can_be_changed_in_place(context, stream, samples, numbers):
    out, step = Buffer(context, 72), np.array((0.5, 7, 0.3), STEP)[()]
    echo = samples.kernel("echo").prepare(stream, out, *numbers, step, blocks=1, block=1)
    echo()
    echo.argument(7)["dt"] = 0.25
    echo.argument(1)[...] = 4
    assert to_host(out, float, stream).tolist() == [*numbers, 0.5, 7, 0.3]
    echo()
    assert to_host(out, float, stream).tolist() == [4, *numbers[1:], 0.25, 7, 0.3]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"threads": 257}, [2, 1, 1, 256, 1, 1]),
        ({"threads": np.int64(64), "block": 32}, [2, 1, 1, 32, 1, 1]),
        ({"threads": (9, 8), "block": (4, 4)}, [3, 2, 1, 4, 4, 1]),
        ({"blocks": 5, "block": 64}, [5, 1, 1, 64, 1, 1]),
        ({"blocks": (2, 3, 4), "block": (5, 6, 7)}, [2, 3, 4, 5, 6, 7]),
        ({"blocks": 0}, [0] * 6),
    ],
)
def test_shapes(stream, samples, shape, expected):
    out = to_device(np.zeros(6, np.uint32), stream)
    samples.kernel("report_shape").launch(stream, out, **shape)
    assert to_host(out, np.uint32, stream).tolist() == expected


def test_all_shared_memory_is_available(context, stream, samples):
    values = np.arange(context.limits.shared_bytes_per_block // 4, dtype=np.int32)
    buffer, kernel = to_device(values, stream), samples.kernel("reverse")
    reverse = kernel.prepare(stream, buffer, len(values), blocks=1, shared_bytes=values.nbytes)
    kernel.prepare(stream, buffer, 1, blocks=1, shared_bytes=50_000)
    reverse()
    np.testing.assert_array_equal(to_host(buffer, np.int32, stream), values[::-1])


def test_a_cooperative_grid_may_just_fill_the_device(context, stream, samples):
    kernel, total = samples.kernel("count_blocks"), to_device(np.int32([0]), stream)
    resident = kernel.blocks_per_multiprocessor(1024) * context.limits.multiprocessors
    kernel.launch(stream, total, blocks=resident, block=1024, cooperative=True)
    assert to_host(total, np.int32, stream) == resident
    with pytest.raises(ValueError, match=f"can have {resident} such blocks"):
        kernel.launch(stream, total, blocks=resident + 1, block=1024, cooperative=True)


def test_a_prepared_launch_follows_growth_and_notices_closing(stream, samples):
    values = to_device(np.float32([1]), stream)
    double = samples.kernel("scale").prepare(stream, values, 2.0, 1, threads=1)
    double()
    values.reserve(4096, stream)
    double()
    assert to_host(values, np.float32, stream)[0] == 4
    values.close()
    with pytest.raises(ClosedError, match=f"kernel scale {HERE}: the buffer is closed"):
        double()


@pytest.mark.parametrize(
    ("numbers", "shape", "error", "message"),
    [
        ((1.0,), {}, TypeError, "expected 3 arguments, got 2"),
        ((1.0, 1, 1), {}, TypeError, "expected 3 arguments, got 4"),
        ((np.float64(1), 1), {}, TypeError, "argument 1 takes 4 bytes, but float64 has 8"),
        ((np.ones(1, "f4"), 1), {}, TypeError, "argument 1 is an array"),
        (("1", 1), {}, TypeError, "argument 1 .* cannot be a str"),
        ((1e39, 1), {}, ValueError, "argument 1 .* too few"),
        ((1.0, 2**32), {}, ValueError, "argument 2 .* too few"),
        ((1.0, 1), {"threads": 1}, TypeError, "either threads or blocks"),
        ((1.0, 1), {"blocks": -1}, ValueError, "blocks must be at least 0"),
        ((1.0, 1), {"blocks": (1, 2**16)}, ValueError, "grid .* limit"),
        ((1.0, 1), {"block": 2048}, ValueError, "block has 2048 threads"),
        ((1.0, 1), {"block": (1, 1, 128)}, ValueError, "block .* limit"),
        ((1.0, 1), {"shared_bytes": 1 << 20}, ValueError, "shared_bytes"),
    ],
)
def test_a_bad_launch_names_the_kernel_and_the_line(context, stream, samples, numbers, shape, error, message):
    with pytest.raises(error, match=f"kernel scale {HERE}: .*{message}"):
        samples.kernel("scale").launch(stream, Buffer(context, 4), *numbers, **{"blocks": 1} | shape)


def test_launches_can_be_logged(stream, samples, monkeypatch, capsys):
    monkeypatch.setattr(debug, "log_launches", True)
    samples.kernel("nothing").launch(stream, blocks=3)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith(f"kernel nothing at {__file__}:") and "grid (3, 1, 1)" in line


def test_launches_wait_only_under_the_switch(context, stream, samples, monkeypatch):
    nothing = samples.kernel("nothing").prepare(stream, blocks=1)
    with stalled(stream):
        nothing()
        assert not stream.query()
    waited = []
    monkeypatch.setattr(Stream, "synchronize", lambda stream: waited.append(stream))
    monkeypatch.setattr(debug, "synchronize_launches", True)
    nothing()
    assert waited == [stream]

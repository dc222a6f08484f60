import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.arrays import DTYPES, contents, poisoned, to_array
from support.cuda import stalled, to_device, to_host
from treadle.base.errors import ClosedError
from treadle.cuda import Array, Buffer, Context, Graph, Stream
from treadle.cuda.driver import cu

pytestmark = pytest.mark.gpu

SHAPE, ORIGIN, EXTENT = (5, 7, 37), (1, 2, 3), (3, 4, 21)
every_dimension = pytest.mark.parametrize("axes", [1, 2, 3])


def numbered(shape, channels=2):
    return np.arange(math.prod(shape) * channels, dtype=np.int16).reshape(*shape, channels)


def box(origin, extent):
    return tuple(slice(start, start + size) for start, size in zip(origin, extent, strict=True))


def foreign_array(context, flags=0):
    descriptor = cu.CUDA_ARRAY3D_DESCRIPTOR()
    descriptor.Depth, descriptor.Height, descriptor.Width = SHAPE
    descriptor.Format, descriptor.NumChannels = cu.CUarray_format.CU_AD_FORMAT_SIGNED_INT16, 2
    descriptor.Flags = flags
    return context._call(cu.cuArray3DCreate, descriptor)


@pytest.fixture
def destroyed(monkeypatch):
    handles, destroy = [], cu.cuArrayDestroy

    def record(handle):
        handles.append(int(handle))
        return destroy(handle)

    monkeypatch.setattr(cu, "cuArrayDestroy", record)
    return handles


@every_dimension
def test_every_format_round_trips_through_arrays_and_a_buffer(context, stream, axes):
    shape, random = SHAPE[-axes:], np.random.default_rng(axes)
    for dtype in DTYPES:
        for channels in (1, 2, 4):
            blank = poisoned((*shape, channels), dtype)
            values = np.frombuffer(random.bytes(blank.nbytes), dtype).reshape(blank.shape)
            first, second, third = (to_array(each, stream) for each in (values, blank, blank))
            buffer = to_device(blank, stream)
            second.copy_from(first, stream)
            second.copy_to_buffer(buffer, stream)
            third.copy_from_buffer(buffer, stream)
            assert contents(third, stream).tobytes() == values.tobytes(), first
            assert to_host(buffer, np.uint8, stream).tobytes() == values.tobytes(), first
            assert (first.nbytes, first.element_bytes) == (values.nbytes, values.itemsize * channels)
            adopted = Array.adopt(context, first.handle)
            assert (adopted.shape, adopted.dtype, adopted.channels) == (shape, dtype, channels)


@every_dimension
@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("extent", [EXTENT, (3, 1, 21), (1, 4, 1), (3, 4, 0)])
def test_pitched_host_copies_leave_the_rest_untouched(context, stream, axes, pinned, extent):
    shape, origin, extent = SHAPE[-axes:], ORIGIN[-axes:], extent[-axes:]
    expected, host = numbered(shape), ~numbered((6, 9, 41)[-axes:])
    if pinned:
        host = to_device(host, stream, "pinned").view(host.dtype, host.shape)
        stream.synchronize()
    array, window = to_array(expected, stream), box((2, 1, 5)[-axes:], extent)
    array.upload(host[window], stream, origin)
    expected[box(origin, extent)] = host[window]
    assert_array_equal(contents(array, stream), expected)

    host[...] = -7
    expected_host = host.copy()
    expected_host[window] = expected[box(origin, extent)]
    array.download(host[window], stream, origin)
    stream.synchronize()
    assert_array_equal(host, expected_host)


def test_one_channel_needs_no_axis_and_rows_may_be_skipped(context, stream):
    values, array = numbered((4, 6, 5), 1)[::2, ::2, :, 0], Array(context, (2, 3, 5), np.int16)
    array.upload(values, stream)
    assert_array_equal(contents(array, stream)[..., 0], values)


@every_dimension
def test_partial_copies_between_arrays_leave_the_rest_untouched(stream, axes):
    origin, source_origin, extent = ORIGIN[-axes:], (2, 0, 9)[-axes:], EXTENT[-axes:]
    expected, values = numbered(SHAPE[-axes:]), ~numbered((6, 9, 41)[-axes:])
    array = to_array(expected, stream)
    array.copy_from(to_array(values, stream), stream, origin, source_origin, extent)
    expected[box(origin, extent)] = values[box(source_origin, extent)]
    array.copy_from(array, stream, source_origin=(0, 0, 19)[-axes:])
    expected[..., :18, :] = expected[..., 19:, :]
    assert_array_equal(contents(array, stream), expected)


@every_dimension
@pytest.mark.parametrize("kind", ["device", "pinned"])
def test_pitched_buffer_copies_leave_the_rest_untouched(stream, axes, kind):
    origin, extent = ORIGIN[-axes:], EXTENT[-axes:]
    values, linear = numbered(SHAPE[-axes:]), ~numbered((6, 9, 41)[-axes:])
    window = linear[box((2, 1, 5)[-axes:], extent)]
    layout = {"offset": window.ctypes.data - linear.ctypes.data, "pitch": linear.strides[: axes - 1]}
    buffer = to_device(linear, stream, kind)
    to_array(values, stream).copy_to_buffer(buffer, stream, origin, extent, **layout)
    window[...] = values[box(origin, extent)]
    assert_array_equal(to_host(buffer, np.int16, stream), linear.ravel())

    expected = poisoned(values.shape, np.int16)
    array = to_array(expected, stream)
    array.copy_from_buffer(buffer, stream, origin, extent, **layout)
    expected[box(origin, extent)] = window
    assert_array_equal(contents(array, stream), expected)


@every_dimension
def test_pinned_copies_do_not_wait_and_closing_does(context, stream, axes):
    shape = SHAPE[-axes:]
    first, second = Array(context, shape, np.int16, 2), Array(context, shape, np.int16, 2)
    source, target = Buffer(context, 2 * first.nbytes, "pinned").view(np.int16, (2, *shape, 2))
    source[...], target[...] = numbered(shape), -1
    second.copy_from(to_array(target.copy(), stream), stream)  # the driver may load a kernel for it
    with stalled(stream):
        first.upload(source, stream)
        second.copy_from(first, stream)
        second.download(target, stream)
        assert (target == -1).all()
    second.close()
    assert_array_equal(target, source)


def test_a_graph_replays_copies_and_notices_closing(context, stream):
    values = numbered((7, 37))
    source, target = to_array(values, stream), to_array(~values, stream)
    with Graph.capture(stream) as graph:
        target.copy_from(source, stream)
    assert_array_equal(contents(target, stream), ~values)
    graph.launch(stream)
    assert_array_equal(contents(target, stream), values)
    source.close()
    with pytest.raises(ClosedError, match="array that the graph uses"):
        graph.launch(stream)


def test_only_an_identical_array_is_reused(context):
    wanted = {"shape": 8, "dtype": "f4", "channels": 1, "surface": False}
    array = Array.create(context, **wanted)
    assert Array.create(context, (8,), np.float32, reuse=array) is array
    for change in ({"shape": (1, 8)}, {"dtype": "i4"}, {"channels": 2}, {"surface": True}):
        wanted |= change
        old, array = array, Array.create(context, **wanted, reuse=array)
        assert old.closed and not array.closed
    array.close()
    assert not Array.create(context, **wanted, reuse=array).closed


def test_an_adopted_array_is_destroyed_only_if_owned(context, stream, destroyed):
    handle = int(foreign_array(context, cu.CUDA_ARRAY3D_SURFACE_LDST))
    with Array.adopt(context, handle) as borrowed:
        borrowed.upload(numbered(SHAPE), stream)
    assert handle not in destroyed
    with Array.adopt(context, handle, owned=True) as owned:
        assert owned.surface
        assert_array_equal(contents(owned, stream), numbered(SHAPE))
    owned.close()
    assert destroyed.count(handle) == 1


def test_a_refused_handle_stays_with_its_owner(context, destroyed):
    handle = foreign_array(context, cu.CUDA_ARRAY3D_LAYERED)
    with pytest.raises(ValueError, match="layered"):
        Array.adopt(context, int(handle), owned=True)
    assert int(handle) not in destroyed
    context._call(cu.cuArrayDestroy, handle)


def test_arrays_end_with_the_collector_or_the_context(context, destroyed):
    kept = Array(context, 8, "f4")
    handles = [Array(context, 8, "f4").handle, kept.handle]
    context.close()
    assert destroyed == handles
    with pytest.raises(ClosedError, match="the array is closed"):
        Array.adopt(context, kept.handle)


def test_bad_descriptions_are_refused(context):
    for args, error, message in [
        ((4, "f8"), TypeError, "dtype must be one of int8, .*, not float64"),
        ((4, ">f4"), TypeError, "dtype must be one of"),
        ((4, "f4", 3), ValueError, "channels must be 1, 2 or 4"),
        (((4, 0), "f4"), ValueError, "shape must be at least 1"),
        (((), "f4"), ValueError, "1 to 3 axes"),
        (((2, 2, 2, 2), "f4"), ValueError, "1 to 3 axes"),
    ]:
        with pytest.raises(error, match=message):
            Array(context, *args)


def test_bad_copies_change_nothing(context, stream):
    values, host = numbered((4, 6, 8)), poisoned((4, 6, 8, 2), np.int16)
    array, buffer, other = to_array(values, stream), to_device(host, stream), Context()
    for out, origin, error, message in [
        (host.tolist(), None, TypeError, "must be a NumPy array"),
        (host.view(np.uint16), None, TypeError, "dtype int16, not uint16"),
        (host[0], None, ValueError, "3 axes and then 2 channels"),
        (host[..., :1], None, ValueError, "3 axes and then 2 channels"),
        (host, (0, 0, 1), ValueError, "does not fit"),
        (host, (5, 0, 0), ValueError, "is outside"),
        (host, (0, -1, 0), ValueError, "origin must be at least 0"),
        (host, 0, ValueError, "origin must have 3 axes"),
        (host[:, :, ::2], None, ValueError, "no pitch describes"),
        (host[..., ::-1], None, ValueError, "no pitch describes"),
        (host[:, ::-1], None, ValueError, "no pitch describes"),
        (host[:, ::4], None, ValueError, "no pitch describes"),
        (host[:, :4].swapaxes(0, 1), None, ValueError, "no pitch describes"),
    ]:
        for copy in (array.upload, array.download):
            with pytest.raises(error, match=message):
                copy(out, stream, origin)
    for layout, message in [
        ({"offset": 4}, "do not fit in a buffer"),
        ({"pitch": (384, 64)}, "do not fit in a buffer"),
        ({"pitch": (192, 16)}, "no pitch describes"),
        ({"pitch": 32}, "pitch must have 2 axes"),
        ({"offset": 2, "extent": (1, 1, 1)}, "multiples of an element's 4 bytes"),
        ({"extent": (4, 7, 8)}, "does not fit in an array"),
    ]:
        for copy in (array.copy_from_buffer, array.copy_to_buffer):
            with pytest.raises(ValueError, match=message):
                copy(buffer, stream, **layout)
    for source, error, message in [
        (buffer, TypeError, "must be an Array"),
        (Array(context, (4, 6, 8), np.int32), TypeError, "must hold int16 x 2, not int32 x 1"),
        (Array(context, (6, 8), np.int16, 2), ValueError, "must have 3 axes"),
        (Array(context, (4, 6, 9), np.int16, 2), ValueError, "does not fit"),
        (Array(other, (4, 6, 8), np.int16, 2), ValueError, "another Context"),
        (Array.adopt(context, array.handle), ValueError, "overlap"),
    ]:
        with pytest.raises(error, match=message):
            array.copy_from(source, stream)
    with pytest.raises(ValueError, match="another Context"):
        array.upload(host, Stream(other))
    with pytest.raises(ValueError, match="read-only"):
        array.download(np.broadcast_to(host, host.shape), stream)
    other.close()
    assert_array_equal(contents(array, stream), values)
    assert host.tobytes() == to_host(buffer, np.uint8, stream).tobytes() == b"\xab" * host.nbytes

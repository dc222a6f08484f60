import weakref

import numpy as np
import pytest

from support.cuda import stalled, to_device, to_host
from treadle.base.errors import ClosedError
from treadle.cuda import Buffer, Stream

pytestmark = pytest.mark.gpu

HOST_KINDS = ["pinned", "mapped", "write_combined"]
every_kind = pytest.mark.parametrize("kind", ["device", *HOST_KINDS])


@every_kind
@pytest.mark.parametrize("count", [0, 1, 100_001])
def test_a_round_trip_through_a_kernel(stream, samples, kind, count):
    values = np.arange(count, dtype=np.float32)
    buffer = to_device(values, stream, kind)
    samples.kernel("scale").launch(stream, buffer, 2.0, count, threads=count)
    np.testing.assert_array_equal(to_host(buffer, np.float32, stream), 2 * values)


@every_kind
def test_fills_and_copies_respect_offsets(context, stream, kind):
    buffer = Buffer(context, 32, kind)
    buffer.fill(0, stream)
    buffer.fill(np.int32(-7), stream, offset=4, nbytes=4)
    buffer.fill(np.uint16(1), stream, offset=28)
    buffer.upload(np.int32([5]), stream, offset=8)
    buffer.copy_from(to_device(np.int32([1, 2, 3]), stream), stream, offset=16, source_offset=4)
    out = np.full(7, 99, np.int32)
    buffer.download(out, stream, offset=4)
    assert out.tolist() == [-7, 5, 0, 2, 3, 0, 0x10001]


def test_pinned_copies_do_not_wait(context, stream):
    source, target = Buffer(context, 32, "pinned").view(np.int32, (2, 4))
    source[:], target[:] = 3, 0
    buffer = Buffer(context, 16)
    with stalled(stream):
        buffer.upload(source, stream)
        buffer.download(target, stream)
        assert not target.any()
    stream.synchronize()
    assert (target == 3).all()


@every_kind
@pytest.mark.parametrize("count", [0, 1000])
def test_growth_keeps_what_the_stream_wrote(stream, samples, kind, count):
    buffer = to_device(np.ones(count, np.float32), stream, kind)
    samples.kernel("scale").launch(stream, buffer, 3.0, count, threads=count)
    buffer.reserve(1 << 20, stream)
    address = buffer.address
    buffer.reserve(8, stream)
    assert (buffer.nbytes, buffer.address) == (1 << 20, address)
    assert (to_host(buffer, np.float32, stream)[:count] == 3).all()


@pytest.mark.parametrize("ending", ["close", "grow", "forget", "close the stream first"])
def test_memory_in_flight_is_neither_reused_nor_waited_for(context, stream, ending):
    busy = Stream(context)
    buffer = to_device(np.full(256, 7, np.int32), stream)
    result = Buffer(context, 1024, "pinned").view(np.int32)
    address = buffer.address
    stream.synchronize()
    with stalled(busy) as gave_up:
        buffer.download(result, busy)
        if ending == "close the stream first":
            busy.close()
            if gave_up():
                pytest.skip("destroying a stream waited for its work, so none is left in flight")
        if ending == "grow":
            buffer.reserve(4096, stream)
        elif ending == "forget":
            del buffer
        else:
            buffer.close()
        others = [Buffer(context, 1024) for _ in range(50)]
        assert not gave_up(), "the latch timed out, so the memory was no longer in flight"
        assert address not in [other.address for other in others]
    context.close()
    assert (result == 7).all()


@pytest.mark.parametrize("kind", HOST_KINDS)
def test_a_view_keeps_its_memory_until_it_is_dropped(context, stream, kind):
    buffer = Buffer(context, 64, kind)
    view = buffer.view(np.int32, offset=8)[2:]
    memory = weakref.ref(buffer._allocation.host)
    view[:] = 5
    buffer.reserve(128, stream)
    buffer.view(np.int32)[:] = 6
    buffer.close()
    assert view.tolist() == [5] * 12
    del view
    assert memory() is None


def test_freed_memory_is_used_again(context, stream):
    addresses = set()
    for _ in range(2000):
        buffer = Buffer(context, 1 << 20)
        buffer.fill(1, stream)
        addresses.add(buffer.address)
        del buffer
        stream.synchronize()
    assert len(addresses) < 200


def test_bad_requests_change_nothing(context, stream):
    buffer, host = to_device(np.arange(4, dtype=np.int32), stream), Buffer(context, 16, "pinned")
    requests = [
        (ValueError, "nbytes", lambda: Buffer(context, -1)),
        (TypeError, "nbytes", lambda: Buffer(context, 1.5)),
        (ValueError, "kind", lambda: Buffer(context, 1, "managed")),
        (ValueError, "do not fit", lambda: buffer.upload(np.zeros(4, np.int32), stream, offset=1)),
        (ValueError, "offset", lambda: buffer.upload(np.zeros(1, np.int32), stream, offset=-4)),
        (ValueError, "contiguous", lambda: buffer.upload(np.zeros(4, np.int32)[::2], stream)),
        (TypeError, "NumPy array", lambda: buffer.upload([1], stream)),
        (TypeError, "plain data", lambda: buffer.download(np.array([None]), stream)),
        (ValueError, "read-only", lambda: buffer.download(np.frombuffer(bytes(8)), stream)),
        (ValueError, "do not fit", lambda: buffer.download(np.zeros(3), stream)),
        (ValueError, "overlap", lambda: buffer.copy_from(buffer, stream, offset=4, nbytes=8)),
        (ValueError, "do not fit", lambda: buffer.copy_from(host, stream, source_offset=12, nbytes=8)),
        (ValueError, "value", lambda: buffer.fill(256, stream)),
        (ValueError, "multiples", lambda: buffer.fill(np.float32(1), stream, offset=2)),
        (TypeError, "stream", lambda: buffer.fill(0, None)),
        (TypeError, "no host view", lambda: buffer.view(np.int32)),
        (TypeError, "plain data", lambda: host.view(object)),
        (ValueError, "do not fit", lambda: host.view(np.int32, 5)),
    ]
    for error, message, request in requests:
        with pytest.raises(error, match=message):
            request()
    assert to_host(buffer, np.int32, stream).tolist() == [0, 1, 2, 3]


@every_kind
def test_a_closed_buffer_refuses_use(context, stream, kind):
    with Buffer(context, 8, kind) as buffer:
        pass
    buffer.close()
    for use in (lambda: buffer.view("u1"), lambda: buffer.fill(0, stream), lambda: buffer.reserve(9, stream)):
        with pytest.raises(ClosedError, match="buffer"):
            use()

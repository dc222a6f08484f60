"""Orders work between Treadle's streams and other libraries', without disturbing their stream captures."""

from treadle.cuda.context import Event, Stream
from treadle.cuda.driver import call, call_relaxed, cu, is_capturing
from treadle.cuda.errors import DriverError

LEGACY_STREAM = 1


def order_streams(stream: Stream, first: int, then: int) -> None:
    """Makes later work in `then` wait for what `first` has so far. Both are handles in `stream`'s context."""
    if first != then:
        with Event(stream.context) as event:
            order_by_event(event, first, then)


def order_by_event(event: Event, first: int, then: int) -> None:
    """As `order_streams`, with an event that the caller reuses."""
    event._check_open()
    try:
        event.context._primary.run(_order, event, first, then)
    except DriverError as error:
        if error.code != "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT":
            raise
        event.context._primary.run(_order, event, first, then)  # a capture began just after the check


def _order(event: Event, first: int, then: int) -> None:
    if first == LEGACY_STREAM and is_capturing(first):
        return  # any use of the legacy stream would invalidate the capture of a blocking stream
    if is_capturing(then) and not is_capturing(first):
        call_relaxed(cu.cuStreamSynchronize, first)  # a capture may not wait for an event from outside it
    else:
        call(cu.cuEventRecord, event._handle, first)
        call(cu.cuStreamWaitEvent, then, event._handle, 0)

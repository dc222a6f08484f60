"""Streams order work on the device; events mark points in them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from treadle.cuda.driver import call, cu, is_finished
from treadle.cuda.nodes import NodeChain
from treadle.cuda.resource import Resource

if TYPE_CHECKING:
    from treadle.cuda.context import Context


class Stream(Resource):
    """A queue of work that never waits for the default stream. Closing it lets its work finish."""

    _captured: list[Resource] | None = None  # while a graph is recorded, the resources that it uses
    _nodes: NodeChain | None = None  # while a graph is built from nodes, where the work goes instead

    def __init__(self, context: Context) -> None:
        context._check_open()
        self._handle = context._heap.create_stream()
        super().__init__(context, partial(context._heap.destroy_stream, self._handle))

    @property
    def handle(self) -> int:
        """The `CUstream`, for other libraries."""
        self._check_open()
        return int(self._handle)

    def _keep_if_capturing(self, *resources: Resource) -> None:
        if self._captured is not None:
            self._captured += resources

    def _check_not_building(self, action: str) -> None:
        if self._nodes is not None:
            raise RuntimeError(f"{action} cannot be a node of a graph")

    def synchronize(self) -> None:
        self._check_open()
        self._check_not_building("waiting for the stream")
        self.context._primary.call(cu.cuStreamSynchronize, self._handle)

    def query(self) -> bool:
        """Whether all work so far has finished."""
        self._check_open()
        return is_finished(self.context._primary.call, cu.cuStreamQuery, self._handle)

    def wait(self, event: Event) -> None:
        """Hold later work in this stream until the event's last record is reached. The host goes on."""
        self._check_open()
        event._check_open()
        self._check_not_building("waiting for an event")
        self.context._primary.call(cu.cuStreamWaitEvent, self._handle, event._handle, 0)


class SharedStream(Stream):
    """One user's hold on a stream that the context owns."""

    _noun = "stream"

    def __init__(self, context: Context, handle: Any) -> None:
        self._handle = handle
        Resource.__init__(self, context)


def context_of(stream: Stream) -> Context:
    if not isinstance(stream, Stream):
        raise TypeError(f"stream must be a Stream, not {type(stream).__name__}")
    return stream.context


def stream_handle(stream: Stream, context: Context) -> Any:
    """The driver's handle of a `stream` argument, once it is known to be usable."""
    if context_of(stream) is not context or stream.closed:
        stream._check_usable_in(context)
    return stream._handle


class Event(Resource):
    """A point in a stream. One that was never recorded counts as reached."""

    # An event knows its context, so the calls of every frame need not make that current.

    def __init__(self, context: Context, timing: bool = False) -> None:
        flags = cu.CUevent_flags.CU_EVENT_DEFAULT if timing else cu.CUevent_flags.CU_EVENT_DISABLE_TIMING
        self._handle = context._call(cu.cuEventCreate, flags)
        self._timing = timing
        super().__init__(context, partial(context._primary.call, cu.cuEventDestroy, self._handle))

    def record(self, stream: Stream) -> None:
        if self.closed:
            self._check_open()
        call(cu.cuEventRecord, self._handle, stream_handle(stream, self.context))

    def query(self) -> bool:
        """Whether the last record has been reached."""
        self._check_open()
        return is_finished(call, cu.cuEventQuery, self._handle)

    def synchronize(self) -> None:
        """Wait for the last record, spinning, with the GIL released."""
        if self.closed:
            self._check_open()
        call(cu.cuEventSynchronize, self._handle)

    def seconds_since(self, start: Event) -> float:
        """Device time from `start` to this event. Both need `timing=True`, and must have been reached."""
        self._check_open()
        start._check_usable_in(self.context)
        if not (self._timing and start._timing):
            raise ValueError("both events must be made with timing=True")
        return float(self.context._call(cu.cuEventElapsedTime, start._handle, self._handle)) / 1000

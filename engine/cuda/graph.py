"""A stream's work, recorded once and replayed with one call."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self

from treadle.base.errors import ClosedError
from treadle.cuda.context import Context, Resource, Stream, context_of, stream_handle
from treadle.cuda.driver import call, cu
from treadle.cuda.errors import DriverError
from treadle.cuda.nodes import NodeChain


class Graph(Resource):
    """Made by `Graph.capture`. Arguments are frozen, so keep what changes between launches in a buffer."""

    def __init__(self, context: Context) -> None:
        self._executables: list[Any] = []
        self._uses: list[Resource] = []
        super().__init__(context, partial(_destroy, context, self._executables))

    @classmethod
    @contextmanager
    def capture(cls, stream: Stream) -> Iterator[Self]:
        """Records the launches, copies and fills that the block gives `stream`, without running them."""
        handle = stream_handle(stream, context_of(stream))
        graph, primary = cls(stream.context), stream.context._primary
        stream._check_not_building("a capture")
        # Freeing memory queries every stream, which would invalidate the capture.
        with primary.releases_deferred():
            relaxed = cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            primary.call(cu.cuStreamBeginCapture, handle, relaxed)
            stream._captured = graph._uses
            try:
                yield graph
            except BaseException:
                with suppress(DriverError):
                    primary.call(cu.cuGraphDestroy, primary.call(cu.cuStreamEndCapture, handle))
                raise
            finally:
                stream._captured = None
            recorded = primary.call(cu.cuStreamEndCapture, handle)
        try:
            graph._instantiate(recorded)
        finally:
            primary.call(cu.cuGraphDestroy, recorded)

    @classmethod
    @contextmanager
    def _from_nodes(cls, stream: Stream) -> Iterator[Self]:
        """As `capture`, but each launch, copy and fill becomes a node, and the driver's stream is not used.

        The engine's graphs are made this way, because a context-wide wait on any thread fails a capture.
        """
        stream_handle(stream, context_of(stream))
        if stream._captured is not None:
            raise RuntimeError("the stream is already recording a graph")
        graph, primary = cls(stream.context), stream.context._primary
        recorded = primary.call(cu.cuGraphCreate, 0)
        try:
            stream._captured, stream._nodes = graph._uses, NodeChain(primary, recorded)
            yield graph
            graph._instantiate(recorded)
        finally:
            stream._captured = stream._nodes = None
            with suppress(DriverError):  # it fails only after a fault, and must not hide the block's error
                primary.call(cu.cuGraphDestroy, recorded)

    def _instantiate(self, recorded: Any) -> None:
        self._executables.append(self.context._primary.call(cu.cuGraphInstantiate, recorded, 0))
        self._uses = list(dict.fromkeys(self._uses))

    def launch(self, stream: Stream) -> None:
        """Enqueues the recorded work on `stream`."""
        self._check_open()
        if not self._executables:
            raise ClosedError("the graph's capture has not ended, or it failed")
        for resource in self._uses:
            if resource.closed:
                raise ClosedError(
                    f"a {resource._noun} that the graph uses was closed or grown: capture it again"
                )
        handle = stream_handle(stream, self.context)
        stream._check_not_building("another graph")
        self.context._primary.run(call, cu.cuGraphLaunch, self._executables[0], handle)


def _destroy(context: Context, executables: list[Any]) -> None:
    for executable in executables:
        context._primary.call(cu.cuGraphExecDestroy, executable)

"""A stream's work, recorded once and replayed with one call."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from treadle.base.errors import ClosedError
from treadle.cuda.context import Context
from treadle.cuda.driver import cu
from treadle.cuda.errors import DriverError
from treadle.cuda.resource import Resource
from treadle.cuda.stream import Stream, context_of, stream_handle


class Graph(Resource):
    """Made by `Graph.capture`. Arguments are frozen, so keep what changes between launches in a buffer."""

    def __init__(self, context: Context) -> None:
        self._executables: list[Any] = []
        self._uses: list[Resource] = []
        super().__init__(context, partial(_destroy, context, self._executables))

    @classmethod
    @contextmanager
    def capture(cls, stream: Stream) -> Iterator[Graph]:
        """Records the launches, copies and fills that the block gives `stream`, without running them."""
        handle = stream_handle(stream, context_of(stream))
        graph, primary = cls(stream.context), stream.context._primary
        # Freeing memory looks at every stream, which would break the capture.
        with primary.releases_deferred():
            primary.call(
                cu.cuStreamBeginCapture, handle, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
            )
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
            graph._executables.append(primary.call(cu.cuGraphInstantiate, recorded, 0))
        finally:
            primary.call(cu.cuGraphDestroy, recorded)
        graph._uses = list(dict.fromkeys(graph._uses))

    def launch(self, stream: Stream) -> None:
        self._check_open()
        if not self._executables:
            raise ClosedError("the graph's capture has not ended, or it failed")
        for resource in self._uses:
            if resource.closed:
                raise ClosedError(
                    f"a {resource._noun} that the graph uses was closed or grown: capture it again"
                )
        self.context._primary.call(
            cu.cuGraphLaunch, self._executables[0], stream_handle(stream, self.context)
        )


def _destroy(context: Context, executables: list[Any]) -> None:
    for executable in executables:
        context._primary.call(cu.cuGraphExecDestroy, executable)

"""A GPU's context, the resources that it owns, and the streams and events that order its work."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from treadle.base.errors import ClosedError, DeviceError
from treadle.cuda.checks import whole_number
from treadle.cuda.driver import call, call_relaxed, cu, find_device, is_finished, run_relaxed
from treadle.cuda.errors import DriverError
from treadle.cuda.heap import Heap
from treadle.cuda.limits import device_attribute, read_limits
from treadle.cuda.nodes import NodeChain
from treadle.cuda.primary import PrimaryContext
from treadle.cuda.switches import debug
from treadle.tasks.interrupts import SafeLock

_OLDEST_ARCHITECTURE = 75


class Context:
    """Retains a device's primary context until `close()`, which also closes all that was made in it.

    `with context:` makes it current on this thread, for other libraries' calls, and does not close it.
    Treadle's own calls need no `with`. Raises `DeviceError` with the reason if the GPU cannot be used.
    """

    def __init__(self, ordinal: int = 0) -> None:
        self.ordinal = whole_number("ordinal", ordinal)
        device = find_device(self.ordinal)
        self.name: str = call(cu.cuDeviceGetName, 256, device).split(b"\0")[0].decode()
        self.architecture = _supported_architecture(device, self.name)
        self.limits = read_limits(device)
        self.closed = False

        self._primary = PrimaryContext(device)
        try:
            self._heap = Heap(self._primary, self.ordinal)
        except BaseException:
            self._primary.release()
            raise
        # No resource is held strongly, or it could never be collected.
        self._resources: weakref.WeakSet[Resource] = weakref.WeakSet()
        self._modules: dict[bytes, Any] = {}
        self._shared_stream: Any = None
        self._lock = SafeLock()
        unload = partial(_unload_modules, self._primary, self._modules)
        self._release = self._primary.finalizer(self, self._heap.close, unload, self._primary.release)

    def free_bytes(self) -> int:
        """Device memory that no process has taken."""
        return int(self._call(cu.cuMemGetInfo)[0])

    def solver_stream(self) -> Stream:
        """A new stream, or the shared one under `debug.single_stream`. The caller closes it either way."""
        if not debug.single_stream:
            return Stream(self)
        self._check_open()
        with self._lock:
            if self._shared_stream is None:
                self._shared_stream = self._heap.create_stream()
        return SharedStream(self, self._shared_stream)

    def close(self) -> None:
        """Wait for this context's streams, then free everything. NumPy views of host buffers stay valid."""
        self.closed = True
        for resource in list(self._resources):
            resource.close()
        self._release()

    def __enter__(self) -> Self:
        self._check_open()
        call(cu.cuCtxPushCurrent, self._primary.handle)
        return self

    def __exit__(self, *exception: object) -> None:
        call(cu.cuCtxPopCurrent)

    def __repr__(self) -> str:
        return f"<Context cuda:{self.ordinal} {self.name} {self.architecture}>"

    def _check_open(self) -> None:
        if self.closed:
            raise ClosedError("the context is closed")

    def _call(self, function: Any, *args: Any) -> Any:
        self._check_open()
        return self._primary.call(function, *args)

    def _load_once(self, image: bytes) -> Any:
        with self._lock:
            self._check_open()
            if image not in self._modules:
                self._modules[image] = self._call(cu.cuModuleLoadData, image)
            return self._modules[image]


def _supported_architecture(device: Any, name: str) -> str:
    major, minor = (device_attribute(device, f"COMPUTE_CAPABILITY_{part}") for part in ("MAJOR", "MINOR"))
    if major * 10 + minor < _OLDEST_ARCHITECTURE:
        raise DeviceError(f"{name} is sm_{major}{minor}; Treadle needs sm_75 (GTX 16, RTX 20) or newer")
    if not device_attribute(device, "MEMORY_POOLS_SUPPORTED"):
        raise DeviceError(f"{name} has no memory pools in this driver mode; a vGPU needs unified memory on")
    return f"sm_{major}{minor}"


def _unload_modules(primary: PrimaryContext, modules: dict[bytes, Any]) -> None:
    while modules:
        primary.call(cu.cuModuleUnload, modules.popitem()[1])


class Resource:
    """Released by `close()`, by closing its context, or by the collector, whichever comes first."""

    def __init__(self, context: Context, *releases: Callable[[], object]) -> None:
        self.context = context
        self.closed = False
        # Holding the context until the releases have run keeps the collector from taking it first.
        self._release = context._primary.finalizer(self, *releases, lambda: context)
        context._resources.add(self)

    def close(self) -> None:
        """Release it. Closing it again does nothing."""
        self.closed = True
        self._release()

    def __enter__(self) -> Self:
        self._check_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self.closed:
            raise ClosedError(f"the {self._noun} is closed")

    def _check_usable_in(self, context: Context) -> None:
        self._check_open()
        if self.context is not context:
            raise ValueError(f"the {self._noun} belongs to another Context")

    @property
    def _noun(self) -> str:
        return type(self).__name__.lower()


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
        """Wait until all work so far has finished."""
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
        self.context._primary.run(call, cu.cuStreamWaitEvent, self._handle, event._handle, 0)


class SharedStream(Stream):
    """A stream that the context owns and several solvers use. Closing it does not destroy it."""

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

    # The driver finds an event's context itself, so recording and waiting skip making it current.

    def __init__(self, context: Context, timing: bool = False) -> None:
        flags = cu.CUevent_flags.CU_EVENT_DEFAULT if timing else cu.CUevent_flags.CU_EVENT_DISABLE_TIMING
        self._handle = context._call(cu.cuEventCreate, flags)
        self._timing = timing
        super().__init__(context, partial(context._primary.call, cu.cuEventDestroy, self._handle))

    def record(self, stream: Stream) -> None:
        """Mark the end of the work that `stream` has so far."""
        if self.closed:
            self._check_open()
        call(cu.cuEventRecord, self._handle, stream_handle(stream, self.context))

    def query(self) -> bool:
        """Whether the last record has been reached."""
        self._check_open()
        return is_finished(call_relaxed, cu.cuEventQuery, self._handle)

    def synchronize(self) -> None:
        """Wait for the last record, spinning, with the GIL released."""
        if self.closed:
            self._check_open()
        if status := run_relaxed(cu.cuEventSynchronize, self._handle)[0]:
            raise DriverError("cuEventSynchronize", status.name)

    def seconds_since(self, start: Event) -> float:
        """Device time from `start` to this event. Both need `timing=True`, and must have been reached."""
        self._check_open()
        start._check_usable_in(self.context)
        if not (self._timing and start._timing):
            raise ValueError("both events must be made with timing=True")
        return float(self.context._call(cu.cuEventElapsedTime, start._handle, self._handle)) / 1000

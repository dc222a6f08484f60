"""One GPU, through the primary context that it shares with other libraries."""

import threading
import weakref
from functools import partial
from typing import Any, Self

from treadle.base.errors import ClosedError, DeviceError
from treadle.cuda.checks import whole_number
from treadle.cuda.driver import call, cu, find_device
from treadle.cuda.heap import Heap
from treadle.cuda.limits import device_attribute, read_limits
from treadle.cuda.primary import PrimaryContext
from treadle.cuda.resource import Resource
from treadle.cuda.stream import SharedStream, Stream
from treadle.cuda.switches import debug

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
        self._lock = threading.Lock()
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

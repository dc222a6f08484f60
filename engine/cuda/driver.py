"""The bindings, imported on first use, and the one checker of their results."""

import importlib
from collections.abc import Callable
from typing import Any

from treadle.base.errors import DeviceError
from treadle.cuda.errors import DriverError
from treadle.cuda.versions import NEEDED_DRIVER, Version, as_version, check_driver

_START_FAILURES = {
    "CUDA_ERROR_NO_DEVICE": "the NVIDIA driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES",
    "CUDA_ERROR_STUB_LIBRARY": "libcuda is the toolkit's stub; take its folder off the library path",
    "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "libcuda and the NVIDIA kernel module differ in version; reboot",
    "CUDA_ERROR_NOT_INITIALIZED": "CUDA cannot start in a forked child; use the 'spawn' start method",
}


class _Bindings:
    """A module of cuda-bindings, imported on first use. Each name is cached as an attribute."""

    def __init__(self, module_name: str) -> None:
        self._module_name = module_name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            module = importlib.import_module(self._module_name)
        except ImportError as error:
            raise DeviceError(
                "cuda-bindings is not installed; it exists for Linux and Windows, not for macOS"
            ) from error
        value = getattr(module, name)
        setattr(self, name, value)
        return value


class _Members:
    """Those of one of the driver's enums, which are slow to look up there."""

    def __init__(self, enum_name: str) -> None:
        self._enum_name = enum_name

    def __getattr__(self, name: str) -> Any:
        value = getattr(getattr(cu, self._enum_name), name)
        setattr(self, name, value)
        return value


cu = _Bindings("cuda.bindings.driver")
nvrtc = _Bindings("cuda.bindings.nvrtc")
capture_modes = _Members("CUstreamCaptureMode")


def call(function: Any, *args: Any) -> Any:
    """Call the driver or NVRTC, and return what follows the status: None, a value or a tuple."""
    result = function(*args)
    if result[0]:
        raise DriverError(function.__name__, result[0].name)
    if len(result) == 1:
        return None
    return result[1] if len(result) == 2 else result[1:]


def run_relaxed(function: Callable[..., Any], *args: Any) -> Any:
    """Run a function with this thread in relaxed capture mode.

    In the default mode a wait, a query, an allocation or a free fails while any thread has a global
    stream capture open, as `torch.cuda.graph` does, and invalidates that capture too.
    """
    exchange = cu.cuThreadExchangeStreamCaptureMode
    previous = capture_modes.CU_STREAM_CAPTURE_MODE_GLOBAL  # the default, in case Ctrl-C loses the real one
    try:
        previous = exchange(capture_modes.CU_STREAM_CAPTURE_MODE_RELAXED)[1]
        return function(*args)
    finally:
        if previous is not None:  # None if the exchange failed, as it does in a forked child
            exchange(previous)


def call_relaxed(function: Any, *args: Any) -> Any:
    """As `call`, in relaxed capture mode."""
    return run_relaxed(call, function, *args)


def is_capturing(stream: Any) -> bool:
    """Whether a stream is being captured. The legacy stream counts while any blocking stream is.

    The stream's context must be current. Other errors are left for the next call to report.
    """
    status, capture = cu.cuStreamIsCapturing(stream)
    return bool(status == cu.CUresult.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT or capture)


def is_finished(caller: Any, query: Any, handle: Any) -> bool:
    """Query a stream or an event, for which "not ready" is an answer."""
    try:
        caller(query, handle)
    except DriverError as error:
        if error.code == "CUDA_ERROR_NOT_READY":
            return False
        raise
    return True


def bindings_version() -> Version:
    return as_version(cu.CUDA_VERSION)


def driver_version() -> Version:
    """Of the newest CUDA that it supports."""
    return as_version(call(cu.cuDriverGetVersion))


def find_device(ordinal: int) -> Any:
    """Start the driver and return a device, or say in one line what is missing."""
    try:
        if any(version := driver_version()):  # a stub's is zero
            check_driver(version, bindings_version())
        call(cu.cuInit, 0)
        count = call(cu.cuDeviceGetCount)
    except RuntimeError as error:  # the bindings raise this when they cannot load libcuda
        raise DeviceError(f"no NVIDIA driver was found; {NEEDED_DRIVER}") from error
    except DriverError as error:
        if error.code in _START_FAILURES:
            raise DeviceError(_START_FAILURES[error.code]) from error
        raise
    if ordinal >= count:
        raise DeviceError(f"there is no CUDA device {ordinal}: the driver finds {count}, numbered from 0")
    return call(cu.cuDeviceGet, ordinal)

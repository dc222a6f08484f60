"""A launch that was checked and packed once, to be issued many times."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import NDArray

from treadle.base.errors import ClosedError
from treadle.cuda.allocation import is_pinned
from treadle.cuda.arguments import PackedArguments
from treadle.cuda.context import Resource, Stream
from treadle.cuda.driver import cu
from treadle.cuda.errors import DriverError
from treadle.cuda.shape import LaunchConfig
from treadle.cuda.switches import debug

_LAUNCHER_MODULES = (__name__, "treadle.cuda.kernel")


def describe_call(kernel_name: str) -> str:
    """Name a kernel, and the line outside the launcher that asked for it."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in _LAUNCHER_MODULES:
        frame = frame.f_back
    return f"kernel {kernel_name} at {frame.f_code.co_filename}:{frame.f_lineno}"


def with_call_site(error: Exception, kernel_name: str) -> Exception:
    if isinstance(error, DriverError):
        return DriverError(describe_call(kernel_name), error.code)
    return type(error)(f"{describe_call(kernel_name)}: {error}")


class PreparedLaunch:
    """Made by `Kernel.prepare`; call it to launch. It keeps its buffers alive, and follows their growth."""

    def __init__(
        self,
        name: str,
        module: Resource,
        function: Any,
        stream: Stream,
        arguments: PackedArguments,
        config: LaunchConfig,
    ) -> None:
        self._name, self._module, self._function = name, module, function
        self._stream = stream
        self._arguments = arguments
        self._config = config
        grid, block, shared_bytes, cooperative = config
        self._is_empty = 0 in grid
        # The driver takes the context from the stream, and a launch is legal during another stream's capture.
        common = (function, *grid, *block, shared_bytes, stream._handle, arguments.table_address)
        self._driver_call = (
            partial(cu.cuLaunchCooperativeKernel, *common)
            if cooperative
            else partial(cu.cuLaunchKernel, *common, 0)
        )
        self._resources = self._bind()

    def argument(self, index: int) -> NDArray[Any]:
        """Argument `index` as a writable 0-d array. A change applies to later launches only."""
        return self._arguments.slots[index]

    def __call__(self) -> None:
        is_stale = False
        for resource in self._resources:
            is_stale |= resource.closed
        try:
            if is_stale:
                self._resources = self._bind()
            if self._is_empty:
                return
            if debug.log_launches:
                self._log()
            if self._stream._captured is not None:
                self._record()
                return
            if status := self._driver_call()[0]:
                raise DriverError(self._name, status.name)
            if debug.synchronize_launches:
                self._stream.synchronize()
        except (DriverError, ClosedError) as error:
            raise with_call_site(error, self._name) from None

    def _record(self) -> None:
        stream = self._stream
        if stream._nodes is not None:
            stream._nodes.add_kernel(self._function, self._config, self._arguments.table_address)
        elif status := self._driver_call()[0]:
            raise DriverError(self._name, status.name)
        stream._keep_if_capturing(*(each for each in self._resources if each is not stream))

    def _bind(self) -> tuple[Resource, ...]:
        self._module._check_open()
        self._stream._check_open()
        return self._module, self._stream, *self._arguments.bind()

    def _log(self) -> None:
        config = self._config
        shape = f"grid {config.grid}, block {config.block}, {config.shared_bytes} shared bytes"
        print(f"{describe_call(self._name)}: {shape}, stream {self._stream.handle:#x}", file=sys.stderr)


class CopyingLaunch(PreparedLaunch):
    """A launch with `In`, `Out` or `InOut` arguments. Other launches do not pay for its checks."""

    def __call__(self) -> None:
        self._copy(self._upload)
        super().__call__()
        self._copy(self._download)

    def _copy(self, transfer: Callable[[], None]) -> None:
        try:
            if not self._is_empty:
                transfer()
        except (DriverError, ClosedError, ValueError) as error:
            raise with_call_site(error, self._name) from None

    def _upload(self) -> None:
        staged = self._arguments.staged
        if self._stream._captured is not None and not all(is_pinned(host._array) for host, _ in staged):
            raise ValueError("in a graph, In, Out and InOut must wrap views of host buffers")
        for host, buffer in staged:
            if host._uploads:
                buffer.upload(host._array, self._stream)

    def _download(self) -> None:
        for host, buffer in self._arguments.staged:
            if host._downloads:
                buffer.download(host._array, self._stream)

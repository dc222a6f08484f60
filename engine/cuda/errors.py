"""Errors of the driver layer."""

from treadle.errors import DeviceError


class DriverError(DeviceError):
    """The driver refused or failed some work. `code` is its name for why, such as `CUDA_ERROR_ASSERT`."""

    def __init__(self, action: str, code: str) -> None:
        super().__init__(action, code)
        self.action = action
        self.code = code

    def __str__(self) -> str:
        return f"{self.action} failed with {self.code}"


class CompileError(DeviceError):
    """NVRTC rejected a source file or its options. `log` is what it printed."""

    def __init__(self, source_name: str, log: str) -> None:
        super().__init__(source_name, log)
        self.source_name = source_name
        self.log = log

    def __str__(self) -> str:
        return f"{self.source_name} does not compile:\n{self.log}"

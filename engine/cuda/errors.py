"""Errors of the driver layer."""

from treadle.base.errors import DeviceError

# These end the context, and every later call repeats them.
_FAULTS = "ILLEGAL_ADDRESS LAUNCH_TIMEOUT ASSERT HARDWARE_STACK_ERROR ILLEGAL_INSTRUCTION MISALIGNED_ADDRESS"
_FAULTS += " INVALID_ADDRESS_SPACE INVALID_PC LAUNCH_FAILED ECC_UNCORRECTABLE CONTAINED"
FAULTS = {f"CUDA_ERROR_{name}" for name in _FAULTS.split()}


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

    _moves_the_world = False

    def __init__(self, source_name: str, log: str) -> None:
        super().__init__(source_name, log)
        self.source_name = source_name
        self.log = log

    def __str__(self) -> str:
        return f"{self.source_name} does not compile:\n{self.log}"

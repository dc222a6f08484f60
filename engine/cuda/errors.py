"""Errors of the driver layer."""

from treadle.base.errors import DeviceError

# The sticky errors: after one of these, every later call in the process fails with it.
_FAULTS = """
    ASSERT CONTAINED ECC_UNCORRECTABLE EXTERNAL_DEVICE HARDWARE_STACK_ERROR ILLEGAL_ADDRESS
    ILLEGAL_INSTRUCTION INVALID_ADDRESS_SPACE INVALID_PC LAUNCH_FAILED LAUNCH_TIMEOUT MISALIGNED_ADDRESS
    MPS_CLIENT_TERMINATED TENSOR_MEMORY_LEAK
"""
FAULTS = {f"CUDA_ERROR_{name}" for name in _FAULTS.split()}


class DriverError(DeviceError):
    """The driver refused or failed some work. `code` is its name for why, such as `CUDA_ERROR_ASSERT`."""

    def __init__(self, action: str, code: str) -> None:
        super().__init__(action, code)
        self.action = action
        self.code = code
        self._is_fault = code in FAULTS

    def __str__(self) -> str:
        return f"{self.action} failed with {self.code}"


class CompileError(DeviceError):
    """NVRTC rejected a source file or its options. `log` is what it printed."""

    _moves_the_world = False
    _can_be_mended = True

    def __init__(self, source_name: str, log: str) -> None:
        super().__init__(source_name, log)
        self.source_name = source_name
        self.log = log

    def __str__(self) -> str:
        return f"{self.source_name} does not compile:\n{self.log}"

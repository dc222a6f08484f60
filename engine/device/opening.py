"""Choosing a device by name."""

import logging
import re
from contextlib import closing

from treadle.base.errors import NEEDS_NEW_PROCESS, DeviceError
from treadle.device.cpu.device import HostDevice, available_threads
from treadle.device.cpu.library import instruction_set
from treadle.device.interface import Device


def checked_name(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"device must be a name such as 'cpu' or 'cuda', not {name!r}")
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,4})?", name.lower()):
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}")
    return name.lower()


def ordinal_of(name: str) -> int | None:
    """None unless it names a GPU."""
    return int(name.removeprefix("cuda").lstrip(":") or 0) if name.startswith("cuda") else None


def open_device(name: str, workers: int | None) -> Device:
    """`name` is "cpu", "cuda" or "cuda:N". A GPU that does not work raises DeviceError with the reason."""
    if (ordinal := ordinal_of(name)) is None:
        return HostDevice(workers)

    from treadle.device.gpu.device import CudaDevice

    try:
        return CudaDevice(ordinal)
    except DeviceError as error:
        outlook = f"; {NEEDS_NEW_PROCESS}" * error._is_fault
        refusal = DeviceError(f"cannot use device {name!r}: {error}{outlook}")
        refusal._can_be_mended = error._can_be_mended
        raise refusal from error


def report_unused_gpu(error: DeviceError) -> None:
    """Most machines have no NVIDIA GPU, so only one that could be put to use is worth a line."""
    if error._can_be_mended:
        logging.getLogger("treadle").warning("Treadle runs on the CPU: %s", error)


def describe_cpu() -> str:
    return f"{available_threads()} threads, {instruction_set()} kernels"


def describe_in_use(device: Device) -> str:
    context = getattr(device, "context", None)
    return f"{device.name} ({instruction_set() + ' kernels' if context is None else context.name})"


def describe_gpu(ordinal: int = 0) -> str:
    from treadle.cuda import Context
    from treadle.cuda.compiler import describe_compiler

    with closing(Context(ordinal)) as context:
        processors, gib = context.limits.multiprocessors, context.limits.total_bytes / 2**30
        card = f"{context.name}, {context.architecture}, {processors} multiprocessors, {gib:.0f} GiB"
        return f"{card}; {describe_compiler(context.architecture)}"

"""What a solver needs from a device, and the choice of one."""

import re
from collections.abc import Mapping
from contextlib import closing
from typing import Any, Protocol

from numpy.typing import NDArray

from treadle.errors import DeviceError
from treadle.host.device import HostDevice, available_threads
from treadle.host.library import instruction_set
from treadle.tasks import Fence

ALIGNMENT = 256


class Memory(Protocol):
    @property
    def address(self) -> int: ...

    @property
    def nbytes(self) -> int: ...

    def close(self) -> None: ...


class Volume(Protocol):
    @property
    def handle(self) -> int: ...


class Queue(Protocol):
    """One solver's work, run in order. Nothing is staged while that solver has work in flight."""

    def stage(self, memory: Any, array: NDArray[Any], offset: int = 0) -> None:
        """Takes a copy of `array` for the next flush."""

    def flush(self) -> None:
        """Enqueues the staged uploads."""

    def fence(self) -> Fence:
        """Marks the end of what has been enqueued."""

    def close(self) -> None: ...


class Device(Protocol):
    name: str

    def allocate(self, nbytes: int) -> Memory: ...

    def write(self, memory: Any, array: NDArray[Any], offset: int = 0) -> None:
        """Copies at once, into memory that no work in flight uses."""

    def read(self, memory: Any, nbytes: int, offset: int = 0) -> NDArray[Any]:
        """The bytes of a finished result, without waiting for any queue. They never change afterwards."""

    def create_volume(self, samples: NDArray[Any]) -> Volume:
        """A 3-D grid of one or four floats, for kernels/physics/grid.h. Dropping it frees it."""

    def create_signal(self) -> tuple[int, NDArray[Any]]:
        """An integer that kernels write at that address, and that the host can look at for free."""

    def create_queue(self) -> Queue: ...

    def close(self) -> None: ...


def lay_out(sizes: Mapping[str, int]) -> tuple[dict[str, int], int]:
    """Aligned offsets for several arrays in one allocation, and its size."""
    offsets, end = {}, 0
    for name, size in sizes.items():
        offsets[name] = end
        end += -(-size // ALIGNMENT) * ALIGNMENT
    return offsets, end


def open_device(name: str, workers: int | None) -> Device:
    """`name` is "cpu", "cuda" or "cuda:N". A GPU that does not work raises DeviceError with the reason."""
    if name == "cpu":
        return HostDevice(workers)
    match = re.fullmatch(r"cuda(?::([0-9]{1,4}))?", name)
    if not match:
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {name!r}")
    from treadle.cuda.device import CudaDevice

    try:
        return CudaDevice(int(match[1] or 0))
    except DeviceError as error:
        raise DeviceError(f"cannot use device {name!r}: {error}") from error


def describe_cpu() -> str:
    return f"{available_threads()} threads, {instruction_set()} kernels"


def describe_gpu() -> str:
    from treadle.cuda import Context

    with closing(Context()) as context:
        limits = context.limits
        return (
            f"{context.name}, {context.architecture}, {limits.multiprocessors} multiprocessors, "
            f"{limits.total_bytes / 2**30:.0f} GiB"
        )

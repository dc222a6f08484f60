"""NumPy arrays as a kernel's arguments."""

from typing import Any, ClassVar

from numpy.typing import NDArray

from treadle.cuda.buffer import host_address


class HostArgument:
    """A NumPy array as an argument. Its class says which way it is copied."""

    _uploads: ClassVar[bool] = False
    _downloads: ClassVar[bool] = False

    def __init__(self, array: NDArray[Any]) -> None:
        host_address("array", array, writable=self._downloads)  # refuse it now, not after the kernel has run
        self._array = array


class In(HostArgument):
    """A C-contiguous array that is copied to the device before each launch, and never back."""

    _uploads = True


class Out(HostArgument):
    """One that is only copied back, after each launch. What the kernel does not write is undefined."""

    _downloads = True


class InOut(HostArgument):
    """One that is copied both ways."""

    _uploads = _downloads = True

"""NumPy arrays as kernel arguments, declared with the way that they are copied."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from treadle.cuda.buffer import host_address

if TYPE_CHECKING:
    from numpy.typing import NDArray


class HostArgument:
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

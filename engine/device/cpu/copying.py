"""Copies that the host never reads again."""

from ctypes import c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.device.cpu.library import function

LEAST_BYTES_PAST_CACHE = 1 << 16  # for fewer, the call costs more than it saves


def copy_past_cache(target: NDArray[np.uint8], array: NDArray[Any]) -> None:
    """`target` has the size of `array`, and is aligned to 16 bytes."""
    source = array.ravel().view(np.uint8)
    if len(source) < LEAST_BYTES_PAST_CACHE:
        target[:] = source
    else:
        copy = function("copy_past_cache", None, c_void_p, c_void_p, c_size_t)
        copy(target.ctypes.data, source.ctypes.data, len(source))

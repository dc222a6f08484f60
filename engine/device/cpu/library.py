"""The compiled host kernels."""

import ctypes
import functools
import os
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_choice
from treadle.base.errors import DeviceError
from treadle.kernels import SOURCE_ROOT

LEAST_BYTES_PAST_CACHE = 1 << 16  # for fewer, the call costs more than it saves
LIBRARY = SOURCE_ROOT / ("_host.dll" if sys.platform == "win32" else "_host.so")


@functools.cache
def _path() -> str:
    if not LIBRARY.exists():
        raise DeviceError("the CPU kernels are not built: install Treadle with pip")
    return str(LIBRARY)


@functools.cache
def function(name: str, result: Any, *parameters: Any, blocks: bool = False) -> Any:
    """Only a call that `blocks` lets go of the GIL, since getting it back can take milliseconds."""
    library = ctypes.CDLL(_path()) if blocks else ctypes.PyDLL(_path())
    entry = library[f"treadle_{name}"]
    entry.restype, entry.argtypes = result, parameters
    return entry


def call_with_arrays(name: str, *arguments: NDArray[Any] | int | float) -> None:
    """For the cooking of meshes, whose functions return zero if they run out of memory."""
    scalars = {int: ctypes.c_int, float: ctypes.c_double}
    types = [scalars.get(type(each), ctypes.c_void_p) for each in arguments]
    values = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in arguments]
    if not function(name, ctypes.c_int, *types, blocks=True)(*values):
        raise MemoryError("out of memory while cooking a mesh")


def copy_past_cache(target: NDArray[np.uint8], array: NDArray[Any]) -> None:
    """For a copy that the host never reads. `target` has the size of `array`, and is aligned to 16 bytes."""
    source = array.ravel().view(np.uint8)
    if len(source) < LEAST_BYTES_PAST_CACHE:
        target[:] = source
    else:
        copy = function("copy_past_cache", None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
        copy(target.ctypes.data, source.ctypes.data, len(source))


def instruction_sets() -> list[str]:
    """Those that this processor can run, the fastest first."""
    extensions = [name for name in ("avx512", "avx2") if function(f"has_{name}", ctypes.c_int)()]
    return [*extensions, "simd128", "scalar"]


def instruction_set() -> str:
    available = instruction_sets()
    return as_choice("TREADLE_CPU_KERNELS", os.environ.get("TREADLE_CPU_KERNELS") or available[0], available)


@functools.cache
def address_of(name: str) -> int | None:
    return ctypes.cast(function(name, None), ctypes.c_void_p).value

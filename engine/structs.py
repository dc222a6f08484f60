"""C structs as NumPy sees them."""

from struct import Struct, calcsize
from typing import Any

import numpy as np

POINTER = np.uint64


def struct(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


def packer(dtype: np.dtype[np.void]) -> Struct:
    """For a struct of numbers and vectors that is filled in every frame, which NumPy is slow at."""
    fields = [dtype[name] for name in dtype.names or ()]
    codes = "".join(f"{field.itemsize // field.base.itemsize}{field.base.char}" for field in fields)
    return Struct(codes + "x" * (dtype.itemsize - calcsize(codes)))


COPY_PIECE = struct(("source", POINTER), ("target", POINTER), ("bytes", np.int64))

"""C structs as NumPy sees them."""

from typing import Any

import numpy as np

POINTER = np.uint64


def struct(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


COPY_PIECE = struct(("source", POINTER), ("target", POINTER), ("bytes", np.int64))

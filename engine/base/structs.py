"""C structs as NumPy sees them."""

from collections.abc import Mapping
from struct import Struct, calcsize
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Key = TypeVar("Key")

ALIGNMENT = 256
POINTER = np.uint64
VEC3, VEC4 = np.dtype((np.float32, 3)), np.dtype((np.float32, 4))


def struct(*fields: tuple[Any, ...], alignment: int = 1) -> np.dtype[np.void]:
    plain: Any = np.dtype(list(fields), align=True)
    size = plain.itemsize + -plain.itemsize % alignment
    return np.dtype(
        {"names": plain.names, "formats": [plain[name] for name in plain.names], "itemsize": size}, align=True
    )


def each(kind: Any, names: str) -> list[tuple[str, Any]]:
    """Fields of one type."""
    return [(name, kind) for name in names.split()]


def packer(dtype: np.dtype[np.void]) -> Struct:
    """For a struct of numbers and vectors that is filled in every frame, which NumPy is slow at."""
    fields = [dtype[name] for name in dtype.names or ()]
    codes = "".join(f"{field.itemsize // field.base.itemsize}{field.base.char}" for field in fields)
    return Struct(codes + "x" * (dtype.itemsize - calcsize(codes)))


def only_fields(records: NDArray[np.void], names: str) -> NDArray[np.void]:
    """A packed copy that cannot be written to."""
    kept = np.zeros(len(records), [(name, records.dtype[name]) for name in names.split()])
    for name in names.split():
        kept[name] = records[name]
    kept.setflags(write=False)
    return kept


def lay_out(sizes: Mapping[Key, int]) -> tuple[dict[Key, int], int]:
    """Aligned offsets for several arrays in one allocation, and its size."""
    offsets, end = {}, 0
    for name, size in sizes.items():
        offsets[name] = end
        end += -(-size // ALIGNMENT) * ALIGNMENT
    return offsets, end


COPY_PIECE = struct(("source", POINTER), ("target", POINTER), ("bytes", np.int64))

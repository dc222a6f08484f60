"""C structs as NumPy sees them."""

from collections.abc import Mapping
from enum import EnumType, IntEnum
from struct import Struct, calcsize
from typing import Any, TypeVar

import numpy as np

Key = TypeVar("Key")

ALIGNMENT = 256
POINTER = np.uint64
VEC3, VEC4 = np.dtype((np.float32, 3)), np.dtype((np.float32, 4))


class _CodeType(EnumType):
    # NumPy looks for its hooks on an operand's type. It would swallow a Ctrl-C in Python 3.11's own lookup.
    __getattr__ = type.__getattribute__


class Code(IntEnum, metaclass=_CodeType):
    """An enum of the kernels'."""


def struct(*fields: tuple[str, Any, int], size: int) -> np.dtype[np.void]:
    """The dtype of a C struct of `size` bytes. Each field is a name, a format and an offset."""
    names, formats, offsets = zip(*fields, strict=True)
    # Without align=True, np.concatenate returns packed structs.
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size}, align=True)


def packer(dtype: np.dtype[np.void]) -> Struct:
    """For a struct of numbers and vectors that is filled in every frame, which NumPy is slow at."""
    fields = [dtype[name] for name in dtype.names or ()]
    codes = "".join(f"{field.itemsize // field.base.itemsize}{field.base.char}" for field in fields)
    return Struct(codes + "x" * (dtype.itemsize - calcsize(codes)))


def lay_out(sizes: Mapping[Key, int]) -> tuple[dict[Key, int], int]:
    """Aligned offsets for several arrays in one allocation, and its size."""
    offsets, end = {}, 0
    for name, size in sizes.items():
        offsets[name] = end
        end += -(-size // ALIGNMENT) * ALIGNMENT
    return offsets, end

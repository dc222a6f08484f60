"""A kernel's arguments, checked and laid out as the driver reads them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from treadle.cuda.allocation import Allocation
from treadle.cuda.buffer import Buffer
from treadle.cuda.context import Context

if TYPE_CHECKING:
    from numpy.typing import NDArray

Argument: TypeAlias = "Buffer | np.generic | NDArray[Any] | int | float"


class Parameter(NamedTuple):
    offset: int
    nbytes: int


class PackedArguments:
    """`slots[i]` is argument i, a 0-d array; `table_address` is the `void**` that points at them all."""

    def __init__(self, context: Context, parameters: Sequence[Parameter], args: Sequence[Argument]) -> None:
        if len(args) != len(parameters):
            raise TypeError(f"expected {len(parameters)} arguments, got {len(args)}")
        self._context = context
        self._buffers = {index: arg for index, arg in enumerate(args) if isinstance(arg, Buffer)}
        storage = np.zeros(sum(parameters[-1]) if parameters else 0, np.uint8)
        self.slots: list[NDArray[Any]] = []
        for index, (arg, (offset, nbytes)) in enumerate(zip(args, parameters, strict=True)):
            value = _as_value(index, arg, nbytes)
            if value.nbytes != nbytes:
                given = "a Buffer's address" if index in self._buffers else value.dtype
                raise TypeError(f"argument {index} takes {nbytes} bytes, but {given} has {value.nbytes}")
            slot: NDArray[Any] = np.ndarray((), value.dtype, storage, offset)
            slot[()] = value
            self.slots.append(slot)
        start = storage.ctypes.data
        self._table = np.array([start + parameter.offset for parameter in parameters], np.uintp)
        self.table_address = self._table.ctypes.data

    def point_at_buffers(self) -> list[Allocation]:
        """Write the buffers' addresses, which hold until one of the returned allocations closes."""
        allocations = []
        for index, buffer in self._buffers.items():
            allocation = buffer._allocation
            allocation._check_usable_in(self._context)
            self.slots[index][()] = allocation.address
            allocations.append(allocation)
        return allocations


def _as_value(index: int, arg: Argument, nbytes: int) -> np.generic | NDArray[Any]:
    if isinstance(arg, Buffer):
        return np.uint64(0)
    if isinstance(arg, np.generic | np.ndarray):
        if arg.ndim:
            raise TypeError(f"argument {index} is an array; upload it to a Buffer")
        if arg.dtype.kind not in "biufcV" or arg.dtype.hasobject or not arg.dtype.isnative:
            raise TypeError(f"argument {index} has dtype {arg.dtype}, which a kernel cannot read")
        return arg
    if isinstance(arg, int) and nbytes in (1, 2, 4, 8):
        half = 1 << (8 * nbytes - 1)
        if not -half <= arg < 2 * half:
            raise ValueError(f"argument {index} takes {nbytes} bytes, too few for {arg}")
        return np.array(arg, f"i{nbytes}" if arg < half else f"u{nbytes}")
    if isinstance(arg, float) and nbytes in (4, 8):
        if nbytes == 4 and float(np.finfo(np.float32).max) < abs(arg) < np.inf:
            raise ValueError(f"argument {index} takes 4 bytes, too few for {arg}")
        return np.array(arg, f"f{nbytes}")
    raise TypeError(f"argument {index} takes {nbytes} bytes, and cannot be a {type(arg).__name__}")

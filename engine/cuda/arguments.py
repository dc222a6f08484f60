"""A kernel's arguments, checked and laid out as the driver reads them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treadle.cuda.array import Array
from treadle.cuda.buffer import Buffer
from treadle.cuda.context import Context, Resource
from treadle.cuda.host_argument import HostArgument
from treadle.cuda.texture import MemoryObject

Argument: TypeAlias = Buffer | MemoryObject | HostArgument | np.generic | NDArray[Any] | int | float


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
        self._objects = [arg for arg in args if isinstance(arg, MemoryObject)]
        storage = np.zeros(sum(parameters[-1]) if parameters else 0, np.uint8)
        self.slots: list[NDArray[Any]] = []
        for index, (arg, (offset, nbytes)) in enumerate(zip(args, parameters, strict=True)):
            value = _as_value(index, arg, nbytes)
            if value.nbytes != nbytes:
                given = value.dtype if value is arg else f"the {type(arg).__name__}"
                raise TypeError(f"argument {index} takes {nbytes} bytes, but {given} has {value.nbytes}")
            slot: NDArray[Any] = np.ndarray((), value.dtype, storage, offset)
            slot[()] = value
            self.slots.append(slot)
        start = storage.ctypes.data
        self._table = np.array([start + parameter.offset for parameter in parameters], np.uintp)
        self.table_address = self._table.ctypes.data
        self.staged: list[tuple[HostArgument, Buffer]] = []
        for index, arg in enumerate(args):
            if isinstance(arg, HostArgument):
                self._buffers[index] = Buffer(context, arg._array.nbytes)
                self.staged.append((arg, self._buffers[index]))

    def bind(self) -> list[Resource]:
        """Write the buffers' addresses. The arguments hold until one of the returned resources closes."""
        resources: list[Resource] = []
        for index, buffer in self._buffers.items():
            allocation = buffer._allocation
            allocation._check_usable_in(self._context)
            self.slots[index][()] = allocation.address
            resources.append(allocation)
        for each in self._objects:
            each._check_usable_in(self._context)
            each._memory._check_open()
            resources += each, each._memory
        return resources


def _as_value(index: int, arg: Argument, nbytes: int) -> np.generic | NDArray[Any]:
    if isinstance(arg, Buffer | HostArgument):
        return np.uint64(0)
    if isinstance(arg, MemoryObject):
        return np.uint64(arg._handle)
    if isinstance(arg, Array):
        raise TypeError(f"argument {index} is a CUDA array; pass a Texture or a Surface of it")
    if isinstance(arg, np.generic | np.ndarray):
        if arg.ndim:
            raise TypeError(
                f"argument {index} is an array; upload it to a Buffer, or wrap it in In, Out or InOut"
            )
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

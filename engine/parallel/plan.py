"""What all plans share: scratch memory, kernels, counts, and errors that kernels report."""

import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from treadle.base.checks import as_count
from treadle.base.errors import ClosedError
from treadle.base.structs import lay_out
from treadle.cuda import Buffer, Kernel, Module, PreparedLaunch, Stream
from treadle.cuda.compiler import Source, check_compiler, package_image
from treadle.cuda.context import context_of
from treadle.cuda.foreign import Borrowed, borrow, gpu_of
from treadle.kernels import SOURCE_ROOT
from treadle.parallel.checks import MAX_ELEMENTS, check_dtype, out_of_range
from treadle.parallel.layout import FAULT, FaultKind

WARP = 32
POST_BYTES = 8
BLOCKS_PER_MULTIPROCESSOR = 8  # for kernels that loop over their input


class Count(NamedTuple):
    """The kernels' `Count`: the address of a count on the device or 0, that of the fault, and a limit."""

    on_device: int
    fault: int
    limit: int


def source_of(name: str, **defines: object) -> Source:
    options = ("--device-as-default-execution-space", *(f"-D{key}={value}" for key, value in defines.items()))
    return Source(SOURCE_ROOT / "parallel" / "cuda" / name, options)


def checked_block(block: int | None, default: int, least: int) -> int:
    block = default if block is None else as_count("block", block, least, 1024)
    if block % WARP:
        raise ValueError(f"block must be a multiple of {WARP}, not {block}")
    return block


class Plan:
    _argument_dtype: np.dtype[np.void]  # the one struct that each of its kernels takes

    def __init__(self, stream: Stream, capacity: int, block: int) -> None:
        self._context = context_of(stream)
        self._stream = stream
        self._capacity = as_count("capacity", capacity, 0, MAX_ELEMENTS)
        self._block = block
        self._launches: dict[Kernel, tuple[int, PreparedLaunch]] = {}

    def _load(self, source: Source) -> Module:
        check_compiler()
        return Module(self._context, package_image(source, self._context.architecture), source.path.name)

    def _allocate(self, cleared: Mapping[str, int], uncleared: Mapping[str, int]) -> None:
        """Allocates scratch for the named sizes, in one buffer so that a failure leaks nothing."""
        self._offsets, size = lay_out({"fault": FAULT.itemsize, **cleared, "end of cleared": 0, **uncleared})
        self._scratch = Buffer(self._context, size)
        self._scratch.fill(0, self._stream, nbytes=self._offsets["end of cleared"])

    def _address(self, name: str) -> int:
        return self._scratch.address + self._offsets[name]

    def _clear(self, name: str, nbytes: int) -> None:
        self._scratch.fill(0, self._stream, self._offsets[name], nbytes)

    def _borrow(
        self, name: str, array: object, dtype: DTypeLike, row: tuple[int, ...] = (), writable: bool = False
    ) -> Borrowed:
        """A Buffer has no type of its own, so it is taken as rows of `dtype`."""
        if self._scratch.closed:
            raise ClosedError("the plan is closed")
        if not isinstance(array, Buffer):
            return borrow(name, array, self._stream, writable)
        if writable and array._read_only:
            raise ValueError(f"{name} is read-only")
        array._allocation._check_usable_in(self._context)
        self._stream._keep_if_capturing(array._allocation)
        length = array.nbytes // np.dtype((dtype, row)).itemsize
        return Borrowed(array.address, (length, *row), np.dtype(dtype), array)

    def _count(self, count: object, **lengths: int) -> Count:
        """`lengths` are those of the arrays, by name. No count means the whole of the first."""
        fault = self._address("fault")
        if isinstance(count, Buffer) or gpu_of(count) is not None:
            word = self._borrow("count", count, np.uint32)
            check_dtype("count", word.dtype, [np.uint32, np.int32])
            if word.nbytes != word.dtype.itemsize:
                raise ValueError(f"count must be one number, not an array of shape {word.shape}")
            return Count(word.address, fault, min(self._capacity, *lengths.values()))
        if count is None:
            count = next(iter(lengths.values()))
        if isinstance(count, numbers.Integral) and int(count) > self._capacity:
            raise ValueError(f"count is {int(count):,}, past the plan's capacity of {self._capacity:,}")
        number = as_count("count", count, 0, self._capacity)
        for name, length in lengths.items():
            if number > length:
                raise ValueError(f"count is {number:,}, but {name} has only {length:,} elements")
        return Count(0, fault, number)

    def _looping_blocks(self, threads: int) -> int:
        most = BLOCKS_PER_MULTIPROCESSOR * self._context.limits.multiprocessors
        return max(1, min(-(-threads // self._block), most))

    def _launch(self, kernel: Kernel, blocks: int, fields: tuple[Any, ...], shared_bytes: int = 0) -> None:
        prepared_blocks, launch = self._launches.get(kernel, (0, None))
        if launch is None or prepared_blocks != blocks:
            argument = np.zeros((), self._argument_dtype)
            launch = kernel.prepare(
                self._stream, argument, blocks=blocks, block=self._block, shared_bytes=shared_bytes
            )
            self._launches[kernel] = blocks, launch
        launch.argument(0)[()] = fields
        launch()
        self._stream._keep_if_capturing(self._scratch._allocation)

    def wait(self) -> None:
        """Waits for the stream. Raises if a call since the last wait was refused on the device."""
        fault = np.zeros((), FAULT)
        self._scratch.download(fault, self._stream, self._offsets["fault"])
        kind, limit, value = fault.item()
        if kind == FaultKind.NO_FAULT:
            return
        self._clear("fault", FAULT.itemsize)
        if kind == FaultKind.COUNT_TOO_LARGE:
            allowed = f"the plan's capacity and the arrays allow 0 to {limit:,}"
            raise ValueError(f"count was {value:,}, but {allowed}")
        raise out_of_range(value, limit)

    def close(self) -> None:
        """Frees the scratch memory, once the work in flight is done."""
        self._scratch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

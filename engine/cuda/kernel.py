"""A function on the device: what it needs, and how to launch it."""

import math
from dataclasses import dataclass
from typing import Any

from treadle.base.errors import ClosedError
from treadle.cuda.arguments import Argument, PackedArguments, Parameter
from treadle.cuda.checks import Extent, whole_number
from treadle.cuda.context import Resource, Stream, stream_handle
from treadle.cuda.driver import cu
from treadle.cuda.errors import DriverError
from treadle.cuda.launch import CopyingLaunch, PreparedLaunch, with_call_site
from treadle.cuda.shape import LaunchConfig, block_shape, grid_shape

_SHARED_BYTES_WITHOUT_OPT_IN = 48 << 10


@dataclass(frozen=True, slots=True)
class KernelAttributes:
    """What a compiled kernel needs of the device."""

    registers: int  # per thread
    static_shared_bytes: int
    local_bytes: int  # per thread: spills and arrays that did not fit in registers
    max_threads_per_block: int


class Kernel:
    """Made by `Module.kernel`."""

    def __init__(self, module: Resource, module_name: str, name: str, function: Any) -> None:
        self.name = name
        self._module, self._module_name = module, module_name
        self._context = module.context
        self._function = function
        self._parameters = self._read_parameters()
        self.attributes = KernelAttributes(
            registers=self._read_attribute("NUM_REGS"),
            static_shared_bytes=self._read_attribute("SHARED_SIZE_BYTES"),
            local_bytes=self._read_attribute("LOCAL_SIZE_BYTES"),
            max_threads_per_block=self._read_attribute("MAX_THREADS_PER_BLOCK"),
        )
        limits = self._context.limits
        self._max_shared_bytes = limits.shared_bytes_per_block - self.attributes.static_shared_bytes

    def blocks_per_multiprocessor(self, block: int, shared_bytes: int = 0) -> int:
        """How many blocks of `block` threads fit on a multiprocessor at once; 0 if not even one does."""
        self._module._check_open()
        block, shared_bytes = whole_number("block", block, 1), whole_number("shared_bytes", shared_bytes)
        if block > self.attributes.max_threads_per_block or shared_bytes > self._max_shared_bytes:
            return 0
        self._allow_shared_bytes(shared_bytes)
        occupancy = cu.cuOccupancyMaxActiveBlocksPerMultiprocessor
        return int(self._context._call(occupancy, self._function, block, shared_bytes))

    def launch(
        self,
        stream: Stream,
        *args: Argument,
        threads: Extent | None = None,
        blocks: Extent | None = None,
        block: Extent | None = None,
        shared_bytes: int = 0,
        cooperative: bool = False,
    ) -> None:
        """Enqueue the kernel over at least `threads` threads, or over `blocks` blocks. Zero does nothing.

        The driver knows a parameter's size but not its type: a Python int is packed as an integer of that
        size and a float as a float, so pass 1.0, not 1, to a `float`.
        """
        self.prepare(
            stream,
            *args,
            threads=threads,
            blocks=blocks,
            block=block,
            shared_bytes=shared_bytes,
            cooperative=cooperative,
        )()

    def prepare(
        self,
        stream: Stream,
        *args: Argument,
        threads: Extent | None = None,
        blocks: Extent | None = None,
        block: Extent | None = None,
        shared_bytes: int = 0,
        cooperative: bool = False,
    ) -> PreparedLaunch:
        """Check and pack what `launch` takes, without launching."""
        try:
            self._module._check_open()
            stream_handle(stream, self._context)
            block = block_shape(block, self.attributes.max_threads_per_block, self._context.limits)
            grid = grid_shape(threads, blocks, block, self._context.limits)
            shared_bytes = whole_number("shared_bytes", shared_bytes)
            self._allow_shared_bytes(shared_bytes)
            if cooperative:
                self._check_all_resident(math.prod(grid), math.prod(block), shared_bytes)
            config = LaunchConfig(grid, block, shared_bytes, cooperative)
            arguments = PackedArguments(self._context, self._parameters, args)
            launch = CopyingLaunch if arguments.staged else PreparedLaunch
            return launch(self.name, self._module, self._function, stream, arguments, config)
        except (TypeError, ValueError, ClosedError, DriverError) as error:
            raise with_call_site(error, self.name) from None

    def __repr__(self) -> str:
        return f"<Kernel {self.name} of {self._module_name}>"

    def _read_attribute(self, name: str) -> int:
        attribute = getattr(cu.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")
        return int(self._context._call(cu.cuFuncGetAttribute, attribute, self._function))

    def _read_parameters(self) -> list[Parameter]:
        # A CUDA 13.0 driver tells the count only by refusing the index after the last.
        parameters: list[Parameter] = []
        while True:
            try:
                offset, nbytes = self._context._call(cu.cuFuncGetParamInfo, self._function, len(parameters))
            except DriverError as error:
                if error.code == "CUDA_ERROR_INVALID_VALUE":
                    return parameters
                raise
            parameters.append(Parameter(offset, nbytes))

    def _allow_shared_bytes(self, shared_bytes: int) -> None:
        if shared_bytes > self._max_shared_bytes:
            raise ValueError(f"shared_bytes is {shared_bytes}, but only {self._max_shared_bytes} fit")
        if shared_bytes + self.attributes.static_shared_bytes > _SHARED_BYTES_WITHOUT_OPT_IN:
            # Always the maximum, so that a smaller request never undoes a prepared larger one.
            attribute = cu.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
            self._context._call(cu.cuFuncSetAttribute, self._function, attribute, self._max_shared_bytes)

    def _check_all_resident(self, blocks: int, block: int, shared_bytes: int) -> None:
        limits = self._context.limits
        if not limits.cooperative_launch:
            raise ValueError(f"{self._context.name} cannot launch cooperatively")
        resident = self.blocks_per_multiprocessor(block, shared_bytes) * limits.multiprocessors
        if blocks > resident:
            raise ValueError(f"a cooperative grid can have {resident} such blocks, not {blocks}")

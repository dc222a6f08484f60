"""Programs on the CPU. A frame's is handed to the pool in one call."""

from contextlib import AbstractContextManager, nullcontext
from ctypes import c_char_p
from struct import Struct
from typing import Any

import numpy as np

from treadle.base.layout import TRANSFER_STAGE
from treadle.device.cpu.library import address_of, function, instruction_set
from treadle.device.cpu.pool import Order, Pool
from treadle.device.interface import Program, Team

RECORDED = Struct("Piiii")  # as pool.cpp reads it
EMPTY_LAUNCH = RECORDED.pack(0, 0, False, TRANSFER_STAGE, 0)


class HostProgram:
    stage = TRANSFER_STAGE

    def __init__(self, pool: Pool, order: Order) -> None:
        self._pool, self._order, self._launches, self._count = pool, order, b"", 0

    def launch(self, kernel: str, team: Team, *arguments: Any) -> None:
        """The kernel takes one struct of all its arguments, whose sizes are multiples of 8."""
        own = b"".join(each.tobytes() for each in arguments if not isinstance(each, np.dtype))
        self._launches += (
            RECORDED.pack(address_of(kernel), team.members, team.is_cooperative, self.stage, len(own)) + own
        )
        self._count += 1

    def replay(self, block: bytes) -> None:
        self._pool.submit(self._order, self._launches, self._count, block)


class InlineProgram:
    """It runs on the calling thread, so that it waits for no frame. Its kernels take the input alone."""

    stage = TRANSFER_STAGE

    def __init__(self) -> None:
        self._kernels: list[Any] = []

    def launch(self, kernel: str, team: Team, *arguments: Any) -> None:
        self._kernels.append(function(kernel, None, c_char_p))

    def replay(self, block: bytes) -> None:
        for kernel in self._kernels:
            kernel(block)


class HostKernels:
    backend = "cpu"

    def __init__(self, pool: Pool) -> None:
        self._pool, self.processors, self.instruction_set = pool, max(1, pool.threads), instruction_set()

    def record(self, queue: Any = None) -> AbstractContextManager[Program]:
        return nullcontext(InlineProgram() if queue is None else HostProgram(self._pool, queue.order))

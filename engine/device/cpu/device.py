"""The CPU behind the device interface."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import read_only
from treadle.base.errors import DeviceError
from treadle.device.cpu.pool import Pool, PoolFence
from treadle.device.cpu.program import EMPTY_LAUNCH, HostKernels, HostProgram
from treadle.device.interface import Team

CACHE_LINE = 64
LEAST_BYTES_TO_VIEW = 1 << 14  # fewer are copied twice in less time than NumPy takes to view them


def available_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class HostMemory:
    bytes = NO_BYTES = np.empty(0, np.uint8)

    def __init__(self, pool: Pool, nbytes: int) -> None:
        self._pool = pool
        try:
            # NumPy does not align for SIMD.
            block = np.empty(nbytes + CACHE_LINE, np.uint8)
        except MemoryError:
            raise DeviceError(f"out of memory: cannot allocate {nbytes:,} bytes") from None
        self.bytes = block[-block.ctypes.data % CACHE_LINE :][:nbytes]
        self.address: int = self.bytes.ctypes.data
        self.handle = self.address
        self.nbytes = nbytes

    def write(self, array: NDArray[Any], offset: int) -> None:
        if (nbytes := array.nbytes) < LEAST_BYTES_TO_VIEW:
            self.bytes.data[offset : offset + nbytes] = array.tobytes()
        else:
            self.bytes[offset : offset + nbytes] = array.reshape(-1).view(np.uint8)

    def close(self) -> None:
        # The threads hold only its address, even when a world is dropped in mid-frame.
        if self.bytes.size:
            self._pool.keep_while_busy(self.bytes)
            self.bytes = self.NO_BYTES

    __del__ = close


class HostQueue:
    reads_ahead = False

    def __init__(self, pool: Pool, name: str) -> None:
        self.pool, self.order, self._lane = pool, pool.create_order(), f"cpu {name}"
        self._first, self._ledger, self._is_timed = 0, pool.create_ledger(), False
        self._waited_at = 0  # its last launch, as it was last told to wait

    def time_stages(self, is_on: bool) -> None:
        self._is_timed, self.order.ledger = is_on, None

    def ledger(self) -> NDArray[Any]:
        return self._ledger

    def start_again(self) -> None:
        if self._is_timed:
            self.finish()
            self._ledger["counts"], self.order.ledger = 0, self._ledger.ctypes.data

    def stage(self, memory: HostMemory, array: NDArray[Any], offset: int = 0) -> None:
        memory.write(array, offset)

    def start(self) -> None:
        self.pool.let_go_if_idle()
        self.order.last_seconds, self.order.seconds = self.order.seconds, 0.0
        self._first = self.pool.last_ticket() + 1
        if self._is_timed:
            self._ledger[()], self.order.ledger = 0, self._ledger.ctypes.data

    def fence(self) -> PoolFence:
        # On one thread, a span that began before another queue's launches would include their time.
        first = max(self._first, self.pool.last_timed_ticket + 1)
        fence = PoolFence(self.pool, self._lane, first)
        self.pool.last_timed_ticket = fence.ticket
        self.close_ledger()
        return fence

    def close_ledger(self) -> None:
        if self._is_timed:
            self.order.ledger = None

    def read_ahead(self, side: int, parts: object) -> dict[Any, Any]:
        return {}

    def mark(self) -> int:
        return int(self.order.last)

    def wait(self, mark: int) -> None:
        """A launch waits for one mark, so an empty launch takes an earlier one that none has taken."""
        if self._waited_at == self.order.last and not self.pool.reached(self.order.awaited):
            self.pool.submit(self.order, EMPTY_LAUNCH, 1, b"")
        self.order.awaited, self._waited_at = mark, self.order.last

    def finish(self) -> None:
        PoolFence(self.pool).synchronize()

    def copy(self, pieces: int, count: int) -> PoolFence:
        program = HostProgram(self.pool, self.order)
        program.launch("copy_pieces", Team(count), np.uint64(pieces))
        program.replay(b"")
        return PoolFence(self.pool)

    def wait_for_consumers(self) -> None:
        """On the host, they have finished by the time that they return."""

    def borrow(self, name: str, array: object) -> None:
        """The host cannot reach an array on a GPU."""

    def hold_back_default_stream(self) -> None:
        """Nothing was borrowed."""

    def close(self) -> None:
        self.finish()


class HostDevice:
    name = "cpu"
    can_be_lost = False

    def __init__(self, workers: int | None) -> None:
        self._signals: list[HostMemory] = []
        cores = available_threads()
        self.pool = Pool(cores if workers is None else workers, max(1, cores - 1))
        self.caller = self.pool.caller

    def prepare_kernels(self) -> None:
        """They were loaded with the pool."""

    def prepare_timing(self) -> None:
        """The same kernels take laps."""

    def load_kernels(self, solver: str, **unused: object) -> HostKernels:
        return HostKernels(self.pool)

    def allocate(self, nbytes: int) -> HostMemory:
        return HostMemory(self.pool, nbytes)

    def write(self, memory: HostMemory, array: NDArray[Any], offset: int = 0) -> None:
        memory.write(array, offset)

    def read(self, memory: HostMemory, nbytes: int, offset: int = 0, lasting: bool = False) -> NDArray[Any]:
        return memory.bytes[offset : offset + nbytes].copy()

    def copy(
        self, memory: HostMemory, source: HostMemory, nbytes: int, offset: int, source_offset: int
    ) -> None:
        memory.write(source.bytes[source_offset : source_offset + nbytes], offset)

    def prepare_fetch(self, nbytes: int) -> None:
        """Ordinary memory needs nothing."""

    def fetch(self, memory: HostMemory, after: PoolFence) -> NDArray[Any]:
        after.synchronize()
        return self.read(memory, memory.nbytes)

    def export(self, memory: HostMemory, offset: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
        return read_only(np.ndarray(shape, np.float32, memory.bytes, offset))

    def produce(self, nbytes: int, fill: Callable[[int], object]) -> NDArray[Any]:
        result = np.empty(nbytes, np.uint8)
        fill(result.ctypes.data)
        return result

    def create_volume(self, samples: NDArray[Any]) -> HostMemory:
        memory = self.allocate(samples.nbytes)
        memory.write(samples, 0)
        return memory

    def create_signal(self, count: int = 1) -> tuple[int, NDArray[Any]]:
        self._signals.append(self.allocate(4 * count))
        self.write(self._signals[-1], np.zeros(count, np.int32))
        return self._signals[-1].address, self._signals[-1].bytes.view(np.int32)

    def create_queue(self, name: str) -> HostQueue:
        return HostQueue(self.pool, name)

    def close(self) -> None:
        self.pool.close()

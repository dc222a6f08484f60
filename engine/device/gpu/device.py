"""The GPU behind the device interface."""

import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from treadle.cuda import Array, Buffer, Context, DeviceArray, Event, Module, PreparedLaunch, Stream, Texture
from treadle.cuda.compiler import compiler_version
from treadle.cuda.device_array import ExportedArray
from treadle.cuda.driver import find_device
from treadle.cuda.foreign import Borrowed, borrow
from treadle.cuda.ordering import LEGACY_STREAM, order_by_event
from treadle.cuda.stopwatch import Lap, Stopwatch
from treadle.device.cpu.library import copy_past_cache
from treadle.device.gpu.pinned import EarlyReads, PinnedReads, StagingBuffer
from treadle.device.gpu.program import CudaKernels
from treadle.device.interface import EarlyRead, Key, Span
from treadle.kernels import SOURCE_ROOT

STAGING_ALIGNMENT = 16
FETCH_PIECE_BYTES = 1 << 25  # each piece takes the GIL from the game several times
COPY_SOURCE, COPY_BLOCK = SOURCE_ROOT / "core" / "cuda" / "copy.cu", 512


class CudaQueue:
    """A solver's stream, with pinned staging memory for its uploads."""

    def __init__(self, device: "CudaDevice", name: str) -> None:
        context = device.context
        self._transfers = device.transfers
        self.stream = context.solver_stream()
        self._stopwatch = Stopwatch(self.stream, name)
        self._copy = device.copy_kernel
        self._early_reads = EarlyReads(context, device.reads)
        self._copying: tuple[int, PreparedLaunch] | None = None
        self._copied, self._ordering, self._mark = (Event(context) for _ in range(3))
        self._staging = StagingBuffer(context)
        self._staging.reserve(STAGING_ALIGNMENT)  # now, rather than in the frame of a first small change
        self._used = 0
        self._pending: list[tuple[Buffer, NDArray[np.uint8], int]] = []

    def stage(self, memory: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        if not array.nbytes:
            return
        end = self._used + array.nbytes
        staged = self._staging.reserve(end)[self._used : end]
        copy_past_cache(staged, array)
        self._used = end + -end % STAGING_ALIGNMENT
        self._pending.append((memory, staged, offset))

    def _flush(self) -> None:
        for memory, staged, offset in self._pending:
            if not memory.closed:  # its cloth was removed after a frame that failed
                memory.upload(staged, self.stream, offset)
        self._pending, self._used = [], 0

    def start(self) -> None:
        self._stopwatch.start()
        if self._pending:
            self._flush()

    def fence(self) -> Lap:
        return self._stopwatch.stop()

    def read_ahead(self, side: int, parts: Mapping[Key, Span]) -> dict[Key, EarlyRead]:
        return self._early_reads.start(side, self._stopwatch._last_end(), parts)

    def mark(self) -> Event:
        self._mark.record(self.stream)
        return self._mark

    def wait(self, mark: Event) -> None:
        self.stream.wait(mark)

    def finish(self) -> None:
        self._flush()
        self.stream.synchronize()

    def copy(self, pieces: int, count: int) -> Event:
        if self._copying is None or self._copying[0] != count:
            launch = self._copy.prepare(self.stream, np.uint64(0), blocks=count, block=COPY_BLOCK)
            self._copying = count, launch
        launch = self._copying[1]
        launch.argument(0)[()] = pieces
        launch()
        self._copied.record(self.stream)
        return self._copied

    def wait_for_consumers(self) -> None:
        """Waits for the default stream only: a consumer's other streams may have been destroyed."""
        for stream in (LEGACY_STREAM, self._transfers.handle):
            order_by_event(self._ordering, stream, self.stream.handle)

    def borrow(self, name: str, array: object) -> Borrowed:
        return borrow(name, array, self.stream)

    def hold_back_default_stream(self) -> None:
        """Makes later work on the default stream wait for this queue's work so far."""
        order_by_event(self._ordering, self.stream.handle, LEGACY_STREAM)

    def close(self) -> None:
        self._pending = []
        self.stream.close()
        self._staging.clear()
        self._early_reads.close()


class ExportOwner:
    """Referenced by every export. A closed device closes its context when the last export is dropped."""


class CudaDevice:
    can_be_lost = True

    def __init__(self, ordinal: int) -> None:
        self.name = f"cuda:{ordinal}"
        find_device(ordinal)
        with ThreadPoolExecutor(1) as pool:  # each takes a tenth of a second
            pool.submit(compiler_version)
            self.context = Context(ordinal)
        self.transfers = Stream(self.context)  # its own, so that reading never waits for a frame
        self._fetch_stream, self._fetch_lock = Stream(self.context), Lock()
        self._fetch_staging = StagingBuffer(self.context, FETCH_PIECE_BYTES)
        self._export_owner = ExportOwner()
        self.reads = PinnedReads(self.context)
        # Now, since solvers load theirs on first use: a GPU that NVRTC cannot serve has to fail here.
        self.copy_kernel = Module.compile(self.context, COPY_SOURCE).kernel("copy_pieces")

    def load_kernels(self, solver: str, sort_keys: DTypeLike, scans: bool = False) -> CudaKernels:
        return CudaKernels(self.transfers, solver, sort_keys, scans)

    def allocate(self, nbytes: int) -> Buffer:
        return Buffer(self.context, nbytes)

    def write(self, memory: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        memory.upload(array, self.transfers, offset)
        self.transfers.synchronize()

    def read(self, memory: Buffer, nbytes: int, offset: int = 0, lasting: bool = False) -> NDArray[Any]:
        pinned = None if lasting else self.reads.take(nbytes)
        data = np.empty(nbytes, np.uint8) if pinned is None else pinned
        memory.download(data, self.transfers, offset)
        self.transfers.synchronize()
        return data

    def copy(self, memory: Buffer, source: Buffer, nbytes: int, offset: int, source_offset: int) -> None:
        memory.copy_from(source, self.transfers, offset, source_offset, nbytes)
        self.transfers.synchronize()

    def prepare_fetch(self, nbytes: int) -> None:
        self._fetch_staging.reserve(nbytes)

    def fetch(self, memory: Buffer, after: Event) -> NDArray[Any]:
        """Through pinned memory: a direct copy would block calls on the default stream while it runs."""
        after.synchronize()
        data = np.empty(memory.nbytes, np.uint8)
        with self._fetch_lock:
            for start in range(0, len(data), FETCH_PIECE_BYTES):
                part = data[start : start + FETCH_PIECE_BYTES]
                piece = self._fetch_staging.reserve(len(part))[: len(part)]
                memory.download(piece, self._fetch_stream, start)
                self._fetch_stream.synchronize()
                part[:] = piece
        return data

    def export(self, memory: Buffer, offset: int, shape: tuple[int, ...]) -> DeviceArray:
        return ExportedArray(self.transfers, shape, np.dtype(np.float32), memory, offset, self._export_owner)

    def produce(self, nbytes: int, fill: Callable[[int], object]) -> NDArray[Any]:
        """The bytes that `fill(address)` has a kernel write on `transfers`: straight to the host, if many."""
        pinned = self.reads.take(nbytes)
        if pinned is None:
            with self.allocate(nbytes) as buffer:
                fill(buffer.address)
                return self.read(buffer, nbytes)
        fill(pinned.ctypes.data)
        self.transfers.synchronize()
        return pinned

    def create_volume(self, samples: NDArray[Any]) -> Texture:
        channels = 1 if samples.ndim == 3 else samples.shape[3]
        array = Array(self.context, samples.shape[:3], np.float32, channels)
        array.upload(samples, self.transfers)
        self.transfers.synchronize()
        return Texture(array)

    def create_signal(self, count: int = 1) -> tuple[int, NDArray[Any]]:
        buffer = Buffer(self.context, 4 * count, "mapped")
        signal = buffer.view(np.int32)
        signal[:] = 0
        return buffer.address, signal

    def create_queue(self, name: str) -> CudaQueue:
        return CudaQueue(self, name)

    def close(self) -> None:
        self.reads.clear()
        self._fetch_staging.clear()
        weakref.finalize(self._export_owner, self.context.close).atexit = False
        self._export_owner = ExportOwner()

"""The GPU behind the device interface."""

import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cuda import Array, Buffer, Context, DeviceArray, Event, Module, Stream, Texture
from treadle.cuda.compiler import compiler_version
from treadle.cuda.device_array import ExportedArray
from treadle.cuda.driver import call, cu, find_device
from treadle.cuda.foreign import Borrowed, borrow
from treadle.cuda.ordering import LEGACY_STREAM, order_by_event
from treadle.cuda.stopwatch import Lap, Stopwatch
from treadle.device.gpu.copies import Copier
from treadle.device.gpu.early_reads import EarlyReads
from treadle.device.gpu.pinned import ALIGNMENT, LEAST_PINNED_READ_BYTES, PinnedReads, StagingBuffer
from treadle.device.gpu.program import CudaKernels, load_kernels
from treadle.device.gpu.sources import COPY_SOURCE
from treadle.device.gpu.timing import CudaTimer, TimedKernels
from treadle.device.gpu.uploads import Uploads
from treadle.device.interface import Caller, EarlyRead, Key, Span
from treadle.tasks.interrupts import SafeLock

FETCH_PIECE_BYTES = 1 << 25  # each piece takes the GIL from the game several times


class CudaQueue:
    """A solver's stream."""

    reads_ahead = True

    def __init__(self, device: "CudaDevice", name: str) -> None:
        context = device.context
        self._transfers, self._timed_kernels = device.transfers, device.timed_kernels
        self._kept_timer: CudaTimer | None = None  # programs keep launches that write its ledger
        self._wanted_timer: CudaTimer | None = None
        self.timer: CudaTimer | None = None  # from the start of a timed frame to its fence
        self.stream = context.solver_stream()
        self._stopwatch = Stopwatch(self.stream, name)
        self._copier = Copier(device.copy_kernel, self.stream)
        self._uploads = Uploads(self.stream, self._copier)
        self._early_reads = EarlyReads(context, device.reads, self._copier)
        self._copied, self._ordering, self._mark = (Event(context) for _ in range(3))

    def stage(self, memory: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        self._uploads.stage(memory, array, offset)

    def time_stages(self, is_on: bool) -> None:
        if is_on and self._kept_timer is None:
            self._kept_timer = CudaTimer(self._timed_kernels(), self.stream)
        self.timer, self._wanted_timer = None, self._kept_timer if is_on else None

    def ledger(self) -> NDArray[Any]:
        assert self._kept_timer is not None
        return self._kept_timer.read()

    def start(self) -> None:
        if timer := self._wanted_timer:
            self.timer = timer
            timer.open()
        self._stopwatch.start()
        if self._uploads.pending:
            self._uploads.send()
            if timer:
                timer.note_transfer()

    def start_again(self) -> None:
        if timer := self._wanted_timer:
            self.timer = timer
            timer.reopen()

    def close_ledger(self) -> None:
        if timer := self.timer:
            self.timer = None
            timer.close()

    def fence(self) -> Lap:
        self.close_ledger()
        lap = self._stopwatch.stop()
        if self._early_reads.downloads:
            self._early_reads.download(lap._end)
        return lap

    def read_ahead(self, side: int, parts: Mapping[Key, Span]) -> dict[Key, EarlyRead]:
        reads = self._early_reads.start(side, parts)
        if self.timer and reads:
            self.timer.note_transfer()
        return reads

    def mark(self) -> Event:
        self._mark.record(self.stream)
        return self._mark

    def wait(self, mark: Event) -> None:
        self.stream.wait(mark)

    def finish(self) -> None:
        self._early_reads.downloads = []
        self._uploads.send_in_order()
        self.stream.synchronize()

    def copy(self, pieces: int, count: int) -> Event:
        self._copier.copy(pieces, count)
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
        self.stream.close()
        self._uploads.close()
        self._early_reads.close()


class ExportOwner:
    """Referenced by every export. A closed device closes its context when the last export is dropped."""


class CudaDevice:
    can_be_lost = True

    def __init__(self, ordinal: int) -> None:
        self.name, self.caller = f"cuda:{ordinal}", Caller()
        find_device(ordinal)
        with ThreadPoolExecutor(1) as pool:  # each takes a tenth of a second
            pool.submit(compiler_version)
            self.context = Context(ordinal)
        self.transfers = Stream(self.context)  # its own, so that reading never waits for a frame
        self._fetch_stream, self._fetch_lock = Stream(self.context), Lock()
        self._fetch_staging = StagingBuffer(self.context, FETCH_PIECE_BYTES)
        self._export_owner = ExportOwner()
        self.reads = PinnedReads(self.context)
        self._small_reads, self._small_reads_lock = StagingBuffer(self.context), SafeLock()
        self._small_reads.reserve(ALIGNMENT)
        self._kernels: dict[str, CudaKernels] = {}
        self.timed_kernels = cache(partial(TimedKernels, self.context))
        self.copy_kernel = Module.compile(self.context, *COPY_SOURCE).kernel("copy_pieces")

    def prepare_kernels(self) -> None:
        self._kernels = load_kernels(self.transfers)

    def prepare_timing(self) -> None:
        self.timed_kernels()

    def load_kernels(self, solver: str, **unused: object) -> CudaKernels:
        return self._kernels[solver]

    def allocate(self, nbytes: int) -> Buffer:
        return Buffer(self.context, nbytes)

    def write(self, memory: Buffer, array: NDArray[Any], offset: int = 0) -> None:
        memory.upload(array, self.transfers, offset)
        self.transfers.synchronize()

    def read(self, memory: Buffer, nbytes: int, offset: int = 0, lasting: bool = False) -> NDArray[Any]:
        if 0 < nbytes < LEAST_PINNED_READ_BYTES:
            return self.produce(nbytes, partial(self._download, memory._address_of(offset, nbytes), nbytes))
        pinned = None if lasting else self.reads.take(nbytes)
        data = np.empty(nbytes, np.uint8) if pinned is None else pinned
        memory.download(data, self.transfers, offset)
        self.transfers.synchronize()
        return data

    def _download(self, source: int, nbytes: int, target: int) -> None:
        self.context._primary.run(call, cu.cuMemcpyDtoHAsync, target, source, nbytes, self.transfers._handle)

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
                piece = self._fetch_staging.reserve(len(part)).array[: len(part)]
                memory.download(piece, self._fetch_stream, start)
                self._fetch_stream.synchronize()
                part[:] = piece
        return data

    def export(self, memory: Buffer, offset: int, shape: tuple[int, ...]) -> DeviceArray:
        return ExportedArray(self.transfers, shape, np.dtype(np.float32), memory, offset, self._export_owner)

    def produce(self, nbytes: int, fill: Callable[[int], object]) -> NDArray[Any]:
        """The bytes that `fill(address)` has written on `transfers`, which go straight to the host."""
        if nbytes < LEAST_PINNED_READ_BYTES:
            with self._small_reads_lock:
                room = self._small_reads.reserve(nbytes)
                fill(room.address)
                self.transfers.synchronize()
                return room.array[:nbytes].copy()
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
        self._small_reads.clear()
        self._fetch_staging.clear()
        weakref.finalize(self._export_owner, self.context.close).atexit = False
        self._export_owner = ExportOwner()

"""A recent copy of a solver's results in ordinary memory, for when its device is lost."""

import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.errors import DeviceError
from treadle.base.layout import COPY_PIECE
from treadle.base.structs import lay_out
from treadle.device.interface import Device, Memory, Queue
from treadle.tasks.waiter import Waiter

PIECE_BYTES = 1 << 16  # the work of one block
CLOCK_SLACK = 1e-9  # so that sixty sixtieths make a second

Region = tuple[int, int]  # address and size, both multiples of 16


@dataclass(frozen=True)
class Checkpoint:
    frames: int  # how many had finished
    parts: Mapping[Any, NDArray[np.uint8]]


@dataclass
class Schedule:
    """Shared by a world's solvers: when one takes a checkpoint, so do the others."""

    interval: float
    round: int = 0


class Fetch:
    """For one waiter. Not a Future, whose locks Ctrl-C can leave held for good."""

    def __init__(self, fetch: Callable[[], Checkpoint]) -> None:
        self._fetch: Callable[[], Checkpoint] | None = fetch
        self._result: Checkpoint | None = None
        self._under_way = Lock()
        self._under_way.acquire()

    def __call__(self) -> None:
        assert self._fetch is not None
        try:
            with suppress(DeviceError, MemoryError):  # if the device is at fault, the frames will say so
                self._result = self._fetch()
        finally:
            self._fetch = None
            self._under_way.release()

    @property
    def is_done(self) -> bool:
        return self._fetch is None

    def result(self) -> Checkpoint | None:
        if not self.is_done:
            self._under_way.acquire()
        return self._result


def cut_into_pieces(sources: list[list[int]], targets: list[int], sizes: list[int]) -> NDArray[np.void]:
    """A row of pieces for each row of `sources`. In NumPy, since a frame waits for thousands of them."""
    counts = -(-np.array(sizes) // PIECE_BYTES)
    parts = np.repeat(np.arange(len(sizes)), counts)
    starts = (np.arange(len(parts)) - (np.cumsum(counts) - counts)[parts]) * PIECE_BYTES
    pieces = np.empty((len(sources), len(parts)), COPY_PIECE)
    pieces["source"] = np.take(sources, parts, axis=1) + starts
    pieces["target"] = np.take(targets, parts) + starts
    pieces["bytes"] = np.minimum(np.take(sizes, parts) - starts, PIECE_BYTES)
    return pieces


class Checkpoints:
    """A frame only pays for one launch, which sets the bytes aside on the device. A thread fetches them."""

    def __init__(self, device: Device, queue: Queue, schedule: Schedule) -> None:
        self._device, self._queue = device, queue
        self._schedule, self._round = schedule, schedule.round
        self._interval = schedule.interval if device.can_be_lost else np.inf
        self._age = 0.0
        self._fetcher = Waiter("checkpoints")
        weakref.finalize(self, self._fetcher.stop).atexit = False
        if self._interval < np.inf:
            self._fetcher.submit(lambda: None)  # starts its thread now, rather than in a frame
        self._fetching: Fetch | None = None
        self._latest = Checkpoint(0, {})
        self._plan: tuple[Memory, Memory, dict[Any, slice], int] | None = None

    def is_due(self, dt: float) -> bool:
        """Call it at the end of each frame. Unless every frame is wanted, a slow fetch is not waited for."""
        self._age += dt
        if self._age + CLOCK_SLACK < self._interval and self._round == self._schedule.round:
            return False
        return self._interval <= dt or self._fetching is None or self._fetching.is_done

    def expect(self, nbytes: int) -> None:
        """Call it when the results change size, which is a slow frame anyway."""
        if self._interval < np.inf:
            self._device.prepare_fetch(nbytes)

    def _make_plan(self, regions: Mapping[Any, tuple[Region, Region]]) -> None:
        """Each part has a region for even frames and one for odd."""
        sizes = {key: even[1] for key, (even, _) in regions.items()}
        offsets, total = lay_out(sizes)
        aside = self._device.allocate(total)
        sources = [[sides[side][0] for sides in regions.values()] for side in range(2)]
        pieces = cut_into_pieces(sources, [*offsets.values()], [*sizes.values()])
        pieces["target"] += aside.address
        table = self._device.allocate(pieces.nbytes)
        self._device.write(table, pieces)
        parts = {key: slice(offset, offset + sizes[key]) for key, offset in offsets.items()}
        self._plan = aside, table, parts, pieces.shape[1]

    def forget_plan(self) -> None:
        self._plan = None

    def take(self, frames: int, find_regions: Callable[[], Mapping[Any, tuple[Region, Region]]]) -> None:
        if self._plan is None and (regions := find_regions()):
            self._make_plan(regions)
        if self._plan is None:
            return
        self.latest()
        aside, table, parts, count = self._plan
        copied = self._queue.copy(table.address + frames % 2 * count * COPY_PIECE.itemsize, count)

        device = self._device

        def download() -> Checkpoint:
            data = device.fetch(aside, copied)
            return Checkpoint(frames, {key: data[part] for key, part in parts.items()})

        self._fetcher.submit(fetch := Fetch(download))
        self._fetching, self._age = fetch, 0.0
        self._round = self._schedule.round = max(self._round + 1, self._schedule.round)

    @property
    def frames(self) -> int:
        """Of the last checkpoint that is known to have arrived."""
        return self._latest.frames

    def latest(self) -> Checkpoint:
        """Waits for one that is on its way."""
        if self._fetching is not None:
            self._latest, self._fetching = self._fetching.result() or self._latest, None
        return self._latest

    def replace(self, checkpoint: Checkpoint) -> None:
        """For a state that came from the host in the first place."""
        self.latest()
        self._latest, self._age = checkpoint if self._device.can_be_lost else Checkpoint(0, {}), 0.0

    def close(self) -> None:
        self._fetcher.stop()
        self._fetcher.join()
        self._plan, self._fetching, self._latest = None, None, Checkpoint(0, {})

"""Prefix sums on the GPU."""

import numpy as np

from treadle.base.checks import as_flag
from treadle.cuda import DeviceArray, Stream
from treadle.cuda.compiler import Source
from treadle.cuda.foreign import Borrowed
from treadle.parallel.checks import VECTOR_COUNTERS, counters_of
from treadle.parallel.layout import SCAN_LAUNCH
from treadle.parallel.plan import POST_BYTES, WARP, Count, Plan, checked_block, source_of

DEFAULT_BLOCK = 256


def _rounds(block: int) -> int:
    """How many groups of four words a thread has registers for."""
    return 12 if block <= 512 else 8


def scan_source(block: int = DEFAULT_BLOCK, counters: int = 1) -> Source:
    return source_of("scan.cu", BLOCK=block, ROUNDS=_rounds(block), COUNTERS=counters)


class ScanPlan(Plan):
    """Scans and sums up to `capacity` uint32, or vectors of 16 with `counters=16`. Sums wrap at 2**32.

    `total` holds the sum of the last call's elements, on the device.
    """

    _argument_dtype = SCAN_LAUNCH

    def __init__(self, stream: Stream, capacity: int, *, counters: int = 1, block: int | None = None) -> None:
        super().__init__(stream, capacity, checked_block(block, DEFAULT_BLOCK, WARP))
        if counters not in (1, VECTOR_COUNTERS):
            raise ValueError(f"counters must be 1 or {VECTOR_COUNTERS}, not {counters!r}")
        self._counters = int(counters)
        self._row = () if counters == 1 else (VECTOR_COUNTERS,)
        self._tile = 4 * _rounds(self._block) * self._block // self._counters
        module = self._load(scan_source(self._block, self._counters))
        self._scan, self._sum = module.kernel("scan"), module.kernel("sum")
        self._allocate({"tickets": 8, "posts": POST_BYTES * self._counters * self._tiles(self._capacity)}, {})
        self.total = DeviceArray(stream, self._row, np.uint32)
        self.total.buffer.fill(0, stream)

    def scan(self, data: object, count: object = None, *, exclusive: bool = True) -> None:
        """Replaces each of the first `count` elements with the sum of those before it, or up to it."""
        words = self._borrow("data", data, np.uint32, self._row, writable=True)
        checked = self._count_of(words, count)
        self._scan_into(words.address, words.address, checked, as_flag("exclusive", exclusive))

    def sum(self, data: object, count: object = None) -> DeviceArray:
        """Sums the first `count` elements into `total`, and returns that."""
        self._sum_of(self._borrow("data", data, np.uint32, self._row), count)
        return self.total

    def _sum_of(self, words: Borrowed, count: object) -> None:
        checked = self._count_of(words, count)
        self.total.buffer.fill(0, self._stream)
        # Few blocks, each with much to read, since every warp ends with an atomic.
        blocks = self._looping_blocks(checked.limit * self._counters // 16)
        self._launch(self._sum, blocks, (words.address, 0, self.total.buffer.address, checked, (0, 0), 0))

    def _count_of(self, words: Borrowed, count: object) -> Count:
        if counters_of("data", words) != self._counters:
            raise ValueError(f"data has shape {words.shape}, but the plan has counters={self._counters}")
        checked = self._count(count, data=words.shape[0])
        if checked.on_device == self.total.buffer.address:
            raise ValueError("count cannot be this plan's own total, which the call overwrites")
        return checked

    def _tiles(self, count: int) -> int:
        return max(1, -(-count // self._tile))

    def _scan_into(self, target: int, source: int, count: Count, exclusive: bool) -> None:
        chain = self._address("tickets"), self._address("posts")
        fields = source, target, self.total.buffer.address, count, chain, exclusive
        self._launch(self._scan, self._tiles(count.limit), fields)
        self._stream._keep_if_capturing(self.total.buffer._allocation)

"""Stable radix sort on the GPU."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from treadle.cuda import Limits, Stream
from treadle.cuda.compiler import Source
from treadle.cuda.foreign import Borrowed
from treadle.cuda.limits import SharedMemory
from treadle.parallel.checks import KEY_TYPES, check_dtype, check_vector, checked_bits, length_of
from treadle.parallel.layout import SORT_LAUNCH
from treadle.parallel.plan import POST_BYTES, WARP, Count, Plan, checked_block, source_of

DIGIT_BITS = 8
DIGITS = 1 << DIGIT_BITS
VALUE_BYTES = 4
DEFAULT_BLOCK = 512
MOST_ITEMS = 16
RESIDENT_THREADS = 1024  # that should fit on a multiprocessor
SPARE_SHARED_BYTES = 64  # for the kernel's static shared memory


class Tile(NamedTuple):
    items: int  # for each thread
    resident: int  # blocks on a multiprocessor
    shared_bytes: int  # sizeof(TileMemory)


def choose_tile(block: int, key_bytes: int, limits: Limits | SharedMemory) -> Tile:
    resident = max(1, RESIDENT_THREADS // block)
    share = limits.shared_bytes_per_multiprocessor // resident - limits.reserved_shared_bytes_per_block
    fixed = 2 * DIGITS * block // WARP + 4 * DIGITS + 8 * DIGITS // WARP
    per_item = block * (key_bytes + VALUE_BYTES)
    fitting = (min(share, limits.shared_bytes_per_block) - fixed - SPARE_SHARED_BYTES) // per_item
    items = min(fitting, MOST_ITEMS * 8 // (key_bytes + VALUE_BYTES))
    return Tile(items, resident, fixed + items * per_item)


def sort_source(dtype: DTypeLike, limits: Limits | SharedMemory, block: int = DEFAULT_BLOCK) -> Source:
    tile, key = choose_tile(block, np.dtype(dtype).itemsize, limits), f"{np.dtype(dtype).name.title()}Key"
    return source_of("sort.cu", BLOCK=block, ITEMS=tile.items, RESIDENT=tile.resident, KEY=key)


class Pairs(NamedTuple):
    """Addresses. As a source, no values means each key's index; as a target, that there are none."""

    keys: int
    values: int = 0


class SortPlan(Plan):
    """Sorts up to `capacity` keys of `dtype`: uint32, float32 or uint64. Equal keys keep their order."""

    _argument_dtype = SORT_LAUNCH

    def __init__(
        self, stream: Stream, capacity: int, dtype: DTypeLike = np.uint32, *, block: int | None = None
    ) -> None:
        super().__init__(stream, capacity, checked_block(block, DEFAULT_BLOCK, DIGITS))
        self._dtype = np.dtype(dtype)
        check_dtype("keys", self._dtype, KEY_TYPES)
        width = self._dtype.itemsize
        self._tile = choose_tile(self._block, width, self._context.limits)
        module = self._load(sort_source(self._dtype, self._context.limits, self._block))
        self._count_digits, self._sort_pass = module.kernel("count_digits"), module.kernel("sort_pass")
        self._histogram_bytes = 4 * DIGITS * width
        # Two spare copies, so that an odd number of passes also ends in the caller's arrays.
        spares = {"keys": width * self._capacity, "values": VALUE_BYTES * self._capacity}
        copies = {f"{name} {side}": size for side in range(2) for name, size in spares.items()}
        cleared = {"tickets": 8, "posts": POST_BYTES * DIGITS * self._tiles(self._capacity)}
        self._allocate(cleared, {"histograms": self._histogram_bytes, **copies})

    def sort(
        self, keys: object, values: object = None, count: object = None, *, bits: int | None = None
    ) -> None:
        """Sorts the first `count` keys by their low `bits` bits, and moves 4-byte `values` with them."""
        if values is None:
            borrowed = self._borrow_keys(keys)
            pairs, checked = Pairs(borrowed.address), self._count(count, keys=borrowed.shape[0])
        else:
            pairs, checked = self._pairs(keys, "values", values, count)
        self._sort_into(pairs, pairs, checked, bits)

    def argsort(
        self, keys: object, permutation: object, count: object = None, *, bits: int | None = None
    ) -> None:
        """Sorts the keys as `sort` does, and writes where each came from into `permutation`."""
        pairs, checked = self._pairs(keys, "permutation", permutation, count)
        self._sort_into(pairs, Pairs(pairs.keys), checked, bits)

    def _borrow_keys(self, keys: object) -> Borrowed:
        borrowed = self._borrow("keys", keys, self._dtype, writable=True)
        check_vector("keys", borrowed, [self._dtype])
        return borrowed

    def _pairs(self, keys: object, name: str, values: object, count: object) -> tuple[Pairs, Count]:
        first, second = self._borrow_keys(keys), self._borrow(name, values, np.uint32, writable=True)
        if name == "permutation":
            check_vector(name, second, [np.uint32, np.int32])
        length = length_of(name, second)
        if not moves_with_keys(second):
            raise TypeError(f"{name} must have 4 bytes each; for others, use argsort and then reorder")
        if first.overlaps(second):
            raise ValueError(f"keys and {name} overlap")
        return Pairs(first.address, second.address), self._count(count, keys=first.shape[0], **{name: length})

    def _tiles(self, count: int) -> int:
        return max(1, -(-count // (self._block * self._tile.items)))

    def _sort_into(self, target: Pairs, source: Pairs, count: Count, bits: int | None) -> None:
        bits = checked_bits(bits, self._dtype)
        passes = max(2, -(-bits // DIGIT_BITS))  # a single pass could not work in place
        shared = self._address("histograms"), count, (self._address("tickets"), self._address("posts")), bits
        self._clear("histograms", self._histogram_bytes)
        # Few blocks, each with much to read, since every one ends by adding its histograms atomically.
        blocks = min(self._looping_blocks(count.limit // 8), 4 * self._context.limits.multiprocessors)
        self._launch(self._count_digits, blocks, (source.keys, 0, 0, 0, *shared, 0))
        for index in range(passes):
            side = index % 2
            spare = Pairs(self._address(f"keys {side}"), target.values and self._address(f"values {side}"))
            output = target if index == passes - 1 else spare
            fields = source.keys, output.keys, source.values, output.values, *shared, index
            self._launch(self._sort_pass, self._tiles(count.limit), fields, self._tile.shared_bytes)
            source = output


def moves_with_keys(values: Borrowed) -> bool:
    return values.row_bytes == VALUE_BYTES and values.address % VALUE_BYTES == 0

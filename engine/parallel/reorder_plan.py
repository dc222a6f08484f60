"""Gathering rows on the GPU."""

import math

import numpy as np

from treadle.base.checks import as_count
from treadle.cuda import Stream
from treadle.cuda.foreign import Borrowed
from treadle.parallel.checks import INDEX_TYPES, MAX_ELEMENTS, check_vector, length_of
from treadle.parallel.layout import REORDER_LAUNCH
from treadle.parallel.plan import WARP, Count, Plan, checked_block, source_of

DEFAULT_BLOCK = 256
WIDEST_PIECE = 16
AS_MANY_AS_COUNT = -1


class ReorderPlan(Plan):
    """Reorders up to `capacity` rows of up to `row_bytes` each."""

    _argument_dtype = REORDER_LAUNCH

    def __init__(self, stream: Stream, capacity: int, row_bytes: int, *, block: int | None = None) -> None:
        super().__init__(stream, capacity, checked_block(block, DEFAULT_BLOCK, WARP))
        self._row_bytes = as_count("row_bytes", row_bytes, 1, MAX_ELEMENTS)
        module = self._load(source_of("reorder.cu"))
        self._gather, self._copy_back = module.kernel("gather"), module.kernel("copy_back")
        self._allocate({"refused": 4}, {"rows": self._capacity * self._row_bytes})

    def reorder(self, data: object, indices: object, count: object = None) -> None:
        """Does `data[:count] = data[indices[:count]]`. An index outside those rows changes nothing."""
        rows = self._borrow("data", data, np.uint8, (self._row_bytes,), writable=True)
        order = self._borrow("indices", indices, np.uint32)
        row_count, index_count = length_of("data", rows), check_vector("indices", order, INDEX_TYPES)
        checked = self._count(count, data=row_count, indices=index_count)
        if rows.row_bytes > self._row_bytes:
            raise ValueError(f"data has rows of {rows.row_bytes} bytes, past the plan's {self._row_bytes}")
        blocks, fields = self._gather_into(self._address("rows"), rows, order, checked, AS_MANY_AS_COUNT)
        self._launch(self._copy_back, blocks, fields)

    def _gather_into(
        self, target: int, rows: Borrowed, order: Borrowed, count: Count, row_count: int
    ) -> tuple[int, tuple[object, ...]]:
        width = rows.row_bytes
        piece = math.gcd(WIDEST_PIECE, width, rows.address, target)
        addresses = rows.address, target, order.address, self._address("refused")
        fields = *addresses, count, row_count, width, piece, order.dtype.itemsize, order.dtype.kind == "i"
        blocks = self._looping_blocks(count.limit * width // piece)
        self._clear("refused", 4)
        self._launch(self._gather, blocks, fields)
        return blocks, fields

"""The plain functions for arrays on a GPU. Each makes a plan and new arrays, and waits for the result."""

import numpy as np

from treadle.cuda import DeviceArray
from treadle.cuda.foreign import Borrowed, borrow, common_stream
from treadle.parallel.checks import counters_of
from treadle.parallel.plan import Count
from treadle.parallel.reorder_plan import ReorderPlan
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import Pairs, SortPlan, moves_with_keys


class OnGpu:
    def __init__(self, ordinal: int) -> None:
        self._stream = common_stream(ordinal)

    def borrow(self, name: str, array: object) -> Borrowed:
        return borrow(name, array, self._stream)

    def _like(self, array: Borrowed) -> DeviceArray:
        return DeviceArray(self._stream, array.shape, array.dtype)

    def scan(self, array: Borrowed, exclusive: bool) -> tuple[DeviceArray, DeviceArray]:
        with ScanPlan(self._stream, array.shape[0], counters=counters_of("a", array)) as plan:
            result = self._like(array)
            plan._scan_into(result.buffer.address, array.address, plan._count_of(array, None), exclusive)
            plan.wait()
            return result, plan.total

    def sum(self, array: Borrowed) -> DeviceArray:
        with ScanPlan(self._stream, array.shape[0], counters=counters_of("a", array)) as plan:
            plan._sum_of(array, None)
            plan.wait()
            return plan.total

    def sort(
        self, keys: Borrowed, values: Borrowed | None, bits: int
    ) -> tuple[DeviceArray, DeviceArray | None]:
        if values is None:
            return self._sorted(keys, 0, None, bits), None
        if moves_with_keys(values):
            moved = self._like(values)
            return self._sorted(keys, values.address, moved, bits), moved
        order = DeviceArray(self._stream, keys.shape, np.uint32)
        return self._sorted(keys, 0, order, bits), self.reorder(values, self.borrow("order", order))

    def argsort(self, keys: Borrowed, bits: int) -> DeviceArray:
        order = DeviceArray(self._stream, keys.shape, np.uint32)
        self._sorted(keys, 0, order, bits)
        return order

    def _sorted(self, keys: Borrowed, values: int, moved: DeviceArray | None, bits: int) -> DeviceArray:
        with SortPlan(self._stream, keys.shape[0], keys.dtype) as plan:
            result = self._like(keys)
            target = Pairs(result.buffer.address, moved.buffer.address if moved else 0)
            plan._sort_into(target, Pairs(keys.address, values), plan._count(None, keys=keys.shape[0]), bits)
            plan.wait()
            return result

    def reorder(self, data: Borrowed, indices: Borrowed) -> DeviceArray:
        # The rows go straight to the result, so the plan needs no room for them.
        with ReorderPlan(self._stream, 0, 1) as plan:
            result = DeviceArray(self._stream, (indices.shape[0], *data.shape[1:]), data.dtype)
            count = Count(0, plan._address("fault"), indices.shape[0])
            plan._gather_into(result.buffer.address, data, indices, count, data.shape[0])
            plan.wait()
            return result

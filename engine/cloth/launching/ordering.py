"""Sorts large, scattered sets of colliding points by place, once a frame. That changes no result."""

import numpy as np

from treadle.cloth.launching.jobs import Counts, Table, entry_arrays
from treadle.cloth.layout import FRAME_INPUT, ORDER_REQUEST
from treadle.cuda import Buffer, Graph, Kernel
from treadle.device.gpu.device import CudaDevice, CudaQueue
from treadle.device.gpu.solver_kernels import StructLaunch
from treadle.parallel.sort_plan import SortPlan

CURVE_BITS = 24
INDEX_BYTES = 4


class SpatialOrder(Table):
    """`records` are cloths, each with `counts` points. With no `distance`, each cloth is sorted apart."""

    def __init__(
        self,
        device: CudaDevice,
        queue: CudaQueue,
        keying: Kernel,
        records: Counts,
        counts: Counts,
        distance: float = 0.0,
    ) -> None:
        super().__init__(device, queue)
        self._stream, total = queue.stream, int(counts.sum())
        self._keys, self._order = (Buffer(device.context, INDEX_BYTES * total) for _ in range(2))
        self.addresses = self._order.address + INDEX_BYTES * (np.cumsum(counts) - counts)

        request = np.zeros((), ORDER_REQUEST)
        for name, address in self._place(entry_arrays(records, counts)).items():
            request["entries"][name] = address
        request["entries"]["count"], request["distance"] = total, distance
        request["keys"], request["order"] = self._keys.address, self._order.address
        self._keying = StructLaunch(keying, self._stream, FRAME_INPUT, [request], threads=total)

        self._plan = SortPlan(self._stream, total)
        owner_bits = 0 if distance else (len(records) - 1).bit_length()
        with Graph.capture(self._stream) as self._sort:
            self._plan.sort(self._keys, self._order, bits=CURVE_BITS + owner_bits)

    def __call__(self, frame: bytes) -> None:
        self._keying(frame)
        self._sort.launch(self._stream)

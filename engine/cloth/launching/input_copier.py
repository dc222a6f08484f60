"""Checks another library's GPU array and copies it into a track, in the order of the solver's stream."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.layout import DEVICE_INPUT_REQUEST, DeviceInput
from treadle.cuda import Buffer, Kernel
from treadle.cuda.foreign import Borrowed, borrow
from treadle.device.gpu.device import CudaDevice, CudaQueue

BLOCK = 256


class Feeder:
    def __init__(self, device: CudaDevice, queue: CudaQueue, kernels: Mapping[str, Kernel]) -> None:
        self._device, self._queue = device, queue
        self._refusal_address, self._refusal = device.create_signal()
        self._verdict = device.allocate(8)
        device.write(self._verdict, np.zeros(1, np.uint64))
        self._tickets = count(1)
        blocks = device.context.limits.multiprocessors
        self._launches = [
            kernels[name].prepare(
                queue.stream, np.zeros((), DEVICE_INPUT_REQUEST), blocks=blocks, block=BLOCK
            )
            for name in ("check_input", "take_input")
        ]

    def borrow(self, name: str, array: object) -> Borrowed:
        return borrow(name, array, self._queue.stream)

    def copy(
        self, kind: DeviceInput, array: Borrowed, targets: int, capacity: int, cloths: int, rows: int
    ) -> None:
        """`array` has `rows` for each of the `cloths`, or for all alike."""
        stride = rows * (array.nbytes > rows * ROW_BYTES)
        addresses = array.address, targets, self._verdict.address, self._refusal_address
        request = *addresses, next(self._tickets), cloths, rows, stride, capacity, kind
        for launch in self._launches:
            launch.argument(0)[()] = request
            launch()
        # The owner may change the array as soon as it likes.
        self._queue.hold_back_default_stream()

    def read_back(self, memory: Buffer, nbytes: int) -> NDArray[Any]:
        self._queue.stream.synchronize()
        return self._device.read(memory, nbytes, lasting=True)

    def take_refusal(self) -> DeviceInput | None:
        kind = int(self._refusal[0])
        if not kind:
            return None
        self._refusal[0] = 0
        return DeviceInput(kind)

"""Reads and exports the arrays that kernels work out from a finished frame."""

import math
from functools import partial
from typing import Any

import numpy as np

from treadle.base.hints import Array
from treadle.core.attribute import Shape
from treadle.deformable.group import Group
from treadle.deformable.layout import DERIVATION
from treadle.device.interface import Device, Kernels, Memory, Program, Team

BLOCK, BLOCKS_PER_MULTIPROCESSOR = 128, 8


class Deriving:
    def __init__(self, device: Device, kernels: Kernels) -> None:
        self._device, self._kernels = device, kernels
        self._programs: dict[str, Program] = {}

    def read(self, group: Group, name: str, frames: int, rows: slice) -> Array:
        def fetch(name: str, frames: int, rows: slice) -> Array:
            shape = rows.stop - rows.start, *group.model.derived()[name].shape
            data = self._device.produce(
                4 * math.prod(shape), partial(self._derive, group, name, frames, rows)
            )
            return np.ndarray(shape, np.float32, data)

        return group.motion.outputs.read(name, frames, rows, group.count, fetch)

    def export(self, group: Group, name: str, frames: int, rows: slice, shape: Shape) -> Any:
        outputs = group.motion.outputs
        if name in outputs.layout.types:
            return outputs.export(name, frames, rows, shape + outputs.layout.types[name].shape, None)

        def fill(memory: Memory) -> None:
            self._derive(group, name, frames, rows, memory.address)

        return outputs.export(name, frames, rows, shape + group.model.derived()[name].shape, fill)

    def _derive(self, group: Group, name: str, frames: int, rows: slice, result: int) -> None:
        kernel, shape = group.model.derived()[name]
        if kernel not in self._programs:
            with self._kernels.record() as program:
                program.launch(
                    kernel, Team(BLOCKS_PER_MULTIPROCESSOR * self._kernels.processors, BLOCK), DERIVATION
                )
            self._programs[kernel] = program
        request = np.zeros((), DERIVATION)
        group.point_at(request["first"], frames, rows.start)
        request["model"], request["result"], request["first_member"] = group.asset.address, result, rows.start
        request["count"], request["point_count"] = rows.stop - rows.start, group.model.point_count
        request["rows"] = shape[0]
        self._programs[kernel].replay(request.tobytes())

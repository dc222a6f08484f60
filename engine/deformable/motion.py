"""A group's results on the device, and the user's changes to them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Records
from treadle.core.outputs import Outputs
from treadle.deformable.model import DeformableIdentity
from treadle.device.interface import Device


class Placement(NamedTuple):
    """New values for some items' rows. It wakes them, and new positions revive them."""

    rows: slice
    arrays: Mapping[str, Array]

    def restated(self, status: Records) -> Records:
        status = status.copy()
        status["still_for"] = status["asleep"] = status["idle_frames"] = 0
        if (positions := self.arrays.get("positions")) is not None:
            status["low"], status["high"], status["failed"] = positions.min(1), positions.max(1), 0
        if (velocities := self.arrays.get("velocities")) is not None:
            squares = velocities * velocities
            status["top_speed_squared"] = (squares[..., 0] + squares[..., 1] + squares[..., 2]).max(1)
        return status

    def apply(self, name: str, whole: Array) -> None:
        if name == "status":
            whole[self.rows] = self.restated(whole[self.rows])
        elif name in self.arrays:
            whole[self.rows] = self.arrays[name]

    def hides(self, other: "Placement") -> bool:
        return self.rows == other.rows and other.arrays.keys() <= self.arrays.keys()


def side_with(identity: DeformableIdentity, side: Array | None, placements: list[Placement]) -> Array:
    """The bytes of one side after those placements. With no `side`, the items start at rest."""
    layout, every = identity.output_layout(), slice(0, identity.count)
    if side is None:
        placements = [Placement(every, identity.at_rest(every)), *placements]
    side = np.zeros(layout.nbytes, np.uint8) if side is None else side.copy()
    for name, whole in layout.arrays(side).items():
        for placement in placements:
            placement.apply(name, whole)
    return side


class Motion:
    """A placement lands in the finished frame at once, or waits for the end of the one in flight."""

    def __init__(self, device: Device, outputs: Outputs) -> None:
        self._device, self.outputs = device, outputs
        self.waiting: list[Placement] = []
        self.landed: list[tuple[int, Placement]] = []  # with their frames, until a checkpoint has them

    def read(self, name: str, frames: int, rows: slice) -> Array:
        outputs, count = self.outputs, self.outputs.layout.lengths[name]
        if not self.waiting:
            return outputs.read(name, frames, rows, count, outputs.fetch)
        whole = outputs.read(name, frames, slice(0, count), count, outputs.fetch).copy()
        for placement in self.waiting:
            placement.apply(name, whole)
        return whole[rows]

    def land(self, frames: int) -> None:
        """It may be called again after an interrupt."""
        outputs = self.outputs
        while self.waiting:
            placement = self.waiting[0]
            outputs.forget()
            status = placement.restated(outputs.download("status", frames, placement.rows))
            for name, array in {**placement.arrays, "status": status}.items():
                offset = outputs.offset(name, frames, placement.rows.start)
                self._device.write(outputs.memory, np.ascontiguousarray(array), offset)
            if self._device.can_be_lost:
                self.landed = [
                    *(each for each in self.landed if not placement.hides(each[1])),
                    (frames, placement),
                ]
            del self.waiting[0]

    def restore(self, side: Array) -> None:
        """Both sides, since an item that has long been idle writes neither."""
        for frames in range(2):
            self.outputs.restore(frames, side)
        self.waiting, self.landed = [], []

    def since(self, frames: int) -> list[Placement]:
        return [*(placement for stamp, placement in self.landed if stamp >= frames), *self.waiting]

    def forget_before(self, frames: int) -> None:
        self.landed = [each for each in self.landed if each[0] >= frames]

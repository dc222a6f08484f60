"""Places from which colliders were removed or put elsewhere. What is asleep there must wake."""

import numpy as np

from treadle.base.hints import Floats
from treadle.device.interface import Device, Memory, Queue

MOST_BALLS = 512  # each sleeper tests them all, so past this it is quicker to wake every one
NO_BALLS = np.zeros((0, 4), np.float32)


class Vacated:
    """Balls in world space, each a centre and a radius. They are kept until their frame has ended."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._memory: Memory | None = None
        self.by_frame: dict[int, Floats] = {}
        self.latest = -1  # the last frame that had any

    def add(self, balls: Floats, frame: int) -> bool:
        """False if there is no room for them."""
        joined = np.concatenate([self.by_frame.get(frame, NO_BALLS), balls], dtype=np.float32)
        if 0 < len(joined) <= MOST_BALLS:
            self.by_frame[frame], self.latest = joined, frame
        return len(joined) <= MOST_BALLS

    def due(self, frames: int) -> Floats:
        return np.concatenate(
            [NO_BALLS, *(balls for frame, balls in self.by_frame.items() if frame >= frames)]
        )

    def stage(self, queue: Queue, frames: int) -> int:
        """Returns their address, or zero if there are none. A first row has their number."""
        balls = self.due(frames)
        self.by_frame = {frames: balls} if len(balls) else {}
        if not len(balls):
            return 0
        rows = np.insert(balls, 0, len(balls), axis=0)
        if self._memory is None or self._memory.nbytes < rows.nbytes:
            self._memory = self._device.allocate(max(rows.nbytes, rows[0].nbytes * (1 + MOST_BALLS)))
        queue.stage(self._memory, rows)
        return self._memory.address

    def restore(self, balls: Floats, frames: int) -> None:
        self.by_frame, self.latest = ({frames: balls}, frames) if len(balls) else ({}, -1)

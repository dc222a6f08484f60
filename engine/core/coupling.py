"""Where a world's solvers meet, once a frame. The structs mirror those of kernels/geometry/shape.h."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from treadle.core.checkpoints import Schedule


class Bodies(NamedTuple):
    """The addresses of this frame's BodyProxies and Impulses, and a mark in the queue that writes them."""

    proxies: int = 0
    impulses: int = 0
    slots: int = 0
    ready: object = None


class Meeting:
    """Begin tasks write here, and kernel tasks read. It belongs to one device, as the simulations do."""

    def __init__(self, checkpoint_interval: float) -> None:
        self.schedule = Schedule(checkpoint_interval)
        self.gravity = np.zeros(3)
        self.slots = 0  # how many the bodies will have in the next frame; 0 if there are none
        self.bodies = Bodies()
        self.on_bodies_lost: Callable[[range, bool], None] = lambda slots, are_gone: None


@runtime_checkable
class Carrier(Protocol):
    """A body, as cloth that is pinned to it sees it."""

    def _anchorage(self, keeper: object) -> tuple[int, NDArray[Any], NDArray[Any]]:
        """Its slot, position and rotation."""

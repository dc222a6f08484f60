"""Where a world's solvers meet, once a frame. The structs mirror those of kernels/physics/shape.h."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from treadle.checkpoints import Schedule
from treadle.structs import POINTER, VEC3, VEC4, each, struct

SYMMETRIC = struct(*each(VEC3, "diagonal off"))
POLYTOPE = struct(
    *each(POINTER, "vertices planes edges face_starts face_vertices"),
    *each(np.int32, "vertex_count face_count edge_count"),
    ("radius", np.float32),
)
SHAPE_RECORD = struct(
    ("core", POLYTOPE),
    ("boxes", POINTER),
    ("kind", np.int32),
    *each(np.float32, "inner outer"),
    *each(VEC3, "centre low high"),
    *each(SYMMETRIC, "inertia inverse_inertia"),
    *each(VEC3, "easiest_axis hardest_axis yields"),
)
OBSTACLE = struct(
    ("box", VEC4, 2),
    ("rotation", VEC4),
    ("shape", POINTER),
    *each(VEC3, "centre velocity spin drift spin_drift"),
    ("inverse_mass", np.float32),
    *each(np.uint32, "group mask"),
    ("moving", np.int32),
    alignment=16,
)
PUSH = struct(("steps", np.int64, 12))


class Bodies(NamedTuple):
    """The addresses of this frame's Obstacles and Pushes, and a mark in the queue that writes them."""

    obstacles: int = 0
    pushes: int = 0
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

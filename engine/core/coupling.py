"""What solvers tell each other. One publishes colliders, and takes the impulses that others give them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from treadle.base.hints import Array, Records
from treadle.base.structs import VEC3
from treadle.geometry.layout import TETHER_RECORD

Poses = tuple[Array, Array]  # positions and rotations
NO_COLLIDER = 0  # as a slot
# Each anchor is in its collider's frame. Only `b` may be none, and its anchor is then in the world.
WANTED_TETHER = np.dtype(
    [("a", np.int32), ("b", np.int32), ("anchor_a", VEC3), ("anchor_b", VEC3), ("tether", TETHER_RECORD)]
)


class Colliders(NamedTuple):
    """The addresses of this frame's proxies and impulses, and a mark in the queue that writes them."""

    proxies: int = 0
    impulses: int = 0
    slots: int = 0
    ready: object = None
    publisher: "Publisher | None" = None


class Publisher(Protocol):
    """The solver of the colliders, during its frame."""

    @property
    def pulls(self) -> int:
        """The address of each tether's TetherPull."""

    @property
    def tables(self) -> tuple[int, int]:
        """The addresses of the proxies and the impulses, which move if the frame is run again."""

    def arrive(self) -> tuple[bytes, object]:
        """Enqueues its frame, once. Returns its Arrivals, and a mark in the queue that writes them."""

    def settle(self) -> bool:
        """Once the frame has run: runs it again if it must. Returns whether the first Arrivals were void."""


class Posing(Protocol):
    """Proxies of some characters' bones and flesh, behind a copy of the colliders'. Dropping it ends that."""

    proxies: int  # this and the next are addresses
    jumps: int
    first_slots: list[int]  # of each character's bones
    slots: int

    def wait_in(self, queue: Any) -> None:
        """Enqueues the posing for this frame, once, and holds `queue` behind it."""


class Skeletons(Protocol):
    """The solver of characters."""

    def bone_pose(self, character: Any, member: int, bone: int) -> tuple[Array, Array]:
        """Its pivot and rotation in world space, as the next frame is to reach them."""

    def pose_limbs(self, members: Sequence[tuple[Any, int]], first_slot: int) -> Posing: ...


class Coupling:
    """Begin tasks write here, and kernel tasks read. It belongs to one device, as the simulations do."""

    def __init__(self) -> None:
        self.slots = 0  # how many the colliders will have in the next frame
        self.colliders = Colliders()
        self.listeners: list[Callable[[range, bool, Array | None], None]] = []
        self.locate: Callable[[slice], Poses] | None = None  # the publisher's: where colliders are now
        self.followers: list[Callable[[slice, Poses], None]] = []  # told where teleported colliders were
        # The publisher's: replaces all the tethers ahead of its frame, and returns their slots.
        self.set_tethers: Callable[[Records], Array] | None = None
        self.update_tethers: Callable[[float], None] | None = None  # which it calls with that frame's dt
        # And before its first step: enqueues their routing, once, and returns a mark behind that.
        self.route_tethers: Callable[[], object] | None = None
        self.axles: Callable[[], Records] | None = (
            None  # the publisher's. While they last, the array is the same
        )
        self.has_sleepers = False  # whether any listener needs to know where colliders were
        self.invited: list[Any] = []  # each solver's Guest at meetings
        self.guests: dict[str, Any] = {}  # those whose frames have begun, by their names
        self.meeting: Any = None
        self.skeletons: Skeletons | None = None

    def announce(self, slots: range, are_removed: bool, balls: Array | None) -> None:
        """The colliders in `slots` were removed, or put elsewhere between frames.

        If `has_sleepers`, each was within a row of `balls`: a centre and a radius.
        """
        for listener in self.listeners:
            listener(slots, are_removed, balls)


@runtime_checkable
class Anchor(Protocol):
    """The handle of a collider, for another solver's item that is attached to it."""

    def _anchorage(self, runtime: object) -> tuple[int, Array, Array]:
        """Its slot, position and rotation."""

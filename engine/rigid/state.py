"""All that the rigid solver knows, on the host and free of addresses. Nothing in it is ever changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Records
from treadle.core.simulation import Identity
from treadle.geometry.shapes import Shape
from treadle.rigid.attributes import SHARED
from treadle.rigid.driver_layout import CONTROLLER_RECORD, VEHICLE_RECORD
from treadle.rigid.joint_layout import JOINT_RECORD
from treadle.rigid.layout import BODY_RECORD, CONTACT_EVENT, MANIFOLD
from treadle.rigid.ragdolls.rigging import Rigging

NO_PAIRS = np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class BodyIdentity(Identity):
    """Bodies that were added together are in neighbouring slots."""

    first: int
    first_id: int
    shapes: NDArray[np.object_]  # one for each body, as it was made

    @property
    def slots(self) -> slice:
        return slice(self.first, self.first + len(self.shapes))


@dataclass(frozen=True, eq=False)
class JointIdentity(Identity):
    slot: int


@dataclass(frozen=True, eq=False)
class DriverIdentity(Identity):
    """Controllers or vehicles that were added together, in neighbouring slots, as are their bodies."""

    first: int
    bodies: BodyIdentity
    first_row: int  # of those

    @property
    def slots(self) -> slice:
        return slice(self.first, self.first + self.count)


@dataclass(frozen=True, eq=False)
class RagdollIdentity(Identity):
    """Each ragdoll has the next few of the bodies, and of the joints."""

    rigging: Rigging
    bodies: BodyIdentity
    joints: Sequence[JointIdentity]


@dataclass(frozen=True, eq=False)
class Drivers:
    identities: Sequence[DriverIdentity]
    records: Records


@dataclass(frozen=True, eq=False)
class Finished:
    """The last frame. Its arrays may differ in length from the records: slots that they lack are new."""

    motion: Mapping[str, NDArray[np.generic]] = field(default_factory=dict)
    manifolds: Records = field(default_factory=lambda: np.zeros(0, MANIFOLD))
    events: Records = field(default_factory=lambda: np.zeros(0, CONTACT_EVENT))


class Timing(NamedTuple):
    """Of the last frame."""

    dt: float = 0.0
    substep: float = 1.0
    gravity: tuple[float, ...] = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class RigidState:
    """A record's stamps are 0 for what is due in the next frame, and otherwise NEVER."""

    groups: Sequence[BodyIdentity] = ()
    bodies: Records = field(default_factory=lambda: np.zeros(0, BODY_RECORD))
    joint_identities: Sequence[JointIdentity] = ()
    joints: Records = field(default_factory=lambda: np.zeros(0, JOINT_RECORD))
    next_id: int = 0
    frequency: float = SHARED["rigid_frequency"].default
    timing: Timing = field(default_factory=Timing)
    finished: Finished = Finished()
    reshaped: Mapping[int, Shape] = field(default_factory=dict)  # this and the next two are as in a BodyTable
    user_data: Mapping[int, object] = field(default_factory=dict)
    ignored: NDArray[np.uint64] = field(default_factory=lambda: NO_PAIRS)
    controllers: Drivers = field(default_factory=lambda: Drivers((), np.zeros(0, CONTROLLER_RECORD)))
    vehicles: Drivers = field(default_factory=lambda: Drivers((), np.zeros(0, VEHICLE_RECORD)))
    ragdolls: Sequence[RagdollIdentity] = ()

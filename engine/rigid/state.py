"""All that the rigid solver knows, on the host and free of addresses. Nothing in it is ever changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Records
from treadle.core.simulation import Identity
from treadle.rigid.attributes import SHARED
from treadle.rigid.joint_layout import JOINT_RECORD
from treadle.rigid.layout import BODY_RECORD, CONTACT_EVENT, MANIFOLD


@dataclass(frozen=True, eq=False)
class BodyIdentity(Identity):
    """Bodies that were added together are in neighbouring slots."""

    first: int
    first_id: int
    shapes: NDArray[np.object_]  # one for each body

    @property
    def slots(self) -> slice:
        return slice(self.first, self.first + len(self.shapes))


@dataclass(frozen=True, eq=False)
class JointIdentity(Identity):
    slot: int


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

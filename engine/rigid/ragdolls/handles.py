"""The objects through which users pose, drive and read ragdolls."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import read_only
from treadle.base.errors import ClosedError
from treadle.base.hints import Array, Floats, Mask
from treadle.base.rotations import IDENTITY
from treadle.core.attribute import Setting
from treadle.core.handle import Batch, Handle, handle_in
from treadle.rigid.attributes import POINT, ZEROS
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.joint_handle import Joint
from treadle.rigid.joint_settings import BY_AXIS
from treadle.rigid.ragdolls import driving
from treadle.rigid.ragdolls.adding import for_bodies
from treadle.rigid.ragdolls.poses import body_matrices, body_motion, body_rotations, bones_of, checked_frame
from treadle.rigid.ragdolls.rigging import bone_number
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import JointIdentity, RagdollIdentity
from treadle.tasks.interrupts import run_whole

FREQUENCY, DAMPING = (
    Setting(name, 0.0, "", high=BY_AXIS[f"spring_{name}"][2]) for name in ("frequency", "damping")
)


class RagdollHandle(Handle[RigidSimulation, RagdollIdentity]):
    """What a ragdoll and a batch have in common."""

    __slots__ = ()

    @property
    def _size(self) -> int:
        """How many bodies each has."""
        return len(self._identity.rigging.owners)

    @property
    def _body_rows(self) -> slice:
        return slice(self._rows.start * self._size, self._rows.stop * self._size)

    def _body_slots(self, rigid: RigidSimulation) -> slice:
        if self._identity.bodies not in rigid.ragdolls:
            raise ClosedError("this ragdoll was removed, perhaps with its bodies, or its world was closed")
        return rigid.slots_of(self._identity.bodies, self._body_rows)

    def _joints_left(self, rigid: RigidSimulation) -> Iterator[JointIdentity]:
        """The user may have removed some, and other joints may have their slots."""
        self._body_slots(rigid)
        each = self._size - 1
        return filter(
            rigid.joints.identities.__contains__,
            self._identity.joints[self._rows.start * each : self._rows.stop * each],
        )

    def _joint_slots(self, rigid: RigidSimulation) -> Array:
        return np.fromiter(map(attrgetter("slot"), self._joints_left(rigid)), np.intp)

    def _fetch(self, name: str) -> Any:
        """Of the bodies, with an axis for the ragdolls and one for each one's bodies."""

        def fetch(rigid: RigidSimulation) -> Any:
            self._body_slots(rigid)
            values = rigid.get(self._identity.bodies, name, self._body_rows)
            return values.reshape(-1, self._size, *values.shape[1:])

        return self._solver.use(fetch)

    def _set_bodies(self, values: dict[str, Array]) -> None:
        def change(rigid: RigidSimulation) -> None:
            def commit() -> None:
                for name, value in values.items():
                    rigid.set(
                        self._identity.bodies, name, value, self._body_rows, (slots.stop - slots.start,)
                    )

            slots = self._body_slots(rigid)
            run_whole(commit)

        self._solver.use(change)

    def _own(self, values: Any) -> Any:
        """Without the leading axis, unless it is a batch."""
        return read_only(values if self._shape else values[0])

    @property
    def bones(self) -> Floats:
        """(bones, 4, 4): matrices from the rest pose to its pose in the world, as a cloth takes them."""
        return self.bones_in(ZEROS)

    def bones_in(self, origin: ArrayLike, rotation: ArrayLike = IDENTITY) -> Floats:
        """`bones` as seen from a frame, such as a cloth's `origin` and `rotation`."""
        frame = checked_frame(origin, rotation, self._shape)
        with self._solver.runtime.lock:
            pose = self._fetch("positions"), self._fetch("rotations")
        bones: Floats = self._own(bones_of(self._identity.rigging, *pose, frame))
        return bones

    def place(
        self,
        bones: ArrayLike | None = None,
        origin: ArrayLike = ZEROS,
        rotation: ArrayLike = IDENTITY,
        *,
        velocity: ArrayLike = ZEROS,
    ) -> None:
        """Teleports it into that pose, or else its rest pose, within that frame, moving at `velocity`."""
        motion = body_motion(
            self._identity.rigging, bones, checked_frame(origin, rotation, self._shape), velocity, self._shape
        )
        POINT.checked(motion["positions"], motion["positions"].shape[:1])  # so that nothing is half done
        self._set_bodies(motion)

    def drive(self, bones: ArrayLike, frequency: ArrayLike = 10.0, damping: ArrayLike = 1.0) -> None:
        """Springs draw each joint to its angle in that pose, until `relax`. Nothing holds the root."""
        rigging, rows = self._identity.rigging, (self._rows.stop - self._rows.start, self._size)
        rotations = np.broadcast_to(
            body_rotations(rigging, body_matrices(rigging, bones, self._shape)), (*rows, 4)
        )
        frequencies, dampings = (
            np.broadcast_to(setting.checked(value, self._shape, "ragdolls")[..., None], rows).ravel()
            for setting, value in ((FREQUENCY, frequency), (DAMPING, damping))
        )
        self._solver.use(
            lambda rigid: driving.drive(
                rigid,
                self._joint_slots(rigid),
                self._body_slots(rigid),
                rotations.reshape(-1, 4),
                frequencies,
                dampings,
            )
        )

    def relax(self) -> None:
        """Makes it limp again."""
        self._solver.use(
            lambda rigid: driving.relax(rigid, self._joint_slots(rigid), self._body_slots(rigid))
        )

    @property
    def joints(self) -> list[Joint]:
        """One from each body but the root to its parent, less any that you have removed."""
        return [
            Joint._of(self._solver, each)
            for each in self._solver.use(lambda rigid: list(self._joints_left(rigid)))
        ]

    def _enable(self, value: object) -> None:
        self._set_bodies({"enabled": for_bodies("enabled", value, self._shape, self._size)})

    def _remove(self) -> None:
        def remove(rigid: RigidSimulation) -> None:
            self._body_slots(rigid)
            if self._shape != self._identity.shape:
                raise ValueError(
                    "a ragdoll cannot leave its batch: disable it, remove the batch, or add them one by one"
                )
            rigid.remove(self._identity.bodies)

        self._solver.use(remove)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """It is pickled together with its world."""

        def place(rigid: RigidSimulation) -> int:
            self._body_slots(rigid)
            return list(rigid.ragdolls).index(self._identity.bodies)

        member = None if self._shape == self._identity.shape else self._rows.start
        return handle_in, (self._solver.runtime.world, "ragdolls", self._solver.use(place), member)


class Ragdoll(RagdollHandle):
    """From `World.add_ragdoll`, or out of a batch. Removing it removes its bodies and joints."""

    __slots__ = ()

    @property
    def bodies(self) -> list[Body]:
        """One for each of its skeleton's `body_bones`. The first is the root."""
        rows = self._body_rows
        return [Body(self._solver, self._identity.bodies, row) for row in range(rows.start, rows.stop)]

    def body(self, bone: str | int) -> Body:
        """The body that a bone moves with, by the bone's name or number."""
        rigging = self._identity.rigging
        row = self._body_rows.start + int(rigging.carriers[bone_number(rigging.names, bone)])
        return Body(self._solver, self._identity.bodies, row)

    @property
    def position(self) -> Floats:
        """(3,): its root body's."""
        return read_only(self._fetch("positions")[0, 0].copy())

    @property
    def asleep(self) -> bool:
        """Whether all its bodies are."""
        return bool(self._fetch("asleep").all())

    @property
    def enabled(self) -> bool:
        """It can be set. Without this it stays as it is, and nothing meets it."""
        return bool(self._fetch("enabled").any())

    @enabled.setter
    def enabled(self, value: bool) -> None:
        self._enable(value)

    def __repr__(self) -> str:
        return f"<Ragdoll from body {self._identity.bodies.first_id + self._body_rows.start}>"


class RagdollBatch(RagdollHandle, Batch[RigidSimulation, RagdollIdentity, Ragdoll]):
    """Ragdolls from `World.add_ragdolls`. Results have a leading axis, and arguments may have one."""

    __slots__ = ()
    _member = Ragdoll

    @property
    def bodies(self) -> BodyBatch:
        """All of the first ragdoll's, then all of the second's, and so on."""
        return BodyBatch._of(self._solver, self._identity.bodies)

    @property
    def positions(self) -> Floats:
        """(n, 3): their root bodies'."""
        return read_only(self._fetch("positions")[:, 0].copy())

    @property
    def asleep(self) -> Mask:
        """For each, whether all its bodies are."""
        return read_only(self._fetch("asleep").all(axis=1))

    @property
    def enabled(self) -> Mask:
        """It can be set. Without this one stays as it is, and nothing meets it."""
        return read_only(self._fetch("enabled").any(axis=1))

    @enabled.setter
    def enabled(self, value: ArrayLike) -> None:
        self._enable(value)

    def __repr__(self) -> str:
        return f"<RagdollBatch of {len(self):,} ragdolls>"

"""The object through which users read and change a joint."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treadle.base.rotations import compose, inverse
from treadle.core.handle import Handle
from treadle.rigid.handles import Body, body_in
from treadle.rigid.joint_layout import JointKind
from treadle.rigid.joints import WORLD_END, read_setting
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import JointIdentity
from treadle.rigid.typed import JointAttributes


class Joint(Handle[RigidSimulation, JointIdentity], JointAttributes):
    """From `World.add_joint`. It goes when either of its bodies does."""

    __slots__ = ()

    def _record(self) -> Any:
        return self._solver.use(lambda rigid: rigid.joints.record(self._identity))[0]

    def _get(self, name: str) -> Any:
        return read_setting(self._record(), name)

    def _set(self, name: str, value: object) -> None:
        self._solver.use(lambda rigid: rigid.joints.set(self._identity, name, value, rigid.upcoming))

    def _remove(self) -> None:
        self._solver.use(lambda rigid: rigid.joints.remove(self._identity, rigid.upcoming))

    @property
    def kind(self) -> str:
        """As given to `add_joint`."""
        return JointKind(self._record()["kind"]).name.lower()

    @property
    def bodies(self) -> tuple[Body, Body | None]:
        """The second is None for a joint to the world."""
        a, b = (int(self._record()[end]) for end in "ab")
        return body_in(self._solver, a), None if b == WORLD_SLOT else body_in(self._solver, b)

    @property
    def angle(self) -> float:
        """How far a hinge's first body has turned about the axis, from -π to π."""
        if self.kind != "hinge":
            raise AttributeError(f"a {self.kind} joint has no angle")
        record, (a, b) = self._record(), self.bodies
        frame_b = compose(WORLD_END.rotation if b is None else b.rotation, record["frame_b"])
        turn = compose(inverse(frame_b), compose(a.rotation, record["frame_a"]))
        return float((2 * np.arctan2(turn[2], turn[3]) + np.pi) % (2 * np.pi) - np.pi)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        self._record()
        world = self._solver.runtime.world
        return _joint_in, (world, world.joints.index(self))

    def __repr__(self) -> str:
        return f"<Joint {self._identity.slot}>"


def _joint_in(world: Any, place: int) -> Any:
    return world.joints[place]

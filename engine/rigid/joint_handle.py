"""The object through which users read and change a joint."""

from collections.abc import Callable
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Doubles
from treadle.base.rotations import compose, inverse, rotate
from treadle.core.handle import Handle
from treadle.rigid.handles import Body, body_in
from treadle.rigid.joint_settings import SLIDE_Z, TWIST, WORLD_END, kind_of, read_setting, turns_between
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
        record = self._record()
        if name == "broken":
            return bool(record["broken"])
        if name in ("force", "torque"):
            status = self._solver.use(lambda rigid: rigid.joint_status(self._identity))
            return read_only(status[name][0, :3].copy())
        return read_setting(record, name)

    def _set(self, name: str, value: object) -> None:
        self._solver.use(lambda rigid: rigid.joints.set(self._identity, name, value, rigid.upcoming))

    def _remove(self) -> None:
        self._solver.use(lambda rigid: rigid.joints.remove(self._identity, rigid.upcoming))

    @property
    def kind(self) -> str:
        """As given to `add_joint`."""
        return kind_of(self._record())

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
        return float(self.coordinates[TWIST])

    @property
    def position(self) -> float:
        """How far a slider's first body has gone along the axis, or a distance joint's length."""
        if self.kind not in ("slider", "distance"):
            raise AttributeError(f"a {self.kind} joint has no position")
        slides = self.coordinates[:3]
        return float(slides[SLIDE_Z] if self.kind == "slider" else np.linalg.norm(slides))

    @property
    def coordinates(self) -> Doubles:
        """(6,): where it is along x, y and z, and in swing_x, swing_y and twist."""
        record, runtime = self._record(), self._solver.runtime
        a, b = (WORLD_END if body is None else body._end(runtime) for body in self.bodies)
        frame_a, frame_b = compose(a.rotation, record["frame_a"]), compose(b.rotation, record["frame_b"])
        apart = (
            a.centre
            + rotate(a.rotation, record["anchor_a"])
            - b.centre
            - rotate(b.rotation, record["anchor_b"])
        )
        return read_only(np.concatenate([rotate(inverse(frame_b), apart), turns_between(frame_a, frame_b)]))

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        self._record()
        world = self._solver.runtime.world
        return _joint_in, (world, world.joints.index(self))

    def __repr__(self) -> str:
        return f"<Joint {self._identity.slot}>"


def _joint_in(world: Any, place: int) -> Any:
    return world.joints[place]

"""The object through which users read and change a joint."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from treadle.base.rotations import compose, inverse
from treadle.rigid.handles import Body
from treadle.rigid.joint_layout import JointKind
from treadle.rigid.joints import OPTIONS, UNLIMITED, WORLD_END
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.state import JointIdentity

if TYPE_CHECKING:
    from treadle.rigid.solver import RigidSolver
    from treadle.world import World


def _setting(name: str, doc: str) -> Any:
    def get(joint: Joint) -> Any:
        record = joint._record()
        if name not in OPTIONS[joint.kind]:
            raise AttributeError(f"a {joint.kind} joint has no {name}")
        if name == "limits":
            return None if record["high"] >= UNLIMITED / 2 else (float(record["low"]), float(record["high"]))
        return bool(record[name]) if name == "collide" else float(record[name])

    def put(joint: Joint, value: object) -> None:
        joint._solver.use(lambda simulation: simulation.set_on_joint(joint._identity, name, value))

    return property(get, put, doc=doc)


class Joint:
    """From `World.add_joint`. It goes when either of its bodies does."""

    __slots__ = ("__weakref__", "_identity", "_solver")

    limits = _setting("limits", "A hinge's least and greatest angle, or None; a distance joint's lengths.")
    motor_speed = _setting("motor_speed", "What a hinge's motor aims for, in rad/s.")
    max_motor_torque = _setting("max_motor_torque", "In N·m. 0 is no motor.")
    collide = _setting("collide", "Whether its two bodies collide with each other.")

    def __init__(self, solver: RigidSolver, identity: JointIdentity) -> None:
        self._solver, self._identity = solver, identity

    def _record(self) -> Any:
        return self._solver.use(lambda simulation: simulation.joints.record(self._identity).copy())

    @property
    def kind(self) -> str:
        return JointKind(self._record()["kind"]).name.lower()

    @property
    def bodies(self) -> tuple[Body, Body | None]:
        """The second is None for a joint to the world."""
        a, b = (int(self._record()[end]) for end in "ab")
        return self._solver.body_in(a), None if b == WORLD_SLOT else self._solver.body_in(b)

    @property
    def angle(self) -> float:
        """How far a hinge's first body has turned about the axis, from -π to π."""
        if self.kind != "hinge":
            raise AttributeError(f"a {self.kind} joint has no angle")
        record, (a, b) = self._record(), self.bodies
        frame_b = compose(WORLD_END.rotation if b is None else b.rotation, record["frame_b"])
        turn = compose(inverse(frame_b), compose(a.rotation, record["frame_a"]))
        return float((2 * np.arctan2(turn[2], turn[3]) + np.pi) % (2 * np.pi) - np.pi)

    def __copy__(self) -> NoReturn:
        raise TypeError("a joint cannot be copied: add another, or copy its world")

    def __reduce__(self) -> tuple[Callable[..., Joint], tuple[object, ...]]:
        self._record()
        return _joint_in, (self._solver.keeper.world, self._solver.joints().index(self))

    def __repr__(self) -> str:
        return f"<Joint {self._identity.slot}>"


def _joint_in(world: World, place: int) -> Joint:
    return world.joints[place]

"""Adding ragdolls to a world."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from treadle.base.hints import Array, Numbers, Records
from treadle.base.limits import MAX_BODIES
from treadle.base.rotations import IDENTITY
from treadle.core.attribute import Setting
from treadle.core.attribute import Shape as Leading
from treadle.rigid.attributes import BODY, MASS, ZEROS
from treadle.rigid.body_table import pair_keys
from treadle.rigid.handles import RigidSolver
from treadle.rigid.joint_settings import SWING_X
from treadle.rigid.ragdolls.poses import body_motion, checked_frame
from treadle.rigid.ragdolls.skeleton import Skeleton
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import RagdollIdentity
from treadle.tasks.interrupts import run_whole

JOINT_FRICTION = Setting("joint_friction", 0.05, "", high=1e3)  # of the torque that holds a limb out level
EARTH_GRAVITY = 9.81


class RagdollSettings(TypedDict, total=False):
    """In a batch, each is one for all, or one for each ragdoll. Those from `friction` on go to its bodies."""

    rotation: Numbers
    bones: Numbers | None
    velocity: Numbers
    mass: Numbers
    joint_friction: Numbers
    friction: Numbers
    restitution: Numbers
    linear_damping: Numbers
    angular_damping: Numbers
    gravity_scale: Numbers
    sleep_speed: Numbers
    collision_group: Numbers
    collision_mask: Numbers
    enabled: Numbers


KEYWORDS = tuple(RagdollSettings.__annotations__)
OF_THE_BODIES = KEYWORDS[KEYWORDS.index("friction") :]


def add_ragdolls(
    solver: RigidSolver, skeleton: Skeleton, positions: object, leading: Leading, given: Mapping[str, Any]
) -> RagdollIdentity:
    solver.runtime.check_open()
    if not isinstance(skeleton, Skeleton):
        raise TypeError(f"skeleton must be a Skeleton, not {type(skeleton).__name__}")
    BODY.check_keywords(given, KEYWORDS, "a ragdoll")
    rigging, count, size = skeleton._rigging, leading[0] if leading else 1, len(skeleton._shapes)
    if count * size > MAX_BODIES:
        raise ValueError(
            f"a world may have at most {MAX_BODIES:,} bodies, and these ragdolls have {count * size:,}"
        )

    def for_each(setting: Setting, default: float) -> Array:
        return np.broadcast_to(setting.checked(given.get(setting.name, default), leading, "ragdolls"), count)

    frame = checked_frame(
        positions, given.get("rotation", IDENTITY), leading, "positions" if leading else "position"
    )
    masses = for_each(MASS, BODY["density"].default * skeleton._volume)
    values = body_motion(rigging, given.get("bones"), frame, given.get("velocity", ZEROS), leading)
    values |= {name: for_bodies(name, given[name], leading, size) for name in OF_THE_BODIES if name in given}
    values["mass"] = np.outer(masses, skeleton._shares).ravel()
    frictions = np.outer(
        EARTH_GRAVITY * masses * for_each(JOINT_FRICTION, JOINT_FRICTION.default), skeleton._leverages
    )

    def add(rigid: RigidSimulation) -> RagdollIdentity:
        bodies, enter_bodies = rigid.prepare(np.tile(skeleton._shapes, count), (count * size,), values)
        roots = bodies.first + size * np.arange(count)[:, None]
        joints, enter_joints = rigid.joints.prepare(_joints_of(skeleton, roots, frictions), rigid.upcoming)
        identity = RagdollIdentity(leading, rigging, bodies, joints)
        ignored = pair_keys(roots + skeleton._ignored[:, 0], roots + skeleton._ignored[:, 1]).ravel()

        def commit() -> None:
            rigid.bodies.ignore(ignored, True)  # first, since it may refuse
            enter_bodies()
            enter_joints()
            rigid.ragdolls[bodies] = identity

        run_whole(commit)
        return identity

    return solver.use(add)


def for_bodies(name: str, value: object, leading: Leading, size: int) -> Array:
    """A setting that is given by ragdoll, for each of its `size` bodies."""
    setting = BODY.settings[name]
    values = setting.checked(value, leading, "ragdolls").astype(type(setting.default))
    return values.repeat(size) if values.ndim else values


def _joints_of(skeleton: Skeleton, roots: Array, frictions: Array) -> Records:
    records = skeleton._joints[None].repeat(len(roots), axis=0)
    records["a"] += roots
    records["b"] += roots
    turns = records["axes"][..., SWING_X:]
    turns["friction"] = frictions[..., None] * (turns["low"] < turns["high"])
    return records.ravel()

"""Ragdolls that fall in piles, in Treadle and in rapier3d, with sleeping off."""

import numpy as np

from harness.peers import Rival, installed, rapier_world
from treadle import Compound, Skeleton
from treadle.apps.scenes import figure
from treadle.base.rotations import IDENTITY, rotate
from treadle.geometry.weighting import unweighted

PILES_A_SIDE, LAYERS = 4, 10
FRICTION = 0.5


def piles(world):
    """They start on their backs, each turned its own way."""
    skeleton = Skeleton(
        figure.PARENTS,
        figure.POINTS,
        names=list(figure.JOINTS),
        capsules=figure.CAPSULES,
        capsule_bones=figure.CAPSULE_BONES,
    )
    across, along, layer = np.indices((PILES_A_SIDE, PILES_A_SIDE, LAYERS)).reshape(3, -1)
    half = np.random.default_rng(0).uniform(0, np.pi, len(layer))
    rotations = np.column_stack([-np.cos(half), np.sin(half), np.sin(half), np.cos(half)]) / np.sqrt(2)
    centres = np.column_stack([5 * across, 0.5 + 0.5 * layer, 5 * along])
    world.add_plane(friction=FRICTION)
    positions = centres - rotate(rotations, np.array([0, 0.95, 0]))
    return world.add_ragdolls(skeleton, positions, rotation=rotations, sleep_speed=0, friction=FRICTION)


def _records(ragdolls):
    return ragdolls._solver.use(lambda rigid: rigid.joints.records[ragdolls._joint_slots(rigid)])


def strains(ragdolls):
    """The widest gap in any joint, and the furthest that any has turned past a limit."""
    now, axes = np.array([joint.coordinates for joint in ragdolls.joints]), _records(ragdolls)["axes"]
    return {
        "gap_mm": 1e3 * float(np.linalg.norm(now[:, :3], axis=1).max()),
        "past_limit": float(np.maximum(axes["low"] - now, now - axes["high"])[:, 3:].max()),
    }


def in_rapier(ragdolls):
    """The same capsules, masses, frames and limits. It has less to do, since its joints have no friction."""
    import rapier3d as r

    def pose(position, rotation):
        return r.Isometry3(
            r.Vec3(*np.asarray(position).tolist()), r.Rotation3(*np.roll(rotation, 1).tolist())
        )

    world, bodies = rapier_world(), []
    world.add_collider(r.Collider.cuboid(100, 1, 100).translation((0, -1, 0)).friction(FRICTION))
    for body in ragdolls.bodies:
        shape = unweighted(body.shape)[0]
        parts = shape.children if isinstance(shape, Compound) else [(shape, np.zeros(3), np.array(IDENTITY))]
        density = body.mass / sum(part.volume for part, _, _ in parts)
        capsules = [
            r.Collider.capsule_y(part.half_height, part.radius)
            .position(pose(*place))
            .density(density)
            .friction(FRICTION)
            for part, *place in parts
        ]
        start = r.RigidBody.dynamic().position(pose(body.position, body.rotation)).can_sleep(False)
        bodies.append(world.add_body(start, capsules))
    first = ragdolls._identity.bodies.first
    for record in _records(ragdolls):
        locked, joint = r.JointAxesMask.LIN_AXES, r.GenericJointBuilder(r.JointAxesMask.LIN_AXES)
        for name, axis in zip(("ANG_X", "ANG_Y", "ANG_Z"), record["axes"][3:], strict=True):
            if axis["low"] == axis["high"]:
                locked = locked | getattr(r.JointAxesMask, name)
            else:
                joint = joint.limits(getattr(r.JointAxis, name), float(axis["low"]), float(axis["high"]))
        joint = joint.local_frame1(pose(record["anchor_b"], record["frame_b"])).locked_axes(locked)
        joint = joint.local_frame2(pose(record["anchor_a"], record["frame_a"])).contacts_enabled(False)
        world.impulse_joints.insert(bodies[record["b"] - first], bodies[record["a"] - first], joint, True)
    return Rival(world.step, lambda: {"top": max(world.rigid_bodies[each].translation.y for each in bodies)})


def rivals(ragdolls):
    return installed({"rapier3d": in_rapier}, ragdolls)

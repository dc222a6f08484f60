"""Two of the scenes that Box3D publishes times for, in it, in rapier3d and in Treadle.

Each engine has its default solver, one thread, and no sleeping. Gravity is 10 m/s² and friction 0.6.
"""

import weakref
from functools import partial
from typing import NamedTuple

import numpy as np

from harness.peers import Rival, installed, rapier_world
from treadle import Box, Sphere
from treadle.apps.scenes import FRAME_DT

GRAVITY, FRICTION, DENSITY = (0, -10, 0), 0.6, 1000
HALF, RADIUS = 0.5, 0.4
GROUND_HALF, GROUND_CENTRE = (200, 1, 200), (0, -1, 0)
BOX3D_SUBSTEPS = 4


class Scene(NamedTuple):
    """Cubes on the ground, or else balls that do not collide, and are joined half way between centres."""

    positions: np.ndarray
    is_fixed: np.ndarray
    joints: list[tuple[int, int]]

    def quality(self, positions):
        """How far the body that strayed most is from where it began."""
        return {"drift": float(np.linalg.norm(np.asarray(positions) - self.positions, axis=1).max())}

    def arms(self):
        """Each joint's bodies, and its anchor from each."""
        for a, b in self.joints:
            arm = (self.positions[b] - self.positions[a]) / 2
            yield a, b, tuple(arm.tolist()), tuple((-arm).tolist())

    def bodies(self):
        return zip(map(tuple, self.positions.tolist()), self.is_fixed.tolist(), strict=True)


def large_pyramid(base=100):
    """One cube deep."""
    places = [(index + (row - base) / 2, row + HALF, 0) for row in range(base) for index in range(base - row)]
    return Scene(np.array(places), np.zeros(len(places), bool), [])


def joint_grid(side=100):
    """It hangs from its top row."""
    across, down = np.divmod(np.arange(side**2), side)
    joints = [(index - 1, index) for index in np.flatnonzero(down > 0).tolist()]
    joints += [(index - side, index) for index in np.flatnonzero((across > 0) & (down > 0)).tolist()]
    return Scene(np.column_stack([across, -down, np.zeros(side**2)]), down == 0, joints)


def in_treadle(scene, world):
    world.gravity = GRAVITY
    settings = {"friction": FRICTION, "density": DENSITY, "sleep_speed": 0}
    if not scene.joints:
        world.add_body(Box(GROUND_HALF), GROUND_CENTRE, kind="static", friction=FRICTION)
        return world.add_bodies(Box(HALF), scene.positions, **settings)
    kinds = np.where(scene.is_fixed, "static", "dynamic")
    balls = world.add_bodies(Sphere(RADIUS), scene.positions, kind=kinds, collision_mask=0, **settings)
    for a, b, arm, _ in scene.arms():
        world.add_joint("ball", balls[a], balls[b], anchor=scene.positions[a] + arm)
    return balls


def in_rapier(scene):
    from rapier3d import Collider, InteractionGroups, RigidBody, SphericalJointBuilder

    world, bodies = rapier_world(GRAVITY), []
    if not scene.joints:
        world.add_collider(Collider.cuboid(*GROUND_HALF).translation(GROUND_CENTRE).friction(FRICTION))
    for position, is_fixed in scene.bodies():
        body = (RigidBody.fixed() if is_fixed else RigidBody.dynamic()).translation(position).can_sleep(False)
        if scene.joints:
            shape = Collider.ball(RADIUS).collision_groups(InteractionGroups.none())
        else:
            shape = Collider.cuboid(HALF, HALF, HALF)
        bodies.append(world.add_body(body, [shape.density(DENSITY).friction(FRICTION)]))
    for a, b, from_a, from_b in scene.arms():
        joint = SphericalJointBuilder().local_anchor1(from_a).local_anchor2(from_b)
        world.impulse_joints.insert(bodies[a], bodies[b], joint, True)
    return Rival(
        world.step, lambda: scene.quality([xyz(world.rigid_bodies[each].translation) for each in bodies])
    )


def in_box3d(scene):
    """Through its C API, which the `robox3d` wheel bundles."""
    from robox3d._ffi import ffi, lib

    settings = lib.b3DefaultWorldDef()
    settings.gravity, settings.enableSleep, settings.workerCount = GRAVITY, False, 1
    world = lib.b3CreateWorld(ffi.addressof(settings))
    material = lib.b3DefaultShapeDef()
    material.density, material.baseMaterial.friction = DENSITY, FRICTION
    if scene.joints:
        material.filter.maskBits = 0

    def add(position, is_fixed, half):
        new = lib.b3DefaultBodyDef()
        new.position, new.type = position, lib.b3_staticBody if is_fixed else lib.b3_dynamicBody
        body = lib.b3CreateBody(world, ffi.addressof(new))
        if scene.joints:
            lib.b3CreateSphereShape(body, ffi.addressof(material), ffi.new("b3Sphere*", {"radius": RADIUS}))
        else:
            hull = ffi.new("b3BoxHull*", lib.b3MakeBoxHull(*half))
            lib.b3CreateHullShape(body, ffi.addressof(material), ffi.addressof(hull.base))
        return body

    if not scene.joints:
        add(GROUND_CENTRE, True, GROUND_HALF)
    bodies = [add(*each, [HALF] * 3) for each in scene.bodies()]
    for a, b, from_a, from_b in scene.arms():
        joint = lib.b3DefaultSphericalJointDef()
        joint.base.bodyIdA, joint.base.bodyIdB = bodies[a], bodies[b]
        joint.base.localFrameA.p, joint.base.localFrameB.p = from_a, from_b
        lib.b3CreateSphericalJoint(world, ffi.addressof(joint))
    step = partial(lib.b3World_Step, world, FRAME_DT, BOX3D_SUBSTEPS)
    weakref.finalize(step, lib.b3DestroyWorld, world)
    return Rival(step, lambda: scene.quality([xyz(lib.b3Body_GetPosition(each)) for each in bodies]))


def xyz(vector):
    return vector.x, vector.y, vector.z


def rivals(scene):
    return installed({"rapier3d": in_rapier, "robox3d": in_box3d}, scene)

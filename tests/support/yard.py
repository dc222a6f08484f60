"""A world that uses every kind of rigid state, and a game that keeps changing it.

tests/world/saved/ holds a file of it, so what it builds must not change.
"""

import numpy as np

from support.cloth import turned
from treadle import Box, Capsule, ConvexHull, Fabric, Sphere, TriangleMesh

STEPS = (0.016, 0.017, 0.001, 0.05)
RESULTS = ("positions", "rotations", "velocities", "angular_velocities", "asleep")
SETTINGS = ("kind", "mass", "friction", "restitution", "angular_damping", "sleep_speed", "collision_mask")


def furnish(world):
    wedge = ConvexHull([(0, 0, 0), (0.4, 0, 0), (0, 0.3, 0), (0, 0, 0.3), (0.3, 0.2, 0.3)])
    world.rigid_frequency = 400
    world.add_plane((0.02, 1, 0), friction=0.7)
    world.add_body(TriangleMesh([(-1, 0.1, -1), (-1, 0.1, 1), (1, 0.3, 1), (1, 0.3, -1)], [(0, 1, 2, 3)]))
    shapes = [Box((0.2, 0.1, 0.15)), Sphere(0.15), Capsule(0.1, 0.1), wedge]
    world.add_bodies(
        shapes, [(0.05 * level, 0.35 + 0.35 * level, 0) for level in range(4)], restitution=[0, 0.5, 0, 0.2]
    )
    paddle = world.add_body(Box(0.2), (3, 1, 0), kind="kinematic")
    door = world.add_body(Box((0.3, 0.05, 0.2)), (3.6, 1, 0), angular_damping=0.5)
    world.add_body(Box(0.2), (-3, 0.26, 0), sleep_speed=0.5)
    world.add_body(Sphere(0.1), (6, 1.05, 0), mass=0.05)
    world.add_joint(
        "hinge", door, paddle, anchor=(3.3, 1, 0), axis=(0, 0, 1), limits=(-1, 1), max_motor_torque=5
    )
    world.add_cloth(Fabric.grid(8, 8, pinned=[0, 7, 56, 63]), origin=(6, 0.95, 0), pushes_bodies=True)
    world.add_cloth(Fabric.grid(5, 5, 0.3, pinned="top", plane="xy"), origin=(3, 0.6, 0.3)).pin_to(paddle)


def work(world, first, end):
    """Each frame's changes depend on its number alone, and are left pending after the last."""
    for frame in range(first, end):
        world.step(STEPS[frame % len(STEPS)])
        _, _, heap, paddle, door, *others = world.bodies
        paddle.move_to((3, 1 + 0.01 * frame, 0), turned(frame))
        world.joints[0].motor_speed = frame % 3
        heap[0].apply_force((20, 0, 0), point=(0, 0.5, 0))
        if frame % 4 == 1:
            extra = world.add_bodies(
                Sphere(0.1), [(4, 1.3, 0.3 * row) for row in range(frame)], velocities=(0, -9, 0)
            )
            world.add_joint("distance", extra[0], door)
        if frame % 8 == 7:
            world.remove(others[2])
            heap[1].position = (0, 1, 0.1)
            world.gravity = (0, -9 - frame / 100, 0)


def outcome(world):
    arrays = [getattr(body, name) for body in world.bodies for name in RESULTS]
    arrays += [cloth.positions for cloth in world.cloths] + list(world.contact_events)
    return [np.asarray(array).tobytes() for array in arrays]


def settings(world):
    bodies = [[np.asarray(getattr(body, name)).tolist() for name in SETTINGS] for body in world.bodies]
    joints = [(joint.kind, joint.bodies[0].id, np.round(joint.limits, 2).tolist()) for joint in world.joints]
    return bodies, joints, world.rigid_frequency, world.gravity.tolist()


def places_in(world):
    return np.vstack([np.reshape(item.positions, (-1, 3)) for item in world.bodies + world.cloths])

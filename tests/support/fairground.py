"""A world with shapes of every kind, sensors, all the joints, and what drives bodies, and a game in it."""

import numpy as np

from support.yard import STEPS
from treadle import Box, Capsule, Compound, ConvexHull, Cylinder, Fabric, HeightField, Skeleton, Sphere, Wheel

OF_BODIES = (
    "positions rotations velocities angular_velocities asleep kind mass centre_of_mass inertia sensor "
    "enabled rolling_resistance surface_velocity lock_position lock_rotation"
)
OF_CONTROLLERS = "position velocity grounded ground ground_normal obstacle height radius step_height"
OF_VEHICLES = "throttle top_speed wheel_positions wheel_spins wheel_loads wheel_grounds"
WHEELS = [Wheel((x, -0.2, z), 0.3, steers=z > 0) for x in (-0.8, 0.8) for z in (-1, 1)]


def build(world):
    hills = HeightField(0.02 * np.sin(np.arange(81.0)).reshape(9, 9), (5, 4.9))
    world.add_body(hills.edited(0, 0, holes=[[True]]), user_data="ground")
    wedge = ConvexHull([(0, 0, 0), (0.4, 0, 0), (0, 0.3, 0), (0, 0, 0.3)])
    bell = Compound([(Cylinder(0.1, 0.2), (0, 0, 0), (1, 2, 3, 4)), (wedge, (0.2, 0, 0))])
    cart = Compound([(bell, (0, 0.1, 0), (0, 1, 0, 3)), (Box((0.4, 0.05, 0.3)), (0, -0.2, 0))])
    heap = world.add_bodies(
        [cart, bell.scaled(1.1), Cylinder(0.13, 0.21), Sphere(0.2)],
        [(0, 0.3, 0), (0, 0.8, 0), (1, 0.25, 0), (1, 0.3, 0.1)],
        rolling_resistance=0.05,
        user_data=[{"$array": "0.npy", "é": [1, 2.5, None]}, None, 0, ""],
    )
    heap[0].centre_of_mass, heap[3].inertia = (0.01, -0.1, 0), (0.3, 0.4, 0.5)
    world.ignore(heap[2], heap[3])
    world.add_body(Box(1.5), (0, 0, 0), kind="static", sensor=True)
    world.add_body(Box((1, 0.1, 1)), (5, 0.1, 0), kind="static", surface_velocity=(0.5, 0, 0))
    world.add_body(Box(0.2), (5, 0.4, 0), lock_rotation=True, lock_position=(False, False, True))
    _add_joints(world)
    world.add_controller(0.3, 1.8, (5, 0.21, 0.6), user_data=7)
    world.add_controllers(0.25, 1.5, [(-5, 0.05, 0), (-5, 0.05, 1)], step_height=[0.2, 0.3])
    world.add_vehicle(world.add_body(Box((0.7, 0.2, 1.2)), (10, 0.5, 0)), WHEELS, top_speed=9)
    world.add_vehicles(world.add_bodies(Box((0.7, 0.2, 1.2)), [(-10, 0.5, 0), (-13, 0.5, 0)]), WHEELS[:3])
    _add_ragdolls(world)
    world.add_cloth(Fabric.grid(5, 5), origin=(0, 1.1, 0))


def _add_joints(world):
    links = world.add_bodies(Box(0.1), [(x, 3, 5) for x in range(5)], angular_velocities=(1, 2, 0))
    world.add_joint("slider", links[0], axis=(1, 1, 0), limits=(-0.05, 0.1), friction=2)
    world.add_joint("cone", links[1], anchor=(1.3, 3, 5), axis=(1, 0, 0), swing_limit=0.2)
    world.add_joint("six_axis", links[2], limits={"y": (-1, 1), "twist": None}, spring_frequency=2)
    world.add_joint("distance", links[3], other_anchor=(3, 4, 5), spring_frequency=3)
    world.add_joint("fixed", links[4], break_force=500)


def _add_ragdolls(world):
    points = [(0, 0.2 + 0.4 * bone, 0) for bone in range(3)]
    capsules = [[(0, y + 0.05, 0, 0.1), (0, y + 0.3, 0, 0.1)] for _, y, _ in points]
    skeleton = Skeleton([-1, 0, 1], points, capsules=capsules, capsule_bones=[0, 1, 2], names=["a", "b", "c"])
    world.add_ragdoll(skeleton, (0, 0, -5))
    world.add_ragdolls(skeleton, [(2, 0, -5), (4, 0, -5)])


def play(world, first, end):
    """Each frame's changes depend on its number alone, and are left pending after the last."""
    for frame in range(first, end):
        world.step(STEPS[frame % len(STEPS)])
        ground, heap, _, _, crate, links, *_ = world.bodies
        (player, crowd), (car, *fleets) = world.controllers, world.vehicles
        player.move((0.5, 0, 0))
        crowd.move([(0, 0, 1), (1, 0, -1)])
        car.throttle, car.steering = 1, frame / 40
        crate.enabled = frame % 6 != 2
        if frame == 1:
            crowd[0].jump(2)
            heap[1].shape = Capsule(0.1, 0.15)
        if frame == 3:
            links[4].apply_force((0, -5000, 0))
            player.resize(1.0)
        if frame == 8:
            ground.shape = ground.shape.edited(4, 4, [[0.03]])
            heap[2].centre_of_mass, heap[1].user_data = (0, 0.05, 0), [frame]
            world.ignore(heap[2], heap[3], False)
            world.ignore(heap[0], heap[1])
        if frame == 11:
            world.remove(fleets[0])
            heap[3].position = (3, 1, 0)
            world.remove(world.ragdolls[0].joints[0])
            world.add_joint("ball", links[4], anchor=links[4].position)


def outcome(world):
    arrays = [*world.contact_events, *world.sensor_events, world.cloths[0].positions]
    for items, names in (
        (world.bodies, OF_BODIES),
        (world.joints, "force torque broken break_force"),
        (world.controllers, OF_CONTROLLERS),
        (world.vehicles, OF_VEHICLES),
        (world.ragdolls, "bones"),
    ):
        arrays += [getattr(item, name) for item in items for name in names.split()]
    others = [repr((getattr(body, "shapes", None) or body.shape, body.user_data)) for body in world.bodies]
    ignored = [[other.id for other in body.ignored] for body in world.bodies[1]]
    broken = [world.joints.index(joint) for joint in world.broken_joints]
    limbs = [world.joints.index(joint) for ragdoll in world.ragdolls for joint in ragdoll.joints]
    return [np.asarray(array).tobytes() for array in arrays], others, ignored, broken, limbs

"""A level square metre of cloth, pinned at the back, with each feature at work within a tenth of a second."""

import numpy as np

from treadle import Box, Capsule, ConvexHull, DistanceField, Fabric, Skin, Sphere, TriangleMesh, WindField

HILLS = Fabric.grid(9, 9, size=2)
HILL_POINTS = HILLS.vertices + np.outer(0.03 * np.sin(7 * HILLS.vertices @ (1, 0, 0.6)) - 0.04, (0, 1, 0))


def each_frame(world, change):
    world.add_task("animate", lambda frame: change(frame.index + 1), before="cloth.begin_frame")


def bent(frame):
    bones, angle = np.tile(np.eye(4), (2, 1, 1)), 0.1 * frame
    bones[1, :2, :2] = [(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))]
    bones[0, 1, 3] = 0.01 * frame
    return bones


def skinned(world, fabric):
    x, _, z = fabric.vertices.T
    share = np.clip(2 * x, 0, 1)
    skin = Skin(
        np.tile((0, 1), (len(x), 1)),
        np.column_stack([1 - share, share]),
        travel=np.maximum(0, 0.2 * (z + 0.4)),
        backstop=0.01,
        capsules=[[(0.1 * k - 0.3, -0.05, 0, 0.04), (0.1 * k - 0.3, -0.04, 0.4, 0.03)] for k in range(6)],
        capsule_bones=[(0, 1)] * 6,
    )
    cloth = world.add_cloth(fabric, skin=skin, bones=bent(0), contact_mass_scale=2)
    each_frame(world, lambda frame: setattr(cloth, "bones", bent(frame)))
    return cloth


def carried(world, fabric):
    cloth = world.add_cloth(fabric, angular_drag=0.5, accelerations=fabric.vertices)

    def move(frame):
        cloth.origin, cloth.rotation = (
            (0.01 * frame**2, 0, 0),
            (0, np.sin(0.03 * frame), 0, np.cos(0.03 * frame)),
        )

    each_frame(world, move)
    return cloth


def led_by_pins(world, fabric):
    cloth = world.add_cloth(fabric, drag=0)
    each_frame(world, lambda frame: setattr(cloth, "pin_targets", fabric.vertices - (0, 0, 0.03 * frame)))
    return cloth


def in_spheres(world, fabric):
    points = fabric.vertices
    cloth = world.add_cloth(fabric, separation_constraints=np.insert(points - (0, 0.03, 0), 3, 0.02, axis=1))
    radii = 0.1 * (points[:, 2] - points[:, 2].min())
    each_frame(world, lambda frame: setattr(cloth, "motion_constraints", np.c_[points + 0.01 * frame, radii]))
    return cloth


def among_solids(world, fabric):
    corners = 0.1 * np.indices((2, 2, 2)).reshape(3, -1).T
    hull = ConvexHull(corners)
    world.wind_field = WindField(np.random.default_rng(0).normal(size=(3, 4, 5, 3)), (-1, -1, -1), (1, 1, 1))
    return world.add_cloth(
        fabric,
        triangles=HILL_POINTS[HILLS.triangles],
        convexes=[[(1, 1, 0, -0.1), (-1, 1, 0, 0.12), (0, 0, 1, -0.3)]],
        fields=[DistanceField.from_mesh(hull.vertices, hull.triangles, resolution=16)],
        field_poses=[(0.2, -0.11, 0.2, 0, 0, 0, 1)],
    )


def among_many_colliders(world, fabric):
    places = np.random.default_rng(0).uniform((-3, -0.1, -3), (3, -0.05, 3), (600, 3))
    world.colliders.spheres = np.insert(places, 3, 0.06, axis=1)
    return world.add_cloth(fabric)


def on_bodies(world, fabric, **settings):
    shapes = [Box(0.08), Sphere(0.08), Capsule(0.05, 0.03), ConvexHull(0.08 * np.r_[np.eye(3), -np.eye(3)])]
    places = [(0.2 * k - 0.3, -0.085, 0.2) for k in range(4)]
    world.add_bodies(
        shapes, places, gravity_scale=0, collision_mask=1, collision_group=2, angular_velocity=(1, 2, 0)
    )
    world.add_bodies(
        TriangleMesh(HILL_POINTS, HILLS.triangles), [(0, 0, 0)], collision_mask=1, collision_group=2
    )
    return world.add_cloth(fabric, **settings)


def pushing_bodies(world, fabric):
    return on_bodies(world, fabric, pushes_bodies=True)


def with_hinges_and_virtual_particles(world, fabric):
    settings = {
        "angle_stiffness": 0.2,
        "virtual_particles": [(0.3, 0.3, 0.4)],
        "spheres": [(0, -0.11, 0, 0.1)],
    }
    return world.add_cloth(fabric, **settings)


SETUPS = {
    add.__name__: add
    for add in (
        skinned,
        carried,
        led_by_pins,
        in_spheres,
        among_solids,
        among_many_colliders,
        on_bodies,
        pushing_bodies,
        with_hinges_and_virtual_particles,
    )
}

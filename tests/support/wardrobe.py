"""A world that uses every kind of state, and a game that keeps changing it.

tests/world/saved/ holds files of it, so what it builds must not change.
"""

import numpy as np

from support.cloth import box_mesh, box_planes, turned
from treadle import DistanceField, Fabric, Skin, WindField
from treadle.cloth.attributes import CLOTH, SHARED, WORLD_COLLIDERS
from treadle.core.environment import ENVIRONMENT

STEPS = (0.016, 0.017, 0.001, 0.02)
RESULTS = ("positions", "velocities", "world_positions", "normals", "bounds", "asleep", "failed")


def seamed():
    """Every triangle has its own vertices."""
    flat = Fabric.grid(5, 5, 0.4)
    corners = flat.triangles.ravel()
    faces = np.arange(len(corners)).reshape(-1, 3)
    stiffness = np.linspace(0.5, 1, 25)[corners]
    return Fabric.from_mesh(
        flat.vertices[corners], faces, pinned="back", uvs=flat.uvs[corners], stiffness=stiffness
    )


def bones(lean):
    matrices = np.tile(np.eye(4), (2, 1, 1))
    matrices[1, 0, 3] = lean
    return matrices


def dress(world):
    square = Fabric.grid(8, 8, 0.5, pinned="back")
    vertices, faces = box_mesh((-0.1, -0.3, -0.2), (0.1, -0.15, 0.1))
    block = DistanceField.from_mesh(vertices, faces, resolution=16)
    blend = np.linspace(0.1, 0.9, 64)
    skin = Skin(
        np.tile([0, 1], (64, 1)),
        np.column_stack([blend, 1.3 - blend]),
        travel=0.3,
        backstop=0.2,
        capsules=[[(0, -0.2, -0.2, 0.05), (0, -0.2, 0.1, 0.05)]],
        capsule_bones=[1],
    )
    world.wind, world.cloth_collision_distance = (1, 0, 0.5), 0.02
    world.wind_field = WindField(np.linspace(-1, 1, 81).reshape(3, 3, 3, 3), (-1, -1, -1), (5, 1, 1))
    world.colliders.planes = [(0, 1, 0, 0.4)]
    world.colliders.spheres = [(0, -0.3, -0.1, 0.1)]
    world.colliders.triangles = vertices[faces] + (4, 0, 0)
    world.colliders.fields = [block]
    world.colliders.field_poses = [(3, 0, 0, 0, 0, 0, 1)]

    world.add_cloth(square, gusts=0.5, lift=0.3, self_collision_distance=0.04, rotation=turned(33))
    world.add_cloth(square, skin=skin, bones=bones(0), origin=(1, 0, 0), angle_stiffness=0.3)
    world.add_cloth(
        seamed(), origin=(2, 0, 0), triangles=vertices[faces], virtual_particles=[(0.4, 0.3, 0.3)]
    )
    batch = world.add_cloths(square, 3, origin=[(3, 0, 0), (4, 0, 0), (5, 0, 0)], frequency=[300, 250, 420])
    batch[0].convexes = [box_planes((-0.3, -0.2, -0.3), (-0.1, -0.1, 0.3))]
    batch[1].pinned, batch[1].masses = "left", np.linspace(1e-3, 2e-3, 64)
    batch[2].fields = [block]
    world.add_cloth(square, origin=(7, 0, 0), sleep_speed=10, sleep_count=2, sleep_interval=0.03)


def play(world, first, end):
    """Each frame's changes depend on its number alone, and are left pending after the last."""
    for frame in range(first, end):
        world.step(STEPS[frame % len(STEPS)])
        flag, cape, seam, batch, sleeper = world.cloths[:5]
        swing = 0.05 * np.sin(frame / 3)
        flag.origin, flag.rotation = (swing, 0, 0), turned(33 + frame)
        cape.bones = bones(swing)
        seam.triangles = seam.triangles + (0, 0.002, 0)
        batch[2].field_poses = [(swing, 0, 0, *turned(frame))]
        batch[0].pin_targets = batch.fabric.vertices[:8] + (0, swing, 0)
        if frame % 7 == 3:
            world.colliders.spheres = [(swing, -0.3, -0.1, 0.1)]
            world.colliders.triangles = world.colliders.triangles + (0, 0.01, 0)
            batch[1].spheres = [(0, -0.2, 0, 0.1)] * (frame % 3)
        if frame % 5 == 2:
            cape.reset()
            batch[1].velocities = (0, 1, 0)
            flag.teleport((swing, 0.01, 0))
        if frame % 11 == 5:
            sleeper.sleep()


def results(world):
    return [np.asarray(getattr(cloth, name)).tobytes() for cloth in world.cloths for name in RESULTS]


def settings(world):
    """All that can be set, as nested lists."""
    singles = [cloth for added in world.cloths for cloth in (added if hasattr(added, "__len__") else [added])]
    own = [name for name in CLOTH.keywords if name not in RESULTS]
    holders = [(world, [*ENVIRONMENT, *SHARED]), (world.colliders, WORLD_COLLIDERS)]
    return [
        {name: plain(getattr(holder, name)) for name in names}
        for holder, names in holders + [(cloth, own) for cloth in singles]
    ]


def plain(value):
    if isinstance(value, tuple):
        return [plain(item) for item in value]
    if isinstance(value, DistanceField | WindField):
        return plain((value.values, value.low, value.high))
    if isinstance(value, Skin):
        return plain(tuple(getattr(value, name) for name in Skin.__slots__))
    return np.asarray(value).tolist()

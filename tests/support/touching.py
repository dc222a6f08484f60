"""Small scenes in which ropes, soft bodies, cloth and characters meet."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial import ConvexHull

from support.rigged import write_rigged
from treadle import Box, Fabric, Plane, Rig
from treadle.apps.scenes.tearing import ball_mesh


def solid(points):
    faces = ConvexHull(points).simplices
    a, b, c = (points - points.mean(axis=0))[faces.T]
    is_inward = (np.cross(b - a, c - a) * a).sum(axis=1) < 0
    faces[is_inward] = faces[is_inward, ::-1]
    return points, faces


def ball(radius, centre=(0, 0, 0), count=120):
    turns = np.arange(count) + 0.5
    y = 1 - 2 * turns / count
    ring = np.sqrt(1 - y * y)
    return solid(
        np.column_stack([ring * np.cos(2.4 * turns), y, ring * np.sin(2.4 * turns)]) * radius + centre
    )


def cube(half, centre=(0, 0, 0)):
    return solid((np.indices((2, 2, 2)).reshape(3, -1).T * 2.0 - 1) * half + centre)


def corners(side):
    return [0, side - 1, side * side - side, side * side - 1]


def run(world, seconds, fps=60):
    for _ in range(round(seconds * fps)):
        world.step(1 / fps)


def top_speed(item):
    return np.linalg.norm(item.velocities, axis=-1).max()


def add_floor(world):
    return world.add_body(Plane(), kind="static")


def add_hammock(world, side=14, **settings):
    return world.add_cloth(Fabric.grid(side, side, 1.0, pinned=corners(side)), **settings)


def add_loose_rope(world, height=0.1, **settings):
    return world.add_rope(np.linspace((-0.3, height, -0.1), (0.3, height, 0.13), 13), **settings)


def add_parachute(world, mass=2.0, side=10):
    fabric, rim = Fabric.grid(side, side, 2.0), corners(side)
    canopy = world.add_cloth(fabric, damping=0)
    crate = world.add_body(Box((0.1, 0.1, 0.1)), position=(0, -2, 0), mass=mass)
    tops = fabric.vertices[rim]
    lines = world.add_ropes(np.linspace(tops, 0.09 * tops + (0, -1.9, 0), 8, axis=1), 0.003)
    lines.attach(crate, [-1])
    lines.attach(canopy, [0], vertices=rim)
    return canopy, lines, crate


def add_dome(world, mass=80.0):
    """A round parachute, 6 m across, and its crate."""
    points, faces = ball_mesh(3.0)
    used, faces = np.unique(faces[(points[faces, 1] > -1e-6).all(axis=1)], return_inverse=True)
    points = points[used]
    rim = np.flatnonzero(points[:, 1] < 0.24)
    rim = rim[np.argsort(np.arctan2(points[rim, 0], points[rim, 2]))][::2]
    canopy = world.add_cloth(Fabric.from_mesh(points, faces.reshape(-1, 3)), areal_density=0.06)
    crate = world.add_body(Box(0.25), (0, -6.25, 0), mass=mass)
    ends = points[rim] * (0.06, 0, 0.06) + (0, -6, 0)
    lines = world.add_ropes(np.linspace(points[rim], ends, 8, axis=1), 0.002)
    lines.attach(crate, [-1])
    lines.attach(canopy, [0], vertices=rim)
    return canopy, crate


def add_net(world, count=6, **settings):
    """Two batches of ropes that cross, tied wherever they do."""
    along, across = np.linspace(-0.7, 0.7, 2 * count + 3), np.linspace(-0.5, 0.5, count)
    points = np.array([[(x, 0, z) for x in along] for z in across])
    warp, weft = (
        world.add_ropes(each, 0.005, pinned=[0, -1], **settings) for each in (points, points[..., ::-1])
    )
    for row in range(count):
        for column in range(count):
            warp[row].attach(weft[column], [2 + 2 * column], vertices=2 + 2 * row)
    return warp, weft


def rig_in(folder):
    return Rig.load(write_rigged(folder / "caped.glb", cape="skinned"))


def add_haired(world, rig, strands=6, length=0.55):
    """Its hair stands out behind its head, and falls on its cape."""
    hero = world.add_character(rig, ["Cape"])
    angles = np.linspace(-0.6, 0.6, strands)
    outward = np.column_stack([np.sin(angles), 0 * angles, -np.cos(angles)])
    roots = (0, 1.7, 0) + 0.1 * outward
    hair = world.add_hair(
        np.linspace(roots, roots + length * outward, 12, axis=1), hero, bone="head", shape_memory=0
    )
    return hero, hair


def add_all(world, rig=None):
    """One of each kind of contact and attachment."""
    add_parachute(world, side=5)
    with TemporaryDirectory() as folder:
        add_haired(world, rig or rig_in(Path(folder)), 3)
    add_hammock(world, 8, origin=(3, 0, 0))
    world.add_soft_bodies(*cube(0.1), [(3, 0.11, 0), (3.02, 0.32, 0)], resolution=2, density=50)
    rope = world.add_rope(np.linspace((2.7, 0.44, 0), (3.3, 0.44, 0), 9), 0.005)
    rope.attach(world.soft_bodies[-1][1], [2])

"""Scenes of cloth that holds a gas, and of cloth that tears."""

import numpy as np

from treadle.base.exact import units_of
from treadle.base.hints import Array, Doubles
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth
from treadle.geometry.shapes import Box, Sphere
from treadle.tasks import Frame
from treadle.world import World

_GOLDEN = (1 + np.sqrt(5)) / 2


def ball_mesh(radius: float, halvings: int = 3) -> tuple[Doubles, Array]:
    """An icosahedron whose edges have been halved so often: 162 vertices after two, and 642 after three."""
    corners = np.array([(0, a, b * _GOLDEN) for a in (-1, 1) for b in (-1, 1)])
    points = np.concatenate([np.roll(corners, turn, axis=1) for turn in range(3)])
    is_edge = np.triu(np.abs(np.square(points[:, None] - points).sum(axis=2) - 4) < 0.1)
    faces = np.argwhere(is_edge[:, :, None] & is_edge[:, None] & is_edge)
    a, b, c = points[faces.T]
    faces = np.where((np.cross(a, b) * c).sum(axis=1, keepdims=True) > 0, faces, faces[:, ::-1])
    for _ in range(halvings):
        sides = np.sort(faces[:, [[0, 1], [1, 2], [2, 0]]]).reshape(-1, 2)
        edges, middles = np.unique(sides, axis=0, return_inverse=True)
        six = np.hstack([faces, len(points) + middles.reshape(-1, 3)])
        faces = six[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3)
        points = units_of(points)
        points = np.concatenate([points, points[edges[:, 0]] + points[edges[:, 1]]])
    return radius * units_of(points), faces


def balloon(world: World) -> Cloth:
    """A ball that bounces, four that bear a slab, and one that is burst. Returns the first."""
    world.add_plane()
    coarse, fine = Fabric.from_mesh(*ball_mesh(0.15, 2)), Fabric.from_mesh(*ball_mesh(0.22))
    ball = world.add_cloth(
        fine, pressure=2000, origin=(-0.85, 1.1, 0.3), areal_density=0.5, damping=0, drag=0.3
    )
    places = [(x, 0.156, z) for x in (-0.2, 0.2) for z in (-0.2, 0.2)]
    world.add_cloths(coarse, 4, pressure=1500, origin=places, areal_density=1.0, pushes_bodies=True)
    world.add_body(Box((0.4, 0.08, 0.4)), (0, 0.6, 0), mass=12.0)
    doomed = world.add_cloth(fine, pressure=1000, origin=(0.9, 0.226, -0.2), tearable=True)
    seconds = 0.0

    def stab(frame: Frame) -> None:
        nonlocal seconds
        if seconds <= 1 < (seconds := seconds + frame.dt):
            doomed.cut([(0.88, 0.4, -0.2), (0.88, 0.5, -0.2)], [(0.92, 0.4, -0.2), (0.92, 0.5, -0.2)])

    world.add_task("balloon.stab", stab, before="cloth.begin_frame")
    return ball


def tear(world: World) -> Cloth:
    """A ball that is thrown through a sheet in a frame, and a banner that is slashed. Returns the sheet."""
    world.add_plane()
    bars = [Box((0.03, 0.8, 0.03))] * 2 + [Box((0.7, 0.03, 0.03))] * 2 + [Box((0.5, 0.02, 0.02))]
    places = [(-0.64, 0.8, 0), (0.64, 0.8, 0), (0, 0.26, 0), (0, 1.54, 0), (1.2, 1.53, 0)]
    world.add_bodies(bars, places, kind="static")
    flat = Fabric.grid(40, 40, 1.2, plane="xy")
    rim = np.abs(flat.vertices).max(axis=1) > 0.599
    sheet = world.add_cloth(
        Fabric.grid(40, 40, 1.2, plane="xy", pinned=rim),
        origin=(0, 0.9, 0),
        tear_strain=0.25,
        pushes_bodies=True,
    )
    world.add_body(Sphere(0.14), (0.05, 0.65, 2.2), velocity=(0, 2.4, -7), mass=4.0, angular_damping=4.0)
    banner = world.add_cloth(
        Fabric.grid(24, 36, (0.8, 1.2), plane="xy", pinned="top"),
        origin=(1.25, 0.9, 0),
        wind=(0, 0, -1),
        frequency=600,
        self_collision_distance=0.025,
        tearable=True,
    )
    seconds = 0.0

    def blade(time: float) -> list[tuple[float, float, float]]:
        way = min(max((time - 1.0) / 0.3, 0.0), 1.0)
        return [(0.75 + way, 1.15 - 0.45 * way, z) for z in (-0.6, 0.6)]

    def slash(frame: Frame) -> None:
        nonlocal seconds
        before, after = blade(seconds), blade(seconds := seconds + frame.dt)
        if before != after:
            banner.cut(before, after)

    world.add_task("tear.slash", slash, before="cloth.begin_frame")
    return sheet


WITH_TEARS = {"balloon": balloon, "tear": tear}

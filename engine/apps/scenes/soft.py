"""A scene of soft bodies."""

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.exact import units_of
from treadle.base.hints import Array
from treadle.geometry.shapes import Box, Sphere
from treadle.soft.handles import SoftBody
from treadle.world import World

Surface = tuple[Array, Array]  # vertices and quads


def block(size: ArrayLike, centre: ArrayLike = (0, 0, 0), pieces: int = 1) -> Surface:
    """A box whose sides are each cut into `pieces` by `pieces`."""
    steps = np.arange(pieces + 1)
    side = np.stack(np.meshgrid([pieces], steps, steps, indexing="ij"), axis=-1)[0]
    quads = np.stack([side[:-1, :-1], side[1:, :-1], side[1:, 1:], side[:-1, 1:]], axis=2).reshape(-1, 4, 3)
    sides = [np.roll(each, axis, axis=-1) for axis in range(3) for each in (quads, pieces - quads[:, ::-1])]
    points, faces = np.unique(np.concatenate(sides).reshape(-1, 3), axis=0, return_inverse=True)
    return (points / pieces - 0.5) * np.asarray(size) + np.asarray(centre), faces.reshape(-1, 4)


def ring(radius: float, thickness: float, centre: ArrayLike) -> Surface:
    """It stands upright, around z."""
    around, across = np.indices((40, 16))
    turn, twist = 2 * np.pi * around / 40, 2 * np.pi * across / 16
    reach = radius + thickness * np.cos(twist)
    points = np.stack([reach * np.cos(turn), reach * np.sin(turn), thickness * np.sin(twist)], axis=-1)
    corners = [(around + i) % 40 * 16 + (across + j) % 16 for i, j in ((0, 0), (1, 0), (1, 1), (0, 1))]
    return points.reshape(-1, 3) + np.asarray(centre), np.stack(corners, axis=-1).reshape(-1, 4)


def starfish(radius: float, centre: ArrayLike) -> Surface:
    points, faces = block(1, pieces=24)
    x, y, z = units_of(points).T
    arms = np.cos(2.5 * np.arctan2(z, x)) ** 4 * (1 - y * y) ** 2
    reach = radius * (0.35 + 0.65 * arms)
    return np.column_stack([x * reach, 0.16 * radius * y, z * reach]) + np.asarray(centre), faces


def soft(world: World) -> SoftBody:
    """A crate drops on a jelly, a tyre rolls, a starfish drapes a ball, and a ball bends a diving board.

    Returns the jelly.
    """
    world.add_plane()
    jelly = world.add_soft_body(*block((0.6, 0.4, 0.6), (-0.9, 0.2, 0.3), 12), youngs_modulus=2e4)
    world.add_body(Box(0.15), (-0.88, 1.1, 0.3), rotation=(0.05, 0.2, 0.1, 0.97), mass=25)

    points, faces = ring(0.25, 0.08, (-1.2, 1.0, 1.1))
    rolling = np.cross((0, 0, -2.5), points - points.mean(axis=0)) + np.array([0.8, 0, 0])
    world.add_soft_body(points, faces, youngs_modulus=4e5, friction=0.9, velocities=rolling)

    world.add_body(Sphere(0.25), (0.2, 0.25, 0.3), kind="static")
    world.add_soft_body(*starfish(0.55, (0.2, 1.0, 0.3)), youngs_modulus=3e4, friction=0.9)

    world.add_body(Box((0.1, 0.45, 0.2)), (1.8, 0.45, 0.3), kind="static")
    points, faces = block((0.8, 0.1, 0.3), (1.3, 0.8, 0.3), 12)
    world.add_soft_body(points, faces, youngs_modulus=2e6, density=300, pinned=points[:, 0] > 1.69)
    world.add_body(Sphere(0.09), (1.1, 1.5, 0.3), mass=4, angular_damping=4)
    return jelly


WITH_SOFT_BODIES = {"soft": soft}

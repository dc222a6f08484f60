"""Shapes, scenes and measures for the tests of soft bodies."""

import numpy as np

from treadle import Box, Sphere
from treadle.apps.scenes.soft import block

DT = 1 / 60


def run(world, seconds, measure=lambda: 0, dt=DT):
    """What `measure` gives after each frame."""
    return np.array([(world.step(dt), measure())[1] for _ in range(round(seconds / dt))])


def settle(world, item, seconds=8):
    for _ in range(round(seconds / DT)):
        world.step(DT)
        if np.all(item.asleep):
            return
    raise AssertionError("it is still awake")


def slab(lift=0.0, pieces=1):
    """32 kg at the default density, on y = `lift`."""
    return block((0.4, 0.2, 0.4), (0, 0.1 + lift, 0), pieces)


def ball(radius, centre=(0, 0, 0), pieces=8):
    points, faces = block(1, pieces=pieces)
    return radius * points / np.sqrt(np.square(points).sum(axis=1, keepdims=True)) + centre, faces


def joined(*meshes):
    firsts = np.cumsum([0, *(len(points) for points, _ in meshes)])
    faces = [own + first for (_, own), first in zip(meshes, firsts, strict=False)]
    return np.concatenate([points for points, _ in meshes]), np.concatenate(faces)


def distortion(positions, rest):
    """The furthest that a vertex is from the rest shape, once that is turned and moved to fit."""
    now, then = positions - positions.mean(axis=0), rest - rest.mean(axis=0)
    left, _, right = np.linalg.svd(now.T @ then)
    turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return np.abs(now - then @ turn.T).max()


def jellies(world):
    """Soft bodies under a crate and a marble, on a plank, on pins, and just moved."""
    world.add_plane()
    world.add_soft_body(*slab(), resolution=4)
    world.add_bodies([Box(0.08), Sphere(0.02)], [(-0.1, 0.29, 0), (0.13, 0.23, 0.04)], mass=[5, 0.1])
    world.add_body(Box((0.2, 0.02, 0.5)), (1, 0.02, 0), mass=3)
    balls = world.add_soft_bodies(*ball(0.1, pieces=3), [(1, 0.15, -0.2), (1, 0.16, 0.2)], resolution=3)
    balls[1].positions = balls[1].positions * (1, 0.9, 1)
    balls.velocities = (0, -1, 0)
    points, faces = block((0.2, 0.4, 0.2), (2, 1, 0))
    hung = world.add_soft_body(points, faces, resolution=3, pinned=points[:, 1] > 1)
    hung.attach(world.add_body(Box(0.1), (2, 0.7, 0)), points[:, 1] < 1, collide=False)

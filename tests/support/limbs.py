"""Small skinned bodies, and skins for them."""

from types import SimpleNamespace

import numpy as np

from treadle import Fabric, Skin


def limb(radius=0.05, half=0.15, at=(0, 0, 0), bone=1, sides=12, rings=7, closed=True):
    """A tube along x. Each triangle has its own vertices, as flat shading gives it."""
    angles = np.arange(sides) * 2 * np.pi / sides
    circle = np.round(np.stack([0 * angles, np.cos(angles), np.sin(angles)], axis=1), 4)
    rows = [radius * circle + (x, 0, 0) for x in np.linspace(-half, half, rings)]
    if closed:
        tip = 0 * circle + (half + radius, 0, 0)
        rows = [-tip, *rows, tip]
    a = np.array(rows) + at
    b = np.roll(a, -1, axis=1)
    corners = [np.stack([a[:-1], b[:-1], b[1:]], axis=2), np.stack([a[:-1], b[1:], a[1:]], axis=2)]
    return mesh_of(np.reshape(corners, (-1, 3, 3)), bone)


def mesh_of(corners, bones):
    count = 3 * len(corners)
    return SimpleNamespace(
        vertices=np.reshape(corners, (count, 3)),
        triangles=np.arange(count).reshape(-1, 3),
        bone_indices=np.broadcast_to(bones, (count, 1)),
        weights=np.ones((count, 1)),
    )


def joined(*meshes):
    corners = np.concatenate([mesh.vertices[mesh.triangles] for mesh in meshes])
    return mesh_of(corners, np.concatenate([mesh.bone_indices for mesh in meshes]))


def skin_of(fabric, **options):
    """All of it follows bone 0."""
    count = len(fabric.vertices)
    return Skin(np.zeros((count, 1), int), np.ones((count, 1)), **options)


def shifted(*offsets):
    bones = np.tile(np.eye(4), (len(offsets), 1, 1))
    bones[:, :3, 3] = offsets
    return bones


def curtain(side=15, size=0.6):
    return Fabric.grid(side, side, size=(size, size), plane="xy", pinned="top")

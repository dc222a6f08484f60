"""Small things that the cloth tests share."""

import numpy as np

from treadle import Fabric
from treadle.scenes import FRAME_DT


def run(world, frames, dt=FRAME_DT):
    for _ in range(frames):
        world.step(dt)


def distances(a, b):
    return np.linalg.norm(np.asarray(a, float) - b, axis=-1)


def grid_quads(columns, rows):
    corners = np.arange(columns * rows).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return corners + np.array([0, columns, columns + 1, 1])


def placed(fabric, offset=(0, 0, 0), rotation=None, **options):
    """The same mesh somewhere else."""
    vertices = fabric.vertices if rotation is None else fabric.vertices @ np.transpose(rotation)
    return Fabric.from_mesh(vertices + offset, fabric.triangles, **options)


def irregular(side, seed=0, **options):
    """A bumpy square metre with uneven triangles, in shuffled order."""
    random = np.random.default_rng(seed)
    vertices = Fabric.grid(side, side).vertices + random.uniform(-0.3, 0.3, (side * side, 3)) / side
    quads = grid_quads(side, side)
    quads = np.where(random.random((len(quads), 1)) < 0.5, quads, np.roll(quads, 1, axis=1))
    triangles = random.permutation(quads[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3))
    return Fabric.from_mesh(vertices, triangles, **options)

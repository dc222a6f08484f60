"""Surfaces through a stack of horizontal ellipses."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.hints import Doubles


def loft(sections: ArrayLike, columns: int) -> tuple[Doubles, NDArray[np.int64]]:
    """Vertices, row by row, and quads that face outwards if the sections are listed from the top.

    A section is its height, its radii along x and z, and the degrees that it reaches to either side of -z.
    The surface is closed round the y axis if all of them reach 180.
    """
    height, width, depth, reach = np.asarray(sections, float).T[..., None]
    closed = bool((reach == 180).all())
    angles = np.radians(reach) * np.linspace(-1, 1, columns, endpoint=not closed)
    vertices = np.stack(np.broadcast_arrays(width * np.sin(angles), height, -depth * np.cos(angles)), axis=-1)
    grid = np.arange(angles.size).reshape(angles.shape)
    if closed:
        grid = np.hstack([grid, grid[:, :1]])
    quads = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1)
    return vertices.reshape(-1, 3), quads.reshape(-1, 4)


def evenly_spaced(sections: ArrayLike, rows: int) -> Doubles:
    """Interpolates `rows` sections from the given ones, equally far apart down the back."""
    given = np.asarray(sections, float)
    steps = np.linalg.norm(np.diff(given[:, [0, 2]], axis=0), axis=1)
    along = np.concatenate([[0], steps.cumsum()])
    return np.stack([np.interp(np.linspace(0, along[-1], rows), along, each) for each in given.T], axis=1)

"""The surfaces of strands."""

import numpy as np

from treadle.base.hints import Array, Floats, Integers
from treadle.geometry.models import unit
from treadle.pictures.shot import DIRECTIONS

_REFERENCES = DIRECTIONS[:13]  # one of each opposite pair


def tubes(points: Floats, radius: float, sides: int, eyes: Array | None) -> tuple[Floats, Floats, Integers]:
    """For (k, n, 3) points: (k, v, 3) vertices and normals, and the triangles of one strand.

    With `eyes`, one for all or for each, `sides` is 2, and they are ribbons that face those.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        along = unit(np.gradient(points, axis=1))
        if eyes is None:
            # One direction for a whole strand, far from all its tangents, keeps the tube from twisting.
            towards = _REFERENCES[np.abs(along @ _REFERENCES.T).max(axis=1).argmin(axis=1), None]
        else:
            towards = unit((eyes[:, None] - points).astype(np.float32))
        across = unit(np.cross(along, towards))[:, :, None]
        front = np.cross(across, along[:, :, None])
        angles = np.linspace(0, 2 * np.pi, sides, endpoint=False, dtype=np.float32)[:, None]
        outward: Array = np.cos(angles) * across - np.sin(angles) * front
        vertices: Array = points[:, :, None] + np.float32(radius) * outward
    grid = np.arange(points.shape[1] * sides).reshape(-1, sides)
    if eyes is None:
        here, beside, normals = grid, np.roll(grid, -1, axis=1), outward
    else:
        here, beside, normals = grid[:, 1:], grid[:, :1], unit(outward + front)
    quads = np.stack([here[:-1], beside[:-1], beside[1:], here[:-1], beside[1:], here[1:]], axis=-1)
    triangles = quads.reshape(-1, 3)
    if eyes is None:
        fan = np.c_[np.zeros(sides - 2, int), 1 : sides - 1, 2:sides]
        triangles = np.vstack([triangles, grid[0, fan[:, ::-1]], grid[-1, fan]])
    return vertices.reshape(len(points), -1, 3), normals.reshape(len(points), -1, 3), triangles

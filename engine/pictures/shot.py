"""What a picture shows: cloths, their colliders and bodies at one moment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Floats
from treadle.base.rotations import rotate
from treadle.geometry.models import Model, unit

Indices = NDArray[np.int64]


class Mesh(NamedTuple):
    positions: Floats  # (copies, n, 3)
    triangles: Indices
    normals: Floats | None = None  # as `positions`; by default, the triangles' own, smoothed


class Instances(NamedTuple):
    """Bodies that share a model."""

    model: Model
    positions: Floats  # (k, 3)
    rotations: Floats  # (k, 4)
    materials: Indices  # (k,)

    def turned(self, vectors: Floats) -> Floats:
        """Rotates n vectors by each body's rotation. Returns (k, n, 3)."""
        axes = rotate(self.rotations[:, None], np.eye(3, dtype=np.float32))
        return np.asarray(vectors.reshape(-1, 3) @ axes, np.float32)

    def placed(self, points: Floats) -> Floats:
        return self.turned(points) + self.positions[:, None]

    def outline(self) -> Floats:
        """Returns (n, 3) points whose bounds are about those of the bodies."""
        return self.placed(extremes(self.model.corners.reshape(1, -1, 3))).reshape(-1, 3)


class Shot(NamedTuple):
    """One or more copies of a scene, each in its own frame, to be drawn side by side."""

    cloths: Sequence[Mesh]
    capsules: Floats  # (copies, k, 2, 4); a sphere is a capsule whose ends are the same
    solids: Sequence[Mesh] = ()
    bodies: Sequence[Instances] = ()  # in the first copy's frame


DIRECTIONS = unit(np.indices((3, 3, 3), np.float32).reshape(3, -1).T - 1)


def extremes(points: Floats) -> Floats:
    """Of (copies, n, 3) points, the farthest in each of `DIRECTIONS`."""
    farthest = (DIRECTIONS @ points.transpose(0, 2, 1)).argmax(axis=2)
    return np.take_along_axis(points, farthest[..., None], axis=1)

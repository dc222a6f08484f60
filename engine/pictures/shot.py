"""A world at one moment, and where the user wants it seen from."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Doubles, Floats
from treadle.geometry.drawables import Drawables
from treadle.geometry.models import unit
from treadle.geometry.sketch import DebugGeometry

Indices = NDArray[np.int64]

MOST_BYTES = 2**30  # of the shots that are kept together
_BYTES_PER_ITEM = 500
_CHANGING = ("positions", "normals", "poses", "ids", "points", "capsules", "planes", "lines", "line_colours")


class Shot(NamedTuple):
    drawables: Drawables
    time: float = 0.0
    eye: Doubles | None = None
    target: Doubles | None = None
    debug: DebugGeometry | None = None

    @property
    def nbytes(self) -> int:
        """About what it adds to a recording: triangles and shapes are shared between frames."""
        meshes, instances, strands, colliders = self.drawables
        items: list[Any] = [*meshes, *instances, *strands, *colliders]
        arrays = [getattr(each, name, None) for each in (*items, self.debug) for name in _CHANGING]
        arrays += [self.debug.triangles] if self.debug is not None else []
        return _BYTES_PER_ITEM * len(items) + sum(each.nbytes for each in arrays if each is not None)


def spaced(shots: Sequence[Shot], seconds: float, most: int) -> Sequence[Shot]:
    """At most `most`, about `seconds` or more apart, ending on the last."""
    interval = (shots[-1].time - shots[0].time) / max(len(shots) - 1, 1)
    stride = max(round(seconds / interval) if interval else 1, -(-len(shots) // most))
    return shots[(len(shots) - 1) % stride :: stride]


DIRECTIONS = unit(np.indices((3, 3, 3), np.float32).reshape(3, -1).T - 1)


def extremes(points: Floats) -> Floats:
    """Of (copies, n, 3) points, the farthest in each of `DIRECTIONS`."""
    farthest = (DIRECTIONS @ points.transpose(0, 2, 1)).argmax(axis=2)
    return np.take_along_axis(points, farthest[..., None], axis=1)

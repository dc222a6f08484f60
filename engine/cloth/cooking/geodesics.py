"""Distances along a surface, for the lengths of tethers."""

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.cooking.native import Indices, Points, _indices, _points
from treadle.device.cpu.library import call_with_arrays


def nearest_pins(points: Points, triangles: Indices, pinned: NDArray[np.bool_]) -> tuple[Indices, Points]:
    """For each point, the nearest pin along the surface and the distance to it, or -1 and infinity.

    On a curved surface the distance errs on the long side, since a short tether puckers the cloth.
    """
    count = len(points)
    anchors = np.where(pinned, np.arange(count), -1).astype(np.int32)
    lengths = np.empty(count)
    call_with_arrays(
        "march_from_pins", _points(points), count, _indices(triangles), len(triangles), anchors, lengths
    )
    return anchors, lengths

"""What a picture shows: cloths and their colliders at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Mesh:
    positions: Floats  # (copies, n, 3)
    triangles: Indices


@dataclass(frozen=True, eq=False)
class Shot:
    """One or more copies of a scene, each in its own frame, to be drawn side by side."""

    cloths: Sequence[Mesh]
    capsules: Floats  # (copies, k, 2, 4); a sphere is a capsule whose ends are the same
    solids: Sequence[Mesh] = ()


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1, leaving zero vectors as they are."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.finfo(np.float32).tiny)
    return scaled

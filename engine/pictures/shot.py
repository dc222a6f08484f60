"""What a picture shows: cloths and their colliders at one moment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Shot:
    """Cloths of one fabric, each in its own frame."""

    positions: Floats  # (cloths, n, 3)
    capsules: Floats  # (cloths, k, 2, 4); a sphere is a capsule whose ends are the same


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1, leaving zero vectors as they are."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.finfo(np.float32).tiny)
    return scaled

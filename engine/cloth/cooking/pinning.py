"""A fabric's pins and particle masses, and the tethers that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.cooking.geodesics import nearest_pins
from treadle.cloth.cooking.native import Indices, Points

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Pinning:
    pinned: Mask  # by particle, as are all the fields
    masses: Points  # relative to their mean; zero for a particle that no face uses
    rest: NDArray[np.float32]  # position and inverse mass
    anchors: Indices
    tether_lengths: NDArray[np.float32]
    target_rows: Indices

    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rest", "anchors", "tether_lengths", "target_rows")}


def pin(
    points: Points, triangles: Indices, particle_of_vertex: Indices, pinned: Mask, masses: Points
) -> Pinning:
    used = masses > 0
    pinned, masses = pinned & used, masses / masses[used].mean()
    free, own = used & ~pinned, np.arange(len(points), dtype=np.int32)
    anchors, lengths = nearest_pins(points, triangles, pinned)
    tethered = free & (anchors >= 0)
    # A welded pin takes the row of its first vertex.
    pinned_particles = particle_of_vertex[pinned[particle_of_vertex]]
    target_rows = np.full(len(points), -1, np.int32)
    target_rows[pinned] = np.unique(pinned_particles, return_index=True)[1]
    return Pinning(
        pinned=pinned,
        masses=masses,
        rest=np.column_stack([points, np.divide(1, masses, out=np.zeros(len(points)), where=free)]).astype(
            np.float32
        ),
        anchors=np.where(tethered, anchors, own),
        tether_lengths=np.where(tethered, lengths, np.finfo(np.float32).max).astype(np.float32),
        target_rows=target_rows,
    )

"""A fabric's pins and particle masses, and the tethers that follow from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treadle.base.hints import Floats, Mask
from treadle.cloth.cooking.native import nearest_pins
from treadle.geometry.meshes import Indices, Points


@dataclass(frozen=True, eq=False)
class Pinning:
    pinned: Mask  # by particle, as are all the fields
    masses: Points  # relative to their mean; zero for a particle that no face uses
    rest: Floats  # position and inverse mass
    anchors: Indices
    tether_lengths: Floats
    target_rows: Indices

    def parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rest", "anchors", "tether_lengths", "target_rows")}


def pin(
    points: Points,
    triangles: Indices,
    particle_of_vertex: Indices,
    pinned: Mask,
    masses: Points,
    like: Pinning | None = None,
) -> Pinning:
    """`like` has the same pins, and so the same tethers, which are slow to find."""
    used = masses > 0
    pinned, masses = pinned & used, masses / masses[used].mean()
    free, own = used & ~pinned, np.arange(len(points), dtype=np.int32)
    anchors, lengths = (
        (like.anchors, like.tether_lengths) if like else nearest_pins(points, triangles, pinned)
    )
    tethered = free & (anchors >= 0)
    # A welded pin takes the row of its first vertex.
    pinned_particles = particle_of_vertex[pinned[particle_of_vertex]]
    target_rows = np.full(len(points), -1, np.int32)
    target_rows[pinned] = np.unique(pinned_particles, return_index=True)[1]
    inverse_masses = np.divide(1, masses, out=np.zeros(len(points)), where=free)
    return Pinning(
        pinned=pinned,
        masses=masses,
        rest=np.column_stack([points, inverse_masses]).astype(np.float32),
        anchors=np.where(tethered, anchors, own),
        tether_lengths=np.where(tethered, lengths, np.finfo(np.float32).max).astype(np.float32),
        target_rows=target_rows,
    )

"""Finds whether a fabric is closed, which way each triangle faces, and the volume inside."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import dots_of
from treadle.base.hints import Array, Doubles, Floats
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.cooking.native import find_pieces

LEAST_VOLUME = 1e-4  # of a cube whose face has the fabric's area


@dataclass(frozen=True, eq=False)
class Envelope:
    senses: Floats  # by triangle: 1 if its front faces out, or else -1
    volume: float  # at rest

    def volumes(self, corners: Array) -> Doubles:
        """Of meshes whose triangles' corners are (..., m, 3, 3)."""
        return np.asarray(np.cumsum(_cone_volumes(corners) * self.senses, axis=-1)[..., -1])


_FOUND: WeakKeyDictionary[Cooked, Envelope | str] = WeakKeyDictionary()


def find_envelope(cooked: Cooked) -> Envelope | str:
    """Or why it has none."""
    if cooked not in _FOUND:
        _FOUND[cooked] = _cook(cooked)
    return _FOUND[cooked]


def envelope_of(cooked: Cooked) -> Envelope:
    if isinstance(found := find_envelope(cooked), str):
        raise ValueError(f"pressure needs a closed fabric, and this one {found}")
    return found


def _cook(cooked: Cooked) -> Envelope | str:
    mesh, count = HalfEdges(cooked.triangles), len(cooked.triangles)
    if rim := np.count_nonzero(mesh.hinge_counts == 0):
        hint = "`spacing` takes a flat shell for one sheet, so subdivide that instead"
        return f"is open: {rim:,} edges have a face on only one side. If the mesh was closed: {hint}"
    if mesh.hinge_counts.max() > 1:
        return "has edges at which more than two faces meet"
    # Each triangle has two sides, and each side goes on into one of its neighbour's.
    left, right = (
        2 * (mesh.left // 3),
        2 * (mesh.right // 3) + (mesh.tail[mesh.left] == mesh.tail[mesh.right]),
    )
    joins = np.concatenate([np.column_stack([left, right]), np.column_stack([left ^ 1, right ^ 1])])
    fronts, backs = find_pieces(joins, 2 * count).reshape(-1, 2).T
    if (fronts == backs).any():
        return "has no inside: its two sides are one"
    if (pieces := len(np.unique(np.minimum(fronts, backs)))) > 1:
        return f"is in {pieces:,} pieces: make a cloth of each"
    senses = np.where(fronts == 0, 1, -1).astype(np.float32)
    volume = float(Envelope(senses, 0).volumes(cooked.points[cooked.triangles]))
    if abs(volume) < LEAST_VOLUME * cooked.area * np.sqrt(cooked.area):
        return "is flat: give it the shape that it has when it is full"
    return Envelope(senses if volume > 0 else -senses, abs(volume))


def _cone_volumes(corners: Array) -> Doubles:
    arms = corners.astype(np.float64) - corners[..., :1, :1, :]
    return np.asarray(dots_of(np.cross(arms[..., 0, :], arms[..., 1, :]), arms[..., 2, :]) / 6)

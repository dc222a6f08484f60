"""Finds the pairs of particles that constraints join, and colours them.

Two triangles that make a near-rectangle count as a quad, since most files have lost their quads. The sides
of faces resist stretch, the diagonals of quads shear, and links that step over a side resist bending.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Mask
from treadle.cloth.cooking.native import avoid_bank_conflicts, colour_links
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.welding import at, edge_lengths

KINDS = ("bend", "shear", "stretch")  # the order of solving: stretch last halves the strain
SHARPEST_QUAD_CORNER = 0.3420201433256688  # the cosine of 70°
SHARPEST_QUAD_FOLD = np.sqrt(0.5)  # of 45°

Keys = NDArray[np.int64]


def pair_keys(a: Indices, b: Indices) -> Keys:
    """One number for each unordered pair.

    They sort by index gap first. On a regular mesh that lists the links direction by direction, which lets
    greedy colouring find the fewest colours.
    """
    gaps: Keys = np.abs(a - b).astype(np.int64)
    return np.asarray(gaps << 32 | np.minimum(a, b))


def _pairs(keys: Keys) -> Indices:
    first = keys & 0xFFFFFFFF
    return np.stack([first, first + (keys >> 32)], axis=1).astype(np.int32)


def _distinct(keys: Keys) -> Keys:
    keys = np.sort(keys)
    return np.compress(np.diff(keys, prepend=-1) != 0, keys)


class HalfEdges:
    """Half-edge 3t + k runs from corner k of triangle t to the next corner."""

    def __init__(self, triangles: Indices) -> None:
        self.triangles = triangles
        self.tail = triangles.ravel()
        self.head = np.roll(triangles, -1, axis=1).ravel()
        self.apex = np.roll(triangles, 1, axis=1).ravel()
        self.keys = pair_keys(self.tail, self.head)
        order = np.argsort(self.keys, kind="stable")
        shared = np.diff(self.keys[order]) == 0
        # The two half-edges of each hinge. Where more faces meet at an edge, each is hinged to the next.
        self.left, self.right = order[:-1][shared], order[1:][shared]
        self.hinge_counts = np.bincount(np.concatenate([self.left, self.right]), minlength=len(self.keys))

    def opposites(self) -> Indices:
        """For each half-edge, one of another triangle along the same edge, or -1."""
        opposites = np.full(len(self.keys), -1, np.int32)
        opposites[self.left], opposites[self.right] = self.right, self.left
        return opposites

    def edges(self, chosen: Mask | slice = slice(None)) -> Indices:
        """Those of the `chosen` half-edges."""
        return _pairs(_distinct(self.keys[chosen]))


def _rectangular(points: Points, mesh: HalfEdges) -> Mask:
    """The hinges that are the longest edge of two roughly right-angled, roughly coplanar triangles."""
    longest = edge_lengths(points, mesh.triangles).argmax(axis=1)
    found: Mask = (longest[mesh.left // 3] == mesh.left % 3) & (longest[mesh.right // 3] == mesh.right % 3)
    left, right = mesh.left[found], mesh.right[found]
    tail, head = at(points, mesh.tail[left]), at(points, mesh.head[left])
    normals, square = [], np.ones(len(left), bool)
    for apex in (at(points, mesh.apex[left]), at(points, mesh.apex[right])):
        square &= _cosine(tail - apex, head - apex) < SHARPEST_QUAD_CORNER
        normals.append(np.cross(tail - apex, head - apex))
    found[found] = square & (-_cosine(*normals) > SHARPEST_QUAD_FOLD)
    return found


def _cosine(a: Points, b: Points) -> Points:
    return np.asarray(dots_of(a, b) / (lengths_of(a) * lengths_of(b)))


def _diagonals(points: Points, mesh: HalfEdges, faces: Indices) -> Mask:
    """Which hinges split a quad. `faces` has the input face of each triangle."""
    left_face, right_face = faces[mesh.left // 3], faces[mesh.right // 3]
    diagonal: Mask = left_face == right_face
    alone = np.bincount(faces) == 1
    if alone.any():
        diagonal |= alone[left_face] & alone[right_face] & _rectangular(points, mesh)
    diagonal &= (mesh.hinge_counts[mesh.left] == 1) & (mesh.hinge_counts[mesh.right] == 1)
    return diagonal


def _bend_keys(mesh: HalfEdges, diagonal: Mask) -> Keys:
    """At each end of a hinge, joins that corner's other neighbours in the two faces."""
    across = np.full(len(mesh.keys), -1, np.int32)
    across[mesh.left[diagonal]] = mesh.apex[mesh.right[diagonal]]
    across[mesh.right[diagonal]] = mesh.apex[mesh.left[diagonal]]

    def neighbour(edge: Keys, corner: Indices) -> Indices:
        beside = edge - edge % 3 + (edge + np.where(mesh.head[edge] == corner, 1, 2)) % 3
        return np.where(across[beside] >= 0, across[beside], mesh.apex[edge])

    left, right = mesh.left[~diagonal], mesh.right[~diagonal]
    ends = (mesh.tail[left], mesh.head[left])
    return np.concatenate([pair_keys(neighbour(left, end), neighbour(right, end)) for end in ends])


def find_links(points: Points, mesh: HalfEdges, faces: Indices) -> dict[str, Indices]:
    """The particle pairs of each kind. No pair is of two kinds."""
    diagonal = _diagonals(points, mesh, faces)
    left, right = mesh.left[diagonal], mesh.right[diagonal]
    stretch = _distinct(np.delete(mesh.keys, np.concatenate([left, right])))
    shear = _distinct(np.concatenate([mesh.keys[left], pair_keys(mesh.apex[left], mesh.apex[right])]))
    shear = np.setdiff1d(shear, stretch, assume_unique=True)
    bend = _distinct(_bend_keys(mesh, diagonal))
    bend = np.setdiff1d(bend, np.concatenate([stretch, shear]), assume_unique=True)
    return {"bend": _pairs(bend[bend >> 32 != 0]), "shear": _pairs(shear), "stretch": _pairs(stretch)}


@dataclass(frozen=True)
class ColouredLinks:
    """Links in the order of solving. Those of one colour share no particle."""

    pairs: Indices
    colour_starts: Indices
    first_colours: Indices  # of each kind, and one past the last

    def span(self, kind: str) -> slice:
        index = KINDS.index(kind)
        return slice(*self.colour_starts[self.first_colours[index : index + 2]].tolist())


def colour(links: dict[str, Indices], particle_count: int) -> ColouredLinks:
    ordered, sizes = [], []
    for kind in KINDS:
        pairs, colours = links[kind], colour_links(links[kind], particle_count)
        ordered.append(pairs.take(np.argsort(colours.astype(np.int64) << 32 | pairs[:, 0]), axis=0))
        sizes.append(np.bincount(colours))
    colour_starts = np.cumsum(np.concatenate([[0], *sizes])).astype(np.int32)
    first_colours = np.cumsum([0, *map(len, sizes)]).astype(np.int32)
    pairs = avoid_bank_conflicts(np.concatenate(ordered), colour_starts)
    return ColouredLinks(pairs, colour_starts, first_colours)


def short_links(pairs: Indices, rest_lengths: NDArray[np.float32]) -> NDArray[np.uint16]:
    """Packs links and their rest lengths as the kernels' ShortLink structs."""
    return np.hstack([pairs.astype(np.uint16), rest_lengths[:, None].view(np.uint16)])

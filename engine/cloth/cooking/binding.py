"""Ties each vertex of a render mesh to a point of a fabric, for kernels/cloth/rendering.h."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Doubles, Floats
from treadle.base.rotations import cross, inverse, quaternions_of
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.native import find_pieces
from treadle.cloth.render_layout import BOUND_VERTEX, RENDER_PARTICLE, RENDER_SPOKE
from treadle.cloth.render_mesh import RenderMesh
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.shading import perpendiculars_to, places_of, sums_by

LARGEST_RIGID_PIECE = 1.5  # in mean edges of the fabric. A button keeps its shape


@dataclass(frozen=True, eq=False)
class Binding:
    mesh: RenderMesh
    particles: Indices  # (n, 3)
    weights: Floats  # (n, 2): of the last two

    @classmethod
    def nearest(cls, mesh: RenderMesh, cooked: Cooked) -> Self:
        points = mesh.vertices.astype(float)
        places = places_of(points)
        pieces = _pieces(places[mesh.triangles], places.max() + 1)[places]
        points = _small_pieces_as_points(points, pieces, LARGEST_RIGID_PIECE * cooked.spacing)
        triangles, weights = _nearest_within_pieces(points, pieces, cooked)
        return cls(mesh, cooked.triangles[triangles], weights[:, 1:].astype(np.float32))

    @classmethod
    def to_particles(cls, mesh: RenderMesh, particles: Indices) -> Self:
        return cls(mesh, np.repeat(particles[:, None], 3, axis=1), np.zeros((len(particles), 2), np.float32))

    def parts(self, cooked: Cooked) -> dict[str, Any]:
        """Of a RenderRecord."""
        mesh, vertices = self.mesh, np.zeros(len(self.particles), BOUND_VERTEX)
        a, b, c = cooked.points[self.particles.T]
        second, third = self.weights.T[..., None]
        vertices["offset"] = np.hstack([mesh.vertices - a - second * (b - a) - third * (c - a), second])
        vertices["normal"], vertices["tangent"] = np.hstack([mesh.normals, third]), mesh.tangents
        vertices["particles"] = self.particles
        particles, spokes = _particle_frames(cooked)
        counts = {"particle_count": len(particles), "vertex_count": len(vertices)}
        return {"particles": particles, "spokes": spokes, "vertices": vertices, **counts}


def _pieces(triangles: Array, count: int) -> Array:
    """Of each vertex, numbered from 0."""
    edges = np.ascontiguousarray(triangles[:, [0, 1, 1, 2]].reshape(-1, 2), np.int32)
    return np.unique(find_pieces(edges, int(count)), return_inverse=True)[1]


def _small_pieces_as_points(points: Points, pieces: Array, largest: float) -> Points:
    low, high = np.full((2, pieces.max() + 1, 3), [[[np.inf]], [[-np.inf]]])
    np.minimum.at(low, pieces, points)
    np.maximum.at(high, pieces, points)
    return np.where((lengths_of(high - low) < largest)[pieces, None], ((low + high) / 2)[pieces], points)


def _nearest_within_pieces(points: Points, pieces: Array, cooked: Cooked) -> tuple[Array, Doubles]:
    """A piece keeps to the sheet that most of it is nearest to, even where another is a little nearer."""
    triangles, weights, distances = nearest_on_mesh(points, cooked.points, cooked.triangles)
    sheets = _pieces(cooked.triangles, len(cooked.points))[cooked.triangles[:, 0]]
    votes, counts = np.unique(np.column_stack([pieces, sheets[triangles]]), axis=0, return_counts=True)
    votes = votes[np.lexsort((-counts, votes[:, 0]))]
    wanted = votes[np.unique(votes[:, 0], return_index=True)[1], 1][pieces]
    strays = np.flatnonzero(sheets[triangles] != wanted)
    for sheet in np.unique(wanted[strays]):
        own, moved = np.flatnonzero(sheets == sheet), strays[wanted[strays] == sheet]
        found, shares, further = nearest_on_mesh(points[moved], cooked.points, cooked.triangles[own])
        is_near = further <= distances[moved] + cooked.spacing / 2
        triangles[moved[is_near]], weights[moved[is_near]] = own[found[is_near]], shares[is_near]
    return triangles, weights


def _particle_frames(cooked: Cooked) -> tuple[Array, Array]:
    """Spokes' weights give the mean deformation of a particle's triangles, along two directions at rest."""
    points, count = cooked.points, len(cooked.points)
    hubs, nexts, lasts = (np.roll(cooked.triangles, -turn, axis=1).reshape(-1) for turn in range(3))
    to_next, to_last = points[nexts] - points[hubs], points[lasts] - points[hubs]
    areas = cross(to_next, to_last)
    normals, totals = units_of(areas), np.bincount(hubs, lengths_of(areas), count)
    planes = _mean_planes(hubs, areas, count)
    first_axes = perpendiculars_to(planes)
    axes = np.stack([first_axes, cross(planes, first_axes)], axis=1)

    # A corner's gradient times the triangle's area is the opposite side, turned a quarter.
    gradients = np.concatenate([cross(to_last, normals), cross(normals, to_next)])
    hubs, ends = np.tile(hubs, 2), np.concatenate([nexts, lasts])
    keys, spoke_of = np.unique(hubs.astype(np.int64) * count + ends, return_inverse=True)
    weights = sums_by(spoke_of, dots_of(axes[hubs], gradients[:, None]) / totals[hubs, None], len(keys))
    hubs, ends = np.divmod(keys, count)
    spokes = np.zeros(len(keys), RENDER_SPOKE)
    spokes["vertex"], spokes["along"], spokes["across"] = cooked.vertex_of_particle[ends], *weights.T

    edges = points[ends] - points[hubs]
    along, across = (sums_by(hubs, edges * spokes[name][:, None], count) for name in ("along", "across"))
    z = units_of(cross(along, across))
    x = units_of(along + cross(across, z))
    particles, starts = np.zeros(count, RENDER_PARTICLE), np.searchsorted(hubs, np.arange(count + 1))
    particles["from_rest"] = inverse(quaternions_of(np.stack([x, cross(z, x), z], axis=-1)))
    particles["vertex"] = cooked.vertex_of_particle
    particles["first_spoke"], particles["end_spoke"] = starts[:-1], starts[1:]
    return particles, spokes


def _mean_planes(hubs: Array, areas: Array, count: int) -> Doubles:
    """A normal for each particle, however its triangles are wound or folded."""
    any_face = np.zeros((count, 3))
    any_face[hubs] = areas
    senses = np.where(dots_of(areas, any_face[hubs]) < 0, -1, 1)
    return units_of(sums_by(hubs, areas * senses[:, None], count), np.eye(3)[2])

"""One cloth's torn mesh on the host, as a fabric of its own, for all that works on a finished frame there."""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Doubles, Records
from treadle.cloth.cooking.links import ColouredLinks, HalfEdges
from treadle.cloth.cooking.native import find_pieces
from treadle.cloth.cooking.pinning import Pinning
from treadle.cloth.cooking.tearing import diagonals_of, triangle_areas
from treadle.cloth.fabric import Fabric
from treadle.device.inputs import as_floats
from treadle.geometry.meshes import Indices


@dataclass(frozen=True, eq=False)
class TornMesh:
    whole: Fabric
    version: int
    triangles: Indices  # of vertices
    added: Records  # the AddedVertex of each that is in use

    @property
    def vertex_count(self) -> int:
        return len(self.whole.vertices) + len(self.added)

    def ancestors_below(self, count: int) -> Indices:
        """For each vertex: itself, or the one among the first `count` that it has come from."""
        own = np.arange(self.vertex_count, dtype=np.int32)
        parents = np.concatenate([own[: len(self.whole.vertices)], self.added["parent"]])
        parents[:count] = own[:count]
        while not np.array_equal(parents, further := parents[parents]):
            parents = further
        return parents

    @cached_property
    def sources(self) -> Indices:
        return self.ancestors_below(0)

    @cached_property
    def particle_of_vertex(self) -> Indices:
        return np.concatenate([self.whole._cooked.particle_of_vertex, self.added["particle"]])

    @cached_property
    def vertex_of_particle(self) -> Indices:
        firsts = len(self.whole.vertices) + np.flatnonzero(np.diff(self.added["particle"], prepend=-1))
        return np.concatenate([self.whole._cooked.vertex_of_particle, firsts], dtype=np.int32)

    def rows_in(self, count: int) -> Indices:
        """For each particle, its row in a list for the first `count` particles."""
        firsts = self.vertex_of_particle
        vertices = (
            firsts[count] if len(self.whole._cooked.points) <= count < len(firsts) else len(self.sources)
        )
        return np.asarray(self.particle_of_vertex[self.ancestors_below(int(vertices))[firsts]])

    @cached_property
    def source_particles(self) -> Indices:
        return self.rows_in(len(self.whole._cooked.points))

    @cached_property
    def vertex_pieces(self) -> Array:
        """In the order of their first vertices. One that no face uses has -1."""
        particles, count = self.particle_of_vertex[self.triangles], len(self.vertex_of_particle)
        roots = find_pieces(particles[:, [0, 1, 1, 2]].reshape(-1, 2), count)
        is_piece = np.bincount(roots[particles[:, 0]], minlength=count) > 0
        return np.where(is_piece, np.cumsum(is_piece) - 1, -1).astype(np.int32)[
            roots[self.particle_of_vertex]
        ]

    @cached_property
    def shares(self) -> Doubles:
        """Of its source's mass, for each particle."""
        areas = np.repeat(triangle_areas(self.whole._cooked), 3)
        own = np.bincount(self.particle_of_vertex[self.triangles].ravel(), areas, len(self.source_particles))
        totals = np.bincount(self.source_particles, own)[self.source_particles]
        return np.divide(own, totals, out=np.ones(len(own)), where=totals > 0)

    def by_source(self, name: str, value: object) -> Array:
        """`pinned` or `masses` for the fabric's vertices, from those for its own."""
        whole, given = self.whole._cooked, np.asarray(value)
        if name == "masses":
            masses = as_floats(name, given, 0, 1e9)[self.vertex_of_particle]
            return np.bincount(self.source_particles, masses)[whole.particle_of_vertex]
        pinned = given[: len(self.whole.vertices)]
        if given.dtype != bool or not np.array_equal(pinned[self.sources], given):
            raise ValueError("a vertex that a tear has split can only be pinned together with its copies")
        return pinned

    def has_split(self, vertices: object) -> bool:
        """Whether any of these of the fabric's has a copy."""
        whole = self.whole._cooked
        return bool(whole.pins(vertices)[self.source_particles[len(whole.points) :]].any())

    def pinning(self, whole: Pinning) -> Pinning:
        """It has no tethers, which only the device finds."""
        sources = self.source_particles
        own, unlimited = np.arange(len(sources), dtype=np.int32), np.full(len(sources), np.inf, np.float32)
        masses = whole.masses[sources] * self.shares
        return Pinning(
            whole.pinned[sources], masses, whole.rest[sources], own, unlimited, whole.target_rows[sources]
        )

    @cached_property
    def fabric(self) -> Fabric:
        """It has only stretch links, and is not for simulating."""
        if not len(self.added):
            return self.whole
        whole, fabric = self.whole._cooked, copy(self.whole)
        points, triangles = whole.points[self.source_particles], self.particle_of_vertex[self.triangles]
        sides = HalfEdges(triangles).edges(~diagonals_of(whole, HalfEdges(whole.triangles)))
        fabric._cooked = replace(
            whole,
            points=points,
            triangles=triangles,
            links=ColouredLinks(sides, np.array([0, len(sides)], np.int32), np.array([0, 0, 0, 1], np.int32)),
            rest_lengths=lengths_of(points[sides[:, 0]] - points[sides[:, 1]]).astype(np.float32),
            link_stiffness=None,
            pinning=self.pinning(whole.pinning),
            particle_of_vertex=self.particle_of_vertex,
            vertex_of_particle=self.vertex_of_particle,
        )
        fabric._triangles, fabric._binding, fabric._own_binding = self.triangles, None, None
        fabric._vertices, fabric._pinned = fabric._vertices[self.sources], fabric._pinned[self.sources]
        fabric._uvs = None if fabric._uvs is None else fabric._uvs[self.sources]
        return fabric

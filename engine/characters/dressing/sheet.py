"""The mesh that is simulated for a garment, and where it lies on the body."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.base.rotations import cross
from treadle.characters.dressing.body import Body
from treadle.characters.dressing.sampling import Places, areas_of, scatter
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.cooking.native import find_pieces
from treadle.cloth.cooking.respacing import carried_pins
from treadle.cloth.fabric import Fabric
from treadle.cloth.render_mesh import RenderMesh
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.remeshing import simulation_mesh

SPACING = 1 / 30  # of the body's size: under the width of a forearm
FEWEST_PARTICLES, MOST_PARTICLES = 150, 1000
SAMPLES = 2000
FARTHEST = 0.5  # of the body's size, from the body


class Sheet:
    """Its arrays are by particle. The `source` is the garment as the user knows it."""

    def __init__(self, source: RigMesh | Fabric, spacing: float | None, body: Body) -> None:
        self.source, self.body = source, body
        self.is_source = isinstance(source, Fabric) and spacing is None
        _check_fit(source, body)
        self.fabric = (
            source if isinstance(source, Fabric) and self.is_source else _proxy(source, spacing, body)
        )
        self.cooked = self.fabric._cooked
        self.points, self.triangles = self.cooked.points, self.cooked.triangles
        self.pieces = find_pieces(self.cooked.links.pairs, len(self.points))
        self.samples = scatter(self.points, self.triangles, SAMPLES).of(self.points)
        self.enclosed = [
            bone for bone in body.fleshed if body.solid and _goes_round(self.samples, body, bone)
        ]
        under = nearest_places(self.points, body.vertices, body.triangles)
        nearest = under.corners[np.arange(len(self.points)), under.shares.argmax(axis=1)]
        self.bones_under = body.owners[body.bone_indices[nearest, 0]]
        self.offsets = (self.points - under.of(body.vertices)) * body.solid
        self.gaps: Doubles = lengths_of(self.offsets)
        a, b, c = body.vertices[under.corners.T]
        self.is_inside: Mask = dots_of(cross(b - a, c - a), self.offsets) < 0
        # The cosine from the cloth's outside to the way straight off the body.
        facing = dots_of(units_of(self.cooked.normals()), units_of(self.offsets)) * (1 - 2 * self.is_inside)
        self.faces_outwards: Mask = np.bincount(self.pieces, facing)[self.pieces] >= 0
        self.facing: Doubles = np.where(self.faces_outwards, facing, -facing)

    @cached_property
    def on_source(self) -> Places:
        if self.is_source:
            return Places(self.cooked.vertex_of_particle[:, None], np.ones((len(self.points), 1)))
        return nearest_places(self.points, self.source.vertices, self.source.triangles)

    def marked(self, flags: Mask) -> Mask:
        """The particles that stand for these of the source's vertices."""
        if self.is_source:
            return np.bincount(self.cooked.particle_of_vertex[flags], minlength=len(self.points)) > 0
        source = self.source
        return carried_pins(flags, source.vertices, source.triangles, self.points, self.triangles)

    def by_vertex(self, values: Array) -> Array:
        return np.asarray(values[self.cooked.particle_of_vertex])

    def pinned_at(self, pins: Mask) -> Fabric:
        """The fabric, with these pins and nothing else changed."""
        fabric, old = self.fabric, self.cooked.pinning
        if np.array_equal(pins, old.pinned):
            return fabric
        pinning = self.cooked.repinned(pins, old.masses, old)
        tethers = int(np.count_nonzero(pinning.anchors != np.arange(len(pins))))
        report = replace(fabric.report, pins=int(np.count_nonzero(pinning.pinned)), tethers=tethers)
        cooked = replace(self.cooked, pinning=pinning, report=report)
        return Fabric._of(cooked, fabric.triangles, fabric.uvs, fabric.corner_uvs, fabric._binding)


def nearest_places(points: Array, vertices: Array, triangles: Array) -> Places:
    nearest, shares, _ = nearest_on_mesh(points, vertices, triangles)
    return Places(triangles[nearest], shares)


def _goes_round(points: Array, body: Body, bone: int) -> bool:
    flesh, pivot = body.flesh(bone), body.pivots[bone]
    middle = flesh.mean(axis=0)
    axis = units_of(middle - pivot)
    across = units_of(cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    along, x, y = (dots_of(points - middle, each) for each in (axis, across, cross(axis, across)))
    is_level = np.abs(along) < lengths_of(middle - pivot)
    octants = 4 * (x > 0) + 2 * (y > 0) + (np.abs(x) > np.abs(y))
    return len(np.unique(octants[is_level])) >= 7


def _check_fit(source: RigMesh | Fabric, body: Body) -> None:
    gap = nearest_on_mesh(source.vertices, body.vertices, body.triangles)[2].min()
    size = np.ptp(source.vertices, axis=0).max()
    if gap > FARTHEST * body.size or not body.size / 100 < size < 10 * body.size:
        raise ValueError(
            f"a garment of {size:.3g} m is {gap:.3g} m from a body of {body.size:.3g} m: "
            "it must be in metres, and in place on the rig's rest pose"
        )


def _proxy(source: RigMesh | Fabric, spacing: float | None, body: Body) -> Fabric:
    if spacing is None:
        area = areas_of(source.vertices, source.triangles).sum()
        spacing = float(np.clip(SPACING * body.size, *np.sqrt(area / [MOST_PARTICLES, FEWEST_PARTICLES])))
    if isinstance(source, Fabric):
        drawn = source.render_mesh
    else:
        drawn = RenderMesh(
            source.vertices,
            source.triangles,
            normals=source.normals,
            uvs=source.uvs,
            tangents=source.tangents,
        )
    return Fabric.from_mesh(*simulation_mesh(source.vertices, source.triangles, spacing)).driving(drawn)

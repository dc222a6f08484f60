"""The cooker's steps in order, and its report."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.cooking.links import KINDS, ColouredLinks, HalfEdges, colour, find_links
from treadle.cloth.cooking.native import Indices, Points, find_anchors, find_pieces
from treadle.cloth.cooking.pins import Mask, Pins, find_pins
from treadle.cloth.cooking.surface import Surface, lengths_of

LIGHTEST_PARTICLE = 0.1  # of the mean: a heavy particle that hangs from a far lighter one stretches it


@dataclass(frozen=True)
class CookReport:
    """What cooking did to a mesh. Faces are counted as triangles."""

    vertices: int
    particles: int
    welded_vertices: int
    unused_vertices: int
    triangles: int
    degenerate_faces: int
    duplicate_faces: int
    pieces: int
    pins: int
    stretch: int
    shear: int
    bend: int
    colours: int
    tethers: int

    def __str__(self) -> str:
        parts = [
            f"{self.particles:,} particles in {self.pieces:,} piece{'s' * (self.pieces != 1)}",
            f"{self.pins:,} pinned",
            f"{self.stretch + self.shear + self.bend:,} constraints in {self.colours} colours",
        ]
        repairs = {
            "vertices welded": self.welded_vertices,
            "unused vertices held still": self.unused_vertices,
            "degenerate faces dropped": self.degenerate_faces,
            "duplicate faces dropped": self.duplicate_faces,
        }
        return ", ".join(parts + [f"{count:,} {what}" for what, count in repairs.items() if count])


@dataclass(frozen=True, eq=False)
class Cooked:
    """A fabric as the kernels read it."""

    rest: NDArray[np.float32]  # position and inverse mass of each particle
    links: ColouredLinks
    rest_lengths: NDArray[np.float32]
    anchors: Indices
    tether_lengths: NDArray[np.float32]
    particle_of_vertex: Indices
    vertex_of_particle: Indices
    pinned: Mask
    area: float
    report: CookReport


def cook(surface: Surface, faces: Indices, pinned: Pins, equal_masses: bool) -> Cooked:
    """`faces` has the input face of each of the surface's triangles."""
    points, count = surface.points, len(surface.points)
    mesh = HalfEdges(surface.triangles)
    edges = mesh.edges()
    pieces = find_pieces(edges, count)
    used = np.bincount(mesh.tail, minlength=count) > 0
    pins = find_pins(pinned, surface, mesh, pieces) & used
    fixed = pins | ~used
    links = colour(find_links(points, mesh, faces), fixed)

    anchors = find_anchors(points, edges, pins)
    tethered = (anchors >= 0) & ~fixed
    anchors = np.where(tethered, anchors, np.arange(count, dtype=np.int32))
    tether_lengths = np.where(tethered, lengths_of(points - points[anchors]), np.finfo(np.float32).max)

    inverse_masses = np.where(fixed, 0.0, 1.0 if equal_masses else 1 / _relative_masses(surface, used))
    report = CookReport(
        vertices=len(surface.particle_of_vertex),
        particles=count,
        welded_vertices=len(surface.particle_of_vertex) - count,
        unused_vertices=int(np.count_nonzero(~used)),
        triangles=len(surface.triangles),
        degenerate_faces=surface.degenerate,
        duplicate_faces=len(surface.kept) - len(surface.triangles) - surface.degenerate,
        pieces=int(np.count_nonzero(used & (pieces == np.arange(count)))),
        pins=int(np.count_nonzero(pins)),
        colours=len(links.colour_starts) - 1,
        tethers=int(np.count_nonzero(tethered)),
        **{kind: len(links.pairs[links.span(kind)]) for kind in KINDS},
    )
    return Cooked(
        rest=np.column_stack([points, inverse_masses]).astype(np.float32),
        links=links,
        rest_lengths=lengths_of(points[links.pairs[:, 0]] - points[links.pairs[:, 1]]).astype(np.float32),
        anchors=anchors,
        tether_lengths=tether_lengths.astype(np.float32),
        particle_of_vertex=surface.particle_of_vertex,
        vertex_of_particle=surface.vertex_of_particle,
        pinned=pins,
        area=float(surface.areas.sum()),
        report=report,
    )


def _relative_masses(surface: Surface, used: Mask) -> Points:
    areas = np.bincount(surface.triangles.ravel(), np.repeat(surface.areas, 3), len(surface.points))
    masses: Points = np.maximum(areas / areas[used].mean(), LIGHTEST_PARTICLE)
    return masses

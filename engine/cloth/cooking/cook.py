"""Cooks a cleaned mesh into a fabric's arrays, and reports what was done."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Floats, Mask
from treadle.cloth.cooking.links import KINDS, ColouredLinks, HalfEdges, colour, find_links, short_links
from treadle.cloth.cooking.long_links import long_link_parts
from treadle.cloth.cooking.native import find_pieces
from treadle.cloth.cooking.pinning import Pinning, pin
from treadle.cloth.cooking.pins import Pins, find_pins
from treadle.cloth.cooking.surface import Surface
from treadle.geometry.meshes import Indices, Points
from treadle.geometry.welding import at

LIGHTEST_PARTICLE = 0.1  # of the mean: a heavy particle that hangs from a far lighter one stretches it


@dataclass(frozen=True)
class CookReport:
    """Counts of what cooking made of a mesh. `Fabric.report` holds one, and `str()` gives a summary.

    Faces are counted as triangles.
    """

    vertices: int
    """The vertices of the input mesh."""
    particles: int
    """The simulated points: the vertices that are left after welding."""
    welded_vertices: int
    """The vertices that were merged into another at the same position."""
    unused_vertices: int
    """The particles that no remaining face uses. They stay where they are."""
    triangles: int
    """The triangles that were kept."""
    degenerate_faces: int
    """The triangles that were dropped because they have no area."""
    duplicate_faces: int
    """The triangles that were dropped because they repeat another."""
    pieces: int
    """The connected parts of the fabric."""
    pins: int
    """The pinned particles."""
    stretch: int
    """The stretch constraints, along the sides of faces."""
    shear: int
    """The shear constraints, along the diagonals of quads."""
    bend: int
    """The bend constraints, which cross the sides of faces."""
    colours: int
    """The sets of constraints that share no particle, and so can be solved in parallel."""
    tethers: int
    """The particles that are tethered to a pin."""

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
    """A fabric's arrays, indexed by particle, as the kernels read them."""

    points: Points
    triangles: Indices
    links: ColouredLinks
    rest_lengths: Floats
    link_stiffness: Floats | None
    pinning: Pinning
    particle_of_vertex: Indices
    vertex_of_particle: Indices
    area: float
    spacing: float  # the mean edge length
    report: CookReport

    @cached_property
    def long_links(self) -> dict[str, Any]:
        return long_link_parts(self.points, self.triangles, self.links, self.link_stiffness)

    def parts(self) -> dict[str, Any]:
        is_small = len(self.points) <= 1 << 16
        own = ("rest_lengths", "link_stiffness", "particle_of_vertex", "vertex_of_particle", "spacing")
        return {name: getattr(self, name) for name in own} | {
            "links": self.links.pairs,
            "short_links": short_links(self.links.pairs, self.rest_lengths) if is_small else None,
            "colour_starts": self.links.colour_starts,
            "first_colours": self.links.first_colours,
            "particle_count": len(self.points),
            "vertex_count": len(self.particle_of_vertex),
        }

    def pins(self, pinned: object) -> Mask:
        sides = _remembered(self).sides
        if isinstance(pinned, str) and pinned in sides:
            return sides[pinned].copy()
        mask = find_pins(pinned, self.points, self.particle_of_vertex, lambda: HalfEdges(self.triangles))
        if isinstance(pinned, str):
            sides[pinned] = mask.copy()
        return mask

    def repinned(self, pinned: Mask, masses: Points, old: Pinning) -> Pinning:
        """Tethers are only searched for if these pins are not `old`'s, the fabric's or prepared ones."""
        pinned = pinned & (masses > 0)
        known = old, self.pinning, *_remembered(self).pinnings
        like = next((each for each in known if np.array_equal(each.pinned, pinned)), None)
        return pin(self.points, self.triangles, self.particle_of_vertex, pinned, masses, like)

    def prepare_pins(self, pinned: object) -> None:
        mask, prepared = self.pins(pinned) & (self.pinning.masses > 0), _remembered(self).pinnings
        if not any(np.array_equal(each.pinned, mask) for each in (self.pinning, *prepared)):
            prepared.append(self.repinned(mask, self.pinning.masses, self.pinning))

    def normals(self) -> Points:
        """Returns the normals at rest. Their lengths are in proportion to the area around each particle."""
        a, b, c = (self.points[corner] for corner in self.triangles.T)
        sums = np.zeros_like(self.points)
        np.add.at(sums, self.triangles, np.cross(b - a, c - a)[:, None] / np.square(self.spacing))
        return sums


@dataclass(frozen=True)
class _Remembered:
    sides: dict[str, Mask] = field(default_factory=dict)
    pinnings: list[Pinning] = field(default_factory=list)


_REMEMBERED: WeakKeyDictionary[Cooked, _Remembered] = WeakKeyDictionary()  # apart, to stay out of pickles


def _remembered(cooked: Cooked) -> _Remembered:
    return _REMEMBERED.setdefault(cooked, _Remembered())


def cook(
    surface: Surface, faces: Indices, pinned: Pins, stiffness: Points | None, equal_masses: bool
) -> Cooked:
    """`faces` has the input face of each of the surface's triangles. `stiffness` is by vertex."""
    points, count = surface.points, len(surface.points)
    mesh = HalfEdges(surface.triangles)
    used = np.bincount(mesh.tail, minlength=count) > 0
    pins = find_pins(pinned, points, surface.particle_of_vertex, lambda: mesh)
    masses = np.where(
        used, 1.0 if equal_masses else masses_by_area(surface.triangles, surface.areas, count), 0.0
    )
    with ThreadPoolExecutor(1) as pool:  # the search for tethers releases the GIL
        tethering = pool.submit(pin, points, surface.triangles, surface.particle_of_vertex, pins, masses)
        links = colour(find_links(points, mesh, faces), count)
    pinning = tethering.result()
    rest_lengths = lengths_of(at(points, links.pairs[:, 0]) - at(points, links.pairs[:, 1]))
    report = CookReport(
        vertices=len(surface.particle_of_vertex),
        particles=count,
        welded_vertices=len(surface.particle_of_vertex) - count,
        unused_vertices=int(np.count_nonzero(~used)),
        triangles=len(surface.triangles),
        degenerate_faces=surface.degenerate,
        duplicate_faces=len(surface.kept) - len(surface.triangles) - surface.degenerate,
        pieces=int(np.count_nonzero(used & (find_pieces(links.pairs, count) == np.arange(count)))),
        pins=int(np.count_nonzero(pinning.pinned)),
        colours=len(links.colour_starts) - 1,
        tethers=int(np.count_nonzero(pinning.anchors != np.arange(count))),
        **{kind: len(links.pairs[links.span(kind)]) for kind in KINDS},
    )
    by_link = None if stiffness is None else stiffness[surface.vertex_of_particle][links.pairs].min(axis=1)
    return Cooked(
        points=points,
        triangles=surface.triangles,
        links=links,
        rest_lengths=rest_lengths.astype(np.float32),
        link_stiffness=None if by_link is None else by_link.astype(np.float32),
        pinning=pinning,
        particle_of_vertex=surface.particle_of_vertex,
        vertex_of_particle=surface.vertex_of_particle,
        area=float(surface.areas.sum()),
        spacing=float(rest_lengths[links.span("stretch")].mean()),
        report=report,
    )


def masses_by_area(triangles: Indices, areas: Points, count: int) -> Points:
    """Relative to their mean, and zero for a particle that no face uses."""
    around = np.bincount(triangles.ravel(), np.repeat(areas, 3), count)
    masses: Points = np.maximum(around / around[around > 0].mean(), LIGHTEST_PARTICLE) * (around > 0)
    return masses

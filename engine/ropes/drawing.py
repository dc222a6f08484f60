"""Ropes in pictures and in debug geometry."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Mask
from treadle.deformable.group import Group
from treadle.geometry.drawables import Strands
from treadle.geometry.sketch import Colour, Sketch

Reader = Callable[[str], Array]  # gives an attribute of a whole group
FULL_STRAIN = 0.01  # for a colour


def pieces_of(cuts: Mask) -> list[slice]:
    """The points of each piece of one rope."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(cuts) + 1).tolist(), len(cuts) + 1])]


def strands_of(group: Group, read: Reader) -> Iterator[Strands]:
    """A key is the identity, and then the members that its strands belong to."""
    radii, each = group.values["radius"], group.model.strands
    if each:
        points = read("strands")
        yield Strands((group.identity, each), points.reshape(-1, *points.shape[2:]), float(radii.mean()))
        return
    points, cuts = read("positions"), read("cuts")
    is_cut = cuts.any(axis=1)
    for radius in np.unique(radii[~is_cut]).tolist():
        members = np.flatnonzero((radii == radius) & ~is_cut)
        listed = 1 if len(members) == group.count else tuple(members.tolist())
        yield Strands((group.identity, listed), points[members], radius, whole=group.identity)
    for member in np.flatnonzero(is_cut).tolist():
        for piece in pieces_of(cuts[member]):
            if piece.stop - piece.start > 1:
                key = group.identity, (member,), piece.start, piece.stop
                yield Strands(
                    key, points[member : member + 1, piece], float(radii[member]), whole=group.identity
                )


def sketch_group(sketch: Sketch, group: Group, read: Reader) -> None:
    bounds = read("bounds")
    rows = sketch.rows_of(group.identity, group.count) & sketch.sees(bounds[:, 0], bounds[:, 1])
    if not rows.any():
        return
    sketch.note_extent(bounds[rows, 0], bounds[rows, 1])
    points, whole = read("positions")[rows], ~read("cuts")[rows]
    starts, ends = points[:, :-1][whole], points[:, 1:][whole]
    if sketch.wants("strain"):
        rest = (group.model.lengths[:, :-1] * (read("length") / group.model.totals)[:, None])[rows][whole]
        strains = lengths_of(ends - starts) / rest - 1
        choices = [strains > FULL_STRAIN, strains < -FULL_STRAIN]
        sketch.between(
            starts, ends, np.select(choices, [Colour.STRETCHED, Colour.COMPRESSED], Colour.UNSTRAINED)
        )
    elif sketch.wants("shapes"):
        sketch.between(starts, ends, Colour.DYNAMIC)
    if sketch.wants("contacts"):
        forces = read("contact_forces")[rows][..., :3]
        sizes = lengths_of(forces)
        members, slots, places = np.nonzero(sizes)
        directions = forces[members, slots, places] / sizes[members, slots, places, None]
        sketch.normals(points[members, places], directions, Colour.CONTACT)
    if sketch.wants("pins"):
        sketch.crosses(points[read("pinned")[rows]], Colour.PIN)
    if sketch.wants("sleep"):
        asleep = whole & read("asleep")[rows, None]
        sketch.between(points[:, :-1][asleep], points[:, 1:][asleep], Colour.ASLEEP)

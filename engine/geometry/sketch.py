"""Debug geometry, and the sketch in which solvers collect it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Array, Floats, Mask
from treadle.geometry.wires import BALL, CROSS, plane_wire, scaled_at


class Colour(IntEnum):
    """Red, green, blue and alpha, from the highest byte. docs/debugging.md has the legend."""

    DYNAMIC = 0xF08C00FF
    KINEMATIC = 0x1C7ED6FF
    STATIC = 0x868E96FF
    DRIVEN = 0x0CA678FF
    COLLIDER = 0x15AABFFF
    SHARED_COLLIDER = 0x4263EBFF
    SKIN_COLLIDER = 0xBE4BDBFF
    CONTACT = 0xFA5252FF
    RESTING_CONTACT = 0x9C5A5AFF
    JOINT = 0xD4C400FF
    ARM = 0xB5A16BFF
    LIMIT = 0x40C057FF
    AT_LIMIT = 0xFF4500FF
    BROKEN = 0xC92A2AFF
    SENSOR = 0x82C91EFF
    OCCUPIED = 0xF06595FF
    PIN = 0xD6336CFF
    ANCHORED_PIN = 0x7950F2FF
    BACKSTOP = 0xA9713BFF
    COMPRESSED = 0x2060FFFF
    UNSTRAINED = 0x30C060FF
    STRETCHED = 0xFF2020FF
    CROSSING = 0xFF00FFFF
    ASLEEP = 0x5F3DC4FF

    @property
    def translucent(self) -> int:
        return self & ~0xFF | 0x50


@dataclass(frozen=True, eq=False)
class DebugGeometry:
    """Lines and triangles in world space, from `World.debug_geometry`. The arrays are contiguous."""

    KINDS: ClassVar[tuple[str, ...]] = (
        *("shapes", "colliders", "contacts", "joints", "sensors"),
        *("pins", "travel", "strain", "crossings", "sleep"),
    )

    lines: Floats
    """(n, 2, 3): the two ends of each."""
    line_colours: NDArray[np.uint8]
    """(n, 4): red, green, blue and alpha."""
    triangles: Floats
    """(m, 3, 3): their corners. Draw both sides."""
    triangle_colours: NDArray[np.uint8]
    """(m, 4): these are translucent."""

    def __repr__(self) -> str:
        return f"<DebugGeometry of {len(self.lines):,} lines and {len(self.triangles):,} triangles>"


class Scenery(Protocol):
    """What the solver that publishes colliders tells the others."""

    def near(self, points: Array, reach: float, group: int, mask: int) -> Array:
        """Rows as from `World.overlaps`, of what those collision layers meet within `reach` of each point."""

    def positions(self, slots: Array) -> Array: ...


class Sketch:
    """A `colour` is one for all, or an array along the first axes of what it colours.

    Solvers skip the items that `rows_of` and `sees` rule out. What else misses the region is dropped here.
    """

    def __init__(
        self,
        kinds: Collection[str],
        only: Mapping[object, list[slice]] | None,
        region: Array | None,
        size: float,
    ) -> None:
        self.kinds, self.region, self.size = frozenset(kinds), region, size
        self.only = None if only is None else dict(only)  # the chosen rows, by identity
        self.scenery: Scenery | None = None
        self._parts: dict[int, list[tuple[Array, Array]]] = {2: [], 3: []}  # by their number of corners
        self._planes: list[tuple[Array, int]] = []
        self._extents: list[Array] = []

    def wants(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)

    def rows_of(self, identity: object, count: int) -> Mask:
        chosen = np.full(count, self.only is None)
        for rows in (self.only or {}).get(identity, ()):
            chosen[rows] = True
        return chosen

    def sees(self, low: Array, high: Array) -> Mask:
        """Which of (k, 3) boxes meet the region."""
        if self.region is None:
            return np.ones(len(low), bool)
        meets = (low <= self.region[1]) & (high >= self.region[0])
        return np.asarray(meets[:, 0] & meets[:, 1] & meets[:, 2])

    def note_extent(self, low: Array, high: Array) -> None:
        """Planes are drawn as far as such (k, 3) boxes reach."""
        if len(low):
            self._extents += [low.min(axis=0), high.max(axis=0)]

    def lines(self, ends: Array, colour: Array | int) -> None:
        """(..., 2, 3)."""
        self._add(ends, colour)

    def triangles(self, corners: Array, colour: Array | int) -> None:
        """(..., 3, 3)."""
        self._add(corners, colour)

    def between(self, starts: Array, ends: Array, colour: Array | int) -> None:
        # As single items, points are copied several times as fast.
        points = [np.ascontiguousarray(each, np.float32).view("V12") for each in (starts, ends)]
        self._add(np.stack(points, axis=-2).view(np.float32), colour)

    def crosses(self, points: Array, colour: Array | int) -> None:
        self._add(scaled_at(CROSS, points, self.size / 4), colour)

    def spheres(self, centres: Array, radii: Array | float, colour: Array | int) -> None:
        self._add(scaled_at(BALL, centres, radii), colour)

    def normals(self, points: Array, normals: Array, colour: Array | int) -> None:
        self.between(points, points + self.size * normals, colour)

    def planes(self, planes: Array, colour: int) -> None:
        """(k, 4)."""
        self._planes += [(plane, colour) for plane in np.unique(planes.astype(float), axis=0)]

    def _add(self, items: Array, colour: Array | int) -> None:
        if not items.size:
            return
        colours = np.asarray(colour).astype(">u4")
        colours = colours.reshape(colours.shape + (1,) * (items.ndim - 2 - colours.ndim))
        colours = np.broadcast_to(colours, items.shape[:-2])
        items = items.reshape(-1, *items.shape[-2:])
        if self.region is not None:
            corners = items.swapaxes(0, 1)
            low, high = (pick(pick(corners[0], corners[1]), corners[-1]) for pick in (np.minimum, np.maximum))
            kept = self.sees(low, high)
            items, colours = items[kept], colours.reshape(-1)[kept]
        self._parts[items.shape[1]].append((items, colours))

    def subject(self) -> Array:
        """(2, 3): the region, or else a box around the extents so far."""
        if self.region is not None:
            return self.region
        extents = np.array(self._extents or [-np.ones(3), np.ones(3)])
        return np.array([extents.min(axis=0), extents.max(axis=0)])

    def finish(self) -> DebugGeometry:
        subject = self.subject()
        for plane, colour in self._planes:
            self.lines(plane_wire(plane, subject, self.size), colour)
        return DebugGeometry(*self._joined(2), *self._joined(3))

    def _joined(self, corners: int) -> tuple[Floats, NDArray[np.uint8]]:
        parts = self._parts[corners]
        count, first = sum(len(items) for items, _ in parts), 0
        points, colours = np.empty((count, corners, 3), np.float32), np.empty(count, ">u4")
        for items, own in parts:
            rows, first = slice(first, first + len(items)), first + len(items)
            points[rows], colours[rows].reshape(own.shape)[...] = items, own
        return points, colours.view(np.uint8).reshape(count, 4)

"""The triangles around each tile's own particles, and their other corners: the tile's ring."""

from typing import Any

import numpy as np

from treadle.cloth.cooking.faces import short_fans, short_triangles
from treadle.geometry.meshes import Indices


class Rings:
    """`own` has the particles of each tile in turn. A particle's place in it is its slot."""

    def __init__(self, triangles: Indices, own: Indices, own_starts: Indices) -> None:
        self._own, self._own_starts = own, own_starts
        count, tiles = len(own), np.arange(len(own_starts))
        self._slots = np.empty(count, np.int32)
        self._slots[own] = np.arange(count)
        owners = np.repeat(tiles[:-1], np.diff(own_starts))[self._slots][triangles]

        # A tile lists its triangles in the fabric's order, so that their forces are summed in that order.
        a, b, c = owners.T
        is_first = np.column_stack([np.ones(len(a), bool), b != a, (c != a) & (c != b)])
        listed = np.sort((owners * len(triangles) + np.arange(len(triangles))[:, None])[is_first])
        self._tile_of_triangle, sources = np.divmod(listed, len(triangles))
        self._corners = triangles[sources]
        self._is_own = owners[sources] == self._tile_of_triangle[:, None]

        keys = (self._tile_of_triangle[:, None] * count + self._corners)[~self._is_own]
        ring_keys, self._places_in_rings = np.unique(keys, return_inverse=True)
        self._tile_of_ring, self._ring = np.divmod(ring_keys, count)
        self._ring_starts = np.searchsorted(self._tile_of_ring, tiles).astype(np.int32)
        self._triangle_starts = np.searchsorted(self._tile_of_triangle, tiles).astype(np.int32)

    def with_own(self) -> tuple[Indices, Indices]:
        """Each tile's own particles and then its ring, and where each tile starts."""
        joined = np.insert(self._own, self._own_starts[1:][self._tile_of_ring], self._ring)
        return joined, self._own_starts + self._ring_starts

    def rows(self) -> int:
        """The most that a tile needs: two for each of those particles, and one for each triangle."""
        reach = np.diff(self._own_starts + self._ring_starts)
        return int((2 * reach + np.diff(self._triangle_starts)).max()) + 1

    def parts(self) -> dict[str, Any]:
        return {
            "ring_starts": self._ring_starts,
            "ring_slots": np.append(self._slots[self._ring], np.int32(0)),  # never empty
            "triangle_starts": self._triangle_starts,
            "triangles": self._short_triangles(),
            **self._fans(),
        }

    def _short_triangles(self) -> Any:
        tiles = self._tile_of_triangle
        rows = self._slots[self._corners] - self._own_starts[tiles, None]
        ring_tiles = self._tile_of_ring
        ring_rows = (
            np.diff(self._own_starts)[ring_tiles] + np.arange(len(self._ring)) - self._ring_starts[ring_tiles]
        )
        rows[~self._is_own] = ring_rows[self._places_in_rings]
        return short_triangles(rows)

    def _fans(self) -> dict[str, Any]:
        """For each slot, its tile's numbers for the triangles around it."""
        listed = np.flatnonzero(self._is_own) // 3
        numbers = listed - self._triangle_starts[self._tile_of_triangle[listed]]
        slots, numbers = np.divmod(
            np.sort(self._slots[self._corners[self._is_own]].astype(np.int64) << 16 | numbers), 1 << 16
        )
        counts = np.repeat(np.diff(self._triangle_starts), np.diff(self._own_starts))
        return short_fans(numbers, np.bincount(slots, minlength=len(self._own)), counts[:, None])

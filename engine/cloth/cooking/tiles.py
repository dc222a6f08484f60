"""Cuts a large fabric into tiles, each of which a GPU block solves in its shared memory.

A tile has its own particles and a halo: all others that can affect them in one pass over the colours. It also
solves the halo's links, so it waits for no other tile, and its own particles get the same bits as without
tiles.

Air also needs the other corners of the triangles around a tile's own particles: its ring. The halo is then
that of both.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from treadle.cloth.constants import ROW_BYTES
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.cooking.faces import can_list_fans
from treadle.cloth.cooking.links import short_links
from treadle.cloth.cooking.native import trace_tiles
from treadle.cloth.cooking.rings import Rings
from treadle.geometry.meshes import Indices, Points

LEAST_OWN_PARTICLES = 128
FULLEST = 0.72  # the share of a tile's rows that a first try gives to its own particles
FULLEST_IN_AIR = 0.21  # each then has a row for its velocity, and two for triangles
TRIES = 3


@dataclass(frozen=True, eq=False)
class Tiles:
    particles: Indices  # of each tile in turn: its own, then its ring, then the rest of its halo
    particle_starts: Indices
    own_starts: Indices
    links: Indices  # (n, 3): two rows of a tile, and the fabric's link that joins them
    colour_starts: Indices  # for each tile and colour
    rings: Rings | None

    def rows(self) -> int:
        """How many the largest tile needs."""
        return max(int(np.diff(self.particle_starts).max()), self.rings.rows() if self.rings else 0)


def tile_parts(cooked: Cooked, blocks: int, most_rows: int, in_air: bool) -> dict[str, Any]:
    """Returns the fields of a TilesRecord, or none if the fabric cannot be tiled."""
    tiles = cut_tiles(cooked, blocks, most_rows, in_air and can_list_fans(cooked.triangles))
    if tiles is None:
        return {}
    sources, stiffness = tiles.links[:, 2], cooked.link_stiffness
    rows, colours = np.diff(tiles.particle_starts), cooked.report.colours
    links = np.diff(tiles.colour_starts[::colours])
    is_shared = np.bincount(tiles.particles)[tiles.particles] > 1
    return {name: getattr(tiles, name) for name in ("particle_starts", "own_starts", "colour_starts")} | {
        "particles": tiles.particles | is_shared.astype(np.int32) << 31,
        "short_links": short_links(tiles.links[:, :2], cooked.rest_lengths[sources]),
        "link_stiffness": None if stiffness is None else stiffness[sources],
        "count": len(rows),
        "rows": tiles.rows(),
        "resident_bytes": ROW_BYTES * tiles.rows() + (4 * rows + 8 * links).max() + 4 * (colours + 1),
        **(tiles.rings.parts() if tiles.rings else {}),
    }


def cut_tiles(cooked: Cooked, blocks: int, most_rows: int, in_air: bool = False) -> Tiles | None:
    """Cuts the same number of tiles for each block. Returns None if the halos do not fit in `most_rows`."""
    count, links = len(cooked.points), cooked.links
    blocks = max(1, min(blocks, count // LEAST_OWN_PARTICLES))
    turns = int(np.ceil(count / (blocks * (FULLEST_IN_AIR if in_air else FULLEST) * most_rows)))
    for _ in range(TRIES):
        pieces = list(_bisect(cooked.points, np.arange(count, dtype=np.int32), blocks * turns))
        own, own_starts = np.concatenate(pieces), np.cumsum([0, *map(len, pieces)], dtype=np.int32)
        rings = Rings(cooked.triangles, own, own_starts) if in_air else None
        wanted = rings.with_own() if rings else (own, own_starts)
        if rings is None or rings.rows() <= most_rows:
            traced = trace_tiles(links.pairs, links.colour_starts, *wanted, most_rows)
            if traced is not None:
                particles, particle_starts, tile_links, colour_starts = traced
                return Tiles(particles, particle_starts, own_starts, tile_links, colour_starts, rings)
        turns += -(-turns // 2)
    return None


def _bisect(points: Points, which: Indices, pieces: int) -> Iterator[Indices]:
    """Splits the points into equal, compact pieces, by cuts across the longest side."""
    if pieces == 1:
        yield np.sort(which)
        return
    sample = points[which[:: len(which) // 500 + 1]]
    share = pieces // 2
    cut = len(which) * share // pieces
    which = which[np.argpartition(points[which, np.ptp(sample, axis=0).argmax()], cut)]
    yield from _bisect(points, which[:cut], share)
    yield from _bisect(points, which[cut:], pieces - share)

"""The memory and the records of a group whose cloths can tear."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from treadle.base.hints import Records
from treadle.base.structs import lay_out
from treadle.cloth.constants import FRAME_NUMBERS, ROW_BYTES
from treadle.cloth.cooking.clusters import whole_cluster_parts
from treadle.cloth.cooking.faces import hinge_halves
from treadle.cloth.cooking.tearing import whole_mesh_parts
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import (
    CLOTH_RECORD,
    CLUSTER_NEIGHBOURS,
    CLUSTER_SHAPE,
    ELEMENT,
    FORCES_PER_ELEMENT,
    INFLUENCES,
)
from treadle.cloth.placements import BLADE, MEND
from treadle.cloth.state import Placement
from treadle.cloth.storage import TOPOLOGY_ARRAYS
from treadle.cloth.tearing.layout import BLADE as BLADE_RECORD
from treadle.cloth.tearing.layout import (
    FACETS_PER_SHARD,
    TEAR_RECORD,
    TEARING_BLOCK,
    TEARING_NOTES,
    WHOLE_CLUSTERS,
    WHOLE_MESH,
)
from treadle.core.assets import Asset, Assets
from treadle.core.outputs import Outputs
from treadle.device.interface import Memory, Queue
from treadle.geometry.meeting_layout import PIECE_FACE, PIECE_LINK, PIECE_MESH, PieceKind

HALVES = np.dtype([("hinge_halves", TEAR_RECORD["hinge_halves"])])


class TornTables:
    """The kernel makes each cloth's own record from the one that is staged for the whole fabric."""

    def __init__(self, assets: Assets, fabric: Fabric, spare: int, outputs: Outputs, given: Records) -> None:
        """`given` has the addresses of the staged records."""
        self._assets, self._fabric, self._spare = assets, fabric, spare
        count, cooked = len(given), fabric._cooked
        parts = partial(whole_mesh_parts, cooked, fabric._triangles)
        self.whole = assets.once("whole", lambda device: Asset(device, WHOLE_MESH, parts()), cooked)
        self._kinds = {"tearing": TEAR_RECORD, "cloth": CLOTH_RECORD, "notes": TEARING_NOTES}
        self._offsets, size = lay_out({name: count * kind.itemsize for name, kind in self._kinds.items()})
        self._memory = assets.device.allocate(size)
        self.addresses = {
            name: self._memory.address + self._offsets[name] + kind.itemsize * np.arange(count)
            for name, kind in self._kinds.items()
        }
        self._records = records = np.zeros(count, TEAR_RECORD)
        records["given"], records["cloth"], records["notes"] = (
            given,
            self.addresses["cloth"],
            self.addresses["notes"],
        )
        records["whole"], records["place"] = self.whole.record, np.arange(count)
        records["capacity"] = len(fabric.vertices) + spare
        for side in range(2):
            for field, name in TOPOLOGY_ARRAYS.items():
                offsets = outputs.offset(name, side, np.arange(count))
                records["topologies"][field][:, side] = outputs.memory.address + offsets
        self.pieces = self._make_pieces()
        self._sizes: dict[str, int] = {}
        self._tables: Memory | None = None
        self._blades: Memory | None = None
        self._halves: Asset | None = None
        self._clusters: Asset | None = None
        self.is_outdated = True  # whether the tables no longer follow from the topology and the settings

    def _make_pieces(self) -> Records:
        """Each cloth's PieceMesh. They never move, since a meeting's plan points at them."""
        cooked, own = self._fabric._cooked, self._records["piece"]
        triangles, points = len(cooked.triangles), len(cooked.points) + self._spare
        sizes = {"faces": PIECE_FACE.itemsize * triangles, "link_starts": 4 * (points + 1)}
        offsets, size = lay_out(sizes | {"links": PIECE_LINK.itemsize * 6 * triangles})
        self._piece_memory, pieces = (
            self._assets.device.allocate(size * len(own)),
            np.zeros(len(own), PIECE_MESH),
        )
        for name, offset in offsets.items():
            own[name] = pieces[name] = self._piece_memory.address + offset + size * np.arange(len(own))
        own["point_count"] = pieces["point_count"] = pieces["first_rider"] = points
        pieces["face_count"], pieces["kind"] = triangles, PieceKind.SHEET
        return pieces

    def most_clusters(self, whole: Any) -> Any:
        """Of a surface whose fabric has so many, when all have broken into shards."""
        return (whole + len(self._fabric.triangles) // FACETS_PER_SHARD) * (whole > 0)

    def stage(self, queue: Queue, given: Records, placements: Sequence[Placement], frames: int) -> None:
        """`given` are the cloths' records, and `placements` those for this frame."""
        blades = [(values, cloths, name) for name, cloths, values in placements if name in (BLADE, MEND)]
        if not (self.is_outdated or blades):
            return
        if self.is_outdated:
            self._make_room(given)
            queue.stage(self._memory, np.zeros(len(given), TEARING_NOTES), self._offsets["notes"])
        records = self._records
        records["blade_count"], records["blade_frame"] = len(blades), frames % FRAME_NUMBERS
        if blades:
            rows = np.zeros(len(blades), BLADE_RECORD)
            for row, (corners, cloths, name) in enumerate(blades):
                rows[row] = 0 if corners is None else corners, cloths.start, cloths.stop, name == MEND
            if self._blades is None or self._blades.nbytes < rows.nbytes:
                self._blades = self._assets.device.allocate(2 * rows.nbytes)
            records["blades"] = self._blades.address
            queue.stage(self._blades, rows)
        queue.stage(self._memory, records, self._offsets["tearing"])
        self.is_outdated = False

    def all_assets(self) -> list[Asset]:
        """Those that any setting could need of its fabric."""
        return [self.whole, self._find_halves(), self._find_clusters()]

    def _find_halves(self) -> Asset:
        cooked = self._fabric._cooked
        halves = partial(hinge_halves, cooked.triangles, len(cooked.points))
        return self._assets.once(
            "halves", lambda device: Asset(device, HALVES, {"hinge_halves": halves()[0]}), cooked
        )

    def _find_clusters(self) -> Asset:
        cooked = self._fabric._cooked
        parts = partial(whole_cluster_parts, cooked.points, cooked.triangles)
        return self._assets.once(
            "whole clusters", lambda device: Asset(device, WHOLE_CLUSTERS, parts()), cooked
        )

    def _make_room(self, given: Records) -> None:
        sizes = self._table_sizes(given)
        if "hinges" in sizes and self._halves is None:
            self._halves = self._find_halves()
            self._records["hinge_halves"] = self._halves.record["hinge_halves"]
        if "shapes" in sizes and self._clusters is None:
            self._clusters = self._find_clusters()
            self._records["clusters"] = self._clusters.record
        if sizes != self._sizes:
            offsets, size = lay_out(sizes)
            tables = self._assets.device.allocate(size * len(given))
            self._records["tables"] = 0
            for name, offset in offsets.items():
                self._records["tables"][name] = tables.address + offset + size * np.arange(len(given))
            self._tables, self._sizes = tables, sizes

    def _table_sizes(self, given: Records) -> dict[str, int]:
        """In bytes, of the TornTables that any cloth needs."""
        cooked, skins = self._fabric._cooked, given["skin"]
        triangles, particles = len(cooked.triangles), len(cooked.points) + self._spare
        links, colours = 2 * len(cooked.rest_lengths), 2 * len(cooked.links.colour_starts)
        by_particle = (
            "sources",
            "vertex_of_particle",
            "anchors",
            "target_rows",
            "tether_lengths",
            "corner_starts",
        )
        sizes: dict[str, Any] = {
            **dict.fromkeys(by_particle, 4 * (particles + 1)),
            **dict.fromkeys(("particles", "corners", "roots"), 4 * 3 * triangles),
            **dict.fromkeys(("colour_starts", "twins"), 4 * colours),
            "particle_of_vertex": 4 * (len(self._fabric.vertices) + self._spare),
            "links": 8 * links,
            "short_links": 8 * links * (particles <= 1 << 16),
            "rest_lengths": 4 * links,
            "link_stiffness": 4 * links * (cooked.link_stiffness is not None),
            "rest": ROW_BYTES * particles,
            "triangles": ROW_BYTES * triangles,
            "hinges": ROW_BYTES * 3 * triangles * given["hinges"]["colours"].any(),
            "queues": 4 * 3 * particles,
            "keys": 8 * max(particles, triangles),
            "partials": 8 * TEARING_BLOCK,
        }
        if given["elements"]["count"].any():
            sizes |= {"elements": ELEMENT.itemsize * triangles, "forces": 4 * FORCES_PER_ELEMENT * triangles}
            sizes |= dict.fromkeys(("masses", "force_starts"), 4 * (particles + 1))
        if clusters := self.most_clusters(given["clusters"]["count"].max()):
            sizes |= {
                "shapes": CLUSTER_SHAPE.itemsize * clusters,
                "neighbours": 4 * CLUSTER_NEIGHBOURS * clusters,
            }
        if skins["bones"].any():
            sizes |= dict.fromkeys(("bones", "weights"), 4 * INFLUENCES * particles)
            sizes |= {"travel": 4 * particles, "backstops": ROW_BYTES * particles}
        return {name: int(size) for name, size in sizes.items() if size}

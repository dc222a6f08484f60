"""Ray casts and overlaps on the host, whichever device has the bodies. They wait for no frame."""

from array import array
from itertools import chain
from typing import NamedTuple

import numpy as np

from treadle.base.structs import packer
from treadle.geometry.records import host_shape, tree_levels
from treadle.geometry.shapes import Shape
from treadle.rigid.body_table import BodyTable
from treadle.rigid.host_layout import HIT, QUERY_BATCH, QUERY_LEAF, QUERY_TREE, RAY_HIT, TREE_UPDATE
from treadle.rigid.native import NATIVE, address_of
from treadle.rigid.results import Results

pack_batch, pack_update = packer(QUERY_BATCH).pack, packer(TREE_UPDATE).pack


class Batch(NamedTuple):
    """As a QueryBatch has it."""

    rows: bytearray
    size: int
    reach: float
    mask: int
    sees_sensors: bool

    @property
    def usual_room(self) -> int:
        """For the hits, where a query may have many. If there are more, the batch is run again."""
        return 4 * self.size + 64


class HostQueries:
    """For one size of the table. Its tree follows each frame in which it is asked, and each edit alone."""

    def __init__(self, bodies: BodyTable, results: Results) -> None:
        self._bodies, self._results = bodies, results
        self.slots = slots = len(bodies.records)
        self._arrays = {
            "leaves": np.zeros(slots, QUERY_LEAF),
            "boxes": np.empty((sum(tree_levels(slots)), 2, 4), np.float32),
            "order": np.empty(slots, np.int32),
            "keys": np.empty(2 * slots, np.uint64),
        }
        self._tree = np.zeros((), QUERY_TREE)
        self._tree["slots"] = slots
        for name, each in self._arrays.items():
            self._tree[name] = each.ctypes.data
        self._address: int = self._tree.ctypes.data
        self._edited, self._frames = bodies.watch("host queries"), -1

    def bring_up_to_date(self, frames: int) -> None:
        if frames == self._frames and not self._edited:
            return
        bodies, poses = self._bodies, (0, 0, 0)
        if frames != self._frames:
            positions, rotations = self._results.poses(frames)
            poses = positions.ctypes.data, rotations.ctypes.data, min(len(positions), self.slots)
        runs = bodies.runs(self._edited)
        tables = self._address, bodies.host_address, bodies.host_shapes_address
        update = pack_update(*tables, poses[0], poses[1], frames, poses[2], len(runs))
        NATIVE["update_query_tree"](update, array("i", chain(*runs)).tobytes())
        self._frames = frames
        self._edited.clear()

    def first_hits(self, function: str, shape: Shape | None, batch: Batch) -> bytes:
        hits = bytearray(batch.size * RAY_HIT.itemsize)
        NATIVE[function](self._address, _packed(shape, batch, 0), address_of(hits))
        return bytes(hits)

    def all_hits(self, function: str, shape: Shape | None, batch: Batch, room: int = 0) -> bytes:
        room = room or batch.usual_room
        hits = bytearray(room * HIT.itemsize)
        found = NATIVE[function](self._address, _packed(shape, batch, room), address_of(hits))
        return (
            self.all_hits(function, shape, batch, found)
            if found > room
            else bytes(hits[: found * HIT.itemsize])
        )


def _packed(shape: Shape | None, batch: Batch, room: int) -> bytes:
    rows, count, reach, mask, sees_sensors = batch
    return pack_batch(
        host_shape(shape._geometry).address if shape else 0,
        address_of(rows),
        count,
        room,
        reach,
        mask,
        sees_sensors,
    )

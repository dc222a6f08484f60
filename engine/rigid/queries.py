"""Ray casts and overlaps. They have a tree of their own, so that they wait for no frame."""

import numpy as np

from treadle.base.hints import Array
from treadle.core.table import Table
from treadle.device.interface import Device, Kernels, Program
from treadle.rigid.launching import looping_team, record_tree
from treadle.rigid.layout import BODY_RECORD, HIT, QUERY_REQUEST
from treadle.rigid.workspace import TreeSpace, Workspace

QUERY_THREADS = 1 << 17
HEADER_BYTES = 16  # for the count of hits


class Queries:
    """For one workspace."""

    def __init__(self, device: Device, kernels: Kernels, workspace: Workspace) -> None:
        self._device, self._workspace = device, workspace
        self._tree = TreeSpace(device, workspace.slots)
        self._build = record_tree(kernels, self._tree)
        self._programs: dict[str, Program] = {}
        for name in ("cast_rays", "overlap_shapes"):
            with kernels.record() as self._programs[name]:
                self._programs[name].launch(name, looping_team(kernels, QUERY_THREADS), QUERY_REQUEST)
        self._bodies = device.allocate(BODY_RECORD.itemsize * workspace.slots)
        self._motion = device.allocate(workspace.outputs.layout.nbytes)
        self._request = np.zeros((), QUERY_REQUEST)
        self._version = self._frames = -1
        self._scratch = device.allocate(HEADER_BYTES)

    def bring_up_to_date(self, table: Table, frames: int) -> None:
        if (self._version, self._frames) == (table.version, frames):
            return
        workspace, scene = self._workspace, self._request["scene"]
        if self._version != table.version:
            self._device.write(self._bodies, table.records[: workspace.slots])
        self._tree.fill(scene)
        scene["bodies"], scene["frame"] = self._bodies.address, frames
        scene["last"] = workspace.outputs.addresses(frames)
        offsets = workspace.outputs.layout.offsets.values()
        scene["next"] = tuple(self._motion.address + offset for offset in offsets)
        self._build.replay(scene.tobytes())
        self._version, self._frames = table.version, frames

    def cast(self, rows: Array, reach: float, mask: int) -> Array:
        return self._run("cast_rays", rows, reach, mask, 0, len(rows))[1]

    def overlap(self, shape: int, rows: Array, reach: float, mask: int) -> Array:
        count, hits = self._run("overlap_shapes", rows, reach, mask, shape, 4 * len(rows) + 64)
        if count > len(hits):
            _, hits = self._run("overlap_shapes", rows, reach, mask, shape, count)
        return np.asarray(hits[:count][np.lexsort((hits["body"][:count], hits["query"][:count]))])

    def _run(
        self, name: str, rows: Array, reach: float, mask: int, shape: int, room: int
    ) -> tuple[int, Array]:
        """`rows` is (n, 2, 4). The scratch memory has them, then the header, then the hits."""
        rows, results = rows.astype(np.float32), HEADER_BYTES + room * HIT.itemsize
        if not rows.nbytes + results <= self._scratch.nbytes <= max(4 * (rows.nbytes + results), 1 << 20):
            self._scratch = self._device.allocate(rows.nbytes + results)
        self._device.write(self._scratch, np.append(rows.ravel(), np.zeros(HEADER_BYTES // 4, np.float32)))
        header = self._scratch.address + rows.nbytes
        addresses = {"shape": shape, "rows": self._scratch.address, "hit_count": header}
        numbers = {"count": len(rows), "room": room, "reach": reach, "mask": mask}
        for field, value in {**addresses, **numbers, "hits": header + HEADER_BYTES}.items():
            self._request[field] = value
        self._programs[name].replay(self._request.tobytes())
        data = self._device.read(self._scratch, results, rows.nbytes, lasting=True)
        return int(data[:4].view(np.int32)[0]), data[HEADER_BYTES:].view(HIT)

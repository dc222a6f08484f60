"""Large batches of ray casts and overlaps on a GPU. They have a tree of their own, and wait for no frame."""

import numpy as np

from treadle.base.hints import Array
from treadle.device.interface import Device, Kernels, Program
from treadle.geometry.shapes import Shape
from treadle.rigid.body_table import BodyTable
from treadle.rigid.host_layout import HIT, QUERY_REQUEST, RAY_HIT
from treadle.rigid.launching import looping_team, record_tree
from treadle.rigid.layout import BODY_RECORD
from treadle.rigid.queries import Batch
from treadle.rigid.workspace import TreeSpace, Workspace

# For fewer, the host has answered before a GPU would have begun.
LEAST_RAYS, LEAST_OVERLAPS = 64, 32
# With more, the host takes longer to follow a frame than a GPU takes to answer several queries.
MOST_SLOTS_FOR_HOST = 1 << 15
SLOTS_BETWEEN_WRITES = 1024  # fewer are sent along, since each write waits for the device
QUERY_THREADS = 1 << 17
HEADER_BYTES = 16  # for the count of hits


class GpuQueries:
    """For one workspace."""

    def __init__(self, device: Device, kernels: Kernels, workspace: Workspace, bodies: BodyTable) -> None:
        self._device, self._workspace, self._bodies = device, workspace, bodies
        self._tree = TreeSpace(device, workspace.slots)
        self._build = record_tree(kernels, self._tree)
        self._programs: dict[str, Program] = {}
        for name in ("cast_rays", "cast_shapes", "pierce_bodies", "overlap_shapes"):
            with kernels.record() as self._programs[name]:
                self._programs[name].launch(name, looping_team(kernels, QUERY_THREADS), QUERY_REQUEST)
        self._records = device.allocate(BODY_RECORD.itemsize * workspace.slots)
        self._motion = device.allocate(workspace.outputs.layout.nbytes)
        self._request = np.zeros((), QUERY_REQUEST)
        self._scratch = device.allocate(HEADER_BYTES)
        self._edited, self._frames = bodies.watch("GPU queries"), -1

    def bring_up_to_date(self, frames: int) -> None:
        if frames == self._frames and not self._edited:
            return
        workspace, scene = self._workspace, self._request["scene"]
        rows = self._bodies.bytes[: workspace.slots]
        for first, stop in self._bodies.runs(self._edited, SLOTS_BETWEEN_WRITES):
            if first < len(rows):
                self._device.write(self._records, rows[first:stop], first * BODY_RECORD.itemsize)
        self._tree.fill(scene)
        scene["bodies"], scene["frame"] = self._records.address, frames
        scene["last"] = workspace.outputs.addresses(frames)
        offsets = workspace.outputs.layout.offsets.values()
        scene["next"] = tuple(self._motion.address + offset for offset in offsets)
        self._build.replay(scene.tobytes())
        self._frames = frames
        self._edited.clear()

    def first_hits(self, function: str, shape: Shape | None, batch: Batch) -> Array:
        asset = shape and self._bodies.asset_of(shape)
        return self._run(function, batch, asset.address if asset else 0, batch.size, RAY_HIT)[1]

    def all_hits(self, function: str, shape: Shape | None, batch: Batch) -> Array:
        """In the host's order: a shape's by body, and a ray's by distance."""
        asset = shape and self._bodies.asset_of(shape)
        count, hits = self._run(function, batch, asset.address if asset else 0, batch.usual_room, HIT)
        if count > len(hits):
            _, hits = self._run(function, batch, asset.address if asset else 0, count, HIT)
        return hits.take(
            np.lexsort([hits[name][:count] for name in ("body", "body" if shape else "distance", "query")])
        )

    def _run(
        self, name: str, batch: Batch, shape: int, room: int, kind: np.dtype[np.void]
    ) -> tuple[int, Array]:
        """The scratch memory has the rows, then the header, then the hits."""
        given, results = len(batch.rows), HEADER_BYTES + room * kind.itemsize
        if not given + results <= self._scratch.nbytes <= max(4 * (given + results), 1 << 20):
            self._scratch = self._device.allocate(given + results)
        self._device.write(self._scratch, np.frombuffer(batch.rows + bytes(HEADER_BYTES), np.uint8))
        request, address = self._request, self._scratch.address
        request["batch"] = shape, address, batch.size, room, batch.reach, batch.mask, batch.sees_sensors
        request["hit_count"], request["hits"] = address + given, address + given + HEADER_BYTES
        self._programs[name].replay(request.tobytes())
        data = self._device.read(self._scratch, results, given, lasting=True)
        return int(data[:4].view(np.int32)[0]), data[HEADER_BYTES:].view(kind)

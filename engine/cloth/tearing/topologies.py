"""Reads how a group's cloths are torn, as of its last finished frame."""

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Records
from treadle.cloth.edits import Edits
from treadle.cloth.placements import MEND
from treadle.cloth.tearing.layout import ADDED_VERTEX, TEAR_STATUS
from treadle.cloth.tearing.torn import TornMesh
from treadle.core.outputs import Outputs


class Topologies:
    """A cloth's triangles are only downloaded when its version has changed."""

    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._known: dict[int, TornMesh] = {}

    def forget(self) -> None:
        """The finished frame has been replaced."""
        self._known.clear()

    def status(self, outputs: Outputs | None, frames: int, cloths: slice) -> Records:
        """With no `outputs`, no frame has run. A cloth that has been reset since is whole already."""
        count, fabric = len(self._edits.commands), self._edits.fabric
        whole = np.zeros((), TEAR_STATUS)
        whole["vertex_count"] = whole["first_new"] = len(fabric.vertices)
        if outputs is None:
            return np.full(cloths.stop - cloths.start, whole)
        status = outputs.read("tear_status", frames, slice(0, count), count, outputs.download)
        for name, rows, _ in self._edits.placements.since(frames):
            if name == MEND:
                status = status.copy()
                versions = status["version"][rows] + status["is_torn"][rows]
                status[rows] = whole
                status["version"][rows] = versions
        return status[cloths]

    def meshes(self, outputs: Outputs | None, frames: int, cloths: slice) -> list[TornMesh]:
        fabric, status = self._edits.fabric, self.status(outputs, frames, cloths)
        meshes = []
        for cloth, (version, count) in enumerate(status[["version", "vertex_count"]].tolist(), cloths.start):
            known = self._known.get(cloth)
            if known is None or (known.version, known.vertex_count) != (version, count):
                triangles, added = fabric.triangles, np.zeros(0, ADDED_VERTEX)
                if outputs is not None and (new := count - len(fabric.vertices)):
                    own = slice(cloth, cloth + 1)
                    triangles = read_only(outputs.download("triangles", frames, own)[0].copy())
                    added = outputs.download("added", frames, own)[0, :new].copy()
                known = self._known[cloth] = TornMesh(fabric, version, triangles, added)
            meshes.append(known)
        return meshes

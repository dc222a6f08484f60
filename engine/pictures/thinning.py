"""Leaves out vertices that a picture could not show."""

from collections.abc import Hashable, Sequence

import numpy as np

from treadle.base.hints import Integers
from treadle.geometry.drawables import Drawables, Mesh
from treadle.pictures.surfaces import simplified

LEAST_VERTICES = 32  # of one copy
THINNINGS_KEPT = 4096


class Thinner:
    """It picks the same vertices in every frame, for as long as a mesh keeps its triangles."""

    def __init__(self, most_vertices: int) -> None:
        self._most = most_vertices
        self._known: dict[Hashable, tuple[Integers, Integers, Integers]] = {}

    def share(self, copies: Sequence[tuple[Mesh, int]]) -> float:
        """Of their vertices. It is a power of two, so that it seldom changes between frames."""
        total = sum(count * mesh.positions.shape[1] for mesh, count in copies if mesh.rest is not None)
        return float(2 ** np.floor(np.log2(self._most / total))) if total > self._most else 1.0

    def all_thinned(self, drawables: Drawables) -> Drawables:
        share = self.share([(mesh, len(mesh.positions)) for mesh in drawables.meshes])
        return drawables._replace(meshes=[self.thinned(mesh, share) for mesh in drawables.meshes])

    def thinned(self, mesh: Mesh, share: float) -> Mesh:
        """It is also welded. One with no `rest` keeps all its vertices."""
        count = mesh.positions.shape[1]
        limit = count if mesh.rest is None else min(count, max(int(share * count), LEAST_VERTICES))
        if limit == count and mesh.welds is None:
            return mesh
        name = id(mesh.triangles), limit  # the entry holds the array, so no other can take its id
        if name not in self._known:
            if len(self._known) == THINNINGS_KEPT:
                self._known.clear()
            self._known[name] = *_chosen(mesh, limit), mesh.triangles
        kept, triangles, _ = self._known[name]
        # Thinning merges the two sides of a thick garment, so their normals no longer fit.
        normals = mesh.normals[:, kept] if mesh.normals is not None and limit == count else None
        return Mesh(
            mesh.key, mesh.role, mesh.positions[:, kept], triangles, mesh.poses, normals, is_worn=mesh.is_worn
        )


def _chosen(mesh: Mesh, limit: int) -> tuple[Integers, Integers]:
    welds = np.arange(mesh.positions.shape[1]) if mesh.welds is None else mesh.welds
    used, places = np.unique(welds, return_inverse=True)
    if mesh.rest is None:
        return used, places[mesh.triangles]
    kept, triangles = simplified(mesh.rest[used], places[mesh.triangles], limit)
    return (used[kept], triangles) if len(triangles) else (used, places[mesh.triangles])

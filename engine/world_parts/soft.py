"""Adds and lists soft bodies."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from treadle.core.runtime import Runtime
from treadle.deformable.handles import list_items
from treadle.soft.handles import SoftBody, SoftBodyBatch, add_soft_bodies, checked_poses
from treadle.soft.typed import SoftBodyBatchSettings, SoftBodySettings


class WorldSoftBodies:
    __slots__ = ()

    _runtime: Runtime

    @property
    def soft_bodies(self) -> list[SoftBody | SoftBodyBatch]:
        """The soft bodies and batches, in the order in which they were added."""
        return list_items(self._runtime.solvers["soft"], SoftBody, SoftBodyBatch)

    def add_soft_body(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | Sequence[Sequence[int]],
        *,
        resolution: int | None = None,
        **settings: Unpack[SoftBodySettings],
    ) -> SoftBody:
        """Adds the solid that a surface mesh encloses, at rest where the mesh is. The mesh may have holes.

        `resolution` is the number of cells along its longest side; by default it gets about 300 in all, or
        fewer if it is stiff. Any attribute that can be set is a keyword here.
        """
        return add_soft_bodies(
            SoftBody, self._runtime.solvers["soft"], (vertices, faces), resolution, None, settings
        )

    def add_soft_bodies(
        self,
        vertices: ArrayLike,
        faces: ArrayLike | Sequence[Sequence[int]],
        offsets: ArrayLike,
        rotations: ArrayLike | None = None,
        *,
        resolution: int | None = None,
        **settings: Unpack[SoftBodyBatchSettings],
    ) -> SoftBodyBatch:
        """Adds a copy of the mesh for each of `offsets`, turned about the origin and then moved by that.

        Each setting is one value for all, or has a leading axis with one for each.
        """
        solver, poses = self._runtime.solvers["soft"], checked_poses(offsets, rotations)
        return add_soft_bodies(SoftBodyBatch, solver, (vertices, faces), resolution, poses, settings)

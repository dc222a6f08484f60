"""The soft bodies of a world, on one device."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Records
from treadle.core.assets import Asset
from treadle.deformable.model import DeformableIdentity
from treadle.deformable.simulation import DeformableSimulation
from treadle.device.interface import Device, Program
from treadle.geometry.drawables import Drawables, Mesh, Role
from treadle.geometry.sketch import Sketch
from treadle.soft.attributes import ATTRIBUTES
from treadle.soft.launching import record_frame
from treadle.soft.layout import SOFT_RECORD
from treadle.soft.measures import MEASURES
from treadle.soft.meeting import riders_in, solid_of
from treadle.soft.model import SoftBodyModel
from treadle.soft.sketching import sketch_group
from treadle.soft.timing import STAGE_TABLE

EDIT_FLAGS = {"positions": "is_moved", "velocities": "is_pushed"}


class SoftSimulation(DeformableSimulation):
    name, item, listed_as = "soft", "soft body", "soft_bodies"
    meets_others = meets_itself = True
    attributes, record, model_type, stage_table = ATTRIBUTES, SOFT_RECORD, SoftBodyModel, STAGE_TABLE

    def _piece_mesh(self, model: SoftBodyModel, device: Device) -> Asset:
        return solid_of(model.cage, model.point_count, device)

    def _riders_at(self, model: SoftBodyModel, points: Array) -> Records:
        return riders_in(model.cage, points)

    def _record(self, program: Program) -> None:
        record_frame(program, self._kernels, self._arenas, self.groups.values(), self.table.address)

    def place(self, identity: DeformableIdentity, rows: slice, arrays: Mapping[str, Array]) -> None:
        """The next frame makes the nodes follow the vertices."""
        flags = {flag: np.ones(1, np.int32) for name, flag in EDIT_FLAGS.items() if name in arrays}
        super().place(identity, rows, {**flags, **arrays})

    def get(self, identity: DeformableIdentity, name: str, rows: slice) -> Any:
        if name not in MEASURES:
            return super().get(identity, name, rows)
        return read_only(MEASURES[name](identity.model, lambda other: self.get(identity, other, rows)))

    def counts(self) -> dict[str, int]:
        cells = sum(group.count * len(group.model.cage.corners) for group in self.groups.values())
        return {**super().counts(), "cells": cells}

    def drawables(self, *, live: bool = False) -> Drawables:
        meshes = []
        for identity, group in self.groups.items():
            every, model = slice(0, group.count), group.model
            positions, normals = (self.get(identity, name, every) for name in ("positions", "normals"))
            meshes.append(
                Mesh(
                    identity,
                    Role.MOVING,
                    positions,
                    model.triangles,
                    normals=normals,
                    rest=model.positions[0],
                )
            )
        return Drawables(meshes)

    def sketch(self, sketch: Sketch) -> None:
        for identity, group in self.groups.items():
            every = slice(0, group.count)
            sketch_group(sketch, group, lambda name: self.get(identity, name, every))  # noqa: B023 (called at once)

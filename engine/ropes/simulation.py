"""The solver of ropes and hair."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Mask
from treadle.base.rotations import IDENTITY, compose, inverse
from treadle.core.assets import Asset
from treadle.core.attribute import Shape
from treadle.core.pieces import piece_mesh
from treadle.deformable.attachments import as_points
from treadle.deformable.group import Group
from treadle.deformable.layout import DEFORMABLE_FRAME
from treadle.deformable.model import DeformableIdentity
from treadle.device.interface import Device, Program, Team
from treadle.geometry.drawables import Drawables
from treadle.geometry.meeting_layout import PIECE_FACE, PieceKind
from treadle.geometry.sketch import Sketch
from treadle.ropes.attributes import ATTRIBUTES
from treadle.ropes.cooking import placed_rotations
from treadle.ropes.drawing import Reader, sketch_group, strands_of
from treadle.ropes.layout import MOST_ROPE_THREADS, ROPE_LAUNCH, ROPE_RECORD, RopeStage
from treadle.ropes.model import Rods
from treadle.ropes.tethering import TetheredRopes
from treadle.ropes.timing import STAGE_TABLE

WARP, MOST_FOR_A_WARP = 32, 64  # threads, and points
POINTS_PER_JOB, JOBS_PER_THREAD = 64, 4
WINDING_RANGE = 1e3  # times its first length, either way


class RopeSimulation(TetheredRopes):
    name, item, listed_as, radius_setting = "ropes", "rope", "ropes", "radius"
    meets_others = True
    attributes, record, model_type, stage_table = ATTRIBUTES, ROPE_RECORD, Rods, STAGE_TABLE

    def _check(self, identity: DeformableIdentity, values: Mapping[str, Array]) -> None:
        super()._check(identity, values)
        shares = values["target_length"] / identity.model.totals
        if ((shares > 0) & (shares < 1 / WINDING_RANGE) | (shares > WINDING_RANGE)).any():
            raise ValueError(
                f"target_length must be within {WINDING_RANGE:,.0f} times the rope's first length"
            )
        if identity.model.is_hair and values["self_collision"].any():
            raise ValueError("hair cannot have self_collision; add_ropes makes strands that can")

    def _extras_at(self, group: Group, rows: slice, positions: Array) -> Mapping[str, Array]:
        rotations = placed_rotations(positions.astype(float), group.model.rotations[rows])
        return {
            "rotations": rotations,
            **dict.fromkeys(("tensions", "contact_forces", "bearings"), np.zeros(())),
        }

    def get(self, identity: DeformableIdentity, name: str, rows: slice) -> Any:
        if name == "strands":
            _check_strands(identity)
        values = super().get(identity, name, rows)
        return read_only(values != 0) if name == "cuts" else values

    def export(self, identity: DeformableIdentity, name: str, rows: slice, shape: Shape) -> Any:
        if name == "strands":
            _check_strands(identity)
        return super().export(identity, name, rows, shape)

    def set(self, identity: DeformableIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        if name != "cuts":
            return super().set(identity, name, value, rows, shape)
        return self.place(
            identity, rows, {name: as_points(name, value, shape, identity.model.point_count - 1, "segments")}
        )

    def attach(
        self,
        identity: DeformableIdentity,
        rows: slice,
        points: Mask,
        grasp: Callable[[Array], Mapping[str, Any]],
    ) -> None:
        """A holder's turn counts from the rest shape, so that a clamp keeps the roll that it has now."""
        members, places = np.nonzero(points)
        segments = members, np.minimum(places, identity.model.point_count - 2)
        now, rest = self.get(identity, "rotations", rows)[segments], identity.model.rotations[rows][segments]
        turns = compose(now.astype(float), inverse(rest))

        def grasp_turned(positions: Array) -> Mapping[str, Any]:
            fields = grasp(positions)
            return {**fields, "rotation": compose(np.asarray(fields.get("rotation", IDENTITY)), turns)}

        super().attach(identity, rows, points, grasp_turned)

    def _piece_mesh(self, model: Rods, device: Device) -> Asset:
        segments = np.arange(model.point_count - 1)[:, None] + np.arange(2)
        rows = np.column_stack([segments, segments[:, 1], np.ones(len(segments))]).astype(np.int32)
        faces = rows.view(PIECE_FACE).ravel() if model.touches_ropes else None
        return piece_mesh(device, PieceKind.STRAND, model.point_count, segments, 1.0, faces)

    @property
    def meets_itself(self) -> bool:  # type: ignore[override]
        return sum(group.count for group in self.groups.values() if group.model.touches_ropes) > 1

    def _record(self, program: Program) -> None:
        """Short ropes and long ones have a launch each, since a GPU gives them blocks of different sizes."""
        alike: dict[tuple[bool, bool], list[Group]] = defaultdict(list)
        for group in self.groups.values():
            alike[
                group.model.is_hair,
                self._kernels.backend == "gpu" and group.model.point_count > MOST_FOR_A_WARP,
            ].append(group)
        for (is_hair, is_long), groups in alike.items():
            slots = np.concatenate([np.arange(each.slots.start, each.slots.stop) for each in groups])
            if self._kernels.backend == "gpu":
                shared = max(group.model.fast_bytes for group in groups)
                team = Team(len(slots), MOST_ROPE_THREADS if is_long else WARP, shared)
            else:
                points = sum(group.count * group.model.point_count for group in groups)
                team = Team(
                    min(len(slots), JOBS_PER_THREAD * self._kernels.processors, -(-points // POINTS_PER_JOB))
                )
            listed = self._arenas[is_hair, is_long].place({"slots": slots.astype(np.int32)})["slots"]
            launch = np.array((self.table.address, listed, len(slots), team.members), ROPE_LAUNCH)
            program.stage = RopeStage.HAIR if is_hair else RopeStage.ROPES
            program.launch("step_hair" if is_hair else "step_ropes", team, launch, DEFORMABLE_FRAME)
        self._record_tethering()

    def _reader(self, group: Group) -> Reader:
        return partial(self.get, group.identity, rows=slice(0, group.count))

    def drawables(self, *, live: bool = False) -> Drawables:
        groups = self.groups.values()
        return Drawables(
            strands=[each for group in groups for each in strands_of(group, self._reader(group))]
        )

    def member_drawn(self, key: Any, number: int) -> int:
        """The key has each member's number of strands, or else lists the members."""
        return int(number // key[1] if isinstance(key[1], int) else key[1][number])

    def sketch(self, sketch: Sketch) -> None:
        for group in self.groups.values():
            sketch_group(sketch, group, self._reader(group))


def _check_strands(identity: DeformableIdentity) -> None:
    if not identity.model.strands:
        raise ValueError("it guides no strands: ask for some with add_hair(..., strands=)")

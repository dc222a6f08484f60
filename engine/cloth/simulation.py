"""The cloths' results and states. It is built up from contents and frames."""

from functools import partial
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Records
from treadle.cloth.attributes import CLOTH
from treadle.cloth.crossings import crossings_of
from treadle.cloth.drawing import cloth_drawables, shared_drawables, without_repeats
from treadle.cloth.frames import ClothFrames
from treadle.cloth.gas import volumes_of
from treadle.cloth.group import Group
from treadle.cloth.motion import pack_motion, restore_motion
from treadle.cloth.results import MOTION
from treadle.cloth.saving.world import cloth_tree, read_cloth
from treadle.cloth.settings import check_substeps, in_air
from treadle.cloth.shared import Shared
from treadle.cloth.sketching import sketch_cloths
from treadle.cloth.state import ClothIdentity, ClothState
from treadle.cloth.tearing import reading
from treadle.cloth.tearing.torn import TornMesh
from treadle.core.attribute import Shape
from treadle.core.checkpoints import Checkpoint
from treadle.geometry.drawables import Drawables
from treadle.geometry.sketch import Sketch

RESULTS = frozenset(CLOTH).difference(CLOTH.keywords).union(MOTION)
OF_THE_MESH, BY_TORN_VERTEX = reading.TOPOLOGY | {"volume"}, reading.MOVING | reading.INHERITED


class ClothSimulation(ClothFrames):
    write_section, read_section = staticmethod(cloth_tree), staticmethod(read_cloth)

    def get(self, identity: ClothIdentity, name: str, rows: slice) -> Any:
        if name == "crossings":
            return read_only(
                crossings_of(self.group(identity), rows, [*self.groups.values()], self._read_all)
            )
        if name in OF_THE_MESH or (identity.spare and name in BY_TORN_VERTEX):
            return read_only(self._get_of_mesh(self.group(identity), name, rows))
        if name in RESULTS or name == "status":
            return self._results.read(self.group(identity), name, self.frames, rows)
        values = self.group(identity).edits.get(name, rows)
        return values if isinstance(values, list) else read_only(values)

    def _get_of_mesh(self, group: Group, name: str, rows: slice) -> Array:
        if name in reading.TOPOLOGY:
            return reading.read_topology(group, name, self.frames, rows)
        if name in reading.INHERITED:
            return reading.read_inherited(group, name, self.frames, rows)
        array = self._results.read(group, "positions" if name == "volume" else name, self.frames, rows)
        if name == "volume":
            is_whole = group.tear_status(self.frames, rows)["is_torn"] == 0
            return np.where(is_whole, volumes_of(group.fabric._cooked, array), 0.0)
        return reading.trimmed(group, array, self.frames, rows)

    def tears(self, identity: ClothIdentity, rows: slice, names_cloth: bool) -> Records:
        points = partial(self.get, identity, "world_positions", rows)
        return read_only(reading.read_tears(self.group(identity), self.frames, rows, points, names_cloth))

    def torn_meshes(self, identity: ClothIdentity, rows: slice) -> list[TornMesh]:
        return self.group(identity).torn_meshes(self.frames, rows)

    def _read_all(self, group: Group, name: str) -> Any:
        if name == "torn_meshes":
            return group.torn_meshes(self.frames, slice(0, group.count))
        return self._results.read(group, name, self.frames, slice(0, group.count))

    def drawables(self, *, live: bool = False) -> Drawables:
        export = self.export if live else None
        own = [
            cloth_drawables(each, self.get, export, self.torn_meshes, with_limbs=self._shows_limbs(each))
            for each in self.groups
        ]
        whole = Drawables.joined([*own, shared_drawables(self.get_shared)])
        return whole._replace(colliders=without_repeats(whole.colliders))

    def _shows_limbs(self, identity: ClothIdentity) -> bool:
        return True

    def sketch(self, sketch: Sketch) -> None:
        sketch_cloths(sketch, self.groups, self._shared, self._read_all)

    def export(self, identity: ClothIdentity, name: str, rows: slice, shape: Shape) -> Any:
        return self._results.export(self.group(identity), name, self.frames, rows, shape)

    def capture(self) -> ClothState:
        dropped = self.running
        self._abandon_frame()
        woken_at = self._woken_at()
        groups = {key: group.capture(self.frames, woken_at, dropped) for key, group in self.groups.items()}
        groups, packed = pack_motion(groups)
        shared = self._shared.state(self._world_changed_at == self.frames, readable=True)
        return ClothState(groups, shared, packed, self._vacated.due(self.frames))

    def salvage(self) -> tuple[ClothState, int]:
        checkpoint = self._checkpoints.latest()
        groups = {
            identity: group.salvage(checkpoint.parts.get(identity), checkpoint.frames, self._woken_at())
            for identity, group in self.groups.items()
        }
        return ClothState(groups, self._shared.state(False, readable=False)), self.frames - checkpoint.frames

    def _woken_at(self) -> int:
        return (
            self.frames + 1 if self._shared.disturbed else max(self._world_changed_at, self._vacated.latest)
        )

    def check_state(self, state: ClothState) -> None:
        for identity, wanted in state.groups.items():
            if (group := self.groups.get(identity)) is None or not group.has_edits_of(wanted):
                check_substeps(wanted.values["frequency"], wanted.values["iterations"], self._site.max_dt)

    def restore(self, state: ClothState | None) -> None:
        state = state or ClothState({}, Shared(self._site.assets).state(False, readable=False))
        if self.running:
            self._abandon_frame()
        if list(self.groups) != list(state.groups):
            self._restore_groups(state)
        self._exports.settle()
        self._queue.finish()
        self._views.outdate()
        self._checkpoints.forget_plan()
        for identity, group in self.groups.items():
            if not group.has_edits_of(wanted := state.groups[identity]):
                self._changed[group] = None
                group.restore_edits(wanted)
                self._is_stale |= not group.started
            if group.tables:
                self._changed[group] = None
                group.outdate_tears()
            group.outputs.forget()
            self._coupling.has_sleepers |= group.edits.may_sleep
        restore_motion(self._device, self._queue, self.groups, state)
        self._shared.restore(state.shared)
        self._vacated.restore(state.vacated, self.frames)
        self._starting, self._world_changed_at = [], -1
        motions = {key: group.motion for key, group in state.groups.items() if group.motion is not None}
        self._checkpoints.replace(Checkpoint(self.frames, motions))

    def _restore_groups(self, state: ClothState) -> None:
        def create(key: ClothIdentity) -> Group:
            has_air = in_air(state.groups[key].values).any()  # which decides how its tiles are cut
            return self._create_group(key, {} if has_air else {"drag": 0})

        groups = {key: self.groups.get(key) or create(key) for key in state.groups}
        for identity in self.groups.keys() - groups.keys():
            self.remove(identity)
        counts = [(key.count, key.count * key.capacity) for key in groups]
        totals = sum(cloths for cloths, _ in counts), sum(vertices for _, vertices in counts)
        self.groups, self._totals, self._is_stale = groups, totals, True

    def close(self) -> None:
        self._guest.close()
        super().close()
        self._inputs.forget()
        self._prepared.clear()
        self.clear()
        self._free_removed()

"""A world's bodies on one device. To their contents and frames this adds queries, exports and states."""

from typing import Any

import numpy as np

from treadle.core.attribute import Shape
from treadle.core.checkpoints import Checkpoint
from treadle.core.simulation import Site
from treadle.core.table import NEVER
from treadle.device.interface import Memory
from treadle.geometry.drawables import Drawables
from treadle.geometry.sketch import Scenery, Sketch
from treadle.rigid.attributes import PLACED
from treadle.rigid.drawing import rigid_drawables
from treadle.rigid.drivers import without_lost_grounds
from treadle.rigid.frames import PAIRS_PER_BODY, RigidFrames
from treadle.rigid.gpu_queries import MOST_SLOTS_FOR_HOST, GpuQueries
from treadle.rigid.queries import HostQueries
from treadle.rigid.saving import read_rigid, rigid_tree
from treadle.rigid.sketching import Sketcher
from treadle.rigid.sketching.scenery import BodyScenery
from treadle.rigid.state import BodyIdentity, Finished, RigidState
from treadle.rigid.workspace import Sizes, motion_layout, packed_motion


class RigidSimulation(RigidFrames):
    write_section, read_section = staticmethod(rigid_tree), staticmethod(read_rigid)

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._host_queries: HostQueries | None = None
        self._sketcher = Sketcher()

    def queries(self, are_many: bool) -> HostQueries | GpuQueries:
        """Up to date. The GPU only serves while it has a slot for each body."""
        queries: HostQueries | GpuQueries | None = None
        slots = len(self.bodies.records)
        if (are_many or slots > MOST_SLOTS_FOR_HOST) and self._kernels.backend == "gpu":
            workspace = self._workspace if self.running and self._workspace else self._fit_workspace()
            if workspace.slots == slots:
                queries = self._gpu_queries or GpuQueries(self._device, self._kernels, workspace, self.bodies)
                self._gpu_queries = queries
        if queries is None:
            queries = self._host_queries
            if queries is None or queries.slots != slots:
                queries = self._host_queries = HostQueries(self.bodies, self.results)
        queries.bring_up_to_date(self.frames)
        return queries

    def drawables(self, *, live: bool = False) -> Drawables:
        return rigid_drawables(self)

    def export(self, identity: BodyIdentity, name: str, rows: slice, shape: Shape) -> Any:
        def fill(memory: Memory) -> None:
            self._device.write(memory, np.ascontiguousarray(self.get(identity, name, rows)))

        slots = self.slots_of(identity, rows)
        outputs = (self._workspace or self._fit_workspace()).outputs
        is_placed = (self.bodies.records[f"{PLACED[name]}_at"][slots] >= self.frames).any()
        shape += outputs.layout.types[name].shape
        return outputs.export(name, self.frames, slots, shape, fill if is_placed else None)

    def sketch(self, sketch: Sketch) -> None:
        self._sketcher.sketch(self, sketch)

    def scenery(self) -> Scenery | None:
        return BodyScenery(self, self.queries) if self.groups else None

    def capture(self) -> RigidState:
        self._abandon_frame()
        if self._workspace is None:
            return self._state(self.frames, Finished())
        return self._state(self.frames, self._workspace.capture(self.frames % 2, self._event_count))

    def _state(self, since: int, finished: Finished) -> RigidState:
        bodies = self.bodies.state(since)
        bodies["shape"] = 0
        return RigidState(
            groups=list(self.groups),
            bodies=bodies,
            joint_identities=list(self.joints.identities),
            joints=self.joints.state(since),
            next_id=self.bodies.next_id,
            frequency=self._frequency,
            timing=self._timing,
            finished=finished,
            reshaped=dict(self.bodies.reshaped),
            user_data=dict(self.bodies.user_data),
            ignored=self.bodies.ignored,
            controllers=self.controllers.captured(since),
            vehicles=self.vehicles.captured(since),
            ragdolls=list(self.ragdolls.values()),
        )

    def salvage(self) -> tuple[RigidState, int]:
        """What was placed since the checkpoint is placed again, as are kinematic targets."""
        checkpoint, records = self._checkpoints.latest(), self.bodies.records
        motions = [
            without_lost_grounds(layout.arrays(data), len(records))
            for layout, data in checkpoint.parts.items()
        ]
        state = self._state(checkpoint.frames, Finished(motions[0] if motions else {}))
        bodies = state.bodies
        for name in ("position", "rotation"):
            steered = (bodies["target_at"] != NEVER) & (records["target_at"] >= records[f"{name}_at"])
            bodies[name][steered], bodies[f"{name}_at"][steered] = bodies[f"target_{name}"][steered], 0
        bodies["pushed_at"] = np.where(records["pushed_at"] >= self.frames, 0, NEVER)
        bodies["disturbed_at"] = np.where(self.bodies.taken, 0, NEVER)
        for stamp in ("wish_at", "jump_at"):
            state.controllers.records[stamp] = self.controllers.state(self.frames)[stamp]
        return state, self.frames - checkpoint.frames

    def restore(self, state: RigidState | None) -> None:
        state = state or RigidState()
        self._exports.settle()
        self._abandon_frame()
        finished, old = state.finished, self._workspace
        sizes = Sizes(
            *map(len, (state.bodies, state.joints, state.controllers.records, state.vehicles.records))
        )
        later_assets = self.bodies.assets_of(state.reshaped.values())
        room = max(len(finished.manifolds), len(finished.events), PAIRS_PER_BODY * sizes[0])
        groups = {key: self.groups.get(key) or self.bodies.assets_of(key.shapes) for key in state.groups}
        if not sizes[0]:
            self._drop_workspace()
        elif old is not None and old.sizes == sizes and old.room >= room:
            old.restore(self.frames % 2, finished)
        else:
            self._replace_workspace(sizes, room, finished)
        self.bodies.refill(groups, later_assets, state, self.frames)
        self.joints.refill(state.joint_identities, state.joints, self.frames)
        self.controllers.refill(state.controllers, self.frames)
        self.vehicles.refill(state.vehicles, self.frames)
        self.groups, self.ragdolls = groups, {each.bodies: each for each in state.ragdolls}
        self._frequency, self._timing = state.frequency, state.timing
        self._pairs, self._event_count = len(finished.manifolds), len(finished.events)
        self._host_queries = self._shaped_by = None
        self.results.forget()
        self._publish_slots()
        layout = motion_layout(sizes)
        self._checkpoints.replace(Checkpoint(self.frames, {layout: packed_motion(layout, finished.motion)}))

    def _drop_workspace(self) -> None:
        self._ahead.forget()
        self.results.use(None)
        self._workspace = self._steps = self._host_queries = self._gpu_queries = None

    def close(self) -> None:
        super().close()
        self._drop_workspace()
        self._event_count, self._sketcher = 0, Sketcher()
        self.groups.clear()
        for held in (
            self.joints.identities,
            self.controllers.identities,
            self.vehicles.identities,
            self.ragdolls,
            self.bodies.reshaped_assets,
            self.bodies.user_data,
        ):
            held.clear()
        for table in self._all_tables:
            table.close()

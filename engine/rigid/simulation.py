"""A world's bodies on one device."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.errors import TreadleError
from treadle.base.hints import Array
from treadle.base.limits import MAX_SUBSTEPS
from treadle.core.attribute import Shape
from treadle.core.checkpoints import Checkpoint, Region
from treadle.core.coupling import Colliders
from treadle.core.simulation import Simulation, Site
from treadle.core.table import NEVER
from treadle.device.interface import Memory
from treadle.geometry.layout import ARRIVALS
from treadle.rigid.attributes import BODY, ONE_BODY, PLACED, PLURALS, SHARED, Effect
from treadle.rigid.body_table import BodyTable, ShapeAssets
from treadle.rigid.body_values import FIELDS, checked_field
from treadle.rigid.events import ContactEvents
from treadle.rigid.gpu_queries import MOST_SLOTS_FOR_HOST, GpuQueries
from treadle.rigid.joint_plan import JointPlan
from treadle.rigid.joints import JointTable
from treadle.rigid.queries import HostQueries
from treadle.rigid.results import FLAGS, Results
from treadle.rigid.saving import read_rigid, rigid_tree
from treadle.rigid.state import BodyIdentity, Finished, RigidState, Timing
from treadle.rigid.steps import FrameShape, Steps, Tables
from treadle.rigid.workspace import Workspace, motion_layout, packed_motion
from treadle.tasks.interrupts import run_whole

LONGEST_STEP = 0.021  # seconds between collision tests: a longer frame takes several steps
SHORTEST_FRAME = 1e-12  # a shorter one is a pause: its speeds would overflow a float32
SLACK = 1e-3  # of a substep, so that rounding adds none
PAIRS_PER_BODY, MOST_PAIRS_PER_BODY, SPARE_PAIRS = 2, 64, 1 << 20
NO_COLLIDERS = Colliders()
UNSUPPORTING = BODY.having(Effect.UNSUPPORTS) | ONE_BODY.having(Effect.UNSUPPORTS)


class RigidSimulation(Simulation[RigidState, ShapeAssets]):
    name, item, world_attributes = "rigid", "body", SHARED
    write_section, read_section = staticmethod(rigid_tree), staticmethod(read_rigid)

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._kernels = self._device.load_kernels(self.name, sort_keys=np.uint64, scans=True)
        self._outcome_address, self._outcome = self._device.create_signal(3)
        self.bodies = BodyTable(site.assets)
        self.joints = JointTable(self.bodies)
        self._frequency: float = SHARED["rigid_frequency"].default
        self._timing = Timing()
        self._workspace: Workspace | None = None
        self._steps: Steps | None = None
        self._results = Results(self.bodies, self._ahead)
        self._host_queries: HostQueries | None = None
        self._gpu_queries: GpuQueries | None = None
        self._joint_plan = JointPlan(self._device, self._queue)
        self._shape: FrameShape
        self._shaped_by: object = None
        self._tables: Tables = 0, 0, b""
        self._is_enqueued = self._was_void = False  # the present frame
        self._colliders: list[tuple[int, int, int]] = []  # by the side that a frame starts from
        self._may_sleep = False
        self._pairs = self._event_count = 0

    @property
    def upcoming(self) -> int:
        """The number of the frame that a change is for."""
        return self.frames + self.running

    def add(self, shapes: Array, leading: Shape, values: Mapping[str, object]) -> BodyIdentity:
        identity, assets, enter = self.bodies.prepare(shapes, leading, values, self.upcoming)

        def commit() -> None:
            enter()
            self.groups[identity] = assets
            self._forget_exports()  # of the bodies that had these slots
            self._publish_slots()

        run_whole(commit)
        return identity

    def remove(self, identity: BodyIdentity) -> None:
        assets = self.group(identity)
        balls = self._balls_around(identity, slice(0, identity.count))

        def commit() -> None:
            for joint in self.joints.on(identity.slots):
                self.joints.remove(joint, self.upcoming)
            if self.running:
                self._removed.append(assets)
            self.bodies.remove(identity)
            self.groups.pop(identity, None)
            self._publish_slots()
            self._coupling.announce(range(identity.slots.start, identity.slots.stop), True, balls)

        run_whole(commit)

    def _balls_around(self, identity: BodyIdentity, rows: slice) -> Array | None:
        if not self._coupling.has_sleepers:
            return None
        shapes = identity.shapes[rows].tolist()
        radii = {shape: shape._geometry.reach for shape in set(shapes)}
        return np.column_stack([self.get(identity, "positions", rows), [radii[shape] for shape in shapes]])

    def _publish_slots(self) -> None:
        self._coupling.slots = len(self.bodies.records) if self.groups else 0

    def _forget_exports(self) -> None:
        if self._workspace is not None:
            self._workspace.outputs.forget_exports()

    def slots_of(self, identity: BodyIdentity, rows: slice) -> slice:
        if identity not in self.groups:
            self.group(identity)  # which raises
        return slice(identity.first + rows.start, identity.first + rows.stop)

    def get(self, identity: BodyIdentity, name: str, rows: slice) -> Array:
        name, slots = PLURALS.get(name, name), self.slots_of(identity, rows)
        if name in PLACED:
            return self._results.motion(name, self.frames, slots)
        if name in FLAGS:
            return self._results.flag(name, self.frames, slots)
        return read_only(self.bodies.get(name, identity.shapes[rows], slots))

    def set(self, identity: BodyIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        slots, field = self.slots_of(identity, rows), FIELDS[name]
        values = checked_field(name, value, identity.shapes, rows, shape)
        balls = self._balls_around(identity, rows) if name in UNSUPPORTING else None

        def commit() -> None:
            self.bodies.set(field, values, slots, self.upcoming)
            if field.result:
                self._forget_exports()
            if name in UNSUPPORTING:
                self._coupling.announce(range(slots.start, slots.stop), False, balls)

        run_whole(commit)

    def export(self, identity: BodyIdentity, name: str, rows: slice, shape: Shape) -> Any:
        def fill(memory: Memory) -> None:
            self._device.write(memory, np.ascontiguousarray(self.get(identity, name, rows)))

        slots = self.slots_of(identity, rows)
        outputs = (self._workspace or self._fit_workspace()).outputs
        is_placed = (self.bodies.records[f"{PLACED[name]}_at"][slots] >= self.frames).any()
        shape += outputs.layout.types[name].shape
        return outputs.export(name, self.frames, slots, shape, fill if is_placed else None)

    def get_shared(self, name: str) -> float:
        return self._frequency

    def set_shared(self, name: str, value: object) -> None:
        setting = SHARED.settings[name]
        most = min(setting.high, MAX_SUBSTEPS / self._site.max_dt)
        self._frequency = float(replace(setting, high=most).checked(value))

    def events(self) -> ContactEvents:
        return self._results.events(self.frames, self._event_count)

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
                queries = self._host_queries = HostQueries(self.bodies, self._results)
        queries.bring_up_to_date(self.frames)
        return queries

    def has_work(self) -> bool:
        """The last bodies' contacts have to end, and then those events have to pass."""
        return bool(self.groups or self._pairs or self._event_count or self.running)

    def _begin(self, dt: float) -> bool:
        if dt < SHORTEST_FRAME or not len(self.bodies.records):
            self._results.forget()
            self._event_count = 0
            return False
        gravity = self._site.environment.gravity
        if (causes := (dt, gravity, self._frequency, self._timing)) != self._shaped_by:
            if gravity != self._timing.gravity:
                self.bodies.disturb_all(self.frames)
            self._shape, self._shaped_by = self._shape_of(dt, gravity), causes
        if self.bodies.unstaged or self.joints.unstaged:
            self._stage_records()
        assert self._steps is not None
        # Other solvers wait for this much, so it is enqueued ahead of the gate.
        self._queue.start()
        self._steps.load(self.frames, self._shape, self._tables, False)
        self._coupling.colliders = Colliders(*self._colliders[self.frames % 2], self._queue.mark(), self)
        self._is_enqueued = self._was_void = False
        return True

    def _shape_of(self, dt: float, gravity: tuple[float, ...]) -> FrameShape:
        steps = math.ceil(dt / LONGEST_STEP)
        substeps = max(1, math.ceil(dt / steps * self._frequency - SLACK))
        timing = Timing(dt, dt / (steps * substeps), gravity)
        return FrameShape(steps, substeps, self._frequency, timing, self._timing, self._may_sleep)

    def _stage_records(self) -> None:
        bodies = self.bodies
        self._fit_workspace()
        has_moved = bodies.stage(self._device, self._queue) and bodies.address != self._tables[0]
        joints_changed = self.joints.stage(self._device, self._queue)
        if bodies.has_new_settings:
            self._may_sleep = bool(bodies.columns["sleep_speed"].any())
            self._shape = self._shape._replace(may_sleep=self._may_sleep)
        if has_moved or joints_changed or bodies.has_new_settings:
            self._joint_plan.stage(self.joints, bodies.records, joints_changed, bodies.has_new_settings)
            self._tables = bodies.address, self.joints.address, self._joint_plan.record.tobytes()
            bodies.has_new_settings = False

    def _replay(self) -> None:
        assert self._steps is not None
        if not self._is_enqueued:
            self._steps.replay()
            self._is_enqueued = True

    def arrive(self) -> tuple[bytes, object]:
        assert self._workspace is not None
        self._replay()
        outputs = self._workspace.outputs
        poses = (
            outputs.memory.address + outputs.offset(name, self.frames + self.running)
            for name in ("positions", "rotations")
        )
        return np.array(
            (*poses, self._outcome_address, self._workspace.room), ARRIVALS
        ).tobytes(), self._queue.mark()

    def settle(self) -> bool:
        assert self._workspace is not None
        while self.running and (wanted := max(self._outcome.tolist()[:2])) > self._workspace.room:
            self._was_void |= bool(self._outcome[0] > self._workspace.room)
            self._run_again(self._workspace, wanted)
        return self._was_void

    def _end(self) -> None:
        assert self._workspace is not None
        self._coupling.colliders = NO_COLLIDERS
        self.settle()
        pairs, events, failures = self._outcome.tolist()
        timing, frames = self._shape.timing, self.frames

        def commit() -> None:
            self._results.forget()
            self._timing, self._pairs, self._event_count = timing, pairs, events
            if self.frames == frames:
                self._count_frame()

        run_whole(commit)
        if (self.bodies.may_shrink or self.joints.may_shrink) and self.bodies.shrink() | self.joints.shrink():
            self._publish_slots()
        if failures:
            self._report_failures(self._workspace)

    def _checkpoint_regions(self) -> Mapping[Any, tuple[Region, Region]]:
        assert self._workspace is not None
        return {self._workspace.outputs.layout: self._workspace.outputs.regions()}

    def _report_failures(self, workspace: Workspace) -> None:
        records = self.bodies.records[: workspace.slots]
        failed = self._results.flag("failed", self.frames, slice(0, len(records)))
        ids = records["id"][failed & self.bodies.taken[: len(records)]]
        self._warn_of_failures([f"world.body({number})" for number in ids])

    def _run_again(self, old: Workspace, wanted: int) -> None:
        """With more room. Nothing was lost, since a frame never writes what it starts from."""
        most = MOST_PAIRS_PER_BODY * old.slots + SPARE_PAIRS
        if wanted > most:
            raise TreadleError(
                f"the bodies make over {most:,} pairs, so the frame was dropped: were many put in one place?"
            )
        impulses = old.outputs.download("impulses", self.frames + 1, slice(0, old.slots))
        workspace = self._replace_workspace(old.slots, old.joint_slots, wanted * 3 // 2, old)
        workspace.outputs.write("impulses", self.frames + 1, impulses)
        assert self._steps is not None
        self._steps.load(self.frames, self._shape, self._tables, True)
        self._is_enqueued = False
        self.launch().synchronize()

    def _fit_workspace(self) -> Workspace:
        old, sizes = self._workspace, (len(self.bodies.records), len(self.joints.records))
        if old is not None and (old.slots, old.joint_slots) == sizes:
            return old
        used = old.room if old and old.slots <= sizes[0] else max(self._pairs, self._event_count) * 3 // 2
        return self._replace_workspace(*sizes, max(used, PAIRS_PER_BODY * sizes[0]), old or Finished())

    def _replace_workspace(
        self, slots: int, joint_slots: int, room: int, last: Workspace | Finished
    ) -> Workspace:
        workspace = Workspace(self._device, self._create_outputs(motion_layout(slots, joint_slots)), room)
        if isinstance(last, Workspace):
            workspace.take_over(last, self.frames % 2, self._event_count)
        else:
            workspace.restore(self.frames % 2, last)
        self._checkpoints.expect(workspace.outputs.layout.nbytes)
        steps = Steps(self._kernels, self._queue, workspace, self._outcome_address)
        self._exports.settle()
        self._checkpoints.forget_plan()
        outputs, proxies = workspace.outputs, workspace.address("proxies")
        colliders = [
            (proxies, outputs.memory.address + outputs.offset("impulses", 1 - side), slots)
            for side in range(2)
        ]

        def commit() -> None:
            self._results.use(workspace)
            self._workspace, self._steps, self._colliders, self._gpu_queries = (
                workspace,
                steps,
                colliders,
                None,
            )

        run_whole(commit)
        return workspace

    def _recover(self) -> None:
        self._coupling.colliders = NO_COLLIDERS
        self.bodies.has_new_settings = True
        for table in (self.bodies, self.joints):
            table.bring_forward(self.frames)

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
        )

    def salvage(self) -> tuple[RigidState, int]:
        """What was placed since the checkpoint is placed again, as are kinematic targets."""
        checkpoint, records = self._checkpoints.latest(), self.bodies.records
        motions = [layout.arrays(data) for layout, data in checkpoint.parts.items()]
        state = self._state(checkpoint.frames, Finished(*motions))
        bodies = state.bodies
        for name in ("position", "rotation"):
            steered = (bodies["target_at"] != NEVER) & (records["target_at"] >= records[f"{name}_at"])
            bodies[name][steered], bodies[f"{name}_at"][steered] = bodies[f"target_{name}"][steered], 0
        bodies["pushed_at"] = np.where(records["pushed_at"] >= self.frames, 0, NEVER)
        bodies["disturbed_at"] = np.where(self.bodies.taken, 0, NEVER)
        return state, self.frames - checkpoint.frames

    def restore(self, state: RigidState | None) -> None:
        state = state or RigidState()
        self._exports.settle()
        self._abandon_frame()
        finished, old, sizes = state.finished, self._workspace, (len(state.bodies), len(state.joints))
        room = max(len(finished.manifolds), len(finished.events), PAIRS_PER_BODY * sizes[0])
        groups = {key: self.groups.get(key) or self.bodies.assets_of(key.shapes) for key in state.groups}
        if not sizes[0]:
            self._drop_workspace()
        elif old is not None and (old.slots, old.joint_slots) == sizes and old.room >= room:
            old.restore(self.frames % 2, finished)
        else:
            self._replace_workspace(*sizes, room, finished)
        self.bodies.refill(groups, state.bodies, self.frames)
        self.joints.refill(state.joint_identities, state.joints, self.frames)
        self.groups, self.bodies.next_id = groups, state.next_id
        self._frequency, self._timing = state.frequency, state.timing
        self._pairs, self._event_count = len(finished.manifolds), len(finished.events)
        self._host_queries = self._shaped_by = None
        self._results.forget()
        self._publish_slots()
        layout = motion_layout(*sizes)
        self._checkpoints.replace(Checkpoint(self.frames, {layout: packed_motion(layout, finished.motion)}))

    def _drop_workspace(self) -> None:
        self._ahead.forget()
        self._results.use(None)
        self._workspace = self._steps = self._host_queries = self._gpu_queries = None

    def close(self) -> None:
        super().close()
        self._drop_workspace()
        self._event_count = 0
        self.groups.clear()
        self.joints.identities.clear()
        for table in (self.bodies, self.joints):
            table.close()

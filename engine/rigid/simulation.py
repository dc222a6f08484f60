"""A world's bodies on one device."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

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
from treadle.geometry.shapes import Shape as BodyShape
from treadle.rigid.attributes import BODY, ONE_BODY, PLACED, PLURALS, SHARED, Effect
from treadle.rigid.body_table import BodyTable, ShapeAssets
from treadle.rigid.body_values import (
    FIELDS,
    NEEDING_VOLUME,
    NO_SHAPES,
    WEIGHTINGS,
    check_volumes,
    checked_field,
    volumes_of,
)
from treadle.rigid.driver_attributes import CONTROLLER, VEHICLE
from treadle.rigid.driver_layout import CONTROLLER_RECORD, VEHICLE_RECORD
from treadle.rigid.drivers import DriverTable, without_lost_grounds
from treadle.rigid.events import ContactEvents, SensorEvents, after_a_pause
from treadle.rigid.gpu_queries import MOST_SLOTS_FOR_HOST, GpuQueries
from treadle.rigid.joint_plan import JointPlan
from treadle.rigid.joints import JointTable
from treadle.rigid.layout import EventKind
from treadle.rigid.queries import HostQueries
from treadle.rigid.reshaping import reshaped
from treadle.rigid.results import FLAGS, Results
from treadle.rigid.saving import read_rigid, rigid_tree
from treadle.rigid.state import BodyIdentity, Finished, JointIdentity, RagdollIdentity, RigidState, Timing
from treadle.rigid.steps import FrameShape, Steps, Tables
from treadle.rigid.workspace import Sizes, Workspace, motion_layout, packed_motion
from treadle.tasks.interrupts import run_whole

LONGEST_STEP = 0.021  # seconds between collision tests: a longer frame takes several steps
SHORTEST_FRAME = 1e-12  # a shorter one is a pause: its speeds would overflow a float32
SLACK = 1e-3  # of a substep, so that rounding adds none
PAIRS_PER_BODY, MOST_PAIRS_PER_BODY, SPARE_PAIRS = 2, 64, 1 << 20
NO_COLLIDERS = Colliders()
UNSUPPORTING = BODY.having(Effect.UNSUPPORTS) | ONE_BODY.having(Effect.UNSUPPORTS)

KEPT_BY_CONTROLLERS = frozenset({"kind", "shape", "sensor", *WEIGHTINGS})
DEFAULT_DENSITY = BODY["density"].default


class RigidSimulation(Simulation[RigidState, ShapeAssets]):
    name, item, world_attributes = "rigid", "body", SHARED
    write_section, read_section = staticmethod(rigid_tree), staticmethod(read_rigid)

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._kernels = self._device.load_kernels(self.name, sort_keys=np.uint64, scans=True)
        self._outcome_address, self._outcome = self._device.create_signal(4)
        self.bodies = BodyTable(site.assets)
        self.joints = JointTable(self.bodies)
        self.controllers = DriverTable("controller", CONTROLLER_RECORD, CONTROLLER, self.bodies)
        self.vehicles = DriverTable("vehicle", VEHICLE_RECORD, VEHICLE, self.bodies)
        self.ragdolls: dict[BodyIdentity, RagdollIdentity] = {}
        self._all_tables = self.bodies, self.joints, self.controllers, self.vehicles  # as in Sizes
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
        self._tables: Tables = (), b""
        self._is_enqueued = self._was_void = False  # the present frame
        self._colliders: list[tuple[int, int, int]] = []  # by the side that a frame starts from
        self._may_sleep = self._has_sensors = False
        self._pairs = self._event_count = 0

    @property
    def upcoming(self) -> int:
        """The number of the frame that a change is for."""
        return self.frames + self.running

    @property
    def last_step(self) -> float:
        """In seconds."""
        return self._timing.dt / max(1, math.ceil(self._timing.dt / LONGEST_STEP))

    def add(self, shapes: Array, leading: Shape, values: Mapping[str, object]) -> BodyIdentity:
        identity, enter = self.prepare(shapes, leading, values)
        run_whole(enter)
        return identity

    def prepare(
        self, shapes: Array, leading: Shape, values: Mapping[str, object]
    ) -> tuple[BodyIdentity, Callable[[], None]]:
        """New bodies, and the call that enters them."""
        identity, assets, enter = self.bodies.prepare(shapes, leading, values, self.upcoming)

        def commit() -> None:
            enter()
            self.groups[identity] = assets
            self._forget_exports()  # of the bodies that had these slots
            self._publish_slots()

        return identity, commit

    def remove(self, identity: BodyIdentity) -> None:
        assets = self.group(identity)
        balls = self._balls_around(identity, slice(0, identity.count))

        def commit() -> None:
            for joint in self.joints.on(identity.slots):
                self.joints.remove(joint, self.upcoming)
            for table in (self.controllers, self.vehicles):
                for driver in table.on(identity):
                    table.remove(driver, self.upcoming)
            self.ragdolls.pop(identity, None)
            if self.running:
                self._removed += [assets, self._later_assets()]
            self.bodies.remove(identity)
            self.groups.pop(identity, None)
            self._publish_slots()
            self._coupling.announce(range(identity.slots.start, identity.slots.stop), True, balls)

        run_whole(commit)

    def _later_assets(self) -> ShapeAssets:
        """Of the shapes that bodies were given after they were made."""
        return dict(zip(self.bodies.reshaped.values(), self.bodies.reshaped_assets.values(), strict=False))

    def reshape(self, identity: BodyIdentity, rows: slice, shapes: Array) -> None:
        slots, bodies = self.slots_of(identity, rows), self.bodies
        check_volumes(
            {name: bodies.columns[name][slots] for name in ("kind", "static_events")}, volumes_of(shapes)
        )
        shifts = np.array(
            [
                new.centre_of_mass - old.centre_of_mass
                for new, old in zip(shapes, bodies.shapes_of(identity, rows), strict=True)
            ]
        )
        assets, balls = bodies.assets_of(shapes), self._balls_around(identity, rows)
        masses = np.where(
            bodies.columns["mass"][slots] > 0,
            bodies.columns["mass"][slots],
            DEFAULT_DENSITY * volumes_of(shapes),
        )
        anchors = self.joints.shifted_anchors(slots, shifts)

        def commit() -> None:
            if self.running:
                self._removed.append(self._later_assets())
            bodies.reshape(slots, shapes, assets, self.upcoming)
            bodies.columns["mass"][slots] = masses
            self.joints.place_anchors(anchors)
            self._coupling.announce(range(slots.start, slots.stop), False, balls)

        run_whole(commit)

    def _balls_around(self, identity: BodyIdentity, rows: slice) -> Array | None:
        if not self._coupling.has_sleepers:
            return None
        shapes = self.bodies.shapes_of(identity, rows).tolist()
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

    def get(self, identity: BodyIdentity, name: str, rows: slice) -> Any:
        name, slots = PLURALS.get(name, name), self.slots_of(identity, rows)
        if name in PLACED:
            return self._results.motion(name, self.frames, slots)
        if name in FLAGS:
            return self._results.flag(name, self.frames, slots)
        return self.bodies.get(name, identity, rows, slots)

    def shape_in(self, slot: int) -> BodyShape:
        identity = self.bodies.owner(int(self.bodies.columns["id"][slot]))
        assert identity is not None
        return self.bodies.reshaped.get(slot) or identity.shapes[slot - identity.first]

    def motion_in(self, name: str, slot: int) -> Any:
        return self._results.motion(name, self.frames, slice(slot, slot + 1))[0]

    def manifolds(self) -> Array:
        return self._results.manifolds(self.frames)

    def joint_status(self, identity: JointIdentity) -> Array:
        record = self.joints.record(identity)
        is_new = (record["made_at"] >= self.frames) | (record["broken"] != 0)
        return self._results.status("joints", self.frames, slice(identity.slot, identity.slot + 1), is_new)

    def driver_status(self, table: DriverTable, slots: slice) -> Array:
        is_new = self.bodies.columns["position_at"][table.body_slots(slots)] >= self.frames
        if "made_at" in table.columns:
            is_new |= table.columns["made_at"][slots] >= self.frames
        return self._results.status(f"{table.name}s", self.frames, slots, is_new)

    def set(self, identity: BodyIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        slots, bodies = self.slots_of(identity, rows), self.bodies
        if name in KEPT_BY_CONTROLLERS and bodies.columns["controller"][slots].any():
            raise ValueError(f"a controller's body cannot change its {name}")
        if name == "user_data":
            return bodies.set_user_data(slots, value, shape)
        if name not in FIELDS:
            return self.reshape(
                identity,
                rows,
                reshaped(
                    bodies.shapes_of(identity, rows), bodies.columns["mass"][slots], shape, {name: value}
                ),
            )
        field = FIELDS[name]
        values = checked_field(
            name, value, shape, bodies.shapes_of(identity, rows) if name in NEEDING_VOLUME else NO_SHAPES
        )
        balls = self._balls_around(identity, rows) if name in UNSUPPORTING else None

        def commit() -> None:
            self.bodies.set(field, values, slots, self.upcoming)
            if field.result:
                self._forget_exports()
            if name in UNSUPPORTING:
                self._coupling.announce(range(slots.start, slots.stop), False, balls)

        return run_whole(commit)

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
        return self._results.contact_events(self.frames, self._event_count)

    def sensor_events(self) -> SensorEvents:
        return self._results.sensor_events(self.frames, self._event_count)

    def broken_joints(self) -> list[JointIdentity]:
        slots = self._broken_slots()
        return self.joints.at(slots[self.joints.columns["broken"][slots] != 0])

    def _broken_slots(self) -> Array:
        events = self._results.events(self.frames, self._event_count)
        slots = np.sort(events["a"][events["kind"] == EventKind.BROKE])
        return np.asarray(slots[slots < len(self.joints.records)])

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
            self._pause()
            return False
        gravity = self._site.environment.gravity
        if (causes := (dt, gravity, self._frequency, self._timing)) != self._shaped_by:
            if gravity != self._timing.gravity:
                self.bodies.disturb_all(self.frames)
            self._shape, self._shaped_by = self._shape_of(dt, gravity), causes
        if (
            self.bodies.unstaged
            or self.joints.unstaged
            or self.controllers.unstaged
            or self.vehicles.unstaged
        ):
            self._stage_records()
        assert self._steps is not None
        # Other solvers wait for this much, so it is enqueued ahead of the gate.
        self._queue.start()
        self._steps.load(self.frames, self._shape, self._tables, self._event_count, False)
        self._coupling.colliders = Colliders(*self._colliders[self.frames % 2], self._queue.mark(), self)
        self._is_enqueued = self._was_void = False
        return True

    def _pause(self) -> None:
        kept = after_a_pause(self._results.events(self.frames, self._event_count))

        def commit() -> None:
            if len(kept) and self._workspace is not None:
                self._workspace.write_events(self.frames % 2, kept)
                self._ahead.forget()
            self._results.forget()
            self._event_count = len(kept)

        run_whole(commit)

    def _shape_of(self, dt: float, gravity: tuple[float, ...]) -> FrameShape:
        steps = math.ceil(dt / LONGEST_STEP)
        substeps = max(1, math.ceil(dt / steps * self._frequency - SLACK))
        timing = Timing(dt, dt / (steps * substeps), gravity)
        return FrameShape(
            steps, substeps, self._frequency, timing, self._timing, self._may_sleep, self._has_sensors
        )

    def _stage_records(self) -> None:
        bodies = self.bodies
        self._fit_workspace()
        _, joints_changed, _, _ = (table.stage(self._device, self._queue) for table in self._all_tables)
        addresses = tuple(table.address for table in self._all_tables)
        if bodies.has_new_settings:
            self._may_sleep, self._has_sensors = (
                bool(bodies.columns[name].any()) for name in ("sleep_speed", "sensor")
            )
            self._shape = self._shape._replace(may_sleep=self._may_sleep, has_sensors=self._has_sensors)
        if addresses != self._tables[0] or joints_changed or bodies.has_new_settings:
            self._joint_plan.stage(self.joints, bodies, joints_changed)
            self._tables, bodies.has_new_settings = (addresses, self._joint_plan.record.tobytes()), False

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
        pairs, events, failures, breaks = self._outcome.tolist()
        timing, frames = self._shape.timing, self.frames

        def commit() -> None:
            self._results.forget()
            self._timing, self._pairs, self._event_count = timing, pairs, events
            if self.frames == frames:
                self._count_frame()
            if breaks:
                self.joints.note_broken(self._broken_slots(), self.frames)

        run_whole(commit)
        if any([table.shrink() for table in self._all_tables if table.may_shrink]):  # noqa: C419 (each must)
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
        workspace = self._replace_workspace(old.sizes, wanted * 3 // 2, old)
        workspace.outputs.write("impulses", self.frames + 1, impulses)
        assert self._steps is not None
        self._steps.load(self.frames, self._shape, self._tables, self._event_count, True)
        self._is_enqueued = False
        self.launch().synchronize()

    def _fit_workspace(self) -> Workspace:
        old, sizes = self._workspace, Sizes(*(len(table.records) for table in self._all_tables))
        if old is not None and old.sizes == sizes:
            return old
        used = old.room if old and old.slots <= sizes[0] else max(self._pairs, self._event_count) * 3 // 2
        return self._replace_workspace(sizes, max(used, PAIRS_PER_BODY * sizes[0]), old or Finished())

    def _replace_workspace(self, sizes: Sizes, room: int, last: Workspace | Finished) -> Workspace:
        workspace = Workspace(self._device, self._create_outputs(motion_layout(sizes)), room)
        if isinstance(last, Workspace):
            workspace.take_over(last, self.frames % 2, self._event_count)
        else:
            workspace.restore(self.frames % 2, last)
        self._checkpoints.expect(workspace.outputs.layout.nbytes)
        steps = Steps(self._kernels, self._queue, workspace, self._outcome_address, self._has_sensors)
        self._exports.settle()
        self._checkpoints.forget_plan()
        outputs, proxies = workspace.outputs, workspace.address("proxies")
        colliders = [
            (proxies, outputs.memory.address + outputs.offset("impulses", 1 - side), sizes.bodies)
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
        for table in self._all_tables:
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
        self._results.forget()
        self._publish_slots()
        layout = motion_layout(sizes)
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

"""The course of a frame of bodies, the device memory that it needs, and its events."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from treadle.base.errors import TreadleError
from treadle.base.hints import Array, Records
from treadle.core.checkpoints import Region
from treadle.core.coupling import Colliders
from treadle.core.simulation import Site
from treadle.geometry.layout import ARRIVALS
from treadle.rigid.axles import find_axles
from treadle.rigid.contents import RigidContents
from treadle.rigid.events import ContactEvents, SensorEvents, after_a_pause
from treadle.rigid.gpu_queries import GpuQueries
from treadle.rigid.joint_plan import JointPlan
from treadle.rigid.layout import EventKind
from treadle.rigid.state import Finished, JointIdentity, Timing
from treadle.rigid.steps import FrameShape, Steps, Tables
from treadle.rigid.timing import STAGE_TABLE
from treadle.rigid.workspace import Sizes, Workspace, motion_layout
from treadle.tasks.interrupts import run_whole

LONGEST_STEP = 0.021  # seconds between collision tests: a longer frame takes several steps
SHORTEST_FRAME = 1e-12  # a shorter one is a pause: its speeds would overflow a float32
SLACK = 1e-3  # of a substep, so that rounding adds none
PAIRS_PER_BODY, MOST_PAIRS_PER_BODY, SPARE_PAIRS = 2, 64, 1 << 20
NO_COLLIDERS = Colliders()


class RigidFrames(RigidContents):
    stage_table = STAGE_TABLE

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._kernels = self._device.load_kernels(self.name, sort_keys=np.uint64, scans=True)
        self._outcome_address, self._outcome = self._device.create_signal(4)
        self._timing = Timing()
        self._workspace: Workspace | None = None
        self._steps: Steps | None = None
        self._gpu_queries: GpuQueries | None = None  # they use the workspace, and go with it
        self._joint_plan = JointPlan(self._device, self._queue)
        self._shape: FrameShape
        self._shaped_by: object = None
        self._tables: Tables = (), b""
        self._is_enqueued = self._was_void = False  # the present frame
        self._colliders: list[tuple[int, int, int]] = []  # by the side that a frame starts from
        self._may_sleep = self._has_sensors = False
        self._pairs = self._event_count = self._reruns = 0
        self._axles: Records | None = None
        site.coupling.axles = self._find_axles

    def _find_axles(self) -> Records:
        if self._axles is None or self.joints.unstaged or self.bodies.has_new_settings:
            self._axles = find_axles(self.joints, self.bodies.records)
        return self._axles

    @property
    def last_step(self) -> float:
        """In seconds."""
        return self._timing.dt / max(1, math.ceil(self._timing.dt / LONGEST_STEP))

    def events(self) -> ContactEvents:
        return self.results.contact_events(self.frames, self._event_count)

    def sensor_events(self) -> SensorEvents:
        return self.results.sensor_events(self.frames, self._event_count)

    def broken_joints(self) -> list[JointIdentity]:
        slots = self._broken_slots()
        return self.joints.at(slots[self.joints.columns["broken"][slots] != 0])

    def _broken_slots(self) -> Array:
        events = self.results.events(self.frames, self._event_count)
        slots = np.sort(events["a"][events["kind"] == EventKind.BROKE])
        return np.asarray(slots[slots < len(self.joints.records)])

    def has_work(self) -> bool:
        """The last bodies' contacts have to end, and then those events have to pass."""
        return bool(self.groups or self._pairs or self._event_count or self.running)

    def _begin(self, dt: float) -> bool:
        if dt < SHORTEST_FRAME or not len(self.bodies.records):
            self._pause()
            return False
        if self._coupling.update_tethers:
            self._coupling.update_tethers(dt)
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
        self._reruns = 0
        return True

    def _pause(self) -> None:
        kept = after_a_pause(self.results.events(self.frames, self._event_count))

        def commit() -> None:
            if len(kept) and self._workspace is not None:
                self._workspace.write_events(self.frames % 2, kept)
                self._ahead.forget()
            self.results.forget()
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
            self._axles = None
            self._joint_plan.stage(self.joints, bodies, joints_changed)
            self._tables, bodies.has_new_settings = (addresses, self._joint_plan.record.tobytes()), False

    def _replay(self) -> None:
        assert self._steps is not None
        if not self._is_enqueued:
            if self._coupling.route_tethers and (routed := self._coupling.route_tethers()) is not None:
                self._queue.wait(routed)
            self._steps.replay()
            self._is_enqueued = True

    @property
    def pulls(self) -> int:
        assert self._workspace is not None
        return self._workspace.address("pulls")

    @property
    def tables(self) -> tuple[int, int]:
        return self._colliders[(self.frames + self.running - 1) % 2][:2]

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
            self.results.forget()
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

    def counts(self) -> dict[str, int]:
        bodies, joints, controllers, vehicles = (
            int(np.count_nonzero(each.taken)) for each in self._all_tables
        )
        return {
            "steps": self._shape.steps,
            "substeps": self._shape.steps * self._shape.substeps,
            "reruns": self._reruns,
            "bodies": bodies,
            "joints": joints,
            "controllers": controllers,
            "vehicles": vehicles,
        }

    def _checkpoint_regions(self) -> Mapping[Any, tuple[Region, Region]]:
        assert self._workspace is not None
        return {self._workspace.outputs.layout: self._workspace.outputs.regions()}

    def _report_failures(self, workspace: Workspace) -> None:
        records = self.bodies.records[: workspace.slots]
        failed = self.results.flag("failed", self.frames, slice(0, len(records)))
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
        workspace.take_pulls(old)
        assert self._steps is not None
        self._reruns += 1
        self._queue.start_again()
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
            self.results.use(workspace)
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

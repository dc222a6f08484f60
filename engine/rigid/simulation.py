"""A world's bodies on one device, and their three steps."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.base.errors import TreadleError
from treadle.core.checkpoints import Checkpoint, Checkpoints
from treadle.core.coupling import Bodies, Meeting
from treadle.core.exports import Loans
from treadle.device.interface import Device
from treadle.rigid.body_table import Register
from treadle.rigid.constants import NEVER
from treadle.rigid.joint_plan import JointPlan
from treadle.rigid.joints import End, Joints
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.queries import Queries
from treadle.rigid.results import Results
from treadle.rigid.stages import create_stages
from treadle.rigid.state import DEFAULT_FREQUENCY, Finished, Group, JointIdentity, RigidState, Timing
from treadle.rigid.workspace import SPARE, MotionLayout, Workspace
from treadle.tasks import Fence

Array = NDArray[Any]

LONGEST_STEP = 0.021  # seconds between collision tests: a longer frame takes several steps
SLACK = 1e-3  # of a substep, so that rounding adds none
PAIRS_PER_BODY, MOST_PAIRS_PER_BODY, SPARE_PAIRS = 2, 64, 1 << 20


class Pace(NamedTuple):
    """How a frame is divided."""

    steps: int
    substeps: int
    frequency: float


class RigidSimulation:
    def __init__(self, device: Device, meeting: Meeting) -> None:
        self._device, self._meeting = device, meeting
        self._queue = device.create_queue("rigid")
        self._stages = create_stages(device, self._queue)
        self._checkpoints = Checkpoints(device, self._queue, meeting.schedule)
        self._outcome_address, self._outcome = device.create_signal(3)
        self.register, self.joints = Register(device), Joints()
        self.results = Results(device, self.register.table, Loans(self._queue))
        self.frequency, self._timing = DEFAULT_FREQUENCY, Timing()
        self._workspace: Workspace | None = None
        self._queries: Queries | None = None
        self._joint_plan = JointPlan(device, self._queue)
        self._may_sleep = False
        self._frames = self._pairs = 0
        self._removed: list[object] = []  # a frame in flight may still be using their memory
        self._steps: list[bytes] = []
        self._pace = Pace(0, 0, self.frequency)
        self._next_timing = self._timing
        self.running = False

    @property
    def upcoming(self) -> int:
        """The number of the frame that a change is for."""
        return self._frames + self.running

    def add(self, shapes: Array, leading: tuple[int, ...], values: Mapping[str, object]) -> Group:
        group = self.register.add(shapes, leading, values, self.upcoming)
        self._announce()
        return group

    def remove(self, group: Group) -> None:
        self.register.check_present(group)
        for joint in self.joints.on(group.slots):
            self.remove_joint(joint)
        residents = self.register.remove(group)
        if self.running:
            self._removed.append(residents)
        self._announce()
        self._meeting.on_bodies_lost(range(group.slots.start, group.slots.stop), True)

    def clear(self) -> None:
        for group in list(self.register.groups):
            self.remove(group)

    def _announce(self) -> None:
        self._meeting.slots = len(self.register.table.records) if self.register.groups else 0

    def set(self, name: str, value: object, shapes: Array, slots: slice, leading: tuple[int, ...]) -> None:
        self.register.set(name, value, shapes, slots, leading, self.upcoming)
        if name.startswith(("position", "rotation", "collision")):
            self._meeting.on_bodies_lost(range(slots.start, slots.stop), False)

    def add_joint(self, kind: str, a: End, b: End, options: Mapping[str, object]) -> JointIdentity:
        identity = self.joints.add(kind, a, b, options, self.upcoming)
        self._wake([a.slot, b.slot])
        return identity

    def set_on_joint(self, identity: JointIdentity, name: str, value: object) -> None:
        if self.joints.set(identity, name, value):
            self._wake([self.joints.record(identity)[end] for end in "ab"])

    def remove_joint(self, identity: JointIdentity) -> None:
        self._wake(self.joints.remove(identity))

    def _wake(self, slots: list[int]) -> None:
        self.register.disturb(np.array([slot for slot in slots if slot != WORLD_SLOT]), self.upcoming)

    def queries(self) -> Queries:
        """A body that the device has no slot for yet is only found after the frame in flight."""
        workspace = self._workspace if self.running and self._workspace else self._fit_workspace()
        self._queries = self._queries or Queries(self._device, self._stages, workspace)
        self._queries.bring_up_to_date(self.register.table, self._frames)
        return self._queries

    def has_work(self) -> bool:
        """The last bodies' contacts have to end, and then those events have to pass."""
        return bool(self.register.groups or self._pairs or self.results.event_count or self.running)

    def begin(self, dt: float) -> None:
        if self.running:
            self._abandon_frame()
        if dt == 0 or not len(self.register.table.records):
            self.results.forget_events()
            return
        self.running = True
        gravity = tuple(self._meeting.gravity.tolist())
        if gravity != self._timing.gravity:
            self.register.disturb(self.register.table.taken, self._frames)
        workspace = self._fit_workspace()
        self._stage_records()
        steps = math.ceil(dt / LONGEST_STEP)
        substeps = max(1, math.ceil(dt / steps * self.frequency - SLACK))
        self._next_timing = Timing(dt, dt / (steps * substeps), gravity)
        self._pace = Pace(steps, substeps, self.frequency)
        self._plan_steps(workspace, is_rerun=False)
        # Cloth waits for this much, so it is enqueued ahead of the gate.
        self._queue.start()
        self._stages.load(self._steps[0])
        impulses = workspace.motion.address + workspace.offset("impulses", 1 - self._frames % 2)
        self._meeting.bodies = Bodies(
            workspace.address("proxies"), impulses, workspace.slots, self._queue.mark()
        )

    def _stage_records(self) -> None:
        bodies = self.register.table
        if bodies_changed := bodies.stage(self._device, self._queue):
            self._may_sleep = bool(bodies.records["sleep_speed"].any())
        joints_changed = self.joints.table.stage(self._device, self._queue)
        self._joint_plan.stage(self.joints, bodies.records, joints_changed, bodies_changed)

    def _plan_steps(self, workspace: Workspace, is_rerun: bool) -> None:
        """The lists of manifolds take turns so that the last step writes the next side's."""
        side, timing = self._frames % 2, self._next_timing
        steps, substeps, frequency = self._pace
        lists = [side, *(SPARE if (steps - index) % 2 else 1 - side for index in range(1, steps + 1))]
        shared = {
            "joints": self.joints.table.address,
            "joint_plan": self._joint_plan.record,
            "outcome": self._outcome_address,
            "gravity": timing.gravity,
            "dt": timing.dt / steps,
            "frame_dt": timing.dt,
            "last_frame_dt": self._timing.dt,
            "frequency": frequency,
            "substeps": substeps,
            "may_sleep": self._may_sleep,
            "is_rerun": is_rerun,
            "members": self._stages.members,
        }
        self._steps = []
        for index in range(steps):
            step = workspace.step(side, *lists[index : index + 2])  # NumPy is slow to copy a record
            for name, value in shared.items():
                step[name] = value
            step["scene"]["bodies"], step["scene"]["frame"] = self.register.table.address, self._frames
            step["index"], step["is_last"] = index, index == steps - 1
            step["warm_scale"] = 1 if index else min(timing.substep / self._timing.substep, 2)
            self._steps.append(step.tobytes())

    def launch(self) -> Fence:
        for step in self._steps:
            self._stages.step(step)
        return self._queue.fence()

    def end(self, dt: float) -> None:
        assert self._workspace is not None
        self._meeting.bodies = Bodies()
        while (wanted := max(self._outcome.tolist()[:2])) > self._workspace.room:
            self._run_again(self._workspace, wanted)
        self._frames, self._timing, self.running = self._frames + 1, self._next_timing, False
        self._pairs, events, failures = self._outcome.tolist()
        self.results.move_on(self._workspace, self._frames, events)
        self._removed.clear()
        if self._checkpoints.is_due(dt):
            if not self._checkpoints.is_planned:
                self._checkpoints.plan({self._workspace.layout: self._workspace.regions()})
            self._checkpoints.take(self._frames)
        if failures:
            self._report_failures(self._workspace)

    def _report_failures(self, workspace: Workspace) -> None:
        slots = slice(0, workspace.slots)
        ids = self.register.table.records["id"][slots][
            self.results.read("failed", slots) & self.register.table.taken[slots]
        ]
        if len(ids):
            names = ", ".join(f"world.body({number})" for number in ids[:8])
            message = f"{len(ids)} body(s) turned non-finite and are stopped until reset(): {names}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _run_again(self, old: Workspace, wanted: int) -> None:
        """With more room. Nothing was lost, since a frame never writes what it starts from."""
        most = MOST_PAIRS_PER_BODY * old.slots + SPARE_PAIRS
        if wanted > most:
            raise TreadleError(
                f"the bodies make over {most:,} pairs, so the frame was dropped: were many put in one place?"
            )
        side = 1 - self._frames % 2
        impulses = old.read("impulses", side, slice(0, old.slots))
        workspace = self._replace_workspace(old.slots, old.joint_slots, wanted * 3 // 2, old)
        self._device.write(workspace.motion, impulses, workspace.offset("impulses", side))
        self._plan_steps(workspace, is_rerun=True)
        self._stages.load(self._steps[0])
        self.launch().synchronize()

    def _fit_workspace(self) -> Workspace:
        old, sizes = self._workspace, (len(self.register.table.records), len(self.joints.table.records))
        if old is not None and (old.slots, old.joint_slots) == sizes:
            return old
        room = max(old.room if old else 0, PAIRS_PER_BODY * sizes[0])
        return self._replace_workspace(*sizes, room, old or Finished())

    def _replace_workspace(
        self, slots: int, joint_slots: int, room: int, last: Workspace | Finished
    ) -> Workspace:
        workspace = Workspace(self._device, slots, joint_slots, room)
        if isinstance(last, Workspace):
            events = self.results.event_count
            workspace.take_over(last, self._frames % 2, events)
        else:
            events = len(last.events)
            workspace.restore(self._frames % 2, last)
        self._checkpoints.expect(workspace.layout.nbytes)
        self._stages.plan(workspace)
        self._workspace, self._queries = workspace, None
        self._checkpoints.forget_plan()
        self.results.move_on(workspace, self._frames, events)
        return workspace

    def _abandon_frame(self) -> None:
        self._meeting.bodies = Bodies()
        self._queue.finish()
        if self.running:
            for table in (self.register.table, self.joints.table):
                table.bring_forward(self._frames)
        self.running = False
        self._removed.clear()

    def capture(self) -> RigidState:
        self._abandon_frame()
        if self._workspace is None:
            return self._state(self._frames, Finished())
        return self._state(self._frames, self._workspace.capture(self._frames % 2, self.results.event_count))

    def _state(self, since: int, finished: Finished) -> RigidState:
        return RigidState(
            groups=list(self.register.groups),
            bodies=self.register.state(since),
            joint_identities=list(self.joints.identities),
            joints=self.joints.table.state(since),
            next_id=self.register.next_id,
            frequency=self.frequency,
            timing=self._timing,
            finished=finished,
        )

    def salvage(self) -> tuple[RigidState, int]:
        """What was placed since the checkpoint is placed again, as are kinematic targets."""
        checkpoint = self._checkpoints.latest()
        motions = [layout.arrays(data) for layout, data in checkpoint.parts.items()]
        state = self._state(checkpoint.frames, Finished(*motions))
        bodies = state.bodies
        for name in ("position", "rotation"):
            records = self.register.table.records
            steered = (bodies["target_at"] != NEVER) & (records["target_at"] >= records[f"{name}_at"])
            bodies[name][steered], bodies[f"{name}_at"][steered] = bodies[f"target_{name}"][steered], 0
        bodies["pushed_at"] = np.where(self.register.table.records["pushed_at"] >= self._frames, 0, NEVER)
        bodies["disturbed_at"] = np.where(self.register.table.taken, 0, NEVER)
        return state, self._frames - checkpoint.frames

    def restore(self, state: RigidState) -> None:
        self.results.loans.settle()
        self._abandon_frame()
        finished, old, sizes = state.finished, self._workspace, (len(state.bodies), len(state.joints))
        room = max(len(finished.manifolds), len(finished.events), PAIRS_PER_BODY * sizes[0])
        self.register.restore(list(state.groups), state.bodies, self._frames)
        self.joints.restore(list(state.joint_identities), state.joints, self._frames)
        self.register.next_id, self.frequency, self._timing = state.next_id, state.frequency, state.timing
        self._pairs = len(finished.manifolds)
        self._announce()
        if not sizes[0]:
            self._workspace = self._queries = None
        elif old is not None and (old.slots, old.joint_slots) == sizes and old.room >= room:
            old.restore(self._frames % 2, finished)
        else:
            self._replace_workspace(*sizes, room, finished)
        self.results.move_on(self._workspace, self._frames, len(finished.events))
        layout = MotionLayout(*sizes)
        self._checkpoints.replace(Checkpoint(self._frames, {layout: layout.packed(finished.motion)}))

    def close(self) -> None:
        self._checkpoints.close()
        self.results.loans.close()
        self._queue.close()
        self.running, self._workspace, self._queries = False, None, None
        self.results.move_on(None, self._frames, 0)
        self.register.groups.clear()
        self.joints.identities.clear()
        for table in (self.register.table, self.joints.table):
            table.close()

"""A world's cloths on one device, and their three steps."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.errors import ClosedError
from treadle.base.limits import MAX_WORLD_CLOTHS, MAX_WORLD_PARTICLES
from treadle.cloth.attributes import Attributes
from treadle.cloth.constants import FRAME_NUMBERS, PACKED_FRAME_INPUT
from treadle.cloth.device_inputs import Feeding
from treadle.cloth.environment import Environment
from treadle.cloth.group import Group
from treadle.cloth.launching import create_launcher
from treadle.cloth.launching.jobs import DEMANDS, Cloths, Crowd, nearby_bytes
from treadle.cloth.results import Results
from treadle.cloth.settings import check_substeps
from treadle.cloth.state import ClothState, Identity
from treadle.cloth.storage import Residents
from treadle.core.checkpoints import Checkpoint, Checkpoints
from treadle.core.coupling import Meeting
from treadle.core.exports import Loans
from treadle.core.read_ahead import ReadAhead
from treadle.device.inputs import is_on_gpu
from treadle.device.interface import Device
from treadle.tasks import Fence


class ClothSimulation:
    """A frame's Python visits only the groups that the user has touched since the last one."""

    def __init__(self, device: Device, meeting: Meeting, max_dt: float) -> None:
        self._device, self._meeting, self._max_dt = device, meeting, max_dt
        self._queue = device.create_queue("cloth")
        self._launcher = create_launcher(device, self._queue)
        self._ahead = ReadAhead(self._queue)
        self._residents = Residents(device)
        self._checkpoints = Checkpoints(device, self._queue, meeting.schedule)
        meeting.on_bodies_lost = self.lose_bodies
        self._feeding = Feeding(self._launcher)
        self.environment = Environment(self._residents, meeting.gravity)
        self._alarm_address, alarm = device.create_signal()
        self._alarm = alarm.data  # quicker to look at than the array
        self._world_address = self.environment.memory.address
        self._dt, self._gravity, self._body_slots = 0.0, [0.0, 0.0, 0.0], 0
        self._frames, self._time = 0, 0.0
        self.groups: dict[Identity, Group] = {}
        self._results: dict[Identity, Results] = {}
        self._cloth_count = self._vertex_count = 0
        self._changed: dict[Group, None] = {}
        self._replan = self._world_resized = False
        self._world_changed_at = -1
        self._starting: list[Group] = []
        self._journalling: set[Group] = set()
        self._removed: list[Group] = []  # a frame in flight may still be using their memory
        self._loans = Loans(self._queue)
        self.running = self._launched = False

    def group(self, identity: Identity) -> Group:
        if identity not in self.groups:
            raise ClosedError("this cloth was removed, or its world was closed")
        return self.groups[identity]

    def add(self, identity: Identity, values: Mapping[str, object]) -> None:
        count = identity.count
        for what, total, limit in (
            ("cloths", self._cloth_count + count, MAX_WORLD_CLOTHS),
            ("particles", self._vertex_count + count * len(identity.fabric.vertices), MAX_WORLD_PARTICLES),
        ):
            if total > limit:
                raise ValueError(f"a world may have at most {limit:,} {what}; this would make {total:,}")
        group = self._create_group(identity, values)
        if not self.groups:
            self.environment.restart()
        self._enter(identity, group)

    def _create_group(self, identity: Identity, values: Mapping[str, object]) -> Group:
        attributes = Attributes(self._residents, identity.fabric, identity.count, self._max_dt)
        attributes.set_all(values, slice(0, identity.count), identity.shape)
        attributes.drops_others = False  # nothing lies on it yet
        tile_room = self._launcher.tile_room(identity.fabric.report.particles, identity.count)
        return Group(self._residents, identity.fabric, attributes, identity.count, tile_room)

    def _enter(self, identity: Identity, group: Group) -> None:
        self.groups[identity], self._changed[group] = group, None
        self._results[identity] = Results(group, self._device, self._launcher, self._ahead)
        self._count(group, 1)

    def _count(self, group: Group, sign: int) -> None:
        self._cloth_count += sign * group.count
        self._vertex_count += sign * group.count * len(group.fabric.vertices)
        self._replan = True

    def remove(self, identity: Identity) -> None:
        group = self.group(identity)
        del self.groups[identity]
        self._results.pop(identity).forget()
        self._changed.pop(group, None)
        self._journalling.discard(group)
        self._count(group, -1)
        self._removed.append(group)
        self._loans.release(lambda key: key[0] is identity)
        self._lose_support()
        if not self.running:
            self._free_removed()

    def _lose_support(self) -> None:
        """A cloth has gone in a way that no frame will see, and another may be asleep on it."""
        if self.environment.get("cloth_collision_distance"):
            self.environment.disturbed = True

    def clear(self) -> None:
        for identity in list(self.groups):
            self.remove(identity)

    def _free_removed(self) -> None:
        while self._removed:
            self._removed.pop().close()
        self._checkpoints.forget_plan()
        if not self.groups:
            self._launcher.release()

    def set(
        self, identity: Identity, name: str, value: object, cloths: slice, shape: tuple[int, ...]
    ) -> None:
        def change(attributes: Attributes) -> None:
            # Between the first two steps, uploads that are staged would land on top of what is fed.
            can_feed = (self._launched or not self.running) and is_on_gpu(value)
            if not (can_feed and self._feeding.feed(attributes, name, value, cloths, shape)):
                attributes.set(name, value, cloths, shape)

        self.edit(identity, change)

    def edit(self, identity: Identity, change: Callable[[Attributes], object]) -> None:
        group = self.group(identity)
        change(group.attributes)
        if group.attributes.changed:
            self._changed[group] = None
        if group.attributes.drops_others:
            group.attributes.drops_others = False
            self._lose_support()
        if group.attributes.placements or not group.started:
            self._results[identity].forget()

    def lose_bodies(self, slots: range, are_gone: bool) -> None:
        """They were removed, or put elsewhere. A cloth may be asleep on one, or pinned to one."""
        self.environment.disturbed = True
        for identity, group in self.groups.items():
            if are_gone and group.attributes.tracks["attachments"].capacity:
                self.edit(identity, lambda attributes: attributes.detach(slots))

    def read(self, identity: Identity, name: str, cloths: slice) -> NDArray[Any]:
        if identity not in self._results:
            self.group(identity)
        return self._results[identity].read(name, cloths, self._frames)

    def lend(self, identity: Identity, name: str, cloths: slice, shape: tuple[int, ...]) -> Any:
        self.group(identity)
        array = self._results[identity].lend(name, cloths, shape, self._frames)
        self._loans.note((identity, name, cloths.start, shape), array)
        return array

    def has_work(self) -> bool:
        return bool(self.groups)

    def begin(self, dt: float) -> None:
        if self.running:
            self._abandon_frame()
        if dt == 0 or not self.groups:
            return
        self.running, self._launched = True, False
        environment = self.environment
        if environment.needs_staging:
            self._stage_environment()
        if self._changed:
            self._stage_groups()
        if self._replan or self._body_slots != self._meeting.slots:
            self._plan()
        self._dt, self._gravity = dt, environment.values["gravity"].tolist()

    def _stage_environment(self) -> None:
        environment, rows = self.environment, self.environment.rows
        if environment.disturbed:
            self._world_changed_at = self._frames
        self._replan |= any(name.startswith("cloth_collision") for name in environment.changed)
        environment.stage(self._queue)
        if environment.rows != rows:
            self._changed = dict.fromkeys(self.groups.values())
            self._replan = self._world_resized = True

    def _stage_groups(self) -> None:
        for group in self._changed:
            if group.attributes.placements and self._loans.arrays:  # they land in what was lent
                self._queue.wait_for_borrowers()
            self._replan |= group.stage(self._queue, self._frames, self.environment.rows, self._world_resized)
            if group.journal.has_placements:
                self._journalling.add(group)
        self._changed.clear()
        self._world_resized = False

    def _plan(self) -> None:
        self._replan = True  # until it has succeeded
        # np.concatenate would match the fields of each group anew, which takes a hundred times as long.
        joined = bytearray().join(group.demands.tobytes() for group in self.groups.values())
        demands = np.frombuffer(joined, DEMANDS)
        self._body_slots = self._meeting.slots
        demands["full"] |= any(self.environment.rows.values()) or self._body_slots > 0
        demands["nearby_bytes"] = nearby_bytes(self._body_slots, demands["pushes_bodies"])
        distance, stiffness, iterations = (
            self.environment.get(f"cloth_collision_{name}")
            for name in ("distance", "stiffness", "iterations")
        )
        crowd = Crowd(demands[demands["in_crowd"] & (distance > 0)], distance, stiffness, iterations)
        self._launcher.plan(Cloths.costliest_first(demands), crowd if len(crowd.demands) > 1 else None)
        self._checkpoints.expect(sum(group.outputs.side_bytes for group in self.groups.values()))
        self._starting = [group for group in self.groups.values() if not group.started]
        self._replan = False

    def launch(self) -> Fence:
        self._queue.start()
        bodies = self._meeting.bodies
        if bodies.ready is not None:
            self._queue.wait(bodies.ready)
        frame = PACKED_FRAME_INPUT.pack(
            self._dt,
            self._time,
            self._world_address,
            self._alarm_address,
            bodies.proxies,
            bodies.impulses,
            *self._gravity,
            min(bodies.slots, self._body_slots),
            self._frames % FRAME_NUMBERS,
            self._world_changed_at == self._frames,
        )
        self._launcher.launch(frame)
        self._launched = True
        fence = self._queue.fence()
        if self._ahead.is_active:
            self._ahead.start(1 - self._frames % 2)
        return fence

    def end(self, dt: float) -> None:
        self.running = False
        self._frames += 1
        self._time += dt
        while self._starting:
            self._starting.pop().started = True
            self._checkpoints.forget_plan()
        if self._loans.arrays:
            self._loans.settle()
        if self._removed:
            self._free_removed()
        if self._checkpoints.is_due(dt):
            self._take_checkpoint()
        elif self._journalling and not self._device.can_be_lost:
            self._trim_journals(self._frames)
        if self._alarm[0]:
            self._report_failures()
        if self._feeding.is_active:
            self._feeding.end_frame()

    def _take_checkpoint(self) -> None:
        if not self._checkpoints.is_planned:
            regions = {key: group.outputs.regions() for key, group in self.groups.items() if group.started}
            if not regions:
                return
            self._checkpoints.plan(regions)
        self._checkpoints.take(self._frames)
        self._trim_journals(self._checkpoints.frames)

    def _trim_journals(self, frames: int) -> None:
        for group in self._journalling:
            group.journal.forget_before(frames)
        self._journalling = {group for group in self._journalling if group.journal.has_placements}

    def _report_failures(self) -> None:
        self._alarm[0] = 0
        failed = [
            f"world.cloths[{place}]{f'[{index}]' * bool(identity.shape)}"
            for place, identity in enumerate(self.groups)
            for index in np.flatnonzero(self.read(identity, "failed", slice(0, identity.count)))
        ]
        message = (
            f"{len(failed)} cloth(s) turned non-finite and are stopped until reset(): {', '.join(failed[:8])}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _abandon_frame(self) -> None:
        """After a failed frame: the last finished one is intact, but staged changes still have to land."""
        self._queue.finish()
        self.running = False
        self._free_removed()

    def capture(self) -> ClothState:
        dropped = self.running
        self._abandon_frame()  # even with none, since that shows a fault
        groups = {
            identity: group.capture(self._frames, self._woken_at(), dropped)
            for identity, group in self.groups.items()
        }
        environment = self.environment.state(self._world_changed_at == self._frames, readable=True)
        return ClothState(groups, environment, self._time)

    def salvage(self) -> tuple[ClothState, int]:
        checkpoint = self._checkpoints.latest()
        groups = {
            identity: group.salvage(checkpoint.parts.get(identity), checkpoint.frames, self._woken_at())
            for identity, group in self.groups.items()
        }
        environment = self.environment.state(False, readable=False)
        return ClothState(groups, environment, self._time), self._frames - checkpoint.frames

    def _woken_at(self) -> int:
        return self._frames + 1 if self.environment.disturbed else self._world_changed_at

    def restore(self, state: ClothState) -> None:
        for wanted in state.groups.values():
            check_substeps(wanted.values["frequency"], wanted.values["iterations"], self._max_dt)
        if self.running:
            self._abandon_frame()
        returning = {key: self._create_group(key, {}) for key in state.groups if key not in self.groups}
        for identity in self.groups.keys() - state.groups.keys():
            self.remove(identity)
        for identity, group in returning.items():
            self._enter(identity, group)
        self._replan |= list(self.groups) != list(state.groups)
        self.groups = {identity: self.groups[identity] for identity in state.groups}

        self._loans.settle()
        self._queue.finish()
        self._checkpoints.forget_plan()
        for identity, group in self.groups.items():
            group.restore(state.groups[identity])
            self._results[identity].forget()
            self._changed[group] = None
            self._replan |= not group.started
        self.environment.restore(state.environment)
        self._starting, self._world_changed_at, self._time = [], -1, state.time
        motions = {key: group.motion for key, group in state.groups.items() if group.motion is not None}
        self._checkpoints.replace(Checkpoint(self._frames, motions))

    def close(self) -> None:
        self._checkpoints.close()
        self._loans.close()
        self._queue.close()
        self.running = False
        self._feeding.forget()
        self.clear()
        self._free_removed()

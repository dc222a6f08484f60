"""The course of a deformable solver's frame."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from treadle.base.structs import packer
from treadle.core.arena import Arenas
from treadle.core.checkpoints import Region
from treadle.core.simulation import Site
from treadle.deformable.layout import DEFORMABLE_FRAME, DeformableAlarm
from treadle.deformable.meeting import DeformableGuest
from treadle.deformable.survey import Survey, room_for
from treadle.device.interface import Program
from treadle.profiling.breakdown import Breakdown

SHORTEST_FRAME = 1e-9  # a shorter one is a pause: its speeds would overflow a float32
PACKED_FRAME = packer(DEFORMABLE_FRAME)


class DeformableFrames(DeformableGuest):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._arenas, self._survey = Arenas(self._device, self._queue), Survey(self._device, self._queue)
        self._programs: tuple[Program, ...] = ()
        self._alarm_address, alarms = self._device.create_signal(len(DeformableAlarm))
        self._alarms = alarms.data  # quicker to look at than the array
        self._frame: tuple[Any, ...] = ()
        self._slot_room = 0  # for bodies

    @abstractmethod
    def _record(self, program: Program) -> None:
        """Records the solver's launches, which take DEFORMABLE_FRAME and must visit every item.

        Its records are at `table.address`, each of `groups` has its `slots`, and `_arenas` can hold lists.
        """

    def _begin(self, dt: float) -> bool:
        if dt < SHORTEST_FRAME or not self.groups:
            return False
        if self._placed:
            self._land_all()
        if self._is_stale or self._slot_room != room_for(self._coupling.slots):
            self._plan()
        if self._unstaged:
            self._stage_attachments()
        self.table.stage(self._device, self._queue)
        environment = self._site.environment
        vacated = self._vacated.stage(self._queue, self.frames) if self._vacated.by_frame else 0
        self._frame = (
            environment.time,
            vacated,
            (*environment.gravity, *environment.wind, dt),
            self._disturbed_at >= self.frames,
        )
        if self.meets_others:
            self._guest.arrive(dt, self.is_timed)
        return True

    def _land_all(self) -> None:
        for group in self._placed:
            self._land(group)

    def _stage_attachments(self) -> None:
        for group in self._unstaged:
            self.table.touch(group.slots)
            group.attachments.stage(
                self._device, self._queue, self.table.columns["item"][group.slots], self._staged_table(group)
            )
        self._unstaged.clear()

    def _plan(self) -> None:
        self._is_stale, self._programs, table = True, (), self.table
        table.shrink()
        table.touch(slice(0, len(table.records)))
        self._plan_bones()
        self._slot_room = room_for(self._coupling.slots)
        self._survey.place(
            self.groups.values(), table.records, self._posing.slots if self._posing else self._slot_room
        )
        table.stage(self._device, self._queue)
        with self._kernels.record(self._queue) as program:
            self._record(program)
        self._arenas.trim()
        self._checkpoints.expect(sum([group.motion.outputs.layout.nbytes for group in self.groups.values()]))
        self._plan_meeting()
        self._programs, self._is_stale = (
            (*self._carrying(), self._survey.record(table.address), program),
            False,
        )

    def _replay(self) -> None:
        if self.meets_others:
            self._guest.attend()
        else:
            self._advance()

    def _advance(self) -> bytes:
        self._queue.start()
        proxies, impulses, slots, ready, publisher = self._coupling.colliders
        if self._posing is not None:
            self._posing.wait_in(self._queue)
            proxies, slots = self._posing.proxies, self._posing.slots
        elif ready is not None:
            self._queue.wait(ready)
        time, vacated, numbers, is_disturbed = self._frame
        addresses = proxies, impulses, self._survey.tallies, vacated, self._alarm_address
        pulls = publisher.pulls if publisher else 0
        block = PACKED_FRAME.pack(
            time, self.frames, *addresses, pulls, *numbers, min(slots, self._survey.body_room), is_disturbed
        )
        for program in self._programs[:-1]:
            program.replay(block)
        self._after_survey(block)
        self._programs[-1].replay(block)
        return block

    def _after_survey(self, block: bytes) -> None:
        """Enqueues what others wait for, ahead of the solver's own launches."""

    def _end(self) -> None:
        self._guest.leave()
        self._count_frame()
        if self._placed:
            self._land_all()
            self._forget_placements()
        if any(self._alarms):
            self._report_alarms()

    def _forget_placements(self) -> None:
        frames = self._checkpoints.frames if self._device.can_be_lost else self.frames
        for group in self._placed:
            group.motion.forget_before(frames)
        self._placed = {group: None for group in self._placed if group.motion.landed}

    def _report_alarms(self) -> None:
        has_failed, is_crowded, _ = self._alarms.tolist()
        for alarm in DeformableAlarm:
            self._alarms[alarm] = 0
        if has_failed:
            self._warn_of_failures(
                [
                    f"world.{self.listed_as}[{place}]{f'[{index}]' * bool(identity.shape)}"
                    for place, identity in enumerate(self.groups)
                    for index in np.flatnonzero(self.get(identity, "failed", slice(0, identity.count)))
                ]
            )
        if is_crowded:
            message = (
                f"{self.attributes.item} is among more bodies than it has room for, and passes through some"
            )
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _recover(self) -> None:
        """What was meant for the frame after the one that failed is due in its second try."""
        self._guest.leave()
        stamps = self.table.columns["item"]["woken_at"]
        np.minimum(stamps, self.frames, out=stamps)
        self._disturbed_at, self._is_stale = min(self._disturbed_at, self.frames), True
        for group in self._attached:
            group.attachments.outdate()
        self._unstaged = dict(self._attached)

    def _free_removed(self) -> None:
        super()._free_removed()
        if not self.groups and self._programs:
            self._programs, self._survey = (), Survey(self._device, self._queue)
            self._arenas.clear()
            self._guest.plan(None)
            self._posing = None

    def breakdown(self) -> Breakdown:
        return self._guest.completed(super().breakdown())

    def counts(self) -> dict[str, int]:
        return {self.attributes.items_name: self._totals[0], "points": self._totals[1]}

    def _checkpoint_regions(self) -> Mapping[Any, tuple[Region, Region]]:
        return {key: group.motion.outputs.regions() for key, group in self.groups.items()}

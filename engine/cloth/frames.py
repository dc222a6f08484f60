"""The course of the cloths' frame."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from treadle.cloth.attributes import SHARED, Effect
from treadle.cloth.constants import FRAME_NUMBERS, PACKED_FRAME_INPUT
from treadle.cloth.contents import ClothContents
from treadle.cloth.launching.colliding import Colliding
from treadle.cloth.launching.jobs import DEMANDS, Cloths
from treadle.cloth.layout import OWN_DELTAS, Alarm, ClothStage
from treadle.cloth.meeting import cloth_offer
from treadle.core.checkpoints import Region
from treadle.core.coupling import Publisher
from treadle.profiling.breakdown import Breakdown
from treadle.tasks.interrupts import run_whole

REPLANNING = SHARED.having(Effect.REPLANS)
CROWDED = (
    "surface contact ran out of room, so some pairs took turns and cloth may have crossed: "
    "too much cloth is in one place, or a collider has far finer triangles than the cloth"
)


class ClothFrames(ClothContents):
    def _begin(self, dt: float) -> bool:
        if dt == 0 or not self.groups:
            return False
        self._launched, environment = False, self._site.environment
        if self._shared.needs_staging:
            self._stage_shared()
        if self._changed:
            self._stage_groups()
        if self._is_stale or self._proxy_slots != _room_for(self._coupling.slots):
            self._record()
        if self._views.is_active:
            self._views.plan()
        vacated = self._vacated.stage(self._queue, self.frames) if self._vacated.by_frame else 0
        self._frame = dt, environment.time, self._shared.address, vacated, self._alarm_address
        self._gravity = environment.gravity
        self._guest.arrive(dt, self.is_timed)
        return True

    def _stage_shared(self) -> None:
        shared, rows, room = self._shared, self._shared.rows, self._shared.room
        if shared.disturbed:
            self._world_changed_at = self.frames
        self._is_stale |= not shared.changed.isdisjoint(REPLANNING)
        shared.stage(self._queue, self._site.environment.wind)
        self._counts.are_due |= shared.rows != rows
        if shared.room != room:
            self._restage_all()

    def _restage_all(self) -> None:
        self._changed = dict.fromkeys(self.groups.values())
        self._is_stale = self._world_resized = True

    def _recover(self) -> None:
        self._guest.leave()
        self._restage_all()

    def _stage_groups(self) -> None:
        for group in self._changed:
            if group.edits.has_new_placements:
                self._placed[group] = None
                if self._exports.arrays:  # they land in what was exported
                    self._queue.wait_for_consumers()
            self._is_stale |= group.stage(self._queue, self.frames, self._shared, self._world_resized)
        self._changed.clear()
        self._world_resized = False

    def _record(self) -> None:
        self._is_stale, self._program = True, None
        # np.concatenate would match the fields of each group anew, which takes a hundred times as long.
        joined = bytearray().join([group.demand_bytes for group in self.groups.values()])
        demands = np.frombuffer(joined, DEMANDS)
        self._proxy_slots = _room_for(self._coupling.slots)
        demands["bodies"] = self._proxy_slots
        demands["full"] |= any(self._shared.room.values()) or self._proxy_slots > 0
        self._stacks.plan_for(demands, self._proxy_slots)
        self._tearing.plan_for(demands)
        self._counts.plan(demands["staged"] if any(self._shared.room.values()) else None)
        self._followers.plan(demands["record"][demands["is_attached"]])
        distance, stiffness, iterations = (
            self._shared.get(f"cloth_collision_{name}") for name in ("distance", "stiffness", "iterations")
        )
        chosen = demands[demands["meets_cloths"] & (distance > 0)]
        colliding = (
            Colliding(chosen, distance, stiffness, iterations)
            if len(chosen) > 1 and not chosen["clusters"].all()
            else None
        )
        is_surface = demands["clusters"] > 0
        self._has_surfaces = bool(is_surface.any())
        with self._kernels.record(self._queue) as program:
            if self._has_surfaces:
                program.stage = ClothStage.SURFACE_ISLANDS
                self._backend.record_surfaces(
                    program, self._kernels, self._arenas, Cloths(demands[is_surface])
                )
                demands = demands[~is_surface]
            if len(demands):
                cloths = Cloths.costliest_first(demands)
                program.stage = ClothStage.LOADING
                self._backend.record(program, self._kernels, self._arenas, cloths, colliding)
        self._arenas.trim()
        self._checkpoints.expect(sum([group.output_bytes for group in self.groups.values()]))
        self._starting = [group for group in self.groups.values() if not group.started]
        self._guest.plan(partial(cloth_offer, self._site.assets, self._kernels, self.groups.copy()))
        self._program, self._is_stale = program, False

    def _replay(self) -> None:
        block = self._guest.attend()
        if self._views.is_active:
            self._views.replay(block, self.frames + 1)

    def _advance(self) -> bytes:
        assert self._program is not None
        self._queue.start()
        proxies, impulses, slots, ready, publisher = self._coupling.colliders
        if ready is not None:
            self._queue.wait(ready)
        block = PACKED_FRAME_INPUT.pack(
            *self._frame,
            proxies,
            impulses,
            *self._gravity,
            min(slots, self._proxy_slots),
            self.frames % FRAME_NUMBERS,
            self._world_changed_at == self.frames,
        )
        self._show_bones(block)
        if self._counts.are_due:
            self._counts.replay(block)
        self._tearing.replay(block)
        self._stacks.replay(block)
        self._program.replay(block)
        self._followed = (publisher, block) if self._followers.is_active and publisher else None
        if self._followed:
            self._followers.replay(*self._followed)
        self._launched = True
        return block

    def _show_bones(self, block: bytes) -> None:
        """Behind the uploads, and ahead of the frame that moves the bones' starts on."""

    def _follow_again(self, publisher: Publisher, block: bytes) -> None:
        """The bodies' frame has been run again."""
        self._followers.replay(publisher, block)
        self._views.replay(block, self.frames + 1)
        self._queue.finish()
        self._ahead.forget()

    def _end(self) -> None:
        self._guest.leave()
        if self._followed and self._followed[0].settle():
            self._follow_again(*self._followed)
        if self._starting:
            run_whole(self._start_groups)
        else:
            self._count_frame()
        if self._placed:
            self._forget_placements(self._checkpoints.frames if self._device.can_be_lost else self.frames)
        if self._alarm[0] or self._alarm[1]:
            self._report_alarms()
        if self._inputs.is_active:
            self._inputs.end_frame()

    def breakdown(self) -> Breakdown:
        return self._guest.completed(super().breakdown())

    def counts(self) -> dict[str, int]:
        return {"cloths": self._totals[0], "vertices": self._totals[1]}

    def _start_groups(self) -> None:
        self._checkpoints.forget_plan()
        for group in self._starting:
            group.started = True
        if self.running:
            self._count_frame()
        self._starting = []

    def _checkpoint_regions(self) -> Mapping[Any, tuple[Region, Region]]:
        return {key: group.regions for key, group in self.groups.items() if group.started}

    def _forget_placements(self, frames: int) -> None:
        if frames != self._placements_kept_since:
            for group in self._placed:
                group.edits.placements.forget_before(frames)
            self._placed = {group: None for group in self._placed if group.edits.placements}
            self._placements_kept_since = frames

    def _report_alarms(self) -> None:
        has_failed, has_overflowed = self._alarm[Alarm.FAILURE], self._alarm[Alarm.OVERFLOW]
        self._alarm[Alarm.FAILURE] = self._alarm[Alarm.OVERFLOW] = 0
        if has_failed:
            self._report_failures()
        if has_overflowed:
            warnings.warn(CROWDED, RuntimeWarning, stacklevel=1)

    def _report_failures(self) -> None:
        failed = [
            f"world.cloths[{place}]{f'[{index}]' * bool(identity.shape)}"
            for place, identity in enumerate(self.groups)
            for index in np.flatnonzero(self.get(identity, "failed", slice(0, identity.count)))
        ]
        self._warn_of_failures(failed)


def _room_for(bodies: int) -> int:
    """A power of two, so that spawning a few seldom means a new plan."""
    return max(OWN_DELTAS, 1 << (bodies - 1).bit_length()) if bodies else 0

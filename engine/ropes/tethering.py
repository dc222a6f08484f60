"""Gives the bodies' solver the ropes' tethers, and has the ropes follow the bodies that those have held.

Tethers follow from the ropes' state, so a restore only has to work them out again.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from treadle.base.hints import Array, Records
from treadle.core.coupling import WANTED_TETHER, Publisher
from treadle.core.simulation import Site
from treadle.deformable.frames import SHORTEST_FRAME
from treadle.deformable.group import DeformableState, Group
from treadle.deformable.holds import EVERY_SLOT
from treadle.deformable.layout import DEFORMABLE_FRAME, SPAN, DeformableAlarm
from treadle.deformable.model import DeformableIdentity
from treadle.deformable.simulation import DeformableSimulation
from treadle.device.interface import Program, Team
from treadle.geometry.layout import AXLE
from treadle.ropes.layout import ROPE_FOLLOWING, ROPE_LAUNCH, RopeStage
from treadle.ropes.spans import Spans

FOLLOWING_BLOCK, FOLLOWERS_PER_JOB = 32, 256


class TetheredRopes(DeformableSimulation):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._spans: dict[Group, Spans] = {}
        self._outdated: dict[
            Group, bool
        ] = {}  # those whose tethers have changed, and whether their spans may have
        self._changing: dict[Group, None] = {}  # and those that will in the next frame
        self._owners, self._span_table = np.zeros(0, np.intp), np.zeros(0, SPAN)  # slots, and spans
        self._axles: Records = np.zeros(0, AXLE)
        self._routing: Program | None = None
        self._following: Program | None = None
        self._routed: object = None  # a mark behind this frame's routing
        self._followed: tuple[Publisher, bytes] | None = None
        site.coupling.update_tethers, site.coupling.route_tethers = self._update_tethers, self._route_tethers

    def _outdate(self, group: Group) -> None:
        if not group.model.is_hair and group.attachments.may_be_on(EVERY_SLOT):
            self._outdated[group] = True

    def wake(self, identity: DeformableIdentity, rows: slice) -> None:
        self._outdate(self.group(identity))
        super().wake(identity, rows)

    def hold(
        self, identity: DeformableIdentity, rows: slice, table: Records, has_new_points: bool = True
    ) -> None:
        group = self.group(identity)
        is_edited = has_new_points or self._outdated.get(group, False)
        super().hold(identity, rows, table, has_new_points)
        if not is_edited and group in self._outdated:
            self._outdated[group] = False

    def place(self, identity: DeformableIdentity, rows: slice, arrays: Mapping[str, Array]) -> None:
        self._outdate(self.group(identity))
        super().place(identity, rows, arrays)

    def _drop(self, identity: DeformableIdentity) -> None:
        if (group := self.group(identity)) in self._spans:  # its slots may be taken before the next update
            self._outdated[group], self._owners = True, self._owners[:0]
        self._outdate(group)
        super()._drop(identity)

    def restore(self, state: DeformableState | None) -> None:
        try:
            super().restore(state)
        finally:
            for group in self.groups.values():
                self._outdate(group)

    def _update_tethers(self, dt: float) -> None:
        """As this solver or the bodies' begins its frame. It is too late once that has."""
        coupling = self._coupling
        if not self._outdated or coupling.colliders.publisher or not coupling.set_tethers:
            return
        for group, is_edited in self._outdated.items():
            if is_edited:
                self._find_spans(group)
            if group in self._spans and self._spans[group].refresh(dt):
                self._changing[group] = None
        listed = [
            (group.slots.start, self._spans[group]) for group in self.groups.values() if group in self._spans
        ]
        wanted = b"".join(own.tethers.tobytes() for _, own in listed)
        table = np.frombuffer(bytearray().join(own.spans.tobytes() for _, own in listed), SPAN)
        table["joint"] = coupling.set_tethers(np.frombuffer(wanted, WANTED_TETHER))
        owners = np.concatenate([self._owners[:0], *(first + own.members for first, own in listed)])
        if (owners.tobytes(), table.tobytes()) != (self._owners.tobytes(), self._span_table.tobytes()):
            self._is_stale, self._owners, self._span_table = True, owners, table
        self._outdated = {}

    def _find_spans(self, group: Group) -> None:
        self._spans.pop(group, None)
        if self.groups.get(group.identity) is group:
            found = Spans(group, partial(self.get, group.identity, rows=slice(0, group.count)))
            if len(found.members):
                self._spans[group] = found

    def _update_axles(self) -> None:
        axles = self._coupling.axles() if self._coupling.axles else self._axles
        if axles is not self._axles:
            self._is_stale |= axles.tobytes() != self._axles.tobytes()
            self._axles = axles

    def _begin(self, dt: float) -> bool:
        if dt >= SHORTEST_FRAME:
            self._update_tethers(dt)
            self._update_axles()
        return super()._begin(dt)

    def _record_tethering(self) -> None:
        """Also gives each rope's record its spans, and the bodies' axles."""
        self._routing = self._following = None
        columns = self.table.columns["item"]
        columns["span_count"][:] = 0
        self.table.touch(slice(0, len(self.table.records)))
        self.table.columns["axle_count"][:] = len(self._axles)
        if len(self._axles):
            self.table.columns["axles"][:] = self._arenas["axles"].place({"axles": self._axles})["axles"]
        if not len(self._owners):
            return
        slots, firsts, counts = np.unique(self._owners, return_index=True, return_counts=True)
        places = self._arenas["spans"].place({"spans": self._span_table, "slots": slots.astype(np.int32)})
        columns["spans"][slots] = places["spans"] + firsts * SPAN.itemsize
        columns["span_count"][slots] = counts
        team = Team(min(self._kernels.processors, -(-len(slots) // FOLLOWERS_PER_JOB)))
        if self._kernels.backend == "gpu":
            team = Team.covering(len(slots), FOLLOWING_BLOCK)
        launch = np.array((self.table.address, places["slots"], len(slots), team.members), ROPE_LAUNCH)
        self._routing = self._recorded("route_tethers", team, launch, DEFORMABLE_FRAME)
        self._following = self._recorded("follow_holders", team, launch, ROPE_FOLLOWING)

    def _recorded(self, kernel: str, team: Team, launch: Array, frame: np.dtype[Any]) -> Program:
        with self._kernels.record(self._queue) as program:
            program.stage = RopeStage.ROPES
            program.launch(kernel, team, launch, frame)
        return program

    def _after_survey(self, block: bytes) -> None:
        self._routed = None
        if self._routing and self._coupling.colliders.publisher:
            self._routing.replay(block)
            self._routed = self._queue.mark()

    def _route_tethers(self) -> object:
        if not self._routing or not self._guest.has_arrived:
            return None
        self._guest.advance()
        return self._routed

    def _replay(self) -> None:
        block, colliders = self._guest.attend(), self._coupling.colliders
        publisher, slots = colliders.publisher, colliders.slots
        self._followed = None
        if publisher and self._following:
            self._followed = publisher, np.uint64(slots).tobytes() + block
        if self._followed:
            self._follow(*self._followed)

    def _follow(self, publisher: Publisher, block: bytes) -> None:
        assert self._following is not None
        arrivals, ready = publisher.arrive()
        self._queue.wait(ready)
        self._following.replay(
            arrivals + np.array((publisher.pulls, *publisher.tables), np.uint64).tobytes() + block
        )

    def _end(self) -> None:
        if self._followed and self._followed[0].settle():
            self._follow(*self._followed)
            self._queue.finish()
            self._ahead.forget()
        self._expect_changes()
        super()._end()

    def _recover(self) -> None:
        self._expect_changes()
        super()._recover()

    def _expect_changes(self) -> None:
        self._outdated = dict.fromkeys(self._changing, False) | self._outdated
        self._changing = {}

    def _report_alarms(self) -> None:
        if self._alarms[DeformableAlarm.TETHER_LOST] or self._alarms[DeformableAlarm.ITEM_FAILED]:
            self._outdated |= dict.fromkeys(self._spans, True)
        super()._report_alarms()

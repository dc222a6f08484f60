"""A world's joints as the user has set them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from treadle.base.checks import as_choice
from treadle.base.errors import ClosedError
from treadle.base.hints import Array, Records
from treadle.core.table import Table
from treadle.rigid.body_table import BodyTable, pair_keys
from treadle.rigid.joint_layout import JOINT_RECORD, JointKind
from treadle.rigid.joint_settings import KINDS, End, new_record, write_setting
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.state import JointIdentity
from treadle.tasks.interrupts import run_whole

BODIES_PER_JOINT_SLOT = 32


class JointTable(Table):
    """A change wakes the joint's bodies. `frame` is the number of the frame that it is for."""

    def __init__(self, bodies: BodyTable) -> None:
        super().__init__(JOINT_RECORD, ("made_at",), 8)
        self._bodies = bodies
        self.identities: dict[JointIdentity, None] = {}
        self._by_slot: dict[int, JointIdentity] = {}  # a free slot may still have its last

    def _next_size(self) -> int:
        """Growing replaces the bodies' workspace too, so it is made rare where they are many."""
        return max(super()._next_size(), len(self._bodies.records) // BODIES_PER_JOINT_SLOT)

    def record(self, identity: JointIdentity) -> Records:
        """A copy, of one row."""
        if identity not in self.identities:
            raise ClosedError(
                "this joint was removed, perhaps with one of its bodies, or its world was closed"
            )
        return self.records[identity.slot : identity.slot + 1].copy()

    def add(self, kind: str, a: End, b: End, options: Mapping[str, Any], frame: int) -> JointIdentity:
        record = new_record(as_choice("kind", kind, KINDS), a, b, options)
        record["made_at"] = frame
        identity = JointIdentity((), self.find_room(1).start)
        run_whole(lambda: self._enter(identity, record, frame))
        return identity

    def prepare(self, records: Records, frame: int) -> tuple[list[JointIdentity], Callable[[], None]]:
        """Many new joints, between bodies that are new too, and the call that enters them."""
        records["made_at"], slots = frame, self.find_room(len(records))
        identities = [JointIdentity((), slot) for slot in range(slots.start, slots.stop)]

        def enter() -> None:
            self._by_slot.update((each.slot, each) for each in identities)
            self.put(slots, records)
            self.identities.update(dict.fromkeys(identities))

        return identities, enter

    def set(self, identity: JointIdentity, name: str, value: object, frame: int) -> None:
        record = self.record(identity)
        before = record.tobytes()
        write_setting(record[0], name, value)
        if record.tobytes() != before:
            run_whole(lambda: self._enter(identity, record, frame))

    def _enter(self, identity: JointIdentity, record: Records, frame: int) -> None:
        self._by_slot[identity.slot] = identity
        self.put(slice(identity.slot, identity.slot + 1), record)
        self.identities[identity] = None
        self._wake_ends(record, frame)

    def remove(self, identity: JointIdentity, frame: int) -> None:
        def commit() -> None:
            self.free(slice(identity.slot, identity.slot + 1))
            self.identities.pop(identity, None)

        self._wake_ends(self.record(identity), frame)
        run_whole(commit)

    def _wake_ends(self, record: Records, frame: int) -> None:
        for slot in (record["a"].item(), record["b"].item()):
            if slot != WORLD_SLOT:
                self._bodies.disturb(slice(slot, slot + 1), frame)

    def on(self, slots: slice) -> list[JointIdentity]:
        if not self.identities:
            return []
        a, b = self.columns["a"], self.columns["b"]
        is_held = (a >= slots.start) & (a < slots.stop) | (b >= slots.start) & (b < slots.stop)
        return [self._by_slot[slot] for slot in np.flatnonzero(is_held & self.of_users()).tolist()]

    def at(self, slots: Array) -> list[JointIdentity]:
        return [self._by_slot[slot] for slot in slots.tolist()]

    def of_users(self) -> Array:
        """The others are ropes' tethers, which have no identities."""
        return np.asarray(self.taken & (self.columns["tether"]["compliance"] == 0))

    def holding(self) -> Array:
        return np.asarray(self.taken & (self.columns["broken"] == 0))

    def unpaired(self) -> Array:
        """The keys of the pairs of bodies that they keep from colliding."""
        are_apart = self.holding() & (self.columns["collide"] == 0)
        return pair_keys(self.columns["a"][are_apart], self.columns["b"][are_apart])

    def note_broken(self, slots: Array, frame: int) -> None:
        for slot in slots.tolist():
            if self.taken[slot] and self.columns["made_at"][slot] < frame:
                self.touch(slice(slot, slot + 1))
                self.columns["broken"][slot] = 1
                self._wake_ends(self.records[slot : slot + 1], frame)

    def shifted_anchors(self, slots: slice, shifts: Array) -> dict[tuple[str, int], Array]:
        """By field and slot: as they must be to stay put, once those bodies' centres of mass have moved."""
        anchors = {}
        for end in "ab" if shifts.any() else "":
            rows = self.columns[end] - slots.start
            for slot in np.flatnonzero(self.of_users() & (rows >= 0) & (rows < len(shifts))).tolist():
                anchors[f"anchor_{end}", slot] = self.columns[f"anchor_{end}"][slot] - shifts[rows[slot]]
        return anchors

    def place_anchors(self, anchors: Mapping[tuple[str, int], Array]) -> None:
        for (name, slot), anchor in anchors.items():
            self.touch(slice(slot, slot + 1))
            self.columns[name][slot] = anchor

    def refill(self, identities: Sequence[JointIdentity], state: Records, frame: int) -> None:
        self.restore(state, state["kind"] != JointKind.NO_JOINT, frame)
        self.identities, self._by_slot = dict.fromkeys(identities), {each.slot: each for each in identities}

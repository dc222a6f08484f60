"""Edits of what holds deformable items, and what they do when that is removed or teleported."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Mask, Records
from treadle.base.limits import (
    MAX_BODIES,
    MAX_LENGTH,
)
from treadle.core.attribute import Shape
from treadle.core.coupling import Poses
from treadle.core.simulation import Site
from treadle.deformable.attachments import PINS, UNUSED, as_points, holding, mask_of, without
from treadle.deformable.carrying import move_between, move_to_holder, only_holders, runs_of
from treadle.deformable.contents import DeformableContents, as_vectors
from treadle.deformable.group import Group
from treadle.deformable.layout import HolderKind
from treadle.deformable.model import DeformableIdentity
from treadle.tasks.interrupts import run_whole

EVERY_SLOT = slice(0, MAX_BODIES)


class DeformableHolds(DeformableContents):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        site.coupling.listeners.append(self._lose_colliders)

    def get(self, identity: DeformableIdentity, name: str, rows: slice) -> Any:
        group = self.group(identity)
        if name == "pinned":
            return read_only(mask_of(group.attachments.table[rows], group.model.point_count))
        if name == "pin_targets":
            table = self._even_pins(group, rows)
            places = np.take_along_axis(self.get(identity, "positions", rows), table["point"][..., None], 1)
            return read_only(
                np.where(table["kind"][..., None] == HolderKind.ON_TARGET, table["place"], places)
            )
        return super().get(identity, name, rows)

    def set(self, identity: DeformableIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        group = self.group(identity)
        if name == "pinned":
            held = as_points(name, value, shape, group.model.point_count)
            self.hold(identity, rows, holding(group.attachments.table[rows], held))
        elif name == "pin_targets":
            self._aim_pins(group, value, rows, shape)
        else:
            super().set(identity, name, value, rows, shape)

    def reset(self, identity: DeformableIdentity, rows: slice) -> None:
        """One that hangs from one body alone is put where that body has taken it."""
        group, arrays = self.group(identity), identity.at_rest(rows)
        table = group.attachments.table[rows]
        holders = only_holders(table)
        if (is_held := (holders >= 0) & (holders < self._coupling.slots)).any():
            positions = arrays["positions"].copy()
            rest = positions[is_held]
            positions[is_held] = move_to_holder(
                table[is_held, 0], rest, self._poses_of(holders[is_held])
            ).placed(rest)
            arrays |= {"positions": positions, **self._extras_at(group, rows, positions)}
        self.place(identity, rows, arrays)

    def hold(
        self, identity: DeformableIdentity, rows: slice, table: Records, has_new_points: bool = True
    ) -> None:
        """Gives those items new attachments."""
        group = self.group(identity)

        def commit() -> None:
            self._unstaged[group] = self._attached[group] = None
            group.attachments.put(rows, table, has_new_points)
            if (
                group.attachments.may_be_on(EVERY_SLOT)
                and self._follow_teleport not in self._coupling.followers
            ):
                self._coupling.followers.append(self._follow_teleport)
            self.wake(identity, rows)
            self._is_stale |= has_new_points and "pinned" in self.replanning

        run_whole(commit)

    def attach(
        self,
        identity: DeformableIdentity,
        rows: slice,
        points: Mask,
        grasp: Callable[[Array], Mapping[str, object]],
    ) -> None:
        """`grasp` gives the fields of attachments for the places of the `points`."""
        table = self.group(identity).attachments.table[rows]
        fields = grasp(self.get(identity, "positions", rows)[points])
        self.hold(identity, rows, holding(table, mask_of(table, points.shape[1]) | points, points, fields))

    def detach(self, identity: DeformableIdentity, rows: slice, points: Mask | None) -> None:
        table = self.group(identity).attachments.table[rows]
        if points is None:
            self.hold(identity, rows, without(table, ~np.isin(table["kind"], PINS)))
        else:
            self.hold(identity, rows, holding(table, mask_of(table, points.shape[1]) & ~points))

    def _even_pins(self, group: Group, rows: slice) -> Records:
        table = group.attachments.table[rows]
        counts = np.count_nonzero(table["point"] != UNUSED, axis=1)
        if counts.min() != counts.max():
            raise ValueError(
                f"these {self.attributes.items_name} differ in their number of pins: use pin_targets of each"
            )
        return table[:, : counts[0]]

    def _aim_pins(self, group: Group, value: object, rows: slice, shape: Shape) -> None:
        table = (group.attachments.table[rows] if value is None else self._even_pins(group, rows)).copy()
        is_pin = table["kind"] <= HolderKind.ON_TARGET
        if value is not None:
            np.copyto(
                table["place"],
                as_vectors("pin_targets", value, shape, table.shape[1], MAX_LENGTH),
                where=is_pin[..., None],
            )
        table["kind"][is_pin] = HolderKind.IN_PLACE if value is None else HolderKind.ON_TARGET
        self.hold(group.identity, rows, table, has_new_points=False)

    def _poses_of(self, slots: Array) -> Poses:
        assert self._coupling.locate is not None
        first = int(slots.min())
        positions, rotations = self._coupling.locate(slice(first, int(slots.max()) + 1))
        return positions[slots - first], rotations[slots - first]

    def _follow_teleport(self, slots: slice, before: Poses) -> None:
        for group in [each for each in self._attached if each.attachments.may_be_on(slots)]:
            holders, identity = only_holders(group.attachments.table), group.identity
            for run in runs_of((holders >= slots.start) & (holders < slots.stop)):
                places = holders[run] - slots.start
                move = move_between((before[0][places], before[1][places]), self._poses_of(holders[run]))
                for part in runs_of(move.is_jump(group.size)):
                    rows, own = slice(run.start + part.start, run.start + part.stop), move.of(part)
                    positions = own.placed(self.get(identity, "positions", rows))
                    velocities = own.turned(self.get(identity, "velocities", rows))
                    self.set(identity, "positions", positions, rows, (len(positions),))
                    self.place(identity, rows, {"velocities": velocities})

    def _lose_colliders(self, slots: range, are_removed: bool, balls: Array | None) -> None:
        """An item may be asleep on one, or hang from one."""
        if self.groups and balls is not None and not self._vacated.add(balls, self.upcoming):
            self.note_environment()
        for group in [each for each in self._attached if are_removed and each.attachments.may_be_on(slots)]:
            table = group.attachments.table
            holders = table["holder"]
            lost = (table["kind"] == HolderKind.ON_BODY) & (holders >= slots.start) & (holders < slots.stop)
            if lost.any():
                self.hold(group.identity, slice(0, group.count), without(table, lost))

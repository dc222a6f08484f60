"""A deformable solver among the others: it touches their items, is tied to them, and follows their bones."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from treadle.base.hints import Array, Mask, Records
from treadle.base.rotations import inverse, rotate
from treadle.core.assets import Asset
from treadle.core.coupling import Posing
from treadle.core.meeting import Guest
from treadle.core.pieces import Offer, PieceGroup, riders_at
from treadle.core.simulation import Identity, Site
from treadle.deformable.attachments import UNUSED, indices_of
from treadle.deformable.carrying import move_to_holder, runs_of
from treadle.deformable.group import Group
from treadle.deformable.holders import Holders, as_on_bodies
from treadle.deformable.holds import DeformableHolds
from treadle.deformable.layout import CARRY_LAUNCH, DEFORMABLE_FRAME, SURVEY_BLOCK, HolderKind
from treadle.deformable.model import DeformableIdentity
from treadle.deformable.survey import SURVEY_STAGE, room_for
from treadle.device.interface import Device, Program, Team
from treadle.tasks.interrupts import run_whole


class DeformableGuest(DeformableHolds):
    """One that `meets_others` has a `_piece_mesh`, and `publish_`, `take_` and `carry_` kernels."""

    meets_others: ClassVar[bool] = False
    meets_itself: ClassVar[bool] = False  # whether its items touch each other

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._posing: Posing | None = None
        self._first_bones: dict[tuple[Identity, int], int] = {}  # each character's, as slots
        # Last, since other solvers tell it of removals even if Ctrl-C leaves this half made.
        self._guest = Guest(self.name, site, self._queue, self._advance, self._lose)

    def _advance(self) -> bytes:
        """Enqueues the frame, and returns its input."""
        raise NotImplementedError

    def _piece_mesh(self, model: Any, device: Device) -> Asset:
        raise NotImplementedError

    def _riders_at(self, model: Any, points: Array) -> Records:
        return riders_at(points)

    def remove(self, identity: DeformableIdentity) -> None:
        self.group(identity)
        try:
            self._drop(identity)
        finally:
            if identity not in self.groups:
                run_whole(lambda: self._guest.announce(identity))
                run_whole(lambda: self._lose(identity, wakes=self.meets_itself))

    def _drop(self, identity: DeformableIdentity) -> None:
        """Without telling the other solvers, which a restore may have put right already."""
        super().remove(identity)

    def _lose(self, identity: object, wakes: bool = True) -> None:
        if wakes:
            self.note_environment()
        self._is_stale |= self._posing is not None  # it may read a garment that has gone
        for group in [each for each in self.groups.values() if identity in each.holders.identities]:
            holders, table = group.holders.without(identity, group.attachments.table)
            self._rehang(group, holders, partial(self.hold, group.identity, slice(0, group.count), table))

    def _rehang(self, group: Group, holders: Holders, change: Any) -> None:
        """Gives it new `holders`, together with a `change` to its attachments."""

        def commit() -> None:
            change()
            self._is_stale |= holders is not group.holders or bool(holders.identities)
            group.holders = holders

        if len(group.holders.ties) > len(holders.ties):  # what hung from it may be asleep
            self._guest.announce()
            self.note_environment()
        run_whole(commit)

    def attach(self, identity: DeformableIdentity, rows: slice, points: Mask, grasp: Any) -> None:
        group = self.group(identity)
        self._rehang(
            group, group.holders.untied(rows, points), partial(super().attach, identity, rows, points, grasp)
        )

    def detach(self, identity: DeformableIdentity, rows: slice, points: Mask | None) -> None:
        group = self.group(identity)
        self._rehang(
            group, group.holders.untied(rows, points), partial(super().detach, identity, rows, points)
        )

    def tie(
        self, identity: DeformableIdentity, rows: slice, points: Mask, to: tuple[Identity, int, Array]
    ) -> None:
        """`to` is the holder's identity and member, and a vertex for each point."""
        group = self.group(identity)
        self._rehang(
            group, group.holders.tied(rows, points, *to), partial(super().detach, identity, rows, points)
        )

    def ties_with(self, identity: object) -> list[tuple[Group, Identity]]:
        """Each group that is tied to it, or that is it, with what that is tied to."""
        return [
            (group, holder)
            for group in self.groups.values()
            for holder in group.holders.identities
            if identity in (group.identity, holder)
        ]

    def join_on_bodies(self, group: Group, holder: Group) -> bool:
        """Attaches points to the bodies that hold what they are tied to. Returns whether there were any."""
        ties, table = group.holders.ties_to(holder.identity), holder.attachments.table
        places = indices_of(table, holder.model.point_count)[ties["holder_member"], ties["vertex"]]
        ties = ties[places >= 0]
        held = table[ties["holder_member"], places[places >= 0]]
        ties, held = (each[held["kind"] == HolderKind.ON_BODY] for each in (ties, held))
        if not len(ties):
            return False
        points = np.zeros((group.count, group.model.point_count), bool)
        points[ties["member"], ties["point"]] = True
        held = held[np.lexsort((ties["point"], ties["member"]))]
        fields = {name: held[name] for name in ("kind", "holder", "place", "collides")}
        fields["rotation"] = inverse(self._poses_of(held["holder"])[1].astype(float))
        self.attach(group.identity, slice(0, group.count), points, lambda _: fields)
        return True

    def attach_to_bone(
        self, identity: DeformableIdentity, rows: slice, points: Mask, bone: tuple[Identity, int, int]
    ) -> None:
        """`bone` is a character's identity and member, and its number."""
        assert self._coupling.skeletons is not None
        group, (character, member, number) = self.group(identity), bone
        pivot, rotation = self._coupling.skeletons.bone_pose(*bone)
        holders, place = group.holders.untied(rows, points).including(character)

        def grasp(places: Array) -> dict[str, object]:
            return {
                "kind": HolderKind.ON_BONE,
                "holder": place,
                "part": member * len(character.bone_names) + number,
                "place": rotate(inverse(rotation), places.astype(float) - pivot),
                "rotation": inverse(rotation),
            }

        self._rehang(group, holders, partial(self.attach, identity, rows, points, grasp))

    def reset(self, identity: DeformableIdentity, rows: slice) -> None:
        """One that hangs from bones alone is put where the first has taken it."""
        super().reset(identity, rows)
        group = self.group(identity)
        table, skeletons = group.attachments.table[rows], self._coupling.skeletons
        is_on_bone = table["kind"] == HolderKind.ON_BONE
        for run in runs_of(is_on_bone.any(axis=1) & (is_on_bone | (table["point"] == UNUSED)).all(axis=1)):
            assert skeletons is not None
            own, first = slice(rows.start + run.start, rows.start + run.stop), table[run, 0]
            bones, which = group.holders.bones_in(first)
            pivots, rotations = map(
                np.array, zip(*(skeletons.bone_pose(*each) for each in bones), strict=True)
            )
            rest = identity.at_rest(own)["positions"]
            positions = move_to_holder(first, rest, (pivots[which], rotations[which])).placed(rest)
            self.place(identity, own, {"positions": positions, **self._extras_at(group, own, positions)})

    def _plan_bones(self) -> None:
        """Bones' slots follow the bodies', so the attachments to them are staged again."""
        hung = [group for group in self._attached if group.holders.identities]
        bones = (bone for group in hung for bone in group.holders.bones_in(group.attachments.table)[0])
        characters = list(dict.fromkeys((character, member) for character, member, _ in bones))
        self._posing = None
        if characters:
            assert self._coupling.skeletons is not None
            self._posing = self._coupling.skeletons.pose_limbs(characters, room_for(self._coupling.slots))
            self._first_bones = dict(zip(characters, self._posing.first_slots, strict=True))
            for group in hung:
                group.attachments.outdate()
                self._unstaged[group] = None

    def _staged_table(self, group: Group) -> Records:
        table = group.attachments.table
        bones, which = group.holders.bones_in(table) if group.holders.identities else ((), None)
        if not bones:
            return table
        slots = np.array([self._first_bones[character, member] + bone for character, member, bone in bones])
        return as_on_bodies(table, slots[which])

    def _carrying(self) -> list[Program]:
        """What takes items along with bones that jump, if any hang from bones."""
        if self._posing is None:
            return []
        count, first = len(self.table.records), self._posing.first_slots[0]
        launch = np.array((self.table.address, self._posing.jumps, count, first), CARRY_LAUNCH)
        team = Team.covering(count, SURVEY_BLOCK) if self._kernels.backend == "gpu" else Team()
        with self._kernels.record(self._queue) as program:
            program.stage = SURVEY_STAGE
            program.launch(f"carry_{self.name}", team, launch, DEFORMABLE_FRAME)
        return [program]

    def _plan_meeting(self) -> None:
        groups = list(self.groups.values())
        is_tied = any(len(group.holders.ties) for group in groups)
        offer = partial(self._offer, groups, [group.holders for group in groups], self.table.address)
        self._guest.plan(offer, is_tied or (self.meets_itself and self._totals[0] > 1))

    def _offer(self, groups: Sequence[Group], holders: Sequence[Holders], address: int) -> Offer:
        pieces = [
            PieceGroup(
                group.identity,
                self._site.assets.once(PieceGroup, partial(self._piece_mesh, group.model), group.model),
                address + np.arange(group.slots.start, group.slots.stop) * self.record.itemsize,
                partial(self._riders_at, group.model),
            )
            for group in groups
        ]
        ties = [ends for group, own in zip(groups, holders, strict=True) for ends in own.ends(group.identity)]
        return Offer(self.name, self._kernels, DEFORMABLE_FRAME, pieces, ties)

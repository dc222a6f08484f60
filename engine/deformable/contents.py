"""A deformable solver's items, and the user's edits of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Records
from treadle.base.limits import (
    MAX_LENGTH,
    MAX_SPEED,
    MAX_SUBSTEPS,
    MAX_WORLD_DEFORMABLES,
    MAX_WORLD_PARTICLES,
)
from treadle.core.attribute import Attributes, Shape
from treadle.core.simulation import Simulation, Site
from treadle.core.table import Table
from treadle.core.vacated import Vacated
from treadle.deformable.attributes import COMMON, NO_WORLD_ATTRIBUTES
from treadle.deformable.deriving import Deriving
from treadle.deformable.group import DeformableState, Group
from treadle.deformable.model import DeformableIdentity
from treadle.deformable.motion import Placement, side_with
from treadle.device.inputs import as_floats
from treadle.tasks.interrupts import run_whole

TABLE_STEP = 16


class DeformableContents(Simulation[DeformableState, Group]):
    attributes: ClassVar[Attributes]
    record: ClassVar[np.dtype[np.void]]  # the solver's struct, which starts with its `item`
    radius_setting: ClassVar[str] = ""  # the one that says how far an item reaches beyond its points
    replanning: ClassVar[frozenset[str]] = frozenset()  # the attributes that `_record` looks at
    world_attributes = NO_WORLD_ATTRIBUTES

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._kernels = self._device.load_kernels(self.name)
        self.table = Table(self.record, (), TABLE_STEP)
        self._deriving, self._vacated = Deriving(self._device, self._kernels), Vacated(self._device)
        self._unstaged: dict[Group, None] = {}  # those whose attachments have changed
        self._attached: dict[Group, None] = {}  # those that have had any
        self._placed: dict[Group, None] = {}  # those that keep placements
        self._totals = 0, 0  # of items and points
        self._disturbed_at, self._is_stale = -1, True

    @property
    def upcoming(self) -> int:
        """The frame that an edit is for."""
        return self.frames + self.running

    def _check(self, identity: DeformableIdentity, values: Mapping[str, Array]) -> None:
        """Raises ValueError for settings that do not go together. `values` has a row for each item."""
        most = MAX_SUBSTEPS / self._site.max_dt
        if values["frequency"].max() > most:
            replace(self.attributes.settings["frequency"], high=most).checked(values["frequency"].max())

    def _fill(self, group: Group, rows: slice, records: Records) -> None:
        """After any change to those items' settings: works out the other fields of their `records`."""

    def _extras_at(self, group: Group, rows: slice, positions: Array) -> Mapping[str, Array]:
        """The extras that change when the user puts those items' points elsewhere."""
        return {}

    def add(self, identity: DeformableIdentity, values: Mapping[str, object]) -> None:
        """`values` are the user's keywords. Those that are no `Setting` are set afterwards, in order."""
        attributes, every = self.attributes, slice(0, identity.count)
        attributes.check_keywords(values)
        settings = attributes.defaults((identity.count,))
        for name in settings:
            if name in values:
                settings[name][...] = attributes.checked(name, values[name], identity.shape)
        self._check(identity, settings)
        totals = self._totals_with(identity, 1)
        for what, total, limit in zip(
            (attributes.items_name, "points"),
            totals,
            (MAX_WORLD_DEFORMABLES, MAX_WORLD_PARTICLES),
            strict=True,
        ):
            if total > limit:
                raise ValueError(f"a world may have at most {limit:,} {what}; this would make {total:,}")
        group = self._create_group(identity, settings, side_with(identity, None, []))
        try:
            self._insert(group)
            for name in attributes:
                if name in values and name not in settings:
                    self.set(identity, name, values[name], every, identity.shape)
        except BaseException:
            if identity in self.groups:
                self.remove(identity)
            raise

    def _totals_with(self, identity: DeformableIdentity, sign: int) -> tuple[int, int]:
        count = sign * identity.count
        return self._totals[0] + count, self._totals[1] + count * identity.model.point_count

    def _create_group(self, identity: DeformableIdentity, values: Mapping[str, Array], side: Array) -> Group:
        group = Group(self._site.assets, identity, self._create_outputs(identity.output_layout()), values)
        group.motion.restore(side)
        return group

    def _insert(self, group: Group) -> None:
        totals, records = self._totals_with(group.identity, 1), self.table.blank(group.count)
        group.take_slots(self.table.find_room(group.count))
        group.describe(records["item"])
        records["item"]["woken_at"] = self.upcoming
        self._write_settings(group, slice(0, group.count), records)

        def commit() -> None:
            self.table.put(group.slots, records)
            self.groups[group.identity], self._totals, self._is_stale = group, totals, True
            self._coupling.has_sleepers = True
            self._checkpoints.forget_plan()

        run_whole(commit)

    def _write_settings(self, group: Group, rows: slice, records: Records, names: Any = None) -> None:
        for name in names or group.values:
            if name in COMMON:
                records["item"][name] = group.values[name][rows]
            elif not self.attributes.settings[name].field:
                records[name] = group.values[name][rows]
        if self.radius_setting:
            records["item"]["radius"] = group.values[self.radius_setting][rows]
        self._fill(group, rows, records)

    def remove(self, identity: DeformableIdentity) -> None:
        group, totals = self.group(identity), self._totals_with(identity, -1)

        def commit() -> None:
            self.table.free(group.slots)
            self._totals, self._is_stale = totals, True
            for listing in (self._unstaged, self._attached, self._placed):
                listing.pop(group, None)
            self.groups.pop(identity, None)
            self._removed.append(group)
            self._checkpoints.forget_plan()
            group.motion.outputs.forget()

        run_whole(commit)
        group.motion.outputs.release_exports()
        if not self.running:
            self._free_removed()

    def get(self, identity: DeformableIdentity, name: str, rows: slice) -> Any:
        """Also gives "status", and a model's extras and derived arrays, by their names."""
        group = self.group(identity)
        if name in group.values:
            return read_only(group.values[name][rows])
        if name in group.motion.outputs.layout.types:
            return read_only(group.motion.read(name, self.frames, rows))
        if name not in ("bounds", "asleep", "failed"):
            return self._deriving.read(group, name, self.frames, rows)
        status = group.motion.read("status", self.frames, rows)
        return read_only(
            np.stack([status["low"], status["high"]], 1) if name == "bounds" else status[name] != 0
        )

    def export(self, identity: DeformableIdentity, name: str, rows: slice, shape: Shape) -> Any:
        return self._deriving.export(self.group(identity), name, self.frames, rows, shape)

    def set(self, identity: DeformableIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        """A solver sets any further attributes of its own, with `change` and `place`."""
        group = self.group(identity)
        points = group.model.point_count
        if name in group.values:
            self.change(identity, rows, {name: self.attributes.checked(name, value, shape)})
        elif name == "positions":
            positions = as_vectors(name, value, shape, points, MAX_LENGTH)
            if (failed := self.get(identity, "failed", rows)).any():
                for member in rows.start + np.flatnonzero(failed):
                    self.reset(identity, slice(int(member), int(member) + 1))
            self.place(identity, rows, {name: positions, **self._extras_at(group, rows, positions)})
        else:
            self.place(
                identity, rows, {name: as_vectors(name, value, shape, points, MAX_SPEED, takes_one=True)}
            )

    def change(self, identity: DeformableIdentity, rows: slice, settings: Mapping[str, Array]) -> None:
        """Gives those items settings that are each within their range."""
        group = self.group(identity)
        values = {**group.values, **{name: group.values[name].copy() for name in settings}}
        for name, value in settings.items():
            values[name][rows] = value
        self._check(identity, values)

        def commit() -> None:
            group.values = values
            self.wake(identity, rows)
            self._write_settings(group, rows, self.table.records[group.slots_of(rows)], settings)
            self._is_stale |= not self.replanning.isdisjoint(settings)

        run_whole(commit)

    def wake(self, identity: DeformableIdentity, rows: slice) -> None:
        slots = self.group(identity).slots_of(rows)
        self.table.touch(slots)
        self.table.columns["item"]["woken_at"][slots] = self.upcoming

    def reset(self, identity: DeformableIdentity, rows: slice) -> None:
        self.place(identity, rows, identity.at_rest(rows))

    def place(self, identity: DeformableIdentity, rows: slice, arrays: Mapping[str, Array]) -> None:
        """Gives those items new positions, velocities or extras, which have been checked."""
        group = self.group(identity)
        kinds, count = group.motion.outputs.layout.types, rows.stop - rows.start
        own = {name: np.empty(count, kinds[name]) for name in arrays}
        for name, array in own.items():
            array[...] = arrays[name]
        waiting = [*group.motion.waiting, Placement(rows, own)]

        def commit() -> None:
            group.motion.waiting, self._placed[group] = waiting, None

        run_whole(commit)
        if not self.running:
            self._land(group)

    def _land(self, group: Group) -> None:
        if group.motion.waiting and self._exports.arrays:  # it lands in what was exported
            self._exports.settle()
            self._queue.finish()
        run_whole(lambda: group.motion.land(self.frames))

    def get_shared(self, name: str) -> Any:
        raise KeyError(name)

    def set_shared(self, name: str, value: object) -> None:
        raise KeyError(name)

    def note_environment(self) -> None:
        self._disturbed_at = self.upcoming


def as_vectors(
    name: str, value: object, shape: Shape, count: int, limit: float, takes_one: bool = False
) -> Array:
    """`count` for each item, with a leading axis. A batch also takes one item's for all."""
    array = as_floats(name, value, -limit, limit)
    if array.shape not in ((count, 3), (*shape, count, 3), *[(3,)] * (takes_one or count == 1)):
        each = f" or {(*shape, count, 3)}" if shape else ""
        raise ValueError(f"{name} must have the shape {(count, 3)}{each}, not {array.shape}")
    return np.broadcast_to(array.astype(np.float32), (shape[0] if shape else 1, count, 3))

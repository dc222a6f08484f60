"""A world's controllers, or its vehicles, as the user has set them. Each drives one body."""

from collections.abc import Callable, Mapping

import numpy as np

from treadle.base.checks import read_only
from treadle.base.errors import ClosedError
from treadle.base.hints import Array, Records
from treadle.core.attribute import Attributes, Shape
from treadle.core.table import Table
from treadle.rigid.body_table import BodyTable
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.state import BodyIdentity, DriverIdentity, Drivers
from treadle.tasks.interrupts import run_whole


class DriverTable(Table):
    """`name` is the field of a body's record that leads back here. `frame` is the one a change is for."""

    def __init__(
        self, name: str, dtype: np.dtype[np.void], attributes: Attributes, bodies: BodyTable
    ) -> None:
        super().__init__(dtype, tuple(each for each in dtype.names or () if each.endswith("_at")), 1)
        self.name, self._attributes, self._bodies = name, attributes, bodies
        self.identities: dict[DriverIdentity, None] = {}

    def slots_of(self, identity: DriverIdentity, rows: slice) -> slice:
        if identity not in self.identities:
            raise ClosedError(f"this {self.name} was removed, perhaps with its body, or its world was closed")
        return slice(identity.first + rows.start, identity.first + rows.stop)

    def body_slots(self, slots: slice) -> slice:
        first = int(self.columns["body"][slots.start])
        return slice(first, first + slots.stop - slots.start)

    def new_records(self, leading: Shape, given: Mapping[str, object]) -> Records:
        self._attributes.check_keywords(given, tuple(self._attributes.settings))
        records = self.blank(leading[0] if leading else 1)
        for name, setting in self._attributes.settings.items():
            records[name] = self._attributes.checked(name, given.get(name, setting.default), leading)
        return records

    def prepare(
        self, records: Records, leading: Shape, bodies: BodyIdentity, first_row: int, frame: int
    ) -> tuple[DriverIdentity, Callable[[], None]]:
        """New ones for those bodies, and the call that enters them."""
        identity = DriverIdentity(leading, self.find_room(len(records)).start, bodies, first_row)
        records["body"] = bodies.first + first_row + np.arange(len(records))

        def enter() -> None:
            self.put(identity.slots, records)
            self.identities[identity] = None
            self._lead_back(identity, 1 + np.arange(identity.first, identity.slots.stop), frame)

        return identity, enter

    def _lead_back(self, identity: DriverIdentity, numbers: Array | int, frame: int) -> None:
        first = identity.bodies.first + identity.first_row
        self._bodies.disturb(slots := slice(first, first + identity.count), frame)
        self._bodies.columns[self.name][slots] = numbers

    def remove(self, identity: DriverIdentity, frame: int) -> None:
        self._lead_back(identity, 0, frame)
        self.free(identity.slots)
        self.identities.pop(identity, None)

    def on(self, bodies: BodyIdentity) -> list[DriverIdentity]:
        if not self.identities or not self._bodies.columns[self.name][bodies.slots].any():
            return []
        return [each for each in self.identities if each.bodies is bodies]

    def get(self, name: str, slots: slice) -> Array:
        return read_only(self.columns[name][slots].copy())

    def set(self, name: str, value: object, slots: slice, leading: Shape, frame: int) -> None:
        """A setting that already has its value wakes no body."""
        values = self._attributes.checked(name, value, leading).astype(np.float32)

        def commit() -> None:
            self.touch(slots)
            self.columns[name][slots] = values
            self._bodies.disturb(self.body_slots(slots), frame)

        if (self.columns[name][slots] != values).any():
            run_whole(commit)

    def order(self, stamp: str, values: Mapping[str, object], slots: slice, frame: int) -> None:
        """For that frame alone. The stamp comes last, so that after an interrupt nothing stale is due."""
        self.touch(slots)
        for name, value in values.items():
            self.columns[name][slots] = value
        self.columns[stamp][slots] = frame

    def captured(self, frame: int) -> Drivers:
        return Drivers(list(self.identities), self.state(frame))

    def refill(self, state: Drivers, frame: int) -> None:
        self.restore(state.records, state.records["body"] != 0, frame)
        self.identities = dict.fromkeys(state.identities)


def without_lost_grounds(motion: Mapping[str, Array], slots: int) -> dict[str, Array]:
    """Motion from a file or a checkpoint may name bodies beyond the `slots` that there are now."""
    kept, columns = dict(motion), []
    if "controllers" in motion:
        kept["controllers"] = controllers = motion["controllers"].copy()
        columns += [controllers["ground_slot"], controllers["pushed"]]
    if "vehicles" in motion:
        kept["vehicles"] = vehicles = motion["vehicles"].copy()
        columns.append(vehicles["wheels"]["ground_slot"])
    for column in columns:
        column[(column < 0) | (column >= slots)] = WORLD_SLOT
    return kept

"""Events, as users get them."""

from typing import NamedTuple

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Records
from treadle.rigid.host_layout import BEGAN_EVENT, ENDED_EVENT
from treadle.rigid.layout import CONTACT_EVENT, EventKind
from treadle.rigid.native import NATIVE, address_of

BEGAN, ENDED = np.dtype(BEGAN_EVENT.descr), np.dtype(ENDED_EVENT.descr)  # without the flag for alignment

SENSED = np.dtype([("sensor", np.int32), ("body", np.int32)])


class ContactEvents(NamedTuple):
    """Pairs of bodies, by id. `normal` points from `b` to `a`, and `impulse` is along it, in N·s."""

    began: Records
    """With the fields `a`, `b`, `point`, `normal` and `impulse`."""
    ended: Records
    """With the same fields, except `point`."""


class SensorEvents(NamedTuple):
    """Each has the ids `sensor` and `body` as fields. What passed right through is in the first two."""

    began: Records
    """Those that entered in the last frame."""
    ended: Records
    """Those that left, or were removed or disabled."""
    inside: Records
    """All that are in a sensor now."""


def sensor_events_in(events: Records) -> SensorEvents:
    keys = events["a"].astype(np.int64) << 32 | events["b"]

    def of(*kinds: EventKind) -> set[int]:
        return set(keys[np.isin(events["kind"], kinds)].tolist())

    def listed(pairs: set[int]) -> Records:
        array = np.zeros(len(pairs), SENSED)
        array["sensor"], array["body"] = np.divmod(np.array(sorted(pairs), np.int64), 1 << 32)
        return read_only(array)

    before, after = (of(kind, EventKind.STAYS_INSIDE) for kind in (EventKind.WAS_INSIDE, EventKind.IS_INSIDE))
    seen = before | after | of(EventKind.CROSSED)
    return SensorEvents(listed(seen - before), listed(seen - after), listed(after))


def after_a_pause(events: Records) -> Records:
    """Nothing happens in one, but what was in a sensor still is."""
    kept = events[np.isin(events["kind"], (EventKind.IS_INSIDE, EventKind.STAYS_INSIDE))]
    kept["kind"] = EventKind.STAYS_INSIDE
    return kept


def sort_events(events: bytearray, count: int) -> ContactEvents:
    """Of the first `count`, those of contacts, in an order that does not depend on the device's threads."""
    assert len(events) >= count * CONTACT_EVENT.itemsize
    ordered = bytearray(count * BEGAN.itemsize)
    ended, began = divmod(NATIVE["sort_events"](address_of(events), count, address_of(ordered)), 1 << 32)
    data = bytes(ordered)
    return ContactEvents(
        np.ndarray(began, BEGAN, data), np.ndarray(ended, ENDED, data, began * BEGAN.itemsize)
    )


NO_EVENTS = ContactEvents(read_only(np.zeros(0, BEGAN)), read_only(np.zeros(0, ENDED)))
NO_SENSOR_EVENTS = SensorEvents(*[read_only(np.zeros(0, SENSED))] * 3)

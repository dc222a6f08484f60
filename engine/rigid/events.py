"""Contact events, as users get them."""

from typing import NamedTuple

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Records
from treadle.rigid.host_layout import BEGAN_EVENT, ENDED_EVENT
from treadle.rigid.layout import CONTACT_EVENT
from treadle.rigid.native import NATIVE, address_of

BEGAN, ENDED = np.dtype(BEGAN_EVENT.descr), np.dtype(ENDED_EVENT.descr)  # without the flag for alignment


class ContactEvents(NamedTuple):
    """Pairs of bodies, by id. `normal` points from `b` to `a`, and `impulse` is along it, in N·s."""

    began: Records
    """With the fields `a`, `b`, `point`, `normal` and `impulse`."""
    ended: Records
    """With the same fields, except `point`."""


def sort_events(events: bytearray, count: int) -> ContactEvents:
    """The first `count`, into an order that does not depend on the device's threads."""
    assert len(events) >= count * CONTACT_EVENT.itemsize
    ordered = bytearray(count * BEGAN.itemsize)
    began = NATIVE["sort_events"](address_of(events), count, address_of(ordered))
    data = bytes(ordered)
    return ContactEvents(
        np.ndarray(began, BEGAN, data), np.ndarray(count - began, ENDED, data, began * BEGAN.itemsize)
    )


NO_EVENTS = ContactEvents(read_only(np.zeros(0, BEGAN)), read_only(np.zeros(0, ENDED)))

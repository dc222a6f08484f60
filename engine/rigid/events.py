"""Contact events, as users get them."""

from typing import NamedTuple

import numpy as np

from treadle.base.hints import Records
from treadle.base.structs import only_fields
from treadle.rigid.layout import CONTACT_EVENT


class ContactEvents(NamedTuple):
    """Pairs of bodies, by id. `normal` points from `b` to `a`, and `impulse` is along it, in N·s."""

    began: Records
    """With the fields `a`, `b`, `point`, `normal` and `impulse`."""
    ended: Records
    """With the same fields, except `point`."""


def sort_events(events: Records) -> ContactEvents:
    """Into an order that does not depend on the device's threads."""
    events = events[np.lexsort((events["b"], events["a"], events["step"]))]
    began = events["began"] != 0
    return ContactEvents(
        only_fields(events[began], "a b point normal impulse"),
        only_fields(events[~began], "a b normal impulse"),
    )


NO_EVENTS = sort_events(np.zeros(0, CONTACT_EVENT))

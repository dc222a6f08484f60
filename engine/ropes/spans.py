"""The spans of a group's ropes, and their tethers. A span runs between two held points, one on a body."""

import numpy as np

from treadle.base.hints import Array
from treadle.base.limits import MAX_LENGTH, MAX_SPEED
from treadle.core.coupling import NO_COLLIDER, WANTED_TETHER
from treadle.deformable.attachments import UNUSED
from treadle.deformable.group import Group
from treadle.deformable.layout import SPAN, HolderKind
from treadle.ropes.drawing import Reader

LEAST_COMPLIANCE, MOST_COMPLIANCE = 1e-20, 1e20  # within the range of the kernels' floats
SETTINGS = "target_length", "winding_speed", "stretch_modulus", "radius", "density"


class Spans:
    """They hold until the ropes are edited or cut. Winding and moving pins only need a `refresh`."""

    def __init__(self, group: Group, read: Reader) -> None:
        self._group, self._read = group, read
        self.members, places = _spans_in(group, read)
        table, members = group.attachments.table, self.members
        firsts, lasts = table["point"][members, places], table["point"][members, places + 1]
        target, self._speeds, modulus, radius, density = (
            group.values[name][members].astype(float) for name in SETTINGS
        )
        rests = _sums_between(group.model.lengths, members, firsts, lasts).astype(np.float32)
        totals, areas = group.model.totals[members].astype(float), np.pi * radius**2
        self.spans = spans = np.zeros(len(members), SPAN)  # with no joints yet
        spans["first"], spans["last"] = firsts, lasts
        spans["rest_length"], spans["mass"] = rests, rests * density * areas
        self._shares, self._stiffnesses = rests / totals, modulus * areas
        self._targets = np.where(target > 0, target, totals)

        are_swapped = table["kind"][members, places] != HolderKind.ON_BODY
        a, b = table[members, places + are_swapped], table[members, others := places + ~are_swapped]
        self.tethers = tethers = np.zeros(len(members), WANTED_TETHER)
        tethers["a"], tethers["anchor_a"], tethers["anchor_b"] = a["holder"], a["place"], b["place"]
        tethers["b"] = np.where(b["kind"] == HolderKind.ON_BODY, b["holder"], NO_COLLIDER)
        self._pinned = pinned = np.flatnonzero(b["kind"] <= HolderKind.ON_TARGET)
        spans["is_swapped"], spans["is_on_bone"] = are_swapped, b["kind"] == HolderKind.ON_BONE
        self._pins, self._pin_points = (
            (members[pinned], others[pinned]),
            (members[pinned], b["point"][pinned]),
        )

    def refresh(self, dt: float) -> bool:
        """Fills in the tethers for a frame of `dt`. Returns whether the next frame's will differ."""
        own, lengths = self.tethers["tether"], self._read("length")[self.members]
        reeling = np.minimum(np.maximum((self._targets - lengths) / dt, -self._speeds), self._speeds)
        own["length"], own["reeling"] = self._shares * lengths, self._shares * reeling
        compliances = own["length"] / self._stiffnesses
        own["compliance"] = np.minimum(np.maximum(compliances, LEAST_COMPLIANCE), MOST_COMPLIANCE)
        own["length"][self.spans["is_on_bone"] != 0] = MAX_LENGTH  # only its route knows where the bone is
        return bool(len(self._pinned) and self._follow_pins(dt)) | bool(reeling.any())

    def _follow_pins(self, dt: float) -> bool:
        table, starts = self._group.attachments.table, self._read("positions")[self._pin_points]
        ways = (table["place"][self._pins] - starts) * (table["kind"][self._pins] == HolderKind.ON_TARGET)[
            :, None
        ]
        velocities = np.minimum(np.maximum(ways / dt, -MAX_SPEED), MAX_SPEED) + 0  # with no negative zeros
        self.tethers["anchor_b"][self._pinned] = starts
        self.tethers["tether"]["anchor_velocity"][self._pinned] = velocities
        return bool(ways.any())


def _spans_in(group: Group, read: Reader) -> tuple[Array, Array]:
    """Each one's member, and the place of its first attachment."""
    table = group.attachments.table
    firsts, lasts = table[:, :-1], table[:, 1:]
    on_bodies = [end["kind"] == HolderKind.ON_BODY for end in (firsts, lasts)]
    is_span = (lasts["point"] != UNUSED) & (on_bodies[0] | on_bodies[1])
    is_span &= ~(on_bodies[0] & on_bodies[1] & (firsts["holder"] == lasts["holder"]))
    is_span &= ((group.values["pushes_bodies"] != 0) & (group.values["enabled"] != 0))[:, None]
    members, places = np.nonzero(is_span)
    if not len(members):
        return members, places
    cuts = _sums_between(read("cuts"), members, firsts["point"][is_span], lasts["point"][is_span])
    holds = (cuts == 0) & ~read("failed")[members]
    return members[holds], places[holds]


def _sums_between(values: Array, members: Array, firsts: Array, lasts: Array) -> Array:
    """`values` has one for each segment, and `firsts` and `lasts` are points."""
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(values, axis=1, dtype=float, out=sums[:, 1:])
    return np.asarray(sums[members, lasts] - sums[members, firsts])

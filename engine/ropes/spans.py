"""The spans of a group's ropes, and their tethers. A span runs between two held points, one on a body."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_SPEED
from treadle.core.coupling import NO_COLLIDER, WANTED_TETHER
from treadle.deformable.attachments import UNUSED
from treadle.deformable.group import Group
from treadle.deformable.layout import SPAN, HolderKind

LEAST_COMPLIANCE, MOST_COMPLIANCE = 1e-20, 1e20  # within the range of the kernels' floats


class Spans(NamedTuple):
    members: Array  # in order
    spans: Records  # with no joints yet
    tethers: Records
    is_changing: bool  # whether the next frame's will differ


def spans_of(group: Group, read: Callable[[str], Array], dt: float) -> Spans | None:
    """For a frame of `dt`. `read` gives an attribute of the whole group."""
    members, firsts, lasts = _held_ends(group)
    if not len(members):
        return None
    cuts = np.pad(np.cumsum(read("cuts"), axis=1), ((0, 0), (1, 0)))
    holds = (cuts[members, firsts["point"]] == cuts[members, lasts["point"]]) & ~read("failed")[members]
    members, firsts, lasts = members[holds], firsts[holds], lasts[holds]
    if not len(members):
        return None
    spans = np.zeros(len(members), SPAN)
    arcs = np.pad(np.cumsum(group.model.lengths, axis=1, dtype=float), ((0, 0), (1, 0)))
    spans["first"], spans["last"] = firsts["point"], lasts["point"]
    spans["rest_length"] = arcs[members, lasts["point"]] - arcs[members, firsts["point"]]
    radii = group.values["radius"][members].astype(float)
    spans["mass"] = spans["rest_length"] * group.values["density"][members] * np.pi * radii**2

    wanted, are_swapped = np.zeros(len(members), WANTED_TETHER), firsts["kind"] != HolderKind.ON_BODY
    a, b = firsts.copy(), lasts.copy()
    a[are_swapped], b[are_swapped] = lasts[are_swapped], firsts[are_swapped]
    wanted["a"], wanted["anchor_a"], wanted["anchor_b"] = a["holder"], a["place"], b["place"]
    wanted["b"] = np.where(b["kind"] == HolderKind.ON_BODY, b["holder"], NO_COLLIDER)
    tethers = wanted["tether"]
    if (are_pins := b["kind"] != HolderKind.ON_BODY).any():
        wanted["anchor_b"][are_pins] = read("positions")[members[are_pins], b["point"][are_pins]]
        speeds = np.clip((b["place"] - wanted["anchor_b"]).astype(float) / dt, -MAX_SPEED, MAX_SPEED)
        tethers["anchor_velocity"] = np.where(b["kind"][:, None] == HolderKind.ON_TARGET, speeds, 0)
    _measure(tethers, group, members, spans["rest_length"], read("length")[members], dt)
    return Spans(members, spans, wanted, bool(tethers["reeling"].any() or tethers["anchor_velocity"].any()))


def _held_ends(group: Group) -> tuple[Array, Records, Records]:
    """Each span's member, and the attachments at its ends."""
    table = group.attachments.table
    firsts, lasts = table[:, :-1], table[:, 1:]
    on_bodies = [end["kind"] == HolderKind.ON_BODY for end in (firsts, lasts)]
    is_span = (lasts["point"] != UNUSED) & (on_bodies[0] | on_bodies[1])
    is_span &= ~(on_bodies[0] & on_bodies[1] & (firsts["holder"] == lasts["holder"]))
    is_span &= (firsts["kind"] != HolderKind.ON_BONE) & (lasts["kind"] != HolderKind.ON_BONE)
    is_span &= ((group.values["pushes_bodies"] != 0) & (group.values["enabled"] != 0))[:, None]
    return np.nonzero(is_span)[0], firsts[is_span], lasts[is_span]


def _measure(tethers: Records, group: Group, members: Array, rests: Array, lengths: Array, dt: float) -> None:
    """`lengths` are the whole ropes', as they are wound now."""
    target, speed, modulus, radius = (
        group.values[name][members].astype(float)
        for name in ("target_length", "winding_speed", "stretch_modulus", "radius")
    )
    totals = group.model.totals[members].astype(float)
    shares = rests / totals
    tethers["length"] = shares * lengths
    tethers["reeling"] = shares * np.clip(
        (np.where(target > 0, target, totals) - lengths) / dt, -speed, speed
    )
    compliances = shares * lengths / (modulus * np.pi * radius**2)
    tethers["compliance"] = np.clip(compliances, LEAST_COMPLIANCE, MOST_COMPLIANCE)

"""A world's joints as the user has set them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_choice, as_flag
from treadle.base.errors import ClosedError
from treadle.base.limits import MAX_LENGTH, MAX_SPEED
from treadle.base.rotations import IDENTITY, compose, inverse, rotate
from treadle.core.table import Table
from treadle.device.inputs import as_float, as_floats
from treadle.rigid.joint_layout import JOINT_RECORD, JointKind
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.settings import VALUES, checked
from treadle.rigid.state import JointIdentity

Array = NDArray[Any]

UNLIMITED = 1e18
OPTIONS = {
    "ball": ("anchor", "collide"),
    "hinge": ("anchor", "axis", "limits", "motor_speed", "max_motor_torque", "collide"),
    "fixed": ("anchor", "collide"),
    "distance": ("anchor", "other_anchor", "limits", "collide"),
}


@dataclass(frozen=True)
class End:
    """One of a joint's bodies, where it is now."""

    slot: int
    centre: Array
    rotation: Array

    def arm_to(self, point: Array) -> Array:
        return rotate(inverse(self.rotation), point - self.centre)


WORLD_END = End(WORLD_SLOT, np.zeros(3), np.array(IDENTITY))


class Joints:
    def __init__(self) -> None:
        self.table = Table(JOINT_RECORD, ("made_at",), 8)
        self.identities: dict[JointIdentity, None] = {}

    def record(self, identity: JointIdentity) -> Any:
        if identity not in self.identities:
            raise ClosedError(
                "this joint was removed, perhaps with one of its bodies, or its world was closed"
            )
        return self.table.records[identity.slot]

    def add(self, kind: str, a: End, b: End, options: Mapping[str, Any], frame: int) -> JointIdentity:
        record = _new_record(as_choice("kind", kind, OPTIONS), a, b, options)
        record["made_at"] = frame
        identity = JointIdentity(self.table.take(1).start)
        self.table.records[identity.slot], self.identities[identity] = record, None
        return identity

    def set(self, identity: JointIdentity, name: str, value: object) -> bool:
        """Returns whether that changed it."""
        record = self.record(identity)
        before = record.tobytes()
        _set(record, name, value)
        self.table.touch(identity.slot)
        return bool(record.tobytes() != before)

    def remove(self, identity: JointIdentity) -> list[int]:
        """Returns the slots of its bodies."""
        record = self.record(identity)
        ends = [int(record["a"]), int(record["b"])]
        self.table.free(slice(identity.slot, identity.slot + 1))
        del self.identities[identity]
        return ends

    def on(self, slots: slice) -> list[JointIdentity]:
        ends = np.stack([self.table.records["a"], self.table.records["b"]])
        held = ((ends >= slots.start) & (ends < slots.stop)).any(axis=0)
        return [identity for identity in self.identities if held[identity.slot]] if held.any() else []

    def unpaired(self) -> NDArray[np.uint64]:
        records = self.table.records[self.table.taken & (self.table.records["collide"] == 0)]
        low, high = np.sort([records["a"], records["b"]], axis=0).astype(np.uint64)
        return np.unique(low << np.uint64(32) | high)

    def restore(self, identities: list[JointIdentity], records: Array, frame: int) -> None:
        self.table.restore(records, frame)
        self.table.taken[:] = records["kind"] != JointKind.NO_JOINT
        self.identities = dict.fromkeys(identities)


def _new_record(kind: str, a: End, b: End, options: Mapping[str, Any]) -> Any:
    for name in options:
        if name not in OPTIONS[kind]:
            raise TypeError(f"a {kind} joint has no setting {name!r}; it has {', '.join(OPTIONS[kind])}")
    if a.slot == b.slot:
        raise ValueError("a joint needs two different bodies")

    def point(name: str, default: Array | None) -> Array:
        if default is None and name not in options:
            raise TypeError(f"a {kind} joint needs {name}=")
        return checked(name, options.get(name, default), (), VALUES["positions"])

    anchor = other = point("anchor", a.centre if kind in ("fixed", "distance") else None)
    record = np.zeros((), JOINT_RECORD)[()]
    record["kind"], record["a"], record["b"] = JointKind[kind.upper()], a.slot, b.slot
    record["low"], record["high"] = -UNLIMITED, UNLIMITED
    if kind == "distance":
        other = point("other_anchor", None if b.slot == WORLD_SLOT else b.centre)
        if "limits" not in options:
            _set(record, "limits", [np.linalg.norm(anchor - other)] * 2)
    frame = _frame_along(point("axis", None)) if kind == "hinge" else np.array(IDENTITY)
    record["anchor_a"], record["anchor_b"] = a.arm_to(anchor), b.arm_to(other)
    record["frame_a"], record["frame_b"] = (compose(inverse(end.rotation), frame) for end in (a, b))
    for name in options.keys() - {"anchor", "other_anchor", "axis"}:
        _set(record, name, options[name])
    return record


def _frame_along(axis: Array) -> Array:
    """A rotation that takes z to `axis`."""
    if not axis.any():
        raise ValueError("axis must not be zero")
    x, y, z = axis / np.linalg.norm(axis)
    frame = np.array([-y, x, 0, 1 + z] if z > -1 + 1e-12 else [1.0, 0, 0, 0])
    return np.asarray(frame / np.linalg.norm(frame))


def _set(record: Any, name: str, value: object) -> None:
    kind = JointKind(record["kind"]).name.lower()
    if name not in OPTIONS[kind]:
        raise AttributeError(f"a {kind} joint has no {name}")
    if name == "collide":
        record[name] = as_flag(name, value)
    elif name == "limits":
        record["low"], record["high"] = _limits(kind, value)
    else:
        record[name] = as_float(
            name, value, *((-MAX_SPEED, MAX_SPEED) if name == "motor_speed" else (0, 1e15))
        )


def _limits(kind: str, value: object) -> tuple[float, float]:
    if value is None and kind == "hinge":
        return -UNLIMITED, UNLIMITED
    limits = as_floats("limits", value, *((-np.pi, np.pi) if kind == "hinge" else (0, MAX_LENGTH)))
    if limits.shape != (2,) or limits[0] > limits[1]:
        raise ValueError(f"limits must be a lower and an upper bound, not {value!r}")
    if kind == "distance" and not limits[1]:
        raise ValueError("a distance joint must have a length: where the anchors coincide, use a ball joint")
    return limits[0], limits[1]

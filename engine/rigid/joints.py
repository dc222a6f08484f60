"""A world's joints as the user has set them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_choice
from treadle.base.errors import ClosedError
from treadle.base.exact import lengths_of
from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import IDENTITY, compose, inverse, rotate
from treadle.core.table import Table
from treadle.device.inputs import as_floats
from treadle.rigid.attributes import JOINT, POINT, Effect
from treadle.rigid.body_table import BodyTable
from treadle.rigid.joint_layout import JOINT_RECORD, JointKind
from treadle.rigid.layout import WORLD_SLOT
from treadle.rigid.state import JointIdentity
from treadle.tasks.interrupts import run_whole

UNLIMITED = 1e18
BODIES_PER_JOINT_SLOT = 32
HALF_TURN = float(np.float32(np.pi))  # as a record holds it, which is a little over pi
FOR_ALL = tuple(name for name, setting in JOINT.settings.items() if not setting.effects)
OPTIONS = {
    "ball": ("anchor", *FOR_ALL),
    "hinge": ("anchor", "axis", "limits", *sorted(JOINT.having(Effect.HINGES_ONLY)), *FOR_ALL),
    "fixed": ("anchor", *FOR_ALL),
    "distance": ("anchor", "other_anchor", "limits", *FOR_ALL),
}


class End(NamedTuple):
    """One of a joint's bodies, where it is now."""

    slot: int
    centre: Array
    rotation: Array


WORLD_END = End(WORLD_SLOT, np.zeros(3), np.array(IDENTITY))


class JointTable(Table):
    """A change wakes the joint's bodies. `frame` is the number of the frame that it is for."""

    def __init__(self, bodies: BodyTable) -> None:
        super().__init__(JOINT_RECORD, ("made_at",), 8)
        self._bodies = bodies
        self.identities: dict[JointIdentity, None] = {}
        self._by_slot: dict[int, JointIdentity] = {}  # a free slot may still have its last

    def _next_size(self) -> int:
        """Growing replaces the bodies' workspace too, so it is made rare where they are many."""
        return max(super()._next_size(), len(self._bodies.records) // BODIES_PER_JOINT_SLOT)

    def record(self, identity: JointIdentity) -> Records:
        """A copy, of one row."""
        if identity not in self.identities:
            raise ClosedError(
                "this joint was removed, perhaps with one of its bodies, or its world was closed"
            )
        return self.records[identity.slot : identity.slot + 1].copy()

    def add(self, kind: str, a: End, b: End, options: Mapping[str, Any], frame: int) -> JointIdentity:
        record = _new_record(as_choice("kind", kind, OPTIONS), a, b, options)
        record["made_at"] = frame
        identity = JointIdentity((), self.find_room(1).start)
        run_whole(lambda: self._enter(identity, record, frame))
        return identity

    def set(self, identity: JointIdentity, name: str, value: object, frame: int) -> None:
        record = self.record(identity)
        before = record.tobytes()
        _set(record[0], name, value)
        if record.tobytes() != before:
            run_whole(lambda: self._enter(identity, record, frame))

    def _enter(self, identity: JointIdentity, record: Records, frame: int) -> None:
        self._by_slot[identity.slot] = identity
        self.put(slice(identity.slot, identity.slot + 1), record)
        self.identities[identity] = None
        self._wake_ends(record, frame)

    def remove(self, identity: JointIdentity, frame: int) -> None:
        def commit() -> None:
            self.free(slice(identity.slot, identity.slot + 1))
            self.identities.pop(identity, None)

        self._wake_ends(self.record(identity), frame)
        run_whole(commit)

    def _wake_ends(self, record: Records, frame: int) -> None:
        for slot in (record["a"].item(), record["b"].item()):
            if slot != WORLD_SLOT:
                self._bodies.disturb(slice(slot, slot + 1), frame)

    def on(self, slots: slice) -> list[JointIdentity]:
        if not self.identities:
            return []
        a, b = self.columns["a"], self.columns["b"]
        is_held = (a >= slots.start) & (a < slots.stop) | (b >= slots.start) & (b < slots.stop)
        return [self._by_slot[slot] for slot in np.flatnonzero(is_held).tolist()]

    def unpaired(self) -> NDArray[np.uint64]:
        """In order. A pair with two joints is there twice."""
        are_apart = self.taken & (self.columns["collide"] == 0)
        a, b = (self.columns[end][are_apart].astype(np.uint64) for end in "ab")
        return np.sort(np.minimum(a, b) << np.uint64(32) | np.maximum(a, b))

    def refill(self, identities: Sequence[JointIdentity], state: Records, frame: int) -> None:
        self.restore(state, state["kind"] != JointKind.NO_JOINT, frame)
        self.identities, self._by_slot = dict.fromkeys(identities), {each.slot: each for each in identities}


def read_setting(record: Any, name: str) -> Any:
    _kind_with(record, name)
    if name == "limits":
        return None if record["high"] >= UNLIMITED / 2 else (float(record["low"]), float(record["high"]))
    return type(JOINT[name].default)(record[name])


def _kind_with(record: Any, name: str) -> str:
    kind = JointKind(record["kind"]).name.lower()
    if name not in OPTIONS[kind]:
        raise AttributeError(f"a {kind} joint has no {name}")
    return kind


def _new_record(kind: str, a: End, b: End, options: Mapping[str, Any]) -> Records:
    JOINT.check_keywords(options, OPTIONS[kind], f"a {kind} joint")
    if a.slot == b.slot:
        raise ValueError("a joint needs two different bodies")

    def point(name: str, default: Array | None) -> Array:
        if default is None and name not in options:
            raise TypeError(f"a {kind} joint needs {name}=")
        return POINT.checked(options.get(name, default), name=name)

    anchor = other = point("anchor", a.centre if kind in ("fixed", "distance") else None)
    records = np.zeros(1, JOINT_RECORD)
    record = records[0]
    for name, setting in JOINT.settings.items():
        record[name] = setting.default
    record["kind"], record["a"], record["b"] = JointKind[kind.upper()], a.slot, b.slot
    record["low"], record["high"] = -UNLIMITED, UNLIMITED
    if kind == "distance":
        other = point("other_anchor", None if b.slot == WORLD_SLOT else b.centre)
        if "limits" not in options:
            _set(record, "limits", [lengths_of(anchor - other)] * 2)
    frame = _frame_along(point("axis", None)) if kind == "hinge" else np.array(IDENTITY)
    inverses = inverse(np.array([a.rotation, b.rotation]))
    record["anchor_a"], record["anchor_b"] = rotate(inverses, np.array([anchor - a.centre, other - b.centre]))
    record["frame_a"], record["frame_b"] = compose(inverses, frame)
    for name in options.keys() - {"anchor", "other_anchor", "axis"}:
        _set(record, name, options[name])
    return records


def _frame_along(axis: Array) -> Array:
    """A rotation that takes z to `axis`."""
    if not axis.any():
        raise ValueError("axis must not be zero")
    x, y, z = axis / lengths_of(axis)
    frame = np.array([-y, x, 0, 1 + z] if z > -1 + 1e-12 else [1.0, 0, 0, 0])
    return np.asarray(frame / lengths_of(frame))


def _set(record: Any, name: str, value: object) -> None:
    kind = _kind_with(record, name)
    if name == "limits":
        record["low"], record["high"] = _limits(kind, value)
    else:
        record[name] = JOINT.checked(name, value)


def _limits(kind: str, value: object) -> tuple[float, float]:
    if value is None and kind == "hinge":
        return -UNLIMITED, UNLIMITED
    limits = as_floats("limits", value, *((-HALF_TURN, HALF_TURN) if kind == "hinge" else (0, MAX_LENGTH)))
    if limits.shape != (2,) or limits[0] > limits[1]:
        raise ValueError(f"limits must be a lower and an upper bound, not {value!r}")
    if kind == "distance" and not limits[1]:
        raise ValueError("a distance joint must have a length: where the anchors coincide, use a ball joint")
    return limits[0], limits[1]

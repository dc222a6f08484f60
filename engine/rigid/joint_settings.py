"""From a joint's settings to its record, and back. Each kind is the six-axis joint with some axes locked."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, SupportsFloat, TypeAlias

import numpy as np

from treadle.base.checks import as_choice
from treadle.base.exact import angles_of, dots_of, lengths_of
from treadle.base.hints import Array, Numbers, Records
from treadle.base.limits import MAX_LENGTH, MAX_SPEED
from treadle.base.rotations import IDENTITY, compose, cross, inverse, quaternions_of, rotate
from treadle.device.inputs import as_float, as_floats
from treadle.rigid.attributes import JOINT, POINT
from treadle.rigid.joint_layout import JOINT_RECORD, UNLIMITED, JointAxisName, JointKind
from treadle.rigid.layout import WORLD_SLOT

AxisValues: TypeAlias = SupportsFloat | Numbers | Sequence[float | None] | Mapping[str, float | None] | None
AxisLimits: TypeAlias = Numbers | Sequence[Numbers | None] | Mapping[str, Numbers | None] | None

AXIS_NAMES = ("x", "y", "z", "swing_x", "swing_y", "twist")
SLIDE_Z, SWING_X, SWING_Y, TWIST = map(int, list(JointAxisName)[2:])
HALF_TURN = float(np.float32(np.pi))  # as a record holds it, which is a little over pi
WIDEST_SWING = 3.0  # at pi, a swing has no direction


class Kind(NamedTuple):
    free: tuple[int, ...]  # the axes that its settings are for. A six-axis joint's start locked
    placing: str  # the keywords that place it
    settings: str


SPRINGS = "target spring_frequency spring_damping friction"
KINDS = {
    "ball": Kind((SWING_X, SWING_Y, TWIST), "anchor", "friction"),
    "hinge": Kind((TWIST,), "anchor axis", f"limits motor_speed max_motor_torque {SPRINGS}"),
    "fixed": Kind((), "anchor", ""),
    "distance": Kind((SLIDE_Z,), "anchor other_anchor", f"limits {SPRINGS}"),
    "slider": Kind((SLIDE_Z,), "anchor axis", f"limits motor_speed max_motor_force {SPRINGS}"),
    "cone": Kind(
        (SWING_X, SWING_Y, TWIST),
        "anchor axis across",
        f"limits swing_limit motor_speed max_motor_torque {SPRINGS}",
    ),
    "six_axis": Kind(
        tuple(range(6)),
        "anchor axis across",
        f"limits motor_speed max_motor_force max_motor_torque {SPRINGS}",
    ),
}
SETTABLE = {name: (*kind.settings.split(), *JOINT.settings) for name, kind in KINDS.items()}
# For each setting that an axis has: its field, and its range.
BY_AXIS = {
    "motor_speed": ("speed", -MAX_SPEED, MAX_SPEED),
    "max_motor_force": ("most", 0, 1e15),
    "max_motor_torque": ("most", 0, 1e15),
    "target": ("target", -MAX_LENGTH, MAX_LENGTH),
    "spring_frequency": ("frequency", 0, 1e4),
    "spring_damping": ("damping", 0, 1e3),
    "friction": ("friction", 0, 1e15),
}


class End(NamedTuple):
    """One of a joint's bodies, where it is now."""

    slot: int
    centre: Array
    rotation: Array


WORLD_END = End(WORLD_SLOT, np.zeros(3), np.array(IDENTITY))


def kind_of(record: Any) -> str:
    return JointKind(record["kind"]).name.lower()


def _blank_record(kind: str) -> Records:
    records = np.zeros(1, JOINT_RECORD)
    for name, setting in JOINT.settings.items():
        records[name] = setting.default
    records["kind"], axes = JointKind[kind.upper()], records["axes"][0]
    axes["target"], axes["damping"] = UNLIMITED, 1
    free = list(range(6) if kind == "distance" else () if kind == "six_axis" else KINDS[kind].free)
    axes["low"][free], axes["high"][free] = -UNLIMITED, UNLIMITED
    if kind == "cone":
        axes["high"][SWING_X] = np.pi / 4
    return records


BLANK_RECORDS = {kind: _blank_record(kind) for kind in KINDS}


def new_record(kind: str, a: End, b: End, options: Mapping[str, Any]) -> Records:
    placing = KINDS[kind].placing.split()
    JOINT.check_keywords(options, (*placing, *SETTABLE[kind]), f"a {kind} joint")
    if a.slot == b.slot:
        raise ValueError("a joint needs two different bodies")

    def point(name: str, default: Array | None) -> Array:
        if default is None and name not in options:
            raise TypeError(f"a {kind} joint needs {name}=")
        return POINT.checked(options.get(name, default), name=name)

    anchor = other = point("anchor", None if kind in ("ball", "hinge", "cone") else a.centre)
    records = BLANK_RECORDS[kind].copy()
    record, frame = records[0], np.array(IDENTITY)
    record["a"], record["b"] = a.slot, b.slot
    if kind == "distance":
        other = point("other_anchor", None if b.slot == WORLD_SLOT else b.centre)
        record["axes"]["target"][SLIDE_Z] = length = lengths_of(anchor - other)
        if "limits" not in options:
            write_setting(record, "spring_frequency", options.get("spring_frequency", 0))
            is_spring = record["axes"]["frequency"][SLIDE_Z] > 0
            write_setting(record, "limits", (0, MAX_LENGTH) if is_spring else (length, length))
    if "axis" in placing:
        axis = point("axis", np.array([0.0, 0, 1]) if kind == "six_axis" else None)
        frame = frame_of(axis, point("across", None)) if "across" in options else _frame_along(axis)
    inverses = inverse(np.array([a.rotation, b.rotation]))
    record["anchor_a"], record["anchor_b"] = rotate(inverses, np.array([anchor - a.centre, other - b.centre]))
    record["frame_a"], record["frame_b"] = compose(inverses, frame)
    for name in options.keys() - placing:
        write_setting(record, name, options[name])
    return records


def _unit_axis(axis: Array) -> Array:
    if not (length := lengths_of(axis)):
        raise ValueError("axis must not be zero")
    return np.asarray(axis / length)


def _frame_along(axis: Array) -> Array:
    """The shortest rotation that takes z to `axis`."""
    x, y, z = _unit_axis(axis)
    frame = np.array([-y, x, 0, 1 + z] if z > -1 + 1e-12 else [1.0, 0, 0, 0])
    return np.asarray(frame / lengths_of(frame))


def frame_of(axis: Array, across: Array) -> Array:
    """The rotation that takes z to `axis`, and x as near as it can to `across`."""
    z = _unit_axis(axis)
    x = across - z * dots_of(across, z)
    if lengths_of(x) <= 1e-6 * lengths_of(across):
        raise ValueError("across must not be zero, or along the axis")
    x /= lengths_of(x)
    return quaternions_of(np.column_stack([x, cross(z, x), z]))


def turns_between(frames_a: Array, frames_b: Array) -> Array:
    """(..., 3): the two swings and the twist, as kernels/rigid/joint_axes.h has them."""
    own = compose(inverse(frames_b), frames_a)
    own = own * np.where(own[..., 3:] < 0, -1, 1)
    tip = rotate(own, np.array([0.0, 0, 1]))
    sine = lengths_of(tip[..., :2])
    scale = angles_of(sine, tip[..., 2]) / np.maximum(sine, np.finfo(float).tiny)
    return np.stack(
        [-tip[..., 1] * scale, tip[..., 0] * scale, 2 * angles_of(own[..., 2], own[..., 3])], axis=-1
    )


def _kind_with(record: Any, name: str) -> str:
    if name not in SETTABLE[kind := kind_of(record)]:
        raise AttributeError(f"a {kind} joint has no {name}")
    return kind


def _axes_of(kind: str, name: str) -> list[int]:
    if name == "limits" and kind == "cone":
        return [TWIST]
    halves = {"max_motor_force": range(SWING_X), "max_motor_torque": range(SWING_X, 6)}
    return [axis for axis in KINDS[kind].free if axis in halves.get(name, range(6))]


def read_setting(record: Any, name: str) -> Any:
    """One value, or a tuple of them if the joint has several such axes."""
    kind, axes = _kind_with(record, name), record["axes"]
    if name in JOINT.settings:
        return type(JOINT[name].default)(record[name])
    if name == "swing_limit":
        return float(axes["high"][SWING_X])
    values: list[Any] = []
    for axis in axes[_axes_of(kind, name)]:
        value = float(axis["high" if name == "limits" else BY_AXIS[name][0]])
        values.append(
            None if value >= UNLIMITED else (float(axis["low"]), value) if name == "limits" else value
        )
    return values[0] if len(values) == 1 else tuple(values)


def write_setting(record: Any, name: str, value: object) -> None:
    kind, axes = _kind_with(record, name), record["axes"]
    if name in JOINT.settings:
        record[name] = JOINT.checked(name, value)
    elif name == "swing_limit":
        widest = as_float(name, value, 0, WIDEST_SWING)
        axes["low"][[SWING_X, SWING_Y]], axes["high"][[SWING_X, SWING_Y]] = (
            (-UNLIMITED, (widest, UNLIMITED)) if widest else (0, 0)
        )
    elif name == "limits":
        for axis, each in _by_axis(name, value, _axes_of(kind, name)).items():
            axes["low"][axis], axes["high"][axis] = _limits(kind, axis, each)
    else:
        field, low, high = BY_AXIS[name]
        for axis, each in _by_axis(name, value, _axes_of(kind, name)).items():
            is_none = each is None and name == "target" and kind != "distance"
            bounds = _reach(kind, axis) if name == "target" else (low, high)
            axes[field][axis] = UNLIMITED if is_none else as_float(name, each, *bounds)


def _by_axis(name: str, value: Any, axes: list[int]) -> dict[int, Any]:
    """`value` is one for all the axes, or one for each, or a mapping of some of their names."""
    if len(axes) == 1:
        return {axes[0]: value}
    names = [AXIS_NAMES[axis] for axis in axes]
    if isinstance(value, Mapping):
        return {
            AXIS_NAMES.index(as_choice(f"an axis of {name}", key, names)): each for key, each in value.items()
        }
    is_list = isinstance(value, list | tuple) or bool(np.ndim(value))
    if is_list and len(value) != len(axes):
        raise ValueError(
            f"{name} must have a value for each of {', '.join(names)}, or be a dict of some of them"
        )
    return dict(zip(axes, value, strict=True)) if is_list else dict.fromkeys(axes, value)


def _reach(kind: str, axis: int) -> tuple[float, float]:
    """The range of an axis' limits and target."""
    most = HALF_TURN if axis == TWIST else WIDEST_SWING if axis >= SWING_X else MAX_LENGTH
    return 0 if kind == "distance" else -most, most


def _limits(kind: str, axis: int, value: object) -> tuple[float, float]:
    if value is None and kind != "distance":
        return -UNLIMITED, UNLIMITED
    limits = as_floats("limits", value, *_reach(kind, axis))
    if limits.shape != (2,) or limits[0] > limits[1]:
        raise ValueError(f"limits must be a lower and an upper bound, not {value!r}")
    if kind == "distance" and not limits[1]:
        raise ValueError("a distance joint must have a length: where the anchors coincide, use a ball joint")
    return limits[0], limits[1]

"""The springs that draw a ragdoll's joints towards a pose."""

import numpy as np

from treadle.base.hints import Array
from treadle.base.rotations import compose
from treadle.rigid.joint_layout import UNLIMITED
from treadle.rigid.joint_settings import SWING_X, turns_between
from treadle.rigid.simulation import RigidSimulation
from treadle.tasks.interrupts import run_whole


def drive(
    rigid: RigidSimulation,
    joints: Array,
    bodies: slice,
    rotations: Array,
    frequencies: Array,
    dampings: Array,
) -> None:
    """`joints` and `bodies` are slots. The other three have a row for each of those bodies."""
    columns = rigid.joints.columns
    a, b = columns["a"][joints] - bodies.start, columns["b"][joints] - bodies.start
    turns = turns_between(
        compose(rotations[a], columns["frame_a"][joints]), compose(rotations[b], columns["frame_b"][joints])
    )
    low, high = (columns["axes"][name][joints, SWING_X:] for name in ("low", "high"))
    springs = {"frequency": frequencies[a, None] * (low < high), "damping": dampings[a, None]}
    _write(rigid, joints, bodies, {"target": np.clip(turns, low, high), **springs})


def relax(rigid: RigidSimulation, joints: Array, bodies: slice) -> None:
    _write(rigid, joints, bodies, {"target": np.array(UNLIMITED), "frequency": np.array(0)})


def _write(rigid: RigidSimulation, joints: Array, bodies: slice, fields: dict[str, Array]) -> None:
    """Only a joint that changes wakes its ragdoll, so that one that holds a pose can sleep."""
    axes, have_changed = rigid.joints.columns["axes"], np.zeros(len(joints), bool)
    for name, values in fields.items():
        have_changed |= (axes[name][joints, SWING_X:] != values.astype(np.float32)).any(axis=1)

    def commit() -> None:
        rigid.joints.touch(slice(int(joints.min()), int(joints.max()) + 1))
        rigid.bodies.touch(bodies)
        for name, values in fields.items():
            axes[name][joints, SWING_X:] = values
        for end in "ab":
            rigid.bodies.columns["disturbed_at"][rigid.joints.columns[end][joints[have_changed]]] = (
                rigid.upcoming
            )

    if have_changed.any():
        run_whole(commit)

"""What can be set on a body, and its checks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import as_choice
from treadle.base.limits import MAX_LENGTH, MAX_SPEED
from treadle.base.rotations import IDENTITY
from treadle.core.attribute import ALL_BITS, Setting, checked_value
from treadle.rigid.layout import BodyKind

ZEROS = (0.0, 0.0, 0.0)
BODY_SETTINGS = {
    "friction": Setting(0.5, 0.0, 1e3),
    "restitution": Setting(0.0),
    "linear_damping": Setting(0.0, 0.0, 1e6),
    "angular_damping": Setting(0.0, 0.0, 1e6),
    "gravity_scale": Setting(1.0, -1e3, 1e3),
    "sleep_speed": Setting(0.02, 0.0, MAX_SPEED),
    "collision_group": Setting(1, 0, ALL_BITS),
    "collision_mask": Setting(ALL_BITS, 0, ALL_BITS),
    "static_events": Setting(False),
}
VECTOR = Setting(ZEROS, -1e15, 1e15, takes_scalar=False)
VALUES = BODY_SETTINGS | {
    "density": Setting(1000.0, 1e-6, 1e9),
    "mass": Setting(1.0, 1e-15, 1e15),
    "positions": Setting(ZEROS, -MAX_LENGTH, MAX_LENGTH, takes_scalar=False),
    "rotations": Setting(IDENTITY, -1e6, 1e6, takes_scalar=False, is_rotation=True),
    "velocities": Setting(ZEROS, -MAX_SPEED, MAX_SPEED, takes_scalar=False),
    "angular_velocities": Setting(ZEROS, -MAX_SPEED, MAX_SPEED, takes_scalar=False),
}
SINGULARS = {
    "position": "positions",
    "rotation": "rotations",
    "velocity": "velocities",
    "angular_velocity": "angular_velocities",
}
KIND_NAMES = [kind.name.lower() for kind in BodyKind]


def checked(
    name: str, value: object, leading: tuple[int, ...], setting: Setting | None = None
) -> NDArray[Any]:
    if name == "kind":
        return np.array(KIND_NAMES.index(as_choice(name, value, KIND_NAMES)))
    return checked_value(name, value, leading, setting or VALUES[SINGULARS.get(name, name)], "bodies")

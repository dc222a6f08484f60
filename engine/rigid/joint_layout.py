"""NumPy mirrors of the structs in kernels/physics/rigid/joint_layout.h. A test compares the two."""

from enum import IntEnum

import numpy as np

from treadle.structs import POINTER, VEC3, VEC4, each, struct


class JointKind(IntEnum):
    NO_JOINT = 0
    BALL = 1
    HINGE = 2
    FIXED = 3
    DISTANCE = 4


JOINT_RECORD = struct(
    *each(np.int32, "kind a b collide"),
    *each(VEC3, "anchor_a anchor_b"),
    *each(VEC4, "frame_a frame_b"),
    *each(np.float32, "low high motor_speed max_motor_torque"),
    ("made_at", np.int64),
)
JOINT_STATUS = struct(
    *each(VEC3, "linear angular"), *each(np.float32, "motor lower upper"), ("colour", np.int32)
)
JOINT_PLAN = struct(("unpaired", POINTER), ("unpaired_count", np.int32))

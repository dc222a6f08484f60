"""NumPy mirrors of the structs in kernels/rigid/joint_layout.h. A test compares the two."""

from enum import IntEnum

import numpy as np

from treadle.base.structs import POINTER, VEC3, VEC4, each, struct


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
JOINT_NODE = struct(*each(np.int32, "body set first_end first_block"))
JOINT_EDGE = struct(*each(np.int32, "slot set node_a node_b"))
BLOCK_PLACE = struct(*each(np.int32, "row column first_product"))
BLOCK_PRODUCT = struct(*each(np.int32, "left right pivot node"))
FACTOR_BLOCK = struct(("columns", np.float64, (6, 6)), alignment=16)
JOINT_ROW = struct(
    *each(VEC3, "linear angular_a angular_b"),
    *each(np.float32, "bias impulse bound"),
    *each(np.float64, "stiffness residual"),
    *each(np.float32, "error slop"),
    *each(np.int32, "role clamped"),
    alignment=16,
)
MOST_JOINT_ROWS = 8
JOINT_ROWS = struct(
    ("rows", JOINT_ROW, MOST_JOINT_ROWS),
    ("lacking", np.float64, (2, 6)),
    *each(VEC3, "arm_a arm_b apart axis parting"),
    *each(np.float32, "size top_speed own_sway_mass least_give"),
    ("count", np.int32),
    alignment=16,
)
NODE_STATE = struct(
    *each(np.dtype((np.float64, 6)), "change mass inertia"),
    ("inverse_mass", VEC3, 2),
    *each(VEC3, "velocity spin earlier_spin gyroscopic"),
    ("least_inertia", np.float32),
    alignment=16,
)
DUE_ROUNDS = struct(*each(np.int32, "solve factor"))
JOINT_PLAN = struct(
    *each(POINTER, "unpaired nodes edges ends places products levels is_direct set_masses"),
    *each(POINTER, "blocks rows states due is_awake"),
    *each(np.int32, "unpaired_count node_count direct_nodes direct_edges level_count set_count"),
)

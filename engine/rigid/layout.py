"""NumPy mirrors of the structs in kernels/rigid/layout.h. A test compares the two."""

from enum import IntEnum

import numpy as np

from treadle.base.structs import POINTER, VEC3, VEC4, each, struct
from treadle.geometry.layout import ShapeKind as ShapeKind  # released pickles look for it here
from treadle.rigid.joint_layout import JOINT_PLAN

WORLD_SLOT = 0
MANIFOLD_POINTS = 4
ROWS_PER_SOLVER_BODY = 8
COLUMNS_PER_MANIFOLD = 81
MASK_COLOURS = 64
KEY_BITS = 40


class BodyKind(IntEnum):
    DYNAMIC = 0
    KINEMATIC = 1
    STATIC = 2


# Each array of the results, and the field of a record that can take its place.
PLACED = {
    "positions": "position",
    "rotations": "rotation",
    "velocities": "velocity",
    "angular_velocities": "angular_velocity",
}
STAMPS = (*(f"{field}_at" for field in PLACED.values()), "target_at", "pushed_at", "disturbed_at")
NEVER = -1

BODY_RECORD = struct(
    ("shape", POINTER),
    *each(np.int32, "id kind"),
    *each(np.uint32, "collision_group collision_mask"),
    ("static_events", np.int32),
    *each(np.float32, "mass friction restitution linear_damping angular_damping gravity_scale sleep_speed"),
    ("position", VEC3),
    ("rotation", VEC4),
    *each(VEC3, "velocity angular_velocity target_position"),
    ("target_rotation", VEC4),
    *each(VEC3, "impulse angular_impulse force torque"),
    *((name, np.int64) for name in STAMPS),
)
BODY_STATUS = struct(
    ("still_for", np.float32),
    *each(np.int32, "asleep steered supported failed"),
    *each(VEC3, "push spin_push"),
)
MOTION = struct(*each(POINTER, "positions rotations velocities angular_velocities status impulses joints"))
MANIFOLD = struct(
    ("points", VEC4, MANIFOLD_POINTS),
    ("gaps", np.float32, MANIFOLD_POINTS),
    ("normal", VEC3),
    ("count", np.int32),
    ("friction", VEC3),
    ("twist", np.float32),
    *each(np.int32, "a b a_id b_id triangle colour touching"),
    ("impulse", np.float32),
)
PAIR_SCRATCH = struct(
    ("velocity", VEC3),
    ("arrival", np.float32),
    ("face", VEC4),
    ("witness", VEC3),
    ("gap", np.float32),
    ("hit_point", VEC3),
    ("staleness", np.float32),
    ("hit_normal", VEC3),
    ("approach", np.float32),
    ("most_impulse", np.float32),
    ("keeper", np.int32),
    *each(np.uint8, "engaged tracked has_merged is_level is_ghost was_hit"),
    alignment=16,
)
BODY_SCRATCH = struct(
    ("loads", np.uint64, 2), *each(np.uint64, "support reach pivot"), *each(np.int32, "tracked stale jointed")
)
MANIFOLDS = struct(*each(POINTER, "all firsts"))
CONTACT_EVENT = struct(
    *each(np.int32, "a b"),
    *each(VEC3, "point normal"),
    ("impulse", np.float32),
    *each(np.int32, "began step"),
)
OUTCOME = struct(*each(np.int32, "pairs events failures"))
COUNTERS = struct(
    *each(np.uint64, "arrivals colours"),
    ("crowding", np.int64),
    *each(np.int32, "hard_pairs uncoloured last_contest"),
    *each(np.int32, "any_tracked any_bouncy any_weight any_crush stale_pairs last_change"),
    ("outcome", OUTCOME),
)
COLOUR_START = struct(*each(np.int32, "manifolds joints"))
SCENE = struct(
    ("bodies", POINTER),
    *each(MOTION, "last next"),
    *each(POINTER, "boxes keys order tree"),
    ("frame", np.int64),
    ("slots", np.int32),
)
RIGID_STEP = struct(
    ("scene", SCENE),
    ("joints", POINTER),
    ("joint_plan", JOINT_PLAN),
    ("proxies", POINTER),
    *each(MANIFOLDS, "before after"),
    *each(POINTER, "events counters outcome pair_counts parents awake taken_colours bids surges"),
    ("solver_bodies", POINTER),
    *each(POINTER, "body_scratch pair_scratch worklist places joint_order colour_starts columns"),
    ("gravity", VEC3),
    *each(np.float32, "dt frame_dt last_frame_dt frequency warm_scale"),
    *each(
        np.int32,
        "substeps index is_last joint_slots pair_room event_room may_sleep is_rerun members",
    ),
)
HIT = struct(*each(np.int32, "query body"), ("distance", np.float32), *each(VEC3, "point normal"))
QUERY_REQUEST = struct(
    ("scene", SCENE),
    *each(POINTER, "shape rows hits hit_count"),
    *each(np.int32, "count room"),
    ("reach", np.float32),
    ("mask", np.uint32),
)

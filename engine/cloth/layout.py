"""NumPy mirrors of the structs in kernels/physics/cloth_layout.h. A test compares the two."""

from enum import IntEnum

import numpy as np

from treadle.cloth.cooking.links import KINDS
from treadle.structs import POINTER, struct

VEC3_BYTES = 12
ROW_BYTES = 16
MOTION_BYTES = 2 * VEC3_BYTES  # a particle's velocity and predicted position
COLLIDER_KINDS = ("spheres", "capsules", "planes")
FABRIC_ARRAYS = (
    "rest",
    "links",
    "rest_lengths",
    "colour_starts",
    "anchors",
    "tether_lengths",
    "particle_of_vertex",
    "vertex_of_particle",
)
OUTPUT_ARRAYS = ("positions", "velocities", "status")


class Residence(IntEnum):
    NOTHING_LOCAL = 0
    POSITIONS_LOCAL = 1
    EVERYTHING_LOCAL = 2


FABRIC_RECORD = struct(
    *((name, POINTER) for name in FABRIC_ARRAYS),
    ("particle_count", np.int32),
    ("vertex_count", np.int32),
    ("first_colours", np.int32, len(KINDS) + 1),
)
COLLIDER_LIST = struct(("starts", POINTER), ("targets", POINTER), ("rows", np.int32))
CLOTH_STATUS = struct(
    ("carry", np.float64), ("low", np.float32, 3), ("high", np.float32, 3), ("started", np.int32)
)
CLOTH_OUTPUT = struct(*((name, POINTER) for name in OUTPUT_ARRAYS))
CLOTH_RECORD = struct(
    ("fabric", FABRIC_RECORD),
    ("outputs", CLOTH_OUTPUT, 2),
    *((kind, COLLIDER_LIST) for kind in COLLIDER_KINDS),
    ("frequency", np.float64),
    ("shares", np.float32, len(KINDS)),
    ("velocity_kept", np.float32),
    ("friction", np.float32),
    ("thickness", np.float32),
    ("tethers", np.int32),
    ("enabled", np.int32),
)
CLOTH_JOB = struct(
    ("cloth", POINTER),
    ("scratch", POINTER),
    ("arrivals", POINTER),
    ("member", np.int32),
    ("members", np.int32),
    ("residence", np.int32),
)
FRAME_INPUT = struct(("dt", np.float64), ("gravity", np.float32, 3), ("front", np.int32))
HOST_CLOTH_LAUNCH = struct(
    ("jobs", POINTER), ("local", POINTER), ("rows_per_seat", np.int64), ("frame", FRAME_INPUT)
)

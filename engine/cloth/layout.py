"""NumPy mirrors of the structs in kernels/physics/cloth_layout.h. A test compares the two."""

from enum import IntEnum
from typing import Any

import numpy as np

from treadle.cloth.cooking.links import KINDS

POINTER = np.uint64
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


def _struct(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


class Residence(IntEnum):
    NOTHING_LOCAL = 0
    POSITIONS_LOCAL = 1
    EVERYTHING_LOCAL = 2


FABRIC_RECORD = _struct(
    *((name, POINTER) for name in FABRIC_ARRAYS),
    ("particle_count", np.int32),
    ("vertex_count", np.int32),
    ("first_colours", np.int32, len(KINDS) + 1),
)
COLLIDER_LIST = _struct(("starts", POINTER), ("targets", POINTER), ("rows", np.int32))
CLOTH_STATUS = _struct(
    ("carry", np.float64), ("low", np.float32, 3), ("high", np.float32, 3), ("started", np.int32)
)
CLOTH_OUTPUT = _struct(*((name, POINTER) for name in OUTPUT_ARRAYS))
CLOTH_RECORD = _struct(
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
CLOTH_JOB = _struct(
    ("cloth", POINTER),
    ("scratch", POINTER),
    ("arrivals", POINTER),
    ("member", np.int32),
    ("members", np.int32),
    ("residence", np.int32),
)
FRAME_INPUT = _struct(("dt", np.float64), ("gravity", np.float32, 3), ("front", np.int32))
HOST_CLOTH_LAUNCH = _struct(
    ("jobs", POINTER), ("local", POINTER), ("rows_per_seat", np.int64), ("frame", FRAME_INPUT)
)

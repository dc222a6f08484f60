"""NumPy mirrors of the structs in kernels/cloth/layout.h. A test compares the two."""

from enum import IntEnum

import numpy as np

from treadle.base.structs import POINTER, VEC3, each, packer, struct
from treadle.cloth.cooking.links import KINDS

VEC3_BYTES = 12
ROW_BYTES = 16
MOTION_BYTES = 2 * VEC3_BYTES  # a particle's velocity and predicted position
INFLUENCES = 4
ROWS_PER_BONE = 4
ROWS_PER_FIELD = 5
FRAME_NUMBERS = 2**31
NO_STRETCH_LIMIT = 1000.0
COLLIDER_KINDS = ("spheres", "capsules", "planes", "convexes", "triangles", "fields")
GUIDE_TRACKS = (
    "bones",
    "pin_targets",
    "virtual_particles",
    "motion_constraints",
    "separation_constraints",
    "accelerations",
    "self_collision_subset",
    "attachments",
)
OUTPUT_ARRAYS = ("positions", "velocities", "status")


class Residence(IntEnum):
    NOTHING_LOCAL = 0
    POSITIONS_LOCAL = 1
    EVERYTHING_LOCAL = 2


class Command(IntEnum):
    WAKE = 1
    SLEEP = 2
    TELEPORT = 4
    HALT = 8
    POSITIONS_PLACED = 16
    VELOCITIES_PLACED = 32


class DeviceInput(IntEnum):
    SPHERES = 1
    CAPSULES = 2
    BONES = 3


class View(IntEnum):
    NORMALS = 0
    WORLD_POSITIONS = 1
    WORLD_BOUNDS = 2


FABRIC_RECORD = struct(
    *each(POINTER, "links rest_lengths short_links link_stiffness colour_starts"),
    *each(POINTER, "particle_of_vertex vertex_of_particle"),
    *each(np.int32, "particle_count vertex_count"),
    ("first_colours", np.int32, len(KINDS) + 1),
    ("spacing", np.float32),
)
TILES_RECORD = struct(
    *each(POINTER, "particles particle_starts own_starts short_links link_stiffness colour_starts"),
    *each(np.int32, "count rows resident_bytes"),
)
PINS_RECORD = struct(*each(POINTER, "rest anchors tether_lengths target_rows"))
FACES_RECORD = struct(*each(POINTER, "triangles corner_starts corners fans"), ("count", np.int32))
HINGES_RECORD = struct(*each(POINTER, "hinges rest_angles colour_starts"), ("colours", np.int32))
SKIN_RECORD = struct(
    *each(POINTER, "bones weights travel backstops capsules capsule_bones"),
    ("capsule_rows", np.int32),
    ("backstop_radius", np.float32),
)
TRACK = struct(*each(POINTER, "starts targets"), ("rows", np.int32))
COLLIDERS = struct(*((kind, TRACK) for kind in COLLIDER_KINDS))
GRID = struct(("samples", POINTER), ("sizes", np.int32, 3), *each(VEC3, "low per_metre"))
POSE = struct(("origin", np.float64, 3), ("rotation", np.float32, 4))
LOCAL_FRAME = struct(("pose", POSE), *each(VEC3, "velocity spin"))
CLOTH_STATUS = struct(
    ("carry", np.float64),
    *each(LOCAL_FRAME, "from to"),
    ("felt", POSE),
    ("unfelt", np.float64),
    *each(VEC3, "low high"),
    *each(np.float32, "top_speed_squared since_sleep_test"),
    *each(np.int32, "quiet_tests asleep started failed"),
)
CLOTH_OUTPUT = struct(*((name, POINTER) for name in OUTPUT_ARRAYS))
CLOTH_SETTINGS = struct(
    ("frequency", np.float64),
    ("pose", POSE),
    ("shares", np.float32, len(KINDS)),
    *each(np.float32, "angle_share tether_share motion_share self_collision_share link_strength"),
    ("velocity_kept", VEC3),
    *each(np.float32, "particle_mass gravity_scale friction thickness contact_mass_scale"),
    *each(np.float32, "rest_scale stretch_limit compression_limit tether_scale"),
    *each(np.float32, "motion_scale motion_bias self_collision_distance"),
    *each(VEC3, "linear_inertia angular_inertia centrifugal_inertia linear_drag angular_drag wind"),
    *each(np.float32, "gusts gust_period drag lift air_density sleep_speed sleep_interval"),
    *each(np.int32, "sleep_count iterations"),
    *each(np.uint32, "collision_group collision_mask"),
    *each(np.int32, "tethers swept enabled pushes_bodies"),
)
CLOTH_RECORD = struct(
    ("fabric", FABRIC_RECORD),
    ("tiles", TILES_RECORD),
    ("pins", PINS_RECORD),
    ("faces", FACES_RECORD),
    ("hinges", HINGES_RECORD),
    ("skin", SKIN_RECORD),
    ("outputs", CLOTH_OUTPUT, 2),
    *each(COLLIDERS, "own active"),
    *each(POINTER, "triangle_boxes capsule_bounds"),
    *((name, TRACK) for name in GUIDE_TRACKS),
    ("settings", CLOTH_SETTINGS),
    *each(np.int32, "commands command_frame"),
)
CLOTH_JOB = struct(
    *each(POINTER, "cloth scratch spare arrivals order nearby scratch_slots"),
    *each(np.int32, "scratch_slot_count rows_per_slot scratch_slot member members residence full"),
)
NEARBY_HEADER = struct(("box", VEC3, 2), *each(np.int32, "stirred any"))
BODY_DELTA = struct(
    ("sums", np.int64, 8), *each(VEC3, "velocity spin shift turn"), *each(np.float32, "seconds fall")
)
WORLD_RECORD = struct(("colliders", COLLIDERS), ("wind_field", GRID), ("wind", VEC3))
FRAME_INPUT = struct(
    *each(np.float64, "dt time"),
    *each(POINTER, "world alarm proxies impulses"),
    ("gravity", VEC3),
    *each(np.int32, "body_count number world_changed"),
)
PACKED_FRAME_INPUT = packer(FRAME_INPUT)
ENTRIES = struct(*each(POINTER, "cloths firsts owners"), ("count", np.int32))
ORDER_REQUEST = struct(("entries", ENTRIES), *each(POINTER, "keys order"), ("distance", np.float32))
INTER_COLLISION = struct(
    ("entries", ENTRIES),
    *each(POINTER, "order rows table arrivals"),
    *each(np.int32, "members iterations"),
    *each(np.float32, "distance stiffness"),
)
VIEW_REQUEST = struct(
    ("first", CLOTH_OUTPUT),
    ("fabric", FABRIC_RECORD),
    ("faces", FACES_RECORD),
    ("result", POINTER),
    *each(np.int32, "cloths view"),
)
DEVICE_INPUT_REQUEST = struct(
    *each(POINTER, "source targets verdict refusal"),
    ("ticket", np.uint64),
    *each(np.int32, "cloths rows source_stride capacity kind"),
)
HOST_BUNDLE = struct(*each(np.int32, "first_job jobs rows_per_cloth"))
HOST_CLOTH_LAUNCH = struct(
    *each(POINTER, "jobs bundles local"), ("rows_per_slot", np.int64), ("frame", FRAME_INPUT)
)
HOST_INTER_COLLISION_LAUNCH = struct(("inter_collision", INTER_COLLISION), ("frame", FRAME_INPUT))

"""NumPy mirrors of the structs of shapes."""

from enum import IntEnum

import numpy as np

from treadle.base.structs import POINTER, VEC3, VEC4, each, struct

BRANCHES = 8
MOST_CORNERS = 16
RIDGE_BITS = 10


class ShapeKind(IntEnum):
    SPHERE = 0
    CAPSULE = 1
    BOX = 2
    HULL = 3
    PLANE = 4
    MESH = 5


SYMMETRIC = struct(*each(VEC3, "diagonal off"))
POLYTOPE = struct(
    *each(POINTER, "vertices planes edges face_starts face_vertices"),
    *each(np.int32, "vertex_count face_count edge_count"),
    ("radius", np.float32),
)
SHAPE_RECORD = struct(
    ("core", POLYTOPE),
    ("boxes", POINTER),
    ("kind", np.int32),
    *each(np.float32, "inner outer"),
    *each(VEC3, "centre low high"),
    *each(SYMMETRIC, "inertia inverse_inertia"),
    *each(VEC3, "easiest_axis hardest_axis inverse_moments"),
)
BODY_PROXY = struct(
    ("box", VEC4, 2),
    ("rotation", VEC4),
    ("shape", POINTER),
    *each(VEC3, "centre velocity spin drift spin_drift"),
    ("inverse_mass", np.float32),
    *each(np.uint32, "group mask"),
    ("moving", np.int32),
    alignment=16,
)
IMPULSE = struct(("steps", np.int64, 12))

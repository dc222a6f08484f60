"""What `World`'s queries do: they check their arguments, and shape the results."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count, read_only
from treadle.base.hints import Records
from treadle.base.limits import MAX_LENGTH
from treadle.base.structs import packer
from treadle.core.attribute import ALL_BITS, SHORTEST_QUATERNION, Setting
from treadle.core.attribute import Shape as Leading
from treadle.device.inputs import as_array, as_float
from treadle.geometry.shapes import Shape, checked_shape
from treadle.rigid.attributes import BODY, POINT
from treadle.rigid.gpu_queries import LEAST_OVERLAPS, LEAST_RAYS
from treadle.rigid.handles import RigidSolver
from treadle.rigid.host_layout import HIT, QUERY_ARGUMENTS, RAY_HIT
from treadle.rigid.native import NATIVE, address_of
from treadle.rigid.queries import Batch

RAY_RESULT = np.dtype(RAY_HIT.descr)  # without the flag for alignment
QUERY_BYTES = 32  # two rows
pack_arguments = packer(QUERY_ARGUMENTS).pack


class Arguments(NamedTuple):
    """The point and the vector that make a query."""

    function: str  # that makes rows of them
    point: str
    vector: str
    like: Setting  # the vector's shape and range
    shortest: float  # of the vector


RAYS = Arguments("ray_rows", "origins", "directions", POINT, math.ulp(0))
POSES = Arguments("pose_rows", "positions", "rotations", BODY.settings["rotations"], SHORTEST_QUATERNION)


def cast_rays(
    solver: RigidSolver, origins: ArrayLike, directions: ArrayLike, max_distance: float, mask: int
) -> Records:
    rows, count, leading = _rows(RAYS, origins, directions)
    reach = min(as_float("max_distance", max_distance, 0, math.inf), MAX_LENGTH)
    batch = Batch(rows, count, reach, as_count("mask", mask, 0, ALL_BITS))
    solver.runtime.check_open()
    hits = solver.peek(
        lambda rigid: rigid.queries(count >= LEAST_RAYS).cast(batch) if rigid.groups and count else None, None
    )
    return read_only(np.ndarray(leading, RAY_RESULT, _misses(batch) if hits is None else hits))


def overlaps(
    solver: RigidSolver, shape: Shape, positions: ArrayLike, rotations: ArrayLike, margin: float, mask: int
) -> Records:
    if not checked_shape(shape).volume:
        raise ValueError("shape must be a Sphere, a Capsule, a Box or a ConvexHull")
    rows, count, _ = _rows(POSES, positions, rotations)
    batch = Batch(rows, count, as_float("margin", margin, 0, MAX_LENGTH), as_count("mask", mask, 0, ALL_BITS))
    solver.runtime.check_open()
    hits = solver.peek(
        lambda rigid: (
            rigid.queries(count >= LEAST_OVERLAPS).overlap(shape, batch) if rigid.groups and count else b""
        ),
        b"",
    )
    return read_only(np.frombuffer(hits, HIT))


def _misses(batch: Batch) -> Records:
    hits = np.zeros(batch.size, RAY_RESULT)
    hits["body"], hits["distance"] = -1, np.inf
    hits["point"] = np.frombuffer(batch.rows, np.float32).reshape(-1, 8)[:, :3]
    return hits


def _rows(arguments: Arguments, points: object, vectors: object) -> tuple[bytearray, int, Leading]:
    """Two rows for each query, and how many there are. Each argument is one value or one for each."""
    function, point, vector, like, shortest = arguments
    first = as_array(point, points, "iuf", "an array of numbers")
    second = as_array(vector, vectors, "iuf", "an array of numbers")
    leading = first.shape[:1] if first.ndim > 1 else second.shape[:1] if second.ndim > 1 else ()
    count, width = leading[0] if leading else 1, len(like.default)
    if count and first.shape in ((3,), (count, 3)) and second.shape in ((width,), (count, width)):
        rows = bytearray(count * QUERY_BYTES)
        points, vectors = first.astype(float).tobytes(), second.astype(float).tobytes()
        packed = pack_arguments(like.high, shortest, len(points), len(vectors), count)
        if NATIVE[function](packed, points, vectors, address_of(rows)):
            return rows, count, leading
    # These say what is wrong.
    POINT.checked(first, leading, "queries", point)
    like.checked(second, leading, "queries", vector)
    if count:
        raise ValueError(f"{vector} must not be zero")
    return bytearray(), count, leading

"""What `World`'s queries do: they check their arguments, and shape the results."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count, as_flag, check_range, read_only
from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_LENGTH
from treadle.base.rotations import SHORTEST_QUATERNION
from treadle.base.structs import packer
from treadle.core.attribute import ALL_BITS, Setting
from treadle.core.attribute import Shape as Leading
from treadle.core.handle import Handle
from treadle.device.inputs import as_array, as_float
from treadle.geometry.shapes import Shape, checked_shape
from treadle.rigid.attributes import BODY, POINT
from treadle.rigid.driver_handle import DriverHandle
from treadle.rigid.gpu_queries import LEAST_OVERLAPS, LEAST_RAYS
from treadle.rigid.handles import BodyHandle, RigidSolver
from treadle.rigid.host_layout import HIT, QUERY, QUERY_ARGUMENTS, RAY_HIT
from treadle.rigid.native import NATIVE, address_of
from treadle.rigid.queries import Batch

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

Ignored = BodyHandle | DriverHandle | Sequence[BodyHandle | DriverHandle | int] | ArrayLike | None


class Seen(NamedTuple):
    """What a query sees, and tells, as the user gave it."""

    mask: int = ALL_BITS
    ignore: Any = None
    sensors: bool = False
    children: bool = False


def _as_users_get(kind: np.dtype[np.void]) -> dict[bool, np.dtype[np.void]]:
    """By `children`. Without it, that field is left as padding: released programs may unpack a row."""
    whole = np.dtype(kind.descr)  # without the flag for alignment
    return {True: whole, False: whole[[name for name in whole.names or () if name != "child"]]}


FIRST_HITS, ALL_HITS = _as_users_get(RAY_HIT), _as_users_get(HIT)


def cast_rays(
    solver: RigidSolver, origins: ArrayLike, directions: ArrayLike, max_distance: float, seen: Seen
) -> Records:
    rows, count, leading = _rows(RAYS, origins, directions)
    return _first_hits(
        solver, "cast_rays", None, _batch(solver, rows, count, _reach(max_distance), seen), leading, seen
    )


def cast_shapes(
    solver: RigidSolver,
    shape: Shape,
    origins: ArrayLike,
    directions: ArrayLike,
    rotations: ArrayLike,
    max_distance: float,
    seen: Seen,
) -> Records:
    _check_solid(shape)
    rows, count, leading = _rows(RAYS, origins, directions)
    poses, turns, by_turn = _rows(POSES, np.zeros((*leading, 3)), rotations)
    if by_turn != leading:
        rows, count, leading = rows * turns, turns, by_turn
    return _first_hits(
        solver,
        "cast_shapes",
        shape,
        _batch(solver, rows + poses, count, _reach(max_distance), seen),
        leading,
        seen,
    )


def cast_rays_through(
    solver: RigidSolver, origins: ArrayLike, directions: ArrayLike, max_distance: float, seen: Seen
) -> Records:
    rows, count, _ = _rows(RAYS, origins, directions)
    return _all_hits(
        solver, "pierce_bodies", None, _batch(solver, rows, count, _reach(max_distance), seen), seen
    )


def overlaps(
    solver: RigidSolver, shape: Shape, positions: ArrayLike, rotations: ArrayLike, margin: float, seen: Seen
) -> Records:
    _check_solid(shape)
    rows, count, _ = _rows(POSES, positions, rotations)
    return _all_hits(
        solver,
        "overlap_shapes",
        shape,
        _batch(solver, rows, count, as_float("margin", margin, 0, MAX_LENGTH), seen),
        seen,
    )


def _check_solid(shape: Shape) -> None:
    if not checked_shape(shape).volume:
        raise ValueError("shape must be a Sphere, a Capsule, a Cylinder, a Box, a ConvexHull or a Compound")


def _reach(max_distance: float) -> float:
    return min(as_float("max_distance", max_distance, 0, math.inf), MAX_LENGTH)


def _batch(solver: RigidSolver, rows: bytearray, count: int, reach: float, seen: Seen) -> Batch:
    solver.runtime.check_open()
    if seen.ignore is not None:
        np.frombuffer(rows, QUERY, count)["ignored"] = _ignored_ids(solver, seen.ignore, count) + 1
    as_flag("children", seen.children)
    return Batch(
        rows, count, reach, as_count("mask", seen.mask, 0, ALL_BITS), as_flag("sensors", seen.sensors)
    )


def _ignored_ids(solver: RigidSolver, ignore: Any, count: int) -> Array:
    """One for all the queries, or one for each."""
    given = (
        [_as_id(solver, each) for each in ignore] if type(ignore) in (list, tuple) else _as_id(solver, ignore)
    )
    ids = as_array("ignore", given, "iu", "a body, a controller, a vehicle, or ids")
    check_range("ignore", ids, -1, 2**31 - 1)
    if ids.shape not in ((), (1,), (count,)):
        raise ValueError(
            f"ignore must be one body or one for each of {count:,} queries, not of shape {ids.shape}"
        )
    return ids.astype(np.int64)


def _as_id(solver: RigidSolver, value: object) -> object:
    """A batch has several. What is no handle is left as it is."""
    if isinstance(value, Handle):
        value._check_in(solver.runtime)
        bodies = value._bodies() if isinstance(value, DriverHandle) else value
        if isinstance(bodies, BodyHandle):
            return bodies._fetch("id").reshape(bodies._shape)
    return value


def _ask(solver: RigidSolver, method: str, function: str, shape: Shape | None, batch: Batch) -> Any:
    """None if there is nothing to ask."""
    are_many = batch.size >= (LEAST_OVERLAPS if shape else LEAST_RAYS)
    return solver.peek(
        lambda rigid: (
            getattr(rigid.queries(are_many), method)(function, shape, batch)
            if rigid.groups and batch.size
            else None
        ),
        None,
    )


def _first_hits(
    solver: RigidSolver, function: str, shape: Shape | None, batch: Batch, leading: Leading, seen: Seen
) -> Records:
    hits = _ask(solver, "first_hits", function, shape, batch)
    return read_only(np.ndarray(leading, FIRST_HITS[seen.children], _misses(batch) if hits is None else hits))


def _all_hits(solver: RigidSolver, function: str, shape: Shape | None, batch: Batch, seen: Seen) -> Records:
    hits = _ask(solver, "all_hits", function, shape, batch)
    return read_only(np.frombuffer(b"" if hits is None else hits, ALL_HITS[seen.children]))


def _misses(batch: Batch) -> Records:
    hits = np.zeros(batch.size, RAY_HIT)
    hits["body"], hits["child"], hits["distance"] = -1, -1, np.inf
    hits["point"] = np.frombuffer(batch.rows, QUERY, batch.size)["point"]
    return hits


def _rows(arguments: Arguments, points: object, vectors: object) -> tuple[bytearray, int, Leading]:
    """A Query for each, and how many there are. Each argument is one value or one for each."""
    function, point, vector, like, shortest = arguments
    first = as_array(point, points, "iuf", "an array of numbers")
    second = as_array(vector, vectors, "iuf", "an array of numbers")
    leading = first.shape[:1] if first.ndim > 1 else second.shape[:1] if second.ndim > 1 else ()
    count, width = leading[0] if leading else 1, len(like.default)
    if count and first.shape in ((3,), (count, 3)) and second.shape in ((width,), (count, width)):
        rows = bytearray(count * QUERY.itemsize)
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

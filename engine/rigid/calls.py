"""What `World`'s methods for bodies do: they check their arguments, and make handles and results."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count, read_only
from treadle.base.errors import ClosedError
from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_BODIES, MAX_LENGTH
from treadle.base.structs import only_fields
from treadle.core.attribute import ALL_BITS, Setting
from treadle.core.attribute import Shape as Leading
from treadle.device.inputs import as_array, as_float
from treadle.geometry.shapes import Shape
from treadle.rigid.attributes import BODY, POINT
from treadle.rigid.events import NO_EVENTS, ContactEvents
from treadle.rigid.handles import Body, BodyBatch, RigidSolver, body_handle, body_in
from treadle.rigid.joint_handle import Joint
from treadle.rigid.joints import WORLD_END
from treadle.rigid.layout import HIT
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import BodyIdentity, JointIdentity

Values = Mapping[str, object]


def add_body(solver: RigidSolver, shape: Shape, values: Values) -> Body:
    return Body._of(solver, _add(solver, [_checked_shape(shape)], (), values))


def add_bodies(solver: RigidSolver, shape: Any, positions: ArrayLike, values: Values) -> BodyBatch:
    places = as_array("positions", positions, "iuf", "an array of numbers")
    if places.ndim != 2 or not 1 <= len(places) <= MAX_BODIES:
        raise ValueError(
            f"positions must have shape (n, 3), with 1 to {MAX_BODIES:,} rows, not {places.shape}"
        )
    if isinstance(shape, Sequence | np.ndarray) and not isinstance(shape, str):
        if len(shape) != len(places):
            raise ValueError(f"shape must be one shape or {len(places):,}, not {len(shape):,}")
        shapes = [_checked_shape(each) for each in shape]
    else:
        shapes = [_checked_shape(shape)] * len(places)
    return BodyBatch._of(solver, _add(solver, shapes, (len(places),), {"positions": places, **values}))


def _add(solver: RigidSolver, shapes: list[Shape], leading: Leading, values: Values) -> BodyIdentity:
    solver.runtime.check_open()
    array = np.fromiter(shapes, object, len(shapes))
    return solver.use(lambda simulation: simulation.add(array, leading, values))


def add_joint(solver: RigidSolver, kind: str, a: Body, b: Body | None, values: Values) -> Joint:
    for name, body in (("a", a), ("b", a if b is None else b)):
        if not isinstance(body, Body):
            raise TypeError(f"{name} must be one Body, not {type(body).__name__}")
    runtime = solver.runtime
    with runtime.lock:
        runtime.check_open()
        ends = a._end(runtime), WORLD_END if b is None else b._end(runtime)
        identity = solver.use(lambda rigid: rigid.joints.add(kind, *ends, values, rigid.upcoming))
        return Joint._of(solver, identity)


def list_bodies(solver: RigidSolver) -> list[Body | BodyBatch]:
    identities: list[BodyIdentity] = solver.peek(lambda simulation: list(simulation.groups), [])
    return [body_handle(solver, each) for each in identities]


def list_joints(solver: RigidSolver) -> list[Joint]:
    identities: list[JointIdentity] = solver.peek(lambda simulation: list(simulation.joints.identities), [])
    return [Joint._of(solver, each) for each in identities]


def find_body(solver: RigidSolver, number: int) -> Body:
    number = as_count("id", number, 0, 2**31)

    def find(simulation: RigidSimulation) -> Body | None:
        slots = np.flatnonzero((simulation.bodies.records["id"] == number) & simulation.bodies.taken)
        return body_in(solver, int(slots[0])) if len(slots) else None

    if (found := solver.peek(find, None)) is None:
        raise ClosedError(f"there is no body {number} in this world: it may have been removed")
    return found


def contact_events(solver: RigidSolver) -> ContactEvents:
    solver.runtime.check_open()
    return solver.peek(RigidSimulation.events, NO_EVENTS)


def cast_rays(
    solver: RigidSolver, origins: ArrayLike, directions: ArrayLike, max_distance: float, mask: int
) -> Records:
    rows, leading = _rows("origins", origins, "directions", directions, POINT)
    lengths = np.linalg.norm(rows[:, 1], axis=1, keepdims=True)
    if not lengths.all():
        raise ValueError("directions must not be zero")
    rows[:, 1] /= lengths
    reach = min(as_float("max_distance", max_distance, 0, np.inf), MAX_LENGTH)
    mask = as_count("mask", mask, 0, ALL_BITS)
    hits = _query(solver, rows, lambda simulation: simulation.queries().cast(rows, reach, mask))
    if len(hits) < len(rows):
        hits = np.zeros(len(rows), HIT)
        hits["body"], hits["point"] = -1, rows[:, 0, :3]
    hits["distance"][hits["body"] < 0] = np.inf
    return only_fields(hits, "body distance point normal").reshape(leading)


def overlaps(
    solver: RigidSolver, shape: Shape, positions: ArrayLike, rotations: ArrayLike, margin: float, mask: int
) -> Records:
    if not _checked_shape(shape).volume:
        raise ValueError("shape must be a Sphere, a Capsule, a Box or a ConvexHull")
    rows, _ = _rows("positions", positions, "rotations", rotations, BODY.settings["rotations"])
    reach, mask = as_float("margin", margin, 0, MAX_LENGTH), as_count("mask", mask, 0, ALL_BITS)

    def find(simulation: RigidSimulation) -> Records:
        asset = simulation.bodies.asset_of(shape)
        return simulation.queries().overlap(asset.memory.address, rows, reach, mask)

    return read_only(_query(solver, rows, find))


def _query(solver: RigidSolver, rows: Array, find: Callable[[RigidSimulation], Records]) -> Records:
    solver.runtime.check_open()
    nothing = np.zeros(0, HIT)
    return solver.peek(lambda rigid: find(rigid) if rigid.groups and len(rows) else nothing, nothing)


def _checked_shape(shape: object) -> Shape:
    if not isinstance(shape, Shape) or not hasattr(shape, "_geometry"):
        raise TypeError(
            f"shape must be a Sphere, Capsule, Box, ConvexHull, TriangleMesh or Plane, not {shape!r}"
        )
    return shape


def _rows(first: str, points: object, second: str, others: object, like: Setting) -> tuple[Array, Leading]:
    """(n, 2, 4) from two arguments, each of which is one value or n."""
    given = (first, points), (second, others)
    arrays = [as_array(name, value, "iuf", "an array of numbers") for name, value in given]
    leading = next((array.shape[:1] for array in arrays if array.ndim > 1), ())
    rows = np.zeros((*(leading or (1,)), 2, 4))
    rows[:, 0, :3] = POINT.checked(arrays[0], leading, "queries", first)
    rows[:, 1, : len(like.default)] = like.checked(arrays[1], leading, "queries", second)
    return rows, leading

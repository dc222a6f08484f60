"""What `World`'s methods for bodies do: they check their arguments, and make handles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count
from treadle.base.errors import ClosedError
from treadle.base.limits import MAX_BODIES
from treadle.core.attribute import Shape as Leading
from treadle.device.inputs import as_array
from treadle.geometry.shapes import Shape, checked_shape
from treadle.rigid.events import NO_EVENTS, ContactEvents
from treadle.rigid.handles import Body, BodyBatch, RigidSolver, body_handle, member_of
from treadle.rigid.joint_handle import Joint
from treadle.rigid.joints import WORLD_END
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import BodyIdentity, JointIdentity

Values = Mapping[str, object]


def add_body(solver: RigidSolver, shape: Shape, values: Values) -> Body:
    return Body._of(solver, _add(solver, [checked_shape(shape)], (), values))


def add_bodies(solver: RigidSolver, shape: Any, positions: ArrayLike, values: Values) -> BodyBatch:
    places = as_array("positions", positions, "iuf", "an array of numbers")
    if places.ndim != 2 or not 1 <= len(places) <= MAX_BODIES:
        raise ValueError(
            f"positions must have shape (n, 3), with 1 to {MAX_BODIES:,} rows, not {places.shape}"
        )
    if isinstance(shape, Sequence | np.ndarray) and not isinstance(shape, str):
        if len(shape) != len(places):
            raise ValueError(f"shape must be one shape or {len(places):,}, not {len(shape):,}")
        shapes = [checked_shape(each) for each in shape]
    else:
        shapes = [checked_shape(shape)] * len(places)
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
    if (identity := solver.peek(lambda rigid: rigid.bodies.owner(number), None)) is None:
        raise ClosedError(f"there is no body {number} in this world: it may have been removed")
    return member_of(solver, identity, number)


def contact_events(solver: RigidSolver) -> ContactEvents:
    solver.runtime.check_open()
    return solver.peek(RigidSimulation.events, NO_EVENTS)

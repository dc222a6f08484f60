"""What `World`'s methods for bodies do: they check their arguments, and make handles."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_count, as_flag
from treadle.base.errors import ClosedError
from treadle.base.hints import Array
from treadle.base.limits import MAX_BODIES, MAX_IGNORED_PAIRS
from treadle.core.attribute import Shape as Leading
from treadle.device.inputs import as_array
from treadle.geometry.shapes import Shape
from treadle.rigid.body_table import pair_keys
from treadle.rigid.events import NO_EVENTS, NO_SENSOR_EVENTS, ContactEvents, SensorEvents
from treadle.rigid.handles import Body, BodyBatch, BodyHandle, RigidSolver, member_of
from treadle.rigid.joint_handle import Joint
from treadle.rigid.joint_settings import WORLD_END
from treadle.rigid.reshaping import checked_shapes
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import BodyIdentity
from treadle.tasks.interrupts import run_whole

Values = Mapping[str, object]


def add_body(solver: RigidSolver, shape: Shape, values: Values) -> Body:
    return Body._of(solver, _add(solver, checked_shapes(shape, 1, False), (), values))


def add_bodies(solver: RigidSolver, shape: Any, positions: ArrayLike, values: Values) -> BodyBatch:
    places = checked_places(positions)
    shapes = checked_shapes(shape, len(places), True)
    return BodyBatch._of(solver, _add(solver, shapes, (len(places),), {"positions": places, **values}))


def checked_places(positions: ArrayLike) -> Array:
    """A batch's."""
    places = as_array("positions", positions, "iuf", "an array of numbers")
    if places.ndim != 2 or not 1 <= len(places) <= MAX_BODIES:
        raise ValueError(
            f"positions must have shape (n, 3), with 1 to {MAX_BODIES:,} rows, not {places.shape}"
        )
    return places


def _add(solver: RigidSolver, shapes: Array, leading: Leading, values: Values) -> BodyIdentity:
    solver.runtime.check_open()
    return solver.use(lambda simulation: simulation.add(shapes, leading, values))


def check_body(name: str, body: object, kind: type[BodyHandle]) -> None:
    if not isinstance(body, kind):
        wanted = {Body: "one Body", BodyBatch: "a BodyBatch"}.get(kind, "a Body or a BodyBatch")
        raise TypeError(f"{name} must be {wanted}, not {type(body).__name__}")


def ignore(solver: RigidSolver, a: BodyHandle, b: BodyHandle, is_ignored: bool) -> None:
    for name, body in (("a", a), ("b", b)):
        check_body(name, body, BodyHandle)
        body._check_in(solver.runtime)
    is_ignored = as_flag("ignored", is_ignored)

    def change(rigid: RigidSimulation) -> None:
        runs = [rigid.slots_of(each._identity, each._rows) for each in (a, b)]
        first, second = (np.arange(run.start, run.stop) for run in runs)
        if len(first) * len(second) > MAX_IGNORED_PAIRS:
            raise ValueError(f"at most {MAX_IGNORED_PAIRS:,} pairs may ignore each other: use collision_mask")
        keys = pair_keys(first[:, None], second)[first[:, None] != second]

        def commit() -> None:
            rigid.bodies.ignore(keys, is_ignored)
            for run in runs:
                rigid.bodies.disturb(run, rigid.upcoming)

        run_whole(commit)

    solver.runtime.check_open()
    solver.use(change)


def add_joint(solver: RigidSolver, kind: str, a: Body, b: Body | None, values: Values) -> Joint:
    for name, body in (("a", a), ("b", a if b is None else b)):
        check_body(name, body, Body)
    runtime = solver.runtime
    with runtime.lock:
        runtime.check_open()
        ends = a._end(runtime), WORLD_END if b is None else b._end(runtime)
        identity = solver.use(lambda rigid: rigid.joints.add(kind, *ends, values, rigid.upcoming))
        return Joint._of(solver, identity)


def list_added(
    solver: RigidSolver, find: Callable[[RigidSimulation], Iterable[Any]], one: Any, batch: Any
) -> list[Any]:
    """Handles of those two classes, for the identities that `find` gives."""
    identities: list[Any] = solver.peek(lambda rigid: list(find(rigid)), [])
    return [(batch if each.shape else one)._of(solver, each) for each in identities]


def find_body(solver: RigidSolver, number: int) -> Body:
    number = as_count("id", number, 0, 2**31)
    if (identity := solver.peek(lambda rigid: rigid.bodies.owner(number), None)) is None:
        raise ClosedError(f"there is no body {number} in this world: it may have been removed")
    return member_of(solver, identity, number)


def contact_events(solver: RigidSolver) -> ContactEvents:
    solver.runtime.check_open()
    return solver.peek(RigidSimulation.events, NO_EVENTS)


def sensor_events(solver: RigidSolver) -> SensorEvents:
    solver.runtime.check_open()
    return solver.peek(RigidSimulation.sensor_events, NO_SENSOR_EVENTS)

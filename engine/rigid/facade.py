"""The part of `World` that deals with bodies. Its solver joins the world with the first of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_count, read_only
from treadle.base.errors import ClosedError
from treadle.base.limits import MAX_BODIES, MAX_LENGTH, MAX_RIGID_FREQUENCY, MAX_SUBSTEPS
from treadle.base.rotations import IDENTITY
from treadle.core.attribute import ALL_BITS
from treadle.core.runtime import Keeper
from treadle.device.inputs import as_array, as_float
from treadle.geometry.shapes import Plane, Shape
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.joint_handle import Joint
from treadle.rigid.layout import CONTACT_EVENT, HIT
from treadle.rigid.settings import VALUES, checked
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.solver import RigidSolver
from treadle.rigid.state import DEFAULT_FREQUENCY
from treadle.tasks import GraphError, Pipeline

Records = NDArray[np.void]


class ContactEvents(NamedTuple):
    """Pairs of bodies, by id. `normal` points from `b` to `a`, and `impulse` is along it, in N·s."""

    began: Records  # a, b, point, normal, impulse
    ended: Records  # a, b, normal, impulse


class WithBodies:
    __slots__ = ("_keeper", "_pipeline", "_rigid")
    _keeper: Keeper
    _pipeline: Pipeline
    _rigid: RigidSolver | None

    def _check_open(self) -> None:
        raise NotImplementedError

    def _rigid_solver(self) -> RigidSolver:
        self._check_open()
        with self._keeper.lock:
            if self._rigid is None:
                if any(guest.name == "rigid" for guest in self._keeper.guests):
                    raise GraphError("bodies need the name 'rigid', which a solver of your own has")
                solver = RigidSolver(self._keeper)
                self._keeper.adopt(solver)
                self._pipeline.add_solver(solver)
                self._rigid = solver
            return self._rigid

    @property
    def bodies(self) -> list[Body | BodyBatch]:
        """The bodies, planes and batches, in the order in which they were added."""
        return self._rigid.handles() if self._rigid else []

    @property
    def joints(self) -> list[Joint]:
        return self._rigid.joints() if self._rigid else []

    @property
    def rigid_frequency(self) -> float:
        """The bodies' substeps a second, at the least."""
        return self._rigid.simulation.frequency if self._rigid else DEFAULT_FREQUENCY

    @rigid_frequency.setter
    def rigid_frequency(self, value: float) -> None:
        frequency = as_float(
            "rigid_frequency", value, 1, min(MAX_RIGID_FREQUENCY, MAX_SUBSTEPS / self._keeper.options.max_dt)
        )
        self._rigid_solver().use(lambda simulation: setattr(simulation, "frequency", frequency))

    def add_body(self, shape: Shape, position: ArrayLike = (0.0, 0.0, 0.0), **settings: object) -> Body:
        """Any attribute that can be set is a keyword here."""
        return cast(
            Body, self._rigid_solver().add([_checked_shape(shape)], (), {"position": position, **settings})
        )

    def add_bodies(
        self, shape: Shape | Sequence[Shape], positions: ArrayLike, **settings: object
    ) -> BodyBatch:
        """A body at each of `positions`. The shape and each setting is one for all, or one for each."""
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
        return cast(
            BodyBatch, self._rigid_solver().add(shapes, (len(places),), {"positions": places, **settings})
        )

    def add_plane(self, normal: ArrayLike = (0.0, 1.0, 0.0), offset: float = 0.0, **settings: object) -> Body:
        """A static body that is solid where `normal` · x + `offset` < 0."""
        return self.add_body(Plane(normal, offset), **settings)  # type: ignore[arg-type]

    def add_joint(self, kind: str, a: Body, b: Body | None = None, **settings: object) -> Joint:
        """Joins `a` to `b`, or to the world, as they are now: "ball", "hinge", "fixed" or "distance"."""
        for name, body in (("a", a), ("b", a if b is None else b)):
            if not isinstance(body, Body):
                raise TypeError(f"{name} must be one Body, not {type(body).__name__}")
        return self._rigid_solver().add_joint(kind, a, b, settings)

    def body(self, id: int) -> Body:
        """The body that an event or a query names."""
        number = as_count("id", id, 0, 2**31)
        found = self._rigid.body_with(number) if self._rigid else None
        if found is None:
            raise ClosedError(f"there is no body {number} in this world: it may have been removed")
        return found

    @property
    def contact_events(self) -> ContactEvents:
        """The pairs that began and that ceased to touch in the last finished frame."""
        self._check_open()
        events = (
            self._rigid.use(lambda simulation: simulation.results.events())
            if self._rigid
            else np.zeros(0, CONTACT_EVENT)
        )
        began = events["began"] != 0
        return ContactEvents(
            _only(events[began], "a b point normal impulse"), _only(events[~began], "a b normal impulse")
        )

    def cast_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = MAX_LENGTH,
        *,
        mask: int = ALL_BITS,
    ) -> Records:
        """Each ray's first `body`, `distance`, `point` and `normal`. A miss has -1 and infinity."""
        rows, leading = _rows("origins", origins, "directions", directions, "positions")
        lengths = np.linalg.norm(rows[:, 1], axis=1, keepdims=True)
        if not lengths.all():
            raise ValueError("directions must not be zero")
        rows[:, 1] /= lengths
        reach, mask = (
            min(as_float("max_distance", max_distance, 0, np.inf), MAX_LENGTH),
            as_count("mask", mask, 0, ALL_BITS),
        )
        hits = self._query(
            rows, lambda simulation: simulation.queries().cast(rows.astype(np.float32), reach, mask)
        )
        if len(hits) < len(rows):
            hits = np.zeros(len(rows), HIT)
            hits["body"], hits["point"] = -1, rows[:, 0, :3]
        hits["distance"][hits["body"] < 0] = np.inf
        return _only(hits, "body distance point normal").reshape(leading)

    def overlaps(
        self,
        shape: Shape,
        positions: ArrayLike,
        rotations: ArrayLike = IDENTITY,
        *,
        margin: float = 0.0,
        mask: int = ALL_BITS,
    ) -> Records:
        """The `query`, `body`, `distance`, `point` and `normal` of all within `margin` of each pose."""
        if not _checked_shape(shape).volume:
            raise ValueError("shape must be a Sphere, a Capsule, a Box or a ConvexHull")
        rows, _ = _rows("positions", positions, "rotations", rotations, "rotations")
        reach, mask = as_float("margin", margin, 0, MAX_LENGTH), as_count("mask", mask, 0, ALL_BITS)

        def find(simulation: RigidSimulation) -> Records:
            resident = simulation.register.resident(shape)
            return simulation.queries().overlap(resident.memory.address, rows.astype(np.float32), reach, mask)

        return read_only(self._query(rows, find))

    def _query(self, rows: NDArray[Any], find: Any) -> Records:
        self._check_open()
        nothing = np.zeros(0, HIT)
        if self._rigid is None or not len(rows):
            return nothing
        return self._rigid.use(lambda simulation: find(simulation) if simulation.register.groups else nothing)


def _checked_shape(shape: object) -> Shape:
    if not isinstance(shape, Shape) or not hasattr(shape, "_geometry"):
        raise TypeError(
            f"shape must be a Sphere, Capsule, Box, ConvexHull, TriangleMesh or Plane, not {shape!r}"
        )
    return shape


def _rows(
    first: str, points: ArrayLike, second: str, others: ArrayLike, like: str
) -> tuple[NDArray[Any], tuple[int, ...]]:
    """(n, 2, 4) from two arguments, each of which is one value or n."""
    arrays = [
        as_array(name, value, "iuf", "an array of numbers")
        for name, value in ((first, points), (second, others))
    ]
    leading = next((array.shape[:1] for array in arrays if array.ndim > 1), ())
    rows = np.zeros((*(leading or (1,)), 2, 4))
    rows[:, 0, :3] = checked(first, arrays[0], leading, VALUES["positions"])
    rows[:, 1, : len(VALUES[like].default)] = checked(second, arrays[1], leading, VALUES[like])
    return rows, leading


def _only(records: Records, names: str) -> Records:
    kept = np.zeros(len(records), [(name, records.dtype[name]) for name in names.split()])
    for name in names.split():
        kept[name] = records[name]
    return read_only(kept)

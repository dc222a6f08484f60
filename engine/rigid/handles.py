"""The objects through which users read and change bodies."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_choice
from treadle.base.errors import ClosedError
from treadle.base.hints import Array, Doubles, Records
from treadle.base.rotations import rotate
from treadle.core.grip import Grip
from treadle.core.handle import Batch, Handle
from treadle.core.runtime import DeviceSolver, Runtime
from treadle.geometry.shapes import Shape
from treadle.geometry.weighting import unweighted
from treadle.rigid.attributes import LOAD, PLACED, POINT, ZEROS
from treadle.rigid.body_values import checked_field, checked_vectors
from treadle.rigid.contacts import contacts_of
from treadle.rigid.grip import BodyGrip
from treadle.rigid.joint_settings import End
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import BodyIdentity
from treadle.rigid.typed import BodyAttributes, BodyBatchAttributes
from treadle.tasks.interrupts import run_whole

RigidSolver = DeviceSolver[RigidSimulation]


class BodyHandle(Handle[RigidSimulation, BodyIdentity]):
    """What a body and a batch have in common. A change wakes the body."""

    __slots__ = ()

    def _get(self, name: str) -> Any:
        solver, identity, rows = self._solver, self._identity, self._rows
        rigid = solver.simulation
        array = rigid.bodies.unplaced.get(name) if rigid else None
        if array is None or rigid is None or identity not in rigid.groups or solver.runtime.inherited:
            value = super()._get(name)
            if self._shape or type(value) is not np.ndarray or name == "user_data":
                return value
        elif self._shape:
            return array[identity.first : identity.first + rows.stop]
        else:
            value = array[identity.first + rows.start]
        value = value.copy()  # a view would keep the other bodies' results alive
        value.setflags(False)
        return value

    def _moment(self, load: bytes, point: ArrayLike) -> bytes:
        points = checked_vectors(POINT, "point", point, self._shape)
        pose = self._get("positions").tobytes(), self._get("rotations").tobytes()
        return self._solver.use(
            lambda rigid: rigid.bodies.moments(points, load, pose, rigid.slots_of(self._identity, self._rows))
        )

    def _apply(self, function: str, linear: bytes, angular: bytes) -> None:
        self._solver.use(
            lambda rigid: rigid.bodies.apply(
                function, linear, angular, rigid.slots_of(self._identity, self._rows), rigid.upcoming
            )
        )

    def apply_force(self, force: ArrayLike, point: ArrayLike | None = None) -> None:
        """In newtons, all through the next frame, at a point in the world or else the centre of mass."""
        load = checked_vectors(LOAD, "force", force, self._shape)
        self._apply("add_forces", load, b"" if point is None else self._moment(load, point))

    def apply_torque(self, torque: ArrayLike) -> None:
        """In N·m about the world's axes, all through the next frame."""
        self._apply("add_forces", b"", checked_vectors(LOAD, "torque", torque, self._shape))

    def apply_impulse(self, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """In N·s, at the start of the next frame."""
        load = checked_vectors(LOAD, "impulse", impulse, self._shape)
        self._apply("add_impulses", load, b"" if point is None else self._moment(load, point))

    def apply_angular_impulse(self, impulse: ArrayLike) -> None:
        """In N·m·s, at the start of the next frame."""
        self._apply("add_impulses", b"", checked_vectors(LOAD, "angular_impulse", impulse, self._shape))

    def move_to(self, position: ArrayLike | None = None, rotation: ArrayLike | None = None) -> None:
        """Carries a kinematic body there during the next frame, pushing what is in its way."""
        pose = self._target("position", position), self._target("rotation", rotation)
        given = position is not None, rotation is not None
        self._solver.use(
            lambda rigid: rigid.bodies.steer(
                pose, given, rigid.slots_of(self._identity, self._rows), rigid.upcoming
            )
        )

    def _target(self, name: str, value: ArrayLike | None) -> bytes:
        if value is None:
            present: bytes = self._get(name).tobytes()
            return present
        return checked_field(name, value, self._shape)

    def wake(self) -> None:
        """Starts a sleeping body again from the next frame."""
        self._solver.use(
            lambda rigid: rigid.bodies.disturb(rigid.slots_of(self._identity, self._rows), rigid.upcoming)
        )

    def reset(self) -> None:
        """Puts it at rest where it is. That revives one that has failed, as does setting its position."""

        def commit() -> None:
            self._set("positions", self._get("positions"))
            self._set("velocities", ZEROS)
            self._set("angular_velocities", ZEROS)

        with self._solver.runtime.lock:
            run_whole(commit)

    @property
    def contacts(self) -> Records:
        """What it touched in the last step. Two bodies may have several rows.

        The fields are `a` (its own id), `b`, `point`, `normal` (towards it), `force` along that, and
        `child_a` and `child_b` of compounds. Rows on one flat floor share a point, and one has all the force.
        """
        return self._solver.use(lambda rigid: contacts_of(rigid, rigid.slots_of(self._identity, self._rows)))

    def _shapes(self) -> list[Shape]:
        """Once it is removed, those that it was made with."""
        try:
            shapes: list[Shape] = self._fetch("shape")
        except ClosedError:
            shapes = [unweighted(shape)[0] for shape in self._identity.shapes[self._rows]]
        return shapes

    def device_array(self, name: str = "positions") -> Any:
        """`positions`, `rotations`, `velocities` or `angular_velocities`, as in `Cloth.device_array`."""
        return self._export(as_choice("name", name, PLACED))

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        """A body is pickled together with its world."""
        return _handle_in, (self._solver.runtime.world, int(self._fetch("id")[0]), bool(self._shape))


def _handle_in(world: Any, first_id: int, is_batch: bool) -> object:
    body = world.body(first_id)
    return body_handle(body._solver, body._identity) if is_batch else body


class Body(BodyHandle, BodyAttributes):
    """One body in a world, from `World.add_body` or out of a batch."""

    __slots__ = ()

    @property
    def shape(self) -> Shape:
        """It can be set. The body then keeps its pose, its mass and its joints."""
        return self._shapes()[0]

    @shape.setter
    def shape(self, shape: Shape) -> None:
        self._set("shape", shape)

    @property
    def ignored(self) -> list["Body"]:
        """Those that `World.ignore` keeps it from meeting."""

        def slots(rigid: RigidSimulation) -> list[int]:
            own, keys = rigid.slots_of(self._identity, self._rows).start, rigid.bodies.ignored
            low, high = keys >> 32, keys & 0xFFFFFFFF
            return [*low[high == own].tolist(), *high[low == own].tolist()]

        with self._solver.runtime.lock:
            return [body_in(self._solver, slot) for slot in self._solver.use(slots)]

    def _anchorage(self, runtime: object) -> tuple[int, Array, Array]:
        self._check_in(runtime)
        return self._identity.first + self._rows.start, self.position, self.rotation

    @classmethod
    def _drawn_as(cls, runtime: Runtime, key: Hashable, number: int) -> "Body | None":
        """A wheel stands for its chassis."""
        is_own = key == "body" or (isinstance(key, str) and key.startswith("wheel_"))
        return runtime.world.body(number) if is_own else None

    def _grip(self, point: Doubles) -> Grip | None:
        return BodyGrip(self, point) if self.kind == "dynamic" and not self.failed else None

    def _end(self, runtime: object) -> End:
        slot, position, rotation = self._anchorage(runtime)
        centre, arm = (
            position.astype(float),
            self._solver.use(lambda rigid: rigid.shape_in(slot)).centre_of_mass,
        )
        return End(
            slot, centre + rotate(rotation, arm) if np.count_nonzero(arm) else centre, rotation.astype(float)
        )

    def __repr__(self) -> str:
        return f"<Body {self._identity.first_id + self._rows.start}, {self.shape!r}>"


class BodyBatch(BodyHandle, BodyBatchAttributes, Batch[RigidSimulation, BodyIdentity, Body]):
    """Bodies from `World.add_bodies`, with a body's attributes and a leading axis."""

    __slots__ = ()
    _member = Body

    @property
    def ids(self) -> NDArray[np.int32]:
        """The bodies' numbers in events and queries. They are consecutive."""
        ids: NDArray[np.int32] = self._fetch("id")
        return ids

    @property
    def shapes(self) -> list[Shape]:
        """One for each body. It can be set, to one shape or one for each."""
        return self._shapes()

    @shapes.setter
    def shapes(self, shapes: Shape | Sequence[Shape]) -> None:
        self._set("shape", shapes)

    def __repr__(self) -> str:
        return f"<BodyBatch of {len(self):,} bodies>"


def body_handle(solver: RigidSolver, identity: BodyIdentity) -> Body | BodyBatch:
    return (BodyBatch if identity.shape else Body)._of(solver, identity)


def member_of(solver: RigidSolver, identity: BodyIdentity, number: int) -> Body:
    """The body with that id."""
    return (
        Body(solver, identity, number - identity.first_id) if identity.shape else Body._of(solver, identity)
    )


def body_in(solver: RigidSolver, slot: int) -> Body:
    def find(rigid: RigidSimulation) -> Body:
        identity = rigid.bodies.owner(number := int(rigid.bodies.columns["id"][slot]))
        assert identity is not None
        return member_of(solver, identity, number)

    return solver.use(find)

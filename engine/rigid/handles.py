"""The objects through which users read and change bodies."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, SupportsIndex, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_choice, read_only
from treadle.base.rotations import rotate
from treadle.geometry.shapes import Shape
from treadle.rigid.constants import PLACED
from treadle.rigid.joints import End
from treadle.rigid.results import FLAGS
from treadle.rigid.settings import SINGULARS, VALUES, VECTOR, ZEROS, checked
from treadle.rigid.state import Group

if TYPE_CHECKING:
    from treadle.rigid.simulation import RigidSimulation
    from treadle.rigid.solver import RigidSolver
    from treadle.world import World

Floats = NDArray[np.float32]
One = TypeVar("One")


class Attribute(Generic[One]):
    """`One` on a body, and with a leading axis on a batch."""

    def __init__(self, doc: str, *, can_be_set: bool = True) -> None:
        self.__doc__, self._can_be_set = doc, can_be_set

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, handle: None, owner: type) -> Self: ...
    @overload
    def __get__(self, handle: Body, owner: type) -> One: ...
    @overload
    def __get__(self, handle: Handle, owner: type) -> Any: ...
    def __get__(self, handle: Handle | None, owner: type) -> Any:
        if handle is None:
            return self
        values = handle._fetch(SINGULARS.get(self._name, self._name))
        values = values if handle._leading else values[0, ...]
        return values if values.ndim else values.item()

    def __set__(self, handle: Handle, value: object) -> None:
        if not self._can_be_set:
            raise AttributeError(f"a body's {self._name} cannot be set")
        handle._use(
            lambda simulation: simulation.set(
                self._name, value, handle._shapes, handle._slots, handle._leading
            )
        )


class Handle:
    """What a body and a batch have in common. A change applies from the next frame, and wakes the body."""

    __slots__ = ("__weakref__", "_group", "_leading", "_slots", "_solver")

    kind = Attribute[str]('"dynamic", "kinematic" or "static".')
    mass = Attribute[float]("In kg. Setting it sets `density`.")
    density = Attribute[float]("In kg/m³.")
    friction = Attribute[float]("A pair has the geometric mean of its two.")
    restitution = Attribute[float]("From 0 to 1. A pair has the greater of its two.")
    linear_damping = Attribute[float]("In 1/s.")
    angular_damping = Attribute[float]("In 1/s.")
    gravity_scale = Attribute[float]("Multiplies the world's gravity.")
    sleep_speed = Attribute[float]("It may sleep once all of it is slower than this, in m/s. 0 is never.")
    collision_group = Attribute[int]("Bits. Two things collide if each one's group meets the other's mask.")
    collision_mask = Attribute[int]("Bits.")
    static_events = Attribute[bool](
        "Whether, when kinematic, it raises events with static and kinematic bodies."
    )

    positions = Attribute[Floats]("(3,): the origin of its shape, in the world.")
    rotations = Attribute[Floats]("(4,): a quaternion x, y, z, w.")
    velocities = Attribute[Floats]("(3,): of its centre of mass, in m/s.")
    angular_velocities = Attribute[Floats]("(3,): about the world's axes, in rad/s.")
    asleep = Attribute[bool]("Whether it is asleep, or if it is not dynamic, still.", can_be_set=False)
    failed = Attribute[bool](
        "Whether it turned non-finite and was stopped. `reset` revives it.", can_be_set=False
    )

    def __init__(self, solver: RigidSolver, group: Group, slots: slice, leading: tuple[int, ...]) -> None:
        self._solver, self._group, self._slots, self._leading = solver, group, slots, leading

    @property
    def _shapes(self) -> NDArray[np.object_]:
        return self._group.shapes[
            self._slots.start - self._group.first : self._slots.stop - self._group.first
        ]

    def _use(self, action: Callable[[RigidSimulation], One]) -> One:
        def if_present(simulation: RigidSimulation) -> One:
            simulation.register.check_present(self._group)
            return action(simulation)

        return self._solver.use(if_present)

    def _fetch(self, name: str) -> NDArray[Any]:
        if name in PLACED or name in FLAGS:
            return self._use(lambda simulation: simulation.results.read(name, self._slots))
        return read_only(
            self._use(lambda simulation: simulation.register.get(name, self._shapes, self._slots))
        )

    def _centres(self) -> NDArray[np.float64]:
        arms = np.array(
            [shape.centre_of_mass for shape in self._shapes[: 1 if len(set(self._shapes)) == 1 else None]]
        )
        return np.asarray(self._fetch("positions") + rotate(self._fetch("rotations"), arms))

    def _push(
        self, name: str, value: ArrayLike, moment: str | None = None, point: ArrayLike | None = None
    ) -> None:
        loads = {name: checked(name, value, self._leading, VECTOR)}
        if moment is not None and point is not None:
            loads[moment] = np.cross(
                checked("point", point, self._leading, VALUES["positions"]) - self._centres(), loads[name]
            )
        self._use(lambda simulation: simulation.register.push(loads, self._slots, simulation.upcoming))

    def apply_force(self, force: ArrayLike, point: ArrayLike | None = None) -> None:
        """In newtons, all through the next frame, at a point in the world or else the centre of mass."""
        self._push("force", force, "torque", point)

    def apply_torque(self, torque: ArrayLike) -> None:
        self._push("torque", torque)

    def apply_impulse(self, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """In N·s, at the start of the next frame."""
        self._push("impulse", impulse, "angular_impulse", point)

    def apply_angular_impulse(self, impulse: ArrayLike) -> None:
        self._push("angular_impulse", impulse)

    def move_to(self, position: ArrayLike | None = None, rotation: ArrayLike | None = None) -> None:
        """Carries a kinematic body there during the next frame, pushing what is in its way."""
        targets = {
            name: checked(name, value, self._leading)
            for name, value in (("position", position), ("rotation", rotation))
            if value is not None
        }
        pose = {
            name: self._fetch(SINGULARS[name]) for name in ("position", "rotation") if name not in targets
        }
        self._use(
            lambda simulation: simulation.register.steer(targets, pose, self._slots, simulation.upcoming)
        )

    def wake(self) -> None:
        self._use(lambda simulation: simulation.register.disturb(self._slots, simulation.upcoming))

    def reset(self) -> None:
        """Puts it at rest where it is. That revives one that has failed, as does setting its position."""
        with self._solver.keeper.lock:
            self.positions, self.velocities, self.angular_velocities = self.positions, ZEROS, ZEROS

    def device_array(self, name: str = "positions") -> Any:
        """One of the four arrays of motion with no copy, on the terms of a cloth's `device_array`."""
        name = as_choice("name", name, PLACED)
        return self._use(lambda simulation: simulation.results.lend(name, self._slots, self._leading))

    def __copy__(self) -> NoReturn:
        raise TypeError("a body cannot be copied: add another, or copy its world")

    def __reduce__(self) -> tuple[Callable[..., Handle], tuple[object, ...]]:
        """A body is pickled together with its world."""
        return _handle_in, (self._solver.keeper.world, int(self._fetch("id")[0]), bool(self._leading))

    def _key(self) -> tuple[object, ...]:
        return self._solver, self._group, self._slots.start, self._leading

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Handle) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


def _handle_in(world: World, first_id: int, is_batch: bool) -> Handle:
    body = world.body(first_id)
    return body._solver.handle(body._group) if is_batch else body


class Body(Handle):
    """One body in a world, from `World.add_body` or out of a batch."""

    __slots__ = ()

    id = Attribute[int](
        "Its number in events and queries, which no other body of the world ever has.", can_be_set=False
    )
    position = Attribute[Floats]("The same as `positions`.")
    rotation = Attribute[Floats]("The same as `rotations`.")
    velocity = Attribute[Floats]("The same as `velocities`.")
    angular_velocity = Attribute[Floats]("The same as `angular_velocities`.")

    @property
    def shape(self) -> Shape:
        shape: Shape = self._shapes[0]
        return shape

    def _check_in(self, keeper: object) -> None:
        if self._solver.keeper is not keeper:
            raise ValueError(f"{self!r} belongs to another world")

    def _anchorage(self, keeper: object) -> tuple[int, NDArray[Any], NDArray[Any]]:
        self._check_in(keeper)
        return self._slots.start, self.position, self.rotation

    def _end(self) -> End:
        return End(self._slots.start, self._centres()[0], self.rotation.astype(np.float64))

    def __repr__(self) -> str:
        return f"<Body {self._group.first_id + self._slots.start - self._group.first}, {self.shape!r}>"


class BodyBatch(Handle):
    """Bodies from `World.add_bodies`, with a body's attributes and a leading axis."""

    __slots__ = ()

    @property
    def ids(self) -> NDArray[np.int32]:
        """They are consecutive."""
        return self._fetch("id")

    @property
    def shapes(self) -> list[Shape]:
        return list(self._shapes)

    def __len__(self) -> int:
        return len(self._group.shapes)

    def __getitem__(self, index: SupportsIndex) -> Body:
        position = operator.index(index)
        if not -len(self) <= position < len(self):
            raise IndexError(f"index {position} is out of range for a batch of {len(self):,} bodies")
        slot = self._group.first + position % len(self)
        return Body(self._solver, self._group, slice(slot, slot + 1), ())

    def __iter__(self) -> Iterator[Body]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<BodyBatch of {len(self):,} bodies>"

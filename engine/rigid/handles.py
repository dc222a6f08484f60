"""The objects through which users read and change bodies."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_choice
from treadle.base.hints import Array, Doubles
from treadle.base.rotations import rotate
from treadle.core.handle import Batch, Handle
from treadle.core.runtime import DeviceSolver
from treadle.geometry.shapes import Shape
from treadle.rigid.attributes import LOAD, ONE_BODY, PLACED, POINT, ZEROS
from treadle.rigid.body_table import BodyTable
from treadle.rigid.joints import End
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import BodyIdentity
from treadle.rigid.typed import BodyAttributes, BodyBatchAttributes
from treadle.tasks.interrupts import run_whole

RigidSolver = DeviceSolver[RigidSimulation]


class BodyHandle(Handle[RigidSimulation, BodyIdentity]):
    """What a body and a batch have in common. A change wakes the body."""

    __slots__ = ()

    def _edit(self, change: Callable[[BodyTable, slice, int], object]) -> None:
        """`change` is given the slots, and the frame that it is for."""
        identity, rows = self._identity, self._rows
        self._solver.use(lambda rigid: change(rigid.bodies, rigid.slots_of(identity, rows), rigid.upcoming))

    def _centres(self) -> Doubles:
        shapes = self._identity.shapes[self._rows]
        arms = np.array([shape.centre_of_mass for shape in shapes[: 1 if len(set(shapes)) == 1 else None]])
        return np.asarray(self._fetch("positions") + rotate(self._fetch("rotations"), arms))

    def _apply(self, name: str, value: ArrayLike, moment: str = "", point: ArrayLike | None = None) -> None:
        loads = {name: LOAD.checked(value, self._shape, "bodies", name)}
        if point is not None:
            arms = POINT.checked(point, self._shape, "bodies", "point") - self._centres()
            loads[moment] = np.cross(arms, loads[name])
        self._edit(lambda bodies, slots, frame: bodies.apply(loads, slots, frame))

    def apply_force(self, force: ArrayLike, point: ArrayLike | None = None) -> None:
        """In newtons, all through the next frame, at a point in the world or else the centre of mass."""
        self._apply("force", force, "torque", point)

    def apply_torque(self, torque: ArrayLike) -> None:
        """In N·m about the world's axes, all through the next frame."""
        self._apply("torque", torque)

    def apply_impulse(self, impulse: ArrayLike, point: ArrayLike | None = None) -> None:
        """In N·s, at the start of the next frame."""
        self._apply("impulse", impulse, "angular_impulse", point)

    def apply_angular_impulse(self, impulse: ArrayLike) -> None:
        """In N·m·s, at the start of the next frame."""
        self._apply("angular_impulse", impulse)

    def move_to(self, position: ArrayLike | None = None, rotation: ArrayLike | None = None) -> None:
        """Carries a kinematic body there during the next frame, pushing what is in its way."""
        targets = ONE_BODY.checked_unless_none(self._shape, position=position, rotation=rotation)
        pose = {name: self._fetch(name) for name in ("position", "rotation") if name not in targets}
        self._edit(lambda bodies, slots, frame: bodies.steer(targets, pose, slots, frame))

    def wake(self) -> None:
        """Starts a sleeping body again from the next frame."""
        self._edit(BodyTable.disturb)

    def reset(self) -> None:
        """Puts it at rest where it is. That revives one that has failed, as does setting its position."""

        def commit() -> None:
            self._set("positions", self._get("positions"))
            self._set("velocities", ZEROS)
            self._set("angular_velocities", ZEROS)

        with self._solver.runtime.lock:
            run_whole(commit)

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
        """What it was made with."""
        shape: Shape = self._identity.shapes[self._rows.start]
        return shape

    def _anchorage(self, runtime: object) -> tuple[int, Array, Array]:
        self._check_in(runtime)
        return self._identity.first + self._rows.start, self.position, self.rotation

    def _end(self, runtime: object) -> End:
        slot, _, rotation = self._anchorage(runtime)
        return End(slot, self._centres()[0], rotation.astype(np.float64))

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
        """One for each body."""
        return list(self._identity.shapes)

    def __repr__(self) -> str:
        return f"<BodyBatch of {len(self):,} bodies>"


def body_handle(solver: RigidSolver, identity: BodyIdentity) -> Body | BodyBatch:
    return (BodyBatch if identity.shape else Body)._of(solver, identity)


def body_in(solver: RigidSolver, slot: int) -> Body:
    identity = solver.use(lambda simulation: simulation.bodies.owners[slot])
    handle = body_handle(solver, identity)
    return handle if isinstance(handle, Body) else handle[slot - identity.first]

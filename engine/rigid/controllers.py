"""Character controllers: adding them, and the objects through which users move them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_flag
from treadle.base.hints import Array, Mask
from treadle.base.limits import MAX_BODY_SIZE, MAX_SPEED, MIN_BODY_SIZE
from treadle.core.attribute import Setting
from treadle.core.attribute import Shape as Leading
from treadle.core.handle import Batch
from treadle.device.inputs import as_float
from treadle.geometry.compounds import Compound
from treadle.geometry.shapes import Capsule, Shape, Sphere
from treadle.rigid import query_calls
from treadle.rigid.attributes import BODY, POINT
from treadle.rigid.driver_handle import DriverHandle
from treadle.rigid.driver_layout import Footing
from treadle.rigid.driver_typed import ControllerAttributes, ControllerBatchAttributes
from treadle.rigid.handles import Body, BodyBatch, RigidSolver
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import DriverIdentity
from treadle.tasks.interrupts import run_whole

VELOCITY = BODY.settings["velocities"]
JUMP_SPEED = Setting("speed", 0.0, "", low=-MAX_SPEED, high=MAX_SPEED)
OF_THE_BODY = ("collision_group", "collision_mask", "enabled", "user_data")  # keywords that go to it


@lru_cache(64)
def _standing_capsule(radius: float, height: float) -> Shape:
    """Its origin is at its feet, so that they stay put when it changes."""
    half = height / 2 - radius
    return Compound(
        [(Capsule(radius, half) if half >= MIN_BODY_SIZE else Sphere(radius), (0, height / 2, 0))]
    )


def _checked_height(height: object, radius: float) -> float:
    checked = as_float("height", height, MIN_BODY_SIZE, MAX_BODY_SIZE)
    if checked < 2 * radius:
        raise ValueError(
            f"height takes in both caps, so it must be at least twice the radius, {2 * radius:g}, "
            f"not {checked:g}"
        )
    return checked


def add_controllers(
    solver: RigidSolver,
    radius: float,
    height: float,
    positions: object,
    leading: Leading,
    given: Mapping[str, object],
) -> DriverIdentity:
    radius = as_float("radius", radius, MIN_BODY_SIZE, MAX_BODY_SIZE)
    shapes = np.full(leading or 1, _standing_capsule(radius, _checked_height(height, radius)), object)
    of_body = {name: value for name, value in given.items() if name in OF_THE_BODY}
    of_body |= {"kind": "kinematic", "positions" if leading else "position": positions}

    def add(rigid: RigidSimulation) -> DriverIdentity:
        records = rigid.controllers.new_records(
            leading, {name: given[name] for name in given if name not in OF_THE_BODY}
        )
        bodies, enter_bodies = rigid.prepare(shapes, leading, of_body)
        identity, enter = rigid.controllers.prepare(records, leading, bodies, 0, rigid.upcoming)

        def commit() -> None:
            enter_bodies()
            enter()

        run_whole(commit)
        return identity

    solver.runtime.check_open()
    return solver.use(add)


class ControllerHandle(DriverHandle):
    """What a controller and a batch have in common."""

    __slots__ = ()
    _table_name = "controllers"

    def _result(self, rigid: RigidSimulation, name: str, slots: slice) -> Array:
        if name in ("position", "velocity"):
            return np.array(self._of_bodies(rigid, name))
        if name in ("radius", "height"):
            geometries = [shape._geometry for shape in self._of_bodies(rigid, "shape")]
            return np.array([each.inner if name == "radius" else each.bounds[1, 1] for each in geometries])
        status = rigid.driver_status(rigid.controllers, slots)
        if name in ("grounded", "sliding"):
            return np.asarray(
                status["footing"] == (Footing.ON_GROUND if name == "grounded" else Footing.ON_STEEP_GROUND)
            )
        return (
            np.where(status["footing"] == Footing.UNKNOWN_FOOTING, -1, status[name])
            if name in ("ground", "obstacle")
            else status[name].copy()
        )

    def _set(self, name: str, value: object) -> None:
        if name != "position":
            return super()._set(name, value)
        return setattr(self._bodies(), "positions", POINT.checked(value, self._shape, "controllers", name))

    def _order(self, stamp: str, **values: object) -> None:
        self._solver.use(
            lambda rigid: rigid.controllers.order(stamp, values, self._slots(rigid), rigid.upcoming)
        )

    def move(self, velocity: ArrayLike) -> None:
        """Walks at that velocity, over its ground's, for the next frame. A y lifts it, as on a ladder."""
        self._order("wish_at", wish=VELOCITY.checked(velocity, self._shape, "controllers", "velocity"))

    def jump(self, speed: ArrayLike, *, in_air: bool = False) -> None:
        """Takes off as the next frame starts, if it is grounded or with `in_air`. A speed of 0 is no jump."""
        self._order(
            "jump_at",
            jump_speed=JUMP_SPEED.checked(speed, self._shape, "controllers"),
            jumps_in_air=as_flag("in_air", in_air),
        )

    def _resize(self, height: float) -> Mask:
        with self._solver.runtime.lock:
            radius, heights = float(self._fetch("radius")[0]), self._fetch("height")
            height = _checked_height(height, radius)
            fits = np.ones(len(heights), bool)
            for row in np.flatnonzero(heights < height).tolist():
                fits[row] = self._has_room(row, radius, height)
            shapes = self._solver.use(lambda rigid: self._of_bodies(rigid, "shape"))
            wanted = np.where(
                fits, np.array(_standing_capsule(radius, height), object), np.array(shapes, object)
            )
            if wanted.tolist() != shapes:
                self._solver.use(lambda rigid: rigid.reshape(self._identity.bodies, self._body_rows, wanted))
            return fits

    def _has_room(self, row: int, radius: float, height: float) -> bool:
        """Whether its head can rise that far."""
        body = Body(self._solver, self._identity.bodies, self._body_rows.start + row)
        shape = _standing_capsule(radius, height)
        hits = query_calls.overlaps(
            self._solver, shape, body.position, body.rotation, 0, query_calls.Seen(body.collision_mask, body)
        )
        others = (
            self._solver.runtime.world.body(number)
            for number in hits["body"][hits["point"][:, 1] > body.position[1] + radius]
        )
        return not any(
            other.collision_mask & body.collision_group and other not in body.ignored for other in others
        )

    def _remove(self) -> None:
        self._solver.use(self._check_whole)
        self._bodies()._remove()

    def device_array(self, name: str = "positions") -> Any:
        """Its body's `positions` or `velocities`, as in `Cloth.device_array`."""
        return self._bodies().device_array(name)


class Controller(ControllerHandle, ControllerAttributes):
    """A player or another character, from `World.add_controller` or out of a batch."""

    __slots__ = ()

    @property
    def body(self) -> Body:
        """The kinematic body by which all else meets it. Its `enabled` takes it out of play."""
        body: Body = self._bodies()
        return body

    @property
    def id(self) -> int:
        """Its body's."""
        return self.body.id

    def resize(self, height: float) -> bool:
        """Crouches, or stands up if there is room. Returns whether it now has that height."""
        return bool(self._resize(height)[0])

    def __repr__(self) -> str:
        return f"<Controller {self._identity.bodies.first_id + self._body_rows.start}>"


class ControllerBatch(
    ControllerHandle, ControllerBatchAttributes, Batch[RigidSimulation, DriverIdentity, Controller]
):
    """Controllers from `World.add_controllers`, with a controller's attributes and a leading axis."""

    __slots__ = ()
    _member = Controller

    @property
    def bodies(self) -> BodyBatch:
        """As a controller's `body`."""
        bodies: BodyBatch = self._bodies()
        return bodies

    @property
    def positions(self) -> Array:
        """The same as `position`, by the name that a batch of bodies has for it."""
        return self.position

    @positions.setter
    def positions(self, positions: ArrayLike) -> None:
        self._set("position", positions)

    def resize(self, height: float) -> Mask:
        """As a controller's, for each."""
        return self._resize(height)

    def __repr__(self) -> str:
        return f"<ControllerBatch of {len(self):,} controllers>"

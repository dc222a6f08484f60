"""Vehicles: adding them, and the objects through which users drive them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import as_flag
from treadle.base.hints import Array
from treadle.base.limits import MAX_BODY_SIZE, MIN_BODY_SIZE
from treadle.base.rotations import rotate
from treadle.core.handle import Batch
from treadle.device.inputs import as_float
from treadle.geometry.meshes import as_shaped
from treadle.rigid.driver_handle import DriverHandle
from treadle.rigid.driver_layout import MOST_WHEELS
from treadle.rigid.driver_typed import VehicleAttributes, VehicleBatchAttributes
from treadle.rigid.handles import Body, BodyBatch, RigidSolver
from treadle.rigid.layout import BodyKind
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import DriverIdentity
from treadle.rigid.wheels import are_grounded, wheel_positions, wheel_rotations
from treadle.tasks.interrupts import run_whole

OF_WHEELS = {
    "wheel_spins": "spin",
    "compressions": "compression",
    "wheel_loads": "load",
    "wheel_slips": "slip",
}


@dataclass(frozen=True)
class Wheel:
    """`position` is its hub's with no load on its spring, in the chassis' frame: z is ahead, and y is up."""

    position: ArrayLike
    radius: float
    _: KW_ONLY
    steers: bool = False
    drives: bool = True

    def __post_init__(self) -> None:
        position = as_shaped("position", self.position, (3,), -MAX_BODY_SIZE, MAX_BODY_SIZE)
        object.__setattr__(self, "position", tuple(position.tolist()))
        object.__setattr__(self, "radius", as_float("radius", self.radius, MIN_BODY_SIZE, MAX_BODY_SIZE))
        as_flag("steers", self.steers)
        as_flag("drives", self.drives)


def add_vehicles(
    solver: RigidSolver, chassis: Body | BodyBatch, wheels: Sequence[Wheel], given: Mapping[str, object]
) -> DriverIdentity:
    chassis._check_in(solver.runtime)
    if not isinstance(wheels, Sequence) or not all(isinstance(wheel, Wheel) for wheel in wheels):
        raise TypeError(f"wheels must be a list of Wheel, not {wheels!r}")
    if not 1 <= len(wheels) <= MOST_WHEELS:
        raise ValueError(f"a vehicle has 1 to {MOST_WHEELS} wheels, not {len(wheels):,}")

    def add(rigid: RigidSimulation) -> DriverIdentity:
        bodies = rigid.bodies.records[rigid.slots_of(chassis._identity, chassis._rows)]
        if (bodies["kind"] != BodyKind.DYNAMIC).any() or bodies["vehicle"].any():
            raise ValueError("chassis must be a dynamic body that is not a vehicle's already")
        records = rigid.vehicles.new_records(chassis._shape, given)
        records["wheel_count"], records["made_at"] = len(wheels), rigid.upcoming
        records["wheels"][:, : len(wheels)] = [
            (each.position, each.radius, each.steers, each.drives) for each in wheels
        ]
        identity, enter = rigid.vehicles.prepare(
            records, chassis._shape, chassis._identity, chassis._rows.start, rigid.upcoming
        )
        run_whole(enter)
        return identity

    solver.runtime.check_open()
    return solver.use(add)


class VehicleHandle(DriverHandle):
    """What a vehicle and a batch have in common. Its controls keep their values until you set them again."""

    __slots__ = ()
    _table_name = "vehicles"

    @property
    def wheels(self) -> list[Wheel]:
        """As they were given."""
        count, wheels = self._fetch("wheel_count")[0], self._fetch("wheels")[0]
        return [
            Wheel(each["position"], each["radius"], steers=bool(each["steers"]), drives=bool(each["drives"]))
            for each in wheels[:count]
        ]

    def _result(self, rigid: RigidSimulation, name: str, slots: slice) -> Array:
        records, rotations = rigid.vehicles.records[slots], self._of_bodies(rigid, "rotations")
        if name == "speed":
            return np.asarray(
                np.vecdot(
                    self._of_bodies(rigid, "velocities"), rotate(rotations, np.array([0, 0, 1], np.float32))
                )
            )
        whole = rigid.driver_status(rigid.vehicles, slots)
        if name == "wheel_positions":
            return wheel_positions(records, whole, self._of_bodies(rigid, "positions"), rotations)
        if name == "wheel_rotations":
            return wheel_rotations(records, whole, rotations)
        status = whole["wheels"][:, : records["wheel_count"][0]]
        if name == "wheel_grounds":
            return np.where(are_grounded(status), status["ground"], -1)
        return np.array(status[OF_WHEELS[name]])

    def _remove(self) -> None:
        def remove(rigid: RigidSimulation) -> None:
            self._check_whole(rigid)
            run_whole(lambda: rigid.vehicles.remove(self._identity, rigid.upcoming))

        self._solver.use(remove)


class Vehicle(VehicleHandle, VehicleAttributes):
    """From `World.add_vehicle`, or out of a batch. It goes when its chassis does; removing it leaves that."""

    __slots__ = ()

    @property
    def chassis(self) -> Body:
        """The body that it carries."""
        body: Body = self._bodies()
        return body

    def __repr__(self) -> str:
        return f"<Vehicle on body {self._identity.bodies.first_id + self._body_rows.start}>"


class VehicleBatch(VehicleHandle, VehicleBatchAttributes, Batch[RigidSimulation, DriverIdentity, Vehicle]):
    """Vehicles from `World.add_vehicles`, with a vehicle's attributes and a leading axis."""

    __slots__ = ()
    _member = Vehicle

    @property
    def chassis(self) -> BodyBatch:
        """The bodies that they carry."""
        bodies: BodyBatch = self._bodies()
        return bodies

    def __repr__(self) -> str:
        return f"<VehicleBatch of {len(self):,} vehicles>"

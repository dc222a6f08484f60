"""Adds and lists what is built on bodies: controllers, vehicles and ragdolls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from treadle.characters.rig import Rig
from treadle.core.runtime import DeviceSolver
from treadle.rigid import calls
from treadle.rigid.controllers import Controller, ControllerBatch, add_controllers
from treadle.rigid.driver_typed import (
    ControllerBatchSettings,
    ControllerSettings,
    VehicleBatchSettings,
    VehicleSettings,
)
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.ragdolls.adding import RagdollSettings, add_ragdolls
from treadle.rigid.ragdolls.handles import Ragdoll, RagdollBatch
from treadle.rigid.ragdolls.skeleton import Skeleton
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.vehicles import Vehicle, VehicleBatch, Wheel, add_vehicles


class WorldActors:
    __slots__ = ()

    _rigid: DeviceSolver[RigidSimulation]

    @property
    def controllers(self) -> list[Controller | ControllerBatch]:
        """In the order in which they were added."""
        return calls.list_added(
            self._rigid, lambda rigid: rigid.controllers.identities, Controller, ControllerBatch
        )

    @property
    def vehicles(self) -> list[Vehicle | VehicleBatch]:
        """In the order in which they were added."""
        return calls.list_added(self._rigid, lambda rigid: rigid.vehicles.identities, Vehicle, VehicleBatch)

    @property
    def ragdolls(self) -> list[Ragdoll | RagdollBatch]:
        """In the order in which they were added."""
        return calls.list_added(self._rigid, lambda rigid: rigid.ragdolls.values(), Ragdoll, RagdollBatch)

    def add_controller(
        self,
        radius: float,
        height: float,
        position: ArrayLike = (0.0, 0.0, 0.0),
        **settings: Unpack[ControllerSettings],
    ) -> Controller:
        """Adds a character: an upright capsule, `height` tall in all, with its feet at `position`."""
        return Controller._of(
            self._rigid, add_controllers(self._rigid, radius, height, position, (), settings)
        )

    def add_controllers(
        self, radius: float, height: float, positions: ArrayLike, **settings: Unpack[ControllerBatchSettings]
    ) -> ControllerBatch:
        """Adds a character at each of `positions`. Each setting is one for all, or one for each."""
        places = calls.checked_places(positions)
        return ControllerBatch._of(
            self._rigid, add_controllers(self._rigid, radius, height, places, (len(places),), settings)
        )

    def add_vehicle(
        self, chassis: Body, wheels: Sequence[Wheel], **settings: Unpack[VehicleSettings]
    ) -> Vehicle:
        """Puts a dynamic body on wheels."""
        calls.check_body("chassis", chassis, Body)
        return Vehicle._of(self._rigid, add_vehicles(self._rigid, chassis, wheels, settings))

    def add_vehicles(
        self, chassis: BodyBatch, wheels: Sequence[Wheel], **settings: Unpack[VehicleBatchSettings]
    ) -> VehicleBatch:
        """Puts each body of a batch on such wheels. Each setting is one for all, or one for each."""
        calls.check_body("chassis", chassis, BodyBatch)
        return VehicleBatch._of(self._rigid, add_vehicles(self._rigid, chassis, wheels, settings))

    def add_ragdoll(
        self,
        skeleton: Skeleton | Rig,
        position: ArrayLike = (0.0, 0.0, 0.0),
        **settings: Unpack[RagdollSettings],
    ) -> Ragdoll:
        """Adds a skeleton's or a rig's bodies and joints, limp, with its rest pose's origin at `position`."""
        return Ragdoll._of(
            self._rigid, add_ragdolls(self._rigid, _as_skeleton(skeleton), position, (), settings)
        )

    def add_ragdolls(
        self, skeleton: Skeleton | Rig, positions: ArrayLike, **settings: Unpack[RagdollSettings]
    ) -> RagdollBatch:
        """Adds a ragdoll at each of `positions`. Each setting is one for all, or one for each."""
        places = calls.checked_places(positions)
        identity = add_ragdolls(self._rigid, _as_skeleton(skeleton), places, (len(places),), settings)
        return RagdollBatch._of(self._rigid, identity)


def _as_skeleton(given: Skeleton | Rig) -> Skeleton:
    from treadle.characters.dressing import skeleton_of

    return skeleton_of(given) if isinstance(given, Rig) else given

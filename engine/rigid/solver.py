"""The rigid solver, as the world and the handles see it."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from treadle.core.coupling import Meeting
from treadle.core.runtime import Keeper
from treadle.core.solver import DeviceSolver
from treadle.device.interface import Device
from treadle.geometry.shapes import Shape
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.joint_handle import Joint
from treadle.rigid.joints import WORLD_END
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.state import Group, JointIdentity


class RigidSolver(DeviceSolver[RigidSimulation]):
    def __init__(self, keeper: Keeper) -> None:
        super().__init__("rigid", keeper)
        self._handles: WeakValueDictionary[Group | JointIdentity, Any] = WeakValueDictionary()

    def create_simulation(self, device: Device, meeting: Meeting) -> RigidSimulation:
        return RigidSimulation(device, meeting)

    def handle(self, group: Group) -> Body | BodyBatch:
        kind = BodyBatch if group.leading else Body
        handle: Body | BodyBatch = self._handles.setdefault(
            group, kind(self, group, group.slots, group.leading)
        )
        return handle

    def _joint(self, identity: JointIdentity) -> Joint:
        joint: Joint = self._handles.setdefault(identity, Joint(self, identity))
        return joint

    def handles(self) -> list[Body | BodyBatch]:
        return self.use(lambda simulation: [self.handle(group) for group in simulation.register.groups])

    def joints(self) -> list[Joint]:
        return self.use(
            lambda simulation: [self._joint(identity) for identity in simulation.joints.identities]
        )

    def body_in(self, slot: int) -> Body:
        return self._member(self.use(lambda simulation: simulation.register.owners[slot]), slot)

    def body_with(self, number: int) -> Body | None:
        def find(simulation: RigidSimulation) -> Body | None:
            table = simulation.register.table
            slots = np.flatnonzero((table.records["id"] == number) & table.taken)
            return self.body_in(int(slots[0])) if len(slots) else None

        return self.use(find)

    def _member(self, group: Group, slot: int) -> Body:
        handle = self.handle(group)
        return handle if isinstance(handle, Body) else handle[slot - group.first]

    def add(
        self, shapes: Sequence[Shape], leading: tuple[int, ...], values: Mapping[str, object]
    ) -> Body | BodyBatch:
        array = np.fromiter(shapes, object, len(shapes))
        return self.handle(self.use(lambda simulation: simulation.add(array, leading, values)))

    def add_joint(self, kind: str, a: Body, b: Body | None, options: Mapping[str, object]) -> Joint:
        with self.keeper.lock:
            for body in (a, b):
                if body is not None:
                    body._check_in(self.keeper)
            ends = a._end(), WORLD_END if b is None else b._end()
            return self._joint(self.use(lambda simulation: simulation.add_joint(kind, *ends, options)))

    def remove(self, item: Body | BodyBatch | Joint) -> None:
        if isinstance(item, Joint):
            identity = item._identity
            self.use(lambda simulation: simulation.remove_joint(identity))
            return
        group = item._group
        self.use(lambda simulation: simulation.register.check_present(group))
        if item._leading != group.leading:
            raise ValueError("a body cannot leave its batch: remove the batch, or add bodies one by one")
        self.use(lambda simulation: simulation.remove(group))

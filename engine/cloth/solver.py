"""The cloth solver, as the world and the handles see it."""

from collections.abc import Mapping
from weakref import WeakValueDictionary

from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.cloth.simulation import ClothSimulation
from treadle.cloth.state import Identity
from treadle.core.coupling import Meeting
from treadle.core.runtime import Keeper
from treadle.core.solver import DeviceSolver
from treadle.device.interface import Device


class ClothSolver(DeviceSolver[ClothSimulation]):
    def __init__(self, keeper: Keeper) -> None:
        super().__init__("cloth", keeper)
        self._handles: WeakValueDictionary[Identity, Cloth | ClothBatch] = WeakValueDictionary()

    def create_simulation(self, device: Device, meeting: Meeting) -> ClothSimulation:
        return ClothSimulation(device, meeting, self.keeper.options.max_dt)

    def handles(self) -> list[Cloth | ClothBatch]:
        return self.use(lambda simulation: [self._handle(identity) for identity in simulation.groups])

    def _handle(self, identity: Identity) -> Cloth | ClothBatch:
        kind = ClothBatch if identity.shape else Cloth
        return self._handles.setdefault(
            identity, kind(self, identity, slice(0, identity.count), identity.shape)
        )

    def add(self, fabric: Fabric, count: int | None, settings: Mapping[str, object]) -> Cloth | ClothBatch:
        """With no `count`, one cloth rather than a batch."""
        if not isinstance(fabric, Fabric):
            raise TypeError(f"fabric must be a Fabric, not {type(fabric).__name__}")
        identity = Identity(fabric, () if count is None else (count,))
        self.use(lambda simulation: simulation.add(identity, settings))
        return self._handle(identity)

    def remove(self, handle: Cloth | ClothBatch) -> None:
        if handle._solver is not self:
            raise ValueError(f"{handle!r} belongs to another world")
        self.use(lambda simulation: simulation.group(handle._identity))
        if handle._shape != handle._identity.shape:
            raise ValueError("a cloth cannot leave its batch: remove the batch, or set enabled = False")
        self.use(lambda simulation: simulation.remove(handle._identity))

"""What the engine's own solvers share: each is a lasting face on a simulation that lives on one device."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from treadle.base.errors import DeviceError
from treadle.core.coupling import Meeting
from treadle.device.interface import Device
from treadle.tasks import Fence, Solver

if TYPE_CHECKING:
    from treadle.core.runtime import Keeper


class Simulation(Protocol):
    """A state is immutable, on the host, and suits every device."""

    running: bool  # a frame has begun and not ended

    def has_work(self) -> bool: ...

    def begin(self, dt: float) -> None: ...

    def launch(self) -> Fence: ...

    def end(self, dt: float) -> None: ...

    def capture(self) -> Any:
        """The state as of the last finished frame, with the changes since. A frame in flight is dropped."""

    def salvage(self) -> tuple[Any, int]:
        """The same from the last checkpoint, without touching the device, and how many frames old it is."""

    def restore(self, state: Any) -> None: ...

    def close(self) -> None: ...


Current = TypeVar("Current", bound=Simulation)
Value = TypeVar("Value")


class DeviceSolver(Solver, Generic[Current]):
    _any_thread = _has_work_is_pure = True

    def __init__(self, name: str, keeper: Keeper) -> None:
        super().__init__(name)
        self.keeper = keeper
        self.simulation: Current

    def create_simulation(self, device: Device, meeting: Meeting) -> Current:
        raise NotImplementedError

    def use(self, action: Callable[[Current], Value]) -> Value:
        """If the GPU fails under `action`, it is done again once the world has moved to the CPU."""
        with self.keeper.lock:
            try:
                return action(self.simulation)
            except DeviceError as error:
                if not self.keeper.rescue(error):
                    raise
            return action(self.simulation)

    def restore(self, state: Any) -> None:
        self.use(lambda simulation: simulation.restore(state))

    def has_work(self) -> bool:
        return self.simulation.has_work()

    def begin_frame(self, dt: float) -> None:
        with self.keeper.lock:
            self.simulation.begin(dt)

    def launch(self, dt: float) -> Fence | None:
        with self.keeper.lock:
            return self.simulation.launch() if self.simulation.running else None

    def end_frame(self, dt: float) -> None:
        with self.keeper.lock:
            if self.simulation.running:
                self.simulation.end(dt)

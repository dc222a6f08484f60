"""How cloths are shared out over each kind of device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from treadle.cloth.launching.host import HostLauncher
from treadle.cloth.launching.jobs import Cloths, Crowd
from treadle.device.cpu.device import HostDevice
from treadle.device.interface import Device

if TYPE_CHECKING:
    from treadle.cloth.launching.input_copier import Feeder

__all__: list[str] = []


class Launcher(Protocol):
    @property
    def feeder(self) -> Feeder | None: ...

    def tile_room(self, particles: int, cloths: int) -> tuple[int, int] | None:
        """If these cloths are better solved in tiles: the blocks for each, and the rows that one holds."""

    def plan(self, cloths: Cloths, crowd: Crowd | None) -> None:
        """Chooses the launch shapes and stages the jobs. Called when the set of cloths has changed."""

    def view(self, request: NDArray[Any], rows: int) -> NDArray[Any]:
        """The bytes of a ViewRequest's result, without waiting for a frame in flight."""

    def write_view(self, request: NDArray[Any], rows: int, address: int) -> None:
        """The same into the device's memory, in time for an array that is lent."""

    def launch(self, frame: bytes) -> None:
        """Enqueues the frame that has this FrameInput."""

    def release(self) -> None:
        """Frees the plan's memory."""


def create_launcher(device: Device, queue: Any) -> Launcher:
    if isinstance(device, HostDevice):
        return HostLauncher(device, queue)
    from treadle.cloth.launching.cuda import CudaLauncher
    from treadle.device.gpu.device import CudaDevice

    assert isinstance(device, CudaDevice)
    return CudaLauncher(device, queue)

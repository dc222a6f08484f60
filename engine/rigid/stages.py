"""How each kind of device runs the rigid kernels."""

from collections.abc import Callable
from ctypes import c_char_p
from typing import Any, Protocol

from treadle.device.cpu.device import HostDevice
from treadle.device.cpu.library import address_of, function, instruction_set
from treadle.device.interface import Device
from treadle.rigid.workspace import TreeSpace, Workspace

LEAST_BODIES_PER_THREAD = 1024  # below this, the barriers cost more than the thread brings


class Stages(Protocol):
    """Each takes the bytes of its kernel's struct."""

    members: int  # of the team that solves, once planned

    def plan(self, workspace: Workspace) -> None: ...

    def load(self, step: bytes) -> None:
        """Enqueues the start of a frame."""

    def step(self, step: bytes) -> None:
        """Enqueues collision detection and the solver."""

    def tree_builder(self, tree: TreeSpace) -> Callable[[bytes], None]:
        """For queries. Like `query`, it waits for no frame, and is done in time for the next read."""

    def query(self, name: str, request: bytes) -> None: ...


class HostStages:
    def __init__(self, device: HostDevice) -> None:
        self._pool, self.members = device.pool, 1
        self._kernels = address_of("collide_bodies"), address_of(f"solve_bodies_{instruction_set()}")

    def plan(self, workspace: Workspace) -> None:
        self.members = max(1, min(self._pool.threads, workspace.slots // LEAST_BODIES_PER_THREAD))

    def load(self, step: bytes) -> None:
        self._pool.submit(address_of("load_bodies"), step, 1)

    def step(self, step: bytes) -> None:
        for kernel in self._kernels:
            self._pool.submit(kernel, step, self.members, self.members > 1)

    def tree_builder(self, tree: TreeSpace) -> Callable[[bytes], None]:
        build: Callable[[bytes], None] = function("place_bodies", None, c_char_p)
        return build

    def query(self, name: str, request: bytes) -> None:
        function(name, None, c_char_p)(request)


def create_stages(device: Device, queue: Any) -> Stages:
    if isinstance(device, HostDevice):
        return HostStages(device)
    from treadle.device.gpu.device import CudaDevice
    from treadle.rigid.cuda_stages import CudaStages

    assert isinstance(device, CudaDevice)
    return CudaStages(device, queue)

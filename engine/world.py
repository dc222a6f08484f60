"""The world: a device, its solvers and the task graph that runs them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.checks import as_count, as_float
from treadle.cloth.environment import WORLD_SETTINGS
from treadle.cloth.fabric import Fabric
from treadle.cloth.fields import WindField
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.cloth.settings import checked_setting
from treadle.cloth.shared import Shared, WorldColliders
from treadle.cloth.solver import ClothSolver
from treadle.devices import Device, open_device
from treadle.errors import ClosedError, DeviceError
from treadle.limits import MAX_FRAME_SECONDS, MAX_WORKERS
from treadle.tasks import Frame, Pipeline, Scheduler, Solver, Task

if TYPE_CHECKING:
    import networkx

    from treadle.cuda import Context

INFINITY = float("inf")


class World:
    """Everything that is simulated together, on one device.

    `device` is "auto" (the GPU if it works, else the CPU), "cpu", "cuda" or "cuda:N". `workers` is the
    number of threads for the CPU device: by default one for each core, and with 0 the work is done in
    `wait()`. A step longer than `max_dt` seconds is shortened to it. `scheduler` runs the tasks; by default
    they run on the calling thread.
    """

    __slots__ = (
        "__weakref__",
        "_closed",
        "_cloth",
        "_device",
        "_max_dt",
        "_pipeline",
        "_solvers",
    )

    gravity = Shared[NDArray[np.float64]]("(3,): in m/s².")
    wind = Shared[NDArray[np.float64]]("(3,): in m/s, added to each cloth's own.")
    wind_field = Shared[WindField | None]("Wind that differs from place to place, added to that.")
    cloth_collision_distance = Shared[float]("The gap between particles of different cloths, in m. 0 is off.")
    cloth_collision_stiffness = Shared[float]("The share of an overlap that one iteration removes.")
    cloth_collision_iterations = Shared[int]("How many times in a frame cloths are separated.")

    def __init__(
        self,
        device: str = "auto",
        *,
        gravity: ArrayLike = (0.0, -9.81, 0.0),
        workers: int | None = None,
        max_dt: float = 0.1,
        scheduler: Scheduler | None = None,
    ) -> None:
        if not isinstance(device, str):
            raise TypeError(f"device must be a name such as 'cpu' or 'cuda', not {device!r}")
        if workers is not None:
            workers = as_count("workers", workers, 0, MAX_WORKERS)
        self._max_dt = as_float("max_dt", max_dt, 1e-6, MAX_FRAME_SECONDS)
        gravity = checked_setting("gravity", gravity, (), WORLD_SETTINGS["gravity"])
        self._pipeline = Pipeline(scheduler)
        self._device, self._cloth = _start(device.lower(), workers, self._max_dt)
        self._pipeline.add_solver(self._cloth)
        self.gravity = gravity
        self._solvers: list[Solver] = []
        self._closed = False

    @property
    def device(self) -> str:
        """The device in use: "cpu" or "cuda:N"."""
        return self._device.name

    @property
    def cuda_context(self) -> Context | None:
        """For your own solvers' streams, memory and kernels. It closes with the world. None on the CPU."""
        return getattr(self._device, "context", None)

    @property
    def max_dt(self) -> float:
        """The longest step that is simulated, in seconds."""
        return self._max_dt

    @property
    def colliders(self) -> WorldColliders:
        """Colliders for all cloths, in world space."""
        return WorldColliders(self._cloth)

    @property
    def cloths(self) -> list[Cloth | ClothBatch]:
        """The cloths and batches, in the order in which they were added."""
        return list(self._cloth.handles.values())

    def add_cloth(self, fabric: Fabric, **settings: object) -> Cloth:
        """Adds a cloth at rest in its fabric's shape. Any attribute that can be set is a keyword here."""
        self._check_open()
        return self._cloth.add_cloth(fabric, settings)

    def add_cloths(self, fabric: Fabric, count: int, **settings: object) -> ClothBatch:
        """Adds `count` cloths. Each setting is one value for all, or has a leading axis of that length."""
        self._check_open()
        return self._cloth.add_batch(fabric, count, settings)

    def add_task(
        self,
        name: str,
        fn: Callable[[Frame], object],
        after: str | Iterable[str] = (),
        before: str | Iterable[str] = (),
    ) -> Task:
        """Calls `fn(frame)` in every frame, between the named tasks. Returns the handle for `remove`."""
        self._check_open()
        return self._pipeline.add_task(name, fn, after, before)

    def add_solver(self, solver: Solver) -> Solver:
        """Runs another solver between the same gates as the cloth."""
        self._check_open()
        self._pipeline.add_solver(solver)
        self._solvers.append(solver)
        return solver

    def remove(self, item: Cloth | ClothBatch | Task | Solver) -> None:
        """Removes anything that was added. A frame in flight finishes with it."""
        self._check_open()
        if isinstance(item, Cloth | ClothBatch):
            self._cloth.remove(item)
        elif isinstance(item, Task | Solver):
            self._pipeline.remove(item)
            self._solvers = [solver for solver in self._solvers if solver is not item]
        else:
            raise TypeError(f"item must be a cloth, a batch, a task or a solver, not {type(item).__name__}")

    def clear(self) -> None:
        """Removes everything that was added."""
        self._check_open()
        self._cloth.clear()
        self._pipeline.clear_tasks()
        for solver in self._solvers:
            self.remove(solver)

    def simulate(self, dt: float) -> Frame:
        """Starts a frame of `dt` seconds, after finishing the last, and returns once its work is enqueued."""
        self._check_open()
        if type(dt) is not float or not 0 <= dt < INFINITY:
            dt = as_float("dt", dt, 0, np.finfo(float).max)
        return self._pipeline.simulate(dt if dt < self._max_dt else self._max_dt, dt)

    def step(self, dt: float) -> Frame:
        """Simulates a frame and waits for it."""
        frame = self.simulate(dt)
        frame.wait()
        return frame

    def frame_graph(self) -> networkx.DiGraph[str]:
        """The tasks that ran in the last finished frame, keyed by name, with their timings."""
        return self._pipeline.frame_graph()

    def close(self) -> None:
        """Finishes the frame in flight and frees the device. Arrays that were read stay valid."""
        if self._closed:
            return
        try:
            self._pipeline.close()
        finally:
            # Closing from inside a task is refused, and leaves the frame running.
            if self._cloth.dispatcher is None:
                self._closed = True
                self._cloth.close()
                self._device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<World on {self.device}{', closed' * self._closed}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a World cannot be copied or pickled; its fabrics can")

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("the world is closed")


def _start(name: str, workers: int | None, max_dt: float) -> tuple[Device, ClothSolver]:
    """A GPU only counts as working once the kernels have been compiled and loaded on it."""
    if name == "auto":
        with contextlib.suppress(DeviceError):
            return _start("cuda", workers, max_dt)
        name = "cpu"
    device = open_device(name, workers)
    try:
        return device, ClothSolver(device, max_dt)
    except BaseException:
        device.close()
        raise

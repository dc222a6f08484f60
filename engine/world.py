"""The world: a device, its solvers and the task graph that runs them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import as_choice, as_count
from treadle.base.errors import ClosedError
from treadle.base.limits import MAX_FRAME_SECONDS, MAX_WORKERS, MAX_WORLD_CLOTHS, MIN_FRAME_SECONDS
from treadle.cloth.environment import WORLD_SETTINGS
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.cloth.settings import checked_setting
from treadle.cloth.shared import Shared, WorldColliders
from treadle.cloth.solver import ClothSolver
from treadle.core.runtime import INHERITED, Keeper, Options
from treadle.device.inputs import as_float
from treadle.device.opening import checked_name
from treadle.geometry.fields import WindField
from treadle.rigid.facade import WithBodies
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.joint_handle import Joint
from treadle.snapshots import (
    GuestState,
    Snapshot,
    hand_over,
    read_snapshot,
    restore_snapshot,
    take_snapshot,
    write_snapshot,
)
from treadle.tasks import Frame, Pipeline, Scheduler, Solver, Task

if TYPE_CHECKING:
    from treadle.cuda import Context
    from treadle.profiling.frame_graph import FrameGraph
    from treadle.profiling.profile import Profile

INFINITY = float("inf")


class World(WithBodies):
    """Everything that is simulated together, on one device.

    `device` is "auto" (the GPU if it works, else the CPU), "cpu", "cuda" or "cuda:N". `workers` is the
    number of threads for the CPU device: by default one for each core, and with 0 the work is done in
    `wait()`. A step longer than `max_dt` seconds is shortened to it. `scheduler` runs the tasks; by default
    they run on the calling thread.

    If the GPU fails, the world moves to the CPU, unless `on_device_error` is "raise". After a fault it goes
    on from a copy of its motion that is taken every `checkpoint_interval` simulated seconds.
    """

    __slots__ = (
        "__weakref__",
        "_closed",
        "_cloth",
        "_max_dt",
        "_tasks",
        "_unclaimed",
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
        on_device_error: str = "migrate",
        checkpoint_interval: float = 1.0,
    ) -> None:
        device = checked_name(device)
        options = Options(
            workers=None if workers is None else as_count("workers", workers, 0, MAX_WORKERS),
            max_dt=as_float("max_dt", max_dt, MIN_FRAME_SECONDS, MAX_FRAME_SECONDS),
            on_device_error=as_choice("on_device_error", on_device_error, ("migrate", "raise")),
            checkpoint_interval=as_float("checkpoint_interval", checkpoint_interval, 0, INFINITY),
        )
        gravity = checked_setting("gravity", gravity, (), WORLD_SETTINGS["gravity"])
        self._max_dt, self._closed = options.max_dt, False
        self._pipeline = Pipeline(scheduler)
        self._keeper = keeper = Keeper(self, options)
        self._cloth, self._rigid = ClothSolver(keeper), None
        keeper.solvers.append(self._cloth)
        keeper.start(device)
        self._pipeline.add_solver(self._cloth)
        self._pipeline._recover = keeper.recover
        self._tasks: dict[Task, tuple[Callable[[Frame], object], bool]] = {}
        self._unclaimed: dict[str, GuestState] = {}
        self.gravity = gravity

    @property
    def device(self) -> str:
        """The device in use now: "cpu" or "cuda:N"."""
        return self._keeper.device.name

    @property
    def cuda_context(self) -> Context | None:
        """For your own solvers. It closes when the world does or leaves this GPU. None on the CPU."""
        return getattr(self._keeper.device, "context", None)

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
        return self._cloth.handles()

    def add_cloth(self, fabric: Fabric, **settings: object) -> Cloth:
        """Adds a cloth at rest in its fabric's shape. Any attribute that can be set is a keyword here."""
        self._check_open()
        return cast(Cloth, self._cloth.add(fabric, None, settings))

    def add_cloths(self, fabric: Fabric, count: int, **settings: object) -> ClothBatch:
        """Adds `count` cloths. Each setting is one value for all, or has a leading axis of that length."""
        self._check_open()
        return cast(
            ClothBatch, self._cloth.add(fabric, as_count("count", count, 1, MAX_WORLD_CLOTHS), settings)
        )

    def add_task(
        self,
        name: str,
        fn: Callable[[Frame], object],
        after: str | Iterable[str] = (),
        before: str | Iterable[str] = (),
        *,
        on_host_thread: bool = False,
    ) -> Task:
        """Calls `fn(frame)` in every frame, between the named tasks. Returns the handle for `remove`.

        With `on_host_thread=True` it runs only on a thread that simulates, waits, polls or awaits.
        """
        self._check_open()
        after, before = self._edges(after), self._edges(before)
        task = self._pipeline.add_task(name, fn, after, before, on_host_thread=on_host_thread)
        self._tasks[task] = fn, on_host_thread
        return task

    def add_solver(
        self,
        solver: Solver,
        after: str | Iterable[str] = (),
        before: str | Iterable[str] = (),
        *,
        pooled: bool = False,
    ) -> Solver:
        """Runs another solver between the same gates as the cloth, and between the named tasks.

        If the world was loaded with a state under this solver's name, the solver is given it now.
        """
        self._check_open()
        self._pipeline.add_solver(solver, self._edges(after), self._edges(before), pooled=pooled)
        with ExitStack() as undo:
            undo.callback(self._pipeline.remove, solver)
            if solver.name in self._unclaimed:
                hand_over(solver, self._unclaimed[solver.name])
                del self._unclaimed[solver.name]
            undo.pop_all()
        self._keeper.guests = [*self._keeper.guests, solver]
        return solver

    def _edges(self, names: str | Iterable[str]) -> Any:
        """The rigid solver's tasks may be named before there is a body."""
        listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        steps = ("rigid.begin_frame", "rigid.kernel", "rigid.end_frame")
        if any(name in steps for name in listed) and all(
            guest.name != "rigid" for guest in self._keeper.guests
        ):
            self._rigid_solver()
        return listed if isinstance(names, Iterable) else names

    def remove(self, item: Cloth | ClothBatch | Body | BodyBatch | Joint | Task | Solver) -> None:
        """Removes anything that was added. A frame in flight finishes with it."""
        self._check_open()
        if isinstance(item, Cloth | ClothBatch):
            self._cloth.remove(item)
        elif isinstance(item, Body | BodyBatch | Joint):
            if item._solver is not self._rigid:
                raise ValueError(f"{item!r} belongs to another world")
            item._solver.remove(item)
        elif isinstance(item, Task):
            self._pipeline.remove(item)
            del self._tasks[item]
        elif isinstance(item, Solver):
            self._pipeline.remove(item)
            self._keeper.guests = [solver for solver in self._keeper.guests if solver is not item]
        else:
            raise TypeError(f"item must be something that was added to the world, not {type(item).__name__}")

    def clear(self) -> None:
        """Removes everything that was added."""
        self._check_open()
        for own in self._keeper.solvers:
            own.use(lambda simulation: simulation.clear())
        self._pipeline.clear_tasks()
        self._tasks.clear()
        for solver in self._keeper.guests:
            self.remove(solver)
        self._unclaimed.clear()

    def simulate(self, dt: float) -> Frame:
        """Starts a frame of `dt` seconds, after finishing the last, and returns once its work is enqueued."""
        keeper = self._keeper
        if self._closed or keeper.inherited:
            self._check_open()
        if type(dt) is not float or not 0 <= dt < INFINITY:
            dt = as_float("dt", dt, 0, np.finfo(float).max)
        if keeper.left_behind:
            with self._between_frames("simulate"):
                keeper.close_left_behind()
        return self._pipeline.simulate(dt if dt < self._max_dt else self._max_dt, dt)

    def step(self, dt: float) -> Frame:
        """Simulates a frame and waits for it."""
        frame = self.simulate(dt)
        frame.wait()
        return frame

    def frame_graph(self) -> FrameGraph:
        """The tasks that ran in the last finished frame, keyed by name, with their timings."""
        from treadle.profiling.frame_graph import FrameGraph

        return FrameGraph(self._pipeline.frame_graph())

    def profile(self, frames: int = 3600, *, nvtx: bool = False) -> Profile:
        """Records from now until it is stopped, and keeps the last `frames` frames."""
        from treadle.profiling.profile import Profile

        self._check_open()
        return Profile(self._pipeline, frames=frames, nvtx=nvtx)

    def migrate(self, device: str) -> None:
        """Finishes the frame in flight and moves to `device`, with the same handles."""
        device = checked_name(device)
        with self._between_frames("migrate"):
            self._keeper.migrate(device)

    def snapshot(self) -> Snapshot:
        """Finishes the frame in flight, and copies all but the tasks."""
        with self._between_frames("snapshot"):
            return take_snapshot(self._keeper, self._unclaimed)

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back to `snapshot`. What was added since is removed, and what was removed comes back."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"snapshot must be a Snapshot, not {type(snapshot).__name__}")
        with self._between_frames("restore"):
            if "rigid" in snapshot._states:
                self._rigid_solver()
            self._unclaimed = restore_snapshot(self._keeper, snapshot)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a snapshot to a file, which takes the place of an older one only once it is whole."""
        write_snapshot(self.snapshot(), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: str = "auto", **options: Any) -> Self:
        """A new world from a saved one. `options` are those of `World`; its cloths are in `cloths`."""
        return cls._from_snapshot(read_snapshot(os.fspath(path)), device, options)

    @classmethod
    def _from_snapshot(cls, snapshot: Snapshot, device: str, options: Mapping[str, Any]) -> Self:
        world = cls(device, **{"max_dt": snapshot._max_dt, **options})
        with ExitStack() as undo:
            undo.callback(world.close)
            world.restore(snapshot)
            if "gravity" in options:
                world.gravity = options["gravity"]
            undo.pop_all()
        return world

    def close(self) -> None:
        """Finishes the frame in flight and frees the device. Arrays that were read stay valid."""
        if self._closed or self._keeper.inherited:
            return
        try:
            self._pipeline.close()
        finally:
            # Closing from inside a task is refused, and leaves the frame running.
            with self._keeper.lock:
                if self._cloth.dispatcher is None and not self._closed:
                    self._closed, self._tasks = True, {}
                    self._keeper.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<World on {self.device}{', closed' * self._closed}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """The tasks go in the state, which may lead back to this world through the cloths that they use."""
        for solver in self._keeper.guests:
            raise TypeError(f"a world with the solver {solver.name!r} cannot be pickled: save it instead")
        arguments = self.snapshot(), self._keeper.wanted, asdict(self._keeper.options)
        tasks = [(task.name, *options) for task, options in self._tasks.items()]
        edges = [(source.name, target.name) for source, target in self._pipeline._plan.edges]
        return self._from_snapshot, arguments, (tasks, edges)

    def __setstate__(self, state: tuple[list[tuple[str, Any, bool]], list[tuple[str, str]]]) -> None:
        tasks, edges = state
        later = {name for name, _, _ in tasks}
        for name, fn, on_host_thread in tasks:
            after = [source for source, target in edges if target == name and source not in later]
            before = [target for source, target in edges if source == name and target not in later]
            self.add_task(name, fn, after, before, on_host_thread=on_host_thread)
            later.remove(name)

    @contextmanager
    def _between_frames(self, call: str) -> Iterator[None]:
        self._check_open()
        with self._pipeline._between_frames(call), self._keeper.lock:
            self._check_open()
            yield

    def _check_open(self) -> None:
        if self._closed:
            raise ClosedError("the world is closed")
        if self._keeper.inherited:
            raise ClosedError(INHERITED)

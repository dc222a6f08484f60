"""The world: a device, its solvers and the task graph that runs them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from treadle.base import limits
from treadle.base.checks import as_choice, as_count, as_flag, read_only
from treadle.base.names import SuggestsNames
from treadle.core.environment import ENVIRONMENT
from treadle.core.handle import Handle
from treadle.core.runtime import DeviceSolver, Options, Runtime
from treadle.device.inputs import as_float
from treadle.device.opening import checked_name
from treadle.rigid.simulation import RigidSimulation
from treadle.snapshots import (
    SOLVERS,
    Snapshot,
    UserState,
    hand_over,
    read_snapshot,
    restore_snapshot,
    restore_user_data,
    split_off_user_data,
    take_snapshot,
    write_snapshot,
)
from treadle.tasks import Frame, Pipeline, Scheduler, Solver, Task
from treadle.tasks.interrupts import run_whole
from treadle.typed import WorldAttributes
from treadle.world_parts.actors import WorldActors
from treadle.world_parts.bodies import WorldBodies
from treadle.world_parts.cloths import WorldCloths
from treadle.world_parts.pictures import WorldPictures
from treadle.world_parts.queries import WorldQueries
from treadle.world_parts.ropes import WorldRopes
from treadle.world_parts.soft import WorldSoftBodies

if TYPE_CHECKING:
    from treadle.cuda import Context
    from treadle.profiling.frame_graph import FrameGraph
    from treadle.profiling.profile import Profile

INFINITY = float("inf")
OWNERS = {name: kind for kind in SOLVERS.values() for name in kind.world_attributes}


class WorldOptions(TypedDict, total=False):
    gravity: ArrayLike
    workers: int | None
    max_dt: float
    scheduler: Scheduler | None
    on_device_error: Literal["migrate", "raise"]
    checkpoint_interval: float


class World(
    WorldAttributes,
    WorldCloths,
    WorldBodies,
    WorldActors,
    WorldRopes,
    WorldSoftBodies,
    WorldQueries,
    WorldPictures,
    SuggestsNames,
):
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
        "_cloth",
        "_max_dt",
        "_pipeline",
        "_rigid",
        "_runtime",
        "_unclaimed",
    )

    def __init__(
        self,
        device: str = "auto",
        *,
        gravity: ArrayLike = (0.0, -9.81, 0.0),
        workers: int | None = None,
        max_dt: float = 0.1,
        scheduler: Scheduler | None = None,
        on_device_error: Literal["migrate", "raise"] = "migrate",
        checkpoint_interval: float = 1.0,
    ) -> None:
        device = checked_name(device)
        options = Options(
            workers=None if workers is None else as_count("workers", workers, 0, limits.MAX_WORKERS),
            max_dt=as_float("max_dt", max_dt, limits.MIN_FRAME_SECONDS, limits.MAX_FRAME_SECONDS),
            on_device_error=as_choice("on_device_error", on_device_error, ("migrate", "raise")),
            checkpoint_interval=as_float("checkpoint_interval", checkpoint_interval, 0, INFINITY),
        )
        gravity = ENVIRONMENT.checked("gravity", gravity)
        self._max_dt, self._pipeline = options.max_dt, Pipeline(scheduler)
        self._runtime = runtime = Runtime(self, self._pipeline, options, SOLVERS.values(), device)
        self._cloth: DeviceSolver[Any] = runtime.solvers["cloth"]
        self._rigid: DeviceSolver[RigidSimulation] = runtime.solvers["rigid"]
        runtime.schedule(self._cloth)  # its tasks come before those of the user's solvers
        self._unclaimed: dict[str, UserState] = {}
        self._set("gravity", gravity)

    def _get(self, name: str) -> Any:
        if name in ENVIRONMENT:
            return read_only(np.array(getattr(self._runtime.environment, name)))
        return self._runtime.solvers[OWNERS[name].name].get_shared(OWNERS[name].world_attributes[name])

    def _set(self, name: str, value: object) -> None:
        runtime = self._runtime
        if name not in ENVIRONMENT:
            return runtime.solvers[OWNERS[name].name].set_shared(name, value)
        change: Any = {name: tuple(ENVIRONMENT.checked(name, value).tolist())}
        with runtime.lock:
            runtime.check_open()
            return runtime.change_environment(replace(runtime.environment, **change))

    @property
    def device(self) -> str:
        """The device in use now: "cpu" or "cuda:N"."""
        return self._runtime.device.name

    @property
    def cuda_context(self) -> Context | None:
        """For your own solvers. It closes when the world does or leaves this GPU. None on the CPU."""
        return getattr(self._runtime.device, "context", None)

    @property
    def max_dt(self) -> float:
        """The longest step that is simulated, in seconds."""
        return self._max_dt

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
        self._runtime.check_open()
        after, before = self._runtime.task_names(after), self._runtime.task_names(before)
        return self._pipeline.add_task(name, fn, after, before, on_host_thread=on_host_thread)

    def add_solver(
        self,
        solver: Solver,
        after: str | Iterable[str] = (),
        before: str | Iterable[str] = (),
        *,
        pooled: bool = False,
    ) -> Solver:
        """Runs another solver between the same gates as the engine's, and between the named tasks.

        If the world was loaded with a state under this solver's name, the solver is given it now.
        """
        self._runtime.check_open()
        self._pipeline.add_solver(
            solver, self._runtime.task_names(after), self._runtime.task_names(before), pooled=pooled
        )
        with ExitStack() as undo:
            undo.callback(self._pipeline.remove, solver)
            if solver.name in self._unclaimed:
                hand_over(solver, self._unclaimed[solver.name])
                del self._unclaimed[solver.name]
            undo.pop_all()
        return solver

    def remove(self, item: Handle[Any, Any] | Task | Solver) -> None:
        """Removes anything that was added. A frame in flight finishes with it."""
        self._runtime.check_open()
        if isinstance(item, Handle):
            item._check_in(self._runtime)
            item._remove()
        elif isinstance(item, Task | Solver):
            self._pipeline.remove(item)
        else:
            raise TypeError(f"item must be something that was added to the world, not {type(item).__name__}")

    def clear(self) -> None:
        """Removes everything that was added."""
        self._runtime.check_open()

        def commit() -> None:
            for own in self._runtime.solvers.values():
                own.peek(lambda simulation: simulation.clear(), None)
            self._pipeline.clear_tasks()
            for solver in self._runtime.user_solvers:
                self.remove(solver)
            self._unclaimed.clear()

        run_whole(commit)

    def simulate(self, dt: float) -> Frame:
        """Starts a frame of `dt` seconds, after finishing the last, and returns once its work is enqueued."""
        runtime = self._runtime
        if runtime.closed or runtime.inherited:
            runtime.check_open()
        if type(dt) is not float or not 0 <= dt < INFINITY:
            dt = as_float("dt", dt, 0, np.finfo(float).max)
        if runtime.left_behind:
            with self._pipeline._between_frames("simulate"):
                runtime.close_left_behind()
        return self._pipeline.simulate(dt if dt < self._max_dt else self._max_dt, dt)

    def step(self, dt: float) -> Frame:
        """Simulates a frame and waits for it."""
        caller = self._runtime.site.device.caller
        try:
            caller.will_wait = self._pipeline._is_replaying  # the user's tasks could come before the wait
            frame = self.simulate(dt)
        finally:
            caller.will_wait = False
        frame._left = None  # the game gets no turn, so a profile gives it none of the time
        frame.wait()
        return frame

    def frame_graph(self) -> FrameGraph:
        """The tasks that ran in the last finished frame, keyed by name, with their timings."""
        from treadle.profiling.frame_graph import FrameGraph

        return FrameGraph(self._pipeline.frame_graph())

    def profile(
        self, frames: int = 3600, *, nvtx: bool = False, stages: bool = False, scene: str | None = None
    ) -> Profile:
        """Records from now until it is stopped, and keeps the last `frames` frames.

        With `stages`, each solver's kernel is timed stage by stage, which slows it a little. `scene` names
        the recording in its report; by default the program's name does.
        """
        from treadle.profiling.profile import Profile

        self._runtime.check_open()
        if as_flag("stages", stages):
            self._runtime.device.prepare_timing()
        profile = Profile(self._pipeline, frames=frames, nvtx=nvtx, stages=stages, scene=scene)
        profile._follow_device(self._runtime)
        return profile

    def migrate(self, device: str) -> None:
        """Finishes the frame in flight and moves to `device`, with the same handles."""
        device = checked_name(device)
        with self._between_frames("migrate"), self._runtime.lock:
            self._runtime.check_open()
            self._runtime.migrate(device)

    def snapshot(self) -> Snapshot:
        """Finishes the frame in flight, and copies all but the tasks."""
        with self._between_frames("snapshot"), self._runtime.lock:
            self._runtime.check_open()
            return take_snapshot(self._runtime, self._unclaimed)

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back to `snapshot`. What was added since is removed, and what was removed comes back."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"snapshot must be a Snapshot, not {type(snapshot).__name__}")
        with self._between_frames("restore"), self._runtime.lock:
            self._runtime.check_open()
            self._unclaimed = restore_snapshot(self._runtime, snapshot)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a snapshot to a file, which takes the place of an older one only once it is whole."""
        write_snapshot(self.snapshot(), path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], device: str = "auto", **options: Unpack[WorldOptions]
    ) -> Self:
        """A new world from a saved one. `options` are those of `World`."""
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
        if self._runtime.closed or self._runtime.inherited:
            return
        try:
            self._pipeline.close()
        finally:
            if self._pipeline._closed:  # closing from inside a task is refused, and leaves the frame running
                self._runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<World on {self.device}{', closed' * self._runtime.closed}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Tasks and user data go in the state, which may lead back to this world through handles."""
        for solver in self._runtime.user_solvers:
            raise TypeError(f"a world with the solver {solver.name!r} cannot be pickled: save it instead")
        snapshot, user_data = split_off_user_data(self.snapshot())
        arguments = snapshot, self._runtime.wanted, asdict(self._runtime.options)
        tasks = [(task.name, fn, task._host_only) for task, fn in self._pipeline._plan.tasks.items()]
        edges = [(source.name, target.name) for source, target in self._pipeline._plan.edges]
        return self._from_snapshot, arguments, (tasks, edges, user_data)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        tasks, edges, *user_data = state  # an older pickle has none
        if any(user_data):
            restore_user_data(self._runtime, *user_data)
        later = {name for name, _, _ in tasks}
        for name, fn, on_host_thread in tasks:
            after = [source for source, target in edges if target == name and source not in later]
            before = [target for source, target in edges if source == name and target not in later]
            self.add_task(name, fn, after, before, on_host_thread=on_host_thread)
            later.remove(name)

    def _between_frames(self, call: str) -> AbstractContextManager[None]:
        """Check again inside it: another thread may close the world meanwhile."""
        self._runtime.check_open()
        return self._pipeline._between_frames(call)

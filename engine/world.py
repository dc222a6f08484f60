"""The world: a device, its solvers and the task graph that runs them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from treadle.base import limits
from treadle.base.checks import as_choice, as_count, read_only
from treadle.base.hints import Records
from treadle.base.names import SuggestsNames
from treadle.base.rotations import IDENTITY
from treadle.characters.handles import Character, CharacterBatch, Garment, add_characters, list_characters
from treadle.characters.rig import Rig
from treadle.cloth.cooking.pins import Pins
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch, WorldColliders, add_cloths, list_cloths, prepare_cloths
from treadle.cloth.typed import ClothBatchSettings, ClothSettings
from treadle.core.attribute import ALL_BITS
from treadle.core.environment import ENVIRONMENT
from treadle.core.handle import Handle
from treadle.core.runtime import DeviceSolver, Options, Runtime
from treadle.device.inputs import as_float
from treadle.device.opening import checked_name
from treadle.geometry.shapes import Plane, Shape
from treadle.rigid import calls, query_calls
from treadle.rigid.controllers import Controller, ControllerBatch, add_controllers
from treadle.rigid.driver_typed import (
    ControllerBatchSettings,
    ControllerSettings,
    VehicleBatchSettings,
    VehicleSettings,
)
from treadle.rigid.events import ContactEvents, SensorEvents
from treadle.rigid.handles import Body, BodyBatch
from treadle.rigid.joint_handle import Joint
from treadle.rigid.query_calls import Ignored, Seen
from treadle.rigid.ragdolls.adding import RagdollSettings, add_ragdolls
from treadle.rigid.ragdolls.handles import Ragdoll, RagdollBatch
from treadle.rigid.ragdolls.skeleton import Skeleton
from treadle.rigid.simulation import RigidSimulation
from treadle.rigid.typed import BodyBatchSettings, BodySettings, JointSettings, PlaneSettings
from treadle.rigid.vehicles import Vehicle, VehicleBatch, Wheel, add_vehicles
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


class World(WorldAttributes, SuggestsNames):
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

    @property
    def colliders(self) -> WorldColliders:
        """Colliders for all cloths, in world space."""
        return WorldColliders(self._cloth)

    @property
    def cloths(self) -> list[Cloth | ClothBatch]:
        """The cloths and batches, in the order in which they were added."""
        return list_cloths(self._cloth)

    @property
    def characters(self) -> list[Character | CharacterBatch]:
        """In the order in which they were added. Their garments are among the `cloths`."""
        return list_characters(self._cloth)

    @property
    def bodies(self) -> list[Body | BodyBatch]:
        """The bodies, planes and batches, in the order in which they were added."""
        return calls.list_added(self._rigid, lambda rigid: rigid.groups, Body, BodyBatch)

    @property
    def joints(self) -> list[Joint]:
        """In the order in which they were added."""
        return calls.list_added(self._rigid, lambda rigid: rigid.joints.identities, Joint, None)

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

    @property
    def broken_joints(self) -> list[Joint]:
        """Those that broke in the last finished frame."""
        self._runtime.check_open()
        return calls.list_added(self._rigid, RigidSimulation.broken_joints, Joint, None)

    @property
    def sensor_events(self) -> SensorEvents:
        """The bodies that entered and that left each sensor in the last finished frame."""
        return calls.sensor_events(self._rigid)

    @property
    def contact_events(self) -> ContactEvents:
        """The pairs of bodies that began and that ceased to touch in the last finished frame."""
        return calls.contact_events(self._rigid)

    def add_cloth(self, fabric: Fabric, **settings: Unpack[ClothSettings]) -> Cloth:
        """Adds a cloth at rest in its fabric's shape. Any attribute that can be set is a keyword here."""
        return add_cloths(Cloth, self._cloth, fabric, (), settings)

    def add_cloths(self, fabric: Fabric, count: int, **settings: Unpack[ClothBatchSettings]) -> ClothBatch:
        """Adds `count` cloths. Each setting is one value for all, or has a leading axis of that length."""
        shape = (as_count("count", count, 1, limits.MAX_WORLD_CLOTHS),)
        return add_cloths(ClothBatch, self._cloth, fabric, shape, settings)

    def add_character(self, rig: Rig, garments: Sequence[Garment], **settings: Any) -> Character:
        """Dresses a rig, from the inside out, in meshes of its own by their names, or in fabrics.

        A garment may be a pair of that and a dict of its cloth's settings and of choices for its fitting.
        `settings` are such for all the garments, or the character's `bones`, `origin` and `rotation`.
        """
        return add_characters(Character, self._cloth, rig, garments, (), settings)

    def add_characters(
        self, rig: Rig, garments: Sequence[Garment], count: int, **settings: Any
    ) -> CharacterBatch:
        """Adds `count` characters in one outfit. A cloth's setting is one for all, or one for each."""
        shape = (as_count("count", count, 1, limits.MAX_WORLD_CLOTHS),)
        return add_characters(CharacterBatch, self._cloth, rig, garments, shape, settings)

    def prepare(self, fabric: Fabric, *, count: int = 1, pinned: Pins = None) -> None:
        """Does the slow part of adding `count` such cloths, of their settings, and of giving them `pinned`.

        Call it while a level loads. It changes no result, and what it makes is kept as long as `fabric`.
        """
        prepare_cloths(self._cloth, fabric, as_count("count", count, 1, limits.MAX_WORLD_CLOTHS), pinned)

    def add_body(
        self, shape: Shape, position: ArrayLike = (0.0, 0.0, 0.0), **settings: Unpack[BodySettings]
    ) -> Body:
        """Adds a rigid body. Any attribute that can be set is a keyword here."""
        return calls.add_body(self._rigid, shape, {"position": position, **settings})

    def add_bodies(
        self, shape: Shape | Sequence[Shape], positions: ArrayLike, **settings: Unpack[BodyBatchSettings]
    ) -> BodyBatch:
        """Adds a body at each of `positions`. The shape and each setting is one for all, or one for each."""
        return calls.add_bodies(self._rigid, shape, positions, settings)

    def add_plane(
        self, normal: ArrayLike = (0.0, 1.0, 0.0), offset: float = 0.0, **settings: Unpack[PlaneSettings]
    ) -> Body:
        """Adds a static body that is solid where `normal` · x + `offset` < 0."""
        return calls.add_body(self._rigid, Plane(normal, offset), settings)

    def add_joint(
        self,
        kind: Literal["ball", "hinge", "fixed", "distance", "slider", "cone", "six_axis"],
        a: Body,
        b: Body | None = None,
        **settings: Unpack[JointSettings],
    ) -> Joint:
        """Joins `a` to `b`, or to the world, as they are now."""
        return calls.add_joint(self._rigid, kind, a, b, settings)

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

    def ignore(self, a: Body | BodyBatch, b: Body | BodyBatch, ignored: bool = True) -> None:
        """Lets each of `a` pass through each of `b`, or with False makes them collide again."""
        calls.ignore(self._rigid, a, b, ignored)

    def body(self, id: int) -> Body:
        """The body that an event or a query names."""
        return calls.find_body(self._rigid, id)

    def cast_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = limits.MAX_LENGTH,
        *,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """Each ray's first `body`, `distance`, `point` and `normal`. A miss has -1 and infinity.

        `ignore` is one body for all the rays, or one for each. Sensors are seen only with `sensors`. With
        `children`, the field `child` names the part of a compound.
        """
        return query_calls.cast_rays(
            self._rigid, origins, directions, max_distance, Seen(mask, ignore, sensors, children)
        )

    def cast_rays_through(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = limits.MAX_LENGTH,
        *,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """Where each ray first meets each body along it, in rows as from `overlaps`."""
        return query_calls.cast_rays_through(
            self._rigid, origins, directions, max_distance, Seen(mask, ignore, sensors, children)
        )

    def cast_shapes(
        self,
        shape: Shape,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = limits.MAX_LENGTH,
        *,
        rotations: ArrayLike = IDENTITY,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """How far `shape` moves from each origin before it touches a body, in rows as from `cast_rays`."""
        return query_calls.cast_shapes(
            self._rigid,
            shape,
            origins,
            directions,
            rotations,
            max_distance,
            Seen(mask, ignore, sensors, children),
        )

    def overlaps(
        self,
        shape: Shape,
        positions: ArrayLike,
        rotations: ArrayLike = IDENTITY,
        *,
        margin: float = 0.0,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """The `query`, `body`, `distance`, `point` and `normal` of all within `margin` of each pose."""
        return query_calls.overlaps(
            self._rigid, shape, positions, rotations, margin, Seen(mask, ignore, sensors, children)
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
        frame.wait()
        return frame

    def frame_graph(self) -> FrameGraph:
        """The tasks that ran in the last finished frame, keyed by name, with their timings."""
        from treadle.profiling.frame_graph import FrameGraph

        return FrameGraph(self._pipeline.frame_graph())

    def profile(self, frames: int = 3600, *, nvtx: bool = False) -> Profile:
        """Records from now until it is stopped, and keeps the last `frames` frames."""
        from treadle.profiling.profile import Profile

        self._runtime.check_open()
        return Profile(self._pipeline, frames=frames, nvtx=nvtx)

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


def _as_skeleton(given: Skeleton | Rig) -> Skeleton:
    from treadle.characters.dressing import skeleton_of

    return skeleton_of(given) if isinstance(given, Rig) else given

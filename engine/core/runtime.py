"""Owns a world's environment, its device and its solvers, and keeps them on a device that works."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, Generic, NoReturn, TypeVar

from treadle.base.errors import NEEDS_NEW_PROCESS, ClosedError, DeviceError, DeviceWarning, TreadleError
from treadle.core.assets import Assets
from treadle.core.attribute import Attribute
from treadle.core.checkpoints import Schedule
from treadle.core.coupling import Coupling
from treadle.core.environment import Environment
from treadle.core.simulation import Simulation, Site
from treadle.device import opening
from treadle.device.interface import Device
from treadle.geometry.drawables import Drawables
from treadle.profiling.breakdown import Breakdown
from treadle.tasks import Fence, GraphError, Pipeline, Solver
from treadle.tasks.interrupts import SafeLock, run_whole
from treadle.tasks.process import after_each_fork

INHERITED = (
    "this world belongs to the process that this one was forked from: "
    "make a new World here, or send the world by pickling it"
)

Current = TypeVar("Current", bound=Simulation[Any, Any])
Value = TypeVar("Value")


@dataclass(frozen=True)
class Options:
    workers: int | None
    max_dt: float
    on_device_error: str
    checkpoint_interval: float


class DeviceSolver(Solver, Generic[Current]):
    """One of the engine's solvers. Its simulation is made on first use, and again on each new device."""

    _any_thread = _has_work_is_pure = _is_sealed = True

    def __init__(self, kind: type[Current], runtime: Runtime) -> None:
        super().__init__(kind.name)
        self.kind, self.runtime = kind, runtime
        self.simulation: Current | None = None
        self._last_timed: tuple[int, Breakdown | None] = -1, None  # with its frame's index
        self.handles: weakref.WeakValueDictionary[object, Any] = weakref.WeakValueDictionary()

    def use(self, action: Callable[[Current], Value]) -> Value:
        """If the GPU fails under `action`, it is done again once the world has moved to the CPU."""
        with self.runtime.lock:
            try:
                return action(self.simulation or self._start())
            except DeviceError as error:
                if not self.runtime.rescue(error):
                    raise
            return action(self.simulation or self._start())

    def peek(self, action: Callable[[Current], Value], otherwise: Value) -> Value:
        """For a question that an unused solver can answer without being made."""
        return otherwise if self.simulation is None else self.use(action)

    def get_shared(self, attribute: Attribute) -> Any:
        """One of the world's attributes."""
        return self.peek(lambda simulation: simulation.get_shared(attribute.name), attribute.default)

    def set_shared(self, name: str, value: object) -> None:
        self.runtime.check_open()
        self.use(lambda simulation: simulation.set_shared(name, value))

    def _start(self) -> Current:
        self.runtime.check_open()
        self.runtime.schedule(self)
        self.simulation = self.kind(self.runtime.site)
        return self.simulation

    def has_work(self) -> bool:
        return self.simulation is not None and self.simulation.has_work()

    def begin_frame(self, dt: float) -> None:
        with self.runtime.lock:
            assert self.simulation is not None
            watchers = self.runtime.pipeline._watchers
            is_timed = bool(watchers) and any(getattr(each, "wants_stages", False) for each in watchers)
            self.simulation.begin(dt, is_timed)

    def launch(self, dt: float) -> Fence | None:
        with self.runtime.lock:
            assert self.simulation is not None
            return self.simulation.launch() if self.simulation.running else None

    def end_frame(self, dt: float) -> None:
        with self.runtime.lock:
            assert self.simulation is not None
            if self.simulation.running:
                self.simulation.end(dt)
                if self.simulation.is_timed:
                    self._last_timed = self._frame_index, self.simulation.breakdown()

    @property
    def _frame_index(self) -> int:
        assert self.runtime.pipeline._frame is not None
        return self.runtime.pipeline._frame.index

    @property
    def _breakdown(self) -> Breakdown | None:
        """Of the latest frame, for profiles. None unless this solver was timed in that, and finished it."""
        index, breakdown = self._last_timed
        return breakdown if breakdown is not None and index == self._frame_index else None


class Runtime:
    def __init__(
        self,
        world: Any,
        pipeline: Pipeline,
        options: Options,
        kinds: Iterable[type[Simulation[Any, Any]]],
        device: str,
    ) -> None:
        self.world, self.pipeline, self.options = world, pipeline, options
        self.lock: AbstractContextManager[Any] = SafeLock()  # tasks may edit from the pool's threads
        self.environment = Environment()
        self.solvers: dict[str, DeviceSolver[Any]] = {kind.name: DeviceSolver(kind, self) for kind in kinds}
        self.wanted = device  # as the user last named it
        self.left_behind: list[Any] = []  # the last device and its simulations, until no frame waits on them
        self.closed = self.inherited = self._faulted = False
        self.site: Site
        self._move(device, None)
        pipeline._recover = self._recover
        _RUNTIMES.add(self)

    @property
    def device(self) -> Device:
        return self.site.device

    @property
    def simulations(self) -> list[Simulation[Any, Any]]:
        return [solver.simulation for solver in self.solvers.values() if solver.simulation]

    @property
    def user_solvers(self) -> list[Solver]:
        return [solver for solver in self.pipeline._plan.solvers if not isinstance(solver, DeviceSolver)]

    def check_open(self) -> None:
        if self.closed:
            raise ClosedError("the world is closed")
        if self.inherited:
            raise ClosedError(INHERITED)

    def drawables(self, *, live: bool = False) -> Drawables:
        with self.lock:
            self.check_open()
            ask = methodcaller("drawables", live=live)
            return Drawables.joined([solver.peek(ask, Drawables()) for solver in self.solvers.values()])

    def schedule(self, solver: DeviceSolver[Any]) -> None:
        """Gives its tasks their place in the frame, where they run once it has work."""
        with self.lock:
            if self._is_users(solver.name):
                raise GraphError(f"the engine needs the name {solver.name!r}, which a solver of your own has")
            if solver.dispatcher is None:
                self.pipeline.add_solver(solver)

    def _is_users(self, name: str) -> bool:
        return name in [solver.name for solver in self.user_solvers]

    def task_names(self, names: str | Iterable[str]) -> Any:
        """Returns them. A solver's tasks may be named before it is used."""
        listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        for solver in self.solvers.values():
            is_named = solver.dispatcher is None and any(task.name in listed for task in solver._frame_tasks)
            if is_named and not self._is_users(solver.name):
                self.schedule(solver)
        return listed if isinstance(names, Iterable) else names

    def change_environment(self, environment: Environment) -> None:
        def commit() -> None:
            self.environment.copy_from(environment)
            for simulation in self.simulations:
                simulation.note_environment()

        if environment != self.environment:
            run_whole(commit)

    def migrate(self, name: str) -> None:
        """No frame is in flight."""
        with self.lock:
            require_hook(self.user_solvers, "migrate", "move to another device")
            if self._faulted and name.startswith("cuda"):
                raise DeviceError(f"cannot move to {name!r}: {NEEDS_NEW_PROCESS}")
            if not self._is_on(name):
                try:
                    states = self._capture()
                except DeviceError as error:
                    self._fall_back(error)
                else:
                    self._move(name, states)
                    self._tell_user_solvers()
                self.close_left_behind()
            self.wanted = name

    def _is_on(self, name: str) -> bool:
        if name == "auto":
            return self._faulted or self.device.can_be_lost
        return opening.ordinal_of(name) == opening.ordinal_of(self.device.name)

    def rescue(self, error: DeviceError) -> bool:
        """Moves to the CPU because of `error`, if that is wanted and possible."""
        if not self.device.can_be_lost or self.options.on_device_error == "raise":
            return False
        try:
            require_hook(self.user_solvers, "migrate", "move to the CPU")
        except TreadleError as refusal:
            error.add_note(str(refusal))
            return False
        self._fall_back(error)
        return True

    def _recover(self, solver: Solver, error: Exception) -> bool:
        """Whether the failure of a solver's step or fence has been dealt with."""
        if not isinstance(error, DeviceError) or not error._moves_the_world:
            return False
        with self.lock:
            # The other solvers' work on a device that was left in this frame fails too.
            return bool(self.left_behind) or self.rescue(error)

    def capture(self) -> dict[str, Any]:
        """Each simulation's state. If the device fails half way, all are taken again on the CPU."""
        try:
            return self._capture()
        except DeviceError as error:
            if not self.rescue(error):
                raise
        return self._capture()

    def _capture(self) -> dict[str, Any]:
        return {simulation.name: simulation.capture() for simulation in self.simulations}

    def _fall_back(self, error: DeviceError) -> None:
        old, lost = self.device.name, int(any(simulation.running for simulation in self.simulations))
        self._faulted |= error._is_fault
        try:
            states = self._capture()
        except DeviceError as failure:
            self._faulted |= failure._is_fault
            salvaged = {simulation.name: simulation.salvage() for simulation in self.simulations}
            states = {name: state for name, (state, _) in salvaged.items()}
            lost += max((age for _, age in salvaged.values()), default=0)
        self._move("cpu", states)
        self._tell_user_solvers()
        outlook = f" The device faulted; {NEEDS_NEW_PROCESS}." if self._faulted else ""
        warning = DeviceWarning(
            f"the world moved from {old} to the CPU, and lost {lost} frame{'s' * (lost != 1)} of motion, "
            f"because {error}.{outlook}"
        )
        warning.frames_lost, warning.__cause__ = lost, error
        # `warn` would show a text only once, however many worlds it happened to.
        warnings.warn_explicit(warning, DeviceWarning, "treadle", 0, module=__name__)

    def _move(self, name: str, states: Mapping[str, Any] | None) -> None:
        """A GPU only counts as working once all is loaded on it. On failure, nothing has changed."""
        if name == "auto":
            try:
                return self._move("cuda", states)
            except DeviceError as error:
                opening.report_unused_gpu(error)
            name = "cpu"
        made: dict[str, Simulation[Any, Any]] = {}
        with ExitStack() as undo:
            device = opening.open_device(name, self.options.workers)
            undo.callback(device.close)
            device.prepare_kernels()
            schedule = Schedule(self.options.checkpoint_interval)
            site = Site(device, Assets(device), Coupling(), schedule, self.environment, self.options.max_dt)
            for solver, state in (states or {}).items():
                made[solver] = self.solvers[solver].kind(site)
                undo.callback(made[solver].close)
                made[solver].restore(state)
            undo.pop_all()
        left_behind = [] if states is None else [*self.left_behind, self.device, *self.simulations]

        def commit() -> None:
            self.site, self.left_behind = site, left_behind
            for solver, simulation in made.items():
                self.solvers[solver].simulation = simulation

        return run_whole(commit)

    def _tell_user_solvers(self) -> None:
        for solver in self.user_solvers:
            solver._skip_later_steps()
        with ExitStack() as each:  # one that fails does not keep the others from hearing
            for solver in reversed(self.user_solvers):
                each.callback(solver.migrate, self.world)  # type: ignore[attr-defined]

    def close_left_behind(self) -> None:
        with self.lock:
            while self.left_behind:
                self.left_behind.pop().close()

    def close(self) -> None:
        with self.lock:
            if not self.closed:
                self.closed, self.left_behind = True, [*self.left_behind, self.device, *self.simulations]
                self.close_left_behind()


def require_hook(solvers: list[Solver], hook: str, action: str) -> None:
    for solver in solvers:
        if not hasattr(solver, hook):
            raise TreadleError(f"the world cannot {action}: solver {solver.name!r} has no {hook}() method")


class Inherited(AbstractContextManager[None]):
    """Takes the place of a world's lock in a forked child, which has neither its threads nor its GPU."""

    def __enter__(self) -> NoReturn:
        raise ClosedError(INHERITED)

    def __exit__(self, *exception: object) -> None:
        """Never reached."""


def _disown_all() -> None:
    for runtime in _RUNTIMES:
        runtime.lock, runtime.inherited = Inherited(), True


_RUNTIMES: weakref.WeakSet[Runtime] = weakref.WeakSet()
after_each_fork(_disown_all)

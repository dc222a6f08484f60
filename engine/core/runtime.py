"""Keeps a world's solvers on a device that works."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from threading import RLock
from typing import TYPE_CHECKING, Any, NoReturn

from treadle.base.errors import NEEDS_NEW_PROCESS, ClosedError, DeviceError, DeviceWarning, TreadleError
from treadle.core.coupling import Meeting
from treadle.core.solver import DeviceSolver
from treadle.device import opening
from treadle.device.interface import Device
from treadle.tasks import Solver

if TYPE_CHECKING:
    from treadle.world import World


INHERITED = (
    "this world belongs to the process that this one was forked from: "
    "make a new World here, or send the world by pickling it"
)


@dataclass(frozen=True)
class Options:
    workers: int | None
    max_dt: float
    on_device_error: str
    checkpoint_interval: float


class Keeper:
    """`solvers` are the engine's, and `guests` the user's."""

    def __init__(self, world: World, options: Options) -> None:
        self.world, self.options = world, options
        self.lock: AbstractContextManager[Any] = RLock()  # users' tasks may edit from the pool's threads
        self.solvers: list[DeviceSolver[Any]] = []
        self.guests: list[Solver] = []
        self.device: Device
        self.wanted = "auto"  # the device as the user last named it
        self.left_behind: list[Any] = []  # the last device and its simulations, until no frame waits on them
        self.inherited = self._faulted = False
        _KEEPERS.add(self)

    def start(self, name: str) -> None:
        self._move(name, None)
        self.wanted = name

    def adopt(self, solver: DeviceSolver[Any]) -> None:
        """For a solver that joins a world which has started."""
        with self.lock:
            try:
                solver.simulation = solver.create_simulation(self.device, self._meeting)
            except DeviceError as error:
                if not self.rescue(error):
                    raise
                solver.simulation = solver.create_simulation(self.device, self._meeting)
            self.solvers.append(solver)

    def migrate(self, name: str) -> None:
        """No frame is in flight."""
        with self.lock:
            require_hook(self.guests, "migrate", "move to another device")
            if self._faulted and name.startswith("cuda"):
                raise DeviceError(f"cannot move to {name!r}: {NEEDS_NEW_PROCESS}")
            if not self._is_on(name):
                try:
                    states = self.capture()
                except DeviceError as error:
                    self._fall_back(error)
                else:
                    self._move(name, states)
                    self._tell_guests()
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
            require_hook(self.guests, "migrate", "move to the CPU")
        except TreadleError as refusal:
            error.add_note(str(refusal))
            return False
        self._fall_back(error)
        return True

    def recover(self, solver: Solver, error: Exception) -> bool:
        """Whether the failure of a solver's step or fence has been dealt with."""
        if not isinstance(error, DeviceError) or not error._moves_the_world:
            return False
        with self.lock:
            # The other solvers' work on a device that was left in this frame fails too.
            return bool(self.left_behind) or self.rescue(error)

    def capture(self) -> dict[str, Any]:
        return {solver.name: solver.simulation.capture() for solver in self.solvers}

    def _fall_back(self, error: DeviceError) -> None:
        old, lost = self.device.name, int(any(solver.simulation.running for solver in self.solvers))
        try:
            states = self.capture()
        except DeviceError:
            self._faulted = True
            salvaged = {solver.name: solver.simulation.salvage() for solver in self.solvers}
            states = {name: state for name, (state, _) in salvaged.items()}
            lost += max(age for _, age in salvaged.values())
        self._move("cpu", states)
        self._tell_guests()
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
            with suppress(DeviceError):
                return self._move("cuda", states)
            name = "cpu"
        with ExitStack() as undo:
            device = opening.open_device(name, self.options.workers)
            undo.callback(device.close)
            meeting, simulations = Meeting(self.options.checkpoint_interval), []
            for solver in self.solvers:
                simulations.append(solver.create_simulation(device, meeting))
                undo.callback(simulations[-1].close)
                if states is not None:
                    simulations[-1].restore(states[solver.name])
            undo.pop_all()
        if states is not None:
            self.left_behind += [self.device, *(solver.simulation for solver in self.solvers)]
        self.device, self._meeting = device, meeting
        for solver, simulation in zip(self.solvers, simulations, strict=True):
            solver.simulation = simulation
        return None

    def _tell_guests(self) -> None:
        for guest in self.guests:
            guest._skip_later_steps()
        with ExitStack() as each:  # one that fails does not keep the others from hearing
            for guest in reversed(self.guests):
                each.callback(guest.migrate, self.world)  # type: ignore[attr-defined]

    def close_left_behind(self) -> None:
        with self.lock:
            while self.left_behind:
                self.left_behind.pop().close()

    def close(self) -> None:
        with self.lock:
            self.left_behind += [self.device, *(solver.simulation for solver in self.solvers)]
            self.close_left_behind()


def require_hook(guests: list[Solver], hook: str, action: str) -> None:
    for guest in guests:
        if not hasattr(guest, hook):
            raise TreadleError(f"the world cannot {action}: solver {guest.name!r} has no {hook}() method")


class Inherited(AbstractContextManager[None]):
    """Stands for the lock of a world in a forked child, which has neither its threads nor its GPU."""

    def __enter__(self) -> NoReturn:
        raise ClosedError(INHERITED)

    def __exit__(self, *exception: object) -> None:
        """Never reached."""


def _disown_all() -> None:
    for keeper in _KEEPERS:
        keeper.lock, keeper.inherited = Inherited(), True


_KEEPERS: weakref.WeakSet[Keeper] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_all)

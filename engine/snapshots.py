"""A whole world at one moment: in memory, in a file or in a pickle."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from operator import methodcaller
from typing import Any

import numpy as np

from treadle.base.checks import as_count, read_only
from treadle.base.errors import TreadleError
from treadle.base.hints import Array
from treadle.base.limits import MAX_FRAME_SECONDS, MIN_FRAME_SECONDS
from treadle.characters.simulation import DressedSimulation
from treadle.core.environment import ENVIRONMENT, Environment
from treadle.core.runtime import Runtime, require_hook
from treadle.core.simulation import Identity, Simulation
from treadle.device.inputs import as_float
from treadle.files.archive import Tree, archive_bytes, read_archive, write_archive
from treadle.rigid.simulation import RigidSimulation
from treadle.ropes.simulation import RopeSimulation
from treadle.soft.simulation import SoftSimulation
from treadle.tasks import Solver
from treadle.tasks.interrupts import run_whole

UserState = Mapping[str, Array]
UserData = Mapping[int, object]  # of bodies, by slot

SOLVERS: dict[str, type[Simulation[Any, Any]]] = {
    kind.name: kind for kind in (DressedSimulation, RigidSimulation, RopeSimulation, SoftSimulation)
}


class Snapshot:
    """From `World.snapshot`. It never changes, lives on the host, and can be restored any number of times."""

    __slots__ = ("_environment", "_max_dt", "_states", "_user_states")
    _environment: Environment
    _max_dt: float
    _states: Mapping[str, Any]
    _user_states: Mapping[str, UserState]

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("make a Snapshot with World.snapshot")

    def __reduce__(self) -> tuple[Callable[[bytes], Snapshot], tuple[bytes], UserData | None]:
        bare, user_data = split_off_user_data(self)
        return read_snapshot, (archive_bytes("world", _tree(bare)),), user_data or None

    def __setstate__(self, user_data: UserData) -> None:
        self._states = _with_user_data(self._states, user_data)

    def __repr__(self) -> str:
        counts = [
            f"{count:,} {SOLVERS[name].listed_as.replace('_', ' ')}"
            for name, state in self._states.items()
            if (count := sum(identity.count for identity in state.groups))
        ]
        return f"<Snapshot of {', '.join(counts) or 'an empty world'}>"


def _snapshot(
    environment: Environment, max_dt: float, states: Mapping[str, Any], user_states: Mapping[str, UserState]
) -> Snapshot:
    snapshot = Snapshot.__new__(Snapshot)
    snapshot._environment, snapshot._max_dt = environment, max_dt
    snapshot._states, snapshot._user_states = states, user_states
    return snapshot


def split_off_user_data(snapshot: Snapshot) -> tuple[Snapshot, UserData]:
    """A pickle carries it apart, since it may be any object, and may lead back to what is being pickled."""
    if "rigid" not in snapshot._states:
        return snapshot, {}
    states = _with_user_data(snapshot._states, {})
    bare = _snapshot(snapshot._environment, snapshot._max_dt, states, snapshot._user_states)
    return bare, snapshot._states["rigid"].user_data


def _with_user_data(states: Mapping[str, Any], user_data: UserData) -> Mapping[str, Any]:
    return {**states, "rigid": replace(states["rigid"], user_data=user_data)}


def restore_user_data(runtime: Runtime, user_data: UserData) -> None:
    runtime.solvers["rigid"].use(lambda rigid: rigid.bodies.user_data.update(user_data))


def take_snapshot(runtime: Runtime, unclaimed: dict[str, UserState]) -> Snapshot:
    """`unclaimed` are states from a file, whose solvers have not been added yet."""
    solvers: list[Any] = runtime.user_solvers
    require_hook(solvers, "get_state", "be saved")
    require_hook(solvers, "set_state", "be saved")
    states = runtime.capture()
    user_states = {solver.name: _checked(solver.name, solver.get_state()) for solver in solvers}
    return _snapshot(replace(runtime.environment), runtime.options.max_dt, states, unclaimed | user_states)


def restore_snapshot(runtime: Runtime, snapshot: Snapshot) -> dict[str, UserState]:
    """Returns the states that none of the user's solvers has claimed."""
    require_hook(runtime.user_solvers, "set_state", "be restored")
    for solver in runtime.user_solvers:
        if solver.name not in snapshot._user_states:
            raise TreadleError(f"the snapshot has no state for solver {solver.name!r}: remove it first")
    for name, state in snapshot._states.items():
        runtime.solvers[name].use(methodcaller("check_state", state))

    def commit() -> None:
        for name, own in runtime.solvers.items():
            own.peek(methodcaller("restore", snapshot._states.get(name)), None)
        runtime.environment.copy_from(snapshot._environment)  # last, since a device may refuse memory

    run_whole(commit)
    unclaimed = dict(snapshot._user_states)
    for solver in runtime.user_solvers:
        hand_over(solver, unclaimed.pop(solver.name))
    return unclaimed


def hand_over(solver: Solver, state: UserState) -> None:
    require_hook([solver], "set_state", "be restored")
    solver.set_state({name: array.copy() for name, array in state.items()})  # type: ignore[attr-defined]


def _checked(solver: str, state: object) -> UserState:
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise TypeError(f"get_state() of solver {solver!r} must return a dict of arrays by name")
    arrays = {name: read_only(np.array(value)) for name, value in state.items()}
    for name, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"{name!r} from get_state() of solver {solver!r} must be plain data, not objects")
    return arrays


def write_snapshot(snapshot: Snapshot, path: str | os.PathLike[str]) -> None:
    write_archive(path, "world", _tree(snapshot))


def _tree(snapshot: Snapshot) -> Tree:
    return {
        "max_dt": snapshot._max_dt,
        "environment": asdict(snapshot._environment),
        **{name: SOLVERS[name].write_section(state) for name, state in snapshot._states.items()},
        "solvers": snapshot._user_states,
        **_holders_tree(snapshot._states),
    }


def _identities(states: Mapping[str, Any]) -> list[Identity]:
    return [
        each for name, kind in SOLVERS.items() if name in states for each in kind.identities_in(states[name])
    ]


def _holders_tree(states: Mapping[str, Any]) -> Tree:
    holders = {name: own for name, state in states.items() if (own := SOLVERS[name].holders_in(state))}
    places = {identity: place for place, identity in enumerate(_identities(states) if holders else ())}
    return (
        {"holders": {name: [places[each] for each in own] for name, own in holders.items()}}
        if holders
        else {}
    )


def _linked(states: Mapping[str, Any], holders: Tree) -> dict[str, Any]:
    known = _identities(states)
    return {
        name: SOLVERS[name].with_holders(
            state, [known[as_count("holder", place, 0, len(known) - 1)] for place in holders.get(name, ())]
        )
        for name, state in states.items()
    }


def read_snapshot(source: str | os.PathLike[str] | bytes) -> Snapshot:
    return read_archive(source, "world", _parse)


def _parse(tree: Any) -> Snapshot:
    if "environment" not in tree:
        _upgrade_to_version_4(tree)
    if "cloth" in tree:
        tree["cloth"]["world"].setdefault("vacated", np.zeros((0, 4), np.float32))  # new in version 5
    time = as_float("time", tree["environment"].pop("time"), 0, sys.float_info.max)
    vectors = ENVIRONMENT.read_saved(tree["environment"])
    return _snapshot(
        Environment(time=time, **{name: tuple(array.tolist()) for name, array in vectors.items()}),
        as_float("max_dt", tree["max_dt"], MIN_FRAME_SECONDS, MAX_FRAME_SECONDS),
        _linked(
            {name: kind.read_section(tree[name]) for name, kind in SOLVERS.items() if name in tree},
            tree.get("holders", {}),
        ),
        {name: _checked(name, state) for name, state in tree["solvers"].items()},
    )


def _upgrade_to_version_4(tree: Any) -> None:
    """Earlier files have the environment in the cloth's section, and another name for the impulses."""
    settings = tree["cloth"]["world"]["settings"]
    vectors = {name: settings.pop(name) for name in ("gravity", "wind")}
    tree["environment"] = {"time": tree["cloth"]["time"], **vectors}
    if "pushes" in (motion := tree.get("rigid", {}).get("motion", {})):
        motion["impulses"] = motion.pop("pushes")

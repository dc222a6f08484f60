"""A whole world at one moment: in memory, in a file or in a pickle."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import read_only
from treadle.base.errors import TreadleError
from treadle.base.limits import MAX_FRAME_SECONDS, MIN_FRAME_SECONDS
from treadle.cloth.saving.world import cloth_tree, read_cloth
from treadle.core.runtime import Keeper, require_hook
from treadle.device.inputs import as_float
from treadle.files.archive import Tree, archive_bytes, read_archive, write_archive
from treadle.rigid.saving import read_rigid, rigid_tree
from treadle.rigid.state import RigidState
from treadle.tasks import Solver

GuestState = Mapping[str, NDArray[Any]]

FORMATS: dict[str, tuple[Callable[[Any], Tree], Callable[[Tree], Any]]] = {
    "cloth": (cloth_tree, read_cloth),
    "rigid": (rigid_tree, read_rigid),
}


class Snapshot:
    """From `World.snapshot`. It never changes, lives on the host, and can be restored any number of times."""

    __slots__ = ("_guests", "_max_dt", "_states")
    _guests: Mapping[str, GuestState]
    _max_dt: float
    _states: Mapping[str, Any]

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise TypeError("make a Snapshot with World.snapshot")

    def __reduce__(self) -> tuple[Callable[[bytes], Snapshot], tuple[bytes]]:
        return read_snapshot, (archive_bytes("world", _tree(self)),)

    def __repr__(self) -> str:
        cloths = sum(identity.count for identity in self._states["cloth"].groups)
        bodies = sum(len(group.shapes) for group in self._states.get("rigid", RigidState()).groups)
        return f"<Snapshot of {cloths:,} cloths and {bodies:,} bodies>"


def _snapshot(states: Mapping[str, Any], guests: Mapping[str, GuestState], max_dt: float) -> Snapshot:
    snapshot = Snapshot.__new__(Snapshot)
    snapshot._states, snapshot._guests, snapshot._max_dt = states, guests, max_dt
    return snapshot


def take_snapshot(keeper: Keeper, unclaimed: Mapping[str, GuestState]) -> Snapshot:
    """`unclaimed` are states from a file, whose solvers have not been added yet."""
    require_hook(keeper.guests, "get_state", "be saved")
    require_hook(keeper.guests, "set_state", "be saved")
    states = keeper.solvers[0].use(lambda _: keeper.capture())  # all again, if the device fails half way
    guests = {guest.name: _checked(guest.name, guest.get_state()) for guest in keeper.guests}  # type: ignore[attr-defined]
    return _snapshot(states, {**unclaimed, **guests}, keeper.options.max_dt)


def restore_snapshot(keeper: Keeper, snapshot: Snapshot) -> dict[str, GuestState]:
    """Returns the states that none of the user's solvers has claimed."""
    require_hook(keeper.guests, "set_state", "be restored")
    for guest in keeper.guests:
        if guest.name not in snapshot._guests:
            raise TreadleError(f"the snapshot has no state for solver {guest.name!r}: remove it first")
    for solver in keeper.solvers:
        solver.restore(snapshot._states.get(solver.name) or RigidState())
    unclaimed = dict(snapshot._guests)
    for guest in keeper.guests:
        hand_over(guest, unclaimed.pop(guest.name))
    return unclaimed


def hand_over(guest: Solver, state: GuestState) -> None:
    require_hook([guest], "set_state", "be restored")
    guest.set_state({name: array.copy() for name, array in state.items()})  # type: ignore[attr-defined]


def _checked(solver: str, state: object) -> GuestState:
    if not isinstance(state, Mapping) or not all(isinstance(name, str) for name in state):
        raise TypeError(f"get_state() of solver {solver!r} must return a dict of arrays by name")
    arrays = {name: read_only(np.array(value)) for name, value in state.items()}
    for name, array in arrays.items():
        if array.dtype.hasobject:
            raise TypeError(f"{name!r} from get_state() of solver {solver!r} must be plain data, not objects")
    return arrays


def write_snapshot(snapshot: Snapshot, path: str | os.PathLike[str]) -> None:
    write_archive(path, "world", _tree(snapshot))


def read_snapshot(source: str | os.PathLike[str] | bytes) -> Snapshot:
    def parse(tree: Tree) -> Snapshot:
        guests = {name: _checked(name, state) for name, state in tree["solvers"].items()}
        max_dt = as_float("max_dt", tree["max_dt"], MIN_FRAME_SECONDS, MAX_FRAME_SECONDS)
        states = {
            name: read(tree[name]) for name, (_, read) in FORMATS.items() if name == "cloth" or name in tree
        }
        return _snapshot(states, guests, max_dt)

    return read_archive(source, "world", parse)


def _tree(snapshot: Snapshot) -> Tree:
    states = {name: FORMATS[name][0](state) for name, state in snapshot._states.items()}
    return {"max_dt": snapshot._max_dt, **states, "solvers": snapshot._guests}

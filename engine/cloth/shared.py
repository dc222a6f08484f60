"""What all the cloths of a world share: colliders, a wind field, and how they collide with each other."""

from functools import partial
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Doubles, Floats
from treadle.base.limits import MAX_ORIGIN
from treadle.cloth.attributes import SHARED, WORLD_COLLIDERS, ZEROS
from treadle.cloth.colliders import Colliders, Edit
from treadle.cloth.constants import COLLIDER_KINDS
from treadle.cloth.layout import WORLD_RECORD
from treadle.cloth.state import SharedState
from treadle.cloth.storage import Volume, volume_of
from treadle.core.assets import Assets
from treadle.core.attribute import Setting, as_value
from treadle.core.environment import Vector
from treadle.device.interface import Queue
from treadle.geometry.fields import WindField
from treadle.tasks.interrupts import run_whole

ONLY = slice(0, 1)
SPARE_ROWS = 16
VIEWPOINT = Setting("viewpoint", ZEROS, "", low=-MAX_ORIGIN, high=MAX_ORIGIN, takes_scalar=False)


def checked_viewpoint(value: object) -> Doubles | None:
    return None if value is None else read_only(np.array(VIEWPOINT.checked(value), np.float64))


class Shared:
    def __init__(self, assets: Assets) -> None:
        self._assets = assets
        self.values = SHARED.defaults()
        self.colliders = Colliders(assets, 1)
        self._wind_field: Volume | None = None
        self._viewpoint: Doubles | None = None
        self.changed = {"wind"}
        self.disturbed = False  # whether the next frame wakes every cloth
        self._record = np.zeros(1, WORLD_RECORD)
        self._memory = assets.device.allocate(self._record.nbytes)
        self.address = self._memory.address
        self.rows = dict.fromkeys(COLLIDER_KINDS, 0)  # as staged
        self.room = self.rows  # that each cloth keeps for them, so that they can vary without visiting it
        self._arrivals: dict[str, Floats] = {}  # targets of the last frame, to be the starts of the next
        self._held: object = None  # what the staged record points at

    @property
    def needs_staging(self) -> bool:
        return bool(self.changed or self._arrivals or self.disturbed)

    def set(self, name: str, value: object) -> None:
        staged, differs, write = self._prepare(name, value)

        def commit() -> None:
            write()
            if differs:
                self.changed.add(staged)
                self.disturbed |= name != "viewpoint"  # a cloth wakes itself when its detail changes

        run_whole(commit)

    def _prepare(self, name: str, value: object) -> Edit:
        if name in WORLD_COLLIDERS:
            return self.colliders.prepare(name, value, ONLY, (), compares=True)
        if name == "viewpoint":
            point = checked_viewpoint(value)
            return name, point is not self._viewpoint, partial(setattr, self, "_viewpoint", point)
        if name in self.values:
            array, held = SHARED.checked(name, value), self.values[name]
            return name, bool(array != held), partial(np.copyto, held, array, "unsafe")
        if value is not None and not isinstance(value, WindField):
            raise TypeError(f"wind_field must be a WindField or None, not {type(value).__name__}")
        volume = None if value is None else volume_of(self._assets, value)
        return name, volume is not self._wind_field, partial(setattr, self, "_wind_field", volume)

    def get(self, name: str) -> Any:
        if name in self.values:
            return as_value(self.values[name].copy())
        if name == "viewpoint":
            return self._viewpoint
        if name == "wind_field":
            return self._wind_field and self._wind_field.field
        value = self.colliders.get(name, ONLY)[0]
        return read_only(value) if isinstance(value, np.ndarray) else value

    def restart(self) -> None:
        """Colliders that moved while there was no cloth to stage them for are at their targets already."""
        for kind in self.changed.intersection(COLLIDER_KINDS):
            self.colliders.tracks[kind].renew()
        self.room = {kind: room * bool(self.rows[kind]) for kind, room in self.room.items()}

    def stage(self, queue: Queue, wind: Vector) -> None:
        tracks, record = self.colliders.tracks, self._record
        while self._arrivals:
            kind, rows = self._arrivals.popitem()
            if not tracks[kind].is_renewed:
                tracks[kind].stage_arrival(queue, rows)
        for kind in self.changed.intersection(COLLIDER_KINDS):
            tracks[kind].stage(self._assets.device, queue, record["colliders"][kind])
            self._arrivals[kind] = tracks[kind].arranged().copy()
        self.rows = {kind: int(track.counts[0]) for kind, track in tracks.items()}
        self.room = {kind: _room_for(rows, self.room[kind]) for kind, rows in self.rows.items()}
        record["wind"], record["has_viewpoint"] = wind, self._viewpoint is not None
        if self._viewpoint is not None:
            record["viewpoint"] = self._viewpoint
        record["wind_field"] = self._wind_field.record if self._wind_field else 0
        self._held = self._wind_field, self.colliders.volumes.copy()
        queue.stage(self._memory, record)
        self.changed.clear()
        self.disturbed = False

    def state(self, disturbed: bool, readable: bool) -> SharedState:
        tracks, fields = self.colliders.state(readable, self._arrivals)
        values = {name: array.copy() for name, array in self.values.items()}
        disturbed = disturbed or self.disturbed
        return SharedState(values, tracks, fields, self.get("wind_field"), disturbed, self._viewpoint)

    def restore(self, state: SharedState) -> None:
        for name, value in {
            **state.values,
            "wind_field": state.wind_field,
            "viewpoint": state.viewpoint,
        }.items():
            self.set(name, value)
        self._arrivals.clear()
        self.changed.update(self.colliders.restore(state.tracks, state.fields), ["wind"])
        self.disturbed = state.disturbed


def _room_for(rows: int, room: int) -> int:
    """Half as much again as is needed, and kept until a quarter of it would do."""
    if rows <= room <= 4 * (rows + SPARE_ROWS):
        return room
    return rows + rows // 2 + SPARE_ROWS

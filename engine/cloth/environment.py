"""What all the cloths of a world share: gravity, wind, colliders, and how they collide with each other."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import read_only
from treadle.base.limits import MAX_ACCELERATION, MAX_LENGTH
from treadle.cloth.colliders import COLLIDER_NAMES, Colliders
from treadle.cloth.constants import COLLIDER_KINDS
from treadle.cloth.layout import WORLD_RECORD
from treadle.cloth.rows import Floats
from treadle.cloth.settings import SETTINGS, checked_setting
from treadle.cloth.state import EnvironmentState
from treadle.cloth.storage import Residents, Volume
from treadle.core.attribute import Setting
from treadle.device.interface import Queue
from treadle.geometry.fields import WindField

WORLD_SETTINGS = {
    "gravity": Setting((0.0, -9.81, 0.0), -MAX_ACCELERATION, MAX_ACCELERATION, takes_scalar=False),
    "wind": SETTINGS["wind"],
    "cloth_collision_distance": Setting(0.0, 0.0, MAX_LENGTH),
    "cloth_collision_stiffness": Setting(1.0),
    "cloth_collision_iterations": Setting(8, 1, 1000),
}
ONLY = slice(0, 1)


class Environment:
    def __init__(self, residents: Residents, gravity: NDArray[np.float64]) -> None:
        self._residents = residents
        self.values = {name: np.array(setting.default) for name, setting in WORLD_SETTINGS.items()}
        gravity[:], self.values["gravity"] = self.values["gravity"], gravity  # the bodies read it too
        self._colliders = Colliders(residents, 1)
        self._wind_field: Volume | None = None
        self.changed = {"wind"}
        self.disturbed = False  # whether the next frame wakes every cloth
        self._record = np.zeros(1, WORLD_RECORD)
        self.memory = residents.device.allocate(self._record.nbytes)
        self.rows = dict.fromkeys(COLLIDER_KINDS, 0)  # as staged
        self._arrivals: dict[str, Floats] = {}  # targets of the last frame, to be the starts of the next
        self._held: object = None  # what the staged record points at

    @property
    def needs_staging(self) -> bool:
        return bool(self.changed or self._arrivals or self.disturbed)

    def set(self, name: str, value: object) -> None:
        if name in COLLIDER_NAMES:
            name, mask = self._colliders.set(name, value, ONLY, ())
            differs = bool(mask.any())
        elif name == "wind_field":
            if value is not None and not isinstance(value, WindField):
                raise TypeError(f"wind_field must be a WindField or None, not {type(value).__name__}")
            differs = value is not self.get(name)
            self._wind_field = None if value is None else self._residents.volume(value)
        else:
            array = checked_setting(name, value, (), WORLD_SETTINGS[name])
            differs = not np.array_equal(array, self.values[name])
            self.values[name][...] = array
        if differs:
            self.changed.add(name)
            self.disturbed = True

    def get(self, name: str) -> Any:
        if name == "wind_field":
            return self._wind_field and self._wind_field.field
        value = self._colliders.get(name, ONLY)[0] if name in COLLIDER_NAMES else self.values[name].copy()
        if not isinstance(value, np.ndarray):
            return value
        return read_only(value) if value.ndim else value.item()

    def restart(self) -> None:
        """Colliders that moved while there was no cloth to stage them for are at their targets already."""
        for kind in self.changed.intersection(COLLIDER_KINDS):
            self._colliders.tracks[kind].renew()

    def stage(self, queue: Queue) -> None:
        tracks, record = self._colliders.tracks, self._record
        while self._arrivals:
            kind, rows = self._arrivals.popitem()
            if not tracks[kind].is_renewed:
                tracks[kind].stage_arrival(queue, rows)
        for kind in self.changed.intersection(COLLIDER_KINDS):
            tracks[kind].stage(self._residents.device, queue, record["colliders"][kind])
            self._arrivals[kind] = tracks[kind].arranged().copy()
        self.rows = {kind: int(track.counts[0]) for kind, track in tracks.items()}
        record["wind"] = self.values["wind"]
        record["wind_field"] = self._wind_field.record if self._wind_field else 0
        self._held = self._wind_field, self._colliders.volumes.copy()
        queue.stage(self.memory, record)
        self.changed.clear()
        self.disturbed = False

    def state(self, disturbed: bool, readable: bool) -> EnvironmentState:
        tracks, fields = self._colliders.state(readable, self._arrivals)
        values = {name: array.copy() for name, array in self.values.items()}
        return EnvironmentState(values, tracks, fields, self.get("wind_field"), disturbed or self.disturbed)

    def restore(self, state: EnvironmentState) -> None:
        for name, value in {**state.values, "wind_field": state.wind_field}.items():
            self.set(name, value)
        self._arrivals.clear()
        self.changed.update(self._colliders.restore(state.tracks, state.fields))
        self.disturbed = state.disturbed

"""Cloths that were added together and share a fabric. A single cloth is a group of one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.checks import as_floats, read_only
from treadle.cloth.colliders import Colliders, checked_colliders
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import CLOTH_RECORD, COLLIDER_KINDS
from treadle.cloth.settings import SETTINGS, check_shape, checked_setting, write_settings
from treadle.cloth.storage import FabricStorage, OutputStorage
from treadle.devices import Device, Queue

ATTRIBUTES = (*SETTINGS, "mass", *COLLIDER_KINDS)


class GroupSettings:
    """All that the user can set on a group, checked, and which of it has changed since it was last staged."""

    def __init__(self, fabric: Fabric, count: int, max_dt: float) -> None:
        self._area = fabric.area
        self._max_dt = max_dt
        self.values = {name: np.full(count, setting.default) for name, setting in SETTINGS.items()}
        self.colliders = {kind: Colliders(kind, count) for kind in COLLIDER_KINDS}
        self.changed = set(SETTINGS)

    def set_all(self, values: Mapping[str, object], cloths: slice, shape: tuple[int, ...]) -> None:
        for name in values:
            if name not in ATTRIBUTES:
                raise TypeError(f"a cloth has no setting {name!r}; it has {', '.join(ATTRIBUTES)}")
        if "mass" in values and "areal_density" in values:
            raise TypeError("give mass or areal_density, not both")
        for name, value in {"frequency": SETTINGS["frequency"].default, **values}.items():
            self.set(name, value, cloths, shape)

    def set(self, name: str, value: object, cloths: slice, shape: tuple[int, ...]) -> None:
        """`shape` is the leading axis that `value` may have."""
        if name in self.colliders:
            self.colliders[name].set(cloths, checked_colliders(name, value, shape))
        elif name == "mass":
            density = SETTINGS["areal_density"]
            masses = as_floats(name, value, density.low * self._area, density.high * self._area)
            check_shape(name, masses, shape)
            self.values["areal_density"][cloths] = masses / self._area
        else:
            self.values[name][cloths] = checked_setting(name, value, shape, self._max_dt)
        self.changed.add(name)

    def get(self, name: str, cloths: slice) -> NDArray[Any]:
        if name in self.colliders:
            return self.colliders[name].get(cloths)
        if name == "mass":
            return np.asarray(self.values["areal_density"][cloths] * self._area)
        return self.values[name][cloths].copy()


class Group:
    def __init__(
        self, device: Device, fabric: Fabric, storage: FabricStorage, settings: GroupSettings, count: int
    ) -> None:
        self.fabric = fabric
        self.settings = settings
        self.count = count
        self.started = False  # whether a frame has written its outputs
        self._device = device
        self._outputs = OutputStorage(device, count, len(fabric.vertices))
        self._records = np.zeros(count, CLOTH_RECORD)
        self._records["fabric"] = storage.record
        self._outputs.write_addresses(self._records["outputs"])
        self._records_changed = True  # outlasts a stage that fails half way
        self._record_memory = device.allocate(self._records.nbytes)
        self.record_addresses = self._record_memory.address + np.arange(count) * CLOTH_RECORD.itemsize
        self.particle_counts = np.full(count, fabric.report.particles)
        self._read: dict[str, tuple[int, slice, NDArray[Any]]] = {}

    def stage(self, queue: Queue) -> None:
        """Stages what the user has changed."""
        changed = self.settings.changed
        if not changed.issubset(COLLIDER_KINDS):
            write_settings(self._records, self.settings.values)
            self._records_changed = True
        for kind in changed.intersection(COLLIDER_KINDS):
            self._records_changed |= self.settings.colliders[kind].stage(
                self._device, queue, self._records[kind]
            )
        if self._records_changed:
            queue.stage(self._record_memory, self._records)
            self._records_changed = False
        changed.clear()

    def read(self, name: str, cloths: slice, frames: int) -> NDArray[Any]:
        """Positions, velocities or bounds after `frames` frames of the solver, downloaded at most once."""
        when, held, array = self._read.get(name, (-1, cloths, None))
        if array is not None and when == frames and held.start <= cloths.start and cloths.stop <= held.stop:
            return array[cloths.start - held.start : cloths.stop - held.start]
        # Letting go of the old array first allows its memory to be used again.
        array = None
        self._read.pop(name, None)
        array = read_only(
            self._download(name, cloths, frames % 2) if self.started else self._at_rest(name, cloths)
        )
        self._read[name] = (frames, cloths, array)
        return array

    def _download(self, name: str, cloths: slice, side: int) -> NDArray[Any]:
        if name != "bounds":
            return self._outputs.read(name, side, cloths)
        status = self._outputs.read("status", side, cloths)
        return np.stack([status["low"], status["high"]], axis=1)

    def _at_rest(self, name: str, cloths: slice) -> NDArray[Any]:
        values = self.fabric.vertices
        if name == "velocities":
            values = np.zeros_like(values)
        elif name == "bounds":
            values = np.stack([values.min(axis=0), values.max(axis=0)])
        return np.repeat(values[None], cloths.stop - cloths.start, axis=0)

    def close(self) -> None:
        self._outputs.memory.close()
        self._record_memory.close()
        self._read.clear()
        for colliders in self.settings.colliders.values():
            colliders.close()

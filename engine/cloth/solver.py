"""The cloth solver's three tasks, and its register of cloths."""

from collections.abc import Mapping
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.checks import as_count
from treadle.cloth.fabric import Fabric
from treadle.cloth.group import Group, GroupSettings
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.cloth.launching import create_launcher
from treadle.cloth.launching.jobs import Cloths
from treadle.cloth.layout import FRAME_INPUT
from treadle.cloth.storage import FabricStorage
from treadle.devices import Device
from treadle.errors import ClosedError
from treadle.limits import MAX_WORLD_CLOTHS, MAX_WORLD_PARTICLES
from treadle.tasks import Fence, Solver


class ClothSolver(Solver):
    """A frame's Python visits only the groups that the user has touched since the last one."""

    def __init__(self, device: Device, max_dt: float) -> None:
        super().__init__("cloth")
        self._device = device
        self._max_dt = max_dt
        self._queue = device.create_queue()
        self._launcher = create_launcher(device, self._queue)
        self._lock = RLock()  # users' tasks may edit cloths from the pool's threads
        self._frame_input = np.zeros(1, FRAME_INPUT)
        self._frames = 0
        self._gravity = np.zeros(3)
        self._next_gravity: NDArray[np.float64] | None = None
        self.handles: dict[Group, Cloth | ClothBatch] = {}
        self._fabrics: dict[Fabric, FabricStorage] = {}
        self._cloth_count = self._vertex_count = 0
        self._changed: dict[Group, None] = {}
        self._replan = False
        self._starting: list[Group] = []
        self._removed: list[Group] = []  # a frame in flight may still be using their memory
        self._running = False

    def set_gravity(self, gravity: NDArray[np.float64]) -> None:
        self._next_gravity = gravity

    def add_cloth(self, fabric: Fabric, settings: Mapping[str, object]) -> Cloth:
        with self._lock:
            group = self._add_group(fabric, 1, settings, ())
            cloth = self.handles[group] = Cloth(self, group, slice(0, 1), ())
            return cloth

    def add_batch(self, fabric: Fabric, count: int, settings: Mapping[str, object]) -> ClothBatch:
        count = as_count("count", count, 1, MAX_WORLD_CLOTHS)
        with self._lock:
            group = self._add_group(fabric, count, settings, (count,))
            batch = self.handles[group] = ClothBatch(self, group, slice(0, count), (count,))
            return batch

    def _add_group(
        self, fabric: Fabric, count: int, values: Mapping[str, object], shape: tuple[int, ...]
    ) -> Group:
        if not isinstance(fabric, Fabric):
            raise TypeError(f"fabric must be a Fabric, not {type(fabric).__name__}")
        cloths, vertices = self._cloth_count + count, self._vertex_count + count * len(fabric.vertices)
        for what, total, limit in (
            ("cloths", cloths, MAX_WORLD_CLOTHS),
            ("particles", vertices, MAX_WORLD_PARTICLES),
        ):
            if total > limit:
                raise ValueError(f"a world may have at most {limit:,} {what}; this would make {total:,}")
        settings = GroupSettings(fabric, count, self._max_dt)
        settings.set_all(values, slice(0, count), shape)
        storage = self._fabrics.get(fabric) or FabricStorage(self._device, fabric._cooked)
        group = Group(self._device, fabric, storage, settings, count)

        self._fabrics[fabric] = storage
        storage.users += 1
        self._cloth_count, self._vertex_count = cloths, vertices
        self._changed[group] = None
        self._replan = True
        return group

    def remove(self, handle: Cloth | ClothBatch) -> None:
        group = handle._group
        if handle._solver is not self:
            raise ValueError(f"{handle!r} belongs to another world")
        with self._lock:
            self._check_present(group)
            if handle != self.handles[group]:
                raise ValueError("a cloth cannot leave its batch: remove the batch, or set enabled = False")
            del self.handles[group]
            self._changed.pop(group, None)
            self._cloth_count -= group.count
            self._vertex_count -= group.count * len(group.fabric.vertices)
            self._removed.append(group)
            self._replan = True
            if not self._running:
                self._free_removed()

    def clear(self) -> None:
        with self._lock:
            for handle in list(self.handles.values()):
                self.remove(handle)

    def _free_removed(self) -> None:
        while self._removed:
            group = self._removed.pop()
            group.close()
            storage = self._fabrics[group.fabric]
            storage.users -= 1
            if not storage.users:
                self._fabrics.pop(group.fabric).memory.close()
        if not self.handles:
            self._launcher.release()

    def _check_present(self, group: Group) -> None:
        if group not in self.handles:
            raise ClosedError("this cloth was removed, or its world was closed")

    def get(self, group: Group, name: str, cloths: slice) -> NDArray[Any]:
        with self._lock:
            self._check_present(group)
            return group.settings.get(name, cloths)

    def set(self, group: Group, name: str, value: object, cloths: slice, shape: tuple[int, ...]) -> None:
        with self._lock:
            self._check_present(group)
            group.settings.set(name, value, cloths, shape)
            self._changed[group] = None
            self._replan |= name == "frequency"

    def read(self, group: Group, name: str, cloths: slice) -> NDArray[Any]:
        with self._lock:
            self._check_present(group)
            return group.read(name, cloths, self._frames)

    def has_work(self) -> bool:
        return bool(self.handles)

    def begin_frame(self, dt: float) -> None:
        with self._lock:
            if self._running:
                self._abandon_frame()
            if dt == 0 or not self.handles:
                return
            self._running = True
            if self._changed:
                for group in self._changed:
                    group.stage(self._queue)
                self._changed.clear()
            if self._replan:
                self._plan()
            if self._next_gravity is not None:
                self._gravity, self._next_gravity = self._next_gravity, None
            self._frame_input[0] = (dt, self._gravity, self._frames % 2)

    def _plan(self) -> None:
        groups = list(self.handles)
        self._launcher.plan(
            Cloths.costliest_first(
                np.concatenate([group.record_addresses for group in groups]),
                np.concatenate([group.particle_counts for group in groups]),
                np.concatenate([group.settings.values["frequency"] for group in groups]),
            )
        )
        self._starting = [group for group in groups if not group.started]
        self._replan = False

    def launch(self, dt: float) -> Fence | None:
        if not self._running:
            return None
        self._queue.flush()
        self._launcher.launch(self._frame_input)
        return self._queue.fence()

    def end_frame(self, dt: float) -> None:
        with self._lock:
            if not self._running:
                return
            self._running = False
            self._frames += 1
            while self._starting:
                self._starting.pop().started = True
            if self._removed:
                self._free_removed()

    def _abandon_frame(self) -> None:
        """After a failed frame: the last finished one is intact, but staged changes still have to land."""
        self._queue.flush()
        self._queue.fence().synchronize()
        self._running = False
        self._free_removed()

    def close(self) -> None:
        with self._lock:
            self._queue.close()
            self._running = False
            self.clear()
            self._free_removed()

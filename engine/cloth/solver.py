"""The cloth solver's three tasks, and its register of cloths."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.checks import as_count
from treadle.cloth.attributes import Attributes
from treadle.cloth.environment import Environment
from treadle.cloth.fabric import Fabric
from treadle.cloth.group import Group
from treadle.cloth.handles import Cloth, ClothBatch
from treadle.cloth.launching import create_launcher
from treadle.cloth.launching.jobs import Cloths, Crowd
from treadle.cloth.layout import FRAME_INPUT
from treadle.cloth.results import Results
from treadle.cloth.storage import Residents
from treadle.devices import Device
from treadle.errors import ClosedError
from treadle.limits import MAX_WORLD_CLOTHS, MAX_WORLD_PARTICLES
from treadle.tasks import Fence, Solver

FRAME_NUMBERS = 2**31


class ClothSolver(Solver):
    """A frame's Python visits only the groups that the user has touched since the last one."""

    def __init__(self, device: Device, max_dt: float) -> None:
        super().__init__("cloth")
        self._device = device
        self._max_dt = max_dt
        self._queue = device.create_queue()
        self._launcher = create_launcher(device, self._queue)
        self._residents = Residents(device)
        self.environment = Environment(self._residents)
        self.lock = RLock()  # users' tasks may edit cloths from the pool's threads
        self._alarm_address, self._alarm = device.create_signal()
        self._world_address = self.environment.memory.address
        self._frame_input = np.zeros(1, FRAME_INPUT)
        self._frames, self._time = 0, 0.0
        self.handles: dict[Group, Cloth | ClothBatch] = {}
        self._results: dict[Group, Results] = {}
        self._cloth_count = self._vertex_count = 0
        self._changed: dict[Group, None] = {}
        self._replan = self._world_changed = self._world_resized = False
        self._starting: list[Group] = []
        self._removed: list[Group] = []  # a frame in flight may still be using their memory
        self._support_lost = False  # a cloth may be asleep on one that was removed
        self._running = False

    def add_cloth(self, fabric: Fabric, settings: Mapping[str, object]) -> Cloth:
        with self.lock:
            group = self._add_group(fabric, 1, settings, ())
            cloth = self.handles[group] = Cloth(self, group, slice(0, 1), ())
            return cloth

    def add_batch(self, fabric: Fabric, count: int, settings: Mapping[str, object]) -> ClothBatch:
        count = as_count("count", count, 1, MAX_WORLD_CLOTHS)
        with self.lock:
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
        attributes = Attributes(self._residents, fabric, count, self._max_dt)
        attributes.set_all(values, slice(0, count), shape)
        group = Group(self._residents, fabric, attributes, count)

        if not self.handles:
            self.environment.restart()
        self._results[group] = Results(group, self._device, self._launcher)
        self._cloth_count, self._vertex_count = cloths, vertices
        self._changed[group] = None
        self._replan = True
        return group

    def remove(self, handle: Cloth | ClothBatch) -> None:
        group = handle._group
        if handle._solver is not self:
            raise ValueError(f"{handle!r} belongs to another world")
        with self.lock:
            self._check_present(group)
            if handle != self.handles[group]:
                raise ValueError("a cloth cannot leave its batch: remove the batch, or set enabled = False")
            del self.handles[group], self._results[group]
            self._changed.pop(group, None)
            self._cloth_count -= group.count
            self._vertex_count -= group.count * len(group.fabric.vertices)
            self._removed.append(group)
            self._support_lost |= bool(self.environment.get("cloth_collision_distance"))
            self._replan = True
            if not self._running:
                self._free_removed()

    def clear(self) -> None:
        with self.lock:
            for handle in list(self.handles.values()):
                self.remove(handle)

    def _free_removed(self) -> None:
        while self._removed:
            self._removed.pop().close()
        if not self.handles:
            self._launcher.release()

    def _check_present(self, group: Group) -> None:
        if group not in self.handles:
            raise ClosedError("this cloth was removed, or its world was closed")

    def get(self, group: Group, name: str, cloths: slice) -> Any:
        with self.lock:
            self._check_present(group)
            return group.attributes.get(name, cloths)

    @contextmanager
    def editing(self, group: Group) -> Iterator[Attributes]:
        with self.lock:
            self._check_present(group)
            yield group.attributes
            self._changed[group] = None
            if group.attributes.placements or not group.started:
                self._results[group].forget()

    def read(self, group: Group, name: str, cloths: slice) -> NDArray[Any]:
        with self.lock:
            self._check_present(group)
            return self._results[group].read(name, cloths, self._frames)

    def has_work(self) -> bool:
        return bool(self.handles)

    def begin_frame(self, dt: float) -> None:
        with self.lock:
            if self._running:
                self._abandon_frame()
            if dt == 0 or not self.handles:
                return
            self._running = True
            number, environment = self._frames % FRAME_NUMBERS, self.environment
            if environment.needs_staging:
                self._stage_environment()
            if self._changed:
                for group in self._changed:
                    self._replan |= group.stage(self._queue, number, environment.rows, self._world_resized)
                self._changed.clear()
                self._world_resized = False
            if self._replan:
                self._plan()
            addresses = self._world_address, self._alarm_address
            self._frame_input[0] = (
                dt,
                self._time,
                *addresses,
                environment.values["gravity"],
                number,
                self._world_changed,
            )

    def _stage_environment(self) -> None:
        environment, rows = self.environment, self.environment.rows
        self._world_changed |= bool(environment.changed)
        self._replan |= any(name.startswith("cloth_collision") for name in environment.changed)
        environment.stage(self._queue)
        if environment.rows != rows:
            self._changed = dict.fromkeys(self.handles)
            self._replan = self._world_resized = True

    def _plan(self) -> None:
        self._world_changed, self._support_lost = self._world_changed or self._support_lost, False
        demands = np.concatenate([group.demands for group in self.handles])
        demands["elaborate"] |= any(self.environment.rows.values())
        distance, stiffness, iterations = (
            self.environment.get(f"cloth_collision_{name}")
            for name in ("distance", "stiffness", "iterations")
        )
        crowd = Crowd(demands[demands["in_crowd"] & (distance > 0)], distance, stiffness, iterations)
        self._launcher.plan(Cloths.costliest_first(demands), crowd if len(crowd.demands) > 1 else None)
        self._starting = [group for group in self.handles if not group.started]
        self._replan = False

    def launch(self, dt: float) -> Fence | None:
        if not self._running:
            return None
        self._queue.flush()
        self._launcher.launch(self._frame_input)
        return self._queue.fence()

    def end_frame(self, dt: float) -> None:
        with self.lock:
            if not self._running:
                return
            self._running = self._world_changed = False
            self._frames += 1
            self._time += dt
            while self._starting:
                self._starting.pop().start()
            if self._removed:
                self._free_removed()
            if self._alarm[0]:
                self._report_failures()

    def _report_failures(self) -> None:
        self._alarm[0] = 0
        failed = [
            f"world.cloths[{place}]{f'[{index}]' * isinstance(handle, ClothBatch)}"
            for place, (group, handle) in enumerate(self.handles.items())
            for index in np.flatnonzero(self.read(group, "failed", slice(0, group.count)))
        ]
        message = (
            f"{len(failed)} cloth(s) turned non-finite and are stopped until reset(): {', '.join(failed[:8])}"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _abandon_frame(self) -> None:
        """After a failed frame: the last finished one is intact, but staged changes still have to land."""
        self._queue.flush()
        self._queue.fence().synchronize()
        self._running = False
        self._free_removed()

    def close(self) -> None:
        with self.lock:
            self._queue.close()
            self._running = False
            self.clear()
            self._free_removed()

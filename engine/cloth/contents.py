"""A world's cloths on one device, and their edits."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from treadle.base.hints import Array
from treadle.base.limits import MAX_WORLD_CLOTHS, MAX_WORLD_PARTICLES
from treadle.cloth.attributes import SHARED
from treadle.cloth.device_inputs import KINDS, DeviceInputs
from treadle.cloth.edits import Edits
from treadle.cloth.fabric import Fabric
from treadle.cloth.group import Group
from treadle.cloth.launching import cpu, gpu
from treadle.cloth.layout import Alarm
from treadle.cloth.rendering import Rendering, render_asset
from treadle.cloth.results import Results
from treadle.cloth.shared import Shared
from treadle.cloth.state import ClothIdentity, ClothState
from treadle.cloth.tearing import reading
from treadle.cloth.tearing.views import TornViews
from treadle.cloth.timing import STAGE_TABLE
from treadle.cloth.upkeep import ColliderCounts, Followers, RegularViews, Stacks, Tearing
from treadle.core.arena import Arenas
from treadle.core.attribute import Shape
from treadle.core.coupling import Publisher
from treadle.core.meeting import Guest
from treadle.core.simulation import Simulation, Site
from treadle.core.vacated import Vacated
from treadle.device.inputs import is_on_gpu
from treadle.device.interface import Program
from treadle.tasks.interrupts import run_whole

BACKENDS: dict[str, Any] = {"cpu": cpu, "gpu": gpu}
LIMITS = {"cloths": MAX_WORLD_CLOTHS, "particles": MAX_WORLD_PARTICLES}


class ClothContents(Simulation[ClothState, Group]):
    """A frame's Python visits only the groups that the user has touched since the last one."""

    name, item, world_attributes = "cloth", "cloth", SHARED
    listed_as, stage_table = "cloths", STAGE_TABLE

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._kernels = self._device.load_kernels(self.name)
        self._backend = BACKENDS[self._kernels.backend]
        self._program: Program | None = None  # None when it has to be recorded again
        self._arenas = Arenas(self._device, self._queue)
        self._views = RegularViews(self._device, self._queue, self._kernels, self._create_outputs)
        self._counts = ColliderCounts(self._device, self._queue, self._kernels)
        self._followers = Followers(self._device, self._queue, self._kernels)
        self._tearing = Tearing(self._device, self._queue, self._kernels)
        self._stacks = Stacks(self._device, self._queue, self._kernels)
        self._torn_views = TornViews(site.assets, self._kernels)
        self._followed: tuple[Publisher, bytes] | None = None  # in the present frame, with its input
        self._rendering = Rendering(site.assets, self._kernels)
        self._results = Results(
            self._device, self._kernels, self._create_outputs, self._views, self._rendering, self._torn_views
        )
        self._prepared: WeakKeyDictionary[Fabric, dict[object, object]] = WeakKeyDictionary()
        self._inputs = DeviceInputs(self._device, self._queue, self._kernels)
        self._shared, self._vacated = Shared(site.assets), Vacated(self._device)
        self._alarm_address, alarm = self._device.create_signal(len(Alarm))
        self._alarm = alarm.data  # quicker to look at than the array
        self._frame: tuple[Any, ...] = ()  # the start of its input
        self._gravity, self._proxy_slots = site.environment.gravity, 0
        self._totals = (0, 0)  # of cloths and vertices
        self._changed: dict[Group, None] = {}
        self._is_stale = self._world_resized = self._launched = self._has_surfaces = False
        self._world_changed_at = self._placements_kept_since = -1
        self._starting: list[Group] = []
        self._placed: dict[Group, None] = {}  # those that keep placements
        self._guest = Guest(self.name, site, self._queue, self._advance, lambda _: self.note_environment())
        site.coupling.listeners.append(self._lose_colliders)

    def add(self, identity: ClothIdentity, values: Mapping[str, object]) -> None:
        totals = self._totals_with(identity, 1)
        for (what, limit), total in zip(LIMITS.items(), totals, strict=True):
            if total > limit:
                raise ValueError(f"a world may have at most {limit:,} {what}; this would make {total:,}")
        group = self._create_group(identity, values)
        if not self.groups:
            self._shared.restart()

        def commit() -> None:
            self.groups[identity], self._changed[group] = group, None
            self._totals, self._is_stale = totals, True
            self._coupling.has_sleepers |= group.edits.may_sleep

        run_whole(commit)

    def prepare(self, identity: ClothIdentity) -> None:
        """Keeps what such cloths need of their fabric while it lives."""
        fabric, key = identity.fabric, (identity.count, identity.spare)
        held = self._prepared.setdefault(fabric, {})
        if key not in held:
            airs: list[dict[str, object]] = [{}, {"drag": 0}]  # tiles differ with the air
            groups = [self._create_group(identity, air) for air in airs]
            render = fabric._binding and render_asset(self._site.assets, fabric)
            drawn = identity.spare and self._torn_views.prepare(groups[0])[0]
            held[key] = [render, drawn, *(group.all_assets() for group in groups)]

    def _totals_with(self, identity: ClothIdentity, sign: int) -> tuple[int, int]:
        count = sign * identity.count
        return self._totals[0] + count, self._totals[1] + count * identity.capacity

    def _create_group(self, identity: ClothIdentity, values: Mapping[str, object]) -> Group:
        fabric, count = identity.fabric, identity.count
        edits = Edits(self._site.assets, fabric, count, self._site.max_dt, identity.spare)
        edits.set_all(values, slice(0, count), identity.shape)
        edits.drops_others = False  # nothing lies on it yet
        outputs = self._create_outputs(identity.layout())
        tile_room = self._backend.tile_room(self._kernels, fabric.report.particles, count)
        group = Group(self._site.assets, edits, outputs, None if identity.spare else tile_room)
        if fabric._binding is not None:  # it will be drawn, and the first frame should not wait for this
            (self._torn_views if identity.spare else self._rendering).prepare(group)
        return group

    def remove(self, identity: ClothIdentity) -> None:
        group, totals = self.group(identity), self._totals_with(identity, -1)

        def commit() -> None:
            self._totals, self._is_stale = totals, True
            self.groups.pop(identity, None)
            self._changed.pop(group, None)
            self._placed.pop(group, None)
            self._removed.append(group)
            self._lose_support()
            self._guest.announce(identity)
            group.outputs.forget()

        run_whole(commit)
        group.outputs.release_exports()
        if not self.running:
            self._free_removed()

    def _lose_support(self) -> None:
        """A cloth has gone in a way that no frame will see, and another may be asleep on it."""
        if self._shared.values["cloth_collision_distance"] or self._has_surfaces:
            self._shared.disturbed = True

    def _free_removed(self) -> None:
        self._checkpoints.forget_plan()
        self._starting = [group for group in self._starting if group not in self._removed]
        while self._removed:
            self._views.remove(self._removed[-1])
            self._rendering.remove(self._removed[-1])
            self._torn_views.remove(self._removed[-1])
            self._removed.pop().close()
        if not self.groups:
            self._program = None
            self._arenas.clear()
            self._counts.plan(None)
            self._followers.plan(None)
            self._guest.plan(None)
            self._tearing.plan(None)
            self._stacks.plan(None)

    def set(self, identity: ClothIdentity, name: str, value: object, rows: slice, shape: Shape) -> None:
        group = self.group(identity)
        edits = group.edits
        if name in KINDS and self._takes_device_input and is_on_gpu(value):
            self.edit(identity, lambda edits: self._set_from_gpu(edits, name, value, rows, shape))
        else:
            torn = reading.mesh_given_for(group, name, value, self.frames, rows) if group.tables else None
            edit = edits.prepare(name, value, rows, shape, torn)
            run_whole(partial(self._commit, group, edits.apply, name, rows, edit))

    @property
    def _takes_device_input(self) -> bool:
        """Between a frame's first two steps, uploads that are staged would land on top of it."""
        return self._launched or not self.running

    def _set_from_gpu(self, edits: Edits, name: str, value: object, rows: slice, shape: Shape) -> None:
        if not self._inputs.take(edits, name, value, rows, shape):
            edits.set(name, value, rows, shape)

    def edit(self, identity: ClothIdentity, change: Callable[[Edits], object]) -> None:
        group = self.group(identity)
        run_whole(partial(self._commit, group, change, group.edits))

    def _commit(self, group: Group, change: Callable[..., object], *arguments: object) -> None:
        edits, group.settled = group.edits, None
        change(*arguments)
        if edits.changed:
            self._changed[group] = None
            self._coupling.has_sleepers |= edits.may_sleep
        if edits.drops_others:
            self._lose_support()
            self._guest.announce()
            edits.drops_others = False
        if edits.has_new_placements or not group.started:
            group.outputs.forget()

    def get_shared(self, name: str) -> Any:
        return self._shared.get(name)

    def set_shared(self, name: str, value: object) -> None:
        self._shared.set(name, value)

    def note_environment(self) -> None:
        self._shared.disturbed = True

    def _lose_colliders(self, slots: range, are_removed: bool, balls: Array | None) -> None:
        """A cloth may be asleep on one, or pinned to one."""
        if balls is not None and not self._vacated.add(balls, self.frames + self.running):
            self._shared.disturbed = True
        for identity, group in self.groups.items():
            if are_removed and group.edits.tracks["attachments"].capacity:
                self.edit(identity, lambda edits: edits.detach(slots))

    @abstractmethod
    def _advance(self) -> bytes:
        """Enqueues the frame, and returns its input."""

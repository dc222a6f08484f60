"""A world's cloths on one device."""

import itertools
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array, Records
from treadle.base.limits import MAX_WORLD_CLOTHS, MAX_WORLD_PARTICLES
from treadle.cloth.attributes import CLOTH, SHARED, Effect
from treadle.cloth.constants import FRAME_NUMBERS, PACKED_FRAME_INPUT
from treadle.cloth.crossings import crossings_of
from treadle.cloth.device_inputs import KINDS, DeviceInputs
from treadle.cloth.drawing import cloth_drawables, shared_drawables, without_repeats
from treadle.cloth.edits import Edits
from treadle.cloth.fabric import Fabric
from treadle.cloth.gas import volumes_of
from treadle.cloth.group import Group
from treadle.cloth.launching import cpu, gpu
from treadle.cloth.launching.colliding import Colliding
from treadle.cloth.launching.jobs import DEMANDS, Cloths
from treadle.cloth.layout import OWN_DELTAS, Alarm, ClothStage
from treadle.cloth.meeting import cloth_offer
from treadle.cloth.motion import pack_motion, restore_motion
from treadle.cloth.rendering import Rendering, render_asset
from treadle.cloth.results import MOTION, Results
from treadle.cloth.saving.world import cloth_tree, read_cloth
from treadle.cloth.settings import check_substeps, in_air
from treadle.cloth.shared import Shared
from treadle.cloth.sketching import sketch_cloths
from treadle.cloth.state import ClothIdentity, ClothState
from treadle.cloth.tearing import reading
from treadle.cloth.tearing.torn import TornMesh
from treadle.cloth.tearing.views import TornViews
from treadle.cloth.timing import STAGE_TABLE
from treadle.cloth.upkeep import ColliderCounts, Followers, RegularViews, Tearing
from treadle.core.arena import Arenas
from treadle.core.attribute import Shape
from treadle.core.checkpoints import Checkpoint, Region
from treadle.core.coupling import Publisher
from treadle.core.meeting import Guest
from treadle.core.simulation import Simulation, Site
from treadle.core.vacated import Vacated
from treadle.device.inputs import is_on_gpu
from treadle.device.interface import Program
from treadle.geometry.drawables import Drawables
from treadle.geometry.sketch import Sketch
from treadle.profiling.breakdown import Breakdown
from treadle.tasks.interrupts import run_whole

BACKENDS: dict[str, Any] = {"cpu": cpu, "gpu": gpu}
RESULTS = frozenset(CLOTH).difference(CLOTH.keywords).union(MOTION)
OF_THE_MESH, BY_TORN_VERTEX = reading.TOPOLOGY | {"volume"}, reading.MOVING | reading.INHERITED
LIMITS = {"cloths": MAX_WORLD_CLOTHS, "particles": MAX_WORLD_PARTICLES}
REPLANNING = SHARED.having(Effect.REPLANS)
CROWDED = (
    "surface contact ran out of room, so some pairs took turns and cloth may have crossed: "
    "too much cloth is in one place, or a collider has far finer triangles than the cloth"
)


class ClothSimulation(Simulation[ClothState, Group]):
    """A frame's Python visits only the groups that the user has touched since the last one."""

    name, item, world_attributes = "cloth", "cloth", SHARED
    write_section, read_section = staticmethod(cloth_tree), staticmethod(read_cloth)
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
        self._claims, self._tickets = 0, itertools.count()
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

    def get(self, identity: ClothIdentity, name: str, rows: slice) -> Any:
        if name == "crossings":
            return read_only(
                crossings_of(self.group(identity), rows, [*self.groups.values()], self._read_all)
            )
        if name in OF_THE_MESH or (identity.spare and name in BY_TORN_VERTEX):
            return read_only(self._get_of_mesh(self.group(identity), name, rows))
        if name in RESULTS or name == "status":
            return self._results.read(self.group(identity), name, self.frames, rows)
        values = self.group(identity).edits.get(name, rows)
        return values if isinstance(values, list) else read_only(values)

    def _get_of_mesh(self, group: Group, name: str, rows: slice) -> Array:
        if name in reading.TOPOLOGY:
            return reading.read_topology(group, name, self.frames, rows)
        if name in reading.INHERITED:
            return reading.read_inherited(group, name, self.frames, rows)
        array = self._results.read(group, "positions" if name == "volume" else name, self.frames, rows)
        if name == "volume":
            is_whole = group.tear_status(self.frames, rows)["is_torn"] == 0
            return np.where(is_whole, volumes_of(group.fabric._cooked, array), 0.0)
        return reading.trimmed(group, array, self.frames, rows)

    def tears(self, identity: ClothIdentity, rows: slice, names_cloth: bool) -> Records:
        points = partial(self.get, identity, "world_positions", rows)
        return read_only(reading.read_tears(self.group(identity), self.frames, rows, points, names_cloth))

    def torn_meshes(self, identity: ClothIdentity, rows: slice) -> list[TornMesh]:
        return self.group(identity).torn_meshes(self.frames, rows)

    def _read_all(self, group: Group, name: str) -> Any:
        if name == "torn_meshes":
            return group.torn_meshes(self.frames, slice(0, group.count))
        return self._results.read(group, name, self.frames, slice(0, group.count))

    def drawables(self, *, live: bool = False) -> Drawables:
        export = self.export if live else None
        own = [
            cloth_drawables(each, self.get, export, self.torn_meshes, with_limbs=self._shows_limbs(each))
            for each in self.groups
        ]
        whole = Drawables.joined([*own, shared_drawables(self.get_shared)])
        return whole._replace(colliders=without_repeats(whole.colliders))

    def _shows_limbs(self, identity: ClothIdentity) -> bool:
        return True

    def sketch(self, sketch: Sketch) -> None:
        sketch_cloths(sketch, self.groups, self._shared, self._read_all)

    def export(self, identity: ClothIdentity, name: str, rows: slice, shape: Shape) -> Any:
        return self._results.export(self.group(identity), name, self.frames, rows, shape)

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

    def _begin(self, dt: float) -> bool:
        if dt == 0 or not self.groups:
            return False
        self._launched, environment = False, self._site.environment
        if self._shared.needs_staging:
            self._stage_shared()
        if self._changed:
            self._stage_groups()
        if self._is_stale or self._proxy_slots != _room_for(self._coupling.slots):
            self._record()
        if self._views.is_active:
            self._views.plan()
        vacated = self._vacated.stage(self._queue, self.frames) if self._vacated.by_frame else 0
        self._frame = dt, environment.time, self._shared.address, vacated, self._alarm_address
        self._gravity = environment.gravity
        self._guest.arrive(dt, self.is_timed)
        return True

    def _stage_shared(self) -> None:
        shared, rows, room = self._shared, self._shared.rows, self._shared.room
        if shared.disturbed:
            self._world_changed_at = self.frames
        self._is_stale |= not shared.changed.isdisjoint(REPLANNING)
        shared.stage(self._queue, self._site.environment.wind)
        self._counts.are_due |= shared.rows != rows
        if shared.room != room:
            self._restage_all()

    def _restage_all(self) -> None:
        self._changed = dict.fromkeys(self.groups.values())
        self._is_stale = self._world_resized = True

    def _recover(self) -> None:
        self._guest.leave()
        self._restage_all()

    def _stage_groups(self) -> None:
        for group in self._changed:
            if group.edits.has_new_placements:
                self._placed[group] = None
                if self._exports.arrays:  # they land in what was exported
                    self._queue.wait_for_consumers()
            self._is_stale |= group.stage(self._queue, self.frames, self._shared, self._world_resized)
        self._changed.clear()
        self._world_resized = False

    def _record(self) -> None:
        self._is_stale, self._program = True, None
        # np.concatenate would match the fields of each group anew, which takes a hundred times as long.
        joined = bytearray().join([group.demand_bytes for group in self.groups.values()])
        demands = np.frombuffer(joined, DEMANDS)
        self._proxy_slots = _room_for(self._coupling.slots)
        demands["bodies"] = self._proxy_slots
        demands["full"] |= any(self._shared.room.values()) or self._proxy_slots > 0
        if self._proxy_slots and demands["pushes_bodies"].any():
            self._claims = self._arenas["claims"].place({"all": np.zeros(self._proxy_slots, np.int32)})["all"]
        self._tearing.plan_for(demands)
        self._counts.plan(demands["staged"] if any(self._shared.room.values()) else None)
        self._followers.plan(demands["record"][demands["is_attached"]])
        distance, stiffness, iterations = (
            self._shared.get(f"cloth_collision_{name}") for name in ("distance", "stiffness", "iterations")
        )
        chosen = demands[demands["meets_cloths"] & (distance > 0)]
        colliding = (
            Colliding(chosen, distance, stiffness, iterations)
            if len(chosen) > 1 and not chosen["clusters"].all()
            else None
        )
        is_surface = demands["clusters"] > 0
        self._has_surfaces = bool(is_surface.any())
        with self._kernels.record(self._queue) as program:
            if self._has_surfaces:
                program.stage = ClothStage.SURFACE_ISLANDS
                self._backend.record_surfaces(
                    program, self._kernels, self._arenas, Cloths(demands[is_surface])
                )
                demands = demands[~is_surface]
            if len(demands):
                cloths = Cloths.costliest_first(demands)
                program.stage = ClothStage.LOADING
                self._backend.record(program, self._kernels, self._arenas, cloths, colliding)
        self._arenas.trim()
        self._checkpoints.expect(sum([group.output_bytes for group in self.groups.values()]))
        self._starting = [group for group in self.groups.values() if not group.started]
        self._guest.plan(partial(cloth_offer, self._site.assets, self._kernels, self.groups.copy()))
        self._program, self._is_stale = program, False

    def _replay(self) -> None:
        block = self._guest.attend()
        if self._views.is_active:
            self._views.replay(block, self.frames + 1)

    def _advance(self) -> bytes:
        assert self._program is not None
        self._queue.start()
        proxies, impulses, slots, ready, publisher = self._coupling.colliders
        if ready is not None:
            self._queue.wait(ready)
        block = PACKED_FRAME_INPUT.pack(
            *self._frame,
            proxies,
            impulses,
            self._claims,
            *self._gravity,
            min(slots, self._proxy_slots),
            self.frames % FRAME_NUMBERS,
            self._world_changed_at == self.frames,
            1 + next(self._tickets) % (FRAME_NUMBERS - 1),
            0,
        )
        self._show_bones(block)
        if self._counts.are_due:
            self._counts.replay(block)
        self._tearing.replay(block)
        self._program.replay(block)
        self._followed = (publisher, block) if self._followers.is_active and publisher else None
        if self._followed:
            self._followers.replay(*self._followed)
        self._launched = True
        return block

    def _show_bones(self, block: bytes) -> None:
        """Behind the uploads, and ahead of the frame that moves the bones' starts on."""

    def _follow_again(self, publisher: Publisher, block: bytes) -> None:
        """The bodies' frame has been run again."""
        self._followers.replay(publisher, block)
        self._views.replay(block, self.frames + 1)
        self._queue.finish()
        self._ahead.forget()

    def _end(self) -> None:
        self._guest.leave()
        if self._followed and self._followed[0].settle():
            self._follow_again(*self._followed)
        if self._starting:
            run_whole(self._start_groups)
        else:
            self._count_frame()
        if self._placed:
            self._forget_placements(self._checkpoints.frames if self._device.can_be_lost else self.frames)
        if self._alarm[0] or self._alarm[1]:
            self._report_alarms()
        if self._inputs.is_active:
            self._inputs.end_frame()

    def breakdown(self) -> Breakdown:
        return self._guest.completed(super().breakdown())

    def counts(self) -> dict[str, int]:
        return {"cloths": self._totals[0], "vertices": self._totals[1]}

    def _start_groups(self) -> None:
        self._checkpoints.forget_plan()
        for group in self._starting:
            group.started = True
        if self.running:
            self._count_frame()
        self._starting = []

    def _checkpoint_regions(self) -> Mapping[Any, tuple[Region, Region]]:
        return {key: group.regions for key, group in self.groups.items() if group.started}

    def _forget_placements(self, frames: int) -> None:
        if frames != self._placements_kept_since:
            for group in self._placed:
                group.edits.placements.forget_before(frames)
            self._placed = {group: None for group in self._placed if group.edits.placements}
            self._placements_kept_since = frames

    def _report_alarms(self) -> None:
        has_failed, has_overflowed = self._alarm[Alarm.FAILURE], self._alarm[Alarm.OVERFLOW]
        self._alarm[Alarm.FAILURE] = self._alarm[Alarm.OVERFLOW] = 0
        if has_failed:
            self._report_failures()
        if has_overflowed:
            warnings.warn(CROWDED, RuntimeWarning, stacklevel=1)

    def _report_failures(self) -> None:
        failed = [
            f"world.cloths[{place}]{f'[{index}]' * bool(identity.shape)}"
            for place, identity in enumerate(self.groups)
            for index in np.flatnonzero(self.get(identity, "failed", slice(0, identity.count)))
        ]
        self._warn_of_failures(failed)

    def capture(self) -> ClothState:
        dropped = self.running
        self._abandon_frame()
        woken_at = self._woken_at()
        groups = {key: group.capture(self.frames, woken_at, dropped) for key, group in self.groups.items()}
        groups, packed = pack_motion(groups)
        shared = self._shared.state(self._world_changed_at == self.frames, readable=True)
        return ClothState(groups, shared, packed, self._vacated.due(self.frames))

    def salvage(self) -> tuple[ClothState, int]:
        checkpoint = self._checkpoints.latest()
        groups = {
            identity: group.salvage(checkpoint.parts.get(identity), checkpoint.frames, self._woken_at())
            for identity, group in self.groups.items()
        }
        return ClothState(groups, self._shared.state(False, readable=False)), self.frames - checkpoint.frames

    def _woken_at(self) -> int:
        return (
            self.frames + 1 if self._shared.disturbed else max(self._world_changed_at, self._vacated.latest)
        )

    def check_state(self, state: ClothState) -> None:
        for identity, wanted in state.groups.items():
            if (group := self.groups.get(identity)) is None or not group.has_edits_of(wanted):
                check_substeps(wanted.values["frequency"], wanted.values["iterations"], self._site.max_dt)

    def restore(self, state: ClothState | None) -> None:
        state = state or ClothState({}, Shared(self._site.assets).state(False, readable=False))
        if self.running:
            self._abandon_frame()
        if list(self.groups) != list(state.groups):
            self._restore_groups(state)
        self._exports.settle()
        self._queue.finish()
        self._views.outdate()
        self._checkpoints.forget_plan()
        for identity, group in self.groups.items():
            if not group.has_edits_of(wanted := state.groups[identity]):
                self._changed[group] = None
                group.restore_edits(wanted)
                self._is_stale |= not group.started
            if group.tables:
                self._changed[group] = None
                group.outdate_tears()
            group.outputs.forget()
            self._coupling.has_sleepers |= group.edits.may_sleep
        restore_motion(self._device, self._queue, self.groups, state)
        self._shared.restore(state.shared)
        self._vacated.restore(state.vacated, self.frames)
        self._starting, self._world_changed_at = [], -1
        motions = {key: group.motion for key, group in state.groups.items() if group.motion is not None}
        self._checkpoints.replace(Checkpoint(self.frames, motions))

    def _restore_groups(self, state: ClothState) -> None:
        def create(key: ClothIdentity) -> Group:
            has_air = in_air(state.groups[key].values).any()  # which decides how its tiles are cut
            return self._create_group(key, {} if has_air else {"drag": 0})

        groups = {key: self.groups.get(key) or create(key) for key in state.groups}
        for identity in self.groups.keys() - groups.keys():
            self.remove(identity)
        counts = [(key.count, key.count * key.capacity) for key in groups]
        totals = sum(cloths for cloths, _ in counts), sum(vertices for _, vertices in counts)
        self.groups, self._totals, self._is_stale = groups, totals, True

    def close(self) -> None:
        self._guest.close()
        super().close()
        self._inputs.forget()
        self._prepared.clear()
        self.clear()
        self._free_removed()


def _room_for(bodies: int) -> int:
    """A power of two, so that spawning a few seldom means a new plan."""
    return max(OWN_DELTAS, 1 << (bodies - 1).bit_length()) if bodies else 0

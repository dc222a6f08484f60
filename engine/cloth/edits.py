"""All that the user has set on a group of cloths, and what of it has yet to be staged."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, get_args

import numpy as np

from treadle.base.checks import as_choice
from treadle.base.hints import Array, Floats
from treadle.base.limits import MAX_LENGTH, MAX_SELF_COLLISION_EDGES, MAX_SPEED
from treadle.cloth.attributes import CLOTH, WORLD_COLLIDERS, ContactName, Effect
from treadle.cloth.colliders import Colliders, Edit
from treadle.cloth.constants import GUIDE_TRACKS
from treadle.cloth.cooking.envelope import envelope_of
from treadle.cloth.cooking.pinning import Pinning
from treadle.cloth.cooking.pins import particle_mask
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import ROWS_PER_BONE, Command
from treadle.cloth.material import MODULI, material_of, settings_of
from treadle.cloth.pacing import automatic_frequencies, elements_of, particle_masses
from treadle.cloth.placements import BLADE, MEND, Placements
from treadle.cloth.rows import BY_PARTICLE, BY_VERTEX, checked_items, from_rows, to_rows
from treadle.cloth.settings import SETTINGS, check_substeps
from treadle.cloth.skin import Skin, check_bones
from treadle.cloth.state import GroupState
from treadle.cloth.storage import objects
from treadle.cloth.tearing.room import FIXED, NOT_TEARABLE, check_tearing
from treadle.cloth.tearing.torn import TornMesh
from treadle.core.assets import Assets
from treadle.core.attribute import Shape
from treadle.device.inputs import as_floats
from treadle.geometry.meshes import Indices
from treadle.tasks.interrupts import run_whole

DISPLACING, FILTERS = CLOTH.having(Effect.DISPLACES), CLOTH.having(Effect.FILTERS_CONTACTS)
ALWAYS_COMPARED = FILTERS | {"sleep_speed"}
AWAKE = ~int(Command.SLEEP)  # a command cancels an earlier one to sleep
LIMITED = ("frequency", "iterations", "self_collision_distance")  # by the world or the fabric
ASK_FOR_AUTO = ("material", "pressure", "tear_strain")  # in place of a default frequency
COMPOSED, CONTACTS = ("frequency", "contact", *ASK_FOR_AUTO), get_args(ContactName)
PACING = {*COMPOSED, "iterations", "areal_density", "mass", "masses", "rest_scale"}  # what "auto" follows


class Edits:
    """`cloths` is always a range of the group, and `shape` the leading axis that a value may have."""

    def __init__(self, assets: Assets, fabric: Fabric, count: int, max_dt: float, spare: int = 0) -> None:
        self.fabric, self._cooked, self.max_dt, self.spare = fabric, fabric._cooked, max_dt, spare
        self.values = CLOTH.defaults((count,))
        self.colliders = Colliders(assets, count, GUIDE_TRACKS)
        self.tracks = self.colliders.tracks
        for name in BY_PARTICLE * bool(spare):
            self.tracks[name].least_capacity = len(self._cooked.points) + spare
        self.pinnings, self.skins = objects(self._cooked.pinning, count), objects(None, count)
        self._bones_needed = np.zeros(count, np.int32)
        self._most_bones_needed = 0  # or more
        self._pinned_vertices: tuple[Pinning, Indices] | None = None  # of the last that had targets
        self.displaced = np.zeros(count, bool)
        self.may_sleep = False
        self.changed = {*SETTINGS, "pinned"}
        self.commands = np.zeros(count, np.int32)
        self.placements = Placements()
        self.drops_others = False  # a change may have taken it from under other cloths

    @property
    def has_new_placements(self) -> bool:
        return self.placements.latest == inf

    def set_all(self, values: Mapping[str, object], cloths: slice, shape: Shape) -> None:
        CLOTH.check_keywords(values)
        if len(values.keys() & {"mass", "masses", "areal_density"}) > 1:
            raise TypeError("give mass, masses or areal_density, not both")
        frequency = values.get("frequency", self.values["frequency"])
        if isinstance(frequency, str):
            frequency = 1
        check_substeps(frequency, values.get("iterations", 1), self.max_dt)
        if "skin" in values and "positions" not in values:
            self.placements.add("positions", cloths, None)
        for name in sorted(values.keys() - FIXED, key=_turn_of):
            self.set(name, values[name], cloths, shape)

    def set(self, name: str, value: object, cloths: slice, shape: Shape) -> None:
        run_whole(partial(self.apply, name, cloths, self.prepare(name, value, cloths, shape)))

    def apply(self, name: str, cloths: slice, edit: Edit) -> None:
        """It may be repeated."""
        staged, differs, write = edit
        write()
        self.changed.add(staged)
        if name in PACING and self.values["is_frequency_auto"].any():
            self._choose_frequencies()
        if name in DISPLACING:
            self.displaced[cloths] = True
        if differs is True or (differs is not False and np.any(differs)):
            self.drops_others |= name in FILTERS
            if self.may_sleep:
                self.command(Command.WAKE, cloths, differs)

    def prepare(
        self, name: str, value: object, cloths: slice, shape: Shape, torn: TornMesh | None = None
    ) -> Edit:
        """Checks `value`, and changes nothing. It may have a row for each vertex of a `torn` cloth."""
        if name in FIXED:
            raise ValueError(f"{name} can only be given when a cloth is added")
        if name in COMPOSED:
            return self._prepare_composed(name, value, cloths, shape)
        if (setting := SETTINGS.get(name)) is not None:
            plain = setting.plain(value)
            checked = setting.checked(value, shape, "cloths") if plain is None else plain
            return self._prepare_setting(name, checked, cloths)
        if name in WORLD_COLLIDERS:
            return self.colliders.prepare(name, value, cloths, shape, self.may_sleep)
        if name in GUIDE_TRACKS:
            track, rows = self.tracks[name], self._guide_rows(name, value, cloths, shape, torn)
            differs = (self.may_sleep or name in FILTERS) and track.differs(cloths, rows)
            return name, differs, partial(track.set, cloths, rows)
        if name == "mass":
            density, area = SETTINGS["areal_density"], self._cooked.area
            mass = replace(density, name=name, low=density.low * area, high=density.high * area)
            masses = mass.checked(value, shape, "cloths")
            staged, _, write = self._prepare_setting(density.name, masses / area, cloths)
            return staged, self.get("mass", cloths) != masses, write
        if name in ("masses", "pinned"):
            return self._prepare_pinning(name, value if torn is None else torn.by_source(name, value), cloths)
        if name == "skin":
            return self._prepare_skin(value, cloths)
        return name, True, partial(self._place, name, cloths, self._checked_motion(name, value, shape))

    def get(self, name: str, cloths: slice) -> Any:
        """With a leading axis, or as a list where the cloths' values are not arrays."""
        by_vertex = self._cooked.particle_of_vertex
        if name in SETTINGS:
            return self.values[name][cloths].copy()
        if name in WORLD_COLLIDERS:
            return self.colliders.get(name, cloths)
        if name in GUIDE_TRACKS:
            rows = self.tracks[name].get(cloths)
            if name == "self_collision_subset":
                return rows[:, by_vertex, 0] > 0 if rows.size else np.ones((len(rows), len(by_vertex)), bool)
            return from_rows(name, rows[:, by_vertex] if name in BY_VERTEX and rows.size else rows)
        if name == "mass":
            return self.values["areal_density"][cloths] * self._cooked.area
        if name == "contact":
            return [CONTACTS[each] for each in self.values["has_surface_contact"][cloths].tolist()]
        if name == "material":
            return list(map(material_of, *(self.values[each][cloths] for each in ("areal_density", *MODULI))))
        if name == "skin":
            return self.skins[cloths].tolist()
        if name in FIXED:
            return np.full(cloths.stop - cloths.start, bool(self.spare) if name == "tearable" else self.spare)
        stacked = np.stack([getattr(pinning, name) for pinning in self.pinnings[cloths]])[:, by_vertex]
        return (
            stacked * particle_masses(self.values, self.fabric)[cloths, None] if name == "masses" else stacked
        )

    def command(self, bits: int, cloths: slice, which: Any = True) -> None:
        held = self.commands[cloths]
        if which is True and len(held) == 1:
            held[0] = held.item() & AWAKE | bits
        else:
            held[...] = np.where(which, held & AWAKE | bits, held)
        self.may_sleep |= bits == Command.SLEEP
        self.changed.add("commands")

    def reset(self, cloths: slice) -> None:
        still = np.broadcast_to(np.float32(0), self.fabric.vertices.shape)
        self._place("positions", cloths, None)
        self._place("velocities", cloths, still)
        if self.spare:
            self.placements.add(MEND, cloths, None)
        self.command(Command.TELEPORT | Command.HALT, cloths)

    def cut(self, cloths: slice, corners: Array) -> None:
        if not self.spare:
            raise ValueError(NOT_TEARABLE)
        self.placements.add(BLADE, cloths, corners)
        self.changed.add("commands")

    def attach(self, cloth: slice, vertices: object, slot: int, points: Floats) -> None:
        """Pins `vertices` to the body in `slot`, if any. `points` are all vertices in the body's frame."""
        cooked, track = self._cooked, self.tracks["attachments"]
        pinned = self.pinnings[cloth.start].pinned
        chosen = pinned if vertices is None else cooked.pins(vertices) & (cooked.pinning.masses > 0)
        if slot and not chosen.any():
            raise ValueError("vertices must name some, unless the cloth has pins")
        rows = track.get(cloth)[0] if track.counts[cloth.start] else np.zeros((len(pinned), 4), np.float32)
        rows[chosen, :3], rows[chosen, 3] = points[cooked.vertex_of_particle[chosen]], slot
        if slot and (chosen & ~pinned).any():
            self.set("pinned", (pinned | chosen)[cooked.particle_of_vertex], cloth, ())
        self._set_attachments(cloth, rows)

    def detach(self, slots: range) -> None:
        track = self.tracks["attachments"]
        for index in np.flatnonzero(track.counts):
            cloth = slice(int(index), int(index) + 1)
            rows = track.get(cloth)[0]
            if (gone := (rows[:, 3] >= slots.start) & (rows[:, 3] < slots.stop)).any():
                rows[gone] = 0
                self._set_attachments(cloth, rows)

    def _set_attachments(self, cloth: slice, rows: Floats) -> None:
        self.tracks["attachments"].set(cloth, rows if rows[:, 3].any() else rows[:0])
        self.changed.add("attachments")
        self.displaced[cloth] = True
        self.command(Command.WAKE, cloth)

    def rest_poses(self, cloths: slice) -> Floats:
        """The fabric's shape under each cloth's skin and bones."""
        poses = np.repeat(self.fabric.vertices[None], cloths.stop - cloths.start, axis=0)
        for index in np.flatnonzero(self.skins[cloths].astype(bool)):
            cloth = cloths.start + int(index)
            bones = self.get("bones", slice(cloth, cloth + 1))[0]
            poses[index] = self.skins[cloth]._posed(poses[index], bones)
        return poses

    def _prepare_setting(self, name: str, value: Any, cloths: slice) -> Edit:
        """`value` is an array, or what `Setting.plain` gives."""
        if name in LIMITED:
            self._check_limit(name, value, cloths)
        held = self.values[name]

        def write() -> None:
            if name == "sleep_speed" and np.any(value):
                self.may_sleep = True
            held[cloths] = value

        is_watched = self.may_sleep or name in ALWAYS_COMPARED
        return name, is_watched and _differs(held[cloths], value), write

    def _prepare_composed(self, name: str, value: object, cloths: slice, shape: Shape) -> Edit:
        """For an attribute that is kept as other settings."""
        values: dict[str, Any]
        if name == "contact":
            values = {"has_surface_contact": as_choice(name, value, CONTACTS) == "surface"}
        elif name == "material":
            values = {**settings_of(value), "is_frequency_auto": self._turns_auto(cloths, value is not None)}
        elif name in ASK_FOR_AUTO:
            given = SETTINGS[name].checked(value, shape, "cloths")
            values = {name: given, "is_frequency_auto": self._turns_auto(cloths, given > 0)}
            check_tearing(self.spare, values)
            if name == "pressure" and given.any():
                envelope_of(self._cooked)
        elif isinstance(value, str):
            values = {"is_frequency_auto": bool(as_choice(name, value, ["auto"]))}
        else:
            values = {name: SETTINGS[name].checked(value, shape, "cloths"), "is_frequency_auto": False}
            self._check_limit(name, values[name], cloths)
        pinnings = self._weighed_by_area(cloths) if values.get("warp_modulus") else None

        def write() -> None:
            if pinnings is not None:
                self.pinnings[cloths] = pinnings
                self.changed.add("pinned")
            for each, given in values.items():
                self.values[each][cloths] = given
            self.changed.update(values)

        return (
            next(iter(values)),
            np.any([self.values[each][cloths] != values[each] for each in values], axis=0),
            write,
        )

    def _turns_auto(self, cloths: slice, asks: Any) -> Array:
        is_default = self.values["frequency"][cloths] == SETTINGS["frequency"].default
        return np.asarray(self.values["is_frequency_auto"][cloths] | (is_default & asks))

    def _weighed_by_area(self, cloths: slice) -> list[Pinning]:
        """A material weighs the same everywhere, which a grid's equal masses do not."""
        masses, olds = elements_of(self.fabric).masses, self.pinnings[cloths]
        news = {old: self._cooked.repinned(old.pinned, masses, old) for old in set(olds)}
        return [news[old] for old in olds]

    def _choose_frequencies(self) -> None:
        chosen = automatic_frequencies(self.values, self.fabric, self.max_dt)
        np.copyto(self.values["frequency"], chosen, where=self.values["is_frequency_auto"])
        self.changed.add("frequency")

    def _check_limit(self, name: str, value: Any, cloths: slice) -> None:
        if name == "frequency":
            check_substeps(value, self.values["iterations"][cloths], self.max_dt)
        elif name == "iterations":
            check_substeps(self.values["frequency"][cloths], value, self.max_dt)
        elif np.max(value) > (most := MAX_SELF_COLLISION_EDGES * self._cooked.spacing):
            raise ValueError(f"{name} must be at most {most:g}, {MAX_SELF_COLLISION_EDGES} mean edges")

    def state(self, readable: bool) -> GroupState:
        """Of a group that has not started."""
        tracks, fields = self.colliders.state(readable, {})
        values = {name: array.copy() for name, array in self.values.items()}
        by_cloth = self.pinnings.copy(), self.skins.copy(), self.displaced.copy(), self.commands.copy()
        placements = tuple(self.placements.since(inf))
        return GroupState(values, tracks, fields, *by_cloth, placements, may_sleep=self.may_sleep)

    def restore(self, state: GroupState, any_asleep: bool) -> None:
        for name, held in self.values.items():
            if held.tobytes() != state.values[name].tobytes():
                self.changed.add(name)
                held[...] = state.values[name]
        self.changed.update(self.colliders.restore(state.tracks, state.fields))
        if (self.pinnings != state.pinnings).any() or (self.skins != state.skins).any():
            self.changed |= {"pinned", "skin"}
            needed = [0 if skin is None else skin._bone_count for skin in state.skins]
            self._bones_needed[:], self._most_bones_needed = needed, max(needed)
            self.pinnings, self.skins = state.pinnings.copy(), state.skins.copy()
        self.displaced, self.commands = state.displaced.copy(), state.commands.copy()
        self.placements = Placements()
        for placement in state.placements:
            self.placements.add(*placement)
        will_sleep = self.values["sleep_speed"].any() or (self.commands & Command.SLEEP).any()
        self.may_sleep = any_asleep or state.may_sleep or bool(will_sleep)
        self.changed |= {"commands", "lengths"}

    def _guide_rows(
        self, name: str, value: object, cloths: slice, shape: Shape, torn: TornMesh | None
    ) -> Floats:
        mesh = self._cooked if torn is None else torn
        firsts, vertex_count = mesh.vertex_of_particle, len(mesh.particle_of_vertex)
        if name == "self_collision_subset":
            if value is None:
                return np.zeros((0, 4), np.float32)
            subset = particle_mask(name, value, mesh.particle_of_vertex, len(firsts))
            return np.repeat(subset[:, None], 4, axis=1).astype(np.float32)
        if name in BY_VERTEX:
            items = checked_items(name, value, shape, [vertex_count])
            is_welded = len(firsts) < vertex_count
            return to_rows(name, items[..., firsts, :] if items.size and is_welded else items)
        if name == "pin_targets":
            pinned = self._common_pins(cloths)
            items = checked_items(name, value, shape, [len(pinned), vertex_count])
            return to_rows(name, items.take(pinned, -2) if items.shape[-2] == vertex_count else items)
        items = checked_items(name, value, shape)
        if name == "bones" and items.shape[-3] < self._most_bones_needed:
            check_bones(items.shape[-3], self._bones_needed[cloths].max())
        return to_rows(name, items)

    def _common_pins(self, cloths: slice) -> Indices:
        """The pinned vertices."""
        pinnings: set[Pinning] = set(self.pinnings[cloths].tolist())
        if len(pinnings) > 1:
            raise ValueError("the batch's cloths differ in their pins or masses: set this on batch[i]")
        pinning = pinnings.pop()
        if self._pinned_vertices is None or self._pinned_vertices[0] is not pinning:
            vertices = np.flatnonzero(pinning.pinned[self._cooked.particle_of_vertex]).astype(np.int32)
            self._pinned_vertices = pinning, vertices
        return self._pinned_vertices[1]

    def _prepare_pinning(self, name: str, value: object, cloths: slice) -> Edit:
        cooked, olds = self._cooked, set(self.pinnings[cloths])
        if name == "pinned":
            pinned = cooked.pins(value)
            news = {old: cooked.repinned(pinned, old.masses, old) for old in olds}
        else:
            masses = as_floats(name, value, 1e-15, 1e9)
            if masses.shape != (wanted := (len(self.fabric.vertices),)):
                raise ValueError(f"masses must be one for each vertex, of shape {wanted}, not {masses.shape}")
            if masses.max() > 1e9 * masses.min():
                raise ValueError("masses must be within a factor of 1e9 of each other")
            masses = masses[cooked.vertex_of_particle] * (cooked.pinning.masses > 0)
            news = {old: cooked.repinned(old.pinned, masses, old) for old in olds}
        pinnings = [news[old] for old in self.pinnings[cloths]]

        def write() -> None:
            if name == "pinned":
                for track in ("pin_targets", "attachments"):
                    self.tracks[track].set(cloths, np.zeros((0, 4), np.float32))
                    self.changed.add(track)
            else:
                self.values["areal_density"][cloths] = masses.sum() / cooked.area
            self.pinnings[cloths] = pinnings
            self.changed.add("areal_density")

        return "pinned", True, write

    def _prepare_skin(self, skin: object, cloths: slice) -> Edit:
        if skin is not None:
            if not isinstance(skin, Skin):
                raise TypeError(f"skin must be a Skin or None, not {type(skin).__name__}")
            if (given := len(skin._bones)) != len(self.fabric.vertices):
                raise ValueError(f"skin has {given:,} vertices, not {len(self.fabric.vertices):,}")
            for rows in np.unique(self.tracks["bones"].counts[cloths]):
                check_bones(rows // ROWS_PER_BONE, skin._bone_count)
        bones = 0 if skin is None else skin._bone_count

        def write() -> None:
            self._most_bones_needed = max(self._most_bones_needed, bones)
            self.skins[cloths], self._bones_needed[cloths] = skin, bones

        return "skin", [other is not skin for other in self.skins[cloths]], write

    def _checked_motion(self, name: str, value: object, shape: Shape) -> Floats:
        limit, item = MAX_LENGTH if name == "positions" else MAX_SPEED, self.fabric.vertices.shape
        array = as_floats(name, value, -limit, limit)
        if array.ndim > 1 and item[0] < array.shape[-2] <= item[0] + self.spare:
            item = array.shape[-2], 3
        if array.shape not in (item, shape + item, *([(3,)] if name == "velocities" else [])):
            raise ValueError(f"{name} must have shape {shape + item}, not {array.shape}")
        return array.astype(np.float32)

    def _place(self, name: str, cloths: slice, values: Floats | None) -> None:
        self.placements.add(name, cloths, values)
        self.drops_others |= name == "positions"


def _turn_of(name: str) -> tuple[bool, bool, int]:
    """These come first, so that settings which are given with them override their own."""
    return name not in ASK_FOR_AUTO, name not in SETTINGS, CLOTH.keywords.index(name)


def _differs(held: Array, value: Any) -> Any:
    """Whether a setting's new value is a change: one flag, or one for each cloth."""
    if len(held) == 1 and type(value) is not np.ndarray:
        return bool(held.tolist()[0] != (list(value) if type(value) is tuple else value))
    return (held != value).reshape(len(held), -1).any(axis=1)

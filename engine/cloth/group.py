"""Cloths that were added together and share a fabric, on the device. One cloth is a group of one."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Array, Floats, Mask, Records
from treadle.base.rotations import compose, inverse, rotate
from treadle.cloth.attributes import CLOTH, Effect
from treadle.cloth.constants import COLLIDER_KINDS, FINE_PARTICLES, FRAME_NUMBERS, GUIDE_TRACKS, ROW_BYTES
from treadle.cloth.cooking.clusters import cluster_parts
from treadle.cloth.cooking.faces import face_parts, hinge_parts
from treadle.cloth.cooking.skinned_body import posed_bytes
from treadle.cloth.cooking.tiles import tile_parts
from treadle.cloth.edits import AWAKE, Edits
from treadle.cloth.elements import GroupElements
from treadle.cloth.fabric import Fabric
from treadle.cloth.gas import GroupGas
from treadle.cloth.launching.jobs import DEMANDS
from treadle.cloth.layout import CLOTH_OUTPUT, CLOTH_RECORD, CLOTH_STATUS, Command
from treadle.cloth.long_links import DECIDING, LongLinks
from treadle.cloth.pacing import PACED_BY, write_pacing
from treadle.cloth.placements import BLADE, MEND
from treadle.cloth.settings import (
    BASIC_VALUES,
    COPIED,
    SETTINGS,
    copied_field,
    in_air,
    needs_full_path,
    write_derived,
)
from treadle.cloth.shared import Shared
from treadle.cloth.state import GroupState
from treadle.cloth.storage import record_part
from treadle.cloth.tearing.layout import TEAR_STATUS
from treadle.cloth.tearing.tables import TornTables
from treadle.cloth.tearing.topologies import Topologies
from treadle.cloth.tearing.torn import TornMesh
from treadle.core.assets import Asset, Assets
from treadle.core.outputs import Outputs
from treadle.device.interface import Memory, Queue
from treadle.geometry.layout import BRANCHES

LEAST_CAPSULES_TO_BOUND = 4
FULL_TRACKS = ("convexes", "triangles", "fields", *GUIDE_TRACKS)
ROUTINE = CLOTH.having(Effect.ROUTINE) | {"commands", "attachments"}
IN_TORN_TABLES = frozenset({"pinned", "skin", "warp_modulus", "angle_stiffness", "has_surface_contact"})


class Group:
    def __init__(
        self, assets: Assets, edits: Edits, outputs: Outputs, tile_room: tuple[int, int] | None
    ) -> None:
        self.fabric = fabric = edits.fabric
        self.edits, self.outputs = edits, outputs
        self.count = count = len(edits.commands)
        self.capacity = len(fabric.vertices) + edits.spare  # the rows of a cloth's positions
        self.started = False  # whether a frame has written its outputs
        self.settled: GroupState | None = None  # its state but for the motion, until the next edit
        self.view_requests: dict[object, Records] = {}
        # Kept ready, since a frame collects these from every group when one is added.
        self.regions, self.output_bytes, self.demand_bytes = outputs.regions(), outputs.layout.nbytes, b""
        self._assets, self._device = assets, assets.device
        self._clear_status()
        self.records = np.zeros(count, CLOTH_RECORD)
        self._records_changed = True  # outlasts a stage that fails half way
        self._record_memory = self._device.allocate(self.records.nbytes)
        self._fields: dict[str, Array] = {}  # views of the records, which are slow to make
        self._gathered: Memory | None = None
        self._world_rows: Mapping[str, int] = {}  # that the records count
        self._is_full = False  # whether every cloth takes the full path
        self._held: dict[str, Any] = {}  # what the staged records point at
        self.demands = np.zeros(count, DEMANDS)
        self.demands["record"] = self._record_memory.address + np.arange(count) * CLOTH_RECORD.itemsize
        self.demands["particles"], self.demands["vertices"] = (
            fabric.report.particles + edits.spare,
            self.capacity,
        )
        self.demands["fabric"], self.demands["staged"] = id(fabric), self.demands["record"]
        self.tables: TornTables | None = None
        self._topologies = Topologies(edits)
        if edits.spare:
            self.tables = TornTables(assets, fabric, edits.spare, outputs, self.demands["staged"])
            self.demands["record"] = self.demands["fabric"] = self.tables.addresses[
                "cloth"
            ]  # it is like no other
            self.demands["tearing"] = self.tables.addresses["tearing"]
        for side in range(2):
            addresses = outputs.addresses(side, np.arange(count))
            for name, column in zip(CLOTH_OUTPUT.names or (), addresses, strict=False):
                self.records["outputs"][name][:, side] = column
        self._attach("fabric", fabric._cooked.parts)
        if tile_room is not None:
            self._attach_tiles(*tile_room)
        # Now rather than in the first frame, which would be held up.
        self._attach_by_cloth()
        self._long_links = LongLinks(assets, fabric._cooked)
        self._write_long_links()
        self._elements = GroupElements(assets, fabric, edits.spare)
        self._gas = GroupGas(assets, fabric._cooked, edits.spare)
        self._elements.write(self.records["elements"], edits.values)
        self._find_demands()

    def shows_all(self, frames: int) -> bool:
        """Whether the outputs can be read as they are, after that many `frames`."""
        return self.started and self.edits.placements.latest < frames

    def tear_status(self, frames: int, cloths: slice) -> Records:
        return self._topologies.status(self._torn_outputs, frames, cloths)

    def torn_meshes(self, frames: int, cloths: slice) -> list[TornMesh]:
        return self._topologies.meshes(self._torn_outputs, frames, cloths)

    @property
    def _torn_outputs(self) -> Outputs | None:
        return self.outputs if self.started and self.tables else None

    def outdate_tears(self) -> None:
        """The finished frame is being replaced."""
        self._topologies.forget()
        if self.tables:
            self.tables.is_outdated = True

    def capture(self, frames: int, woken_at: int, dropped_a_frame: bool) -> GroupState:
        state = self.settled or self.edits.state(readable=True)
        motion = self.outputs.capture(frames) if self.started else None
        if dropped_a_frame and self.started:  # or its local frame would cover two frames' travel in the next
            return self.salvage(motion, frames, woken_at)
        if self.settled is None:
            placements = self.edits.placements.missing_from(frames if self.started else -1)
            state = replace(state, commands=self._commands_due(frames), placements=placements)
            if self.started and not self.edits.changed and _is_settled(state):
                self.settled = state
        return replace(state, motion=motion, settled=self.settled)

    def salvage(self, motion: NDArray[np.uint8] | None, frames: int, woken_at: int) -> GroupState:
        """`motion` is from a checkpoint after that many `frames`, unless the group had not started then."""
        state = self.edits.state(readable=False)
        missed = self._commands_since(frames, self._asleep_in(motion), woken_at)
        if self.edits.changed & {"origin", "rotation"}:  # it is taken there a frame early
            missed |= Command.TELEPORT
        if motion is not None:
            motion = motion.copy()
            _catch_up(self.outputs.layout.arrays(motion), state, self.fabric)
        commands, placements = _followed_by(missed, state.commands), self.edits.placements.since(frames)
        return replace(state, commands=commands, placements=placements, motion=motion)

    def _commands_since(self, frames: int, was_asleep: Mask | bool, woken_at: int) -> NDArray[np.int32]:
        """Those that cloths from a checkpoint have missed."""
        commands = self.records["commands"]
        after = (self.records["command_frame"] - np.int64(frames)) % FRAME_NUMBERS
        told = (commands != 0) & (after < FRAME_NUMBERS // 2)
        latest = np.where(told, commands, Command.SLEEP * was_asleep)
        still_asleep = np.where(told, frames + after >= woken_at, frames > woken_at)
        kept = Command.SLEEP * still_asleep | Command.HALT | Command.TELEPORT
        return np.asarray(latest & kept | Command.WAKE, np.int32)

    def has_edits_of(self, state: GroupState) -> bool:
        """If so, only the motion has to be restored."""
        return state.settled is not None and state.settled is self.settled

    def restore_edits(self, state: GroupState) -> None:
        self.settled = None
        self.edits.restore(state, bool(np.any(self._asleep_in(state.motion))))
        if state.motion is None:
            self._clear_status()
        self.started, self.records["commands"] = state.motion is not None, 0
        self._records_changed, self.settled = True, state.settled

    def _clear_status(self) -> None:
        for side in range(2):
            self.outputs.write("status", side, np.zeros(self.count, CLOTH_STATUS))
            if self.edits.spare:
                self.outputs.write("tear_status", side, np.zeros(self.count, TEAR_STATUS))

    def _asleep_in(self, motion: NDArray[np.uint8] | None) -> Any:
        return motion is not None and self.outputs.layout.arrays(motion)["status"]["asleep"] > 0

    def faces(self) -> Asset:
        cooked = self.fabric._cooked
        if "faces" not in self._held:
            self._attach("faces", partial(face_parts, cooked.triangles, cooked.vertex_of_particle))
        asset: Asset = self._held["faces"]
        return asset

    def _attach_hinges(self) -> None:
        if "hinges" not in self._held:
            cooked = self.fabric._cooked
            self._attach("hinges", partial(hinge_parts, cooked.points, cooked.triangles))

    def _attach_clusters(self) -> None:
        if "clusters" not in self._held:
            cooked = self.fabric._cooked
            self._attach("clusters", partial(cluster_parts, cooked.points, cooked.triangles))

    def all_assets(self) -> list[Any]:
        """Those that any setting could need of its fabric."""
        self.faces()
        self._attach_hinges()
        self._attach_clusters()
        is_fine = self.fabric.report.particles >= FINE_PARTICLES
        torn = self.tables.all_assets() if self.tables else []
        return [
            *self._held.values(),
            *torn,
            self._elements.asset(),
            self._long_links.asset() if is_fine else None,
        ]

    def _attach_tiles(self, blocks: int, most_rows: int) -> None:
        has_air = bool(in_air(self.edits.values).any())
        parts = partial(tile_parts, self.fabric._cooked, blocks, most_rows, has_air)
        self._attach("tiles", parts, variant=2 * blocks + has_air)
        self.demands["tiles"] = self.records["tiles"]["count"]
        for name in ("rows", "resident_bytes"):
            self.demands[f"tile_{name}"] = self.records["tiles"][name]

    def _attach(self, name: str, parts: Callable[[], Mapping[str, Any]], variant: int = 0) -> None:
        asset = record_part(self._assets, name, parts, self.fabric._cooked, variant=variant)
        self._held[name], self.records[name] = asset, asset.record
        self._records_changed = True

    def stage(self, queue: Queue, frames: int, world: Shared, world_resized: bool) -> bool:
        """Stages what the user has changed. Returns whether the cloths now make other demands on a launch."""
        edits, changed = self.edits, self.edits.changed
        if world_resized:  # as after a failed frame, which may have staged only a part
            changed.add("lengths")
        for name in tuple(changed):
            if name in COPIED:
                self._field(name)[...] = edits.values[name]
                self._records_changed = True
            elif name in edits.tracks and edits.tracks[name].stage(self._device, queue, self._field(name)):
                changed.add("lengths")
        if "fields" in changed:
            self._held["fields"] = edits.colliders.volumes.copy()
        if "commands" in changed or edits.has_new_placements:
            self._stage_commands(queue, frames)
        is_routine = (
            self.started and changed <= ROUTINE and (self._is_full or changed.isdisjoint(BASIC_VALUES))
        )
        replan = not is_routine and self._stage_the_rest(world)
        if self._records_changed:
            if self._world_rows != world.rows:  # the device has counted them since
                self._count_colliders(world.rows)
            queue.stage(self._record_memory, self.records)
            self._records_changed = False
        if self.tables:
            self.tables.is_outdated |= world_resized or not changed.isdisjoint(IN_TORN_TABLES)
            self.tables.stage(queue, self.records, edits.placements.since(frames), frames)
        changed.clear()
        return replan

    def _field(self, name: str) -> Any:
        """The part of the records that holds a setting or a list."""
        if (field := self._fields.get(name)) is None:
            if name in SETTINGS:
                field = copied_field(self.records["settings"], name)
            else:
                field = (self.records["own"] if name in COLLIDER_KINDS else self.records)[name]
            self._fields[name] = field
        return field

    def _stage_the_rest(self, world: Shared) -> bool:
        edits, changed, settings = self.edits, self.edits.changed, self.records["settings"]
        if "pinned" in changed or "skin" in changed:
            self._attach_by_cloth()
        if "lengths" in changed or "skin" in changed or not self.started:
            self._make_room_to_gather(world.room)
        if not changed.isdisjoint(SETTINGS):
            write_derived(settings, edits.values, changed)
            self._records_changed = True
        if not changed.isdisjoint(DECIDING):
            self._write_long_links()
        if "pressure" in changed:
            self._gas.write(self.records["gas"], edits.values)
        if "warp_modulus" in changed:
            self._elements.write(self.records["elements"], edits.values)
        if not changed.isdisjoint(PACED_BY):
            write_pacing(settings, edits.values, self.fabric, edits.max_dt)
        return self._find_demands()

    def _write_long_links(self) -> None:
        if self.tables is None:  # they would reach across a tear
            self._long_links.write(self.records["long_links"], self.edits.values)

    def _attach_by_cloth(self) -> None:
        cooked, assets, held = self.fabric._cooked, self._assets, []
        self.records["skin"], self._body_bytes = 0, np.zeros(self.count, np.int64)
        for pinning in set(self.edits.pinnings):
            held.append(record_part(assets, "pins", pinning.parts, pinning))
            self.records["pins"][self.edits.pinnings == pinning] = held[-1].record
        for skin in set(self.edits.skins) - {None}:
            wearers, body = self.edits.skins == skin, None
            if skin.body is not None:
                held.append(body := skin.body._asset(assets))
                self._body_bytes[wearers] = posed_bytes(body.record)
            held.append(record_part(assets, "skin", partial(skin._parts, cooked, body), skin, cooked))
            self.records["skin"][wearers] = held[-1].record
        self._held["by cloth"], self._records_changed = held, True

    def _count_colliders(self, world_rows: Mapping[str, int]) -> None:
        """As kernels/cloth/upkeep.h does."""
        own, active = self.records["own"], self.records["active"]
        for kind in COLLIDER_KINDS:
            active[kind]["rows"] = own[kind]["rows"] + world_rows[kind]
        active["capsules"]["rows"] += self.records["skin"]["capsule_rows"]
        self._world_rows = world_rows

    def _make_room_to_gather(self, world_room: Mapping[str, int]) -> None:
        """For the kinds of collider that the skin or the world adds to, and for what speeds up searches."""
        own, active = self.records["own"], self.records["active"]
        active[...] = own
        may_search = self.edits.tracks["triangles"].capacity or self.edits.tracks["capsules"].capacity
        if not (may_search or any(world_room.values()) or self.records["skin"]["capsule_rows"].any()):
            self.records["triangle_boxes"] = self.records["capsule_bounds"] = 0
            self._gathered, self._world_rows, self._records_changed = None, world_room, True
            return
        self._count_colliders(world_room)
        rows = {kind: active[kind]["rows"] for kind in COLLIDER_KINDS}
        grown = [counts * (counts != own[kind]["rows"]) for kind, counts in rows.items()]
        triangles = rows["triangles"] // 3
        # Each level has an eighth as many boxes as the last, rounded up, and no tree has eight levels.
        boxes = np.where(triangles > 0, triangles // (BRANCHES - 1) + BRANCHES, 0)
        capsules = rows["capsules"] // 2
        bounded = capsules * (capsules >= LEAST_CAPSULES_TO_BOUND)
        sizes = 2 * ROW_BYTES * np.stack([*grown, boxes, bounded]).astype(np.int64)
        gathered = self._device.allocate(int(sizes.sum())) if sizes.any() else None
        offsets = np.cumsum(sizes).reshape(sizes.shape) - sizes
        addresses = ((gathered.address if gathered else 0) + offsets) * (sizes > 0)
        for kind, starts, size in zip(COLLIDER_KINDS, addresses, sizes, strict=False):
            active[kind]["starts"][size > 0] = starts[size > 0]
            active[kind]["targets"][size > 0] = (starts + size // 2)[size > 0]
        self.records["triangle_boxes"], self.records["capsule_bounds"] = addresses[-2:]
        self._gathered, self._records_changed = gathered, True

    def _stage_commands(self, queue: Queue, frames: int) -> None:
        edits, records = self.edits, self.records
        for name, cloths, values in edits.placements.since(inf):
            if name in (BLADE, MEND):
                continue
            placed = self.placed_rows(cloths, values)
            offset = self.outputs.offset(name, frames, cloths.start)
            queue.stage(self.outputs.memory, np.ascontiguousarray(placed), offset)
            edits.commands[cloths] |= Command[f"{name.upper()}_PLACED"]
            if name == "positions":
                edits.commands[cloths] = edits.commands[cloths] & ~int(Command.DRESS) | Command.DRESS * (
                    values is None
                )
        edits.placements.stamp(frames)
        # Other cloths keep their last commands, with the stamps that a checkpoint may need.
        due, given, self._records_changed = self._commands_due(frames), edits.commands != 0, True
        records["commands"][given], records["command_frame"][given] = due[given], frames % FRAME_NUMBERS
        edits.commands[:] = 0

    def placed_rows(self, cloths: slice, values: Array | None) -> Array:
        """A placement for all of the cloths' rows. Those that it lacks are NaN."""
        values = self.edits.rest_poses(cloths) if values is None else values
        if values.ndim > 1 and values.shape[-2] < self.capacity:
            padded = np.full((*values.shape[:-2], self.capacity, 3), np.nan, np.float32)
            padded[..., : values.shape[-2], :], values = values, padded
        return np.broadcast_to(values, (cloths.stop - cloths.start, self.capacity, 3))

    def _commands_due(self, frames: int) -> NDArray[np.int32]:
        """Those of a frame that failed are still to be carried out."""
        staged = self.records["commands"] * (self.records["command_frame"] == frames % FRAME_NUMBERS)
        return _followed_by(staged, self.edits.commands)

    def _find_demands(self) -> bool:
        values, tracks, cooked = self.edits.values, self.edits.tracks, self.fabric._cooked
        demands = self.demands.copy()
        demands["frequency"] = values["frequency"] * values["iterations"]
        demands["full"] = needs_full_path(values) | self.edits.displaced | (cooked.link_stiffness is not None)
        demands["full"] |= (self.records["capsule_bounds"] != 0) | (
            self.records["long_links"]["node_count"] > 0
        )
        demands["full"] |= (values["warp_modulus"] > 0) | bool(self.tables)
        for name in FULL_TRACKS:
            if tracks[name].capacity:
                demands["full"] |= tracks[name].counts > 0
        demands["pushes_bodies"], demands["has_gas"] = values["pushes_bodies"], values["pressure"] > 0
        demands["is_attached"] = tracks["attachments"].counts > 0
        demands["self_collides"] = values["self_collision_distance"] > 0
        demands["meets_cloths"] = (values["collision_group"] != 0) & (values["collision_mask"] != 0)
        self._find_surfaces(demands)
        by_face = in_air(values) | (tracks["virtual_particles"].counts > 0)
        demands["triangles"], skins = by_face * len(cooked.triangles), self.records["skin"]
        demands["paths"] = (skins["bones"] != 0) | (tracks["pin_targets"].counts > 0)
        demands["paths"] += skins["backstops"] != 0
        demands["body_bytes"] = self._body_bytes
        if (by_face.any() or demands["clusters"].any() or values["pressure"].any()) and not self.tables:
            self.faces()
        if values["angle_stiffness"].any():
            self._attach_hinges()
        self._is_full = bool(demands["full"].all())
        before, self.demands, self.demand_bytes = self.demand_bytes, demands, demands.tobytes()
        return self.demand_bytes != before

    def _find_surfaces(self, demands: Records) -> None:
        is_surface = self.edits.values["has_surface_contact"]
        if is_surface.any():
            self._attach_clusters()
        if "clusters" in self._held:
            demands["clusters"] = self.records["clusters"]["count"] = (
                is_surface * self._held["clusters"].record["count"]
            )
            if self.tables:
                demands["clusters"] = self.tables.most_clusters(demands["clusters"])
            demands["full"] |= is_surface
            demands["self_collides"] &= ~is_surface

    def close(self) -> None:
        vars(self).pop("outputs", None)  # an interrupted removal may close it twice
        self._record_memory.close()
        self._held.clear()
        self._long_links.close()
        self._elements.close()
        self._gas.close()
        self._gathered = self.tables = None
        self.edits.colliders.volumes.fill(())
        for track in self.edits.tracks.values():
            track.close()


def _is_settled(state: GroupState) -> bool:
    """Whether nothing is due, and every list has arrived. A frame normalises the fields' rotations anew."""
    if state.placements or state.commands.any() or "fields" in state.tracks:
        return False
    return all(track.starts.tobytes() == track.targets.tobytes() for track in state.tracks.values())


def _followed_by(earlier: NDArray[np.int32], later: NDArray[np.int32]) -> NDArray[np.int32]:
    """A later command cancels an earlier one to sleep."""
    return np.where(later != 0, earlier & AWAKE | later, earlier).astype(np.int32)


def _catch_up(motion: Mapping[str, Array], group: GroupState, fabric: Fabric) -> None:
    """Brings a checkpoint's cloths along to where the game has carried them since."""
    status, frame = motion["status"], motion["status"]["to"]
    turn = compose(group.values["rotation"], inverse(frame["pose"]["rotation"]))
    for name in ("velocity", "spin"):
        frame[name] = rotate(turn, frame[name])
    for name in ("origin", "rotation"):
        frame["pose"][name] = status["felt"][name] = group.values[name]
    for cloth in np.flatnonzero(group.displaced):
        pinned = group.pinnings[cloth].pinned[fabric._cooked.particle_of_vertex]
        if pinned.any() and (pins := _wanted_pins(group, int(cloth), fabric, pinned)) is not None:
            shift = (pins - motion["positions"][cloth, : len(pinned)][pinned]).mean(axis=0)
            for array in (motion["positions"], status["low"], status["high"]):
                array[cloth] += shift


def _wanted_pins(group: GroupState, cloth: int, fabric: Fabric, pinned: Mask) -> Floats | None:
    """Where its targets or its skin want them."""
    rows = {name: track.targets[cloth, : track.counts[cloth]] for name, track in group.tracks.items()}
    if len(rows.get("pin_targets", ())):
        return rows["pin_targets"][:, :3]
    if group.skins[cloth] is None or "bones" not in rows:
        return None
    posed: Floats = group.skins[cloth]._posed(fabric.vertices, rows["bones"].reshape(-1, 4, 4))
    return posed[pinned]

"""Cloths that were added together and share a fabric, on the device. One cloth is a group of one."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.attributes import Attributes
from treadle.cloth.catching_up import catch_up
from treadle.cloth.constants import COLLIDER_KINDS, FRAME_NUMBERS, GUIDE_TRACKS, OUTPUT_ARRAYS, ROW_BYTES
from treadle.cloth.cooking.faces import face_parts, hinge_parts
from treadle.cloth.cooking.tiles import tile_parts
from treadle.cloth.fabric import Fabric
from treadle.cloth.journal import Journal
from treadle.cloth.launching.jobs import DEMANDS
from treadle.cloth.layout import CLOTH_RECORD, Command
from treadle.cloth.settings import SETTINGS, needs_full_path, write_settings
from treadle.cloth.state import GroupState, Placement
from treadle.cloth.storage import OutputStorage, Resident, Residents
from treadle.device.interface import Memory, Queue

TREE_BRANCHES = 8
TILED_SPARE_ROWS = 3  # a second copy of each particle, and its flight
LEAST_CAPSULES_TO_BOUND = 4
FULL_TRACKS = ("convexes", "triangles", "fields", *GUIDE_TRACKS)
# A game sets these every frame. Once a cloth is on the full path, they change nothing else.
ROUTINE = {"origin", "rotation", "wind", "commands", *COLLIDER_KINDS, *GUIDE_TRACKS}


class Group:
    def __init__(
        self,
        residents: Residents,
        fabric: Fabric,
        attributes: Attributes,
        count: int,
        tile_room: tuple[int, int] | None,
    ) -> None:
        self.fabric, self.attributes, self.count = fabric, attributes, count
        self.started = False  # whether a frame has written its outputs
        self.journal = Journal(count)
        self._residents, self._device = residents, residents.device
        self.outputs = OutputStorage(self._device, count, len(fabric.vertices))
        self.records = np.zeros(count, CLOTH_RECORD)
        self._records_changed = True  # outlasts a stage that fails half way
        self._record_memory = self._device.allocate(self.records.nbytes)
        self._gathered: Memory | None = None
        self._held: dict[str, Any] = {}  # what the staged records point at
        self.demands = np.zeros(count, DEMANDS)
        self.demands["record"] = self._record_memory.address + np.arange(count) * CLOTH_RECORD.itemsize
        self.demands["particles"], self.demands["vertices"] = fabric.report.particles, len(fabric.vertices)
        self.demands["fabric"] = id(fabric)
        self.demands["scattered"] = fabric._cooked.is_scattered
        for side in range(2):
            for name, addresses in zip(
                OUTPUT_ARRAYS, self.outputs.addresses(side, np.arange(count)), strict=True
            ):
                self.records["outputs"][name][:, side] = addresses
        self._attach("fabric", residents.part("fabric", fabric._cooked.parts, fabric))
        if tile_room is not None:
            self._attach_tiles(*tile_room)
        # Now rather than in the first frame, which would be held up.
        self._attach_by_cloth()
        self._find_demands()

    def placements(self, staged_since: int = 0) -> list[Placement]:
        """Those that the outputs may not show yet."""
        return self.journal.placements_since(staged_since * self.started) + self.attributes.placements

    def shows_all(self, frames: int) -> bool:
        """Whether the outputs can be read as they are, after that many `frames`."""
        return self.started and not (self.attributes.placements or self.journal.last_placed_at >= frames)

    def capture(self, frames: int, woken_at: int, dropped_a_frame: bool) -> GroupState:
        state = self.attributes.state(readable=True)
        motion = self.outputs.capture(frames % 2) if self.started else None
        if dropped_a_frame and self.started:  # or its carrier would cover two frames' travel in the next
            return self.salvage(motion, frames, woken_at)
        return replace(
            state,
            commands=self._commands_due(frames),
            placements=tuple(self.placements(frames + 1)),
            motion=motion,
        )

    def salvage(self, motion: NDArray[np.uint8] | None, frames: int, woken_at: int) -> GroupState:
        """`motion` is from a checkpoint after that many `frames`, unless the group had not started then."""
        state = self.attributes.state(readable=False)
        earlier = self.journal.commands_since(frames, self._asleep_in(motion), woken_at)
        if self.attributes.changed & {"origin", "rotation"}:  # it is taken there a frame early
            earlier |= Command.TELEPORT
        if motion is not None:
            motion = motion.copy()
            catch_up(self.outputs.arrays(motion), state, self.fabric)
        return replace(
            state,
            commands=_followed_by(earlier, state.commands),
            placements=(*self.journal.placements_since(frames), *state.placements),
            motion=motion,
        )

    def restore(self, state: GroupState) -> None:
        self.attributes.restore(state, bool(np.any(self._asleep_in(state.motion))))
        self.outputs.restore(state.motion)
        self.started, self.journal = state.motion is not None, Journal(self.count)
        self.records["commands"] = 0

    def _asleep_in(self, motion: NDArray[np.uint8] | None) -> Any:
        return motion is not None and self.outputs.arrays(motion)["status"]["asleep"] > 0

    def faces(self) -> Resident:
        cooked = self.fabric._cooked
        if "faces" not in self._held:
            self._attach(
                "faces",
                self._residents.part(
                    "faces", lambda: face_parts(cooked.triangles, cooked.vertex_of_particle), cooked
                ),
            )
        resident: Resident = self._held["faces"]
        return resident

    def _attach_tiles(self, blocks: int, most_rows: int) -> None:
        cooked = self.fabric._cooked
        parts = partial(tile_parts, cooked, blocks, most_rows)
        self._attach("tiles", self._residents.part("tiles", parts, cooked, variant=blocks))
        self.demands["tiles"] = self.records["tiles"]["count"]
        for name in ("rows", "resident_bytes"):
            self.demands[f"tile_{name}"] = self.records["tiles"][name]

    def _attach(self, name: str, resident: Resident) -> None:
        self._held[name], self.records[name] = resident, resident.record
        self._records_changed = True

    def stage(self, queue: Queue, frames: int, world_rows: Mapping[str, int], world_resized: bool) -> bool:
        """Stages what the user has changed. Returns whether the cloths now make other demands on a launch."""
        attributes, changed, records = self.attributes, self.attributes.changed, self.records
        for name in changed.intersection(attributes.tracks):
            lists = records["own"][name] if name in COLLIDER_KINDS else records[name]
            if attributes.tracks[name].stage(self._device, queue, lists):
                changed.add("lengths")
        if "fields" in changed:
            self._held["fields"] = attributes.colliders.volumes.copy()
        if changed & {"pinned", "skin"}:
            self._attach_by_cloth()
        if world_resized or changed & {"lengths", "skin"} or not self.started:
            self._make_room_to_gather(world_rows)
        if not changed.isdisjoint(SETTINGS):
            write_settings(records["settings"], attributes.values, changed)
            records["settings"]["particle_mass"] = attributes.particle_masses()
            self._records_changed = True
        if attributes.placements or "commands" in changed:
            self._stage_commands(queue, frames)
        routine = changed <= ROUTINE and (self.demands["full"].all() or not changed & {"origin", "rotation"})
        replan = not routine and self._find_demands()
        if self._records_changed:
            queue.stage(self._record_memory, records)
            self._records_changed = False
        changed.clear()
        return replan

    def _attach_by_cloth(self) -> None:
        cooked, residents, held = self.fabric._cooked, self._residents, []
        self.records["skin"] = 0
        for pinning in set(self.attributes.pinnings):
            held.append(residents.part("pins", pinning.parts, pinning))
            self.records["pins"][self.attributes.pinnings == pinning] = held[-1].record
        for skin in set(self.attributes.skins) - {None}:
            held.append(residents.part("skin", partial(skin._parts, cooked), skin, cooked))
            self.records["skin"][self.attributes.skins == skin] = held[-1].record
        self._held["by cloth"], self._records_changed = held, True

    def _make_room_to_gather(self, world_rows: Mapping[str, int]) -> None:
        """For the kinds of collider that the skin or the world adds to, and for what speeds up searches."""
        own, active = self.records["own"], self.records["active"]
        active[...] = own
        active["capsules"]["rows"] += self.records["skin"]["capsule_rows"]
        for kind in COLLIDER_KINDS:
            active[kind]["rows"] += world_rows[kind]
        grown = {
            kind: active[kind]["rows"] * (active[kind]["rows"] != own[kind]["rows"])
            for kind in COLLIDER_KINDS
        }
        triangles = active["triangles"]["rows"] // 3
        # Each level has an eighth as many boxes as the last, rounded up, and no tree has eight levels.
        boxes = np.where(triangles > 0, triangles // (TREE_BRANCHES - 1) + TREE_BRANCHES, 0)
        capsules = active["capsules"]["rows"] // 2
        bounded = capsules * (capsules >= LEAST_CAPSULES_TO_BOUND)
        sizes = 2 * ROW_BYTES * np.stack([*grown.values(), boxes, bounded]).astype(np.int64)
        gathered = self._device.allocate(int(sizes.sum())) if sizes.any() else None
        addresses = (
            (gathered.address if gathered else 0) + np.cumsum(sizes).reshape(sizes.shape) - sizes
        ) * (sizes > 0)
        for kind, starts, size in zip(COLLIDER_KINDS, addresses, sizes, strict=False):
            active[kind]["starts"][size > 0] = starts[size > 0]
            active[kind]["targets"][size > 0] = (starts + size // 2)[size > 0]
        self.records["triangle_boxes"], self.records["capsule_bounds"] = addresses[-2:]
        self._gathered, self._records_changed = gathered, True

    def _stage_commands(self, queue: Queue, frames: int) -> None:
        attributes, records = self.attributes, self.records
        for name, cloths, values in attributes.placements:
            shape = cloths.stop - cloths.start, *self.fabric.vertices.shape
            placed = (
                attributes.rest_poses(cloths)
                if values is None
                else np.ascontiguousarray(np.broadcast_to(values, shape))
            )
            queue.stage(self.outputs.memory, placed, self.outputs.offset(name, frames % 2, cloths.start))
            attributes.commands[cloths] |= Command[f"{name.upper()}_PLACED"]
        self.journal.note(frames, attributes.placements, attributes.commands)
        attributes.placements.clear()
        records["commands"] = self._commands_due(frames)
        records["command_frame"], attributes.commands[:] = frames % FRAME_NUMBERS, 0
        self._records_changed = True

    def _commands_due(self, frames: int) -> NDArray[np.int32]:
        """Those of a frame that failed are still to be carried out."""
        staged = self.records["commands"] * (self.records["command_frame"] == frames % FRAME_NUMBERS)
        return _followed_by(staged, self.attributes.commands)

    def _find_demands(self) -> bool:
        values, tracks, cooked = self.attributes.values, self.attributes.tracks, self.fabric._cooked
        demands = self.demands.copy()
        demands["frequency"] = values["frequency"] * values["iterations"]
        demands["full"] = (
            needs_full_path(values) | self.attributes.displaced | (cooked.link_stiffness is not None)
        )
        demands["full"] |= self.records["capsule_bounds"] != 0
        for name in FULL_TRACKS:
            demands["full"] |= tracks[name].counts > 0
        demands["pushes_bodies"] = values["pushes_bodies"]
        demands["self_collides"] = values["self_collision_distance"] > 0
        demands["in_crowd"] = (values["collision_group"] != 0) & (values["collision_mask"] != 0)
        by_face = (values["drag"] + values["lift"] > 0) | (tracks["virtual_particles"].counts > 0)
        by_particle = np.where(demands["tiles"], TILED_SPARE_ROWS, demands["self_collides"])
        demands["spare_rows"] = np.maximum(by_face * len(cooked.triangles), by_particle * len(cooked.points))
        if by_face.any():
            self.faces()
        if "hinges" not in self._held and values["angle_stiffness"].any():
            self._attach(
                "hinges",
                self._residents.part("hinges", lambda: hinge_parts(cooked.points, cooked.triangles), cooked),
            )
        changed, self.demands = bool((demands != self.demands).any()), demands
        return changed

    def close(self) -> None:
        del self.outputs
        self._record_memory.close()
        self._held.clear()
        self._gathered = None
        self.attributes.colliders.volumes.fill(())
        for track in self.attributes.tracks.values():
            track.close()


def _followed_by(earlier: NDArray[np.int32], later: NDArray[np.int32]) -> NDArray[np.int32]:
    """The latest word on sleep holds."""
    return np.where(later != 0, earlier & ~Command.SLEEP | later, earlier).astype(np.int32)

"""The cloth solver, knowing which cloths are worn together, and by which rig."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np

from treadle.base.errors import ClosedError
from treadle.base.exact import transformed
from treadle.base.hints import Array, Records
from treadle.base.rotations import compose, rotate
from treadle.characters.device_posing import DevicePosing
from treadle.characters.drawing import posed_meshes
from treadle.characters.limbs import Limbs, LimbsAsset, PosedLimbs, limbs_of, rotation_of
from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh
from treadle.characters.saving import read_rig, rig_tree
from treadle.characters.wearing import meshes_left
from treadle.cloth.drawing import poses_of
from treadle.cloth.fabric import Fabric
from treadle.cloth.layout import ROWS_PER_BONE
from treadle.cloth.simulation import ClothSimulation
from treadle.cloth.state import ClothIdentity, ClothState
from treadle.cloth.tearing.room import identity_for
from treadle.core.attribute import Shape
from treadle.core.simulation import Identity, Site
from treadle.files.archive import Tree
from treadle.geometry.drawables import Drawables
from treadle.geometry.sketch import Sketch
from treadle.tasks.interrupts import run_whole


@dataclass(frozen=True, eq=False)
class CharacterIdentity(Identity):
    """All else about a character is in its garments. It lasts as long as any of them."""

    rig: Rig
    garments: tuple[ClothIdentity, ...]

    @property
    def bone_names(self) -> tuple[str, ...]:
        return self.rig.names


@dataclass(frozen=True, eq=False)
class DressedState(ClothState):
    characters: tuple[CharacterIdentity, ...] = ()

    @classmethod
    def of(cls, cloths: ClothState, characters: Sequence[CharacterIdentity]) -> "DressedState":
        parts = {field.name: getattr(cloths, field.name) for field in fields(ClothState)}
        return cls(**parts, characters=tuple(characters))


class DressedSimulation(ClothSimulation):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._wearers: dict[ClothIdentity, CharacterIdentity] = {}
        self._posing = DevicePosing(site.assets, self._queue)
        self._posed_limbs: WeakSet[PosedLimbs] = WeakSet()
        site.coupling.skeletons = self

    @property
    def characters(self) -> list[CharacterIdentity]:
        return list(dict.fromkeys(self._wearers.values()))

    def garments_of(self, character: CharacterIdentity) -> list[ClothIdentity]:
        """Those that have not been removed."""
        garments = [each for each in character.garments if each in self._wearers]
        if not garments:
            raise ClosedError(
                "this character was removed, perhaps with its garments, or its world was closed"
            )
        return garments

    def sketch(self, sketch: Sketch) -> None:
        if sketch.only is not None:
            for garment, character in self._wearers.items():
                sketch.only[garment] = sketch.only.get(garment, []) + sketch.only.get(character, [])
        super().sketch(sketch)

    def add_character(
        self, rig: Rig, shape: Shape, outfit: Sequence[tuple[Fabric, Mapping[str, object]]]
    ) -> CharacterIdentity:
        character = CharacterIdentity(shape, rig, tuple(identity_for(shape, *garment) for garment in outfit))
        with ExitStack() as undo:
            undo.callback(self.remove_garments, character)
            for garment, (_, settings) in zip(character.garments, outfit, strict=True):
                self.add(garment, settings)
            self._wearers.update(dict.fromkeys(character.garments, character))
            undo.pop_all()
        return character

    def remove_garments(self, character: CharacterIdentity) -> None:
        def commit() -> None:
            for garment in filter(self.groups.__contains__, character.garments):
                self.remove(garment)

        run_whole(commit)

    def remove(self, identity: ClothIdentity) -> None:
        try:
            super().remove(identity)
        finally:
            character = None if identity in self.groups else self._wearers.pop(identity, None)
            if character and self._wearers.keys().isdisjoint(character.garments):
                self._guest.announce(character)

    def set_on_all(
        self, character: CharacterIdentity, name: str, value: object, rows: slice, shape: Shape
    ) -> None:
        """For an attribute that all garments take or refuse alike."""
        garments = self.garments_of(character)

        def commit() -> None:
            for garment in garments:
                self.set(garment, name, value, rows, shape)

        run_whole(commit)

    def pose(self, character: CharacterIdentity, layers: Records, rows: slice, shape: Shape) -> None:
        """On a GPU, the bones are worked out where the cloths' kernels read them."""
        garments, rig = self.garments_of(character), character.rig
        edits = [self.groups[garment].edits for garment in garments]
        addresses = [
            self._inputs.room_for(each, "bones", rows, ROWS_PER_BONE * len(rig.names)) for each in edits
        ]
        if not (self._posing.is_on_gpu and self._takes_device_input and all(addresses)):
            bones = self._posing.read(rig, layers)
            return self.set_on_all(character, "bones", bones if shape else bones[0], rows, shape)

        def commit() -> None:
            held = self._posing.write(rig, layers, addresses)
            for garment in garments:
                self.edit(garment, lambda own: self._inputs.note_written(own, "bones", rows, held))

        return run_whole(commit)

    def _limbs_of(self, character: CharacterIdentity) -> Limbs:
        return limbs_of(character.rig, self._bare_meshes(character))

    def bone_pose(self, character: CharacterIdentity, member: int, bone: int) -> tuple[Array, Array]:
        garment, rows = self.garments_of(character)[0], slice(member, member + 1)
        bones, origin, rotation = (
            self.get(garment, name, rows)[0] for name in ("bones", "origin", "rotation")
        )
        self._limbs_of(character)  # no frame should wait for them
        matrix = bones[bone].astype(float) if bone < len(bones) else np.eye(4)
        pivot = origin + rotate(
            rotation, transformed(matrix, character.rig.points[bone : bone + 1].astype(float))[0]
        )
        return pivot, compose(rotation, rotation_of(matrix))

    def pose_limbs(self, members: Sequence[tuple[CharacterIdentity, int]], first_slot: int) -> PosedLimbs:
        """Every garment has the pose."""
        records, assets = [], []
        for character, member in members:
            limbs = self._limbs_of(character)
            records.append(self.groups[self.garments_of(character)[0]].demands["record"][member])
            assets.append(self._site.assets.once(LimbsAsset, partial(LimbsAsset, limbs), limbs))
        posed = PosedLimbs(self._device, self._kernels, self._guest, records, assets, first_slot)
        self._posed_limbs.add(posed)
        return posed

    def _show_bones(self, block: bytes) -> None:
        for posed in self._posed_limbs or ():
            posed.replay(block)

    def drawables(self, *, live: bool = False) -> Drawables:
        parts = [super().drawables(live=live)]
        for character in self.characters:
            garments, rows = self.garments_of(character), slice(0, character.count)
            bones, status = (self.get(garments[0], name, rows) for name in ("bones", "status"))
            parts.append(
                Drawables(posed_meshes(character, self._bare_meshes(character), bones, poses_of(status)))
            )
        return Drawables.joined(parts)

    def _bare_meshes(self, character: CharacterIdentity) -> list[RigMesh]:
        return meshes_left(character.rig, [garment.fabric for garment in character.garments])

    def _shows_limbs(self, identity: ClothIdentity) -> bool:
        """A character shows its own meshes instead."""
        return identity not in self._wearers

    def capture(self) -> ClothState:
        return DressedState.of(super().capture(), self.characters)

    def salvage(self) -> tuple[ClothState, int]:
        state, age = super().salvage()
        return DressedState.of(state, self.characters), age

    def restore(self, state: ClothState | None) -> None:
        super().restore(state)
        characters = state.characters if isinstance(state, DressedState) else ()
        self._wearers = {
            garment: each for each in characters for garment in each.garments if garment in self.groups
        }

    @staticmethod
    def identities_in(state: Any) -> list[Identity]:
        return [*state.groups, *state.characters]

    @staticmethod
    def write_section(state: Any) -> Tree:
        places = {garment: place for place, garment in enumerate(state.groups)}
        rigs = {rig: place for place, rig in enumerate(dict.fromkeys(each.rig for each in state.characters))}
        characters = [
            {"rig": rigs[each.rig], "garments": [places[own] for own in each.garments if own in places]}
            for each in state.characters
        ]
        return {
            **ClothSimulation.write_section(state),
            "rigs": list(map(rig_tree, rigs)),
            "characters": characters,
        }

    @staticmethod
    def read_section(tree: Tree) -> DressedState:
        """Before version 6, a file has no characters."""
        state = ClothSimulation.read_section(tree)
        cloths, rigs = dict(enumerate(state.groups)), list(map(read_rig, tree.get("rigs", ())))
        characters = []
        for each in tree.get("characters", ()):
            garments = tuple(map(cloths.pop, each["garments"]))
            if len({garment.shape for garment in garments}) != 1:
                raise ValueError("a character has no garments, or batches of different sizes")
            characters.append(CharacterIdentity(garments[0].shape, rigs[each["rig"]], garments))
        return DressedState.of(state, characters)

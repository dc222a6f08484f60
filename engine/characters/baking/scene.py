"""Lays out recorded frames as a glTF scene: a skeleton for each character, and morph targets for cloth."""

from collections.abc import Sequence

import numpy as np

from treadle.base.hints import Array, Doubles
from treadle.characters.baking.motion import Motion
from treadle.characters.baking.surfaces import Surfaces
from treadle.characters.baking.takes import CharacterTake, ClothTake
from treadle.characters.rig import Rig
from treadle.characters.wearing import meshes_left
from treadle.files.gltf.writing import VERTICES, Writer


def baked_scene(times: Array, characters: Sequence[CharacterTake], cloths: Sequence[ClothTake]) -> Writer:
    scene = _Scene(times)
    for character in characters:
        scene.add_characters(character)
    for cloth in cloths:
        for member in range(cloth.count):
            scene.add_cloth(cloth, member)
    return scene.writer


class _Scene:
    def __init__(self, times: Array) -> None:
        self.writer = Writer()
        self._motion, self._surfaces = Motion(self.writer, times), Surfaces(self.writer)

    def add_characters(self, take: CharacterTake) -> None:
        writer, rig = self.writer, take.rig
        inverse_binds = _affine(rig._clips.bones["inverse_bind"]["rows"])
        binds, stored = np.linalg.inv(inverse_binds), writer.accessor(inverse_binds.swapaxes(1, 2))
        body = meshes_left(rig, [garment.fabric for garment in take.garments])
        for member in range(take.count):
            poses = _poses(take.garments[0], member)
            root = self._motion.placed("Character", poses)
            bones = _affine(np.stack([frame[member] for frame in take.frames]))
            joints = self._motion.skeleton(root, rig.names, rig.parents, np.vstack([[binds], bones @ binds]))
            skin = writer.add("skins", {"joints": joints, "inverseBindMatrices": stored})
            # glTF ignores a skinned mesh's parent, but three.js culls the mesh by where that is.
            for mesh in body:
                writer.node(mesh.name, root, mesh=self._surfaces.skinned(rig, mesh), skin=skin)
            for garment in take.garments:
                self.add_cloth(
                    garment, member, rig, root if np.array_equal(_poses(garment, member), poses) else None
                )

    def add_cloth(
        self, take: ClothTake, member: int, rig: Rig | None = None, parent: int | None = None
    ) -> None:
        """With no `parent` that moves as it does, it follows its own origin and rotation."""
        writer = self.writer
        name, primitives = self._surfaces.of_cloth(rig, take.fabric, take.is_by_corner)
        targets = [
            {
                "POSITION": writer.accessor(frame.moves[member, 0], VERTICES, bounded=True),
                "NORMAL": writer.accessor(frame.moves[member, 1], VERTICES),
            }
            for frame in take.frames
        ]
        mesh = {"name": name, "primitives": [each | {"targets": targets} for each in primitives]}
        node = (
            self._motion.placed(name, _poses(take, member)) if parent is None else writer.node(name, parent)
        )
        writer.json["nodes"][node]["mesh"] = writer.add("meshes", mesh)
        self._motion.morph(node)


def _poses(take: ClothTake, member: int) -> Doubles:
    return np.stack([frame.poses[member] for frame in take.frames])


def _affine(matrices: Array) -> Doubles:
    """Skinning reads only the first three rows."""
    whole = np.zeros((*matrices.shape[:-2], 4, 4))
    whole[..., :3, :], whole[..., 3, 3] = matrices[..., :3, :], 1
    return whole

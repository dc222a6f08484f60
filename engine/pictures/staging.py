"""Turns a world's cloths, colliders, characters and bodies into shapes for pictures and the viewer."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from treadle.base.hints import Floats, Reals
from treadle.base.rotations import IDENTITY, compose, inverse, rotate
from treadle.characters.handles import Character, CharacterBatch
from treadle.characters.wearing import meshes_left
from treadle.cloth.handles import Cloth, ClothBatch, WorldColliders
from treadle.geometry.fields import DistanceField
from treadle.geometry.models import convex_surface
from treadle.pictures.props import LEVEL, Bodies, Props
from treadle.pictures.shot import Instances, Mesh

Added = Cloth | ClothBatch
Characters = Sequence[Character | CharacterBatch]


def members(added: Added, most: int) -> list[Cloth]:
    return list(islice(added, most)) if isinstance(added, ClothBatch) else [added]


def has_render_mesh(added: Added) -> bool:
    """One that is not the mesh that is simulated."""
    return added.fabric._binding is not None


class Scenery:
    """The colliders and bodies around some cloths, in the cloths' local frame.

    The cloths share that frame, so the view follows a character. Member i of each batch belongs to copy i of
    the scene. With no cloth there is one copy, in world space.
    """

    def __init__(
        self, cloths: Sequence[Added], most_copies: int, bodies: Bodies = (), characters: Characters = ()
    ) -> None:
        self.copies = min((len(members(added, most_copies)) for added in cloths), default=1)
        self._cloths = cloths
        self._firsts = [members(added, 1)[0] for added in cloths]
        self._world = WorldColliders(cloths[0]._solver) if cloths else None  # they affect only cloth
        self._skinned = {
            each: meshes_left(each.rig, [garment.fabric for garment in each.garments]) for each in characters
        }
        self._garments = {garment for each in characters for garment in each.garments}
        self.props = Props(bodies)
        outlines = [each.outline() for each in self.bodies()]
        starts = np.concatenate([cloth.bounds for cloth in self._firsts] + outlines)
        self.bounds: Floats = np.stack([starts.min(axis=0), starts.max(axis=0)])
        self.is_worn = bool(cloths) and self._firsts[0].skin is not None

    def frames(self) -> tuple[Floats, Floats]:
        """The origin and the rotation of each copy."""
        if not self._cloths:
            return np.zeros((1, 3), np.float32), np.array([IDENTITY], np.float32)
        return self._each(self._cloths[0], "origin"), self._each(self._cloths[0], "rotation")

    def bodies(self) -> list[Instances]:
        """The bodies, in the first copy's local frame."""
        origin, rotation = (each[0] for each in self.frames())
        back = inverse(rotation)
        return [
            Instances(model, rotate(back, positions - origin), compose(back, rotations), materials)
            for model, positions, rotations, materials in self.props.posed()
        ]

    def capsules(self) -> Floats:
        """The capsules, as (copies, k, 2, 4). A sphere is a capsule with equal ends."""
        if self._world is None:
            return np.zeros((1, 0, 2, 4), np.float32)
        shared = _as_capsules(self._world.spheres, self._world.capsules)[None].repeat(self.copies, axis=0)
        if shared.size:
            shared[..., :3] = self._from_world(shared[0, ..., :3])
        parts = [shared]
        for added, first in zip(self._cloths, self._firsts, strict=True):
            parts.append(_as_capsules(self._each(added, "spheres"), self._each(added, "capsules")))
            if first.skin is not None and added not in self._garments:  # a character shows its body instead
                parts.append(np.stack([*map(first.skin.posed_capsules, self._each(added, "bones"))]))
        # Each garment has its own copy of the character's capsules, so duplicates are removed.
        capsules = np.concatenate(parts, axis=1, dtype=np.float32)
        return np.unique(capsules, axis=1) if len(self._cloths) > 1 else capsules

    def solids(self) -> list[Mesh]:
        """The distance fields, triangles and convexes, and the characters' posed meshes."""
        if self._world is None:
            return []
        meshes = [self._body_of(each) for each, parts in self._skinned.items() if parts]
        for added, first in zip(self._cloths, self._firsts, strict=True):
            meshes += _fields(first.fields, self._each(added, "field_poses"))
            meshes.append(_loose(self._each(added, "triangles")))
            if first.convexes:
                meshes.append(self._convexes(self._each(added, "convexes")))
        world = self._world
        for mesh in (*_fields(world.fields, world.field_poses[None]), _loose(world.triangles[None])):
            if len(mesh.triangles):
                meshes.append(Mesh(self._from_world(mesh.positions[0]), mesh.triangles))
        if world.convexes:
            each = [self._planes_from_world(planes) for planes in world.convexes]
            meshes.append(self._convexes(list(zip(*each, strict=True))))
        return [mesh for mesh in meshes if len(mesh.triangles)]

    def floor(self) -> float | None:
        """The height of the highest horizontal plane, or else of the characters' feet at rest."""
        own = [cloth.planes for cloth in self._firsts]
        shared = np.concatenate([self.props.floors, *([self._world.planes] if self._world else [])])
        planes = np.concatenate([*own, self._planes_from_world(shared)[0]])
        feet = [float(part.vertices[:, 1].min()) for parts in self._skinned.values() for part in parts]
        levels = [-float(offset) for _, up, _, offset in planes if up >= LEVEL]
        return max(levels, default=min(feet, default=None))

    def _body_of(self, character: Character | CharacterBatch) -> Mesh:
        bones, parts = self._each(character.garments[0], "bones"), self._skinned[character]
        firsts = np.cumsum([0] + [len(part.vertices) for part in parts[:-1]])
        return Mesh(
            np.concatenate([part.posed(bones) for part in parts], axis=1),
            np.concatenate([part.triangles + first for part, first in zip(parts, firsts, strict=True)]),
        )

    def _each(self, added: Added, name: str) -> Any:
        """Returns an attribute with a leading axis of copies. A batch is read in one call, for speed."""
        value = getattr(added, name)
        if isinstance(added, ClothBatch):
            return value[: self.copies]
        return value[None] if isinstance(value, np.ndarray) else [value]

    def _convexes(self, copies: Sequence[Sequence[Floats]]) -> Mesh:
        surfaces = [
            np.concatenate([convex_surface(planes, self.bounds) for planes in convexes])
            for convexes in copies
        ]
        # Copies may differ in their number of faces, so they are padded with degenerate triangles.
        corners = np.full((len(surfaces), max(map(len, surfaces)), 3, 3), self.bounds[0])
        for padded, surface in zip(corners, surfaces, strict=True):
            padded[: len(surface)] = surface
        return _loose(corners)

    def _from_world(self, points: Floats) -> Floats:
        """Transforms world-space points of any shape into each copy's local frame, as (copies, ...)."""
        origins, rotations = self.frames()
        local = turned(points.reshape(-1, 3) - origins[:, None], inverse(rotations))
        return local.reshape(self.copies, *points.shape)

    def _planes_from_world(self, planes: Floats) -> Floats:
        origins, rotations = self.frames()
        normals = turned(planes[:, :3], inverse(rotations))
        return np.dstack([normals, planes[:, 3] + origins @ planes[:, :3].T]).astype(np.float32)


def turned(points: Reals, rotations: Reals) -> Floats:
    """Rotates points by each of (copies, 4) quaternions. Returns (copies, n, 3)."""
    return np.asarray(rotate(rotations[:, None], points), np.float32)


def _as_capsules(spheres: Floats, capsules: Floats) -> Floats:
    return np.concatenate([spheres[..., None, :].repeat(2, axis=-2), capsules], axis=-3)


def _fields(fields: Sequence[DistanceField], poses: Floats) -> list[Mesh]:
    return [
        Mesh(pose[:, None, :3] + turned(field.vertices, pose[:, 3:]), field.triangles.astype(np.int64))
        for field, pose in zip(fields, poses.swapaxes(0, 1), strict=True)
    ]


def _loose(corners: Floats) -> Mesh:
    """Makes a mesh of (copies, m, 3, 3) triangles that share no vertex, so that they are shaded flat."""
    count = 3 * corners.shape[1]
    return Mesh(corners.reshape(len(corners), count, 3), np.arange(count).reshape(-1, 3))

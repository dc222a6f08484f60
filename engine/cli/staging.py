"""Turns a world's cloths, and what they collide with, into shots for the studio."""

from collections.abc import Sequence

import numpy as np

from treadle.cloth.handles import Cloth, ClothBatch
from treadle.pictures.shot import Floats, Mesh, Shot
from treadle.pictures.surfaces import simplified

Added = Cloth | ClothBatch


def members(added: Added, most: int) -> list[Cloth]:
    return (
        [added[index] for index in range(min(most, len(added)))] if isinstance(added, ClothBatch) else [added]
    )


class Stage:
    """Shows cloths in their own frame, which they share, so that the view follows a character.

    The first few members of each batch make as many copies of the scene.
    """

    def __init__(self, cloths: Sequence[Added], most_copies: int, most_vertices: int) -> None:
        self.copies = min(len(members(added, most_copies)) for added in cloths)
        self._actors = [_Actor(members(added, self.copies), most_vertices) for added in cloths]
        self.is_worn = self._actors[0].cloths[0].skin is not None

    def shot(self) -> Shot:
        capsules = np.concatenate([actor.capsules() for actor in self._actors], axis=1)
        return Shot(
            [actor.mesh() for actor in self._actors],
            np.unique(capsules, axis=1),  # each garment has its own copy of the body
            [solid for actor in self._actors for solid in actor.solids()],
        )

    def floor(self) -> float | None:
        """The height of the highest level plane."""
        planes = np.concatenate([actor.cloths[0].planes for actor in self._actors])
        return max((-float(offset) for _, up, _, offset in planes if up == 1), default=None)


class _Actor:
    """The copies of one cloth, with no more vertices than a picture can show."""

    def __init__(self, cloths: list[Cloth], most_vertices: int) -> None:
        self.cloths = cloths
        # Particles rather than vertices, so that shading is smooth across welded seams.
        fabric = cloths[0].fabric
        cooked = fabric._cooked
        triangles = cooked.particle_of_vertex[fabric.triangles].astype(np.int64)
        kept, self._triangles = simplified(
            fabric.vertices[cooked.vertex_of_particle], triangles, most_vertices
        )
        self._vertices = cooked.vertex_of_particle[kept]

    def mesh(self) -> Mesh:
        return Mesh(np.stack([cloth.positions[self._vertices] for cloth in self.cloths]), self._triangles)

    def capsules(self) -> Floats:
        return np.stack([_capsules(cloth) for cloth in self.cloths])

    def solids(self) -> list[Mesh]:
        return [
            Mesh(
                np.stack([_posed(field.vertices, cloth.field_poses[index]) for cloth in self.cloths]),
                field.triangles.astype(np.int64),
            )
            for index, field in enumerate(self.cloths[0].fields)
        ]


def _capsules(cloth: Cloth) -> Floats:
    body = [] if cloth.skin is None else [cloth.skin.posed_capsules(cloth.bones)]
    return np.concatenate([cloth.spheres[:, None].repeat(2, 1), cloth.capsules, *body], dtype=np.float32)


def _posed(points: Floats, pose: Floats) -> Floats:
    position, axis, cosine = pose[:3], pose[3:6], pose[6]
    posed: Floats = position + points + 2 * np.cross(axis, np.cross(axis, points) + cosine * points)
    return posed

"""What is kept of each frame. Arrays have a leading axis of members, even for one item."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from treadle.base.exact import units_of
from treadle.base.hints import Array, Doubles, Floats
from treadle.characters.handles import Character, CharacterBatch
from treadle.characters.rig import Rig
from treadle.cloth.fabric import Fabric
from treadle.cloth.handles import Cloth, ClothBatch

# What a frame adds to the file at most, for each member.
BYTES_PER_VERTEX = 24
BYTES_PER_CLOTH = 700  # its pose, and the JSON of a morph target
BYTES_PER_BONE = 48


class ClothFrame(NamedTuple):
    poses: Doubles  # (k, 7): the origin and the rotation
    moves: Floats  # (k, 2, r, 3): positions and normals, less those at rest


@dataclass(eq=False)
class ClothTake:
    handle: Cloth | ClothBatch
    frames: list[ClothFrame] = field(default_factory=list)

    @property
    def fabric(self) -> Fabric:
        return self.handle.fabric

    @property
    def count(self) -> int:
        return len(self.handle) if isinstance(self.handle, ClothBatch) else 1

    @property
    def is_by_corner(self) -> bool:
        """As the render vertices of a cloth that can tear are."""
        return bool(self.handle._identity.spare)

    @property
    def _rows(self) -> Array:
        mesh = self.fabric.render_mesh
        return mesh.triangles.ravel() if self.is_by_corner else np.arange(len(mesh.vertices))

    def frame_bytes(self) -> int:
        return self.count * (BYTES_PER_CLOTH + BYTES_PER_VERTEX * len(self._rows))

    def read(self) -> ClothFrame:
        cloth, mesh, rows = self.handle, self.fabric.render_mesh, self._rows
        drawn = cloth.render_vertices.reshape(self.count, len(rows), -1)
        moves = np.stack(
            [drawn[..., :3] - mesh.vertices[rows], drawn[..., 3:6] - unit_normals(mesh.normals)[rows]], axis=1
        )
        if not np.isfinite(moves).all():
            raise ValueError(f"cannot record {cloth!r}: some of its positions are not finite")
        return ClothFrame(np.hstack([cloth.origin, cloth.rotation]).reshape(-1, 7), moves)


@dataclass(eq=False)
class CharacterTake:
    """Its origin and rotation are its first garment's."""

    handle: Character | CharacterBatch
    garments: list[ClothTake]
    frames: list[Floats] = field(default_factory=list)  # (k, b, 4, 4)

    @property
    def rig(self) -> Rig:
        return self.handle.rig

    @property
    def count(self) -> int:
        return self.garments[0].count

    def frame_bytes(self) -> int:
        return self.count * BYTES_PER_BONE * len(self.rig.names)

    def read(self) -> Floats:
        shape, bones = (self.count, len(self.rig.names), 4, 4), self.handle.bones
        if not bones.size:  # its garments' own were taken away, which is the rest pose
            return np.broadcast_to(np.eye(4, dtype=np.float32), shape)
        return bones[..., : shape[1], :, :].reshape(shape)


def unit_normals(normals: Floats) -> Floats:
    """glTF takes no others."""
    return units_of(normals, np.eye(3)[1]).astype(np.float32)

"""A character's own meshes, posed, as drawables."""

from collections.abc import Hashable, Sequence

import numpy as np

from treadle.base.hints import Doubles, Floats
from treadle.characters.rig_mesh import RigMesh
from treadle.geometry.drawables import Mesh, Role

_VERTICES_AT_ONCE = 2**18  # skinning takes a matrix for each


def posed_meshes(key: Hashable, meshes: Sequence[RigMesh], bones: Floats, poses: Doubles) -> list[Mesh]:
    """With no bones, they are at rest."""
    return [
        Mesh(
            (key, mesh.name),
            Role.COLLIDER,
            _posed(mesh, bones) if bones.size else np.asarray(mesh.vertices[None]),
            mesh.triangles,
            poses,
            rest=mesh.vertices,
            is_worn=True,
        )
        for mesh in meshes
    ]


def _posed(mesh: RigMesh, bones: Floats) -> Floats:
    step = max(1, _VERTICES_AT_ONCE // len(mesh.vertices))
    return np.concatenate([mesh.posed(bones[first : first + step]) for first in range(0, len(bones), step)])

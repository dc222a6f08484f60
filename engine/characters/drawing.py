"""A character's own meshes, posed, as drawables."""

from collections.abc import Hashable, Sequence

import numpy as np

from treadle.base.hints import Doubles, Floats
from treadle.characters.rig_mesh import RigMesh
from treadle.geometry.drawables import Mesh, Role


def posed_meshes(key: Hashable, meshes: Sequence[RigMesh], bones: Floats, poses: Doubles) -> list[Mesh]:
    """With no bones, they are at rest."""
    return [
        Mesh(
            (key, mesh.name),
            Role.COLLIDER,
            mesh.posed(bones) if bones.size else np.asarray(mesh.vertices[None]),
            mesh.triangles,
            poses,
            rest=mesh.vertices,
            is_worn=True,
        )
        for mesh in meshes
    ]

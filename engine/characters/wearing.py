"""Which of a rig's meshes a character wears as cloth, and which are left to skin."""

from collections.abc import Iterable

import numpy as np

from treadle.characters.rig import Rig
from treadle.characters.rig_mesh import RigMesh
from treadle.cloth.fabric import Fabric

SAME_PLACE = 1e-5  # m


def mesh_worn_as(rig: Rig, fabric: Fabric) -> RigMesh | None:
    """By its shape, which a saved world keeps. None for a garment that came from elsewhere."""
    drawn = fabric.render_mesh
    for mesh in rig.meshes.values():
        if (
            mesh.vertices.shape == drawn.vertices.shape
            and np.array_equal(mesh.triangles, drawn.triangles)
            and np.allclose(mesh.vertices, drawn.vertices, atol=SAME_PLACE)
        ):
            return mesh
    return None


def meshes_left(rig: Rig, fabrics: Iterable[Fabric]) -> list[RigMesh]:
    """Those that none of the garments stands for."""
    worn = [mesh_worn_as(rig, fabric) for fabric in fabrics]
    return [mesh for mesh in rig.meshes.values() if mesh not in worn]

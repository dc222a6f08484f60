"""The nearest point of a mesh to each of many."""

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.errors import MeshError
from treadle.base.hints import Doubles
from treadle.base.limits import MAX_LENGTH
from treadle.device.cpu.library import call_with_arrays
from treadle.device.inputs import as_floats, as_indices
from treadle.geometry.meshes import Indices


def nearest_on_mesh(
    points: ArrayLike, vertices: ArrayLike, triangles: ArrayLike
) -> tuple[Indices, Doubles, Doubles]:
    """For each point: the nearest triangle, the weights of its corners there, and the distance."""
    places = np.ascontiguousarray(as_floats("points", points, -MAX_LENGTH, MAX_LENGTH))
    corners = np.ascontiguousarray(as_floats("vertices", vertices, -MAX_LENGTH, MAX_LENGTH))
    faces = np.ascontiguousarray(as_indices("triangles", triangles, len(corners)))
    if not faces.size:
        raise MeshError("the mesh is empty: it has no faces")
    for name, array in ("points", places), ("vertices", corners), ("triangles", faces):
        if array.shape[1:] != (3,):
            raise ValueError(f"{name} must have shape (n, 3), not {array.shape}")
    count = len(places)
    found = np.empty(count, np.int32), np.empty((count, 3)), np.empty(count)
    call_with_arrays("nearest_on_mesh", places, count, corners, faces, len(faces), *found)
    return found

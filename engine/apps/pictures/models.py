"""The surface of each shape of body."""

import numpy as np

from treadle.apps.pictures.shot import Floats, Model, unit
from treadle.apps.pictures.surfaces import capsule_surfaces, face_normals, plane_patch
from treadle.geometry.shapes import Capsule, Faceted, Plane, Shape, Sphere, TriangleMesh


def model_of(shape: Shape) -> Model:
    """Returns the triangles of any shape but a plane, which is infinite."""
    if isinstance(shape, Sphere | Capsule):
        half = shape.half_height if isinstance(shape, Capsule) else 0.0
        ends = np.array([[(0, -half, 0, shape.radius), (0, half, 0, shape.radius)]], np.float32)
        return Model(*capsule_surfaces(ends))
    assert isinstance(shape, Faceted)
    corners = shape.vertices[shape.triangles].astype(np.float32)
    return _flat(np.concatenate([corners, corners[:, ::-1]]) if isinstance(shape, TriangleMesh) else corners)


def model_of_plane(plane: Plane, subject: Floats) -> Model:
    """Returns the patch of a plane near (n, 3) points.

    It is one-sided, so a box of planes can be seen into.
    """
    return _flat(plane_patch(np.append(plane.normal, plane.offset).astype(np.float32), subject))


def _flat(corners: Floats) -> Model:
    return Model(corners, unit(face_normals(corners))[:, None].repeat(3, axis=1))

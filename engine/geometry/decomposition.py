"""Splits a concave mesh into convex pieces, by the CoACD library."""

from contextlib import suppress

import numpy as np

from treadle.base.errors import MeshError
from treadle.device.inputs import as_float
from treadle.geometry.meshes import checked_vertices, triangulate
from treadle.geometry.shapes import ConvexHull

CORNERS = 32  # of each hull


def convex_pieces(vertices: object, faces: object, most: int, tolerance: float) -> list[ConvexHull]:
    points = checked_vertices(vertices)
    triangles, _ = triangulate(faces, points)
    tolerance = as_float("tolerance", tolerance, 0.01, 1)
    ConvexHull(
        points[np.unique(triangles)]
    )  # the library would end the process on a flat mesh, which this refuses
    try:
        import coacd
    except ImportError:
        raise ImportError(
            "decomposing a mesh needs the extra `concave`: pip install 'treadle[concave]'"
        ) from None
    coacd.set_log_level("off")
    hulls = []
    for corners, _ in coacd.run_coacd(
        coacd.Mesh(points, triangles), threshold=tolerance, max_convex_hull=most, seed=0
    ):
        with suppress(MeshError):  # a flat sliver holds nothing
            hulls.append(ConvexHull(corners, CORNERS))
    if not hulls:
        raise MeshError("the mesh has no volume to decompose")
    return hulls

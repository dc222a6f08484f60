"""The mesh that is drawn for a cloth."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treadle.base.checks import read_only
from treadle.base.hints import Floats
from treadle.base.limits import MAX_LENGTH
from treadle.geometry.meshes import as_shaped, checked_vertices, triangulate
from treadle.geometry.shading import smooth_normals, tangents_of


class RenderMesh:
    """A mesh at rest, for a fabric to drive. It is immutable, and may be thick, or have loose pieces.

    `normals` (n, 3) are by default smooth. `tangents` (n, 4) are as in glTF, and by default follow `uvs`.
    """

    __slots__ = ("_normals", "_tangents", "_triangles", "_uvs", "_vertices")

    def __init__(
        self,
        vertices: ArrayLike,
        faces: ArrayLike,
        *,
        normals: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
    ) -> None:
        points = checked_vertices(vertices)
        self._vertices, self._triangles = points.astype(np.float32), triangulate(faces, points)[0].copy()

        def by_vertex(name: str, value: ArrayLike, width: int) -> Floats:
            return as_shaped(name, value, (len(points), width), -MAX_LENGTH, MAX_LENGTH).astype(np.float32)

        self._uvs = None if uvs is None else by_vertex("uvs", uvs, 2)
        self._normals = by_vertex(
            "normals", smooth_normals(points, self._triangles) if normals is None else normals, 3
        )
        if tangents is None:
            tangents = tangents_of(points, self._triangles, self._normals, self._uvs)
        self._tangents = by_vertex("tangents", tangents, 4)

    @property
    def vertices(self) -> Floats:
        """(n, 3): in the order of a cloth's `render_vertices`."""
        return read_only(self._vertices)

    @property
    def triangles(self) -> NDArray[np.int32]:
        """(m, 3)."""
        return read_only(self._triangles)

    @property
    def normals(self) -> Floats:
        """(n, 3)."""
        return read_only(self._normals)

    @property
    def tangents(self) -> Floats:
        """(n, 4): the direction in which u grows, and the sign that turns normal x tangent into that of v."""
        return read_only(self._tangents)

    @property
    def uvs(self) -> Floats | None:
        """(n, 2), with v pointing up."""
        return None if self._uvs is None else read_only(self._uvs)

    def __repr__(self) -> str:
        return f"<RenderMesh of {len(self._vertices):,} vertices and {len(self._triangles):,} triangles>"

"""The mesh of a character that its garments collide with."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from treadle.base.checks import check_range, read_only
from treadle.base.errors import MeshError
from treadle.base.hints import Floats
from treadle.cloth.cooking.skinned_body import MOST_TRIANGLES, body_parts, have_area
from treadle.cloth.influences import checked_influences
from treadle.cloth.layout import SKINNED_BODY_RECORD
from treadle.core.assets import Asset, Assets
from treadle.device.inputs import as_array
from treadle.device.interface import Device
from treadle.geometry.meshes import Indices, check_size, checked_vertices

BODY_ARRAYS = ("vertices", "triangles", "bone_indices", "weights")


class SkinnedMesh(Protocol):
    """Such as a rig's mesh."""

    @property
    def vertices(self) -> ArrayLike: ...
    @property
    def triangles(self) -> ArrayLike: ...
    @property
    def bone_indices(self) -> ArrayLike: ...
    @property
    def weights(self) -> ArrayLike: ...


class SkinnedBody:
    """A checked copy of a mesh. It is immutable, and any skins can share it."""

    __slots__ = ("__weakref__", "_bones", "_triangles", "_vertices", "_weights")

    def __init__(self, mesh: SkinnedMesh) -> None:
        if not all(hasattr(mesh, name) for name in BODY_ARRAYS):
            raise TypeError(f"body must be a mesh with {', '.join(BODY_ARRAYS)}, not {type(mesh).__name__}")
        points = checked_vertices(mesh.vertices)
        triangles = as_array("the body's triangles", mesh.triangles, "iu", "whole numbers")
        if triangles.ndim != 2 or triangles.shape[1] != 3:
            raise ValueError(f"the body's triangles must have shape (t, 3), not {triangles.shape}")
        check_size("triangles as a body", len(triangles), MOST_TRIANGLES)
        check_range("the body's triangles", triangles, 0, len(points) - 1)
        if not have_area(points, triangles).any():
            raise MeshError("the body has no triangle with an area")
        self._bones, self._weights = checked_influences(mesh.bone_indices, mesh.weights)
        if len(self._bones) != len(points):
            raise ValueError(f"the body has {len(points):,} vertices, but weights for {len(self._bones):,}")
        self._vertices, self._triangles = points.astype(np.float32), triangles.astype(np.int32)

    @property
    def vertices(self) -> Floats:
        return read_only(self._vertices.view())

    @property
    def triangles(self) -> Indices:
        return read_only(self._triangles.view())

    @property
    def bone_indices(self) -> Indices:
        return read_only(self._bones.view())

    @property
    def weights(self) -> Floats:
        return read_only(self._weights.view())

    def _asset(self, assets: Assets) -> Asset:
        def make(device: Device) -> Asset:
            parts = body_parts(self._vertices, self._triangles, self._bones, self._weights)
            return Asset(device, SKINNED_BODY_RECORD, parts)

        return assets.once(SkinnedBody, make, self)

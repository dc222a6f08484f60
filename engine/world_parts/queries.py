"""Casts and overlaps against the bodies."""

from __future__ import annotations

from numpy.typing import ArrayLike

from treadle.base import limits
from treadle.base.hints import Records
from treadle.base.rotations import IDENTITY
from treadle.core.attribute import ALL_BITS
from treadle.core.runtime import DeviceSolver
from treadle.geometry.shapes import Shape
from treadle.rigid import query_calls
from treadle.rigid.query_calls import Ignored, Seen
from treadle.rigid.simulation import RigidSimulation


class WorldQueries:
    __slots__ = ()

    _rigid: DeviceSolver[RigidSimulation]

    def cast_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = limits.MAX_LENGTH,
        *,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """Each ray's first `body`, `distance`, `point` and `normal`. A miss has -1 and infinity.

        `ignore` is one body for all the rays, or one for each. Sensors are seen only with `sensors`. With
        `children`, the field `child` names the part of a compound.
        """
        return query_calls.cast_rays(
            self._rigid, origins, directions, max_distance, Seen(mask, ignore, sensors, children)
        )

    def cast_rays_through(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = limits.MAX_LENGTH,
        *,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """Where each ray first meets each body along it, in rows as from `overlaps`."""
        return query_calls.cast_rays_through(
            self._rigid, origins, directions, max_distance, Seen(mask, ignore, sensors, children)
        )

    def cast_shapes(
        self,
        shape: Shape,
        origins: ArrayLike,
        directions: ArrayLike,
        max_distance: float = limits.MAX_LENGTH,
        *,
        rotations: ArrayLike = IDENTITY,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """How far `shape` moves from each origin before it touches a body, in rows as from `cast_rays`."""
        return query_calls.cast_shapes(
            self._rigid,
            shape,
            origins,
            directions,
            rotations,
            max_distance,
            Seen(mask, ignore, sensors, children),
        )

    def overlaps(
        self,
        shape: Shape,
        positions: ArrayLike,
        rotations: ArrayLike = IDENTITY,
        *,
        margin: float = 0.0,
        mask: int = ALL_BITS,
        ignore: Ignored = None,
        sensors: bool = False,
        children: bool = False,
    ) -> Records:
        """The `query`, `body`, `distance`, `point` and `normal` of all within `margin` of each pose."""
        return query_calls.overlaps(
            self._rigid, shape, positions, rotations, margin, Seen(mask, ignore, sensors, children)
        )

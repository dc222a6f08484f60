"""Adds and lists ropes and hair."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from treadle.core.attribute import Shape
from treadle.core.runtime import Runtime
from treadle.deformable.handles import list_items
from treadle.ropes.attributes import ATTRIBUTES, HAIR, SHEAR_SHARE
from treadle.ropes.cooking import checked_points
from treadle.ropes.handles import Rope, RopeBatch
from treadle.ropes.model import Rods
from treadle.ropes.typed import RopeBatchSettings, RopeSettings


class WorldRopes:
    __slots__ = ()

    _runtime: Runtime

    @property
    def ropes(self) -> list[Rope | RopeBatch]:
        """The ropes, batches and hair, in the order in which they were added."""
        return list_items(self._runtime.solvers["ropes"], Rope, RopeBatch)

    def add_rope(
        self,
        points: ArrayLike,
        radius: float | None = None,
        *,
        touch_ropes: bool = True,
        **settings: Unpack[RopeSettings],
    ) -> Rope:
        """Adds a rope through (n, 3) `points`. Any attribute that can be set is a keyword here.

        One `pinned` point is a ball joint, and two in a row are a clamp. It collides with other ropes,
        unless they share an end, or either lacks `touch_ropes`.
        """
        model = Rods(checked_points(points, is_batch=False), touches_ropes=touch_ropes)
        return Rope._add(self._runtime.solvers["ropes"], model, (), _completed(radius, settings, ()))

    def add_ropes(
        self,
        points: ArrayLike,
        radius: ArrayLike | None = None,
        *,
        touch_ropes: bool = True,
        **settings: Unpack[RopeBatchSettings],
    ) -> RopeBatch:
        """Adds a rope for each row of (ropes, n, 3) `points`. A setting is one for all, or one for each."""
        model = Rods(checked_points(points, is_batch=True), touches_ropes=touch_ropes)
        shape = (len(model.positions),)
        return RopeBatch._add(
            self._runtime.solvers["ropes"], model, shape, _completed(radius, settings, shape)
        )

    def add_hair(
        self,
        points: ArrayLike,
        holder: Any = None,
        *,
        bone: str | int | None = None,
        radius: ArrayLike | None = None,
        strands: int = 0,
        clumping: float = 0.3,
        **settings: Unpack[RopeBatchSettings],
    ) -> RopeBatch:
        """Adds (guides, n, 3) `points` as light ropes with the settings of hair, clamped at their roots.

        The roots are attached to `holder`, if there is one, or to a character's `bone`. Each guide drives so
        many drawn `strands`, whose tips draw together by the share `clumping`.
        """
        model = Rods(checked_points(points, is_batch=True), True, strands, clumping)
        shape = (len(model.positions),)
        values = HAIR | _completed(radius, settings, shape)
        hair = RopeBatch._add(self._runtime.solvers["ropes"], model, shape, values)
        try:
            if holder is not None:
                hair.attach(holder, bone=bone)
        except BaseException:
            hair._remove()
            raise
        return hair


def _completed(radius: object, settings: Any, shape: Shape) -> dict[str, object]:
    """A rope is only laid out along its points, but a rod that is given a stiffness is shaped by them."""
    implied: dict[str, object] = {} if radius is None else {"radius": radius}
    if "bend_modulus" in settings:
        bend = ATTRIBUTES.checked("bend_modulus", settings["bend_modulus"], shape)
        twist = np.maximum(SHEAR_SHARE * bend, ATTRIBUTES["twist_modulus"].default)
        implied |= {"shape_memory": 1.0, "twist_modulus": twist}
    return {**implied, **settings}

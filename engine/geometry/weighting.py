"""A shape with a centre of mass or an inertia that a body has set for itself."""

from dataclasses import replace
from weakref import WeakValueDictionary

import numpy as np

from treadle.base.exact import principal_axes
from treadle.base.hints import Array
from treadle.geometry.shapes import Shape

LEAST_MOMENT = 1e-9  # of the greatest


class Weighted(Shape):
    """Users never see one. `own_inertia` is for each kilogram."""

    __slots__ = ("base", "own_centre", "own_inertia")

    def __init__(self, base: Shape, centre: Array | None, inertia: Array | None) -> None:
        self.base, self.own_centre, self.own_inertia, geometry = base, centre, inertia, base._geometry
        if not base.volume:
            raise ValueError(f"{base!r} has no volume, so it has no centre_of_mass or inertia")
        if centre is not None:
            geometry = replace(
                geometry, centre=centre, middle=geometry.centre, outer=geometry.farthest_from(centre)
            )
        if inertia is not None:
            moments, _ = principal_axes(inertia)
            if not (
                np.abs(inertia - inertia.T).max() <= 1e-6 * moments[2]
                and moments[0] > max(LEAST_MOMENT * moments[2], 1e-15)
                and moments[2] < 1e15
            ):
                raise ValueError(
                    "inertia must be symmetric, with moments that are positive and within 10⁹ of each other"
                )
            geometry = replace(geometry, inertia=inertia)
        self._geometry = geometry


_SHARED: WeakValueDictionary[tuple[object, ...], Weighted] = WeakValueDictionary()


def weighted(base: Shape, centre: Array | None, inertia: Array | None) -> Shape:
    """Bodies that are alike get the same one, and so share its copy on a device."""
    if centre is None and inertia is None:
        return base
    key = id(base), *(None if each is None else each.tobytes() for each in (centre, inertia))
    return _SHARED.get(key) or _SHARED.setdefault(key, Weighted(base, centre, inertia))


def unweighted(shape: Shape) -> tuple[Shape, Array | None, Array | None]:
    """What `weighted` was given."""
    return (
        (shape.base, shape.own_centre, shape.own_inertia)
        if isinstance(shape, Weighted)
        else (shape, None, None)
    )

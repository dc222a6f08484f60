"""A body's shape as it is now, with any centre of mass or inertia of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from treadle.base.hints import Array
from treadle.base.limits import MAX_BODY_SIZE
from treadle.core.attribute import Shape as Leading
from treadle.device.inputs import as_floats
from treadle.geometry.shapes import checked_shape
from treadle.geometry.weighting import unweighted, weighted


def checked_shapes(shape: Any, count: int, is_batch: bool) -> Array:
    """One for each body."""
    if is_batch and isinstance(shape, Sequence | np.ndarray) and not isinstance(shape, str):
        if len(shape) != count:
            raise ValueError(f"shape must be one shape or {count:,}, not {len(shape):,}")
        return np.fromiter(map(checked_shape, shape), object, count)
    return np.full(count, checked_shape(shape), object)


def reshaped(shapes: Array, masses: Array, leading: Leading, given: Mapping[str, Any]) -> Array:
    """With the "shape", "centre_of_mass" or "inertia" that is given. They keep the others."""
    parts: list[Any] = list(zip(*map(unweighted, shapes), strict=True))
    if "shape" in given:
        parts[0] = checked_shapes(given["shape"], len(shapes), bool(leading))
    if "centre_of_mass" in given:
        parts[1] = _centres(given["centre_of_mass"], leading)
    if "inertia" in given:
        parts[2] = _inertias(given["inertia"], leading, masses)
    return np.fromiter(map(weighted, *parts), object, len(shapes))


def _centres(value: object, leading: Leading) -> Any:
    count = leading[0] if leading else 1
    if value is None:
        return [None] * count
    centres = as_floats("centre_of_mass", value, -MAX_BODY_SIZE, MAX_BODY_SIZE)
    if centres.shape not in ((3,), (*leading, 3)):
        raise ValueError(
            f"centre_of_mass must be 3 numbers{' or that for each body' * bool(leading)}, "
            f"not of shape {centres.shape}"
        )
    return np.broadcast_to(centres, (count, 3))


def _inertias(value: object, leading: Leading, masses: Array) -> Any:
    """For each kilogram. In a batch of three, (3, 3) is one matrix."""
    if value is None:
        return [None] * len(masses)
    inertias = as_floats("inertia", value, -1e30, 1e30)
    if inertias.shape not in ((3, 3), (*leading, 3, 3)):
        if inertias.shape not in ((3,), (*leading, 3)):
            raise ValueError(
                f"inertia must be 3 moments or a 3 by 3 matrix{', or that for each body' * bool(leading)}, "
                f"not of shape {inertias.shape}"
            )
        inertias = inertias[..., None] * np.eye(3)
    return inertias / np.where(masses > 0, masses, 1)[:, None, None]

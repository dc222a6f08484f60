"""Checks which bones move each vertex, and by how much."""

import numpy as np
from numpy.typing import NDArray

from treadle.base.checks import check_range
from treadle.base.hints import Floats
from treadle.base.limits import MAX_COLLIDERS_PER_CLOTH
from treadle.cloth.layout import INFLUENCES
from treadle.device.inputs import as_array, as_floats


def checked_bones(name: str, value: object) -> NDArray[np.int32]:
    array = as_array(name, value, "iu", "whole numbers")
    check_range(name, array, 0, MAX_COLLIDERS_PER_CLOTH - 1)
    return array.astype(np.int32)


def checked_influences(bone_indices: object, given: object) -> tuple[NDArray[np.int32], Floats]:
    """Four for each vertex, the heaviest first, with weights that sum to 1."""
    bones, weights = checked_bones("bone_indices", bone_indices), as_floats("weights", given, 0, 1e6)
    is_table = bones.ndim == 2 and bones.size and bones.shape[1] <= INFLUENCES
    if not is_table or weights.shape != bones.shape:
        raise ValueError(
            f"bone_indices and weights must have one shape (n, 1 to 4), not {bones.shape}, {weights.shape}"
        )
    totals = weights.sum(axis=1, keepdims=True)
    if not totals.all():
        raise ValueError(f"weights of vertex {totals.argmin()} are all zero")
    order, padding = np.argsort(-weights, axis=1, kind="stable"), [(0, 0), (0, INFLUENCES - bones.shape[1])]
    bones = np.take_along_axis(bones * (weights > 0), order, 1)
    weights = np.take_along_axis(weights / totals, order, 1)
    return np.pad(bones, padding), np.pad(weights, padding).astype(np.float32)

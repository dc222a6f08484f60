"""Checks the arrays that users give for a track, and turns them into its rows and back."""

from collections.abc import Sequence
from math import inf

import numpy as np

from treadle.base.checks import check_range, is_within
from treadle.base.exact import lengths_of
from treadle.base.hints import Doubles, Floats
from treadle.base.limits import MAX_ACCELERATION, MAX_COLLIDERS_PER_CLOTH, MAX_LENGTH, MAX_VIRTUAL_PARTICLES
from treadle.cloth.attributes import CLOTH
from treadle.device.inputs import as_array, as_floats

# The shape of one item of each list.
ITEMS = {name: each.default.shape[1:] for name, each in CLOTH.items() if isinstance(each.default, np.ndarray)}
BY_VERTEX = ("motion_constraints", "separation_constraints", "accelerations")
BY_PARTICLE = (*BY_VERTEX, "self_collision_subset", "attachments")  # on the device
_WITH_RADII = ("spheres", "capsules", "motion_constraints", "separation_constraints")


def checked_items(name: str, value: object, leading: tuple[int, ...], lengths: Sequence[int] = ()) -> Floats:
    """Of shape (k, ...), or that after a batch's `leading` axis. With `lengths`, k is one of them or 0."""
    item = ITEMS[name]
    array = as_array(name, () if value is None else value, "iuf", "an array of numbers")
    if array.shape == (0,):
        array = array.reshape(0, *item)
    axis = array.ndim - len(item) - 1
    fits = axis >= 0 and array.shape[axis + 1 :] == item and array.shape[:axis] in ((), leading)
    if not fits or (lengths and array.shape[axis] not in (0, *lengths)):
        shape = ", ".join(map(str, (lengths[0] if lengths else "k", *item)))
        per_cloth = f" or ({leading[0]}, {shape})" if leading else ""
        raise ValueError(f"{name} must have shape ({shape}){per_cloth}, not {array.shape}")
    most = MAX_VIRTUAL_PARTICLES if name == "virtual_particles" else MAX_COLLIDERS_PER_CLOTH
    if not lengths and array.shape[axis] > most:
        raise ValueError(f"a cloth may have at most {most:,} {name}, not {array.shape[axis]:,}")

    limit = MAX_ACCELERATION if name == "accelerations" else MAX_LENGTH
    check_range(name, array, -limit, limit)
    if name == "planes":
        array = _unit_planes(name, array.astype(np.float64))
    elif name in _WITH_RADII and not is_within(array[..., 3], 0, inf):
        raise ValueError(f"{name} has the negative radius {array[..., 3].min():g}")
    elif name == "bones" and not is_within((array[0] if axis else array)[:, 3, :3], -1e-3, 1e-3):
        # Only the first cloth's are looked at: one shows it.
        raise ValueError(
            "bones must act on column vectors, with the translation in the last column: transpose them"
        )
    elif name == "virtual_particles":
        totals = array.sum(axis=-1, keepdims=True)
        if (array < 0).any() or not np.allclose(totals, 1, atol=0.02):
            raise ValueError(f"{name} must be rows of three weights that are not negative and sum to 1")
        array = array / totals
    return array.astype(np.float32, copy=False)


def _unit_planes(name: str, planes: Doubles) -> Doubles:
    lengths: Doubles = lengths_of(planes[..., :3])[..., None]
    if (lengths * MAX_LENGTH <= np.abs(planes[..., 3:])).any():
        raise ValueError(f"{name} has a normal of zero length")
    return planes / lengths


def to_rows(name: str, items: Floats) -> Floats:
    item = ITEMS[name]
    if item[-1] == 3:
        padded = np.zeros((*items.shape[:-1], 4), np.float32)
        padded[..., :3], items = items, padded
    if len(item) == 1:
        return items
    return items.reshape(-1, 4) if items.ndim == 3 else items.reshape(len(items), items.shape[1] * item[0], 4)


def from_rows(name: str, rows: Floats) -> Floats:
    *outer, width = ITEMS[name]
    return rows[..., :width].reshape(len(rows), rows.shape[1] // (outer[0] if outer else 1), *outer, width)


def convex_rows(value: object, leading: tuple[int, ...]) -> Floats:
    """Each convex is a row that holds its number of planes, and then those."""
    if leading and isinstance(value, np.ndarray) and value.ndim == 4 and value.shape[:1] == leading:
        return _convex_rows(list(value.swapaxes(0, 1)), leading)
    if leading and isinstance(value, list) and len(value) == leading[0] and all(map(_is_as_read, value)):
        each = [_convex_rows(convexes, ()) for convexes in value]
        if len({rows.shape for rows in each}) > 1:
            raise ValueError("the batch's cloths differ in their number of planes: set batch[i].convexes")
        return np.stack(each)
    if value is not None and not isinstance(value, Sequence | np.ndarray):
        raise TypeError(f"convexes must be lists of planes, not {type(value).__name__}")
    return _convex_rows([] if value is None else list(value), ())


def _is_as_read(convexes: object) -> bool:
    """Whether this is one cloth's entry in the list that reading a batch's convexes gives."""
    return isinstance(convexes, tuple) and all(np.ndim(planes) == 2 for planes in convexes)


def _convex_rows(convexes: Sequence[object], leading: tuple[int, ...]) -> Floats:
    parts = [np.zeros((*leading, 0, 4))]
    for index, convex in enumerate(convexes):
        planes = as_floats(f"convexes[{index}]", convex, -MAX_LENGTH, MAX_LENGTH)
        if planes.ndim != 2 + len(leading) or planes.shape[-1] != 4 or not planes.size:
            raise ValueError(f"convexes[{index}] must be planes of shape (k, 4), not {planes.shape}")
        head = np.broadcast_to([0, 0, 0, planes.shape[-2]], (*leading, 1, 4))
        parts += [head, _unit_planes("convexes", planes)]
    rows = np.concatenate(parts, axis=-2, dtype=np.float32)
    if rows.shape[-2] > MAX_COLLIDERS_PER_CLOTH:
        raise ValueError(f"a cloth's convexes may have at most {MAX_COLLIDERS_PER_CLOTH:,} planes")
    return rows


def convexes_of(rows: Floats) -> tuple[Floats, ...]:
    counts_at = np.flatnonzero(~rows[:, :3].any(axis=1))
    return tuple(part[1:] for part in np.split(rows, counts_at)[1:])

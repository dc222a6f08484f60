"""Checks the points of ropes, and works out their rest shapes."""

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Doubles
from treadle.base.limits import MAX_LENGTH, MIN_MESH_SIZE
from treadle.base.rotations import compose, cross, inverse, rotate
from treadle.device.inputs import as_array, as_floats

MAX_ROPE_POINTS = 2**14
MAX_GROUP_POINTS = 2**24
SHORTEST_SEGMENT = 1e-6  # of its coordinates, which have 7 digits
ALONG = np.array([0.0, 0.0, 1.0])  # a segment, in its frame
FOLDED = 1e-6  # one plus the cosine of a turn


def checked_points(points: object, is_batch: bool) -> Doubles:
    """(ropes, n, 3)."""
    shape = as_array("points", points, "iuf", "numeric").shape
    if len(shape) != 2 + is_batch or shape[-1] != 3:
        wanted = "(ropes, n, 3)" if is_batch else "(n, 3)"
        raise ValueError(f"points must have the shape {wanted}, not {shape}")
    if not 2 <= shape[-2] <= MAX_ROPE_POINTS:
        raise ValueError(f"a rope needs 2 to {MAX_ROPE_POINTS:,} points, not {shape[-2]:,}")
    if is_batch and not 0 < shape[0] * shape[1] <= MAX_GROUP_POINTS:
        raise ValueError(f"a batch needs at least one rope, and at most {MAX_GROUP_POINTS:,} points in all")
    array = as_floats("points", points, -MAX_LENGTH, MAX_LENGTH).reshape(-1, *shape[-2:])
    least = np.maximum(SHORTEST_SEGMENT * np.abs(array[:, 1:]).max(axis=-1), MIN_MESH_SIZE)
    if len(repeated := np.argwhere(lengths_of(np.diff(array, axis=1)) <= least)):
        rope, point = repeated[0].tolist()
        which = f" of rope {rope}" if is_batch else ""
        raise ValueError(
            f"points {point} and {point + 1}{which} are at the same place; leave one of them out"
        )
    return array


def rest_lengths(points: Array) -> Doubles:
    """(ropes, n), of which the last is zero."""
    return np.pad(lengths_of(np.diff(points, axis=1)), ((0, 0), (0, 1)))


def rest_rotations(points: Array) -> Doubles:
    """(ropes, n, 4): frames with z along each segment, and no twist between them. The last is repeated."""
    tangents = units_of(np.diff(points, axis=1))
    first = np.broadcast_to(ALONG, (len(points), 1, 3))
    frames = _swings(np.concatenate([first, tangents[:, :-1]], axis=1), tangents)
    reach = 1
    while reach < frames.shape[1]:  # a running product
        frames[:, reach:] = compose(frames[:, reach:], frames[:, :-reach])
        reach *= 2
    return units_of(np.concatenate([frames, frames[:, -1:]], axis=1))


def placed_rotations(points: Array, rest: Array) -> Doubles:
    """(ropes, n - 1, 4): frames along new `points`. The first turns least from that of `rest`."""
    frames, first = rest_rotations(points)[:, :-1], rest[:, :1].astype(float)
    first = compose(_swings(rotate(first, ALONG), rotate(frames[:, :1], ALONG)), first)
    return compose(frames, compose(inverse(frames[:, :1]), first))


def _swings(starts: Array, ends: Array) -> Doubles:
    """The least turns between unit vectors."""
    nearness, axes = 1 + dots_of(starts, ends), cross(starts, ends)
    folded = nearness < FOLDED
    axes[folded] = cross(starts[folded], np.eye(3)[np.abs(starts[folded]).argmin(axis=-1)])
    return units_of(np.concatenate([axes, np.where(folded, 0, nearness)[..., None]], axis=-1))

"""Where the wheels of vehicles are. All of `records` have the same number of them."""

import numpy as np

from treadle.base.hints import Array
from treadle.base.rotations import compose, rotate


def wheel_positions(records: Array, status: Array, positions: Array, rotations: Array) -> Array:
    count = records["wheel_count"][0]
    lifts = status["wheels"]["compression"][:, :count, None] * np.array([0, 1, 0], np.float32)
    hubs = records["wheels"]["position"][:, :count] + lifts
    return np.asarray(positions[:, None] + rotate(rotations[:, None], hubs))


def wheel_rotations(records: Array, status: Array, rotations: Array) -> Array:
    count = records["wheel_count"][0]
    steering = _steering_angles(records["steering"] * records["max_steering"], records["wheels"][:, :count])
    rolling = _turns(status["wheels"]["angle"][:, :count], 0)
    return compose(rotations[:, None], compose(_turns(steering, 1), rolling))


def are_grounded(wheels: Array) -> Array:
    """Of the wheels' status."""
    return np.asarray((wheels["ground_slot"] > 0) & (wheels["compression"] > 0))


def _steering_angles(angles: Array, wheels: Array) -> Array:
    """As `axle_of` in the kernels: the inner wheel turns further."""
    places, fixed = wheels["position"], wheels["steers"] == 0
    arms = ((places[:, :, None] - places[:, None]) * fixed[:, None, :, None]).sum(axis=2)
    inward = arms[..., 0] / np.where(np.abs(arms[..., 2]) > wheels["radius"], arms[..., 2], np.inf)
    sines, cosines = np.sin(angles)[:, None], np.cos(angles)[:, None]
    return np.where(fixed, 0, np.arctan2(sines, cosines - sines * inward))


def _turns(angles: Array, axis: int) -> Array:
    turns = np.zeros((*angles.shape, 4), np.float32)
    turns[..., axis], turns[..., 3] = np.sin(angles / 2), np.cos(angles / 2)
    return turns

"""Tracks in a file, checked for all that would send a kernel outside its memory."""

from typing import Any

import numpy as np

from treadle.base.hints import Floats
from treadle.base.limits import MAX_VIRTUAL_PARTICLES
from treadle.cloth.constants import COLLIDER_KINDS, GUIDE_TRACKS
from treadle.cloth.layout import ROWS_PER_BONE, ROWS_PER_FIELD
from treadle.cloth.rows import BY_PARTICLE
from treadle.cloth.state import GroupState, Objects, TrackState
from treadle.files.archive import Tree, saved_array

ROWS_PER_ITEM = {"capsules": 2, "triangles": 3, "bones": ROWS_PER_BONE, "fields": ROWS_PER_FIELD}


def track_tree(track: TrackState) -> Tree:
    tree = {name: getattr(track, name) for name in ("counts", "renewed", "targets", "starts")}
    return tree if track.order is None else tree | {"order": track.order.astype(np.int32)}


def read_tracks(tree: Tree, fields: Objects) -> dict[str, TrackState]:
    """`fields` has each cloth's distance fields."""
    tracks = {name: _read_track(name, track, len(fields)) for name, track in tree.items()}
    rows = tracks["fields"].counts if "fields" in tracks else 0
    if np.any(rows != np.array([ROWS_PER_FIELD * len(held) for held in fields])):
        raise ValueError("fields do not match their poses")
    return tracks


def _read_track(name: str, tree: Tree, cloths: int) -> TrackState:
    if name not in (*COLLIDER_KINDS, *GUIDE_TRACKS):
        raise ValueError(f"there is no such list as {name!r}")
    targets = saved_array(tree, "targets", np.float32, (cloths, None, 4))
    capacity, step = targets.shape[1], ROWS_PER_ITEM.get(name, 1)
    counts = saved_array(tree, "counts", np.int32, (cloths,), (0, capacity))
    if capacity % step or (counts % step).any():
        raise ValueError(f"{name} has part of an item")
    if name == "convexes":
        for rows, count in zip(targets, counts, strict=True):
            _check_convexes(rows[:count])
    order = None
    if name == "triangles":
        most = capacity // 3
        order = saved_array(tree, "order", np.int32, (cloths, most), (0, most - 1)).astype(np.intp)
    renewed = saved_array(tree, "renewed", bool, (cloths,))
    starts = saved_array(tree, "starts", np.float32, targets.shape)
    return TrackState(counts, renewed, targets, starts, order)


def _check_convexes(rows: Floats) -> None:
    heads = np.flatnonzero(~rows[:, :3].any(axis=1))
    ends = np.concatenate([[0], heads + 1 + rows[heads, 3]])
    if not np.array_equal(ends, [*heads, len(rows)]):
        raise ValueError("convexes do not match their planes")


def check_lengths(group: GroupState, particles: int, spare: int) -> None:
    """Each of these lists is empty, or has all the rows that kernels look up in it."""
    needed: dict[str, Any] = {
        **dict.fromkeys(BY_PARTICLE, particles),
        "bones": [0 if skin is None else skin._bone_count * ROWS_PER_BONE for skin in group.skins],
        "pin_targets": [pinning.target_rows.max() + 1 for pinning in group.pinnings],
    }
    for name, track in group.tracks.items():
        too_many = name == "virtual_particles" and track.counts.max() > MAX_VIRTUAL_PARTICLES
        too_many |= name in BY_PARTICLE and 0 < track.targets.shape[1] < particles + spare
        if too_many or ((track.counts > 0) & (track.counts < needed.get(name, 0))).any():
            raise ValueError(f"{name} has the wrong number of rows")

"""The colliders of a group of cloths, or of the world."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Floats
from treadle.cloth.constants import COLLIDER_KINDS
from treadle.cloth.layout import ROWS_PER_FIELD
from treadle.cloth.rows import checked_items, convex_rows, convexes_of, from_rows, to_rows
from treadle.cloth.state import Objects, TrackState
from treadle.cloth.storage import Volume, map_distinct, objects, volume_of
from treadle.cloth.tracks import make_track
from treadle.core.assets import Assets
from treadle.core.attribute import Shape, unit_quaternions
from treadle.geometry.fields import DistanceField

UNMOVED = np.array([0, 0, 0, 0, 0, 0, 1], np.float32)

# One that has been checked, and not yet made: the name of what has to be staged, for which cloths it is a
# change (one flag, or one for each), and the call that makes it.
Edit = tuple[str, Any, Callable[[], object]]


class Colliders:
    def __init__(self, assets: Assets, cloth_count: int, other_tracks: Sequence[str] = ()) -> None:
        """`other_tracks` are captured and restored with the colliders'."""
        self._assets = assets
        self.tracks = {kind: make_track(kind, cloth_count) for kind in (*COLLIDER_KINDS, *other_tracks)}
        self.volumes = objects((), cloth_count)  # each cloth's fields, on the device

    def prepare(self, name: str, value: object, cloths: slice, shape: Shape, compares: bool) -> Edit:
        kind, volumes = "fields" if name == "field_poses" else name, None
        if name == "fields":
            volumes = self._checked_fields(value)
            kept = all(len(held) == len(volumes) for held in self.volumes[cloths])
            poses = self.get("field_poses", cloths) if kept else np.tile(UNMOVED, (len(volumes), 1))
            rows = _field_rows(volumes, poses)
        elif name == "field_poses":
            rows = self._posed_fields(value, cloths, shape)
        elif name == "convexes":
            rows = convex_rows(value, shape)
        else:
            rows = to_rows(name, checked_items(name, value, shape))

        def write() -> None:
            self.tracks[kind].set(cloths, rows)
            if volumes is not None:
                self.volumes[cloths] = objects(volumes, 1)

        return kind, compares and self.tracks[kind].differs(cloths, rows), write

    def get(self, name: str, cloths: slice) -> Any:
        """With a leading axis, or as a list where the cloths' values are not arrays."""
        if name == "fields":
            return [tuple(volume.field for volume in held) for held in self.volumes[cloths]]
        if name == "convexes":
            each = (slice(index, index + 1) for index in range(cloths.start, cloths.stop))
            return [convexes_of(read_only(self.tracks[name].get(cloth)[0])) for cloth in each]
        if name == "field_poses":
            rows = self.tracks["fields"].get(cloths)
            return np.concatenate([rows[:, ::ROWS_PER_FIELD, :3], rows[:, 1::ROWS_PER_FIELD]], axis=-1)
        return from_rows(name, self.tracks[name].get(cloths))

    def state(self, readable: bool, arrivals: Mapping[str, Floats]) -> tuple[dict[str, TrackState], Objects]:
        """The tracks that have rows, and each cloth's fields."""
        device = self._assets.device if readable else None
        tracks = {
            kind: track.state(device, arrivals.get(kind))
            for kind, track in self.tracks.items()
            if track.capacity
        }
        fields = objects((), len(self.volumes))
        if "fields" in tracks:
            tracks["fields"] = _pointing_at(tracks["fields"], fields)
            fields = map_distinct(lambda held: tuple(volume.field for volume in held), self.volumes)
        return tracks, fields

    def restore(self, tracks: Mapping[str, TrackState], fields: Objects) -> list[str]:
        """Returns the kinds that have to be staged."""
        self.volumes = objects((), len(fields))
        if "fields" in tracks:
            self.volumes = map_distinct(self._checked_fields, fields)
            tracks = {**tracks, "fields": _pointing_at(tracks["fields"], self.volumes)}
        return [kind for kind, track in self.tracks.items() if track.restore(tracks.get(kind))]

    def _checked_fields(self, value: object) -> tuple[Volume, ...]:
        fields = () if value is None else value
        if not isinstance(fields, Sequence) or not all(isinstance(field, DistanceField) for field in fields):
            raise TypeError(f"fields must be a list of DistanceField, not {value!r}")
        return tuple(volume_of(self._assets, field) for field in fields)

    def _posed_fields(self, value: object, cloths: slice, shape: Shape) -> Floats:
        rows = self.tracks["fields"].get(cloths)
        count = rows.shape[1] // ROWS_PER_FIELD
        poses = checked_items("field_poses", value, shape, [count])
        if poses.shape[-2] != count:
            raise ValueError(f"field_poses must have a row for each of the {count} fields")
        rows[:, ::ROWS_PER_FIELD, :3] = poses[..., :3]
        rows[:, 1::ROWS_PER_FIELD] = unit_quaternions("field_poses", poses[..., 3:].astype(np.float64))
        return rows


def _pointing_at(track: TrackState, volumes: Objects) -> TrackState:
    """The same poses, with the addresses of these volumes, or of none."""
    poses = np.arange(track.targets.shape[1]) % ROWS_PER_FIELD < 2
    grids = np.zeros_like(track.targets)
    for cloth in np.flatnonzero(volumes.astype(bool)):
        rows = _field_rows(volumes[cloth], np.tile(UNMOVED, (len(volumes[cloth]), 1)))
        grids[cloth, : len(rows)] = rows
    targets, starts = (np.where(poses[:, None], rows, grids) for rows in (track.targets, track.starts))
    return replace(track, targets=targets, starts=starts)


def _field_rows(volumes: Sequence[Volume], poses: Floats) -> Floats:
    rows = np.zeros((*poses.shape[:-1], ROWS_PER_FIELD, 4), np.float32)
    rows[..., 0, :3], rows[..., 1, :] = poses[..., :3], poses[..., 3:]
    for index, volume in enumerate(volumes):
        rows[..., index, 2:, :] = np.frombuffer(volume.record.tobytes(), np.float32).reshape(-1, 4)
    return rows.reshape(*poses.shape[:-2], len(volumes) * ROWS_PER_FIELD, 4)

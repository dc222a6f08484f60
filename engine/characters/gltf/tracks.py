"""Packs a file's animations for the posing kernel."""

from collections.abc import Mapping

import numpy as np

from treadle.base.hints import Array
from treadle.characters.clips import Clips, bone_records
from treadle.characters.gltf.bones import Bones
from treadle.characters.layout import CLIP_TRACK, Interpolation
from treadle.files.gltf.animations import Animation, Channel
from treadle.files.gltf.nodes import PATHS
from treadle.files.gltf.transforms import unit_rotations

_KINDS = {
    "STEP": Interpolation.STEP,
    "LINEAR": Interpolation.LINEAR,
    "CUBICSPLINE": Interpolation.CUBIC_SPLINE,
}


class _Pool:
    """Arrays end to end, each stored once."""

    def __init__(self) -> None:
        self._starts: dict[bytes, int] = {}
        self._length = 0

    def start_of(self, array: Array) -> int:
        start = self._starts.setdefault(array.astype(np.float32).tobytes(), self._length)
        self._length = max(self._length, start + len(array))
        return start

    def joined(self) -> Array:
        return np.frombuffer(b"".join(self._starts), np.float32)


def packed_clips(bones: Bones, animations: Mapping[str, Animation]) -> Clips:
    """What a clip does not animate keeps its default, as a track of one key."""
    times, values = _Pool(), _Pool()

    def track(channel: Channel, path: str) -> tuple[int, int, int, int]:
        keys, rows, kind = channel.times, np.zeros((len(channel.values), 4)), _KINDS[channel.interpolation]
        rows[:, : channel.values.shape[1]] = channel.values
        is_spline = kind == Interpolation.CUBIC_SPLINE
        if path == "rotation":
            at_keys = rows[1::3] if is_spline else rows
            at_keys[:] = unit_rotations(at_keys)
        if len(keys) == 1 or (not is_spline and (rows == rows[0]).all()):
            keys, rows, kind = np.zeros(1), rows[[int(is_spline)]], Interpolation.STEP
        return times.start_of(keys), values.start_of(rows), len(keys), kind

    tracks = np.zeros((len(animations), len(bones.items), len(PATHS)), CLIP_TRACK)
    for number, bone in enumerate(bones.items):
        for column, (path, default) in enumerate(zip(PATHS, bone.default, strict=True)):
            tracks[:, number, column] = track(Channel(np.zeros(1), default[None], "STEP"), path)
            for clip, animation in enumerate(animations.values()):
                if bone.is_node and (channel := animation.channels.get((bone.node, path))):
                    tracks[clip, number, column] = track(channel, path)
    parents, offsets = (
        np.array([bone.parent for bone in bones.items]),
        np.array([bone.offset for bone in bones.items]),
    )
    seconds = {name: animation.seconds for name, animation in animations.items()}
    records = bone_records(parents, offsets, bones.inverse_binds())
    return Clips(seconds, records, tracks, times.joined(), values.joined().reshape(-1, 4))

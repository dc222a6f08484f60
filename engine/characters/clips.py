"""A rig's bones and clips, as the posing kernel reads them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treadle.base.checks import read_only
from treadle.base.hints import Array
from treadle.characters.layout import RIG_BONE, RIG_RECORD


class Clips:
    """`bones` are `RIG_BONE`s, and `tracks` (clips, bones, 3) index `times` (k,) and `values` (v, 4)."""

    def __init__(
        self, seconds: Mapping[str, float], bones: Array, tracks: Array, times: Array, values: Array
    ) -> None:
        self.seconds = dict(seconds)
        self.numbers = {name: number for number, name in enumerate(seconds)}
        self.lengths = np.array(list(seconds.values()), np.float64)
        # Copies are aligned, which an array from a pickle or a file need not be.
        self.bones, self.tracks, self.times, self.values = (
            read_only(array.copy()) for array in (bones, tracks, times, values)
        )
        self.on_host = np.zeros((), RIG_RECORD)
        for name, part in self.parts().items():
            self.on_host[name] = part.ctypes.data if isinstance(part, np.ndarray) else part

    def parts(self) -> dict[str, Any]:
        """For an `Asset` of `RIG_RECORD`."""
        return {
            "bones": self.bones,
            "tracks": self.tracks,
            "times": self.times,
            "values": self.values,
            "bone_count": len(self.bones),
            "depth": int(self.bones["depth"].max()),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Clips, (self.seconds, self.bones, self.tracks, self.times, self.values)


def bone_records(parents: Array, offsets: Array, inverse_binds: Array) -> Array:
    """Parents come first. The matrices are (b, 3 or 4, 4)."""
    bones = np.zeros(len(parents), RIG_BONE)
    depths: list[int] = []
    for parent in parents.tolist():
        depths.append(0 if parent < 0 else depths[parent] + 1)
    bones["parent"], bones["depth"] = parents, depths
    bones["offset"]["rows"], bones["inverse_bind"]["rows"] = offsets[:, :3], inverse_binds[:, :3]
    bones["has_offset"] = (bones["offset"]["rows"] != np.eye(3, 4)).any(axis=(1, 2))
    return bones

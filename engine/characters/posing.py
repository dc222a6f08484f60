"""Checks what a caller asks of a rig's clips, and poses it on the host."""

from collections.abc import Sequence
from ctypes import c_char_p
from typing import Any, Protocol, TypeAlias

import numpy as np

from treadle.base.checks import as_flag
from treadle.base.hints import Array, Floats, HostArray, Numbers, Records
from treadle.characters.clips import Clips
from treadle.characters.layout import POSE_LAYER, POSE_REQUEST
from treadle.device.cpu.library import function
from treadle.device.inputs import as_array, as_floats

ClipChoice: TypeAlias = str | int | Sequence[str | int] | HostArray
Layer: TypeAlias = tuple[ClipChoice, Numbers, Numbers]

MAX_SECONDS = 1e12
MAX_WEIGHT = 1e9
MOST_WITH_GIL = 20_000  # bones of all layers, which take about a millisecond


class Animated(Protocol):
    @property
    def _clips(self) -> Clips: ...


def rig_parts(rig: Animated) -> dict[str, Any]:
    """For an `Asset` of `RIG_RECORD`, whose record is a `POSE_REQUEST`'s `rig`."""
    return rig._clips.parts()


def checked_layers(rig: Animated, layers: Sequence[Layer], loop: bool) -> tuple[Records, tuple[int, ...]]:
    """`POSE_LAYER`s (n, layers), and the shape that was asked for: (n,), or () for one character."""
    clips, loop = rig._clips, as_flag("loop", loop)
    is_list = isinstance(layers, Sequence) and len(layers) > 0
    if not is_list or not all(isinstance(layer, tuple | list) and len(layer) == 3 for layer in layers):
        raise TypeError("layers must be a list of one or more (clip, seconds, weight)")
    checked = [
        (
            _clip_numbers(clips, clip),
            as_floats("seconds", seconds, -MAX_SECONDS, MAX_SECONDS),
            as_floats("weight", weight, 0, MAX_WEIGHT),
        )
        for clip, seconds, weight in layers
    ]
    shapes = {part.shape for layer in checked for part in layer} - {()}
    shape = max(shapes, default=())
    if len(shapes) > 1 or len(shape) > 1:
        found = " and ".join(map(str, sorted(shapes)))
        raise ValueError(
            f"clips, seconds and weights must each be one value or one for each character, not {found}"
        )
    total = np.asarray(sum(weight for _, _, weight in checked))
    if not total.all():
        raise ValueError(f"the weights{f' of character {total.argmin()}' * total.ndim} are all zero")

    records = np.empty((shape[0] if shape else 1, len(checked)), POSE_LAYER)
    for column, (numbers, seconds, weight) in zip(records.T, checked, strict=True):
        column["clip"], column["weight"] = numbers, weight / total
        # In float64, so that a game's clock may run for years.
        column["seconds"] = seconds % np.maximum(clips.lengths[numbers], 1e-30) if loop else seconds
    return records, shape


def posed_on_host(rig: Animated, layers: Sequence[Layer], loop: bool) -> Floats:
    records, shape = checked_layers(rig, layers, loop)
    bones = records_on_host(rig, records)
    return bones if shape else bones[0]


def records_on_host(rig: Animated, records: Records) -> Floats:
    count = len(rig._clips.bones)
    result = np.empty((len(records), count, 4, 4), np.float32)
    request = np.array(
        (rig._clips.on_host, records.ctypes.data, result.ctypes.data, *records.shape), POSE_REQUEST
    )
    function("pose_bones", None, c_char_p, blocks=records.size * count > MOST_WITH_GIL)(request.tobytes())
    return result


def _clip_numbers(clips: Clips, clip: Any) -> Array:
    if not clips.numbers:
        raise ValueError("the rig's file has no clips: set a character's bones yourself, or leave it at rest")
    if isinstance(clip, str):
        return np.array(_number_of(clips, clip))
    if isinstance(clip, np.ndarray) and clip.dtype.kind in "UOT":
        return _clip_numbers(clips, clip.tolist())
    if isinstance(clip, list | tuple):
        clip = [_number_of(clips, each) if isinstance(each, str) else each for each in clip]
    numbers = as_array("clip", clip, "iu", "a name or a whole number, or one for each character")
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < len(clips.lengths):
        wrong = numbers.min() if numbers.min() < 0 else numbers.max()
        raise ValueError(f"the rig has no clip {wrong}: it has {len(clips.lengths)}, counted from 0")
    return numbers.astype(np.int32)


def _number_of(clips: Clips, name: str) -> int:
    if (number := clips.numbers.get(name)) is None:
        raise ValueError(f"the rig has no clip {name!r}; it has {', '.join(clips.numbers)}")
    return number

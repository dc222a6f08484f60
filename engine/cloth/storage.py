"""Where cloth's shared data and finished frames sit in a device's memory."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.layout import CLOTH_RECORD, CLOTH_STATUS
from treadle.core.assets import Asset, Assets
from treadle.core.outputs import OutputLayout
from treadle.device.interface import Device
from treadle.geometry.fields import DistanceField, WindField
from treadle.geometry.layout import GRID


def objects(value: object, count: int) -> NDArray[np.object_]:
    array = np.empty(count, object)
    array.fill(value)
    return array


def map_distinct(convert: Callable[[Any], object], items: NDArray[Any]) -> NDArray[np.object_]:
    converted = {item: convert(item) for item in dict.fromkeys(items)}
    return np.fromiter((converted[item] for item in items), object, len(items))


def output_layout(cloths: int, vertices: int) -> OutputLayout:
    """In the order of a ClothOutput."""
    vectors = np.dtype((np.float32, (vertices, 3))), cloths
    return OutputLayout({"positions": vectors, "velocities": vectors, "status": (CLOTH_STATUS, cloths)})


def record_part(
    assets: Assets, name: str, parts: Callable[[], Mapping[str, Any]], *sources: object, variant: int = 0
) -> Asset:
    """The part of a cloth's record that has this name, made from `sources`."""
    return assets.once((name, variant), lambda device: Asset(device, CLOTH_RECORD[name], parts()), *sources)


class Volume:
    """A field's samples on the device."""

    def __init__(self, device: Device, field: DistanceField | WindField) -> None:
        self.field = field
        values = field.values
        samples = values if values.ndim == 3 else np.pad(values, [(0, 0)] * 3 + [(0, 1)])
        self._samples = device.create_volume(samples)
        per_metre = (np.array(values.shape[:3]) - 1) / (field.high - field.low)
        self.record = np.zeros((), GRID)
        self.record[()] = (self._samples.handle, values.shape[:3], field.low, per_metre)


def volume_of(assets: Assets, field: DistanceField | WindField) -> Volume:
    return assets.once(Volume, lambda device: Volume(device, field), field)

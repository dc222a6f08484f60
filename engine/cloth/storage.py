"""Where cloth's shared data and finished frames sit in a device's memory."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treadle.cloth.layout import CLOTH_RECORD, CLOTH_STATUS
from treadle.cloth.tearing.layout import ADDED_VERTEX, TEAR_STATUS
from treadle.core.assets import Asset, Assets
from treadle.core.outputs import OutputLayout
from treadle.device.interface import Device
from treadle.geometry.fields import DistanceField, WindField
from treadle.geometry.layout import GRID

# The outputs that a Topology's fields point at.
TOPOLOGY_ARRAYS = {"status": "tear_status", "vertices": "triangles", "added": "added", "torn": "torn"}


def objects(value: object, count: int) -> NDArray[np.object_]:
    array = np.empty(count, object)
    array.fill(value)
    return array


def map_distinct(convert: Callable[[Any], object], items: NDArray[Any]) -> NDArray[np.object_]:
    converted = {item: convert(item) for item in dict.fromkeys(items)}
    return np.fromiter((converted[item] for item in items), object, len(items))


def output_layout(cloths: int, vertices: int, spare: int = 0, triangles: int = 0) -> OutputLayout:
    """In the order of a ClothOutput. With `spare` vertices, a Topology follows."""
    vectors = np.dtype((np.float32, (vertices + spare, 3)))
    kinds = {"positions": vectors, "velocities": vectors, "status": CLOTH_STATUS}
    if spare:
        kinds |= {"tear_status": TEAR_STATUS, "triangles": np.dtype((np.int32, (triangles, 3)))}
        kinds |= {"added": np.dtype((ADDED_VERTEX, (spare,))), "torn": np.dtype((np.uint8, (3 * triangles,)))}
    return OutputLayout({name: (kind, cloths) for name, kind in kinds.items()})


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

"""Each material is one ramp of colours from shadow to highlight, which a GIF's palette can hold whole."""

from enum import IntEnum
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from treadle.pictures.shot import Floats, Indices


class Material(IntEnum):
    FRONT = 0
    BACK = 1
    SECOND_FRONT = 2
    SECOND_BACK = 3
    COLLIDER = 4
    BACKDROP = 5


# The two sides of each cloth of a scene, in turn.
CLOTH_SIDES = (Material.FRONT, Material.BACK), (Material.SECOND_FRONT, Material.SECOND_BACK)


_RAMPS = {
    Material.FRONT: ("1e0616", "5c0b28", "a5162f", "e03a38", "ff8a66", "ffd2b0"),
    Material.BACK: ("2e1610", "7a4216", "c27f1e", "efb53c", "ffdf86", "fff6d6"),
    Material.SECOND_FRONT: ("120a26", "2c1a5c", "4c3196", "7655c8", "ab8fe8", "e6dcff"),
    Material.SECOND_BACK: ("2a2230", "625670", "9a8ea6", "c9bfd0", "e9e2ec", "ffffff"),
    Material.COLLIDER: ("0a1c2c", "144560", "217693", "45a9bf", "9ddce4", "f2ffff"),
    Material.BACKDROP: ("4c5266", "6f7688", "949aa9", "b9bdc7", "dadce1", "f7f6f4"),
}
_LEVELS = 1024
_PALETTE_LEVELS = dict(zip(Material, (46, 36, 32, 12, 34, 41), strict=True))


def paint(material: Material | Indices, brightness: Floats) -> NDArray[np.uint8]:
    """RGBA bytes, for brightness from 0 to 1."""
    level = (brightness.clip(0, 1) * (_LEVELS - 1)).astype(np.int64)
    colours: NDArray[np.uint8] = _table().take(material * _LEVELS + level, axis=0)
    return colours


def palette() -> bytes:
    """256 RGB colours: the ramps, and the mixtures that smooth the edges between materials."""
    colours = [_ramp(material, np.linspace(0, 1, count)) for material, count in _PALETTE_LEVELS.items()]
    for first, second in combinations(Material, 2):
        if second is Material.BACKDROP:
            pairs = _ramp(first, np.linspace(0.2, 0.7, 3)), _ramp(second, np.array([0.85]))
            shares = [0.25, 0.5, 0.75]
        else:
            pairs = _ramp(first, np.array([0.5])), _ramp(second, np.array([0.5]))
            shares = [0.5]
        colours += [pairs[0] * share + pairs[1] * (1 - share) for share in shares]
    return np.rint(np.concatenate(colours)).astype(np.uint8).tobytes()


@cache
def _table() -> NDArray[np.uint8]:
    colours = np.full((len(Material) * _LEVELS, 4), 255, np.uint8)
    colours[:, :3] = np.rint(np.concatenate([_ramp(each, np.linspace(0, 1, _LEVELS)) for each in Material]))
    return colours


def _ramp(material: Material, brightness: NDArray[np.float64]) -> NDArray[np.float64]:
    stops = np.array([list(bytes.fromhex(colour)) for colour in _RAMPS[material]])
    places = np.linspace(0, 1, len(stops))
    return np.stack([np.interp(brightness, places, channel) for channel in stops.T], axis=1)

"""Each material is one ramp of colours from shadow to highlight, so that all fit in a GIF's palette."""

from enum import IntEnum
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from treadle.base.hints import Floats
from treadle.pictures.shot import Indices


class Material(IntEnum):
    FRONT = 0
    BACK = 1
    SECOND_FRONT = 2
    SECOND_BACK = 3
    COLLIDER = 4
    BACKDROP = 5
    STATIC = 6
    AMBER = 7
    TEAL = 8
    CORAL = 9
    SKY = 10
    LEAF = 11


# The two sides of each cloth of a scene, in turn.
CLOTH_SIDES = (Material.FRONT, Material.BACK), (Material.SECOND_FRONT, Material.SECOND_BACK)
BODY_MATERIALS = Material.AMBER, Material.TEAL, Material.CORAL, Material.SKY, Material.LEAF


_RAMPS = {
    Material.FRONT: ("1e0616", "5c0b28", "a5162f", "e03a38", "ff8a66", "ffd2b0"),
    Material.BACK: ("2e1610", "7a4216", "c27f1e", "efb53c", "ffdf86", "fff6d6"),
    Material.SECOND_FRONT: ("120a26", "2c1a5c", "4c3196", "7655c8", "ab8fe8", "e6dcff"),
    Material.SECOND_BACK: ("2a2230", "625670", "9a8ea6", "c9bfd0", "e9e2ec", "ffffff"),
    Material.COLLIDER: ("0a1c2c", "144560", "217693", "45a9bf", "9ddce4", "f2ffff"),
    Material.BACKDROP: ("4c5266", "6f7688", "949aa9", "b9bdc7", "dadce1", "f7f6f4"),
    Material.STATIC: ("1c1e24", "3f434c", "686d77", "92969f", "bfc2c8", "f0f1f3"),
    Material.AMBER: ("33200e", "805420", "c48d38", "ebbb60", "fadf9e", "fff8e4"),
    Material.TEAL: ("08242a", "14585a", "258e86", "4fbcab", "9ce2d0", "f0fff8"),
    Material.CORAL: ("341418", "823a34", "c66650", "ee9474", "fcc4a6", "fff2e8"),
    Material.SKY: ("121c3a", "2c4680", "4c76bc", "7aa4e2", "b4d0f6", "f2f8ff"),
    Material.LEAF: ("162412", "3e5c28", "6e943e", "9fc262", "cfe49e", "f8ffe6"),
}
_LEVELS = 1024
# How many of a palette's colours each material gets, in their order.
_CLOTH_LEVELS = 46, 36, 32, 12, 34, 41
_BODY_LEVELS = 26, 20, 10, 6, 10, 37, 14, 20, 20, 20, 20, 20


def paint(material: Material | Indices, brightness: Floats) -> NDArray[np.uint8]:
    """RGBA bytes, for brightness from 0 to 1."""
    level = (brightness.clip(0, 1) * (_LEVELS - 1)).astype(np.int64)
    colours: NDArray[np.uint8] = _table().take(material * _LEVELS + level, axis=0)
    return colours


def palette(with_bodies: bool) -> bytes:
    """256 RGB colours: the ramps, and the mixtures that smooth the edges between materials."""
    levels = dict(zip(Material, _BODY_LEVELS if with_bodies else _CLOTH_LEVELS, strict=False))
    colours = [_ramp(material, np.linspace(0, 1, count)) for material, count in levels.items()]
    subjects = [material for material in levels if material is not Material.BACKDROP]
    middle, backdrop = np.array([0.5]), _ramp(Material.BACKDROP, np.array([0.85]))
    for material in subjects:
        shades = _ramp(material, middle if with_bodies else np.linspace(0.2, 0.7, 3))
        colours += [shades * share + backdrop * (1 - share) for share in (0.25, 0.5, 0.75)]
    if not with_bodies:  # the bodies' ramps leave no room for these
        colours += [(_ramp(a, middle) + _ramp(b, middle)) / 2 for a, b in combinations(subjects, 2)]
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

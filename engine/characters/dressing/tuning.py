"""A garment's limits and settings, in proportion to its body and its mesh."""

from typing import Any

import numpy as np

from treadle.base.hints import Doubles
from treadle.characters.dressing.sheet import Sheet

HUMAN_SIZE = 1.8  # m
TRAVEL = 0.65  # for each metre from the pins
SAG = 0.0  # likewise, behind the body's surface
SQUARE_ON = 0.3  # a cosine: cloth that is more nearly edge-on to the body has no backstop
HERTZ_PER_ROW, LEAST_FREQUENCY, MOST_FREQUENCY = 45.0, 840.0, 1800.0
COARSE = 0.045  # a spacing, as a share of the body's size, at which limbs show between particles
MASS_SETTINGS = frozenset({"areal_density", "mass", "masses", "material"})


def thickness_of(sheet: Sheet) -> float:
    return float(np.clip(0.3 * sheet.cooked.spacing, 0.005 * sheet.body.size, 0.01 * sheet.body.size))


def backstop_of(sheet: Sheet, distances: Doubles, radius: float) -> Doubles:
    """It keeps the cloth from going much farther in than where the body is at rest."""
    facing = sheet.facing()
    signs = np.where(np.bincount(sheet.pieces, facing)[sheet.pieces] < 0, -1, 1)
    depths = np.where(signs * facing > SQUARE_ON, sheet.gaps + SAG * distances, sheet.body.size)
    # Where the faces are wound inwards, this puts the sphere in front of them.
    return np.where(signs > 0, depths, -depths - 2 * radius)


def settings_of(sheet: Sheet, distances: Doubles, thickness: float) -> dict[str, Any]:
    size, spacing = sheet.body.size, sheet.cooked.spacing
    # A small figure's cloth is no lighter on its links, though they are shorter.
    wanted = HERTZ_PER_ROW * distances.max() / spacing
    frequency = np.clip(wanted, LEAST_FREQUENCY, MOST_FREQUENCY) * np.sqrt(np.sqrt(max(HUMAN_SIZE / size, 1)))
    return {
        "frequency": 60.0 * float(np.ceil(frequency / 60)),
        "thickness": thickness,
        "friction": 0.1,
        "areal_density": 0.35 * size / HUMAN_SIZE,
        "damping": 2.0,
        "bend_stiffness": 0.5,
        "linear_inertia": 0.7,
        "angular_inertia": 0.7,
        "centrifugal_inertia": 0.7,
        "contact": "surface" if spacing > COARSE * size else "particles",
    }


def overridden(chosen: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    dropped = {"areal_density"} if MASS_SETTINGS & given.keys() else set()
    if given.get("material") is not None:
        dropped.add("frequency")  # a material asks for its own
    return {name: value for name, value in chosen.items() if name not in dropped} | given

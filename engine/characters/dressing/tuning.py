"""A garment's limits and settings, in proportion to its body and its mesh."""

from typing import Any

import numpy as np

from treadle.base.hints import Doubles
from treadle.characters.dressing.sheet import Sheet
from treadle.geometry.nearest import nearest_on_mesh

HUMAN_SIZE = 1.8  # m
TRAVEL = 0.7  # for each metre from the pins
SAG = 0.3  # for each metre that cloth hangs beyond the flesh that it follows
SQUARE_ON = 0.3  # a cosine: cloth that is more nearly edge-on to the body has no backstop
FOLLOWS = 0.1  # a weight
HERTZ_PER_ROW, MOST_FREQUENCY = 48.0, 1800.0
LEAST_FREQUENCY, LEAST_ROUND_LIMBS = 720.0, 1200.0  # limbs pull a skirt tight, and quickly
COARSE = 0.042  # a spacing, as a share of the body's size, at which limbs show between particles
MIDDLES_OF_SIDES = ((0.5, 0.5, 0.0), (0.0, 0.5, 0.5), (0.5, 0.0, 0.5))
MASS_SETTINGS = frozenset({"areal_density", "mass", "masses", "material"})


def thickness_of(sheet: Sheet) -> float:
    return float(np.clip(0.3 * sheet.cooked.spacing, 0.008 * sheet.body.size, 0.01 * sheet.body.size))


def backstop_of(sheet: Sheet, weights: Doubles, radius: float) -> Doubles:
    """It keeps the cloth from going farther in than where the body is at rest."""
    body, facing = sheet.body, sheet.facing()
    to_followed = np.full(len(facing), body.size)
    for bone in body.fleshed:
        rows = weights[:, body.owners == bone].sum(axis=1) > FOLLOWS
        if rows.any():
            specks = np.arange(len(flesh := body.flesh(bone))).repeat(3).reshape(-1, 3)
            nearest = nearest_on_mesh(sheet.points[rows], flesh, specks)[2]
            to_followed[rows] = np.minimum(to_followed[rows], nearest)
    signs = np.where(np.bincount(sheet.pieces, facing)[sheet.pieces] < 0, -1, 1)
    depths = np.where(sheet.is_inside, 0, sheet.gaps) + SAG * np.maximum(
        to_followed - sheet.gaps - 0.02 * body.size, 0
    )
    depths = np.where(signs * facing > SQUARE_ON, depths, body.size)
    # Where the faces are wound inwards, this puts the sphere in front of them.
    return np.where(signs > 0, depths, -depths - 2 * radius)


def settings_of(sheet: Sheet, distances: Doubles, weights: Doubles, thickness: float) -> dict[str, Any]:
    size, spacing = sheet.body.size, sheet.cooked.spacing
    is_round_limbs = weights[:, sheet.body.limbs >= 0].sum(axis=1).mean() > FOLLOWS
    least = LEAST_ROUND_LIMBS if is_round_limbs else LEAST_FREQUENCY
    frequency = np.clip(HERTZ_PER_ROW * distances.max() / spacing, least, MOST_FREQUENCY)
    return {
        "frequency": 60.0 * float(np.ceil(frequency / 60)),
        "thickness": thickness,
        "friction": 0.1,
        "areal_density": 0.35 * size / HUMAN_SIZE,  # so that air has as much effect at any size
        "damping": 2.0,
        "bend_stiffness": 0.5,
        "linear_inertia": 0.7,
        "angular_inertia": 0.7,
        "centrifugal_inertia": 0.7,
    } | ({"virtual_particles": MIDDLES_OF_SIDES} if spacing > COARSE * size else {})


def overridden(chosen: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    dropped = {"areal_density"} if MASS_SETTINGS & given.keys() else set()
    if given.get("material") is not None:
        dropped.add("frequency")  # a material asks for its own
    return {name: value for name, value in chosen.items() if name not in dropped} | given

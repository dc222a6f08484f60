"""A garment's limits and settings, in proportion to its body and its mesh."""

from typing import Any

import numpy as np

from treadle.base.hints import Doubles
from treadle.characters.dressing.sheet import Sheet
from treadle.geometry.nearest import nearest_on_mesh

HUMAN_SIZE = 1.8  # m
TRAVEL = 0.6  # for each metre from the pins
SAG = 0.3  # for each metre that cloth hangs beyond the flesh that it follows
SQUARE_ON = 0.3  # a cosine: cloth that is more nearly edge-on to the body has no backstop
FOLLOWS = 0.1  # a weight
HERTZ_PER_ROW, MOST_FREQUENCY = 48.0, 1800.0
LEAST_FREQUENCY, LEAST_ROUND_LIMBS = 720.0, 1200.0  # limbs pull a skirt tight, and quickly
SURFACE_PACE = 0.75
# Shares of the body's size.
SLACK = 0.04
DETAIL_DISTANCE = 20.0
GRAIN = 0.02  # between its samples
THICK, THIN = (0.008, 0.01), 0.006  # for particles, and for a surface
COARSE = 0.042  # a spacing at which limbs show between particles
MIDDLES_OF_SIDES = ((0.5, 0.5, 0.0), (0.0, 0.5, 0.5), (0.5, 0.0, 0.5))
MASS_SETTINGS = frozenset({"areal_density", "mass", "masses", "material"})


def travel_of(sheet: Sheet, distances: Doubles) -> Doubles:
    """Near its pins, cloth must be able to fold right back when a limb rises under it."""
    return np.asarray(TRAVEL * distances + np.minimum(distances, SLACK * sheet.body.size))


def backstop_of(sheet: Sheet, weights: Doubles) -> Doubles:
    """It keeps the cloth from going farther in than where the body is at rest."""
    body = sheet.body
    to_followed = np.full(len(sheet.points), body.size)
    for bone in body.fleshed:
        rows = weights[:, body.owners == bone].sum(axis=1) > FOLLOWS
        if rows.any():
            flesh = body.flesh(bone)
            as_triangles = np.arange(len(flesh)).repeat(3).reshape(-1, 3)
            nearest = nearest_on_mesh(sheet.points[rows], flesh, as_triangles)[2]
            to_followed[rows] = np.minimum(to_followed[rows], nearest)
    beyond = np.maximum(to_followed - sheet.gaps - GRAIN * body.size, 0)
    return np.where(sheet.facing > SQUARE_ON, sheet.gaps * ~sheet.is_inside + SAG * beyond, body.size)


def settings_of(
    sheet: Sheet, distances: Doubles, weights: Doubles, meets_body: bool, given: dict[str, Any]
) -> dict[str, Any]:
    """With those that are `given`, which include `contact`."""
    size, spacing = sheet.body.size, sheet.cooked.spacing
    is_surface = bool(np.all(np.asarray(given["contact"]) == "surface"))
    is_round_limbs = weights[:, sheet.body.limbs >= 0].sum(axis=1).mean() > FOLLOWS
    least = LEAST_ROUND_LIMBS if is_round_limbs else LEAST_FREQUENCY
    frequency = np.clip(HERTZ_PER_ROW * distances.max() / spacing, least, MOST_FREQUENCY)
    chosen: dict[str, Any] = {
        "frequency": 60.0 * float(np.ceil(frequency * (SURFACE_PACE if is_surface else 1) / 60)),
        "thickness": size * (THIN if is_surface else float(np.clip(0.3 * spacing / size, *THICK))),
        "friction": 0.05,
        "areal_density": 0.35 * size / HUMAN_SIZE,  # so that air has as much effect at any size
        "damping": 2.0,
        "bend_stiffness": 0.5,
        "linear_inertia": 0.7,
        "angular_inertia": 0.7,
        "centrifugal_inertia": 0.7,
        "detail_distance": DETAIL_DISTANCE * size,
    }
    if is_surface:
        chosen["iterations"] = 2  # they cost far less than substeps do
    elif spacing > COARSE * size:
        chosen["virtual_particles"] = MIDDLES_OF_SIDES
    if MASS_SETTINGS & given.keys():
        del chosen["areal_density"]
    if given.get("material") is not None:
        del chosen["frequency"]  # a material asks for its own
    return chosen | given

"""A garment's limits and settings, in proportion to its body and its mesh."""

import math
from typing import Any

import numpy as np

from treadle.base.exact import lengths_of
from treadle.base.hints import Doubles, Mask
from treadle.characters.dressing.sheet import Sheet
from treadle.cloth.cooking.native import nearest_pins
from treadle.geometry.nearest import nearest_on_mesh

HUMAN_SIZE = 1.8  # m
TRAVEL = 0.6  # for each metre from the pins
SNUG_TRAVEL = 0.15  # likewise, where it is snug
HANG = 0.9  # of the way to where it would hang
SAG = 0.3  # for each metre that cloth hangs over the trunk, beyond the flesh that it follows
SQUARE_ON = 0.3  # a cosine: cloth that is more nearly edge-on to the body has no backstop
FOLLOWS = 0.1  # a weight
HERTZ_PER_ROW, MOST_FREQUENCY = 24.0, 1800.0
LEAST_FREQUENCY, LEAST_ROUND_LIMBS = 540.0, 1200.0  # limbs pull a skirt tight, and quickly
CUT_SPEED, CALM_SPEED = 5.0, 0.85  # m/s
SURFACE_PACE = 0.5  # of the frequency
SURFACE_TRAVEL = 0.65  # a surface is slow to get back over a limb that has come out
# Shares of the body's size.
SLACK = 0.04
DETAIL_DISTANCE = 20.0
SNUG = 0.03
GRAIN = 0.02  # between its samples
THICK, THIN = (0.008, 0.01), 0.006  # for particles, and for a surface
COARSE, COARSE_ROUND_LIMBS = 0.042, 0.036  # spacings at which limbs show between particles
MIDDLES_OF_SIDES = ((0.5, 0.5, 0.0), (0.0, 0.5, 0.5), (0.5, 0.0, 0.5))
MASS_SETTINGS = frozenset({"areal_density", "mass", "masses", "material"})


def travel_of(sheet: Sheet, pins: Mask, distances: Doubles) -> Doubles:
    body = sheet.body
    # A bodice stays put, and the rest of a dress swings from it.
    trunk = [bone for bone in sheet.enclosed if body.limbs[bone] < 0]
    is_snug = np.isin(sheet.bones_under, trunk) & (sheet.gaps < SNUG * body.size)
    anchors, free = nearest_pins(sheet.points, sheet.triangles, pins | is_snug)
    free = np.minimum(free, distances)
    # Cloth that is modelled flat must be able to hang.
    to_hanging = lengths_of(sheet.points[anchors] - free[:, None] * (0, 1, 0) - sheet.points) * (anchors >= 0)
    travel = np.maximum(TRAVEL * free, HANG * to_hanging) + SNUG_TRAVEL * (distances - free)
    if trunk != sheet.enclosed:  # it must fold right back from its pins when a limb rises inside it
        travel += np.minimum(1.5 * distances, SLACK * body.size)
    return np.asarray(travel)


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
    beyond *= np.where(body.limbs[sheet.bones_under] < 0, SAG, 1)  # a limb can go away
    return np.where(sheet.facing > SQUARE_ON, sheet.gaps * ~sheet.is_inside + beyond, body.size)


def has_surface(settings: dict[str, Any]) -> bool:
    return bool(np.all(np.asarray(settings["contact"]) == "surface"))


def settings_of(
    sheet: Sheet, distances: Doubles, weights: Doubles, has_own_travel: bool, given: dict[str, Any]
) -> dict[str, Any]:
    """With those that are `given`, which include `contact`."""
    size, spacing = sheet.body.size, sheet.cooked.spacing
    is_surface = has_surface(given)
    is_round_limbs = weights[:, sheet.body.limbs >= 0].sum(axis=1).mean() > FOLLOWS
    least = LEAST_ROUND_LIMBS if is_round_limbs else LEAST_FREQUENCY
    frequency = np.clip(HERTZ_PER_ROW * distances.max() / spacing, least, MOST_FREQUENCY)
    chosen: dict[str, Any] = {
        "frequency": 60.0 * float(np.ceil(frequency * (SURFACE_PACE if is_surface else 1) / 60)),
        "thickness": size * (THIN if is_surface else float(np.clip(0.3 * spacing / size, *THICK))),
        "friction": 0.05,
        "areal_density": 0.35 * size / HUMAN_SIZE,  # so that air has as much effect at any size
        "damping": 2.0,
        "bend_stiffness": 0.3,
        "shear_stiffness": 0.05,  # or a flared skirt would stand like a lampshade
        "linear_inertia": 0.7,
        "angular_inertia": 0.7,
        "centrifugal_inertia": 0.7,
        "cut_speed": CUT_SPEED * math.sqrt(size / HUMAN_SIZE),
        "calm_speed": CALM_SPEED * (2 if is_round_limbs or is_surface else 1) * math.sqrt(size / HUMAN_SIZE),
        "detail_distance": DETAIL_DISTANCE * size,
    }
    if is_surface:
        chosen["iterations"] = 2  # they cost far less than substeps do
        if is_round_limbs and not has_own_travel:
            chosen["motion_scale"] = SURFACE_TRAVEL
    elif spacing > (COARSE_ROUND_LIMBS if is_round_limbs else COARSE) * size:
        chosen["virtual_particles"] = MIDDLES_OF_SIDES
    if MASS_SETTINGS & given.keys():
        del chosen["areal_density"]
    if given.get("material") is not None:
        del chosen["frequency"]  # a material asks for its own
    return chosen | given

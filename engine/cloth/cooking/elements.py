"""Cooks each triangle's rest shape for a material in physical units.

A triangle's curvature is the sum, over its sides, of its share of the angle there, times the side's length
over its area, across that side. An open side takes whatever angle costs least.

An element's *load* is its fastest wave's frequency squared, for a unit of stiffness, if each of its particles
gives it a fair part of its mass. No mesh has a faster wave than its elements have alone.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Doubles, Records
from treadle.cloth.cooking.cook import Cooked, masses_by_area
from treadle.cloth.cooking.faces import hinge_angles
from treadle.cloth.cooking.links import HalfEdges
from treadle.cloth.layout import ELEMENT, FORCES_PER_ELEMENT
from treadle.geometry.meshes import Indices, Points

SIDES = np.arange(3)
NEXT, LAST = (SIDES + 1) % 3, (SIDES + 2) % 3
COLLAPSED = 2.0  # times an angle's squared gradient at rest
RESOLVED_SHARE = 0.98  # of the area. The rest, its slivers, would ask for far more substeps


@dataclass(frozen=True)
class Elements:
    records: Records
    points: Indices  # corners, then wings
    masses: Doubles  # by area, relative to their mean
    membrane_load: float  # that nearly all stay within
    bending_load: float

    def parts(self) -> dict[str, Any]:
        listed = self.points.ravel()
        starts = np.cumsum(np.bincount(listed + 1, minlength=len(self.masses) + 1))
        return {
            "elements": self.records,
            "masses": self.masses.astype(np.float32),
            "force_starts": starts.astype(np.int32),
            "forces": np.argsort(listed, kind="stable").astype(np.int32),
            "count": len(self.records),
        }


def cook_elements(cooked: Cooked, uvs: Array | None) -> Elements:
    """`uvs` are by corner."""
    corners, mesh = cooked.triangles, HalfEdges(cooked.triangles)
    opposites = mesh.opposites().reshape(-1, 3)
    is_open = opposites < 0
    wings = np.where(is_open, corners[:, LAST], mesh.apex[opposites])
    points = np.hstack([corners, wings])
    a, d = cooked.points[corners], cooked.points[wings]
    b, c = a[:, NEXT], a[:, LAST]
    areas = lengths_of(np.cross(b[:, 0] - a[:, 0], c[:, 0] - a[:, 0])) / 2

    masses = masses_by_area(corners, areas, len(cooked.points))
    masses /= masses[masses > 0].mean()

    weave = _weave(b[:, 0] - a[:, 0], c[:, 0] - a[:, 0], uvs)
    membrane = _membrane_loads(weave, areas) / _mass_shares(masses, corners, areas[:, None] * np.ones(3)).min(
        axis=1
    )
    terms = _bending_terms(b - a, areas, is_open)
    shares = np.where(is_open, 0, areas[:, None] / (areas[:, None] + areas[opposites // 3]))
    gradients = _angle_gradients(a, b, c, d)
    claims = areas[:, None] * np.hstack([np.full(corners.shape, 2.0), ~is_open + 1e-9])
    bending = _bending_loads(terms, gradients * shares[..., None], _mass_shares(masses, points, claims))

    records = np.zeros(len(corners), ELEMENT)
    records["weave"] = weave
    records["own_terms"] = np.column_stack([terms[:, SIDES, SIDES], areas])
    records["pair_terms"] = np.column_stack([terms[:, NEXT, LAST], membrane])
    records["shares"] = np.column_stack([shares, bending])
    records["cosines"][:, :3], records["sines"][:, :3] = np.moveaxis(hinge_angles(a, b, c, d), -1, 0)
    records["most_gradients"][:, :3] = COLLAPSED * dots_of(gradients, gradients)
    for column, name in enumerate("abc"):
        records["corners"][name], records["wings"][name] = corners[:, column], wings[:, column]
    loads = (_nearly_all_within(each, areas) for each in (membrane, bending))
    return Elements(records, points, masses, *loads)


def _weave(ab: Points, ac: Points, uvs: Array | None) -> Doubles:
    """The warp runs along u. Where there is no u, it is level, or along x on a level triangle."""
    normals = units_of(np.cross(ab, ac))
    is_level = np.abs(normals[:, 1:2]) > 0.999
    warp = np.cross(np.where(is_level, (0, 0, 1), (0, 1, 0)), normals)
    if uvs is not None:
        first, second = (uvs[:, corner].astype(np.float64) - uvs[:, 0] for corner in (1, 2))
        is_mapped = first[:, 0] * second[:, 1] != first[:, 1] * second[:, 0]
        warp = np.where(is_mapped[:, None], ab * second[:, 1:] - ac * first[:, 1:], warp)
    warp = units_of(warp)
    weft = np.cross(normals, warp)
    bu, bv, cu, cv = (dots_of(side, axis) for side in (ab, ac) for axis in (warp, weft))
    return np.asarray(np.column_stack([cv, -bv, -cu, bu]) / (bu * cv - bv * cu)[:, None])


def _mass_shares(masses: Doubles, points: Indices, claims: Doubles) -> Doubles:
    return np.asarray(masses[points] * claims / np.bincount(points.ravel(), claims.ravel())[points])


def _membrane_loads(weave: Doubles, areas: Doubles) -> Doubles:
    """For whole unit masses: the area times the larger eigenvalue of the gradients' 2 by 2 matrix."""
    u, v = (np.column_stack([pair, pair[:, 0] + pair[:, 1]]) for pair in (weave[:, :2], weave[:, 2:]))
    mean, half_gap = (dots_of(u, u) + dots_of(v, v)) / 2, (dots_of(u, u) - dots_of(v, v)) / 2
    return np.asarray(areas * (mean + np.sqrt(half_gap**2 + dots_of(u, v) ** 2)))


def _bending_terms(sides: Points, areas: Doubles, is_open: Array) -> Doubles:
    """Twice the energy for a unit of rigidity, as a quadratic form in the triangle's own three angles."""
    lengths = lengths_of(sides)
    terms = dots_of(sides[:, :, None], sides[:, None]) ** 2
    terms /= lengths[:, :, None] * lengths[:, None] * areas[:, None, None]
    for side in SIDES:
        chosen = is_open[:, side] & (terms[:, side, side] > 0)
        column = terms[chosen, side]
        terms[chosen] -= column[:, :, None] * column[:, None] / column[:, side, None, None]
    return np.asarray(terms)


def _angle_gradients(a: Points, b: Points, c: Points, d: Points) -> Doubles:
    """Of each side's angle, by the element's points, along the normal."""
    edge = b - a
    size = lengths_of(edge)
    per_c, per_d = (size / lengths_of(np.cross(edge, wing - a)) for wing in (c, d))
    at_b = (per_c * dots_of(c - a, edge) + per_d * dots_of(d - a, edge)) / size**2
    gradients = np.zeros((len(a), 3, FORCES_PER_ELEMENT))
    for points, values in ((SIDES, per_c + per_d - at_b), (NEXT, at_b), (LAST, -per_c), (3 + SIDES, -per_d)):
        gradients[:, SIDES, points] = values
    return gradients


def _bending_loads(terms: Doubles, gradients: Doubles, shares: Doubles) -> Doubles:
    """The root of the sum of the squared eigenvalues, which is a little over the largest."""
    mobilities = dots_of(gradients[:, :, None], (gradients / shares[:, None])[:, None])
    both = dots_of(terms[:, :, None], mobilities[:, None])
    squares = dots_of(both.reshape(-1, 9), both.transpose(0, 2, 1).reshape(-1, 9))
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def _nearly_all_within(loads: Doubles, areas: Doubles) -> float:
    order = np.argsort(loads, kind="stable")
    covered = np.cumsum(areas[order])
    return float(loads[order[np.searchsorted(covered, RESOLVED_SHARE * covered[-1])]])

"""A simulation mesh of a wanted spacing for a drawn one, with what the user gave for each drawn vertex."""

from typing import NamedTuple

import numpy as np

from treadle.base.exact import dots_of, lengths_of
from treadle.base.hints import Array, Doubles, Mask
from treadle.cloth.cooking.pins import Pins, particle_mask
from treadle.geometry.meshes import Indices, Points, as_shaped
from treadle.geometry.nearest import nearest_on_mesh
from treadle.geometry.remeshing import simulation_mesh

LEAST_PINNED_SHARE = 0.999  # of a new vertex's weights, on pinned ones


class Respaced(NamedTuple):
    vertices: Points
    triangles: Indices
    pinned: Pins
    stiffness: Doubles | None


def respace(drawn: Array, faces: Array, spacing: float, pinned: Pins, stiffness: object) -> Respaced:
    points, count = drawn.astype(float), len(drawn)
    is_named = pinned is None or isinstance(pinned, str)
    mask = None if is_named else particle_mask("pinned", pinned, np.arange(count, dtype=np.int32), count)
    given = None if stiffness is None else as_shaped("stiffness", stiffness, (count,), 0, 1)
    vertices, triangles = simulation_mesh(points, faces, spacing)
    if mask is None and given is None:
        return Respaced(vertices, triangles, pinned, None)
    nearest, weights, _ = nearest_on_mesh(vertices, points, faces)
    corners = faces[nearest]
    if mask is not None:
        pinned = (dots_of(weights, mask[corners]) >= LEAST_PINNED_SHARE) | _nearest_to(
            points[mask], vertices, triangles
        )
    return Respaced(
        vertices, triangles, pinned, None if given is None else dots_of(weights, given[corners]).clip(0, 1)
    )


def _nearest_to(pins: Points, vertices: Points, triangles: Indices) -> Mask:
    """So that no pin is lost, however few and fine they are."""
    mask = np.zeros(len(vertices), bool)
    if len(pins):
        corners = triangles[nearest_on_mesh(pins, vertices, triangles)[0]]
        mask[corners[np.arange(len(pins)), lengths_of(vertices[corners] - pins[:, None]).argmin(axis=1)]] = (
            True
        )
    return mask

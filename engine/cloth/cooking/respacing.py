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
    if mask is not None:
        pinned = carried_pins(mask, points, faces, vertices, triangles)
    if given is not None:
        given = _carried(given, points, faces, vertices).clip(0, 1)
    return Respaced(vertices, triangles, pinned, given)


def carried_pins(mask: Mask, drawn: Array, faces: Array, vertices: Points, triangles: Indices) -> Mask:
    """Each drawn pin also takes the nearest new vertex, so that none is lost however fine they are."""
    pins = _carried(mask, drawn, faces, vertices) >= LEAST_PINNED_SHARE
    if mask.any():
        corners = triangles[nearest_on_mesh(drawn[mask], vertices, triangles)[0]]
        nearest = lengths_of(vertices[corners] - drawn[mask][:, None]).argmin(axis=1)
        pins[corners[np.arange(len(corners)), nearest]] = True
    return pins


def _carried(values: Array, drawn: Array, faces: Array, vertices: Points) -> Doubles:
    nearest, weights, _ = nearest_on_mesh(vertices, drawn, faces)
    return np.asarray(dots_of(weights, values[faces[nearest]]))

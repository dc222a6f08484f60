"""Normals and tangents for a mesh that comes without them."""

import numpy as np

from treadle.base.exact import dots_of, units_of
from treadle.base.hints import Array, Doubles
from treadle.base.rotations import cross
from treadle.geometry.meshes import Indices, Points

LEAST_SMOOTH_COSINE = 0.5  # between a vertex's own normal and that of all the vertices at its place


def sums_by(groups: Array, values: Array, count: int) -> Doubles:
    """The sum of the rows of `values` in each group."""
    return np.column_stack([np.bincount(groups, column, count) for column in values.T])


def perpendiculars_to(normals: Array) -> Doubles:
    return units_of(cross(normals, np.eye(3)[np.abs(normals).argmin(axis=-1)]), np.eye(3)[0])


def places_of(points: Points) -> Array:
    """A number for each point, shared by those that coincide."""
    return np.unique(points, axis=0, return_inverse=True)[1].reshape(-1)


def smooth_normals(points: Points, triangles: Indices) -> Doubles:
    """Weighted by area. They are smooth across seams, but not between the two sides of a sheet."""
    a, b, c = points[triangles.T]
    areas, corners = np.repeat(cross(b - a, c - a), 3, axis=0), triangles.reshape(-1)
    sums, places = sums_by(corners, areas, len(points)), places_of(points)
    any_face = np.zeros_like(points)
    any_face[corners] = areas
    own = units_of(sums, units_of(any_face, np.eye(3)[1]))
    shared = units_of(sums_by(places, sums, len(points)))[places]
    return np.where(dots_of(own, shared)[:, None] > LEAST_SMOOTH_COSINE, shared, own)


def tangents_of(points: Points, triangles: Indices, normals: Array, uvs: Array | None) -> Doubles:
    """(n, 4), at right angles to the normals. Where UVs give no direction, any will do."""
    normals = units_of(normals.astype(float))
    along = across = np.zeros_like(points)
    if uvs is not None:
        (a, b, c), (first, second, third) = points[triangles.T], uvs[triangles.T].astype(float)
        (u1, v1), (u2, v2) = (second - first).T[..., None], (third - first).T[..., None]
        sense, corners = np.sign(u1 * v2 - u2 * v1), triangles.reshape(-1)
        along, across = (
            sums_by(corners, np.repeat(sense * each, 3, axis=0), len(points))
            for each in (v2 * (b - a) - v1 * (c - a), u1 * (c - a) - u2 * (b - a))
        )
    tangents = units_of(cross(cross(normals, along), normals), perpendiculars_to(normals))
    return np.column_stack([tangents, np.where(dots_of(cross(normals, tangents), across) < 0, -1, 1)])

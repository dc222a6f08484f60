"""Ties the corners of a render mesh's triangles to a fabric, for kernels/cloth/tearing/views.h."""

from typing import Any

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Doubles, Records
from treadle.cloth.cooking.binding import Binding
from treadle.cloth.cooking.cook import Cooked
from treadle.cloth.tearing.layout import DRAWN_CORNER
from treadle.geometry.meshes import Indices
from treadle.geometry.nearest import nearest_on_mesh

MOST_STEPS = 12  # on the way from a drawn triangle's middle to a corner


def drawn_corner_parts(cooked: Cooked, binding: Binding, is_own: bool) -> dict[str, Any]:
    """Of DrawnCorners. A fabric's own mesh has its triangles."""
    mesh, vertices = binding.mesh, binding.mesh.triangles.ravel()
    corners, pairs = np.zeros(len(vertices), DRAWN_CORNER), np.zeros((1, 2), np.int32)
    corners["handedness"], points = mesh.tangents[vertices, 3], mesh.vertices[vertices].astype(np.float64)
    weights: Array
    if is_own:
        homes = usual = np.arange(len(vertices)) // 3
        weights = home_weights = np.tile(np.eye(3)[:, 1:], (len(mesh.triangles), 1))
    else:
        usual, weights = _triangles_with(cooked, binding.particles)[vertices], binding.weights[vertices]
        way = _ways_to(cooked, points, usual)
        homes = way[:, 0]
        home_weights = _weights_in(cooked, homes, points)
        owners, found = _shared_corners(cooked.triangles, way)
        starts = np.searchsorted(owners, np.arange(len(corners) + 1))
        corners["first_pair"], corners["end_pair"] = starts[:-1], starts[1:]
        pairs = np.concatenate([found, pairs], dtype=np.int32)
    vectors = mesh.normals[vertices], mesh.tangents[vertices, :3]
    _place(corners["usual"], cooked, usual, weights, points, *vectors)
    _place(corners["home"], cooked, homes, home_weights, points, *vectors)
    return {"corners": corners, "pairs": pairs, "count": len(corners)}


def _triangles_with(cooked: Cooked, particles: Indices) -> Array:
    _, firsts, kinds = np.unique(
        np.concatenate([cooked.triangles, particles]), axis=0, return_index=True, return_inverse=True
    )
    return np.asarray(firsts[kinds.ravel()[len(cooked.triangles) :]])


def _ways_to(cooked: Cooked, points: Doubles, lasts: Array) -> Array:
    """The fabric's triangles under the line from each drawn triangle's middle to each of its corners."""
    a, b, c = points[0::3], points[1::3], points[2::3]
    middles = np.repeat((a + b + c) / 3, 3, axis=0)
    steps = (
        np.minimum(np.ceil(3 * lengths_of(points - middles) / cooked.spacing), MOST_STEPS).astype(int).clip(1)
    )
    way = np.repeat(lasts[:, None], steps.max() + 1, axis=1)
    for step in range(steps.max()):
        going = step < steps
        samples = middles[going] + (points - middles)[going] * (step / steps[going, None])
        way[going, step] = nearest_on_mesh(samples, cooked.points, cooked.triangles)[0]
    return way


def _shared_corners(triangles: Indices, way: Array) -> tuple[Array, Array]:
    """Whose way each is on, and the pairs of corners that are one particle from a triangle to the next."""
    owners, steps = np.nonzero(way[:, :-1] != way[:, 1:])
    before, after = way[owners, steps], way[owners, steps + 1]
    which, first, second = np.nonzero(triangles[before][:, :, None] == triangles[after][:, None])
    return owners[which], np.column_stack([3 * before[which] + first, 3 * after[which] + second])


def _weights_in(cooked: Cooked, triangles: Array, points: Doubles) -> Doubles:
    """Of the second and the third corner, in the triangle's plane."""
    a, b, c = cooked.points[cooked.triangles[triangles].T]
    normals = np.cross(b - a, c - a)
    areas = np.cross(points - a, c - a), np.cross(b - a, points - a)
    return np.column_stack([dots_of(area, normals) / dots_of(normals, normals) for area in areas])


def _place(
    places: Records, cooked: Cooked, triangles: Array, weights: Array, points: Doubles, *vectors: Array
) -> None:
    particles = cooked.triangles[triangles]
    a, b, c = cooked.points[particles.T]
    second, third = weights.T[..., None]
    normals = units_of(cooked.normals())[particles.T]
    smooth = sum(
        normal * share.clip(0)
        for normal, share in zip(normals, (1 - second - third, second, third), strict=True)
    )
    z = units_of(np.where(np.any(smooth, axis=1, keepdims=True), smooth, np.cross(b - a, c - a)))
    y = units_of(np.cross(z, b - a))
    axes = np.stack([np.cross(y, z), y, z], axis=1)
    places["triangle"], places["weights"] = triangles, weights
    offsets = points - a - second * (b - a) - third * (c - a)
    for name, vector in zip(("offset", "normal", "tangent"), (offsets, *vectors), strict=True):
        places[name] = dots_of(axes, vector[:, None])

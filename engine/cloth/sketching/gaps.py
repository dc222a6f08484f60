"""How far points are from colliders. Each function gives the gaps, and unit normals out of the collider."""

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array
from treadle.geometry.fields import DistanceField
from treadle.geometry.nearest import nearest_on_mesh

Gaps = tuple[Array, Array]


def capsule_gaps(points: Array, capsules: Array) -> Gaps:
    """Each point has a tapered capsule of its own. The nearest of the spheres along it is found."""
    first, change = capsules[:, 0], capsules[:, 1] - capsules[:, 0]
    arms, lengths, axes = points - first[:, :3], lengths_of(change[:, :3]), units_of(change[:, :3])
    along = dots_of(arms, axes)
    slant = np.sqrt(np.maximum(lengths * lengths - change[:, 3] * change[:, 3], 0))
    rise = lengths_of(arms - along[:, None] * axes) * change[:, 3]
    shares = np.divide(along * slant + rise, lengths * slant, np.sign(change[:, 3]), where=slant > 0)
    balls = first + shares.clip(0, 1)[:, None] * change
    return lengths_of(points - balls[:, :3]) - balls[:, 3], units_of(points - balls[:, :3])


def convex_gaps(points: Array, planes: Array) -> Gaps:
    heights = points @ planes[:, :3].T + planes[:, 3]
    return heights.max(axis=-1), planes[heights.argmax(axis=-1), :3]


def field_gaps(points: Array, field: DistanceField) -> Gaps:
    """Outside its grid, the gap is infinite."""
    last = np.array(field.values.shape) - 1
    places = (points - field.low) / (field.high - field.low) * last
    inside = ((places >= 0) & (places <= last)).all(axis=-1)
    cells = np.minimum(places[inside].astype(np.intp), last - 1)
    x, y, z = (np.stack([1 - share, share], axis=1) for share in (places[inside] - cells).T)
    corners = field.values[tuple(cells.T[:, :, None, None, None] + np.indices((2, 2, 2))[:, None])]
    slope = np.broadcast_to([-1.0, 1.0], x.shape)
    value, *gradient = (
        np.einsum("nijk,ni,nj,nk->n", corners, *weights)
        for weights in ((x, y, z), (slope, y, z), (x, slope, z), (x, y, slope))
    )
    gaps, normals = np.full(inside.shape, np.inf), np.zeros(points.shape)
    gaps[inside], normals[inside] = value, units_of(np.stack(gradient, axis=1))
    return gaps, normals


def mesh_gaps(points: Array, vertices: Array, triangles: Array) -> Gaps:
    """On either side."""
    nearest, weights, gaps = nearest_on_mesh(points, vertices, triangles)
    return gaps, units_of(points - (weights[:, None] @ vertices[triangles[nearest]])[:, 0])

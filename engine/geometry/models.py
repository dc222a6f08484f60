"""The triangles of shapes and colliders, for drawing."""

from typing import NamedTuple

import numpy as np

from treadle.base.hints import Array, Doubles, Floats
from treadle.base.rotations import rotate
from treadle.geometry.compounds import Compound
from treadle.geometry.height_fields import HeightField
from treadle.geometry.shapes import Capsule, Cylinder, Faceted, Shape, Sphere, TriangleMesh

_SEGMENTS = 32
_FAR = 1000  # in sizes of the subject: a convex that reaches this far counts as unbounded
_MARGIN = 0.2  # in sizes of the subject
_PROJECTIONS = 8  # onto each plane in turn, to find a point of a convex near the subject
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


class Model(NamedTuple):
    """A body's surface in its own frame. Only the front of each triangle is seen."""

    corners: Floats  # (m, 3, 3)
    normals: Floats  # (m, 3, 3)


def model_of(shape: Shape, segments: int = _SEGMENTS) -> Model:
    """Returns the triangles of any shape but a plane, which is infinite."""
    if isinstance(shape, Sphere | Capsule):
        half = shape.half_height if isinstance(shape, Capsule) else 0.0
        ends = np.array([[(0, -half, 0, shape.radius), (0, half, 0, shape.radius)]], np.float32)
        return Model(*capsule_surfaces(ends, segments))
    if isinstance(shape, Cylinder):
        return Model(*cylinder_surface(shape.radius, shape.half_height, segments))
    if isinstance(shape, Compound):
        parts = [
            _placed(model_of(child, segments), position, rotation)
            for child, position, rotation in shape.children
        ]
        return Model(*(np.concatenate(arrays, dtype=np.float32) for arrays in zip(*parts, strict=True)))
    assert isinstance(shape, Faceted | HeightField)
    corners = shape.vertices[shape.triangles].astype(np.float32)
    has_two_sides = isinstance(shape, TriangleMesh | HeightField)
    return flat_model(np.concatenate([corners, corners[:, ::-1]]) if has_two_sides else corners)


def _placed(model: Model, position: Array, rotation: Array) -> tuple[Array, Array]:
    return rotate(rotation, model.corners) + position, rotate(rotation, model.normals)


def flat_model(corners: Floats) -> Model:
    return Model(corners, unit(face_normals(corners))[:, None].repeat(3, axis=1))


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length 1, leaving zero vectors as they are."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    scaled: Floats = vectors / np.maximum(lengths, np.finfo(np.float32).tiny)
    return scaled


def face_normals(corners: Floats) -> Floats:
    """Normals whose lengths are twice the triangles' areas."""
    return np.cross(corners[..., 1, :] - corners[..., 0, :], corners[..., 2, :] - corners[..., 0, :])


def capsule_surfaces(capsules: Floats, segments: int = _SEGMENTS) -> tuple[Floats, Floats]:
    """The corners and corner normals of (k, 2, 4) tapered capsules."""
    rings = 2 * (3 * segments // 8)
    centres, radii = capsules[..., :3], capsules[..., 3]
    offset = centres[:, 1] - centres[:, 0]
    length = np.linalg.norm(offset, axis=1)
    frames = frames_along(np.where(length[:, None] > 0, unit(offset), np.array([0, 1, 0], np.float32)))

    # The cone touches both spheres at one latitude: the first is drawn below it and the second above.
    taper = np.divide(radii[:, 0] - radii[:, 1], length, out=np.zeros_like(length), where=length > 0)
    touch = np.arcsin(taper.clip(-1, 1))
    pole = np.full_like(touch, np.pi / 2)
    arcs = (-pole, touch), (touch, pole)
    latitude = np.hstack([np.linspace(low, high, rings // 2, axis=1) for low, high in arcs])[..., None]
    longitude = np.linspace(0, 2 * np.pi, segments, endpoint=False)
    local = np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)
    normals = (np.stack(np.broadcast_arrays(*local), axis=-1) @ frames[:, None]).astype(np.float32)
    balls = capsules.repeat(rings // 2, axis=1)[:, :, None]
    points = balls[..., :3] + balls[..., 3:] * normals

    grid = np.arange(rings * segments).reshape(rings, segments)
    beside = np.roll(grid, -1, axis=1)
    quads = np.stack([grid[:-1], beside[:-1], beside[1:], grid[:-1], beside[1:], grid[1:]], axis=-1)
    ring, segment = np.divmod(quads.reshape(-1, 3), segments)
    return points[:, ring, segment].reshape(-1, 3, 3), normals[:, ring, segment].reshape(-1, 3, 3)


def cylinder_surface(radius: float, half_height: float, segments: int = _SEGMENTS) -> tuple[Floats, Floats]:
    """The corners and corner normals of a cylinder around the y axis."""
    angles = np.linspace(0, 2 * np.pi, segments, endpoint=False)
    here = np.stack([np.sin(angles), np.zeros(segments), np.cos(angles)], axis=1)
    onward, up = np.roll(here, -1, axis=0), np.tile([0.0, 1.0, 0.0], (segments, 1))
    # For each segment: two triangles of the side, one of the top and one of the bottom.
    outward = np.stack(
        [here, onward, onward, here, onward, here, 0 * up, here, onward, 0 * up, onward, here], 1
    )
    ends = up[:, None] * np.array([-1, -1, 1, -1, 1, 1, 1, 1, 1, -1, -1, -1])[:, None]
    corners, normals = radius * outward + half_height * ends, np.hstack([outward[:, :6], ends[:, 6:]])
    return corners.reshape(-1, 3, 3).astype(np.float32), normals.reshape(-1, 3, 3).astype(np.float32)


def convex_surface(planes: Floats, subject: Floats) -> Floats:
    """Returns the (m, 3, 3) triangles of the solid behind all of (k, 4) planes.

    An unbounded solid, such as a roof, is clipped around its own corners and the (2, 3) box `subject`.
    """
    centre, size = subject.mean(axis=0), np.linalg.norm(subject[1] - subject[0])
    whole = _faces_in_box(planes, centre - _FAR * size, centre + _FAR * size)
    near = np.abs(whole - centre).max(axis=-1) < _FAR * size / 2
    if near.all():
        return whole
    closest = centre
    for plane in np.tile(planes, (_PROJECTIONS, 1)):
        closest = closest - max(plane[:3] @ closest + plane[3], 0) * plane[:3]
    reach = np.vstack([whole[near], subject, closest])
    return _faces_in_box(planes, reach.min(axis=0) - _MARGIN * size, reach.max(axis=0) + _MARGIN * size)


def plane_patch(plane: Floats, subject: Floats) -> Floats:
    """(2, 3, 3) corners of a rectangle of the plane, which reaches a little beyond some (n, 3) points."""
    sides = frames_along(plane[None, :3])[0, :2]
    low, high = (subject @ sides.T).min(axis=0), (subject @ sides.T).max(axis=0)
    half = (high - low) / 2 + _MARGIN * np.linalg.norm(high - low)
    rectangle = ((low + high) / 2 + _SQUARE * half) @ sides - plane[3] * plane[:3]
    return np.asarray(rectangle[[[0, 1, 2], [0, 2, 3]]], np.float32)


def _faces_in_box(planes: Floats, low: Floats, high: Floats) -> Floats:
    walls = np.vstack([np.c_[np.eye(3), -high], np.c_[-np.eye(3), low]])
    bounds = np.vstack([np.unique(planes, axis=0), walls])
    centre, size = (low + high) / 2, np.linalg.norm(high - low)
    triangles = []
    for index, (plane, frame) in enumerate(zip(bounds, frames_along(bounds[:, :3]), strict=True)):
        face = centre - (plane[:3] @ centre + plane[3]) * plane[:3] + size * _SQUARE @ frame[:2]
        for other in np.delete(bounds, index, axis=0):
            face = _clipped(face, other)
        triangles += [face[[0, corner - 1, corner]] for corner in range(2, len(face))]
    return np.array(triangles, np.float32).reshape(-1, 3, 3)


def _clipped(polygon: Doubles, plane: Doubles) -> Doubles:
    """The part of a convex polygon that is behind a plane."""
    heights = polygon @ plane[:3] + plane[3]
    falls = heights - np.roll(heights, -1)
    behind = heights <= 0
    crosses = behind != np.roll(behind, -1)
    share = np.divide(heights, falls, out=np.zeros_like(heights), where=crosses)[:, None]
    crossings = polygon + share * (np.roll(polygon, -1, axis=0) - polygon)
    kept: Doubles = np.stack([polygon, crossings], axis=1)[np.c_[behind, crosses]]
    return kept


def frames_along(axes: Floats) -> Floats:
    """Returns (k, 3, 3) right-handed orthonormal bases, by rows. Their last rows are `axes`."""
    across = unit(np.cross(axes, np.eye(3, dtype=np.float32)[np.abs(axes).argmin(axis=1)]))
    return np.stack([across, np.cross(axes, across), axes], axis=1)

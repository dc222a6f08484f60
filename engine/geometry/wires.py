"""Outlines as (..., 2, 3) lines, many at a time."""

from functools import cache
from weakref import WeakKeyDictionary

import numpy as np

from treadle.base.exact import dots_of, lengths_of, units_of
from treadle.base.hints import Array, Floats
from treadle.base.rotations import matrices_of
from treadle.geometry.compounds import Compound
from treadle.geometry.height_fields import HeightField
from treadle.geometry.layout import ROWS_PER_EDGE
from treadle.geometry.models import convex_surface, face_normals, frames_along
from treadle.geometry.shapes import Capsule, Cylinder, Shape, Sphere, TriangleMesh

SEGMENTS = 24  # of a circle
CAP_POINTS = SEGMENTS // 4 + 1  # from a capsule's pole to its cone
GRID_CELLS = 8  # across a plane's patch: up to twice as many
COPLANAR = 1 - 1e-6  # the cosine between two faces' normals
AXES = np.eye(3, dtype=np.float32)


def strips(points: Array) -> Array:
    """Joins (..., n, 3) points in turn."""
    return np.stack([points[..., :-1, :], points[..., 1:, :]], axis=-2)


def around_z(angles: Array) -> Array:
    """Points of the unit circle, from x towards y."""
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)


CIRCLE = strips(around_z(np.linspace(0, 2 * np.pi, SEGMENTS + 1))).astype(np.float32)
BALL = np.concatenate([np.roll(CIRCLE, turn, axis=-1) for turn in range(3)])
CROSS = np.stack([-AXES, AXES], axis=1)
ROUND_Y = np.roll(CIRCLE, -1, axis=-1)


def placings(positions: Array, rotations: Array) -> Floats:
    """(k, 4, 3): the rows are each pose's axes and its position."""
    return np.concatenate([matrices_of(rotations).swapaxes(1, 2), positions[:, None]], 1, dtype=np.float32)


def placed(points: Array, poses: Floats, *, each: bool = False) -> Floats:
    """(k, ..., 3): a copy of `points` at each of `poses`. With `each`, they have that first axis already."""
    shape = points.shape[each:]
    rows = np.ones((len(poses) if each else 1, int(np.prod(shape[:-1])), 4), np.float32)
    for axis in range(3):  # far quicker than a copy of such short rows
        rows[..., axis] = points[..., axis].reshape(rows.shape[:2])
    return np.asarray(rows @ poses).reshape(len(poses), *shape)


def scaled_at(wire: Array, centres: Array, sizes: Array | float) -> Floats:
    poses = np.empty((len(centres), 4, 3), np.float32)
    poses[:, :3], poses[:, 3] = np.reshape(sizes, (-1, 1, 1)) * AXES, centres
    return placed(wire, poses)


def capsule_wires(capsules: Array) -> Floats:
    """Of (k, 2, 4) tapered capsules: the rings where the cone touches its spheres, and two profiles."""
    centres, radii = capsules[..., :3], capsules[..., 3]
    offsets = centres[:, 1] - centres[:, 0]
    lengths, narrowing = lengths_of(offsets), radii[:, 0] - radii[:, 1]
    touch = np.arcsin(np.divide(narrowing, lengths, np.sign(narrowing), where=lengths > 0).clip(-1, 1))
    poles = np.full_like(touch, np.pi / 2)
    latitudes = np.stack(
        [np.linspace(*arc, CAP_POINTS, axis=1) for arc in ((-poles, touch), (touch, poles))], 1
    )
    heights = radii[..., None] * np.sin(latitudes) + np.outer(lengths, [0, 1])[..., None]
    profiles = np.stack([radii[..., None] * np.cos(latitudes), heights], axis=-1, dtype=np.float32)
    local = (profiles.reshape(len(capsules), -1) @ _lathe()).reshape(len(capsules), -1, 3)
    wires = local @ frames_along(units_of(offsets, AXES[1]).astype(np.float32))
    wires.reshape(len(capsules), -1)[...] += np.tile(centres[:, 0], local.shape[1])
    return np.asarray(wires).reshape(len(capsules), -1, 2, 3)


@cache
def _lathe() -> Floats:
    """The matrix from the widths and heights of a capsule's profile to the ends of its lines about z."""
    along = strips(np.arange(2 * CAP_POINTS)[:, None])[..., 0]
    rings = np.repeat([[CAP_POINTS - 1] * 2, [CAP_POINTS] * 2], SEGMENTS, axis=0)
    points = np.concatenate([np.tile(along, (4, 1)), rings]).ravel()
    sides = CIRCLE[:: SEGMENTS // 4, :1].repeat(len(along), axis=0).repeat(2, axis=1)
    matrix, ends = np.zeros((2 * CAP_POINTS, 2, len(points), 3), np.float32), np.arange(len(points))
    matrix[points, 0, ends] = np.concatenate([sides, CIRCLE, CIRCLE]).reshape(-1, 3)
    matrix[points, 1, ends] = AXES[2]
    return matrix.reshape(4 * CAP_POINTS, -1)


def edges_of(triangles: Array) -> Array:
    """(e, 2): each once."""
    ends = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], -1).reshape(-1, 2).astype(np.int64))
    keys = np.sort(ends[:, 0] << 32 | ends[:, 1])
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32), axis=1)


def sides_of(corners: Array) -> Array:
    """Of (..., 3, 3) triangles."""
    return strips(corners[..., [0, 1, 2, 0], :])


def convex_wire(planes: Floats, subject: Floats) -> Floats:
    """The edges of the solid behind all of `planes`. One that is unbounded is cut off around `subject`."""
    corners = convex_surface(planes, subject)
    sides, normals = sides_of(corners), units_of(face_normals(corners))
    # A face is a fan, in which a triangle's last side is the first of the next.
    is_diagonal = np.zeros((len(corners), 3), bool)
    is_joined = (sides[:-1, 2] == sides[1:, 0, ::-1]).all(axis=(1, 2))
    is_diagonal[:-1, 2] = is_diagonal[1:, 0] = is_joined & (dots_of(normals[:-1], normals[1:]) > COPLANAR)
    return np.asarray(sides[~is_diagonal])


def plane_wire(plane: Array, subject: Array, mark: float) -> Array:
    """A grid beside the (2, 3) box `subject`, and its normal. Lines stay put as the box moves."""
    frame, reach = frames_along(plane[None, :3])[0], (subject[1] - subject[0]) / 2
    middle, half = frame[:2] @ subject.mean(axis=0), np.abs(frame[:2]) @ reach + mark
    cell = 2 ** np.floor(np.log2(2 * half.max() / GRID_CELLS))
    u, v = map(np.arange, np.floor((middle - half) / cell), np.ceil((middle + half) / cell) + 1)
    grid = np.stack(np.broadcast_arrays(cell * u[:, None], cell * v, -plane[3]), axis=-1) @ frame
    centre = grid[len(u) // 2, len(v) // 2]
    normal = [(centre, centre + cell / 2 * plane[:3])]
    return np.concatenate(
        [strips(grid).reshape(-1, 2, 3), strips(grid.swapaxes(0, 1)).reshape(-1, 2, 3), normal]
    )


def terrain_wire(field: HeightField, box: Array | None = None) -> Floats:
    """The sides of its triangles, in the cells that lie under a (2, 3) box in its own frame."""
    cells = np.array(field.heights.shape) - 1
    spacing, first, last = field.spacing[::-1], 0 * cells, cells
    if box is not None:
        span = box[:, ::-2] / spacing + cells / 2
        first, last = np.clip([np.floor(span[0]), np.ceil(span[1])], 0, cells).astype(int)
    heights = field.heights[first[0] : last[0] + 1, first[1] : last[1] + 1]
    solid = np.pad(~field.holes[first[0] : last[0], first[1] : last[1]], 1)
    z, x = ((np.arange(first[axis], last[axis] + 1) - cells[axis] / 2) * spacing[axis] for axis in range(2))
    points = np.stack(np.broadcast_arrays(x, heights, z[:, None]), axis=-1, dtype=np.float32)
    ways = (
        (points[:, :-1], points[:, 1:], solid[:-1, 1:-1] | solid[1:, 1:-1]),
        (points[:-1], points[1:], solid[1:-1, :-1] | solid[1:-1, 1:]),
        (points[1:, :-1], points[:-1, 1:], solid[1:-1, 1:-1]),
    )
    return np.concatenate([np.stack([starts, ends], axis=2)[kept] for starts, ends, kept in ways])


def cylinder_wire(radius: float, half_height: float) -> Array:
    """Around y."""
    ring, up = radius * ROUND_Y, half_height * AXES[1]
    posts = ring[:: SEGMENTS // 4, :1] + np.array([-up, up])
    return np.concatenate([ring - up, ring + up, posts])


_WIRES: WeakKeyDictionary[Shape, Floats] = WeakKeyDictionary()


def wire_of(shape: Shape) -> Floats:
    """(m, 2, 3), in its own frame. A plane has none."""
    if shape not in _WIRES:
        _WIRES[shape] = np.asarray(_make_wire(shape), np.float32)
    return _WIRES[shape]


def _make_wire(shape: Shape) -> Array:
    match shape:
        case Sphere():
            return shape.radius * BALL
        case Capsule(radius=radius, half_height=half):
            return np.asarray(capsule_wires(np.array([[(0, -half, 0, radius), (0, half, 0, radius)]]))[0])
        case Cylinder():
            return cylinder_wire(shape.radius, shape.half_height)
        case Compound():
            return np.concatenate(
                [
                    placed(wire_of(child), placings(at[None], turn[None]))[0]
                    for child, at, turn in shape.children
                ]
            )
        case HeightField():
            return terrain_wire(shape)
        case TriangleMesh():
            return np.asarray(shape.vertices[edges_of(shape.triangles)])
    starts, spans = (shape._geometry.edges[row::ROWS_PER_EDGE, :3] for row in range(2))
    return np.stack([starts, starts + spans], axis=1)

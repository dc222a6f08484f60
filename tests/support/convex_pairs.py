"""Seeded pairs of convex shapes, and their exact signed distances in float64."""

import functools
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull as Qhull
from scipy.spatial.transform import Rotation

from treadle import Box, Capsule, ConvexHull, Sphere

ARRANGEMENTS = ("separated", "touching", "deep", "parallel faces", "parallel edges")
POSES_EACH = 5


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Solid:
    """All within `radius` of the hull of `corners`. Its faces and edges owe nothing to the engine."""

    def __init__(self, shape):
        self.shape, self.radius = shape, getattr(shape, "radius", 0.0)
        if self.radius:
            half = getattr(shape, "half_height", 0.0)
            self.corners = np.array([(0.0, -half, 0.0), (0.0, half, 0.0)][: 2 if half else 1])
            self.normals, ends = np.array([(1.0, 0.0, 0.0)]), np.array([(0, len(self.corners) - 1)])
        else:
            self.corners, hull = shape.vertices, Qhull(shape.vertices)
            # Rounded, so that every machine puts the faces in the same order.
            _, firsts, faces = np.unique(
                hull.equations.round(6), axis=0, return_index=True, return_inverse=True
            )
            sides = hull.simplices[:, [(1, 2), (2, 0), (0, 1)]][faces[hull.neighbors] != faces[:, None]]
            self.normals, ends = hull.equations[firsts, :3], np.unique(np.sort(sides), axis=0)
        self.starts = self.corners[ends[:, 0]]
        self.spans = self.corners[ends[:, 1]] - self.starts
        self.size = np.linalg.norm(self.corners, axis=1).max() + self.radius

    def some_face(self, random):
        """Its normal, and a point on it."""
        normal = random.choice(self.normals)
        heights = self.corners @ normal
        corners = self.corners[heights > heights.max() - 1e-6 * self.size]
        return normal, random.dirichlet(np.ones(len(corners))) @ corners + self.radius * normal

    def some_edge(self, random):
        """Its direction, and a point on it."""
        edge = random.integers(len(self.spans))
        span = self.spans[edge]
        return unit(span) if span.any() else self.normals[0], self.starts[edge] + random.random() * span


class Pairs(NamedTuple):
    """One body, and a query in each of several poses."""

    body: Solid
    body_position: np.ndarray
    body_rotation: np.ndarray
    query: Solid
    positions: np.ndarray
    rotations: np.ndarray

    def in_the_body_frame(self):
        back = Rotation.from_quat(self.body_rotation).inv()
        return back.apply(self.positions - self.body_position), back * Rotation.from_quat(self.rotations)

    def gaps_along(self, normals):
        """Between the two shapes' shadows on each pose's normal, which is in the world."""
        axes = Rotation.from_quat(self.body_rotation).inv().apply(normals)
        return gaps_along(self.body, self.query, *self.in_the_body_frame(), axes[:, None])[:, 0]

    def exact(self):
        """Each pose's distance, and a normal in the world that has it."""
        distances, normals = exact(self.body, self.query, *self.in_the_body_frame())
        return distances, Rotation.from_quat(self.body_rotation).apply(normals)


def turned(turns, vectors):
    return vectors @ turns.as_matrix().transpose(0, 2, 1)


def gaps_along(body, query, positions, turns, axes):
    columns = axes.transpose(0, 2, 1)
    lowest = ((turned(turns, query.corners) + positions[:, None]) @ columns).min(axis=1)
    return lowest - (body.corners @ columns).max(axis=1) - body.radius - query.radius


def exact(body, query, positions, turns):
    """The signed distance is the greatest gap along any axis. This tries each axis that two features give."""

    def from_edges(points, starts, spans):
        offsets, spans = points[..., :, None, :] - starts[..., None, :, :], spans[..., None, :, :]
        return np.cross(spans, np.cross(offsets, spans))

    corners, starts = (turned(turns, points) + positions[:, None] for points in (query.corners, query.starts))
    spans, normals = turned(turns, query.spans), turned(turns, query.normals)
    crossed = np.cross(body.spans[:, None], spans[:, None])
    candidates = [
        np.broadcast_to(body.normals, (len(positions), *body.normals.shape)),
        -normals,
        crossed,
        -crossed,
        corners[:, None] - body.corners[:, None],
        from_edges(corners, body.starts, body.spans),
        -from_edges(body.corners, starts, spans),
    ]
    axes = np.concatenate([each.reshape(len(positions), -1, 3) for each in candidates], axis=1)
    lengths = np.sqrt(np.einsum("pai,pai->pa", axes, axes))
    axes /= np.maximum(lengths, 1e-100)[..., None]
    gaps = np.where(lengths > 1e-100, gaps_along(body, query, positions, turns, axes), -np.inf)
    return gaps.max(axis=1), axes[np.arange(len(axes)), gaps.argmax(axis=1)]


def solids(random):
    """From 2 cm to 5 m. One hull has more corners than a warp has lanes."""

    def rock(corners, radii):
        return ConvexHull(unit(random.normal(size=(corners, 3))) * radii)

    angles = np.arange(7) * 2 * np.pi / 7
    prism = [(0.4 * np.cos(angle), y, 0.4 * np.sin(angle)) for angle in angles for y in (-0.3, 0.3)]
    shapes = [
        *(Sphere(radius) for radius in (0.02, 0.3, 0.5, 3.0)),
        *(Capsule(*sizes) for sizes in [(0.02, 0.03), (0.25, 0.5), (0.05, 1.5), (1.0, 2.0), (0.6, 0.05)]),
        *(Box(half) for half in (0.02, 0.5, (0.2, 0.4, 0.7), (2.0, 0.02, 1.0), (5.0, 0.5, 5.0))),
        rock(4, 0.8),
        rock(8, 0.03),
        rock(10, (3.0, 1.0, 2.0)),
        rock(34, 0.5),
        ConvexHull(prism),
        ConvexHull(Box((0.5, 0.25, 0.5)).vertices + (0.3, 0.1, 0.0)),
    ]
    return [Solid(shape) for shape in shapes]


def alignments(random, sources, targets):
    """Each takes a source to its target, with any twist about it. Some are square on, and some barely off."""

    def frames(axes):
        aside = unit(np.cross(axes, np.eye(3)[np.abs(axes).round(6).argmin(axis=1)]))
        return Rotation.from_matrix(np.stack([axes, aside, np.cross(axes, aside)], axis=2))

    count = len(sources)
    twists = random.uniform(0, 4, count)
    twists = np.pi / 2 * np.where(random.random(count) < 0.4, np.floor(twists), twists)
    tilts = random.normal(size=(count, 3)) * random.choice([0, 0, 0, 1e-6, 1e-5, 1e-4, 1e-3], (count, 1))
    twisted = frames(targets) * Rotation.from_rotvec(np.outer(twists, (1, 0, 0))) * frames(sources).inv()
    return Rotation.from_rotvec(tilts) * twisted


def arrange(random, arrangement, body, query):
    """The query's positions and turns in the body's frame."""
    count, small = POSES_EACH, min(body.size, query.size)
    directions, turns = (
        unit(random.normal(size=(count, 3))),
        Rotation.from_quat(random.normal(size=(count, 4))),
    )
    if arrangement == "deep":
        return directions * random.choice([0, 0.1, 0.2, 0.4], (count, 1)) * max(body.size, query.size), turns
    if arrangement in ("separated", "touching"):
        positions = directions * (body.size + query.size) * random.uniform(1.01, 1.5, (count, 1))
        distances, normals = exact(body, query, positions, turns)
        shares = (0.01, 0.1, 1, 3) if arrangement == "separated" else (0, 0, 1e-5, -1e-5, 1e-3, -1e-3, -0.02)
        return positions + normals * (random.choice(shares, count) * small - distances)[:, None], turns
    feature = Solid.some_face if arrangement == "parallel faces" else Solid.some_edge
    (targets, on_body), (sources, on_query) = (
        np.swapaxes([feature(solid, random) for _ in range(count)], 0, 1) for solid in (body, query)
    )
    turns = alignments(random, -sources, targets)
    gaps = random.choice([0, 1e-4, -1e-4, 0.01, -0.01, 0.3, -0.3], (count, 1)) * small
    away = targets if arrangement == "parallel faces" else unit(np.cross(targets, directions))
    return on_body - turns.apply(on_query) + gaps * away, turns


@functools.cache
def seeded_pairs(seed=0):
    """10,000: each of 20 shapes with each, in 25 poses. All numbers survive float32."""
    random, made = np.random.default_rng(seed), []
    for body, query in product(solids(random), repeat=2):
        is_upright = random.random() < 0.3
        turn = Rotation.identity() if is_upright else Rotation.from_quat(random.normal(size=4))
        position = random.uniform(-1, 1, 3) * body.size
        positions, turns = zip(*(arrange(random, each, body, query) for each in ARRANGEMENTS), strict=True)
        poses = [
            position,
            turn.as_quat(),
            position + turn.apply(np.concatenate(positions)),
            (turn * Rotation.concatenate(turns)).as_quat(),
        ]
        poses = [each.astype(np.float32).astype(np.float64) for each in poses]
        made.append(Pairs(body, *poses[:2], query, *poses[2:]))
    return made

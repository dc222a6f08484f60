"""A heap of mixed bodies, poured into a square bin."""

import numpy as np

from support.levels import centres_of
from treadle import Box, Capsule, ConvexHull, Sphere

REACH = 0.5  # no body's surface is farther from its origin
JITTER = 0.04
PITCH = 1.1  # over twice those two together, so that nothing overlaps at the start
MOST_LAYERS = 16
HALF_THICKNESS = 0.5


def hull_shapes(random):
    """Rocks of 8 to 23 corners."""
    shapes = []
    for corners in range(8, 24):
        points = random.normal(size=(corners, 3))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        shapes.append(ConvexHull(points * REACH * random.uniform(0.7, 1.0, 3)))
    return shapes


def plain_shapes(random):
    """Sixteen of each kind, so that each is as common as hulls."""
    return [
        shape
        for _ in range(16)
        for shape in (
            Sphere(REACH * random.uniform(0.5, 0.9)),
            Capsule(*REACH * random.uniform(0.35, 0.5, 2)),
            Box(REACH * random.uniform(0.35, 3**-0.5, 3)),
        )
    ]


def add_bin(world, half_width, height):
    """The floor's top is at y = 0."""
    middle, outer = half_width + HALF_THICKNESS, half_width + 2 * HALF_THICKNESS
    world.add_body(Box((outer, HALF_THICKNESS, outer)), (0, -HALF_THICKNESS, 0), kind="static")
    for side in (-middle, middle):
        world.add_body(Box((HALF_THICKNESS, height / 2, outer)), (side, height / 2, 0), kind="static")
        world.add_body(Box((outer, height / 2, HALF_THICKNESS)), (0, height / 2, side), kind="static")


def pour(world, count, hulls_only=False, **settings):
    """The bodies start on a lattice over the floor. Returns them, and half of the bin's inner width."""
    random = np.random.default_rng(0)
    shapes = hull_shapes(random) + ([] if hulls_only else plain_shapes(random))
    layers = min(MOST_LAYERS, round(count ** (1 / 3)))
    side = int(np.ceil(np.sqrt(count / layers)))
    half_width = PITCH * side / 2
    add_bin(world, half_width, PITCH * (layers + 1))

    cells = np.indices((layers, side, side)).reshape(3, -1).T[:count, [1, 0, 2]]
    positions = PITCH * (cells + 0.5) - (half_width, 0, half_width)
    batch = world.add_bodies(
        [shapes[index] for index in random.integers(len(shapes), size=count)],
        positions + random.uniform(-JITTER, JITTER, (count, 3)),
        rotations=random.normal(size=(count, 4)),
        **settings,
    )
    return batch, half_width


def count_outside(batch, half_width):
    """By their centres of mass, since a hull's origin need not lie within it."""
    x, y, z = centres_of(batch).T
    return int(np.count_nonzero(~((np.abs(x) < half_width) & (y > 0) & (np.abs(z) < half_width))))

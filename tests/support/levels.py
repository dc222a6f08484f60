"""Levels as games build them, and bodies thrown about in them."""

from itertools import product

import numpy as np

from treadle import Box, Capsule, ConvexHull, Fabric, Sphere, TriangleMesh
from treadle.base.rotations import inverse, rotate

HALF_ROOM, CEILING = 6.0, 7.0
GROUNDS = ("smooth", "ridged", "tiled")
TILINGS = ("boxes", "hulls", "meshes", "mixed", "one mesh")
ALONE = {"collision_group": 2, "collision_mask": 1}  # so that a batch is many separate trials


def quad(half):
    return TriangleMesh(
        [(-half, 0, -half), (-half, 0, half), (half, 0, half), (half, 0, -half)], [(0, 1, 2, 3)]
    )


def lay_tiles(world, tiling, size, along, across, rotation=(0, 0, 0, 1), **settings):
    """Flush tiles whose tops cover x from 0 to `along` and z within `across` of 0, before the `rotation`."""
    counts = np.ceil([along / size, 2 * across / size]).astype(int)
    cells = np.indices((counts[0], 1, counts[1])).reshape(3, -1).T
    centres = size * (cells + (0.5, 0, 0.5 - counts[1] / 2))
    settings = {"kind": "static", "rotations": rotation, **settings}
    if tiling == "one mesh":
        grid = Fabric.grid(*counts + 1, size=tuple(size * counts))
        return world.add_body(TriangleMesh(grid.vertices + centres.mean(axis=0), grid.triangles), **settings)
    slab = Box((size / 2, 0.05, size / 2))
    kinds = {"boxes": slab, "hulls": ConvexHull(slab.vertices - (0, 0.05, 0)), "meshes": quad(size / 2)}
    names = np.take(list(kinds), cells.sum(axis=1) % 3) if tiling == "mixed" else [tiling] * len(cells)
    centres[:, 1] = [-0.05 * (name == "boxes") for name in names]
    return world.add_bodies(
        [kinds[name] for name in names], rotate(np.array(rotation, float), centres), **settings
    )


def build_room(world, ground, seed=0):
    """A closed room of thin walls. Returns the height of its floor, as a function of x and z."""
    walls = Box((HALF_ROOM, CEILING, HALF_ROOM))
    if ground == "tiled":
        tiles = lay_tiles(world, "mixed", 1.0, 2 * HALF_ROOM, HALF_ROOM)
        tiles.positions = tiles.positions - (HALF_ROOM, 0, 0)
        for axis, side in product(range(3), (-1, 1)):
            across = np.eye(3)[axis]
            half = np.where(across, 0.005, walls.half_extents + 1)
            world.add_body(Box(half), side * across * (walls.half_extents + 0.005), kind="static")
        return lambda x, z: np.zeros_like(x)

    from matplotlib.tri import LinearTriInterpolator, Triangulation

    grid = Fabric.grid(29, 29, 2 * HALF_ROOM + 2)
    x, _, z = grid.vertices.T.astype(float)
    y = (
        0.5 * np.sin(x) * np.cos(z)
        if ground == "smooth"
        else np.random.default_rng(seed).uniform(-0.3, 0.3, len(x))
    )
    world.add_body(TriangleMesh(np.column_stack([x, y, z]), grid.triangles))
    world.add_body(TriangleMesh(walls.vertices, walls.triangles))
    height = LinearTriInterpolator(Triangulation(x, z, grid.triangles), y)
    return lambda x, z: height(x, z).filled(np.inf)


def props(random):
    """Round, stout, flat and long ones, from 2 cm to 1 m."""
    shapes = []
    for size in np.exp(random.uniform(np.log(0.02), np.log(0.5), 3)):
        shapes += [Sphere(size / 2), Box(size * random.uniform(0.5, 1, 3)), Capsule(size / 2, size / 2)]
        shapes += [Box((size, size / 60, size)), Box((size, size / 25, size / 25)), Capsule(size / 25, size)]
        shapes += [ConvexHull(size * random.uniform(-1, 1, (12, 3)) * (1, flat, 1)) for flat in (1, 0.1)]
    return shapes


def directions(random, count):
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def throw(world, count, seed, top_speed=150):
    """Every way, from rest to `top_speed`, with spins of up to 200 rad/s. A third of them bounce."""
    random = np.random.default_rng(seed)
    shapes = props(random)
    return world.add_bodies(
        [shapes[index] for index in random.integers(len(shapes), size=count)],
        random.uniform((-4.5, 1.5, -4.5), (4.5, 5, 4.5), (count, 3)),
        rotations=random.normal(size=(count, 4)),
        velocities=directions(random, count) * top_speed * random.random((count, 1)) ** 3,
        angular_velocities=directions(random, count) * 200 * random.random((count, 1)) ** 3,
        restitution=random.choice([0, 0, 1], count) * random.uniform(0.3, 0.9, count),
        friction=random.uniform(0, 1, count),
        **ALONE,
    )


def centres_of(bodies):
    arms = {shape: shape.centre_of_mass for shape in set(bodies.shapes)}
    return bodies.positions + rotate(bodies.rotations, np.array([arms[shape] for shape in bodies.shapes]))


def count_lost(world, bodies, height, frames):
    """Those whose centre of mass is ever under the floor or outside the room, or that fail."""
    lost = np.zeros(len(bodies), bool)
    for _ in range(frames):
        world.step(1 / 60)
        x, y, z = centres_of(bodies).T
        lost |= ~((np.maximum(np.abs(x), np.abs(z)) < HALF_ROOM) & (y > height(x, z)) & (y < CEILING))
    return int(np.count_nonzero(lost | bodies.failed))


def energies(bodies):
    """For each kilogram, on Earth."""
    own = rotate(inverse(bodies.rotations), bodies.angular_velocities)
    turning = np.einsum("ni,nij,nj->n", own, [shape.inertia for shape in bodies.shapes], own)
    return (np.square(bodies.velocities).sum(axis=1) + turning) / 2 + 9.81 * centres_of(bodies)[:, 1]


def deepest_overlaps(world, bodies):
    """Of bodies that are ALONE, with the level."""
    depths, shapes = np.zeros(len(bodies)), np.array(bodies.shapes)
    for shape in set(shapes):
        own = np.flatnonzero(shapes == shape)
        hits = world.overlaps(shape, bodies.positions[own], bodies.rotations[own], mask=1)
        np.maximum.at(depths, own[hits["query"]], -hits["distance"])
    return depths

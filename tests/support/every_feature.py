"""Small scenes that between them use every feature of both solvers, each with the frames that it needs."""

from functools import partial
from itertools import product

import numpy as np

from support import levels, rigs, ropes, short_scenes, touching
from support.cloth import box_mesh, irregular
from support.features import SETUPS
from support.soft import jellies
from support.surfaces import SURFACE_SCENES
from support.tears import rafted, torn
from treadle import Box, Capsule, ConvexHull, DistanceField, Fabric, Sphere, TriangleMesh
from treadle.apps import scenes
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.ropes import hair


def played(world):
    game = Game(world)
    for _ in range(40):
        game.frame()


def windy(world):
    world.wind, world.cloth_collision_distance = (3, 0, 1), 0.02
    capes = world.add_cloths(Fabric.grid(24, 24, pinned="back"), 5, gusts=0.5, self_collision_distance=0.02)
    capes.origin = np.outer(np.arange(5), (0, 0.05, 0))
    world.colliders.capsules = [[(-1, -0.5, 0, 0.1), (1, -0.5, 0, 0.1)]]


def coupled(world):
    world.add_plane(offset=1)
    world.add_cloth(Fabric.grid(24, 24, pinned=[0, 23, 552, 575]), pushes_bodies=True, areal_density=2)
    places = np.outer((-1, 0, 1), (0.3, 0, 0)) + 0.2
    world.add_bodies([Sphere(0.1), Box(0.1), Capsule(0.05, 0.1)], places, mass=1)
    pole = world.add_body(Box((0.5, 0.02, 0.02)), (0, 1, 2))
    world.add_joint("hinge", pole, anchor=(-0.5, 1, 2), axis=(0, 0, 1))
    world.add_cloth(Fabric.grid(12, 12, plane="xy", pinned="top"), origin=(0, 0.5, 2)).pin_to(pole)


def soft(world):
    """Settings that go through an exponential or a root, on curved and irregular meshes with tethers."""
    flat = Fabric.grid(16, 16)
    x, _, z = flat.vertices.T
    dome = Fabric.from_mesh(np.column_stack([x + z, 1 - x * x - z * z, z]), flat.triangles, pinned=range(16))
    softness = {"stretch_stiffness": 0.3, "bend_stiffness": 1e-4, "angle_stiffness": 0.2, "damping": 1.7}
    world.add_cloths(dome, 3, iterations=[1, 2, 3], frequency=[200, 300, 330], **softness)
    world.add_cloth(irregular(30, pinned="back"), long_link_threshold=0, stretch_limit=1.1)


def in_an_open_box(world):
    """Near the hole, the field's sign hangs on the winding number."""
    vertices, faces = box_mesh((-0.2, -0.45, -0.2), (0.2, -0.05, 0.2))
    fields = [DistanceField.from_mesh(vertices, faces[1:], resolution=24)]
    world.add_cloth(Fabric.grid(16, 16), fields=fields)


def hulls(world):
    """Symmetric ones tie wherever they can, and two have more corners than they may keep."""
    lattice = np.array([*product(range(-3, 4), repeat=3)], float)
    lattice = lattice[lattice.any(axis=1)]
    ball = 0.2 * lattice / np.sqrt(np.square(lattice).sum(axis=1, keepdims=True))
    rock = (np.random.default_rng(0).random((300, 3)) - 0.5) * (0.5, 0.3, 0.2)
    shapes = [ConvexHull(ball), ConvexHull(ball, 200), ConvexHull(0.05 * lattice), ConvexHull(rock, 20)]
    ground = Fabric.grid(12, 12, size=6)
    x, _, z = ground.vertices.T
    world.add_body(TriangleMesh(np.column_stack([x, 0.05 * (x * x + z * z), z]), ground.triangles))
    places = [(0.1 * (level % 3), 0.3 + 0.5 * level, 0.07 * level) for level in range(8)]
    world.add_bodies(shapes * 2, places, angular_velocity=(1, 2, 3), restitution=0.3)


def jointed(world):
    world.add_plane()
    rigs.ragdoll(world, np.array([0, 0.5, 0]), velocity=(1, 0, 2))
    rigs.chain(world, ["ball", "hinge", "fixed", "distance"] * 2, Box(0.05), 1, 0.3, origin=(2, 3, 0))


def netted(world):
    rigs.net(world, 24)


def thrown(world):
    levels.build_room(world, "tiled")
    levels.throw(world, 60, 0)


def decked(world):
    """A hub, heavy bodies on light ones, and a kinematic one that traps another."""
    world.add_plane()
    world.add_body(Box((3, 0.1, 3)), (0, 0.1, 0), mass=5000)
    world.add_bodies(Box(0.1), np.indices((10, 1, 10)).reshape(3, -1).T * 0.5 + (-2.2, 0.35, -2.2))
    world.add_bodies(Box(0.2), [(5, 0.2, 0), (5, 0.6, 0), (7, 0.2, 0)], mass=[1, 500, 1])
    world.add_body(Box(0.2), (7, 0.7, 0), kind="kinematic", velocity=(0, -0.3, 0))


def roped(world):
    """Ropes in shared memory and out of it, one of which touches itself, and hair."""
    ropes.knotted(world)
    ropes.slung(world, 24, (100, 20), target_length=2.5, breaking_tension=900)
    hair(world, 6, 12, 2)


SCENES = {
    "dressed": (partial(short_scenes.dressed, frames=30), 15),
    "furnished": (partial(short_scenes.furnished, frames=16), 15),
    **{fill.__name__: (fill, 15) for fill in (played, windy, soft, netted)},
    **{
        fill.__name__: (fill, 60) for fill in (coupled, in_an_open_box, hulls, roped, jointed, thrown, decked)
    },
    **{name: (partial(add, fabric=Fabric.grid(16, 16, pinned="back")), 30) for name, add in SETUPS.items()},
    **{
        name: (getattr(short_scenes, name), 6) for name in ("poured", "peopled", "crumpled", "woken", "tiled")
    },
    **{fill.__name__: (fill, 30) for fill in SURFACE_SCENES},
    "jellies": (jellies, 15),
    "torn": (torn, 10),
    "rafted": (rafted, 10),
    "touching": (touching.add_all, 10),
    "embodied": (short_scenes.embodied, 4),
    "capes": (partial(scenes.crowd, count=19), 30),
    "default_capes": (partial(scenes.crowd, count=19, base={}), 30),
}

"""Small scenes with surface contact, materials and loads, for the tests that compare devices and plans."""

import numpy as np

from support.cloth import sheet_by_its_corners
from support.features import SETUPS
from treadle import Box, Fabric, Sphere
from treadle.apps import scenes
from treadle.apps.scenes import showcase

SURFACE = {"contact": "surface"}


def layered(world):
    showcase.layers(world, 14)
    for sheet in world.cloths:
        sheet.velocities = (0, -3, 0)


def wrung(world):
    scenes.twist(world, 16, rate=12)


def tangled(world):
    fabric, random = Fabric.grid(12, 12), np.random.default_rng(0)
    world.colliders.planes = [(0, 1, 0, 0.03)]
    for layer in (0, 0, 1):
        noise = 0.02 * (random.random(fabric.vertices.shape) - 0.5)
        world.add_cloth(fabric, positions=fabric.vertices + noise, layer=layer, **SURFACE)


def surfaces_with_every_feature(world):
    """Each is an island of its own."""
    fabric = Fabric.grid(10, 10, pinned="back")
    for bit, name in enumerate(
        ("in_spheres", "among_solids", "pushing_bodies", "with_hinges_and_virtual_particles")
    ):
        cloth = SETUPS[name](world, fabric)
        cloth.contact, cloth.collision_group, cloth.collision_mask = "surface", 1 | 4 << bit, 2


def woven(world):
    for place, contact in enumerate(("particles", "surface")):
        fabric = Fabric.grid(12, 12, 0.5, pinned="back")
        world.add_cloths(fabric, 2, material="cotton", contact=contact, origin=[(place, 0, 0), (place, 0, 1)])
    world.add_cloth(
        Fabric.grid(12, 8, plane="xy", pinned="left"), material="silk", wind=(9, 0, 1), origin=(4, 0, 0)
    )


def loaded(world):
    world.add_plane(offset=0.5)
    sheet_by_its_corners(world, 12, **SURFACE)
    world.add_body(Box(0.1), (0.02, 0.12, 0), mass=5)
    ball = world.add_body(Sphere(0.1), (3, -0.35, 0), velocity=(0, -3, 0), restitution=0.8)
    world.add_cloth(Fabric.grid(6, 6, 0.3, pinned="left"), origin=(3.3, -0.35, 0)).pin_to(ball)


SURFACE_SCENES = [layered, wrung, tangled, surfaces_with_every_feature, woven, loaded]

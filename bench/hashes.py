"""Prints a hash of each scene's state. A change that should alter no result must print the same lines."""

import argparse
import hashlib

import numpy as np

from treadle import Box, Capsule, Fabric, Sphere, World
from treadle.apps import scenes
from treadle.apps.scenes.game import Game

FRAMES = 45


def windy(world):
    world.wind, world.cloth_collision_distance = (3, 0, 1), 0.02
    capes = world.add_cloths(Fabric.grid(24, 24, pinned="back"), 5, gusts=0.5, self_collision_distance=0.02)
    capes.origin = np.outer(np.arange(5), (0, 0.05, 0))
    world.colliders.capsules = [[(-1, -0.5, 0, 0.1), (1, -0.5, 0, 0.1)]]


def coupled(world):
    world.add_plane(offset=1)
    world.add_cloth(Fabric.grid(24, 24, pinned=[0, 23, 552, 575]), pushes_bodies=True, areal_density=2)
    world.add_bodies(
        [Sphere(0.1), Box(0.1), Capsule(0.05, 0.1)], np.outer((-1, 0, 1), (0.3, 0, 0)) + 0.2, mass=1
    )
    pole = world.add_body(Box((0.5, 0.02, 0.02)), (0, 1, 2))
    world.add_joint("hinge", pole, anchor=(-0.5, 1, 2), axis=(0, 0, 1))
    world.add_cloth(Fabric.grid(12, 12, plane="xy", pinned="top"), origin=(0, 0.5, 2)).pin_to(pole)


def game(world):
    played = Game(world)
    for _ in range(FRAMES):
        played.frame()


def state_hash(build, device):
    digest = hashlib.sha256()
    with World(device) as world:
        build(world)
        for frame in range(FRAMES):
            world.step(1 / 30 if frame % 10 == 9 else scenes.FRAME_DT)
        for item in (*world.cloths, *world.bodies):
            digest.update(item.positions.tobytes() + item.velocities.tobytes())
    return digest.hexdigest()[:16]


if __name__ == "__main__":
    builders = {**scenes.STANDARD, "windy": windy, "coupled": coupled, "game": game}
    builders |= {f"{name}-defaults": scenes.AT_DEFAULTS[name] for name in ("cape", "batch", "garment")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    parser.add_argument("scenes", nargs="*", default=list(builders), metavar="scene")
    options = parser.parse_args()
    for name in options.scenes:
        print(name, state_hash(builders[name], options.device), flush=True)

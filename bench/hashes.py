"""Prints a hash of each scene's state.

A change that should alter no result must print the same lines, and so must the CPU of every platform.
"""

import argparse
import hashlib
import sys
from pathlib import Path

import numpy as np

TESTS = Path(__file__).parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from support.every_feature import SCENES  # noqa: E402
from treadle import Sphere, World  # noqa: E402
from treadle.apps import scenes  # noqa: E402

CLOTH_RESULTS = ("positions", "velocities", "world_positions", "normals", "asleep")
BODY_RESULTS = ("positions", "rotations", "velocities", "angular_velocities", "asleep")
ROPE_RESULTS = ("positions", "velocities", "rotations", "tensions", "asleep")
PROBES = np.indices((5, 1, 5)).reshape(3, -1).T * 0.375 - 0.75


def results(world):
    yield from (getattr(cloth, name) for cloth in world.cloths for name in CLOTH_RESULTS)
    yield from (getattr(body, name) for body in world.bodies for name in BODY_RESULTS)
    yield from (getattr(rope, name) for rope in world.ropes for name in ROPE_RESULTS)
    if world.bodies:
        yield from world.contact_events
        yield world.cast_rays(PROBES + (0, 9, 0), (0.125, -1, 0))
        yield world.overlaps(Sphere(0.5), PROBES)


def state_hash(start, frames, device):
    digest = hashlib.sha256()
    with start(device) as world:
        for frame in range(frames):
            world.step(1 / 30 if frame % 10 == 9 else scenes.FRAME_DT)
        for result in results(world):
            digest.update(np.asarray(result).tobytes())
    return digest.hexdigest()[:16]


def filled(fill):
    def start(device):
        fill(world := World(device))
        return world

    return start


def loaded(path):
    return lambda device: World.load(path, device)


SMALL = {name: (filled(fill), frames) for name, (fill, frames) in SCENES.items()}
SMALL |= {path.stem: (loaded(path), 20) for path in sorted(TESTS.glob("world/saved/*.treadle"))}
LARGE = {name: (filled(fill), 45) for name, fill in scenes.STANDARD.items()}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device")
    names = ", ".join(LARGE)
    parser.add_argument("scenes", nargs="*", metavar="scene", help=f"default: all small ones; also {names}")
    options = parser.parse_args()
    for name in options.scenes or SMALL:
        print(name, state_hash(*(SMALL | LARGE)[name], options.device), flush=True)

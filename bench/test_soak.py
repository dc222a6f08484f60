"""A long game must not grow."""

import gc

import numpy as np
import psutil
import pytest

from treadle import Box, Fabric, World
from treadle.apps import scenes

FRAMES = 100_000
MEGABYTE = 2**20


class Meddler:
    """Keeps up to eight cloths and batches, and some bodies, coming, going and changing."""

    def __init__(self, world):
        self._world, self._random = world, np.random.default_rng(0)
        self._fabrics = [Fabric.grid(side, side, pinned="back") for side in (4, 7, 10)]
        self._snapshot = world.snapshot()

    def frame(self):
        world, roll = self._world, self._random.random()
        cloths = world.cloths
        if not cloths or (roll < 0.03 and len(cloths) < 8):
            self._add()
        frame = world.simulate(self._random.uniform(0, 0.02))
        if cloths:
            self._meddle(cloths[self._random.integers(len(cloths))], roll)
        if 0.7 < roll < 0.73:
            self._meddle_with_bodies()
        if roll > 0.99:
            frame.then(lambda _: None)
        frame.wait()

    def _add(self):
        pick = self._random.integers(4)
        fabric = self._fabrics[pick] if pick < 3 else Fabric.grid(5, 6, pinned="left")
        if self._random.random() < 0.5:
            self._world.add_cloth(fabric, **scenes.CAPE)
        else:
            self._world.add_cloths(fabric, self._random.integers(1, 4), self_collision_distance=0.05)

    def _meddle_with_bodies(self):
        world, random = self._world, self._random
        bodies = world.bodies
        if len(bodies) > random.integers(6):
            world.remove(bodies[random.integers(len(bodies))])
            return
        batch = world.add_bodies(Box(random.uniform(0.1, 0.5)), random.random((random.integers(2, 6), 3)))
        world.add_joint("ball", batch[0], anchor=(0, 0, 0))
        batch[1].apply_impulse(random.random(3))
        world.cast_rays((0, 9, 0), (0, -1, 0))

    def _meddle(self, cloth, roll):
        world, random = self._world, self._random
        changes = [
            lambda: world.remove(cloth),
            lambda: world.remove(cloth),
            lambda: setattr(cloth, "spheres", random.random((random.integers(4), 4))),
            lambda: setattr(cloth, "origin", random.random(3)),
            lambda: setattr(cloth, "frequency", random.uniform(60, 400)),
            lambda: setattr(cloth, "velocities", random.random(3)),
            lambda: setattr(world.colliders, "spheres", random.random((random.integers(2), 4))),
            lambda: setattr(world, "wind", random.random(3)),
            lambda: world.remove(world.add_task("passing", lambda _: None)),
            lambda: (cloth.normals, cloth.positions),
            lambda: cloth.device_array("world_positions"),
            cloth.reset,
            cloth.sleep,
        ]
        if roll < 0.01 * len(changes):
            changes[random.integers(len(changes))]()
        elif 0.5 < roll < 0.502:
            self._snapshot = world.snapshot()
        elif 0.6 < roll < 0.601:
            world.restore(self._snapshot)


def usage(world):
    gc.collect()
    process, context = psutil.Process(), world.cuda_context
    return np.array(
        [process.memory_info().rss, -context.free_bytes() if context else 0, process.num_threads()]
    )


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.benchmark(group="changes")
def test_random_changes_keep_memory_and_threads_flat(benchmark, device):
    with World(device) as world:
        meddler = Meddler(world)

        def frames(count):
            for _ in range(count):
                meddler.frame()

        frames(FRAMES // 20)
        before = usage(world)
        benchmark.pedantic(frames, (FRAMES // 10,), rounds=10)
        host, on_device, threads = usage(world) - before
        assert world.device.startswith(device)
    benchmark.extra_info.update(
        host_growth_mb=host / MEGABYTE, device_growth_mb=on_device / MEGABYTE, new_threads=int(threads)
    )
    assert host < 4 * MEGABYTE
    assert on_device < 4 * MEGABYTE
    assert threads == 0

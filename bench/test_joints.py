"""What joints cost, with sleeping off. A time only counts if they hold."""

import numpy as np
import pytest

from harness.recording import open_world, record_frames
from support import rigs
from treadle import Box, Capsule
from treadle.apps.scenes.measuring import stepper

pytestmark = pytest.mark.benchmark(group="bodies")


def door(world):
    rig = rigs.Rig(world, Box((0.5, 1, 0.03)), [(0.5, 1, 0)], angular_velocities=(0, 1, 0))
    rig.join("hinge", 0, None, (0, 1, 0), axis=(0, 1, 0), limits=(-1, 1))
    return [rig]


def ragdolls(world):
    world.add_plane()
    rotations = np.random.default_rng(0).normal(size=(100, 4))
    rotations /= np.linalg.norm(rotations, axis=1, keepdims=True)
    return [
        rigs.ragdoll(world, np.array([4 * (index // 10), 2.5, 4 * (index % 10)]), rotations[index])
        for index in range(100)
    ]


JOINTED = {
    "door": door,
    "chain": lambda world: [rigs.chain(world, ["ball"] * 30, Capsule(0.03, 0.05), 1, 0.2)],
    "ragdolls": ragdolls,
    "small net": lambda world: [rigs.net(world, 8)],
    "large net": lambda world: [rigs.net(world, 32)],
}


@pytest.mark.parametrize("scene", JOINTED)
def test_joints(benchmark, device, scene):
    with open_world(device) as world:
        made = JOINTED[scene](world)
        record_frames(benchmark, stepper(world))
        benchmark.extra_info["gap_mm"] = 1e3 * max(float(rig.gap()) for rig in made)
    assert benchmark.extra_info["gap_mm"] < 20

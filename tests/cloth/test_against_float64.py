import numpy as np
import pytest

from support.cloth import distances, irregular
from support.float64_solver import Float64Cloth
from treadle import Fabric, World
from treadle.apps import scenes

# float32 rounding, over at most 100 substeps, stays far below this. A wrong term shows as millimetres.
TOLERANCE = 1e-4

COLLIDERS = {
    "spheres": [(0.2, -0.22, 0.1, 0.15), (-0.3, -0.1, 0.3, 0.07)],
    "capsules": [[(-0.4, -0.25, -0.1, 0.18), (0.4, -0.12, -0.2, 0.04)]],
    "planes": [(0.1, 1, -0.2, 0.3)],
}


def assert_follows(world, cloth, frames, edit=None):
    twin = Float64Cloth(cloth)
    for _ in range(frames):
        world.step(1 / 60)
        twin.step(1 / 60)
        if edit:
            edit()
    assert distances(cloth.fabric.vertices, twin.positions).max() > 100 * TOLERANCE
    assert distances(cloth.positions, twin.positions).max() < TOLERANCE
    assert distances(cloth.velocities, twin.velocities).max() < TOLERANCE * cloth.frequency


def test_the_cape(device):
    with World(device) as world:
        assert_follows(world, scenes.cape(world), 20)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"tethers": False, "stretch_stiffness": 0.3, "shear_stiffness": 0.05, "bend_stiffness": 0.0},
        {"frequency": 120, "damping": 3.0, "shear_stiffness": 0.0},
        {"wind": (2, 1, 3), "lift": 0.7, "drag": 0.5, "areal_density": 0.1, "flutter": 0},
        {"friction": 0.0, "drag": 0.0, **COLLIDERS},
        {"friction": 0.4, "thickness": 0.02, **COLLIDERS},
    ],
    ids=["defaults", "soft", "slow", "windy", "slippery", "rough"],
)
def test_an_irregular_mesh(device, settings):
    with World(device) as world:
        assert_follows(world, world.add_cloth(irregular(13, pinned=[0, 5, 12]), **settings), 18)


def test_moving_colliders(device):
    with World(device) as world:
        cloth = world.add_cloth(irregular(11, pinned=range(11)), **COLLIDERS)

        def move():
            cloth.spheres = np.add(cloth.spheres, (0.004, 0.003, 0, 0.001))
            cloth.capsules = np.add(cloth.capsules, [(0, 0.004, 0.002, 0), (0.003, 0, 0, 0.001)])
            cloth.planes = np.add(cloth.planes, (0, 0, 0, -0.008))

        assert_follows(world, cloth, 15, move)


@pytest.mark.parametrize("side", [90, 130], ids=["positions in shared memory", "a team"])
def test_larger_cloths(device, side):
    with World(device, workers=3) as world:
        cloth = world.add_cloth(Fabric.grid(side, side, pinned="back"), spheres=[(0, -0.21, 0.1, 0.2)])
        assert_follows(world, cloth, 5)

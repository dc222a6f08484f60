"""Debug geometry of large worlds. It is worked out on the host, whatever the device."""

import numpy as np
import pytest

from treadle import Box, HeightField, Skin, Sphere, TriangleMesh, World
from treadle.apps import scenes

pytestmark = pytest.mark.benchmark(group="debug geometry")


def measure(benchmark, world, kind):
    """Each round is after a new frame, as in a game."""

    def step():
        world.step(scenes.FRAME_DT)

    geometry = benchmark.pedantic(lambda: world.debug_geometry(kind), setup=step, warmup_rounds=1, rounds=3)
    benchmark.extra_info["lines"] = len(geometry.lines)
    assert len(geometry.lines)


@pytest.mark.parametrize("kind", ["shapes", "contacts"])
def test_ten_thousand_bodies(benchmark, kind):
    with World("cpu") as world:
        world.add_plane()
        places = np.indices((100, 1, 100)).reshape(3, -1).T + np.array([0, 0.25, 0])
        world.add_bodies([Box(0.25), Sphere(0.25)] * 5000, places)
        measure(benchmark, world, kind)


def test_a_level_of_half_a_million_triangles(benchmark):
    with World("cpu") as world:
        terrain = HeightField(np.random.default_rng(0).random((513, 513)))
        world.add_body(TriangleMesh(terrain.vertices, terrain.triangles), kind="static")
        measure(benchmark, world, "shapes")


@pytest.mark.parametrize("kind", ["colliders", "contacts", "pins", "travel", "strain"])
def test_a_thousand_skinned_capes(benchmark, kind):
    fabric = scenes.cape_fabric()
    bones, limbs = np.zeros((len(fabric.vertices), 1), int), np.linspace(-0.4, 0.4, 6)
    capsules = [[(x, -0.06, -0.3, 0.05), (x, -0.08, 0.3, 0.06)] for x in limbs]
    skin = Skin(bones, bones + 1, travel=0.2, capsules=capsules, capsule_bones=[0] * len(limbs))
    with World("cpu") as world:
        origins = 2 * np.indices((32, 1, 32)).reshape(3, -1).T
        world.add_cloths(fabric, 1024, skin=skin, bones=[np.eye(4)], origin=origins)
        measure(benchmark, world, kind)

"""What a level's crowds cost: ragdolls in piles, and controllers on terrain."""

import numpy as np
import pytest

from harness import ragdolls
from harness.recording import open_world, record_frames
from treadle import Box, HeightField
from treadle.apps.scenes import FRAME_DT
from treadle.apps.scenes.measuring import stepper

pytestmark = pytest.mark.benchmark(group="bodies")


def test_ragdoll_piles(benchmark, device):
    with open_world(device) as world:
        piles = ragdolls.piles(world)
        median_ms = record_frames(benchmark, stepper(world))
        benchmark.extra_info.update(ragdolls.strains(piles))
    assert benchmark.extra_info["gap_mm"] < 10
    assert benchmark.extra_info["past_limit"] < 0.1
    assert device == "cpu" or median_ms <= 1.5


def test_controllers(benchmark, device):
    """1,024 of them walk in circles, over hills and low blocks."""
    rng = np.random.default_rng(0)
    waves = 0.5 * np.sin(np.arange(129) / 4)
    places = 3.0 * np.insert(np.indices((32, 32)).reshape(2, -1).T - 15.5, 1, 0.4, axis=1)
    headings = rng.uniform(0, 2 * np.pi, len(places)) + FRAME_DT * np.arange(377)[:, None]
    walks = 2 * np.stack([np.cos(headings), 0 * headings, np.sin(headings)], axis=-1)
    with open_world(device) as world:
        world.add_body(HeightField(waves + waves[:, None], 1.0), kind="static")
        ground = world.cast_rays(rng.uniform((-48, 9, -48), (48, 9, 48), (200, 3)), (0, -1, 0))["point"]
        world.add_bodies(Box((0.6, 0.15, 0.6)), ground, kind="static")
        crowd, frames = world.add_controllers(0.3, 1.8, places), iter(range(10**9))

        def frame():
            crowd.move(walks[next(frames) % len(walks)])
            world.step(FRAME_DT)

        median_ms = record_frames(benchmark, frame)
        assert crowd.grounded.mean() > 0.95
    assert device == "cpu" or median_ms <= 0.5

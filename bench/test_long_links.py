"""Long links must be a cheaper way to low strain than substeps are, at default settings."""

import numpy as np
import pytest

from harness.recording import open_world, record_times
from treadle.apps import scenes
from treadle.apps.scenes.measuring import seconds_of, stepper

pytestmark = pytest.mark.benchmark(group="long links")

NEVER = 10**9
FRAMES = 120
MOST_COST, MOST_STRAIN = 1.6, 0.5  # as shares of those without long links


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("mesh", ["grid", pytest.param("irregular", marks=pytest.mark.slow)])
def test_strain_and_cost(benchmark, device, mesh):
    side, frequency = (200, 240) if device == "cpu" else (1024, 1200)
    fabric = scenes.fine_fabric(side) if mesh == "grid" else scenes.irregular_fabric(side * side)
    seconds, strains = [], []
    for settings in ({"long_link_threshold": NEVER}, {}):
        with open_world(device, workers=1) as world:
            cloth = world.add_cloth(fabric, frequency=frequency, **scenes.SPHERE, **settings)
            seconds.append([seconds_of(stepper(world)) for _ in range(FRAMES)])
            strains.append(np.abs(cloth.strain()).mean())
    record_times(benchmark, seconds[1])
    cost, strain = np.median(seconds[1]) / np.median(seconds[0]), strains[1] / strains[0]
    benchmark.extra_info.update(cost_ratio=cost, strain_ratio=strain)
    assert cost <= MOST_COST
    assert strain <= MOST_STRAIN

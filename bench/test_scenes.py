"""The standard scenes through `world.step`. A time only counts at the quality that is asserted beside it."""

import numpy as np
import pytest

from harness import targets
from harness.memory import held_bytes
from harness.recording import counts, open_world, record_frames, record_times
from treadle.apps import scenes
from treadle.apps.scenes.measuring import quality, stepper, time_in_turns

pytestmark = pytest.mark.benchmark(group="scenes")

SLOW_ON_THE_CPU = ("crowd", "sheet", "irregular", "sail", "fold")


def on_each_device(names):
    for scene in names:
        yield pytest.param("cpu", scene, marks=[pytest.mark.slow] * (scene in SLOW_ON_THE_CPU))
        yield pytest.param("cuda", scene, marks=pytest.mark.gpu)


def record_scene(
    benchmark, world, scene, added, h100_ms, builders=scenes.STANDARD, strains=targets.MOST_MEAN_STRAIN
):
    figures = benchmark.extra_info
    figures.update(counts(world, added), bytes=held_bytes(world))
    figures.update(quality(added, world.device, builders[scene]))
    figures["target_ms"] = targets.on_h100(world, h100_ms.get(scene))
    figures["target_strain"] = strains.get(scene)
    return figures


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("device", "scene"), list(on_each_device([*scenes.SCENES, "pile"])))
def test_step(benchmark, device, scene):
    with open_world(device) as world:
        added = scenes.STANDARD[scene](world)
        record_frames(benchmark, stepper(world))
        figures = record_scene(benchmark, world, scene, added, targets.H100_MS)
        assert np.isfinite(added.positions).all()
    if scene == "pile":
        targets.check_top(figures, layers=16)
        assert figures["top"] >= targets.LEAST_TOP[scene]
    targets.check_strain(figures)
    targets.check_time(figures)


@pytest.mark.timeout(3600)
@pytest.mark.parametrize(("device", "scene"), list(on_each_device(scenes.AT_DEFAULTS)))
def test_step_at_defaults(benchmark, device, scene):
    with open_world(device) as world:
        added = scenes.AT_DEFAULTS[scene](world)
        record_frames(benchmark, stepper(world))
        wanted = targets.H100_MS_AT_DEFAULTS, scenes.AT_DEFAULTS, targets.MOST_MEAN_STRAIN_AT_DEFAULTS
        figures = record_scene(benchmark, world, scene, added, *wanted)
        assert np.isfinite(added.positions).all()
    targets.check_strain(figures)
    targets.check_time(figures)


@pytest.mark.gpu
@pytest.mark.parametrize("scene", ["cape", "crowd"])
def test_step_and_read_positions(benchmark, scene):
    with open_world("cuda") as world:
        added = scenes.STANDARD[scene](world)
        record_frames(benchmark, lambda: world.step(scenes.FRAME_DT) and added.positions.shape)
        figures = record_scene(benchmark, world, scene, added, targets.H100_MS_WITH_POSITIONS)
        assert added.positions[..., 1].min() < -0.1
    targets.check_strain(figures)
    targets.check_time(figures)


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]
)
def test_irregular_beside_the_sheet(benchmark, device):
    with open_world(device) as irregular, open_world(device) as sheet:
        work = {
            "irregular": counts(irregular, scenes.irregular(irregular)),
            "sheet": counts(sheet, scenes.sheet(sheet)),
        }
        seconds = time_in_turns({"irregular": stepper(irregular), "sheet": stepper(sheet)})
    record_times(benchmark, seconds["irregular"])
    ns = {
        name: 1e9 * np.median(seconds[name]) / (each["constraints"] * each["substeps"])
        for name, each in work.items()
    }
    figures = benchmark.extra_info
    figures.update(ns=ns["irregular"], sheet_ns=ns["sheet"], ratio=ns["irregular"] / ns["sheet"], target=1.5)
    assert figures["ratio"] <= figures["target"]

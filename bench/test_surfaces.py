"""Surface contact. A time only counts if nothing crosses, by a count that shares no code with the engine."""

import numpy as np
import pytest

from harness import targets
from harness.recording import open_world, record_frames, record_ratio, record_times
from support.looks import crossings_among
from support.outfit import Outfit, longest_run
from treadle.apps import scenes
from treadle.apps.scenes.game import Game
from treadle.apps.scenes.measuring import Frames, quality, seconds_of, stepper, time_in_turns

pytestmark = [pytest.mark.benchmark(group="surfaces"), pytest.mark.timeout(3600)]

FRAMES = {"drop": Frames(60, 240), "twist": Frames(60, 540)}
DEVICES = [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]


def time_scene(benchmark, device, scene):
    with open_world(device) as world:
        cloth = scenes.STANDARD[scene](world)
        record_frames(benchmark, stepper(world), FRAMES[scene])
        figures = benchmark.extra_info
        figures.update(quality(cloth, world.device, scenes.STANDARD[scene], FRAMES[scene]))
        figures["target_ms"] = targets.on_h100(world, targets.H100_MS[scene])
        figures["target_strain"] = targets.MOST_MEAN_STRAIN[scene]
        return cloth.positions, figures


@pytest.mark.parametrize("device", DEVICES)
def test_drop(benchmark, device):
    positions, figures = time_scene(benchmark, device, "drop")
    assert positions[:, 1].max() == pytest.approx(0.454, abs=0.01)
    assert positions[:, 1].min() == pytest.approx(0.004, abs=0.001)
    targets.check_strain(figures)
    targets.check_time(figures)


@pytest.mark.parametrize("device", DEVICES)
def test_twist(benchmark, device):
    positions, figures = time_scene(benchmark, device, "twist")
    edge = positions[:50]
    turned = np.unwrap(np.arctan2(*(edge - positions[-50:])[:, [0, 2]].T))
    assert abs(turned[-1] - turned[0]) / (2 * np.pi) == pytest.approx(10 / 3, abs=0.01)
    targets.check_strain(figures)
    targets.check_time(figures)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("scene", FRAMES)
def test_no_frame_has_a_crossing(benchmark, device, scene):
    seconds, counts = [], []
    with open_world(device) as world:
        cloth = scenes.STANDARD[scene](world)
        for _ in range(FRAMES[scene].warm_up + FRAMES[scene].timed):
            seconds.append(seconds_of(stepper(world)))
            counts.append(crossings_among([cloth]))
    record_times(benchmark, np.array(seconds))
    assert max(counts) == 0


@pytest.mark.parametrize("device", DEVICES)
def test_outfit(benchmark, device):
    seconds, counts, legs = [], [], []
    with open_world(device) as world:
        outfit = Outfit(world)
        assert outfit.crossings() > 80
        for _ in range(660):
            outfit.pose()
            world.step(scenes.FRAME_DT)
            counts.append(outfit.crossings())
            legs.append(outfit.leg_crossings())
    with open_world(device) as world:
        outfit = Outfit(world)
        for _ in range(660):
            outfit.pose()
            seconds.append(seconds_of(stepper(world)))
        record_times(benchmark, np.array(seconds[60:]))
        figures = benchmark.extra_info
        figures["target_ms"] = targets.on_h100(world, targets.H100_MS["outfit"])
    figures.update(frames_to_clear=counts.index(0) + 1, longest_crossing=longest_run(counts[60:]))
    assert figures["frames_to_clear"] <= 60
    assert figures["longest_crossing"] <= 5
    assert max(legs[60:]) == 0
    targets.check_time(figures)


def test_game_with_surface_contact(benchmark, device):
    with open_world(device) as surfaces, open_world(device) as particles:
        games = {"surface": Game(surfaces, contact="surface").frame, "particles": Game(particles).frame}
        seconds = time_in_turns(games)
    assert record_ratio(benchmark, seconds["surface"], seconds["particles"], 3) <= 3

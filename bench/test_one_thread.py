"""One CPU thread beside our scalar kernels, a second thread, and the peers that are installed."""

from contextlib import ExitStack
from functools import partial

import pytest

from harness import body_peers, peers, ragdolls, targets
from harness.memory import held_bytes
from harness.peers import Rival
from harness.recording import counts, record_times
from treadle import World
from treadle.apps import scenes
from treadle.apps.scenes.measuring import (
    STANDARD_FRAMES,
    Frames,
    averaged,
    present_quality,
    stepper,
    summary,
    time_in_turns,
)
from treadle.device.cpu.device import available_threads
from treadle.device.cpu.library import instruction_sets

pytestmark = pytest.mark.benchmark(group="one thread")


@pytest.fixture
def ours(monkeypatch):
    """Builds a scene in a world of its own. Returns that, and what was added to it."""

    def open_scene(build, workers=0, kernels=None):
        with monkeypatch.context() as patch:
            if kernels:
                patch.setenv("TREADLE_CPU_KERNELS", kernels)
            world = worlds.enter_context(World("cpu", workers=workers))
            return world, build(world)

    with ExitStack() as worlds:
        yield open_scene


def as_rival(world, added, quality=present_quality):
    return Rival(stepper(world), partial(quality, added))


def race(benchmark, world, added, rivals, quality=present_quality, frames=STANDARD_FRAMES):
    """Records our figures and, under "rivals", theirs, with their time over ours as the speed-up."""
    everyone = {"ours": as_rival(world, added, quality), **rivals}
    samples = {name: [] for name in everyone}

    def sample():
        for name, rival in everyone.items():
            samples[name].append(rival.quality())

    seconds = time_in_turns({name: rival.step for name, rival in everyone.items()}, frames, between=sample)
    median_ms, figures = record_times(benchmark, seconds["ours"]), benchmark.extra_info
    figures.update(averaged(samples["ours"]) | counts(world, added), bytes=held_bytes(world))
    figures["rivals"] = {name: summary(seconds[name]) | averaged(samples[name]) for name in rivals}
    for rival in figures["rivals"].values():
        rival["speed_up"] = rival["median_ms"] / median_ms
    return figures


def check_speed_ups(figures, **least):
    rivals = {name: rival for name, rival in figures["rivals"].items() if name in least}
    for name, rival in rivals.items():
        rival["target"] = least[name]
    assert {
        name: rival["speed_up"] for name, rival in rivals.items() if rival["speed_up"] < least[name]
    } == {}


def test_cape_on_one_thread(benchmark, ours):
    rivals = {"scalar": as_rival(*ours(scenes.cape, kernels="scalar")), **peers.capes()}
    figures = race(benchmark, *ours(scenes.cape), rivals)
    check_speed_ups(figures, scalar=1.7, rapier3d=50)
    assert figures["mean_strain"] <= targets.MOST_MEAN_STRAIN["cape"]


def test_batch_on_one_thread(benchmark, ours):
    """A peer runs one cape, so its speed-up is over one cape of the batch."""
    capes = peers.capes()
    rivals = {"scalar": as_rival(*ours(scenes.batch, kernels="scalar")), **capes}
    figures = race(benchmark, *ours(scenes.batch), rivals)
    for name in capes:
        figures["rivals"][name]["speed_up"] *= figures["cloths"]
    check_speed_ups(figures, scalar=4, rapier3d=100)
    assert figures["mean_strain"] <= targets.MOST_MEAN_STRAIN["batch"]


@pytest.mark.skipif(available_threads() < 2, reason="needs two cores")
def test_batch_on_two_threads(benchmark, ours):
    figures = race(benchmark, *ours(scenes.batch, workers=2), {"one_thread": as_rival(*ours(scenes.batch))})
    check_speed_ups(figures, one_thread=1.7)


def test_pile_on_one_thread(benchmark, ours):
    """Without AVX-512, which most players lack."""
    kernels = next(name for name in instruction_sets() if name != "avx512")
    world, boxes = ours(partial(scenes.pile, side=10), kernels=kernels)
    figures = race(benchmark, world, boxes, peers.piles(boxes.positions))
    check_speed_ups(figures, rapier3d=1.5)
    targets.check_top(figures, layers=10)


def test_ragdolls_on_one_thread(benchmark, ours):
    kernels = next(name for name in instruction_sets() if name != "avx512")
    world, piles = ours(ragdolls.piles, kernels=kernels)

    def quality(bodies):
        return {"top": float(bodies.positions[:, 1].max())}

    check_speed_ups(race(benchmark, world, piles.bodies, ragdolls.rivals(piles), quality), rapier3d=1)


@pytest.mark.parametrize(
    ("name", "frames", "most_drift"), [("large_pyramid", 200, 1.0), ("joint_grid", 100, 1.0)]
)
def test_box3d_scene_on_one_thread(benchmark, ours, name, frames, most_drift):
    """The peers take four substeps, as we do at half our default frequency."""
    scene = getattr(body_peers, name)()

    def quality(bodies):
        return scene.quality(bodies.positions)

    halved, its_bodies = ours(partial(body_peers.in_treadle, scene))
    halved.rigid_frequency /= 2
    rivals = {"four_substeps": as_rival(halved, its_bodies, quality), **body_peers.rivals(scene)}
    figures = race(
        benchmark, *ours(partial(body_peers.in_treadle, scene)), rivals, quality, Frames(1, frames)
    )
    assert figures["drift"] <= most_drift

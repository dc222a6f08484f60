"""Balloons, and cloth that can tear: while it is whole, and in the frames that cut it."""

from itertools import count

import numpy as np
import pytest

from harness.recording import open_world, record_frames
from support.tears import across, notched_strip, pull
from treadle import Fabric, World
from treadle.apps.scenes.measuring import Frames, stepper
from treadle.apps.scenes.tearing import ball_mesh

pytestmark = pytest.mark.benchmark(group="tearing")

DEVICES = [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("halvings", "balloons"), [(2, 1), (3, 1), (2, 64)])
def test_balloons(benchmark, device, halvings, balloons):
    with open_world(device) as world:
        fabric = Fabric.from_mesh(*ball_mesh(0.15, halvings))
        balls = world.add_cloths(fabric, balloons, pressure=2000, planes=[(0, 1, 0, 0.5)])
        full = balls.volume
        record_frames(benchmark, stepper(world), Frames(10, 60))
        assert balls.volume == pytest.approx(full, rel=0.01)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("side", [32, 64, 128])
@pytest.mark.parametrize("state", ["plain", "whole", "cutting"])
def test_a_curtain(benchmark, device, side, state):
    with open_world(device) as world:
        curtain = world.add_cloth(
            Fabric.grid(side, side, plane="xy", pinned="top"), tearable=state != "plain"
        )
        step, frames = stepper(world), count()

        def cut_and_step():
            left = next(frames) / 29 - 0.5
            curtain.cut(*across(0.1, left, left + 1 / 29))
            step()

        record_frames(benchmark, cut_and_step if state == "cutting" else step, Frames(3, 24))
        assert (curtain.topology_version > 20) == (state == "cutting")


@pytest.mark.slow
def test_irregular_strips_tear_from_their_notches(benchmark):
    def strays_by(seed):
        notch = 5 + 3 * (seed % 5)
        with World("cpu") as world:
            strip = world.add_cloth(fabric := notched_strip(notch, seed=seed), tear_strain=0.2)
            pull(world, strip, 0, 70)
            assert strip.pieces == 2
            sites = fabric.vertices[strip.vertex_sources[len(fabric.vertices) :]]
            return np.abs(sites[:, 0] + 0.6 - 0.05 * (notch + 0.5)).max()

    strays = np.array(benchmark.pedantic(lambda: [*map(strays_by, range(24))], rounds=1))
    benchmark.extra_info["within_four_cells"] = float(np.mean(strays < 0.2))
    assert np.mean(strays < 0.2) > 0.9

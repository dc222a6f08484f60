"""Every feature runs in SIMD lanes and in teams of threads. That must change no result."""

import numpy as np
import pytest

from support.cloth import irregular, run
from support.features import SETUPS
from treadle import World
from treadle.cloth.launching import cpu
from treadle.device.cpu.library import instruction_sets

FABRIC = irregular(15, pinned="back")


def results(fill, workers=0):
    with World("cpu", workers=workers) as world:
        fill(world)
        run(world, 15)
        return np.concatenate([each.positions.ravel() for each in (*world.cloths, *world.bodies)])


def check_against_scalar(monkeypatch, fill):
    monkeypatch.setenv("TREADLE_CPU_KERNELS", "scalar")
    expected = results(fill)
    for kernels in instruction_sets()[:-1]:
        monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
        assert np.array_equal(results(fill), expected), kernels
    monkeypatch.setattr(cpu, "LEAST_PARTICLES_PER_THREAD", 16)
    assert np.array_equal(results(fill, workers=2), expected)


@pytest.mark.parametrize("name", SETUPS)
def test_lanes_and_threads_change_no_bit(monkeypatch, name):
    check_against_scalar(monkeypatch, lambda world: SETUPS[name](world, FABRIC))


def test_cloths_in_their_own_winds_and_frames_share_lanes(monkeypatch):
    def fill(world):
        each = np.arange(17)
        cloths = world.add_cloths(
            FABRIC,
            17,
            wind=np.outer(each, (0.3, 0.1, 0)),
            gusts=0.4,
            lift=0.1 + 0.01 * each,
            areal_density=0.1 + 0.02 * each,
        )

        def move(frame):
            cloths.origin = np.outer(each, (0.001 * frame.index**2, 0, 0))
            cloths.rotation = np.outer(0.002 * frame.index * (each + 1), (0, 1, 0, 0)) + (0, 0, 0, 1)

        world.add_task("move", move, before="cloth.begin_frame")

    check_against_scalar(monkeypatch, fill)

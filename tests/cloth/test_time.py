import itertools

import numpy as np
import pytest

from support.cloth import distances, placed, run
from treadle import Fabric, World
from treadle.apps import scenes


def settled_cape(world):
    cape = scenes.cape(world)
    cape.damping = 4
    run(world, 600)
    return cape


def test_steps_of_zero_change_nothing(device):
    with World(device) as paused, World(device) as steady:
        cape, twin = scenes.cape(paused), scenes.cape(steady)
        run(paused, 60)
        run(paused, 100, dt=0)
        run(paused, 60)
        run(steady, 120)
        assert np.array_equal(cape.positions, twin.positions)
        assert np.array_equal(cape.velocities, twin.velocities)


def test_a_long_step_is_clamped(device):
    with World(device) as world:
        cape = settled_cape(world)
        frame = world.step(5)
        assert (frame.dt, frame.requested_dt, frame.clamped) == (0.1, 5, True)
        assert cape.strain().max() < 0.1
        assert not world.step(0.1).clamped


def sag(device, frame_rate, frequency=300):
    with World(device) as world:
        fabric = Fabric.grid(32, 32, pinned="top", plane="xy")
        soft = {f"{kind}_stiffness": 0.02 for kind in ("stretch", "shear", "bend")}
        sheet = world.add_cloth(fabric, tethers=False, damping=6, frequency=frequency, **soft)
        run(world, 4 * frame_rate, 1 / frame_rate)
        return -0.5 - sheet.bounds[0, 1]


def test_sag_does_not_depend_on_the_frame_rate(device):
    sags = [sag(device, rate) for rate in (30, 60, 144)]
    assert min(sags) > 0.05
    assert max(sags) < 1.02 * min(sags)


def test_stiffness_is_the_same_spring_at_any_frequency(device):
    assert sag(device, 60, frequency=1200) == pytest.approx(sag(device, 60), rel=0.05)


def test_uneven_frames_leave_a_settled_cape_still(device):
    with World(device) as world:
        cape = settled_cape(world)
        for dt in itertools.islice(itertools.cycle([0.016, 0.017, 0.017]), 60):
            before = cape.positions
            world.step(dt)
            assert distances(cape.positions, before).max() < 0.05e-3


def substeps_fallen(cloth):
    return -cloth.velocities[0, 1] / 9.81 * cloth.frequency


@pytest.mark.parametrize("dt", [1 / 60, np.float32(1 / 60), np.nextafter(1 / 60, 0), 0.0166666])
def test_rounding_never_loses_a_substep(device, dt):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), damping=0, drag=0)
        for frame in range(1, 30):
            world.step(dt)
            assert substeps_fallen(cloth) == pytest.approx(5 * frame, abs=0.01)


def test_the_remainder_of_a_step_carries_over(device):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), damping=0, drag=0, frequency=100)
        counts = []
        for _ in range(5):
            world.step(0.004)
            counts.append(round(substeps_fallen(cloth)))
        assert counts == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(("side", "frequency", "height"), [(257, 300, 0), (16, 1200, 100), (16, 300, 1000)])
def test_free_fall(device, side, frequency, height):
    with World(device) as world:
        fabric = placed(Fabric.grid(side, side), (0, height, 0))
        cloth = world.add_cloth(fabric, frequency=frequency, **scenes.STRIPPED)
        run(world, 60)
        np.testing.assert_allclose(height - cloth.positions[:, 1], 4.905, rtol=0.01)


@pytest.mark.parametrize("unit", [2.0**7, 2.0**-10])
def test_the_unit_of_length_makes_no_difference(device, unit):
    def drape(scale):
        with World(device, gravity=(0, -9.81 * scale, 0)) as world:
            cloth = world.add_cloth(
                Fabric.grid(16, 16, size=scale, pinned=[0]),
                thickness=0.005 * scale,
                air_density=1.2 / scale,
                capsules=np.multiply([[(-0.3, -0.2, 0, 0.1), (0.3, -0.3, 0.1, 0.2)]], scale),
            )
            run(world, 40)
            return cloth.positions / scale

    # A power of two scales every float exactly, so only an absolute epsilon could show.
    assert np.array_equal(drape(unit), drape(1.0))

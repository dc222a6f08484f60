import numpy as np
import pytest

from support.cloth import LIMP, distances, run, turned
from support.meshes import real_mesh
from treadle import Fabric, WindField, World
from treadle.apps import scenes

SQUARE = Fabric.grid(2, 2)


def push(device, wind, **settings):
    """The force on a level square metre that is too heavy to get going."""
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(SQUARE, wind=wind, mass=300, damping=0, flutter=0, **LIMP, **settings)
        run(world, 1)
        return cloth.masses @ cloth.velocities * 60


def test_drag_and_lift_follow_their_formulas(device):
    wind, pressure = np.array([4.0, 3, 0]), 0.5 * 1.2 * 25
    np.testing.assert_allclose(
        push(device, wind, drag=2), 2 * pressure * 0.6 * wind / 5, rtol=5e-3, atol=0.05
    )
    lift = push(device, wind, drag=0, lift=1, air_density=2.4)
    np.testing.assert_allclose(
        lift, 2 * pressure * 0.6 * 0.8 * np.array([-0.6, 0.8, 0]), rtol=5e-3, atol=0.05
    )


def test_all_winds_add_up_in_world_space(device):
    samples = np.random.default_rng(0).uniform(-1, 1, (3, 4, 5, 3))
    speck = Fabric.grid(2, 2, size=1e-3)
    with World(device, gravity=(0, 0, 0)) as world:
        world.wind, world.wind_field = (0, 5, 1), WindField(samples, (10, 0, 0), (12, 3, 4))
        origins = [(11, 2, 3), (11.5, 2, 3), (99, -99, 3)]
        batch = world.add_cloths(
            speck,
            3,
            wind=(1, 0, 0),
            flutter=0,
            origin=origins,
            rotation=turned(90),
            damping=0,
            areal_density=1e-6,
        )
        world.step(1 / 300)
        expected = np.array([samples[1, 2, 3], samples[1:, 2, 3].mean(axis=0), samples[2, 0, 3]]) + (1, 5, 1)
        np.testing.assert_allclose(batch.velocities.mean(axis=1)[:, ::-1] * (1, 1, -1), expected, atol=0.005)


@pytest.mark.parametrize("period", [0.25, 1.0])
def test_gusts_vary_the_wind_about_its_mean(device, period):
    with World(device, gravity=(0, 0, 0)) as world:
        speck = Fabric.grid(2, 2, size=1e-3, plane="xy")
        cloth = world.add_cloth(
            speck, wind=(0, 0, 4), flutter=0, gusts=0.5, gust_period=period, damping=0, areal_density=1e-6
        )
        speeds = []
        for _ in range(240):
            cloth.positions = speck.vertices
            run(world, 1)
            speeds.append(cloth.velocities[:, 2].mean())
    assert np.mean(speeds) == pytest.approx(4, abs=0.2)
    assert 2 < np.ptp(speeds) <= 4.01
    assert np.abs(np.fft.rfft(speeds)[1:]).argmax() + 1 == round(4 / period)


def test_a_moving_frame_feels_still_air_as_wind(device):
    with World(device) as world:
        fabric = Fabric.grid(8, 8, plane="xy", pinned="top")
        blown, carried = (
            world.add_cloth(fabric, wind=(0, 0, 2), damping=4),
            world.add_cloth(fabric, damping=4),
        )
        for frame in range(300):
            carried.origin = (0, 0, -2 * frame / 60)
            run(world, 1)
        assert distances(blown.positions, carried.positions).max() < 1e-3 < 0.3 < blown.bounds[1, 2]


@pytest.mark.filterwarnings("error")
def test_a_light_cape_outlives_a_hurricane(device):
    with World(device) as world:
        cape = world.add_cloth(scenes.cape_fabric(), mass=0.02, wind=(60, 0, 191), lift=1)
        run(world, 60)
        cape.wind = (0, 0, 0)
        run(world, 180)
        assert np.abs(cape.strain()).mean() < 0.01


def test_cloth_that_moves_with_the_wind_feels_none(device):
    with World(device, gravity=(0, 0, 0)) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), wind=(3, 4, 0), velocities=(3, 4, 0), damping=0, lift=1)
        run(world, 30)
        np.testing.assert_allclose(cloth.velocities, [(3, 4, 0)] * 4, atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_the_apron_stays_finite_in_wind(device):
    with World(device) as world:
        fabric = Fabric.load(real_mesh("dedo_apron.obj"), pinned="top")
        apron = world.add_cloth(fabric, wind=(3, 0, 8), gusts=1, lift=1)
        run(world, 600)
        assert not apron.failed
        assert np.isfinite(apron.normals).all()
        assert np.abs(apron.strain()).mean() < 0.05


@pytest.mark.parametrize("speed", [6, 30])
def test_a_flag_flaps_in_a_steady_wind_unless_flutter_is_off(device, speed):
    with World(device) as world:
        fabric = Fabric.grid(24, 16, (1.5, 1), pinned="left", plane="xy")
        flags = world.add_cloths(fabric, 2, wind=(speed, 0, 0.1 * speed), areal_density=0.1, flutter=[1, 0])
        run(world, 180)
        tips = [run(world, 1) or flags.positions[:, 8 * 24 - 1, 2] for _ in range(90)]
    flapping, still = np.ptp(tips, axis=0)
    assert flapping > max(0.15, 2 * still)


def test_flutter_changes_nothing_in_a_breeze_that_cannot_lift_the_cloth(device):
    with World(device) as world:
        flags = world.add_cloths(Fabric.grid(8, 8, pinned="left"), 2, wind=(1, 0, 0), flutter=[1, 0])
        run(world, 30)
        np.testing.assert_array_equal(*flags.positions)

"""Soft bodies against closed forms, in flight, and after they have been crushed."""

import re

import numpy as np
import pytest

from support.soft import ball, block, distortion, run, slab
from treadle.apps.scenes.soft import starfish

MODULUS, DENSITY = 3e7, 1000


def vibration(world, tip, seconds=1.6, dt=1 / 120):
    """The mean height and the frequency."""
    heights = run(world, seconds, tip, dt)
    middle = (heights.max() + heights.min()) / 2
    falls = np.flatnonzero((heights[:-1] > middle) & (heights[1:] <= middle))
    times = dt * (falls + (heights[falls] - middle) / (heights[falls] - heights[falls + 1]))
    return heights[falls[0] : falls[-1]].mean(), 1 / np.diff(times).mean()


@pytest.mark.parametrize("resolution", [10, 20])
@pytest.mark.parametrize("ratio", [0, 0.3])
def test_a_square_beam_sags_and_swings_as_theory_says(world, resolution, ratio):
    world.gravity = (0, -1, 0)
    points, faces = block((1, 0.1, 0.1), (0.5, 0, 0))
    material = {"youngs_modulus": MODULUS, "poissons_ratio": ratio, "damping_ratio": 0}
    beam = world.add_soft_body(points, faces, resolution=resolution, pinned=points[:, 0] == 0, **material)
    height, frequency = vibration(world, lambda: beam.positions[4:, 1].mean())
    stiffness = MODULUS * 0.1**2 / 12 / DENSITY  # EI over the mass of a metre
    assert -height == pytest.approx(1 / (8 * stiffness), rel=0.02)
    assert frequency == pytest.approx(0.5596 * np.sqrt(stiffness), rel=0.02)


@pytest.mark.parametrize(
    ("resolution", "material"), [(16, {}), (32, {}), (16, {"poissons_ratio": 0, "damping_ratio": 0})]
)
def test_a_round_beam_whose_cells_are_partly_filled_does_too(world, resolution, material):
    world.gravity = (0, -1, 0)
    points, faces = block((1, 2, 2), (0.5, 0, 0), 8)
    across = points[:, 1:]
    across *= (0.06 * np.abs(across).max(axis=1) / np.maximum(np.hypot(*across.T), 1e-9))[:, None]
    beam = world.add_soft_body(
        points, faces, resolution=resolution, pinned=points[:, 0] == 0, youngs_modulus=1e7, **material
    )
    height, frequency = vibration(world, lambda: beam.positions[points[:, 0] == 1, 1].mean(), 2.4)
    stiffness = 1e7 * 0.06**2 / 4 / DENSITY
    assert -height == pytest.approx(1 / (8 * stiffness), rel=0.03)
    assert frequency == pytest.approx(0.5596 * np.sqrt(stiffness), rel=0.03)


@pytest.mark.parametrize("ratio", [0.1, 0.45])
def test_a_stretched_bar_narrows_by_poissons_ratio(world, ratio):
    world.gravity = (0, 0, 0)
    points, faces = block((1, 0.2, 0.2), pieces=2)
    ends = np.abs(points[:, 0]) == 0.5
    bar = world.add_soft_body(points, faces, resolution=15, pinned=ends, poissons_ratio=ratio)
    bar.pin_targets = points[ends] * (1.02, 1, 1)
    run(world, 2)
    assert np.ptp(bar.positions[~ends, 1]) / 0.2 - 1 == pytest.approx(-0.02 * ratio, rel=0.08)


@pytest.mark.parametrize("modulus", [1e5, 1e7])
def test_it_keeps_its_momentum_and_its_spin_in_flight(world, modulus):
    world.gravity = (0, 0, 0)
    points, faces = slab()
    body = world.add_soft_body(points, faces, resolution=4, youngs_modulus=modulus)
    body.velocities = np.cross((0, 5, 0), points) + np.array([1, 2, 3])

    def spin():
        arms = (body.positions - body.centre_of_mass) * (1, 0, 1)
        return np.cross(arms, body.velocities - body.velocity)[:, 1].mean() / 0.08

    assert run(world, 3, spin)[-30:].mean() == pytest.approx(5, rel=0.005)
    np.testing.assert_allclose(body.velocity, (1, 2, 3), atol=1e-3)
    np.testing.assert_allclose(body.centre_of_mass, (3, 6.1, 9), atol=3e-3)


CRUSHES = {
    "flat": lambda points: points * (1, 0, 1),
    "mirrored": lambda points: points * (1, -1, 1),
    "to a point": lambda points: points * 0,
    "scrambled": lambda points: np.random.default_rng(0).uniform(-0.3, 0.3, points.shape),
}


@pytest.mark.parametrize("crush", CRUSHES)
@pytest.mark.parametrize("mesh", [ball(0.2), starfish(0.3, (0, 0, 0))], ids=["ball", "starfish"])
def test_it_recovers_its_shape(world, mesh, crush):
    world.gravity = (0, 0, 0)
    body = world.add_soft_body(*mesh)
    body.positions = CRUSHES[crush](mesh[0])
    world.step(1e-5)
    assert distortion(body.positions, mesh[0]) > 0.03
    run(world, 3)
    assert distortion(body.positions, mesh[0]) < 0.005


@pytest.mark.filterwarnings("ignore:this soft body is too stiff")
@pytest.mark.parametrize("modulus", [1e4, 1e6, 2e11])
@pytest.mark.parametrize("dt", [1 / 240, 1 / 10])
def test_any_material_lands_and_sleeps_at_any_frame_rate(world, modulus, dt):
    world.add_plane()
    body = world.add_soft_body(*slab(0.3), resolution=4, youngs_modulus=modulus)
    run(world, 4, dt=dt)
    assert body.asleep and abs(body.bounds[0, 1]) < 2e-3
    assert np.abs(body.centre_of_mass[[0, 2]]).max() < 0.01


@pytest.mark.parametrize(("length", "modulus"), [(1, 1e8), (2, 1e9), (0.2, 1e7)])
def test_a_stiff_or_small_beam_has_its_true_modulus_by_default(world, length, modulus):
    points, faces = block((length, length / 10, length / 10), (length / 2, 0, 0))
    beam = world.add_soft_body(
        points, faces, pinned=points[:, 0] == 0, youngs_modulus=modulus, damping_ratio=0
    )
    stiffness = modulus * length**2 / 1200 / DENSITY
    expected = 0.5596 * stiffness**0.5 / length**2
    height, frequency = vibration(world, lambda: beam.positions[4:, 1].mean(), 3 / expected, 0.02 / expected)
    assert -height == pytest.approx(9.81 * length**4 / (8 * stiffness), rel=0.03)
    assert frequency == pytest.approx(expected, rel=0.03)


def test_a_modulus_that_gives_way_is_reported_with_the_frequency_that_it_needs(world):
    steel = {"youngs_modulus": 2e11, "density": 7800}
    with pytest.warns(RuntimeWarning, match="too stiff") as caught:
        soft = world.add_soft_body(*block((1, 0.1, 0.1)), **steel)
    needed = float(re.search(r"of ([\d,]+),", str(caught[0].message))[1].replace(",", ""))
    assert soft.effective_modulus < 1e11 and caught[0].filename == __file__
    soft.max_frequency = needed
    assert soft.effective_modulus == pytest.approx(2e11)


def test_steel_is_as_stiff_as_the_highest_frequency_bears(world):
    world.gravity = (0, -1, 0)
    points, faces = block((1, 0.1, 0.1), (0.5, 0, 0))
    steel = {"youngs_modulus": 2e11, "density": 7800, "max_frequency": 4000, "sleep_speed": 0}
    beam = world.add_soft_body(points, faces, resolution=10, pinned=points[:, 0] == 0, **steel)
    sag = -run(world, 5, lambda: beam.positions[4:, 1].mean())[-120:].mean()
    assert 1e8 < beam.effective_modulus < 1e9
    assert sag == pytest.approx(150 * 7800 / beam.effective_modulus, rel=0.03)


def test_at_rest_it_does_not_drift(world):
    world.add_plane()
    body = world.add_soft_body(*slab(), resolution=5, sleep_speed=0)
    run(world, 3)
    before = body.positions
    run(world, 5)
    assert np.abs(body.positions - before).max() < 1e-5

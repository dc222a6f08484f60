"""The scenes look right: nothing pokes through, shakes or stretches like rubber."""

from typing import NamedTuple

import numpy as np
import pytest

from support.cloth import distances
from support.looks import clearance, crossings, jitter, surface_points
from treadle import ClothBatch, World
from treadle.apps import scenes
from treadle.apps.scenes import figure, showcase


class Film(NamedTuple):
    """Every frame of a world's cloths, joined as one mesh."""

    positions: np.ndarray
    triangles: np.ndarray
    strain: np.ndarray
    bodies: list  # the capsules of the first cloth's skin


def film(world, frames):
    cloths = [added[0] if isinstance(added, ClothBatch) else added for added in world.cloths]
    starts = np.cumsum([0, *(len(cloth.fabric.vertices) for cloth in cloths[:-1])])
    triangles = np.vstack(
        [cloth.fabric.triangles + start for cloth, start in zip(cloths, starts, strict=True)]
    )
    positions, strain, bodies = [], [], []
    for _ in range(frames):
        world.step(scenes.FRAME_DT)
        positions.append(np.vstack([cloth.positions for cloth in cloths]))
        strain.append(np.hstack([cloth.strain() for cloth in cloths]))
        if cloths[0].skin is not None:
            bodies.append(cloths[0].skin.posed_capsules(cloths[0].bones))
    return Film(np.array(positions), triangles, np.array(strain), bodies)


def assert_taut_and_untangled(seen):
    assert np.abs(seen.strain).mean() < 0.01
    assert np.quantile(seen.strain, 0.99) < 0.05
    assert seen.strain.max() < 0.2
    assert sum(crossings(positions, seen.triangles) for positions in seen.positions[::-20]) == 0


@pytest.mark.parametrize("flaps", [False, True])
def test_the_flag_flies_and_swings_with_the_gusts(device, flaps):
    with World(device) as world:
        flag = showcase.flag(world)
        pole, flag.flutter = flag.capsules, flag.flutter * flaps
        seen = film(world, 120)
    assert_taut_and_untangled(seen)
    assert clearance(seen.positions.reshape(-1, 3), pole) > 0
    if flaps:  # `jitter` lets some of a quick flap through, so the quickest motion is looked at by itself
        window = np.hanning(len(seen.positions))[:, None, None]
        amplitudes = np.abs(np.fft.rfft(seen.positions * window, axis=0)) * 2 / window.sum()
        assert amplitudes[-10:].mean() < 0.0002
    else:
        assert jitter(seen.positions).mean() < 0.001
    middle = seen.positions[30:].mean(axis=1)
    assert middle[:, 1].min() > -0.3
    assert np.ptp(middle[:, 2]) > 0.1


def test_the_drape_comes_to_rest_on_the_table(device):
    with World(device) as world:
        showcase.drape(world)
        seen = film(world, 140)
    assert_taut_and_untangled(seen)
    x, y, z = np.vstack([surface_points(each, seen.triangles) for each in seen.positions[::2]]).T
    # The table's top is all that lies within 0.04 of a level disc.
    assert 0.04 < np.hypot(np.maximum(np.hypot(x, z) - 0.39, 0), y - 0.76).min() < 0.055
    assert jitter(seen.positions[-20:]).mean() < 0.00005
    assert jitter(seen.positions[-20:]).max() < 0.0005
    assert 0.1 < seen.positions[-1, :, 1].min() < 0.35
    assert seen.positions[-1, :, 1].max() == pytest.approx(0.81, abs=0.005)


def test_the_layers_lie_in_order_on_the_ball(device):
    with World(device) as world:
        showcase.layers(world, 20)
        seen = film(world, 120)
        tops = [sheet.bounds[1, 1] for sheet in world.cloths]
    assert_taut_and_untangled(seen)
    assert 0.6 < tops[0] < tops[1] < tops[2] < 0.63
    assert jitter(seen.positions[-20:]).mean() < 0.0001


def test_the_stiffer_of_the_fabrics_stand_out_further(device):
    with World(device) as world:
        showcase.fabrics(world, 13)
        seen = film(world, 70)
        silk, cotton, denim = (square.positions[:, 1].mean() for square in world.cloths)
    assert crossings(seen.positions[-1], seen.triangles) == 0
    assert 0.1 < silk < cotton < denim


def test_the_runners_clothes_stay_outside_the_body(device):
    with World(device) as world:
        cape = showcase.character(world)
        seen = film(world, 105)
        assert cape.origin[2] == pytest.approx(1.25 * figure.SPEED, rel=0.02)
        assert cape.bounds[0, 2] < -0.6
    assert_taut_and_untangled(seen)
    for positions, body in zip(seen.positions, seen.bodies, strict=True):
        assert clearance(surface_points(positions, seen.triangles), body) > 0
    assert jitter(seen.positions).mean() < 0.0005
    assert jitter(seen.positions).max() < 0.005


def test_the_fold_ends_calm_on_the_ground(device):
    with World(device) as world:
        scenes.fold(world, 1)
        seen = film(world, 100)
    assert seen.positions[..., 1].min() > -1e-6
    assert seen.positions[-1, :, 1].max() < 0.2
    assert np.abs(seen.strain).mean() < 0.015
    assert jitter(seen.positions[-20:]).mean() < 0.0005


def test_the_hammock_catches_the_ball(device):
    with World(device) as world:
        ball = showcase.hammock(world)
        seen = film(world, 70)
        assert ball.mass == 1
        assert 0.35 < ball.position[1] < 0.8
        assert distances(seen.positions[-1], ball.position).min() > ball.shape.radius
    assert np.abs(seen.strain).mean() < 0.01
    assert crossings(seen.positions[-1], seen.triangles) == 0


def test_the_wrecking_ball_stays_on_its_chain_and_brings_the_wall_down(device):
    with World(device) as world:
        ball = showcase.crates(world)
        (wall,) = (each for each in world.bodies if each.positions.shape == (18, 3))
        start, reach = wall.positions.copy(), np.linalg.norm(ball.position - (-0.5, 3, 0))
        film(world, 30)
        assert distances(wall.positions, start).max() < 0.01
        assert np.linalg.norm(ball.position - (-0.5, 3, 0)) == pytest.approx(reach, rel=0.02)
        film(world, 90)
        assert (distances(wall.positions, start) > 0.4).sum() >= 6
        staff, _ = world.joints[-1].bodies
        (banner,) = world.cloths
        assert distances(banner.positions[banner.pinned], staff.position).max() < 0.5


@pytest.mark.parametrize("garment", [figure.cape, figure.skirt])
def test_the_clothes_fit_the_figure_at_rest(garment):
    fabric, _ = garment()
    assert 0.005 < clearance(surface_points(fabric.vertices, fabric.triangles), figure.CAPSULES) < 0.02
    a, b, c = fabric.vertices[fabric.triangles].transpose(1, 0, 2)
    assert (np.einsum("ni,ni->n", np.cross(b - a, c - a), a * (1, 0, 1)) > 0).all()


def test_the_run_loops_and_plants_its_feet():
    times = np.linspace(0, figure.CYCLE_SECONDS, 49)
    bones = figure.bones(times)
    np.testing.assert_allclose(bones[-1], bones[0], atol=1e-6)
    np.testing.assert_allclose(bones[7], figure.bones(times[7]), atol=1e-6)
    np.testing.assert_allclose(figure.bones(0.3, effort=0), np.broadcast_to(np.eye(4), bones[0].shape))

    _, skin = figure.cape()
    balls = np.array([skin.posed_capsules(each) for each in bones])
    assert balls.shape == (49, 16, 2, 4)
    toe = balls[:, 9, 1]
    heights = toe[:, 1] - toe[:, 3]
    planted = (toe[:, :3] + np.outer(times, (0, 0, figure.SPEED)))[heights < 0.02]
    assert heights.min() == pytest.approx(0, abs=0.015)
    assert len(planted) > 10
    assert distances(planted, planted[0]).max() < 0.04


def test_the_measures_see_the_faults():
    pierced = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0.2, 0.2, -1), (0.2, 0.3, 1), (0.3, 0.2, 1)])
    assert crossings(pierced, np.arange(6).reshape(2, 3)) == 2
    assert clearance(pierced[:3], np.array([[(1, 0, -1, 0.1), (1, 0, 1, 0.1)]])) == pytest.approx(-0.1)
    assert jitter(np.array([pierced, pierced + np.array([0, 0.02, 0])] * 5)) == pytest.approx(0.01)

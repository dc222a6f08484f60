"""A soft body against itself."""

import numpy as np
import pytest

from support.soft import ball, block, joined, run, settle
from treadle import Box
from treadle.apps.scenes.soft import ring


def fork(world, **settings):
    """Its upper prong droops onto the lower, which is held. Vertices 0 to 7 are the upper's."""
    prongs = [block((0.6, 0.1, 0.2), (0.3, y, 0)) for y in (0.1, -0.1)]
    points, faces = joined(*prongs, block((0.1, 0.3, 0.2), (0.05, 0, 0)))
    held = (points[:, 1] < -0.14) | (points[:, 0] < 0.01)
    return world.add_soft_body(points, faces, resolution=12, pinned=held, **settings)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
def test_one_limb_comes_to_rest_on_another(world, dt):
    body = fork(world)
    assert run(world, 1, lambda: body.positions[:8, 1].min(), dt).min() > -0.075
    settle(world, body)
    assert body.positions[:8, 1].min() == pytest.approx(-0.052, abs=0.008)


def test_it_can_be_turned_off(world):
    body = fork(world, self_collision=False)
    assert run(world, 1, lambda: body.positions[:8, 1].min()).min() < -0.2


def test_a_squashed_tyre_keeps_its_two_thicknesses(world):
    world.add_plane()
    points, faces = ring(0.3, 0.08, (0, 0.38, 0))
    tyre = world.add_soft_body(points, faces, resolution=12)
    press = world.add_body(Box((1, 0.05, 1)), (0, 0.81, 0), kind="kinematic", velocity=(0, -1, 0))
    top, bottom = (np.linalg.norm(points - (0, y, 0), axis=1).argmin() for y in (0.6, 0.16))
    gaps = run(world, 0.5, lambda: tyre.positions[top, 1] - tyre.positions[bottom, 1])
    assert press.position[1] - 0.05 < 0.27 and gaps.min() > -0.02


def test_a_hollow_ball_that_caves_in_lies_on_its_own_floor(world):
    world.add_plane()
    outside, faces = ball(0.4, pieces=6)
    points, faces = joined((outside, faces), (0.8 * outside, faces[:, ::-1]))
    shell = world.add_soft_body(points + np.array([0, 0.4, 0]), faces, resolution=8, youngs_modulus=1e4)
    top, bottom = len(outside) + outside[:, 1].argmax(), len(outside) + outside[:, 1].argmin()
    gaps = run(world, 1.5, lambda: shell.positions[top, 1] - shell.positions[bottom, 1])
    assert -0.02 < gaps.min() < 0.02


def test_limbs_that_clap_keep_the_momentum(world):
    world.gravity = (0, 0, 0)
    points, faces = joined(block(0.3, (-0.25, 0, 0)), block(0.3, (0.25, 0.05, 0)))
    pair = world.add_soft_body(points, faces, resolution=8)
    pair.velocities = np.where(points[:, :1] < 0, (3, 0, 0), (0, 0, 0))
    world.step(1e-4)
    before = pair.velocity
    run(world, 0.5)
    np.testing.assert_allclose(pair.velocity, before, atol=1e-3)
    assert pair.positions[:8, 0].mean() < pair.positions[8:, 0].mean() - 0.29


@pytest.mark.parametrize("shift", [0.02, 0.06])
def test_a_thin_bar_lands_across_another(world, shift):
    bars = block((1, 0.03, 0.03), pieces=6), block((0.03, 0.03, 1), (shift, 0.15, 0.65 * shift), 6)
    points, faces = joined(*bars)
    pinned = np.abs(points[:, 0]) > 0.49
    body = world.add_soft_body(points, faces, resolution=10, pinned=pinned, youngs_modulus=1e6, density=300)
    run(world, 0.35)
    middles = body.positions[:, 1].reshape(2, -1), np.abs(points[:, ::2]).max(axis=1).reshape(2, -1) < 0.1
    lower, upper = (heights[is_near].mean() for heights, is_near in zip(*middles, strict=True))
    assert upper > lower

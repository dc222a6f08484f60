"""Pins, and attachments to bodies."""

import numpy as np
import pytest

from support.deformables import DT, LENGTH, run
from treadle import Box, Sphere, World
from treadle.base.rotations import rotate
from treadle.core.handle import handle_drawn_as

STIFF = {"ropes": {}, "soft": {"youngs_modulus": 1e6, "damping_ratio": 0.5}}


def hang(world, bars, places, mass):
    """A crate, whose top is at y = 0, from an item at each of `places`."""
    crate = world.add_body(Box((0.4, 0.1, 0.4)), (0, -0.1, 0), mass=mass)
    items = bars.add(
        world, [(x, LENGTH / 2, z) for x, z in places], upright=True, pinned=bars.last, **STIFF[bars.solver]
    )
    items.attach(crate, bars.first)
    return crate, items


@pytest.mark.parametrize("mass", [2, 50])
@pytest.mark.parametrize(
    "places", [[(0, 0)], [(-0.3, 0), (0.3, 0)], [(x, z) for x in (-0.3, 0.3) for z in (-0.3, 0.3)]], ids=len
)
def test_a_crate_hangs_still_from_any_number(world, bars, places, mass):
    crate, items = hang(world, bars, places, mass)
    run(world, 150)
    assert -0.035 < crate.position[1] + 0.1 < 0.001
    assert np.abs(crate.velocity).max() < 0.02
    assert items.positions[:, bars.first, 1] == pytest.approx(crate.position[1] + 0.1, abs=0.002)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_swing_gains_no_energy(world, bars, count):
    crate, _ = hang(world, bars, [(0, z) for z in np.linspace(-0.3, 0.3, count) * (count > 1)], 30)
    crate.velocity, reaches = (1, 0, 0), []
    for _ in range(260):
        world.step(DT)
        reaches.append(np.abs(crate.position - (0, -0.1, 0)).max())
    early, late = max(reaches[:90]), max(reaches[90:])
    assert late <= 1.02 * early < 0.35
    assert bars.solver == "soft" or late > 0.7 * early


@pytest.mark.parametrize("dt", [1 / 30, 1 / 60])
def test_a_crate_settles_between_two_flat_ropes(world, dt):
    crate = world.add_body(Box(0.1), (0, -0.1, 0), mass=30)
    for side in (-1, 1):
        world.add_rope(np.linspace((0.1 * side, 0, 0), (1.5 * side, 0.4, 0), 10), pinned=[-1]).attach(
            crate, [0]
        )
    for _ in range(round(4 / dt)):
        world.step(dt)
    assert crate.position[1] == pytest.approx(-0.1, abs=0.01)
    assert np.abs(crate.velocity).max() < 0.02


def test_a_light_link_between_two_ropes_bears_a_load(world):
    link, load = (world.add_body(Box(0.1), (0, y, 0), mass=mass) for y, mass in ((-0.1, 1), (-0.9, 20)))
    world.add_rope(np.linspace((0, 0, 0), (0, 0.6, 0), 9), pinned=[-1]).attach(link, [0])
    lower = world.add_rope(np.linspace((0, -0.2, 0), (0, -0.8, 0), 9))
    lower.attach(link, [0]), lower.attach(load, [-1])
    run(world, 240)
    assert load.position[1] == pytest.approx(-0.9, abs=0.03)
    assert np.abs(load.velocity).max() < 0.02


def test_a_sleeping_crate_falls_when_it_is_let_go(world, bars):
    crate, items = hang(world, bars, [(0, 0)], 2)
    run(world, 200)
    assert crate.asleep and items.asleep.all()
    items.detach()
    np.testing.assert_equal(np.flatnonzero(items.pinned[0]), bars.last)
    run(world, 30)
    assert crate.position[1] < -1


def test_points_are_let_go_when_their_body_is_removed(world, bars):
    hook = world.add_body(Sphere(0.05), (0, LENGTH / 2 + 0.1, 0), kind="static")
    item = bars.add(world, upright=True)
    item.attach(hook, bars.last)
    run(world, 60)
    before = world.snapshot()
    world.remove(hook)
    world.add_body(Sphere(0.05), (9, 9, 9), kind="static")  # it takes the slot
    assert not item.pinned.any()
    run(world, 30)
    assert item.bounds[1, 1] < -0.5
    world.restore(before)
    run(world, 30)
    assert item.bounds[1, 1] == pytest.approx(LENGTH / 2, abs=0.01)


def test_attached_points_follow_a_kinematic_body(world, bars):
    arm = world.add_body(
        Sphere(0.05), (-0.4, 0, 0), kind="kinematic", velocity=(0.5, 0.2, 0), angular_velocity=(1, 2, 0)
    )
    item = bars.add(world)
    local = item.positions[bars.first] - arm.position
    item.attach(arm, bars.first)
    run(world, 40)
    np.testing.assert_allclose(
        item.positions[bars.first], rotate(arm.rotation, local) + arm.position, atol=1e-3
    )


@pytest.mark.parametrize("in_flight", [False, True])
def test_it_goes_along_with_a_teleported_body(world, bars, in_flight):
    head = world.add_body(Sphere(0.05), (0, 0.4, 0), kind="kinematic")
    items = bars.add(world, [(0, 0, -0.1), (0, 0, 0.1)], upright=True)
    items.attach(head, bars.last)
    run(world, 30)
    local = items.positions - head.position
    if in_flight:
        world.simulate(DT)
    head.position, head.rotation = (50, 3, -20), (0, 1, 0, 0)
    run(world, 3)
    np.testing.assert_allclose(items.positions, local * (-1, 1, -1) + head.position, atol=0.01)
    items.velocities = (3, 0, 0)
    run(world, 3)
    items.reset()
    np.testing.assert_allclose(items.positions, local * (-1, 1, -1) + head.position, atol=0.03)


def test_one_that_is_tied_to_a_centre_passes_through_that_body(world, bars):
    ball = world.add_body(Sphere(0.2), (0, -LENGTH / 2, 0), mass=5)
    item = bars.add(world, upright=True, pinned=bars.last)
    item.attach(ball, bars.first)
    run(world, 60)
    assert np.abs(item.positions[:, [0, 2]]).max() < bars.half_thickness + 0.01


def test_pins_reach_their_targets(world, bars):
    items = bars.add(world, [(0, 0, 0), (0, 0, 1)], pinned=bars.first)
    start = items.pin_targets
    for frame in range(1, 11):
        items.pin_targets = start + np.float32([0, 0.01 * frame, 0])
        world.step(DT)
        np.testing.assert_allclose(items.positions[:, bars.first], items.pin_targets, atol=1e-3)
    items[1].pinned = None
    run(world, 30)
    assert items.bounds[0, 1, 1] > 0.09 and items.bounds[1, 1, 1] < -0.5
    with pytest.raises(ValueError, match="differ in their number of pins"):
        items.pin_targets  # noqa: B018


def test_bad_attachments_are_refused_and_change_nothing(world, bars):
    item, body = bars.add(world), world.add_body(Sphere(0.1), (0, 1, 0))
    with World("cpu") as other:
        for holder, points, error, message in [
            (other.add_body(Sphere(1)), [0], ValueError, "another world"),
            ("crate", [0], TypeError, "holder must be"),
            (body, [99], ValueError, "the index 99"),
            (body, [0.5], TypeError, "indices of points"),
            (body, [True], ValueError, "as a mask"),
            (body, None, ValueError, "no points to attach"),
        ]:
            with pytest.raises(error, match=message):
                item.attach(holder, points)
    assert not item.pinned.any()


def test_the_viewer_finds_one_and_drags_it(world, bars):
    world.add_plane()
    items = bars.add(world, [(0, 0.1, 0), (0, 0.1, 1)])
    drawables = world._runtime.drawables()
    (drawn,) = *drawables.strands, *drawables.meshes
    item = handle_drawn_as(world._runtime, drawn.key, 1)
    assert item == items[1]
    grip = item._grip(item.positions[0].astype(float))
    for _ in range(60):
        held = grip.pull(np.array([0.5, 1.5, 1]), DT)
        world.step(DT)
    assert np.linalg.norm(held - (0.5, 1.5, 1)) < 0.1
    grip.release()
    run(world, 60)
    assert item.bounds[0, 1] < 0.2

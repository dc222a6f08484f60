"""A cloth that sleeps on another must not be left hanging in the air."""

import numpy as np
import pytest

from support.cloth import run
from treadle import Fabric, World

SHEET = Fabric.grid(24, 24, size=0.5)
GAP = 0.8 * 0.5 / 23
SLEEP_SPEED = 0.25


@pytest.fixture
def world(device):
    with World(device) as world:
        world.cloth_collision_distance = GAP
        yield world


def stack(world, fabric=SHEET, **settings):
    """The lower cloth stays where it is put."""
    lower = world.add_cloth(fabric, enabled=False)
    gap = world.cloth_collision_distance
    upper = world.add_cloth(fabric, origin=(0, gap, 0), **{"sleep_speed": SLEEP_SPEED, **settings})
    upper.sleep()
    run(world, 5)
    assert upper.asleep
    return lower, upper


def let_fall(world, lower):
    lower.enabled, lower.velocities = True, (0, -0.5, 0)


def teleport(world, lower):
    lower.origin = (5, 0, 0)
    lower.teleport()


LOSSES = {
    "removed": lambda world, lower: world.remove(lower),
    "falls": let_fall,
    "carried off": lambda world, lower: setattr(lower, "origin", (0, -1, 0)),
    "teleported": teleport,
    "placed": lambda world, lower: setattr(lower, "positions", SHEET.vertices - (0, 1, 0)),
    "other group": lambda world, lower: setattr(lower, "collision_group", 0),
    "other mask": lambda world, lower: setattr(lower, "collision_mask", 2),
    "other subset": lambda world, lower: setattr(lower, "self_collision_subset", []),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_it_falls_when_its_support_goes(world, loss):
    lower, upper = stack(world)
    LOSSES[loss](world, lower)
    run(world, 10)
    assert upper.bounds[1, 1] < -0.05


def test_one_that_was_put_to_sleep_by_hand_falls_when_its_support_is_removed(world):
    lower, upper = stack(world, sleep_speed=0)
    world.remove(lower)
    run(world, 10)
    assert upper.bounds[1, 1] < -0.05


def test_it_is_not_found_quiet_before_it_has_moved(world):
    lower, upper = stack(world, sleep_interval=0.001, sleep_count=1, sleep_speed=0.1)
    lower.origin = (0, -1, 0)
    run(world, 10)
    assert upper.bounds[1, 1] < -0.05


@pytest.mark.parametrize(("share", "wakes"), [(0.9, False), (1.1, True)])
def test_the_support_must_pass_its_sleep_speed(world, share, wakes):
    lower, upper = stack(world)
    lower.origin = (share * SLEEP_SPEED / 60, 0, 0)
    run(world, 2)
    assert upper.asleep != wakes


def test_cloth_that_it_cannot_touch_leaves_it_asleep(world):
    lower, upper = stack(world, collision_mask=1)
    world.add_cloth(SHEET, origin=(0, 4 * GAP, 0), collision_group=2, collision_mask=1)
    world.add_cloth(SHEET, origin=(0, -2 * GAP, 0))
    for _ in range(20):
        lower.collision_group = 1
        world.step(1 / 60)
        assert upper.asleep


def test_with_no_sleep_speed_it_stays_an_proxy(world):
    lower, upper = stack(world, sleep_speed=0)
    lower.origin = (0, -1, 0)
    run(world, 10)
    assert upper.asleep


def test_a_stack_goes_to_sleep_and_stays_so(world):
    world.colliders.planes = [(0, 1, 0, 0)]
    heights = [(0, 0.01 + 1.1 * GAP * level, 0) for level in range(3)]
    cloths = world.add_cloths(SHEET, 3, origin=heights, sleep_speed=0.5, sleep_count=[3, 5, 8])
    run(world, 90)
    for _ in range(30):
        world.step(1 / 60)
        assert cloths.asleep.all()


def test_waking_is_the_same_on_any_team_and_after_a_restore(device):
    def fall(workers):
        with World(device, workers=workers) as world:
            world.cloth_collision_distance = 0.008
            lower, upper = stack(world, Fabric.grid(100, 100))
            lower.origin = (0, -1, 0)
            world.step(1 / 60)
            snapshot = world.snapshot()
            run(world, 3)
            first = upper.positions
            world.restore(snapshot)
            run(world, 3)
            assert np.array_equal(first, upper.positions)
            return first

    alone = fall(0)
    assert alone[:, 1].max() < -0.005
    assert np.array_equal(alone, fall(4))

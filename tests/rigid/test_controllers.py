"""What a character controller does, one thing at a time."""

from itertools import pairwise

import numpy as np
import pytest

from support.cloth import run
from support.levels import ALONE
from treadle import Box, ClosedError, Fabric, Sphere, World

G, RADIUS, HEIGHT = 9.81, 0.3, 1.8
SKIN = 0.003  # it hovers by less than this
RATES = pytest.mark.parametrize("rate", [30, 144])


@pytest.fixture
def world(device):
    with World(device) as made:
        yield made


def add_player(world, position=(0, 0, 0), **settings):
    return world.add_controller(RADIUS, HEIGHT, position, **settings)


def add_block(world, half, position, kind="static", **settings):
    return world.add_body(Box(half), position, kind=kind, **settings)


def add_slope(world, degrees):
    """It rises along x."""
    return world.add_plane((-np.sin(np.radians(degrees)), np.cos(np.radians(degrees)), 0))


def walk(world, player, velocity, seconds, rate=60):
    """Returns its positions, and whether it was grounded, after each frame."""
    frames = []
    for _ in range(round(seconds * rate)):
        player.move(velocity)
        world.step(1 / rate)
        frames.append((player.position, player.grounded))
    return map(np.array, zip(*frames, strict=True))


def test_it_lands_and_an_order_lasts_one_frame(world):
    floor, player = world.add_plane(), add_player(world, (0, 50, 0))
    run(world, 30)
    assert player.position[1] == pytest.approx(50 - G / 8, abs=1e-3)
    assert not player.grounded and player.ground == -1
    run(world, 60, 0.05)
    assert 0 < player.position[1] < SKIN and player.grounded and player.ground == floor.id
    np.testing.assert_allclose(player.ground_normal, (0, 1, 0), atol=1e-6)
    player.move((3, 0, -1))
    world.step(0.1)
    np.testing.assert_allclose(player.velocity, (3, 0, -1), atol=1e-3)
    run(world, 5)
    np.testing.assert_allclose(player.position[::2], (0.3, -0.1), atol=1e-5)


@RATES
@pytest.mark.parametrize("degrees", [20, 49])
def test_it_stands_on_a_gentle_slope_and_keeps_its_pace_up_and_down(world, degrees, rate):
    add_slope(world, degrees)
    player = add_player(world, (0, 0.3, 0))
    run(world, rate, 1 / rate)
    assert abs(player.position[0]) < 1e-3
    for speed, end in ((5, 5), (-5, 0)):
        places, grounded = walk(world, player, (speed, 0, 0), 1, rate)
        assert grounded.all() and places[-1, 0] == pytest.approx(end, abs=0.05)


@RATES
def test_it_cannot_climb_a_steep_slope_and_slides_down_it(world, rate):
    world.add_plane()
    add_slope(world, 55)
    player = add_player(world, (-1, 0, 0))
    places, grounded = walk(world, player, (4, 0, 1), 1, rate)
    assert grounded.all() and places[:, 1].max() < SKIN and places[-1, 2] == pytest.approx(1, abs=0.01)
    player.position = (2, 3.1, 0)
    run(world, rate // 3, 1 / rate)
    assert player.sliding and not player.grounded
    run(world, 2 * rate, 1 / rate)
    assert player.grounded and player.position[1] < SKIN


@RATES
@pytest.mark.parametrize("rise", [0.05, 0.2, 0.39, 0.42, 0.6])
def test_it_climbs_steps_up_to_its_step_height_at_any_pace_and_angle(world, rise, rate):
    world.add_plane()
    add_block(world, (20, rise / 2, 50), (20, rise / 2, 0))
    velocities = np.array([(0.4, 0, 0), (2, 0, 0), (8, 0, 0), (0.5, 0, 3), (3, 0, -3)])
    players = world.add_controllers(RADIUS, HEIGHT, np.tile((-0.35, 0, 0), (5, 1)), **ALONE)
    places, grounded = walk(world, players, velocities, 1.5, rate)
    assert grounded.all()
    np.testing.assert_allclose(places[-1, :, 1], rise * (rise < 0.4), atol=SKIN)
    np.testing.assert_allclose(places[-1, :, 2], 1.5 * velocities[:, 2], atol=0.02)


@RATES
def test_it_snaps_down_a_step_within_its_snap_distance(world, rate):
    world.add_plane()
    add_block(world, (1, 0.2, 1), (0, 0.2, 0))
    players = world.add_controllers(RADIUS, HEIGHT, [(0, 0.4, 0)] * 2, snap_distance=[0.5, 0], **ALONE)
    places, grounded = walk(world, players, (3, 0, 0), 1, rate)
    assert grounded.all(0).tolist() == [True, False]
    np.testing.assert_allclose(places[-1], [(3, 0, 0)] * 2, atol=0.02)


@RATES
def test_a_jump_reaches_its_closed_form_and_needs_ground(world, rate):
    world.add_plane()
    player = add_player(world)
    player.jump(5)
    run(world, 3, 1 / rate)
    player.jump(5)
    places, grounded = walk(world, player, (0, 0, 0), 1.2, rate)
    assert places[:, 1].max() == pytest.approx(25 / (2 * G), rel=0.005)
    assert 3 + (~grounded).sum() == pytest.approx(10 / G * rate, abs=1)
    player.position = (0, 10, 0)
    player.jump(5, in_air=True)
    places, _ = walk(world, player, (0, 0, 0), 1, rate)
    assert places[:, 1].max() - 10 == pytest.approx(25 / (2 * G), rel=0.005)


@RATES
def test_its_obstacle_is_what_it_walked_into_in_the_last_frame(world, rate):
    world.add_plane()
    wall = add_block(world, (0.1, 1, 0.5), (1, 1, 0))
    crate = add_block(world, 0.45, (1.35, 0.45, 2), "dynamic", mass=10)
    other = add_player(world, (1.2, 0, 4))
    add_block(world, (2, 0.1, 0.5), (2.9, 0.1, 6))
    crowd = world.add_controllers(RADIUS, HEIGHT, [(0, 0, z) for z in (0, 2, 4, 6, 8)])
    assert (crowd.obstacle == -1).all()
    met = []
    for _ in range(rate):
        crowd.move((2, 0, 0))
        world.step(1 / rate)
        met.append(crowd.obstacle)
    assert [set(own) for own in np.transpose(met)] == [
        {-1, wall.id},
        {-1, crate.id},
        {-1, other.id},
        {-1},
        {-1},
    ]
    assert crowd[0].obstacle == wall.id and other.obstacle == -1
    np.testing.assert_allclose(crowd.obstacle_normal[::2], [(-1, 0, 0), (-1, 0, 0), (0, 0, 0)], atol=1e-4)
    world.step(1 / rate)
    assert (crowd.obstacle == -1).all() and not crowd.obstacle_normal.any()


def test_a_bump_of_its_head_is_kept_to_the_end_of_a_long_frame(world):
    world.add_plane()
    ceiling, player = add_block(world, (1, 0.1, 1), (0, 2, 0)), add_player(world)
    player.jump(5)
    world.step(0.1)
    assert player.obstacle == ceiling.id and player.velocity[1] < 0
    np.testing.assert_allclose(player.obstacle_normal, (0, -1, 0), atol=1e-5)
    world.step(0.1)
    assert player.obstacle == -1


def test_a_lift_that_sinks_through_the_floor_carries_it_only_so_far(world):
    world.add_plane()
    lift, player = add_block(world, (3, 1, 3), (0, -0.995, 0), "kinematic"), add_player(world, (0, 0.005, 0))
    run(world, 2)
    lift.velocity = (3, -1.5, 0)
    run(world, 3)
    assert player.position[0] == pytest.approx(0.01, abs=1e-3)


def test_a_ceiling_ends_a_jump(world):
    world.add_plane()
    add_block(world, (1, 0.1, 1), (0, 2.1, 0))
    player = add_player(world)
    player.jump(8)
    places, grounded = walk(world, player, (0, 0, 0), 0.35)
    assert 0.19 < places[:, 1].max() < 0.2 and grounded[-1]


def test_it_crouches_under_a_beam_and_stands_up_only_where_there_is_room(world):
    world.add_plane()
    add_block(world, (0.5, 0.1, 2), (1.5, 1.3, 0))
    add_block(world, (0.5, 0.1, 2), (3.5, 1.3, 0), sensor=True)
    player = add_player(world)
    walk(world, player, (2, 0, 0), 1)
    assert player.position[0] == pytest.approx(0.7, abs=SKIN)
    assert player.resize(1.0) and player.height == pytest.approx(1)
    _, grounded = walk(world, player, (2, 0, 0), 0.4)
    assert not player.resize(HEIGHT) and player.height == pytest.approx(1) and grounded.all()
    walk(world, player, (2, 0, 0), 1)
    assert player.resize(HEIGHT) and player.height == pytest.approx(HEIGHT)
    np.testing.assert_allclose(player.position, (3.5, 0, 0), atol=2 * SKIN)


@RATES
@pytest.mark.parametrize("velocity", [(2, 0, 1), (0, 3, 0), (1, -4, 0)])
def test_a_platform_carries_it_and_a_jump_keeps_that_speed(world, velocity, rate):
    platform = add_block(world, (1, 0.1, 1), (0, -0.1, 0), "kinematic")
    player = add_player(world)
    run(world, 2)
    platform.velocity = velocity
    places, grounded = walk(world, player, (0, 0, 0), 1, rate)
    assert grounded.all()
    np.testing.assert_allclose(places, np.outer(np.arange(1, rate + 1) / rate, velocity), atol=SKIN)
    np.testing.assert_allclose(player.ground_velocity, velocity, atol=1e-3)
    player.jump(3)
    _, grounded = walk(world, player, (0, 0, 0), 1, rate)
    assert (~grounded).sum() == pytest.approx(6 / G * rate, abs=1.5)
    np.testing.assert_allclose(player.position - platform.position, (0, 0.1, 0), atol=SKIN)


@RATES
def test_a_turntable_takes_it_round_without_drift(world, rate):
    add_block(world, (3, 0.1, 3), (0, -0.1, 0), "kinematic", angular_velocity=(0, 2, 0))
    player = add_player(world, (2, 0, 0))
    run(world, 1, 1 / rate)
    end = 4 - np.arctan2(player.position[2], player.position[0])
    run(world, 2 * rate, 1 / rate)
    np.testing.assert_allclose(player.position, (2 * np.cos(end), 0, -2 * np.sin(end)), atol=0.005)
    assert player.turned == pytest.approx(2 / rate)


def test_a_belt_carries_it(world):
    add_block(world, (5, 0.1, 5), (0, -0.1, 0), surface_velocity=(1, 0, 0))
    player = add_player(world)
    run(world, 61)
    assert player.position[0] == pytest.approx(1, abs=0.02)


@RATES
def test_a_moving_wall_shoves_it(world, rate):
    world.add_plane()
    wall = add_block(world, (0.05, 1, 2), (-1, 1, 0), "kinematic", velocity=(6, 0, 0))
    player = add_player(world)
    run(world, rate // 2, 1 / rate)
    walk(world, player, (-3, 0, 0), 0.5, rate)
    assert player.position[0] - wall.position[0] == pytest.approx(0.35, abs=SKIN)


@RATES
def test_it_pushes_only_what_its_force_can_move(world, rate):
    world.add_plane()
    lanes = np.outer(np.arange(4), (0, 0, 3))
    crates = world.add_bodies(Box(0.4), lanes + (0.8, 0.4, 0), mass=[2, 15, 25, 25])
    players = world.add_controllers(RADIUS, HEIGHT, lanes, push_force=[100, 100, 100, 300])
    run(world, rate, 1 / rate)
    walk(world, players, (1, 0, 0), 2, rate)
    np.testing.assert_allclose(crates.velocities[:, 0], [1, 1, 0, 1], atol=0.1)
    assert crates.positions[2, 0] == pytest.approx(0.8, abs=0.005)
    assert (crates.positions[:, 0] - players.position[:, 0] > 0.699).all()


@RATES
def test_it_kicks_a_ball_along_and_gets_through_rubble(world, rate):
    world.add_plane()
    ball = world.add_body(Sphere(0.11), (1, 0.11, 9), mass=0.4)
    heap = (np.indices((12, 1, 5)).reshape(3, -1).T - (0, 0, 2)) * 0.17 + (1, 0.08, 0)
    world.add_bodies(Box(0.08), heap, mass=0.5)
    players = world.add_controllers(RADIUS, HEIGHT, [(0, 0, 0), (0, 0, 9)])
    places, _ = walk(world, players, (2, 0, 0), 3, rate)
    assert places[-1, 0, 0] > 4 and np.diff(places[:, 0, 0]).min() > -0.5 / rate
    assert places[:, 1, 1].max() < SKIN and ball.position[0] > places[-1, 1, 0] > 5.5


def test_its_push_is_its_force(world):
    world.add_plane(friction=0)
    crate = world.add_body(Box(0.5), (0.802, 0.5, 0), mass=200, friction=0, linear_damping=0)
    walk(world, add_player(world), (3, 0, 0), 2)
    assert crate.velocity[0] == pytest.approx(2 * 100 / 200, rel=0.02)


def test_it_weighs_on_what_it_stands_on(world):
    plank = world.add_body(Box((2, 0.1, 1)), (0, -0.1, 0), mass=30)
    joint = world.add_joint("fixed", plank, anchor=(0, -0.1, 0))
    player = add_player(world, (1, 0, 0))
    places, grounded = walk(world, player, (0, 0, 0), 2)
    assert grounded.all() and np.ptp(places[60:], axis=0).max() < 1e-3
    assert abs(joint.force[1]) == pytest.approx(100 * G, rel=0.02)
    assert abs(joint.torque[2]) == pytest.approx(70 * G, rel=0.02)
    world.remove(player)
    run(world, 30)
    assert abs(joint.force[1]) == pytest.approx(30 * G, rel=0.02)


@RATES
@pytest.mark.parametrize("mass", [0.5, 20])
def test_it_stands_still_on_a_crate(world, mass, rate):
    world.add_plane()
    crate = world.add_body(Box(0.3), (0, 0.3, 0), mass=mass)
    places, grounded = walk(world, add_player(world, (0.2, 0.8, 0.1)), (0, 0, 0), 2, rate)
    assert grounded[rate:].all() and np.ptp(places[rate:], axis=0).max() < 1e-3
    np.testing.assert_allclose(crate.position, (0, 0.3, 0), atol=0.01)


@RATES
def test_it_crosses_a_rope_bridge(world, rate):
    for x in (-1, 5):
        add_block(world, (1, 0.5, 1), (x, -0.5, 0))
    planks = [world.add_body(Box((0.18, 0.03, 0.6)), (0.2 + 0.4 * i, -0.03, 0), mass=8) for i in range(10)]
    for index, pair in enumerate([planks[:1], *pairwise(planks), planks[-1:]]):
        world.add_joint("hinge", *pair, anchor=(0.4 * index, -0.03, 0), axis=(0, 0, 1))
    places, grounded = walk(world, add_player(world, (-0.5, 0, 0)), (2, 0, 0), 2.7, rate)
    assert grounded.all() and places[:, 1].min() > -0.4
    np.testing.assert_allclose(places[-1], (4.9, 0, 0), atol=0.1)


def test_a_thrown_ball_bounces_off_it(world):
    world.add_plane()
    player = add_player(world)
    ball = world.add_body(Sphere(0.1), (-1, 1.2, 0), mass=0.5, velocity=(20, 0, 0))
    run(world, 20)
    assert ball.position[0] < -0.39 and abs(player.position[0]) < 1e-3


def test_a_lighter_body_that_leans_on_it_does_not_move_it(world):
    add_slope(world, 20)
    player = add_player(world, (0, 0.03, 0))
    ball = world.add_body(Sphere(0.5), (1, 0.9, 0), mass=30, sleep_speed=0)
    run(world, 120)
    assert abs(player.position[0]) < 1e-3 and 0.6 < ball.position[0] < 0.81


def test_it_parts_a_curtain(world):
    world.add_plane()
    fabric = Fabric.grid(10, 24, (0.8, 2.1), pinned="top", plane="xy")
    halves = world.add_cloths(fabric, 2, origin=[(-0.41, 1.2, 0), (0.41, 1.2, 0)])
    player, nearest, furthest = add_player(world, (0, 0, -1)), np.inf, 0
    for _ in range(210):
        walk(world, player, (0, 0, 1), 1 / 60)
        points = halves.world_positions.reshape(-1, 3)
        offsets = points - player.position
        offsets[:, 1] -= offsets[:, 1].clip(RADIUS, HEIGHT - RADIUS)
        nearest, furthest = (
            min(nearest, np.linalg.norm(offsets, axis=1).min()),
            max(furthest, points[:, 2].max()),
        )
    assert nearest > RADIUS - 0.005 and furthest > 0.2
    assert player.position[2] == pytest.approx(2.5, abs=1e-3) and points[:, 2].max() < 1


@RATES
def test_a_crowd_that_presses_together_never_overlaps(world, rate):
    world.add_plane()
    starts = (np.indices((6, 1, 6)).reshape(3, -1).T - (2.5, 0, 2.5)) * 0.9
    crowd = world.add_controllers(
        RADIUS, HEIGHT, starts + np.random.default_rng(0).random((36, 3)) * (0.2, 0, 0.2)
    )
    nearest = np.inf
    for _ in range(2 * rate):
        crowd.move(crowd.position * (-2, 0, -2))
        world.step(1 / rate)
        apart = np.linalg.norm(crowd.position[:, None] - crowd.position, axis=2) + 9 * np.eye(36)
        nearest = min(nearest, apart.min())
    assert 2 * RADIUS <= nearest < 2 * RADIUS + 0.01
    assert crowd.grounded.all() and crowd.position[:, 1].max() < SKIN
    assert np.linalg.norm(crowd.position, axis=1).max() < 2.6


def test_those_that_start_in_a_solid_or_in_each_other_come_out(world):
    world.add_plane()
    add_block(world, (1, 2, 1), (0, 2, 0))
    players = world.add_controllers(RADIUS, HEIGHT, [(1.1, 0, 0), (5, -0.5, 0), (9, 0, 0), (9, 0, 0)])
    run(world, 30)
    np.testing.assert_allclose(players.position[:2], [(1.3, 0, 0), (5, 0, 0)], atol=SKIN)
    assert np.linalg.norm(players.position[2] - players.position[3]) >= 2 * RADIUS
    assert players.position[:, 1].max() < SKIN


def test_a_member_of_a_batch_moves_as_one_alone(world):
    add_slope(world, 20)
    players = world.add_controllers(RADIUS, HEIGHT, [(0, 0.1, 0)] * 3, **ALONE)
    player = add_player(world, (0, 0.1, 0), **ALONE)
    for frame in range(60):
        for each in (players[1], player):
            each.move((2, 0, 1))
            each.jump(4 * (frame == 20))
        run(world, 1)
    np.testing.assert_array_equal(players[1].position, player.position)
    assert player.position[0] > 1.9 and np.abs(players.position[::2, 0]).max() < 1e-3
    assert players[2].resize(1.0)
    np.testing.assert_allclose(players.height, [HEIGHT, HEIGHT, 1], rtol=1e-6)


def test_it_falls_when_its_ground_goes_and_waits_while_disabled(world):
    floor, player = add_block(world, (1, 0.1, 1), (0, -0.1, 0)), add_player(world)
    run(world, 60)
    world.remove(floor)
    run(world, 30)
    assert player.position[1] == pytest.approx(-G / 8, abs=SKIN) and player.ground == -1
    player.body.enabled, before = False, player.position
    walk(world, player, (1, 0, 0), 0.2)
    np.testing.assert_array_equal(player.position, before)


def test_removal_takes_its_body_and_frees_its_place(world):
    world.add_plane()
    first, second, batch = (
        add_player(world),
        add_player(world, (2, 0, 0)),
        world.add_controllers(1, 2, [(9, 0, 0)] * 2),
    )
    run(world, 2)
    first.jump(5)
    with pytest.raises(ValueError, match="batch"):
        world.remove(batch[0])
    for each in (first, second.body, batch):
        world.remove(each)
    assert not world.controllers and len(world.bodies) == 1
    for gone in (first, second, batch):
        with pytest.raises(ClosedError):
            gone.move((1, 0, 0))
    fresh = add_player(world)
    run(world, 5)
    assert fresh.grounded and fresh.position[1] < SKIN


def test_bad_arguments_change_nothing(world):
    world.add_plane()
    player = add_player(world)
    for error, words, call in [
        (ValueError, "radius", lambda: world.add_controller(0, 1)),
        (ValueError, "twice the radius", lambda: world.add_controller(0.5, 0.9)),
        (ValueError, "position", lambda: add_player(world, (0, np.nan, 0))),
        (ValueError, "max_slope", lambda: add_player(world, max_slope=45)),
        (TypeError, "step_hieght", lambda: add_player(world, step_hieght=1)),
        (ValueError, "mass", lambda: world.add_controllers(1, 2, [(0, 0, 0)] * 2, mass=[1, 2, 3])),
        (ValueError, "velocity", lambda: player.move((1, 0))),
        (ValueError, "velocity", lambda: player.move((np.inf, 0, 0))),
        (ValueError, "speed", lambda: player.jump(np.nan)),
        (TypeError, "in_air", lambda: player.jump(3, in_air="yes")),
        (ValueError, "twice the radius", lambda: player.resize(0.5)),
        (ValueError, "position", lambda: setattr(player, "position", (1, 2))),
        (AttributeError, "grounded", lambda: setattr(player, "grounded", True)),
        (ValueError, "controller", lambda: setattr(player.body, "kind", "dynamic")),
        (ValueError, "controller", lambda: setattr(player.body, "shape", Box(1))),
    ]:
        with pytest.raises(error, match=words):
            call()
    run(world, 5)
    assert world.controllers == [player] and len(world.bodies) == 2
    np.testing.assert_allclose(player.position, 0, atol=SKIN)


@RATES
def test_it_climbs_at_the_speed_that_it_is_given_and_falls_when_it_lets_go(world, rate):
    world.add_plane()
    player = add_player(world)
    for _ in range(rate):
        player.move((0, 2, 0))
        world.step(1 / rate)
    assert player.position[1] == pytest.approx(2, abs=SKIN)
    for _ in range(rate // 2):
        world.step(1 / rate)
    assert player.position[1] == pytest.approx(2 - G / 8, abs=SKIN)

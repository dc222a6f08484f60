"""Vehicles against closed forms."""

import numpy as np
import pytest

from support.cloth import run, turned
from support.levels import ALONE
from treadle import Box, ClosedError, HeightField, Wheel, World
from treadle.base.rotations import rotate

G, MASS, BASE = 9.81, 1200.0, 2.6
CHASSIS = Box((0.9, 0.25, 2.0))
WHEELS = [Wheel((x, -0.3, z), 0.35, steers=z > 0) for x in (-0.8, 0.8) for z in (-BASE / 2, BASE / 2)]


@pytest.fixture
def world(device):
    with World(device) as made:
        yield made


def add_car(world, position=(0, 0.55, 0), body=(), **settings):
    return world.add_vehicle(world.add_body(CHASSIS, position, mass=MASS, **dict(body)), WHEELS, **settings)


def add_cars(world, count, **settings):
    chassis = world.add_bodies(CHASSIS, np.tile((0, 0.55, 0), (count, 1)), mass=MASS, **ALONE)
    return world.add_vehicles(chassis, WHEELS, **settings)


@pytest.mark.parametrize("rate", [30, 60, 144])
def test_the_sag_follows_the_frequency_and_the_wheels_bear_the_weight(world, rate):
    floor = world.add_plane()
    frequencies = np.array([1.0, 1.5, 2.5, 4.0])
    cars = add_cars(world, 4, suspension_frequency=frequencies)
    run(world, 4 * rate, 1 / rate)
    sags = G / (2 * np.pi * frequencies) ** 2
    np.testing.assert_allclose(cars.compressions, np.tile(sags[:, None], 4), rtol=0.02)
    np.testing.assert_allclose(0.65 - cars.chassis.positions[:, 1], sags, rtol=0.02)
    np.testing.assert_allclose(cars.wheel_loads, MASS * G / 4, rtol=0.02)
    np.testing.assert_allclose(cars.wheel_positions[..., 1], 0.35, atol=1e-3)
    assert (cars.wheel_grounds == floor.id).all()


@pytest.mark.parametrize("rate", [30, 60, 144])
def test_the_braking_distance_follows_the_brakes_or_else_the_friction(world, rate):
    world.add_plane()
    cars = add_cars(world, 4, braking=[4, 8, 50, 50], tyre_friction=[2, 2, 2, 0.32], coasting=0)
    cars.chassis.velocities = (0, 0, 15)
    run(world, rate, 1 / rate)
    starts, speeds = cars.chassis.positions[:, 2], cars.speed
    cars.brake = 1
    run(world, 5 * rate, 1 / rate)
    distances = speeds**2 / (2 * np.array([4, 8, G, 0.4 * G]))
    np.testing.assert_allclose(cars.chassis.positions[:, 2] - starts, distances, rtol=0.02)
    assert np.abs(cars.chassis.positions[:, 0]).max() < 0.05
    assert np.abs(cars.speed).max() < 0.01


def test_a_centre_of_mass_ahead_loads_the_front_and_it_stays_level(world):
    world.add_plane()
    car = add_car(world, body={"centre_of_mass": (0, -0.2, 0.5)})
    run(world, 180)
    shares = [0.25 + 0.25 / BASE * (1 if wheel.steers else -1) for wheel in WHEELS]
    np.testing.assert_allclose(car.wheel_loads, MASS * G * np.array(shares), rtol=0.02)
    np.testing.assert_allclose(car.compressions, G / (2 * np.pi * 1.5) ** 2, rtol=0.02)


def test_the_throttle_gives_its_acceleration_up_to_the_top_speed(world):
    world.add_plane()
    cars = add_cars(world, 4, top_speed=[40, 40, 40, 5])
    run(world, 60)
    cars.throttle = [1, 0.5, -1, 1]
    run(world, 180)
    np.testing.assert_allclose(cars.speed, [15, 7.5, -15, 5], rtol=0.02)
    np.testing.assert_allclose(cars.wheel_spins * 0.35, np.tile(cars.speed[:, None], 4), rtol=0.02)
    assert not cars.wheel_slips.any()
    assert np.abs(cars.chassis.positions[:, 0]).max() < 0.05


def test_it_coasts_to_a_stop_and_sleeps_until_it_is_driven(world):
    world.add_plane()
    car = add_car(world, body={"velocity": (0, 0, 2)}, coasting=1)
    run(world, 30)
    start, speed = car.chassis.position[2], car.speed
    run(world, 240)
    assert car.chassis.position[2] - start == pytest.approx(speed**2 / 2, rel=0.02)
    assert car.chassis.asleep
    car.throttle = 0
    run(world, 1)
    assert car.chassis.asleep
    car.throttle = 1
    run(world, 60)
    assert car.speed == pytest.approx(5, rel=0.02)


def test_slow_steering_follows_the_wheelbase(world):
    world.add_plane()
    steering = np.array([0.2, -0.2, 0.5, 1.0])
    cars = add_cars(world, 4, steering=steering, throttle=0.3, top_speed=3)
    run(world, 240)
    curvatures = cars.chassis.angular_velocities[:, 1] / cars.speed
    np.testing.assert_allclose(curvatures, np.tan(0.55 * steering) / BASE, rtol=0.05)
    axles = rotate(cars.wheel_rotations, np.float32([1, 0, 0]))
    left_front = np.arctan(BASE / (BASE / np.tan(0.55 * steering) - 0.8))
    np.testing.assert_allclose(np.vecdot(axles[:, 2], axles[:, 3]), np.cos(left_front), atol=1e-4)
    assert not cars.wheel_slips.any()


def test_a_fast_turn_skids_within_the_friction(world):
    world.add_plane()
    car = add_car(world, body={"velocity": (0, 0, 25)})
    run(world, 30)
    car.steering = 1
    velocities = []
    for _ in range(90):
        run(world, 1)
        velocities.append(car.chassis.velocity[::2])
    assert 0.7 * G < np.linalg.norm(np.diff(velocities, axis=0), axis=1).mean() * 60 < 1.02 * G
    assert car.wheel_slips.max() > 1
    assert rotate(car.chassis.rotation, np.float32([0, 1, 0]))[1] > 0.95


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("control", ["brake", "handbrake"])
def test_the_brakes_hold_it_on_a_slope(world, axis, control):
    turn = turned(15, axis)
    normal = rotate(turn, np.array([0.0, 1, 0]))
    world.add_plane(normal)
    car = add_car(world, 0.55 * normal, {"rotation": turn, "sleep_speed": 0}, **{control: 1})
    run(world, 180)
    start = car.chassis.position
    run(world, 180)
    assert np.linalg.norm(car.chassis.position - start) < 1e-3


def test_it_rolls_down_a_slope_once_the_brake_is_let_go(world):
    turn = turned(10, 0)
    normal = rotate(turn, np.array([0.0, 1, 0]))
    world.add_plane(normal)
    car = add_car(world, 0.55 * normal, {"rotation": turn}, brake=1, coasting=0)
    run(world, 240)
    assert car.chassis.asleep
    car.brake = 0
    run(world, 120)
    with_wheels = 1.04  # each adds a hundredth of the mass
    assert car.speed == pytest.approx(2 * G * np.sin(np.radians(10)) / with_wheels, rel=0.02)


def test_the_handbrake_locks_the_wheels_that_do_not_steer(world):
    world.add_plane()
    car = add_car(world, body={"velocity": (0, 0, 15)})
    run(world, 30)
    car.handbrake = 1
    run(world, 20)
    assert (car.wheel_spins == 0).tolist() == [not wheel.steers for wheel in WHEELS]


def test_it_lands_from_a_fall_and_crosses_hills(world):
    z, x = np.indices((81, 21))
    world.add_body(HeightField(0.3 * np.sin(0.5 * z) * np.cos(0.3 * x)), kind="static")
    car = add_car(world, (0, 3, -30), top_speed=8, throttle=1)
    run(world, 10)
    assert (car.wheel_grounds == -1).all()
    run(world, 360)
    assert car.chassis.position[2] > 0
    assert rotate(car.chassis.rotation, np.float32([0, 1, 0]))[1] > 0.9


def test_it_rides_a_platform_and_falls_when_that_goes(world):
    platform = world.add_body(Box((5, 0.5, 5)), (0, -0.5, 0), kind="kinematic")
    car = add_car(world, brake=1)
    run(world, 180)
    assert car.chassis.asleep
    platform.velocity = (1, 0.5, 1)
    run(world, 180)
    np.testing.assert_allclose(car.chassis.velocity, (1, 0.5, 1), atol=0.01)
    platform.velocity = (0, 0, 0)
    run(world, 300)
    assert car.chassis.asleep
    world.remove(platform)
    run(world, 30)
    assert car.chassis.velocity[1] == pytest.approx(-G / 2, rel=0.05)


def test_it_weighs_on_dynamic_ground(world):
    deck = world.add_body(Box((2, 0.2, 3)), (0, -0.2, 0), mass=500)
    joint = world.add_joint("fixed", deck)
    add_car(world)
    run(world, 180)
    assert abs(joint.force[1]) == pytest.approx((MASS + 500) * G, rel=0.02)


def test_a_member_of_a_batch_drives_as_one_alone(world):
    world.add_plane()
    cars, car = add_cars(world, 3), add_car(world, body=ALONE)
    for each in (cars[1], car):
        each.throttle, each.steering = 0.8, 0.3
    run(world, 120)
    np.testing.assert_allclose(cars[1].chassis.position, car.chassis.position, atol=1e-3)
    assert car.speed > 5 and np.abs(cars.speed[::2]).max() < 1e-3


def test_removal_leaves_the_chassis_and_it_goes_with_the_chassis(world):
    world.add_plane()
    first, second = add_car(world), add_car(world, (5, 0.55, 0))
    run(world, 180)
    chassis = first.chassis
    world.remove(first)
    world.remove(second.chassis)
    run(world, 60)
    assert chassis.position[1] == pytest.approx(0.25, abs=0.005)
    assert not world.vehicles
    for gone in (first, second):
        with pytest.raises(ClosedError):
            gone.throttle = 1
    again = world.add_vehicle(chassis, WHEELS)
    run(world, 240)
    np.testing.assert_allclose(again.wheel_loads, MASS * G / 4, rtol=0.02)


def test_bad_arguments_change_nothing(world):
    floor, free, car = world.add_plane(), world.add_body(CHASSIS, (9, 1, 0)), add_car(world)
    for error, words, call in [
        (ValueError, "dynamic", lambda: world.add_vehicle(floor, WHEELS)),
        (ValueError, "already", lambda: world.add_vehicle(car.chassis, WHEELS)),
        (TypeError, "chassis", lambda: world.add_vehicle(None, WHEELS)),
        (TypeError, "chassis", lambda: world.add_vehicles(free, WHEELS)),
        (ValueError, "wheels", lambda: world.add_vehicle(free, [])),
        (ValueError, "wheels", lambda: world.add_vehicle(free, WHEELS * 4)),
        (TypeError, "Wheel", lambda: world.add_vehicle(free, [(0, 0, 0)])),
        (ValueError, "brake", lambda: world.add_vehicle(free, WHEELS, brake=2)),
        (TypeError, "trottle", lambda: world.add_vehicle(free, WHEELS, trottle=1)),
        (ValueError, "radius", lambda: Wheel((0, 0, 0), 0)),
        (ValueError, "position", lambda: Wheel((0, np.nan, 0), 1)),
        (ValueError, "throttle", lambda: setattr(car, "throttle", np.nan)),
        (AttributeError, "speed", lambda: setattr(car, "speed", 1)),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert world.vehicles == [car] and car.throttle == 0
    assert len(world.add_vehicle(free, WHEELS).wheels) == 4

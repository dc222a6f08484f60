"""Loaded ropes that run over bars and wheels, wind on drums, or hang from bones, at default settings."""

import pickle

import numpy as np
import pytest

from support.ropes import ALONG_Z, GRAVITY, hang_crate, run, slung, stretch_of, tie
from support.touching import rig_in
from treadle import Box, Capsule, Cylinder, Sphere, World
from treadle.apps.scenes.ropes import evenly, over_a_bar
from treadle.base.rotations import rotate

RATES = pytest.mark.parametrize("dt", [1 / 30, 1 / 60, 1 / 144])
LOW_RATES = pytest.mark.parametrize("dt", [1 / 30, 1 / 60])


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


def add_wheel(world, radius=0.2, mass=2, **hinge):
    wheel = world.add_body(Cylinder(radius, 0.3), rotation=ALONG_Z, mass=mass)
    return wheel, world.add_joint("hinge", wheel, anchor=(0, 0, 0), axis=(0, 0, 1), **hinge)


def add_crane(world, guide="static", mass=100):
    """A hook of 1 kg hangs over a pulley, with a load below it. Returns the pulley, rope, hook and load."""
    if guide == "wheel":
        pulley, _ = add_wheel(world)
    else:
        pulley = world.add_body(Capsule(0.2, 0.5), rotation=ALONG_Z, kind=guide)
    points = over_a_bar(np.zeros(3), 0.21, (1, 1.5), 40)
    rope = world.add_rope(points, pinned=[0], friction=0.3, self_collision=False)
    hook = hang_crate(world, rope, mass=1, half=0.05)
    load = world.add_body(Box(0.2), (0.21, -2.4, 0), mass=mass)
    tie(world, (0.21, -1.6, 0), (0.21, -2.2, 0), (hook, load), 4)
    return pulley, rope, hook, load


@RATES
@pytest.mark.parametrize("guide", ["static", "wheel"])
def test_a_jerk_stops_a_load_on_a_hook_at_the_end_of_the_rope(world, guide, dt):
    *_, load = add_crane(world, guide)
    run(world, 0.1, dt=dt)
    load.velocity = (0, -5, 0)
    assert np.abs(run(world, 0.4, lambda: load.position[1] + 2.4, dt)).max() < 0.015
    assert abs(load.velocity[1]) < 0.1


@LOW_RATES
def test_a_crane_sets_its_load_down_and_lets_it_go(world, dt):
    world.add_body(Box(0.5), (0, -3.3, 0), kind="static")
    _, rope, hook, load = add_crane(world)
    run(world, 0.1, dt=dt)
    rope.target_length, rope.winding_speed = rope.length + 0.3, 0.5
    assert run(world, 0.8, lambda: hook.velocity[1], dt).max() < 0.2
    assert load.position[1] == pytest.approx(-2.6, abs=0.002)
    rope.target_length = rope.length - 0.5
    run(world, 1.3, dt=dt)
    assert load.position[1] == pytest.approx(-2.2, abs=0.015)
    world.remove(load)
    assert np.abs(run(world, 0.3, lambda: hook.position[1] + 1.35, dt)).max() < 0.03


@pytest.mark.parametrize("edit", ["remove", "raise"])
def test_a_sleeping_load_wakes_when_its_pulley_goes_or_moves(world, edit):
    pulley, rope, _, load = add_crane(world, "kinematic")
    run(world, 2)
    assert load.asleep and rope.asleep
    if edit == "remove":
        world.remove(pulley)
    else:
        pulley.velocity = (0, 0.5, 0)
    run(world, 0.3)
    assert load.velocity[1] == pytest.approx(-0.3 * GRAVITY if edit == "remove" else 1, rel=0.15)


@RATES
@pytest.mark.parametrize("friction", [0, 0.2])
def test_a_counterweight_runs_by_the_capstan_equation(world, friction, dt):
    rope, crates = slung(world, 50, (150, 50), friction=friction, self_collision=False)
    for crate in crates:
        crate.linear_damping = 0
    assert np.abs(run(world, 0.5, lambda: stretch_of(rope), dt)).max() < 0.005
    heavier, held = 150.35, 50.55 * np.exp(friction * np.pi)  # with the rope on each side
    speed = 0.5 * GRAVITY * (heavier - held) / (heavier + held)
    assert [crate.velocity[1] for crate in crates] == pytest.approx([-speed, speed], rel=0.06)


@LOW_RATES
def test_a_light_wheel_bears_two_crates_and_turns_with_their_rope(world, dt):
    wheel, _ = add_wheel(world)
    rope = world.add_rope(over_a_bar(np.zeros(3), 0.21, (1, 1.6), 50), self_collision=False)
    crates = [hang_crate(world, rope, end, mass, 0.09) for end, mass in ((0, 30), (-1, 20))]
    assert run(world, 0.6, lambda: np.linalg.norm(rope.positions[:, :2], axis=1).min(), dt).min() > 0.205
    speed = 0.6 * 10 * GRAVITY / 52
    assert -crates[0].velocity[1] == pytest.approx(speed, abs=0.1)
    assert wheel.angular_velocity[2] * 0.21 == pytest.approx(speed, rel=0.6)


@LOW_RATES
@pytest.mark.parametrize("speed", [0, -3])
def test_a_motor_on_a_light_wheel_holds_and_lifts_the_heavier_crate(world, speed, dt):
    add_wheel(world, motor_speed=speed, max_motor_torque=200)
    rope = world.add_rope(over_a_bar(np.zeros(3), 0.21, (1.6, 1), 50), self_collision=False)
    heavier, _ = (hang_crate(world, rope, end, mass, 0.09) for end, mass in ((0, 30), (-1, 20)))
    run(world, 0.3, dt=dt)  # the rope slips until they are up to speed
    start = heavier.position[1]
    run(world, 1, dt=dt)
    assert heavier.position[1] - start == pytest.approx(-0.21 * speed, abs=0.03)


@LOW_RATES
def test_a_windlass_winds_a_bucket_up_and_lets_it_run(world, dt):
    drum, hinge = add_wheel(world, 0.15, 5, motor_speed=5, max_motor_torque=500)
    bucket = world.add_body(Box(0.15), (0.16, -1.65, 0.1), mass=20)
    rope = tie(world, (0.16, 0, 0), (0.16, -1.5, 0.1), (drum, bucket), 30)
    assert run(world, 1, lambda: np.linalg.norm(rope.positions[:, :2], axis=1).min(), dt).min() > 0.155
    assert bucket.position[1] == pytest.approx(-1.65 + 5 * 0.16, abs=0.02)
    hinge.max_motor_torque = 0
    run(world, 0.3, dt=dt)
    assert bucket.velocity[1] == pytest.approx(0.8 - 0.3 * GRAVITY * 20 / 22.2, rel=0.1)


def test_a_rope_bends_over_the_edge_of_the_heavy_body_that_holds_it(world):
    world.add_plane()
    truck = world.add_body(Box(1), (0, 1, 0), mass=3000)
    rope = world.add_rope(evenly(np.array([(0, 2.012, 0), (1.012, 2.012, 0), (2, 1.6, 0)]), 40))
    load = world.add_body(Sphere(0.1), (2.1, 1.6, 0), mass=50)
    rope.attach(truck, [0])
    rope.attach(load, [-1])
    assert run(world, 1, lambda: ((1, 2) - rope.positions[:, :2]).min(axis=1).max()).max() < 0
    assert load.position[1] > 0.8


@LOW_RATES
def test_a_flail_stays_on_the_end_of_its_chain(world, tmp_path, dt):
    hero = world.add_character(rig_in(tmp_path), ["Cape"])
    chain = world.add_rope(np.linspace((0, 1.7, 1), (0, 1.1, 1), 10), bend_modulus=0)
    ball = world.add_body(Sphere(0.08), (0, 1.02, 1), mass=3)
    chain.attach(hero, [0], bone="head")
    chain.attach(ball, [-1])
    for frame in range(1, round(1.5 / dt)):
        hero.origin = (0.4 * np.sin(9 * frame * dt), 0.3 * (1 - np.cos(9 * frame * dt)), 0)
        world.step(dt)
        eye = ball.position + rotate(ball.rotation.astype(float), np.array([0, 0.08, 0]))
        assert np.linalg.norm(eye - chain.positions[0]) < 0.603


def test_a_crane_replays_bit_for_bit_from_a_file(world):
    _, rope, _, load = add_crane(world, "wheel")
    rope.target_length, load.velocity = 2.5, (1, 0, 0)
    run(world, 0.2)
    snapshot = pickle.loads(pickle.dumps(world.snapshot()))

    def outcome():
        run(world, 0.3)
        return [each.position.tobytes() for each in world.bodies], world.ropes[0].positions.tobytes()

    first = outcome()
    world.remove(world.bodies[0])
    run(world, 0.1)
    world.restore(snapshot)
    assert outcome() == first


@pytest.mark.parametrize("frames", [2, 6])
def test_a_frame_that_is_run_again_keeps_its_routes(world, frames):
    _, rope, hook, load = add_crane(world)
    run(world, frames / 60)
    world.add_bodies(Sphere(0.5), np.random.default_rng(0).uniform(5, 5.5, (60, 3)))  # too many pairs
    load.velocity = (0.5, -5, 0)
    snapshot, reruns, outcomes = world.snapshot(), [], []
    for is_roomy in (False, True):
        if is_roomy:
            world.restore(snapshot)
        world.step(1 / 60)
        reruns.append(world._runtime.solvers["rigid"].simulation.counts()["reruns"])
        run(world, 2 / 60)
        outcomes.append((hook.position.tobytes(), rope.positions.tobytes()))
    assert reruns[0] and not reruns[1] and outcomes[0] == outcomes[1]
    assert load.position[1] == pytest.approx(-2.4, abs=0.015)

"""Several ropes on one body, and bodies that link ropes, at default settings."""

import pickle
from itertools import combinations, pairwise

import numpy as np
import pytest

from support.ropes import ALONG_Z, GRAVITY, bridge, chain, hang_crate, run, stretch_of, tie
from treadle import Box, Capsule, Sphere, World
from treadle.apps.scenes.ropes import over_a_bar

RATES = pytest.mark.parametrize("dt", [1 / 30, 1 / 60, 1 / 144])


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


def most_stretch(world):
    return max(np.max(stretch_of(rope)) for rope in world.ropes)


def platform(world, mass, corners):
    """Its top is at y = 0."""
    seat = world.add_body(Box((0.35, 0.02, 0.25)), (0, -0.02, 0), mass=mass)
    for x, z in corners:
        tie(world, (x, 2, z), (x, 0, z), (None, seat))
    return seat


@RATES
@pytest.mark.parametrize("masses", [(1, 100), (1, 1, 1, 1000), (0.05, 0.05, 0.3)])
def test_light_links_bear_a_load_and_it_sleeps(world, masses, dt):
    load = chain(world, masses)[-1]
    start = load.position[1]
    assert np.abs(run(world, 1.5, lambda: load.position[1] - start, dt)).max() < 0.001
    assert load.asleep
    assert world.ropes[-1].tensions[-1] == pytest.approx(masses[-1] * GRAVITY, rel=0.02)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 60])
def test_a_load_swings_from_a_hook(world, dt):
    load = chain(world, (1, 100))[-1]
    load.velocity = (2, 0, 0)
    stretch, height = run(world, 2.5, lambda: (most_stretch(world), load.position[1] + 1.75), dt).T
    assert stretch.max() < 0.01 and height.min() > -0.002
    assert 0.85 < height[len(height) // 2 :].max() / (2**2 / (2 * GRAVITY)) < 1.01


@pytest.mark.parametrize(("mass", "rise"), [(0.5, 0.05), (30, 0.05), (5, 0)])
def test_a_lamp_hangs_still_between_level_ropes(world, mass, rise):
    lamp = world.add_body(Sphere(0.1), mass=mass)
    for side in (-1, 1):
        tie(world, (2 * side, rise, 0), (0.1 * side, 0, 0), (None, lamp))
    assert run(world, 2, lambda: lamp.position[1]).min() > (-0.003 if rise else -0.02)
    assert lamp.asleep


@pytest.mark.parametrize("mass", [0.02, 0.5, 5])
def test_a_string_of_lanterns_calms_down_after_a_knock(world, mass):
    places = [(x, 0.05 * x * x, 0) for x in np.arange(6) - 2.5]
    lanterns = [
        world.add_body(Sphere(0.08), np.subtract(each, (0, 0.09, 0)), mass=mass) for each in places[1:-1]
    ]
    for ends, holders in zip(pairwise(places), pairwise([None, *lanterns, None]), strict=True):
        tie(world, *ends, holders, 6)
    start, lanterns[0].velocity = lanterns[1].position[1], (0, 0, 2)
    stretch, drop = run(world, 3, lambda: (most_stretch(world), start - lanterns[1].position[1])).T
    assert stretch.max() < 0.01 and drop.max() < 0.05
    assert max(np.abs(rope.velocities).max() for rope in world.ropes) < 0.7


@RATES
@pytest.mark.parametrize(
    ("mass", "corners"),
    [
        (2, [(-0.32, 0), (0.32, 0)]),
        *((mass, [(x, z) for x in (-0.32, 0.32) for z in (-0.23, 0.23)]) for mass in (2, 30)),
    ],
)
def test_a_swing_catches_a_heavy_box(world, mass, corners, dt):
    seat = platform(world, mass, corners)
    box = world.add_body(Box(0.2), (0.03, 1.2, 0), mass=80)
    sag, height = run(world, 1.5, lambda: (-0.02 - seat.position[1], box.position[1] - 0.2), dt).T
    assert sag.max() < 0.001 and height.min() > -0.01
    assert height[len(height) // 2 :].max() < 0.001
    assert sum(rope.tensions[-1] for rope in world.ropes) == pytest.approx((80 + mass) * GRAVITY, rel=0.02)


def test_a_swing_stays_put_when_its_load_is_taken_away(world):
    seat = platform(world, 2, [(-0.32, 0), (0.32, 0)])
    box = world.add_body(Box(0.2), (0, 0.2, 0), mass=80)
    run(world, 0.3)
    world.remove(box)
    assert np.abs(run(world, 0.5, lambda: seat.position[1] + 0.02)).max() < 0.001


@pytest.mark.parametrize("has_long_ropes", [True, False])
def test_a_heavy_ball_crosses_a_bridge(world, has_long_ropes):
    planks = bridge(world, 8, has_long_ropes)
    ball = world.add_body(Sphere(0.3), planks[1].position + (0, 0.36, 0), mass=80, velocity=(2, 0, 0))

    def measure():
        deck = np.array([plank.position for plank in planks])
        return (
            most_stretch(world),
            ball.position[1] - np.interp(ball.position[0], *deck.T[:2]),
            ball.position[0],
        )

    stretch, height, progress = run(world, 1.5, measure).T
    assert stretch.max() < 0.01 and height.min() > 0.28 and progress.max() > 0.3


def test_a_bridge_comes_to_rest_under_a_box_that_lands_on_it(world):
    planks = bridge(world, 8, True)
    box = world.add_body(Box(0.3), (0, 1.5, 0), mass=80)
    assert run(world, 3, lambda: box.position[1]).min() > -0.05
    assert max(np.abs(plank.velocity).max() for plank in planks) < 0.05


def test_a_tug_of_war(world):
    world.add_plane()
    knot = world.add_body(Sphere(0.05), (0, 0.3, 0), mass=0.3)
    teams = {side: world.add_body(Box(0.3), (2.3 * side, 0.3, 0), mass=80) for side in (-1, 1)}
    for side, team in teams.items():
        tie(world, (2 * side, 0.3, 0), (0.05 * side, 0.3, 0), (team, knot))
    for _ in range(90):
        for side, team in teams.items():
            team.apply_force((2000 * side, 0, 0))
        world.step(1 / 60)
        assert teams[1].position[0] - teams[-1].position[0] < 4.602
    assert np.abs(knot.velocity).max() < 0.02


def test_a_tow_through_a_light_sledge(world):
    world.add_plane()
    bodies = [world.add_body(Box(0.3), (0, 0.3, 0), kind="kinematic", velocity=(3, 0, 0))]
    for x, mass in ((-2.6, 2), (-5.2, 200)):
        bodies.append(world.add_body(Box(0.3), (x, 0.3, 0), mass=mass))
        tie(world, (x + 2.3, 0.3, 0), (x + 0.3, 0.3, 0), bodies[-2:])
    assert np.abs(run(world, 1, lambda: bodies[0].position[0] - bodies[2].position[0] - 5.2)).max() < 0.005
    assert world.ropes[0].tensions.mean() == pytest.approx(202 * GRAVITY * bodies[2].friction, rel=0.03)


def test_a_crane_winds_and_carries_a_load_on_a_hook(world):
    load = chain(world, (1, 100))[-1]
    hoist = world.ropes[0]
    hoist.target_length, hoist.winding_speed = 0.2, 0.5
    for frame in range(1, 61):
        hoist.pin_targets = [(0, 0.25 * frame / 60, 0)] * 2
        world.step(1 / 60)
    assert load.velocity[1] == pytest.approx(0.75, rel=0.01)
    assert load.position[1] == pytest.approx(-1, abs=0.003)


def test_elastic_ropes_in_a_row_stretch_by_hookes_law(world):
    link, load = chain(world, (1, 20), stretch_modulus=4e6, density=10)
    link.linear_damping = load.linear_damping = 8
    run(world, 2)
    assert -1.75 - load.position[1] == pytest.approx(41 * GRAVITY * 0.8 / (4e6 * np.pi * 1e-4), rel=0.01)


@pytest.mark.parametrize("modulus", [1e12, 2e5])
def test_a_tangle_of_very_many_loops_holds(world, modulus):
    """Its tethers are iterated. The elastic ones give way."""
    places = np.random.default_rng(0).uniform(-1, 1, (14, 3)) - (0, 2, 0)
    beads = world.add_bodies(Sphere(0.02), places, mass=1, collision_mask=0, linear_damping=5)
    for a, b in combinations(range(len(places)), 2):
        tie(world, places[a], places[b], (beads[a], beads[b]), 2, stretch_modulus=modulus, density=10)
    for place, bead in zip(places, beads, strict=True):
        tie(world, place + (0, 1, 0), place, (None, bead), 2, stretch_modulus=modulus, density=10)
    run(world, 1.5)
    sag = (places - beads.positions)[:, 1].mean()
    assert sag == pytest.approx(GRAVITY / (modulus * np.pi * 1e-4), rel=0.05, abs=0.002)


def test_a_jerk_does_not_put_a_crate_through_the_floor(world):
    world.add_plane()
    rope = world.add_rope(np.linspace((0, 0.05, 0), (2, 0.4, 0), 12), pinned=[0])
    crate = hang_crate(world, rope, half=0.2)
    crate.velocity = (10, 0, 0)
    assert run(world, 0.5, lambda: crate.position[1]).min() > 0.195


def test_a_rope_that_breaks_in_a_jerk_drops_its_load(world):
    hook, load = chain(world, (1, 100))
    world.ropes[1].breaking_tension, load.velocity = 5000, (0, -3, 0)
    run(world, 0.5)
    assert world.ropes[1].cuts.sum() == 1 and load.position[1] < -2.7
    assert hook.position[1] == pytest.approx(-0.85, abs=0.01)


@pytest.mark.parametrize("edit", ["detach", "remove", "disable", "cut", "no push"])
def test_a_sleeping_load_falls_once_its_rope_lets_go(world, edit):
    _, load = chain(world, (1, 100))
    run(world, 1)
    rope = world.ropes[1]
    assert load.asleep and not world.joints
    {
        "detach": lambda: rope.detach([-1]),
        "remove": lambda: world.remove(rope),
        "disable": lambda: setattr(rope, "enabled", False),
        "cut": lambda: rope.cut(3),
        "no push": lambda: setattr(rope, "pushes_bodies", False),
    }[edit]()
    run(world, 0.5)
    assert load.velocity[1] < -4.5


def test_rigging_replays_bit_for_bit_from_a_snapshot_and_a_file(world):
    hook, load = chain(world, (1, 100))
    world.add_joint("ball", world.add_body(Sphere(0.1), (0.3, -1.75, 0)), load, anchor=(0.1, -1.75, 0))
    tie(world, (0, 0, 0), hook.position, (None, hook))
    world.ropes[0].target_length, load.velocity = 0.3, (1, 0, 0)
    run(world, 0.2)
    snapshot = world.snapshot()

    def outcome():
        run(world, 0.5)
        return [each.position.tobytes() for each in world.bodies], [
            each.positions.tobytes() for each in world.ropes
        ]

    first = outcome()
    for again in (snapshot, pickle.loads(pickle.dumps(snapshot))):
        world.remove(world.bodies[0])
        run(world, 0.1)
        world.restore(again)
        assert outcome() == first and len(world.joints) == 1


def test_a_rope_follows_its_load_in_a_frame_that_is_run_again(world):
    (load,) = chain(world, (100,))
    run(world, 0.1)
    world.add_bodies(Sphere(0.5), np.random.default_rng(0).uniform(5, 5.5, (60, 3)))  # too many pairs
    load.velocity = (0, -5, 0)
    world.step(1 / 60)
    assert world._runtime.solvers["rigid"].simulation.counts()["reruns"]
    assert world.ropes[0].positions[-1, 1] == pytest.approx(-0.8, abs=0.001)
    assert world.ropes[0].tensions.mean() == pytest.approx(100 * (5 * 60 + GRAVITY), rel=0.02)


@pytest.mark.parametrize("mass", [5, 100])
def test_a_hook_on_a_rope_over_a_bar_bears_a_load(world, mass):
    world.add_body(Capsule(0.1, 1), rotation=ALONG_Z, kind="static")
    rope = world.add_rope(over_a_bar(np.zeros(3), 0.11, (1, 1), 40), pinned=[0], self_collision=False)
    hook = hang_crate(world, rope, mass=1, half=0.05)
    eye = hook.position - (0, 0.05, 0)
    load = world.add_body(Box(0.2), eye - (0, 0.8, 0), mass=mass)
    tie(world, eye, eye - (0, 0.6, 0), (hook, load))
    sag = run(world, 4, lambda: eye[1] - 0.8 - load.position[1])
    assert sag.max() < 0.05 and np.abs(sag[-30:]).max() < 0.015


@pytest.mark.parametrize("mass", [2, 20, 100])
def test_a_ball_that_swings_around_a_peg_gains_no_height(world, mass):
    world.add_body(Capsule(0.05, 1), (0, -1, 0), rotation=ALONG_Z, kind="static")
    ball = world.add_body(Sphere(0.1), (2.1, 0, 0), mass=mass)
    tie(world, (0, 0, 0), (2, 0, 0), (None, ball), 40)
    assert run(world, 4, lambda: ball.position[1]).max() < 0

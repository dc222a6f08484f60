"""Fast and elastic hits."""

import numpy as np
import pytest

from support.cloth import distances, run, turned
from support.levels import ALONE, directions, energies, props
from treadle import Box, Capsule, Sphere, World


@pytest.fixture
def space(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


def bat_balls(device, rate, phases, radius, reach, dt, **settings):
    """Each ball's velocity, in units of the bat's rate, after a smooth bat of 1 m has swept it up."""
    heights = np.outer(np.arange(len(phases)), (0, 0, 1))
    with World(device, gravity=(0, 0, 0)) as world:
        starts = np.degrees(-0.3 - phases * rate / 60)
        world.add_bodies(
            Box((1, 0.01, 0.2)),
            heights,
            rotations=[turned(start, 2) for start in starts],
            kind="kinematic",
            angular_velocities=(0, 0, rate),
            friction=0,
        )
        balls = world.add_bodies(Sphere(radius), heights + (reach, 0, 0), friction=0, **settings)
        run(world, int(np.ceil((1.7 / rate + 1 / 60) / dt)), dt)
        return balls.velocities / rate


@pytest.mark.parametrize(
    ("rate", "radius", "reach"),
    [(rate, *ball) for rate in (10, 30, 60) for ball in ((0.03, 0.8), (0.01, 0.7), (0.1, 0.6))]
    + [(100, 0.03, 0.8)],
)
@pytest.mark.parametrize("restitution", [0, 0.7])
def test_a_bat_hits_a_ball_as_it_does_in_tiny_steps(device, rate, radius, reach, restitution):
    arguments = device, rate, np.arange(8) / 8, radius, reach
    expected = bat_balls(*arguments, 0.01 / rate, restitution=restitution)
    found = bat_balls(*arguments, 1 / 60, restitution=restitution)
    assert distances(expected, 0).min() > 0.9
    assert (distances(found, expected) < 0.15 * distances(expected, 0)).all()


@pytest.mark.parametrize("speed", [2, 10, 50, 200])
def test_oblique_hits_between_moving_balls(space, speed):
    random, count = np.random.default_rng(speed), 40
    radii, masses = random.uniform(0.02, 0.3, (2, count)), random.uniform(1, 5, (2, count))
    aims, restitutions = random.uniform(0, 1.3, count), random.choice([0, 0.5, 1], count)
    drift, places = speed * directions(random, 1)[0], np.outer(np.arange(count), (0, 0, 2))
    starts = np.column_stack(
        [-radii.sum(0) - speed * random.uniform(0.02, 0.1, count), aims * radii.sum(0), 0 * aims]
    )
    _, targets = (
        space.add_bodies(
            [Sphere(radius) for radius in radii[side]],
            places + starts * (1 - side),
            velocities=drift + (speed * (1 - side), 0, 0),
            angular_velocities=20 * directions(random, count),
            mass=masses[side],
            restitution=restitutions,
            friction=0,
        )
        for side in range(2)
    )
    run(space, 30)
    normals = np.column_stack([np.sqrt(np.maximum(1 - aims**2, 0)), -aims, 0 * aims])
    gains = speed * normals[:, 0] * (1 + restitutions) * masses[0] / masses.sum(0)
    assert distances(targets.velocities, drift + normals * gains[:, None]).max() < 0.05 * speed


@pytest.mark.parametrize("seed", range(3))
def test_what_only_just_misses_is_not_deflected(space, seed):
    random = np.random.default_rng(seed)
    shapes = props(random)
    space.add_body(Box((0.3, 0.5, 50)), (0, -0.5, 0), kind="static")
    places = np.outer(np.arange(len(shapes)), (0, 0, 2))
    shots = space.add_bodies(
        shapes, places + (0, 2, 0), rotations=random.normal(size=(len(shapes), 4)), **ALONE
    )
    gaps = [
        space.overlaps(shot.shape, shot.position * (0, 1, 1) + (0, 0, 0), shot.rotation, margin=3, mask=1)[
            "distance"
        ][0]
        for shot in shots
    ]
    velocities = np.outer(random.uniform(20, 100, len(shapes)), (1, 0, 0))
    shots.positions = places + np.column_stack(
        [-random.uniform(2, 3, len(gaps)), 2.02 - np.array(gaps), np.zeros(len(gaps))]
    )
    shots.velocities = velocities
    run(space, 20)
    assert shots.velocities == pytest.approx(velocities, abs=1e-3)


@pytest.mark.parametrize("shape", [Sphere(0.03), Box(0.03), Sphere(0.5)], ids=repr)
@pytest.mark.parametrize("speed", [0.8, 2, 30])
@pytest.mark.parametrize(("count", "gap"), [(1, 0), (4, 0), (4, 0.001), (4, 0.01), (5, 0.1), (20, 0)])
def test_a_hit_passes_down_a_row_of_elastic_bodies(space, shape, speed, count, gap):
    pitch = 2 * (shape.radius if isinstance(shape, Sphere) else 0.03) + gap
    bodies = space.add_bodies(shape, np.outer(np.arange(count + 1), (pitch, 0, 0)), restitution=1, friction=0)
    run(space, 40)
    bodies[0].position, bodies[0].velocity = (-0.25, 0, 0), (speed, 0, 0)
    run(space, 70)
    assert bodies.velocities[:, 0] == pytest.approx([0] * count + [speed], abs=0.01 * speed)


@pytest.mark.parametrize("speed", [3, 12])
@pytest.mark.parametrize("seed", range(2))
def test_a_break_keeps_its_energy_and_momentum(space, speed, seed):
    random = np.random.default_rng(seed)
    rack = 0.0572 * np.array(
        [(row * 0.75**0.5, 0, place - row / 2) for row in range(5) for place in range(row + 1)]
    )
    places = np.vstack([(-0.5, 0, random.uniform(-0.02, 0.02)), rack * random.uniform(1, 1.02)])
    balls = space.add_bodies(Sphere(0.0286), places, sleep_speed=0, restitution=1, friction=0)
    balls[0].velocity = (speed, 0, 0)
    run(space, 40)
    assert np.square(balls.velocities).sum() == pytest.approx(speed**2, rel=0.02)
    assert balls.velocities.sum(axis=0) == pytest.approx((speed, 0, 0), abs=1e-3)
    assert (distances(balls.velocities, 0) > 0.02 * speed).sum() > 5


@pytest.mark.parametrize("restitution", [0, 0.5, 0.9])
@pytest.mark.parametrize("shape", [Box((0.3, 0.02, 0.2)), Capsule(0.02, 0.3), Box(0.1)], ids=repr)
def test_a_tumbling_landing_gains_no_energy(device, shape, restitution):
    random = np.random.default_rng(0)
    with World(device) as world:
        world.add_plane()
        bodies = world.add_bodies(
            shape,
            np.tile((0, 1, 0), (50, 1)),
            rotations=random.normal(size=(50, 4)),
            velocities=10 * directions(random, 50),
            angular_velocities=30 * directions(random, 50),
            restitution=restitution,
            **ALONE,
        )
        history = np.array([world.step(1 / 60) and energies(bodies) for _ in range(120)])
    assert (history[1:] < 1.05 * history[:-1] + 0.1).all()


@pytest.mark.parametrize("drive", ["motor", "torque"])
@pytest.mark.parametrize(("length", "radius"), [(0.08, 0.0135), (1, 0.03)])
@pytest.mark.parametrize("gap", [0, 0.1, 0.4])
def test_a_flipper_that_starts_from_rest_hits_its_ball(device, drive, length, radius, gap):
    def flip(dt):
        with World(device, gravity=(0, 0, 0)) as world:
            half = np.array([0.5, 0.04, 0.1]) * length
            flipper = world.add_body(Box(half), (half[0], 0, 0), mass=1, friction=0)
            height = half[1] + radius + gap * length
            ball = world.add_body(Sphere(radius), (0.6 * length, height, 0), mass=0.05, friction=0)
            hinge = world.add_joint("hinge", flipper, anchor=(0, 0, 0), axis=(0, 0, 1), limits=(0, 1.2))
            run(world, 40)
            torque = 1500 * length**2
            if drive == "motor":
                hinge.motor_speed, hinge.max_motor_torque = 50, 10 * torque
            for _ in range(round(0.05 / dt)):
                flipper.apply_torque((0, 0, torque * (drive == "torque")))
                world.step(dt)
            return ball.velocity

    expected = flip(1 / 6000)
    assert distances(flip(1 / 60), expected) < 0.25 * distances(expected, 0)


@pytest.mark.parametrize("mass", [0.2, 1, 5])
@pytest.mark.parametrize("held", ["lying", "welded"])
def test_a_ball_bounces_off_a_light_board_that_cannot_give_way(device, held, mass):
    with World(device) as world:
        board = world.add_body(Box((0.5, 0.02, 0.5)), (0, 0.02, 0), mass=mass)
        if held == "lying":
            world.add_plane()
        else:
            world.add_joint("fixed", board, anchor=(0.5, 0.02, 0))
        ball = world.add_body(Sphere(0.1), (0.1, 1.14, 0), mass=1, restitution=0.8)
        rebound = max(world.step(1 / 60) and ball.velocity[1] for _ in range(40))
    assert rebound == pytest.approx(0.8 * np.sqrt(2 * 9.81), rel=0.1)


@pytest.mark.parametrize("mass", [0.5, 2, 20])
@pytest.mark.parametrize("reach", [0.1, 0.5, 0.9])
@pytest.mark.parametrize("kind", ["hinge", "ball"])
def test_a_ball_bounces_off_a_door_as_its_inertia_about_the_hinge_says(space, kind, mass, reach):
    door = space.add_body(Box((0.5, 1, 0.02)), (0.5, 0, 0), mass=mass, friction=0)
    space.add_joint(kind, door, anchor=(0, 0, 0), **{"axis": (0, 1, 0)} if kind == "hinge" else {})
    ball = space.add_body(Sphere(0.05), (reach, 0, 0.5), velocity=(0, 0, -5), mass=1, restitution=0.8)
    run(space, 7)
    assert ball.velocity[2] == pytest.approx(-5 + 1.8 * 5 / (1 + reach**2 / (mass / 3)), abs=0.2)

"""Motion that has a formula, to 2%."""

import numpy as np
import pytest

from support.cloth import run, turned
from treadle import Box, Capsule, ConvexHull, Sphere, World
from treadle.base.rotations import inverse, rotate

G = 9.81


def within(value):
    return pytest.approx(value, rel=0.02)


def track(world, frames, read, dt=1 / 60):
    return np.array([world.step(dt) and read() for _ in range(frames)])


def slope(world, degrees, **settings):
    """Returns the normal, and the way down."""
    normal, down = rotate(turned(-degrees, 2), np.eye(3)[[1, 0]])
    world.add_plane(normal, **settings)
    return normal, down


@pytest.mark.parametrize("restitution", [0.5, 0.8, 1.0])
@pytest.mark.parametrize("shape", [Sphere(0.25), Box(0.25)], ids=repr)
def test_bounce_height(device, shape, restitution):
    drops = np.linspace(1, 2, 7)
    with World(device) as world:
        world.add_plane()
        places = np.column_stack([np.arange(7), drops + 0.25, np.zeros(7)])
        bodies = world.add_bodies(shape, places, restitution=restitution)
        heights = track(world, 90, lambda: bodies.positions[:, 1] - 0.25)
    for drop, path in zip(drops, heights.T, strict=True):
        assert path[np.argmax(np.diff(path) > 0) :].max() == within(restitution**2 * drop)


@pytest.mark.parametrize("friction", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("share", [0.98, 1.02])
def test_the_slip_angle(device, friction, share):
    angle = share * np.arctan(friction)
    with World(device) as world:
        normal, down = slope(world, np.degrees(angle), friction=friction)
        box = world.add_body(
            Box((0.5, 0.1, 0.5)),
            0.1 * normal,
            rotation=turned(-np.degrees(angle), 2),
            friction=friction,
            sleep_speed=0,
        )
        speeds = track(world, 150, lambda: box.velocity @ down)
    if share < 1:
        assert abs(speeds[-1]) < 1e-4
    else:
        assert (speeds[-1] - speeds[29]) / 2 == within(G * (np.sin(angle) - friction * np.cos(angle)))


def test_a_sphere_rolls_down_a_slope(device):
    with World(device) as world:
        normal, down = slope(world, 20)
        ball = world.add_body(Sphere(0.2), 0.2 * normal)
        run(world, 120)
        assert ball.position @ down == within(5 / 7 * G * np.sin(np.radians(20)) * 2)
        assert -ball.angular_velocity[2] * 0.2 == within(ball.velocity @ down)
        assert ball.position @ normal == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "options"), [("ball", {}), ("hinge", {"axis": (0, 0, 1)}), ("distance", {})]
)
def test_a_pendulums_period(device, kind, options):
    start, radius = np.array([np.sin(0.15), -np.cos(0.15), 0]), 0.2
    with World(device) as world:
        bob = world.add_body(Sphere(radius), start)
        world.add_joint(
            kind, bob, **{"other_anchor" if kind == "distance" else "anchor": (0, 0, 0)}, **options
        )
        x = track(world, 600, lambda: bob.position[0])
    crossings = np.flatnonzero((x[:-1] > 0) & (x[1:] <= 0))
    assert np.diff(crossings).mean() / 60 == within(
        2 * np.pi * np.sqrt((1 + 0.4 * radius**2 * (kind != "distance")) / G)
    )
    assert x[-130:].max() == within(start[0])


def momenta(bodies):
    """Linear, and angular about the origin."""
    linear, angular = np.zeros(3), np.zeros(3)
    for body in bodies:
        centre = body.position + rotate(body.rotation, body.shape.centre_of_mass)
        own = rotate(
            body.rotation, body.shape.inertia @ rotate(inverse(body.rotation), body.angular_velocity)
        )
        linear += body.mass * body.velocity
        angular += body.mass * (own + np.cross(centre, body.velocity))
    return linear, angular


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_a_head_on_collision(device, restitution):
    with World(device, gravity=(0, 0, 0)) as world:
        balls = world.add_bodies(
            Sphere(0.1),
            [(-1, 0, 0), (1, 0, 0)],
            mass=[1, 3],
            velocities=[(4, 0, 0), (-1, 0, 0)],
            restitution=restitution,
        )
        run(world, 40)
        assert balls.velocities[:, 0] == within(0.25 + 5 * restitution * np.array([-0.75, 0.25]))


WEDGE = ConvexHull([(0, 0, 0), (0.8, 0, 0), (0, 0.5, 0), (0, 0, 0.6), (0.5, 0.4, 0.5)])


@pytest.mark.parametrize("shape", [Box((0.2, 0.3, 0.4)), Capsule(0.15, 0.3), WEDGE], ids=repr)
def test_a_glancing_collision_keeps_both_momenta(device, shape):
    with World(device, gravity=(0, 0, 0)) as world:
        bodies = world.add_bodies(
            [shape, Box(0.3)],
            [(-1.5, 1.1, 0), (0, 1, 0.1)],
            velocities=[(3, 0, 0), (0, 0, 0)],
            rotations=turned(25),
        )
        before = momenta(bodies)
        run(world, 60)
        assert np.linalg.norm(bodies[1].velocity) > 0.3
        for after, expected in zip(momenta(bodies), before, strict=True):
            assert np.linalg.norm(after - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize("shape", [Box((0.1, 0.3, 0.6)), WEDGE], ids=repr)
def test_a_free_body_keeps_its_angular_momentum_and_energy(device, shape):
    with World(device, gravity=(0, 0, 0)) as world:
        body = world.add_body(shape, angular_velocity=(0.3, 10, 0.3))
        before, spin = momenta([body])[1], body.angular_velocity
        ups = track(world, 600, lambda: rotate(body.rotation, np.array([0, 1, 0]))[1])
        after = momenta([body])[1]
        assert np.linalg.norm(after - before) < 0.02 * np.linalg.norm(before)
        assert after @ body.angular_velocity == within(before @ spin)
        assert body.position + rotate(body.rotation, shape.centre_of_mass) == pytest.approx(
            shape.centre_of_mass, abs=1e-4
        )
    assert ups.min() < 0.99  # it does tumble


@pytest.mark.parametrize("steps", [[1 / 30], [1 / 144], [0.016, 0.017], [0.1, 0.001, 0.0]])
def test_free_fall_at_any_frame_rate(device, steps):
    with World(device) as world:
        ball, seconds = world.add_body(Sphere(0.1)), 0
        while seconds < 1:
            seconds += sum(world.step(dt).dt for dt in steps)
        assert ball.position[1] == pytest.approx(-G * seconds**2 / 2, rel=0.005)

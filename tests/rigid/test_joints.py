import numpy as np
import pytest

from support.cloth import run, turned
from treadle import Box, ClosedError, Sphere, World
from treadle.base.rotations import compose, inverse, rotate

PLANK = Box((0.5, 0.05, 0.1))


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def test_a_hinge_keeps_its_axis_and_stops_at_its_limits(world):
    plank = world.add_body(PLANK, (0.5, 0, 0), angular_velocity=(9, 9, 0))
    hinge = world.add_joint("hinge", plank, anchor=(0, 0, 0), axis=(0, 0, -2), limits=(-0.2, 0.6))
    run(world, 90)
    assert hinge.angle == pytest.approx(0.6, abs=0.005)
    assert plank.position == pytest.approx((0.5 * np.cos(0.6), -0.5 * np.sin(0.6), 0), abs=0.003)
    assert plank.asleep
    world.gravity = (0, 9.81, 0)
    run(world, 60)
    assert hinge.angle == pytest.approx(-0.2, abs=0.005)
    hinge.limits = None
    run(world, 20)
    assert (hinge.angle < -0.8, hinge.limits) == (True, None)


@pytest.mark.parametrize(("torque", "speed"), [(1e3, 3), (0.5, 1)])
def test_a_motor_reaches_its_speed_within_its_torque(world, torque, speed):
    wheel = world.add_body(Sphere(0.5), mass=5)
    motor = world.add_joint("hinge", wheel, anchor=(0, 0, 0), axis=(1, 0, 0))
    run(world, 45)
    motor.motor_speed, motor.max_motor_torque = 3, torque
    run(world, 60)
    assert wheel.angular_velocity == pytest.approx((speed, 0, 0), abs=0.01)


def test_a_slow_motor_keeps_turning_and_sleeps_once_it_stalls(world):
    hand = world.add_body(Box(0.1))
    motor = world.add_joint(
        "hinge", hand, anchor=(0, 0, 0), axis=(0, 1, 0), limits=(0, 0.25), motor_speed=0.1, max_motor_torque=1
    )
    run(world, 120)
    assert (motor.angle, hand.asleep) == (pytest.approx(0.2, abs=0.002), False)
    run(world, 120)
    assert (motor.angle, hand.asleep) == (pytest.approx(0.25, abs=0.002), True)


@pytest.mark.parametrize("options", [{}, {"axis": (0, 0, 1)}], ids=["ball", "hinge"])
@pytest.mark.parametrize("jump", [1, 5])
def test_a_body_that_a_teleport_leaves_behind_is_not_flung(world, options, jump):
    hook, bob = world.add_body(Box(0.1), kind="kinematic"), world.add_body(Box(0.2), (0, -1, 0))
    world.add_joint("hinge" if options else "ball", bob, hook, anchor=(0, 0, 0), **options)
    hook.position = (jump, 0, 0)
    assert max(world.step(1 / 60) and np.linalg.norm(bob.velocity) for _ in range(180)) < 7
    assert np.linalg.norm(bob.position - hook.position) == pytest.approx(1, abs=0.01)


def test_a_fixed_joint_makes_one_body_of_two(world):
    world.add_plane()
    a, b = world.add_bodies(PLANK, [(0, 1, 0), (0.6, 1.3, 0.2)], rotations=[turned(20), turned(70, 2)])
    world.add_joint("fixed", a, b)

    def relative():
        return *rotate(inverse(a.rotation), b.position - a.position), *compose(
            inverse(a.rotation), b.rotation
        )

    before = relative()
    run(world, 180)
    assert a.position[1] < 0.5
    assert relative() == pytest.approx(before, abs=0.003)


def test_a_rope_is_slack_until_it_is_taut(world):
    ball = world.add_body(Sphere(0.1), (0, -1, 0))
    rope = world.add_joint("distance", ball, other_anchor=(0, 0, 0), limits=(0, 2))
    run(world, 20)
    assert ball.velocity[1] == pytest.approx(-9.81 / 3, rel=1e-3)
    run(world, 90)
    assert (ball.position[1], ball.asleep) == (pytest.approx(-2, abs=1e-3), True)
    rope.limits = (2.5, 2.5)
    run(world, 60)
    assert ball.position[1] == pytest.approx(-2.5, abs=1e-3)
    world.remove(rope)
    run(world, 30)
    assert (ball.position[1] < -3.5, world.joints) == (True, [])


@pytest.mark.parametrize("collide", [False, True])
def test_joined_bodies_collide_only_if_asked(world, collide):
    base, ball = world.add_body(Box(0.5), kind="static"), world.add_body(Sphere(0.2), (0, 1, 0))
    joint = world.add_joint("distance", ball, base, limits=(0, 3), collide=collide)
    run(world, 90)
    assert ball.position[1] == pytest.approx(0.7 if collide else -3, abs=0.01)
    assert (joint.kind, joint.bodies, joint.collide) == ("distance", (ball, base), collide)


def test_a_joint_goes_with_its_body_and_none_is_made_to_a_removed_one(world):
    hook, ball = world.add_body(Box(0.1), kind="static"), world.add_body(Sphere(0.1), (0, -1, 0))
    joint = world.add_joint("ball", ball, hook, anchor=(0, 0, 0))
    run(world, 45)
    world.remove(hook)
    world.add_body(Box(0.1), (5, 0, 0), kind="static")  # in its slot
    run(world, 30)
    assert ball.position[1] < -2
    for use in (
        lambda: joint.kind,
        lambda: world.remove(joint),
        lambda: world.add_joint("fixed", ball, hook),
    ):
        with pytest.raises(ClosedError, match="removed"):
            use()


@pytest.mark.parametrize(
    ("kind", "options", "error", "message"),
    [
        ("screw", {}, ValueError, "kind must be one of"),
        ("ball", {}, TypeError, "needs anchor="),
        ("ball", {"anchor": (0, 0, 0), "limits": (0, 1)}, TypeError, "no setting 'limits'"),
        ("hinge", {"anchor": (0, 0, 0), "axis": (0, 0, 0)}, ValueError, "axis must not be zero"),
        ("slider", {"axis": (1e-200, 0, 0)}, ValueError, "axis must not be zero"),
        ("hinge", {"anchor": (0, 0, 0), "axis": (0, 0, 1), "limits": (-90, 90)}, ValueError, "limits"),
        ("distance", {"other_anchor": (0, 0, 0)}, ValueError, "must have a length"),
        ("distance", {"other_anchor": (1, 0, 0), "limits": (2, 1)}, ValueError, "a lower and an upper"),
        ("fixed", {"b": "wall"}, TypeError, "b must be one Body"),
    ],
)
def test_a_bad_joint_is_refused(kind, options, error, message):
    with World("cpu") as world:
        with pytest.raises(error, match=message):
            world.add_joint(kind, world.add_body(PLANK), **options)
        assert world.joints == []


def test_limits_of_half_a_turn_can_be_set_as_they_were_read(world):
    hinge = world.add_joint("hinge", world.add_body(Box(1)), anchor=(0, 0, 0), axis=(0, 0, 1))
    hinge.limits = -np.pi, np.pi
    hinge.limits = hinge.limits
    assert hinge.limits == pytest.approx((-np.pi, np.pi))

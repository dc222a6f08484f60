"""Sliders, cones, six-axis joints, springs, motors, friction, loads and breaking, against closed forms."""

import numpy as np
import pytest

from support.cloth import run
from treadle import Box, Capsule, Sphere, World
from treadle.base.rotations import rotate
from treadle.rigid import joint_plan

G, DT = 9.81, 1 / 60
X, Y, Z = np.eye(3)
ORIGIN = (0, 0, 0)
ROD = Box((0.5, 0.05, 0.05))


@pytest.fixture(params=["direct", "iterated"])
def solver(request):
    return request.param


@pytest.fixture
def world(device, solver, monkeypatch):
    """Which solver a joint gets depends on its neighbours, so both must agree."""
    order = joint_plan.order_joints
    monkeypatch.setattr(joint_plan, "loose_joints", lambda ends, *_: np.zeros(len(ends), bool))
    if solver == "iterated":
        monkeypatch.setattr(joint_plan, "order_joints", lambda ends: order(np.full_like(ends, -1)))
    with World(device) as world:
        yield world


def trace(world, read, frames, dt=DT):
    return np.array([(world.step(dt), read())[1] for _ in range(frames)])


def period_of(values, dt=DT):
    rises = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    return np.diff(rises + values[rises] / (values[rises] - values[rises + 1])).mean() * dt


def test_a_slider_runs_down_its_axis_to_its_limit(world):
    axis = np.array([0.6, -0.8, 0])
    block = world.add_body(ROD, mass=3, angular_velocity=(3, 4, 5), velocity=(0, 0, 2))
    slider = world.add_joint("slider", block, axis=axis, limits=(-1, 2))
    run(world, 30)
    assert slider.position == pytest.approx(0.5 * 0.8 * G * 0.25, rel=0.02)
    run(world, 90)
    assert block.position == pytest.approx(2 * axis, abs=0.002)
    assert block.rotation == pytest.approx((0, 0, 0, 1), abs=0.002)
    assert block.asleep


def test_a_bead_on_a_turning_rod_flies_outwards(world):
    rod = world.add_body(Box(0.1), kind="kinematic", angular_velocity=2 * Y)
    bead = world.add_body(Box(0.1), 0.5 * X, velocity=-Z, angular_velocity=2 * Y)
    slider = world.add_joint("slider", bead, rod, axis=X)
    run(world, 60)
    assert 0.5 + slider.position == pytest.approx(0.5 * np.cosh(2), rel=0.02)


@pytest.mark.parametrize("heading", [0, 0.8, 2, 4])
def test_a_cone_leans_no_further_than_its_limit_any_way(world, heading):
    world.gravity = (G * np.cos(heading), 0, G * np.sin(heading))
    limb = world.add_body(Box((0.1, 0.3, 0.1)), 0.3 * Y, angular_damping=2)
    cone = world.add_joint("cone", limb, anchor=ORIGIN, axis=Y, swing_limit=0.6, limits=(-0.3, 0.3))
    leans = trace(world, lambda: np.hypot(*cone.coordinates[3:5]), 60)
    assert leans.max() < 0.63
    assert np.arccos(rotate(limb.rotation, Y)[1]) == pytest.approx(0.6, abs=0.005)


@pytest.mark.parametrize(("torque", "twist"), [(2, 0.5), (-2, -0.2)])
def test_a_cone_twists_within_its_limits(world, torque, twist):
    limb = world.add_body(Box(0.2), -0.3 * Y, mass=3)
    cone = world.add_joint("cone", limb, anchor=ORIGIN, axis=Y, limits=(-0.2, 0.5))
    for _ in range(40):
        limb.apply_torque(torque * Y)
        world.step(DT)
    assert cone.coordinates == pytest.approx((0, 0, 0, 0, 0, twist), abs=0.005)
    assert cone.torque == pytest.approx(-torque * Y, abs=0.04)


@pytest.mark.parametrize("index", range(6))
def test_a_six_axis_joint_moves_only_along_the_axis_that_is_freed(world, index):
    name = ("x", "y", "z", "swing_x", "swing_y", "twist")[index]
    block = world.add_body(Box(0.2), mass=2, gravity_scale=0)
    joint = world.add_joint("six_axis", block, axis=X, across=Y, limits={name: (-0.1, 0.4)})
    for _ in range(40):
        block.apply_force((9, 9, 9))
        block.apply_torque((1, 1, 1))
        world.step(DT)
    assert joint.coordinates == pytest.approx(0.4 * np.eye(6)[index], abs=0.003)
    moved = np.concatenate([block.position, 2 * np.arcsin(block.rotation[:3])])
    assert moved == pytest.approx(0.4 * np.eye(6)[(1, 2, 0, 4, 5, 3)[index]], abs=0.003)


def test_a_six_axis_joint_with_all_its_axes_free_holds_nothing(world):
    motion = {"velocity": (1, 2, 3), "angular_velocity": (0, 2, 0), "collision_mask": 0}
    held, free = (world.add_body(Box(0.2), **motion) for _ in range(2))
    world.add_joint("six_axis", held, limits=None)
    run(world, 40)
    assert held.position == pytest.approx(free.position, abs=1e-3)
    assert held.rotation == pytest.approx(free.rotation, abs=1e-3)


@pytest.mark.parametrize(("frequency", "dt"), [(1, 1 / 30), (3, 1 / 60), (10, 1 / 144)])
@pytest.mark.parametrize("kind", ["slider", "distance", "hinge", "cone"])
def test_a_spring_swings_at_its_frequency(world, solver, kind, frequency, dt):
    world.gravity = ORIGIN
    spring = {"spring_frequency": frequency, "spring_damping": 0}
    if kind in ("slider", "distance"):
        a, b = world.add_body(Box(0.1), X, mass=2, velocity=X), world.add_body(Box(0.1), mass=5)
        joint = world.add_joint(kind, a, b, **spring, **({"axis": X} if kind == "slider" else {}))
        rest = joint.position
        values = trace(world, lambda: joint.position - rest, int(4.2 / frequency / dt), dt)
    else:
        rod = world.add_body(ROD, 0.5 * X, mass=2, velocity=0.5 * Y, angular_velocity=Z)
        world.add_joint(kind, rod, anchor=ORIGIN, axis=Z if kind == "hinge" else X, **spring)
        values = trace(world, lambda: rod.rotation[2] * 2, int(4.2 / frequency / dt), dt)
    assert period_of(values, dt) == pytest.approx(1 / frequency, rel=0.02)
    # After three swings. An iterated anchor is a little soft, and damps what swings quickly about it.
    kept = values[len(values) * 2 // 3 :].max() * 2 * np.pi * frequency
    assert (
        (0.87 if solver == "iterated" and kind in ("hinge", "cone") and frequency > 5 else 0.95) < kept < 1.02
    )


@pytest.mark.parametrize("frequency", [1, 4, 15])
def test_a_spring_sags_by_its_frequency_without_overshooting(world, frequency):
    slider = world.add_joint(
        "slider", world.add_body(Box(0.1), sleep_speed=0), axis=-Y, spring_frequency=frequency
    )
    sags, wanted = trace(world, lambda: slider.position, 90), G / (2 * np.pi * frequency) ** 2
    assert (sags[-1], sags.max()) == pytest.approx((wanted, wanted), rel=0.02)


def test_a_spring_dies_away_by_its_damping_ratio(world):
    block = world.add_body(Box(0.1), velocity=X)
    slider = world.add_joint("slider", block, axis=X, spring_frequency=1, spring_damping=0.1)
    values = trace(world, lambda: slider.position, 120)
    assert values[60:].max() / values[:60].max() == pytest.approx(np.exp(-0.2 * np.pi / 0.99**0.5), rel=0.02)


def test_a_very_stiff_spring_is_stable(world):
    rod = world.add_body(ROD, 0.5 * X, angular_velocity=9 * Z, sleep_speed=0)
    hinge = world.add_joint("hinge", rod, anchor=ORIGIN, axis=Z, spring_frequency=1e4, spring_damping=0)
    assert np.abs(trace(world, lambda: hinge.angle, 60)[20:]).max() < 0.01


def test_a_motor_takes_a_door_to_its_target_at_its_speed(world):
    door = world.add_body(Box((0.5, 1, 0.05)), mass=40)
    slider = world.add_joint("slider", door, axis=X, max_motor_force=2000, motor_speed=1, target=0)
    run(world, 60)
    assert door.asleep
    slider.target = 1.5
    places = trace(world, lambda: slider.position, 150)
    assert (places[59] - places[29], places[-1], places.max()) == pytest.approx((0.5, 1.5, 1.5), abs=0.003)
    assert door.asleep


@pytest.mark.parametrize("target", [0.7, -2.5])
def test_a_motor_holds_its_target_against_a_load(world, target):
    rod = world.add_body(ROD, 0.5 * X, mass=2)
    hinge = world.add_joint("hinge", rod, anchor=ORIGIN, axis=Z, max_motor_torque=50, target=target)
    run(world, 60)
    assert hinge.angle == pytest.approx(target, abs=0.003)
    assert hinge.torque[2] == pytest.approx(G * np.cos(target), rel=0.02)


def test_a_slow_motor_does_not_sleep_short_of_its_target(world):
    slider = world.add_joint(
        "slider", world.add_body(Box(0.1)), axis=X, max_motor_force=50, motor_speed=0.01, target=0.02
    )
    run(world, 150)
    assert slider.position == pytest.approx(0.02, abs=2e-4)


def test_a_motor_that_is_too_weak_gives_way(world):
    block = world.add_body(Box(0.1), mass=2)
    world.add_joint("slider", block, axis=Y, max_motor_force=10, target=1)
    run(world, 60)
    assert block.velocity[1] == pytest.approx(5 - G, rel=0.02)


@pytest.mark.parametrize(
    "drive", [{"max_motor_torque": 30}, {"spring_frequency": 4}], ids=["motor", "spring"]
)
def test_a_cone_is_driven_to_a_pose(world, drive):
    limb = world.add_body(ROD, 0.5 * X, mass=1, gravity_scale=0)
    cone = world.add_joint(
        "cone", limb, anchor=ORIGIN, axis=X, swing_limit=1.2, target=(0.5, -0.7, 1), **drive
    )
    run(world, 90)
    assert cone.coordinates == pytest.approx((0, 0, 0, 0.5, -0.7, 1), abs=0.01)


def tail(world, **settings):
    """Six thin links, which hang from nothing."""
    places = np.arange(6)[:, None] * 0.4 * Y
    links = world.add_bodies(Capsule(0.05, 0.15), places, gravity_scale=0, sleep_speed=0)
    return links, [
        world.add_joint("cone", links[i], links[i - 1], anchor=places[i] - 0.2 * Y, axis=Y, **settings)
        for i in range(1, 6)
    ]


def test_a_tail_of_undamped_springs_gains_no_energy(world):
    links, _ = tail(world, spring_frequency=8, spring_damping=0)
    links[5].velocity, links[2].angular_velocity = (2, 0, 1), 9 * Y

    def energy():
        spins = rotate(links.rotations * (-1, -1, -1, 1), links.angular_velocities)
        return links.mass[0] * (links.velocities**2).sum() + (spins @ links.inertia[0] * spins).sum()

    first = energy()
    assert trace(world, energy, 300, 1 / 30).max() < first


def test_strong_motors_curl_a_loose_tail_and_hold_it(device):
    with World(device) as world:
        links, cones = tail(world, target=(0.3, -0.2, 0.3))
        world.step(DT)
        for cone in cones:
            cone.max_motor_torque = 1e4
        run(world, 90)
        for cone in cones:
            assert cone.coordinates == pytest.approx((0, 0, 0, 0.3, -0.2, 0.3), abs=0.002)
        assert np.ptp(links.angular_velocities, axis=0).max() < 0.01


@pytest.mark.parametrize(("friction", "speed"), [(2.04 * G, 0), (G, -G / 2)])
def test_friction_holds_a_slider_or_slows_it(world, friction, speed):
    block = world.add_body(Box(0.1), mass=2, sleep_speed=0)
    world.add_joint("slider", block, axis=Y, friction=friction)
    run(world, 60)
    assert (block.velocity[1], block.position[1]) == pytest.approx((speed, speed / 2), rel=0.02, abs=1e-3)


@pytest.mark.parametrize("kind", ["hinge", "ball"])
def test_friction_stops_a_wheel(world, kind):
    wheel = world.add_body(Sphere(0.5), mass=5, angular_velocity=2 * Z)
    world.add_joint(kind, wheel, anchor=ORIGIN, friction=1, **({"axis": Z} if kind == "hinge" else {}))
    spins = trace(world, lambda: wheel.angular_velocity[2], 70)
    assert (spins[29], spins[-1]) == pytest.approx((1, 0), abs=0.01)


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
@pytest.mark.parametrize("kind", ["fixed", "six_axis", "slider", "hinge"])
def test_a_cantilever_loads_its_joint_with_its_weight(world, kind, dt):
    beam = world.add_body(ROD, (5.5, 2, 0), mass=4)
    joint = world.add_joint(kind, beam, anchor=(5, 2, 0), **({} if kind == "fixed" else {"axis": X}))
    for seconds in (0.3, 1.5):
        run(world, round(seconds / dt), dt)
        assert joint.force == pytest.approx(4 * G * Y, abs=0.4)
        assert joint.torque == pytest.approx(2 * G * Z, abs=0.2)
    assert beam.asleep


def test_a_whirled_ball_pulls_on_its_rope(world):
    ball = world.add_body(Sphere(0.1), 2 * X, mass=3, velocity=4 * Z, gravity_scale=0)
    rope = world.add_joint("distance", ball, other_anchor=ORIGIN, limits=(0, 2))
    run(world, 20)
    assert np.linalg.norm(rope.force) == pytest.approx(3 * 16 / 2, rel=0.02)


@pytest.mark.parametrize("share", [0.98, 1.02])
@pytest.mark.parametrize("limit", ["break_force", "break_torque"])
@pytest.mark.parametrize("kind", ["fixed", "six_axis"])
def test_a_joint_breaks_at_its_limit(world, kind, limit, share):
    beam = world.add_body(ROD, 0.5 * X, mass=4)
    load = 4 * G if limit == "break_force" else 2 * G
    joint = world.add_joint(kind, beam, anchor=ORIGIN, **{limit: share * load})
    broken = [each for _ in range(30) for each in (world.step(DT), world.broken_joints)[1]]
    assert (broken, joint.broken) == (([joint], True) if share < 1 else ([], False))
    assert beam.velocity[1] == pytest.approx(-G / 2 if share < 1 else 0, abs=0.35)


def test_a_chain_parts_at_its_weak_link_and_the_rest_holds(world):
    links = world.add_bodies(Box(0.1), [(0, -0.3 * (1 + i), 0) for i in range(4)], mass=1)
    joints = [
        world.add_joint("ball", links[i], links[i - 1] if i else None, anchor=(0, -0.15 - 0.3 * i, 0))
        for i in range(4)
    ]
    run(world, 60)
    assert [each.force[1] for each in joints] == pytest.approx(G * np.array([4, 3, 2, 1]), rel=0.02)
    joints[2].break_force = 1.9 * G
    run(world, 25)
    assert [each.broken for each in joints] == [False, False, True, False]
    assert [each.force[1] for each in joints] == pytest.approx(G * np.array([2, 1, 0, 0]), abs=0.2)
    assert links.positions[1, 1] == pytest.approx(-0.6, abs=0.002)
    assert links.positions[2, 1] < -1.5


def test_a_heavy_ball_smashes_through_a_plank(world):
    plank = world.add_body(Box((0.05, 0.5, 0.5)), mass=2, gravity_scale=0)
    joint = world.add_joint("fixed", plank, break_force=600)
    ball = world.add_body(Sphere(0.2), -X, mass=50, velocity=10 * X, gravity_scale=0)
    run(world, 10)
    assert joint.broken
    assert 50 * ball.velocity[0] + 2 * plank.velocity[0] == pytest.approx(500 - 600 * DT, rel=0.15)


def test_the_bodies_of_a_broken_joint_collide_and_it_can_be_removed(world):
    base, block = world.add_body(Box(0.5), kind="static"), world.add_body(Box(0.1), 0.8 * Y)
    joint = world.add_joint("fixed", block, base, break_force=1)
    world.step(DT)
    assert world.broken_joints == [joint]
    run(world, 50)
    assert (block.position[1], world.broken_joints) == (pytest.approx(0.6, abs=0.005), [])
    world.remove(joint)
    block.position = 2 * Y
    again = world.add_joint("fixed", block, base)
    run(world, 20)
    assert (again.broken, block.position[1]) == (False, pytest.approx(2, abs=0.002))


def test_a_snapshot_mends_a_broken_joint(world):
    block = world.add_body(Box(0.1), mass=1)
    joint = world.add_joint("fixed", block, break_force=20)
    run(world, 3)
    snapshot = world.snapshot()
    block.mass = 3
    run(world, 5)
    assert joint.broken
    world.restore(snapshot)
    run(world, 20)
    assert (joint.broken, block.position[1]) == (False, pytest.approx(0, abs=0.002))


@pytest.mark.parametrize(
    ("kind", "options", "error", "words"),
    [
        ("screw", {}, ValueError, "kind"),
        ("slider", {}, TypeError, "needs axis"),
        ("slider", {"axis": ORIGIN}, ValueError, "axis"),
        ("slider", {"axis": X, "max_motor_torque": 1}, TypeError, "max_motor_torque"),
        ("slider", {"axis": X, "limits": (1, 0)}, ValueError, "limits"),
        ("slider", {"axis": X, "target": np.nan}, ValueError, "target"),
        ("slider", {"axis": X, "spring_frequency": -1}, ValueError, "spring_frequency"),
        ("cone", {"anchor": X, "axis": X, "swing_limit": 4}, ValueError, "swing_limit"),
        ("cone", {"anchor": X, "axis": X, "across": -X}, ValueError, "across"),
        ("cone", {"anchor": X, "axis": X, "target": (1, 2)}, ValueError, "swing_x, swing_y, twist"),
        ("hinge", {"anchor": X, "axis": X, "target": 90}, ValueError, "target"),
        ("six_axis", {"limits": {"w": None}}, ValueError, "limits"),
        ("six_axis", {"limits": (0, 1)}, ValueError, "limits"),
        (
            "distance",
            {"other_anchor": X, "spring_frequency": np.ones(2)},
            (TypeError, ValueError),
            "spring_freq",
        ),
        ("distance", {"other_anchor": X, "target": -1}, ValueError, "target"),
        ("fixed", {"break_force": -1}, ValueError, "break_force"),
    ],
)
def test_a_bad_joint_is_refused(kind, options, error, words):
    with World("cpu") as world:
        with pytest.raises(error, match=words):
            world.add_joint(kind, world.add_body(ROD), **options)
        assert not world.joints


def test_a_bad_value_for_one_axis_changes_none():
    with World("cpu") as world:
        joint = world.add_joint("six_axis", world.add_body(ROD), friction=2)
        with pytest.raises(ValueError, match="friction"):
            joint.friction = {"x": 1, "y": -1}
        with pytest.raises(AttributeError, match="swing_limit"):
            joint.swing_limit = 1
        assert joint.friction == (2,) * 6

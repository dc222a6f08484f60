"""Locks, a body's own centre of mass and inertia, disabling, new shapes, rolling, belts and ignored pairs."""

import numpy as np
import pytest

from support.cloth import run
from treadle import Box, Compound, Cylinder, Sphere, World
from treadle.base.rotations import rotate

G, DT = 9.81, 1 / 60
X, Y, Z = np.eye(3)
UPRIGHT = (0, 0, 0, 1)


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


@pytest.fixture
def floor(world):
    return world.add_plane()


def test_each_set_of_locks_leaves_the_other_axes_free(world):
    locks = np.array(list(np.ndindex(2, 2, 2)), bool)
    starts = np.arange(8)[:, None] * 5 * X
    balls = world.add_bodies(Sphere(0.5), starts, mass=10, lock_position=locks, lock_rotation=locks[::-1])
    balls.apply_impulse((10, 20, 30))
    balls.apply_angular_impulse((1, 2, 3))
    run(world, 30)
    assert balls.velocities == pytest.approx(~locks * (1, 2 - G / 2, 3), abs=0.005)
    assert balls.angular_velocities == pytest.approx(locks * (1, 2, 3), abs=0.005)
    assert (balls.positions == starts)[locks].all()


def test_a_body_that_turns_about_one_axis_has_its_moment_about_that(world):
    rotation = np.array([0.3, 0.2, 0.1, 0.9]) / 0.95**0.5
    body = world.add_body(Box((0.5, 0.1, 0.2)), rotation=rotation, lock_rotation=(True, False, True))
    axis = rotate(rotation * (-1, -1, -1, 1), Y)
    body.apply_angular_impulse((3, 3, 3))
    run(world, 30)
    assert body.angular_velocity == pytest.approx(3 / (axis @ body.inertia @ axis) * Y, rel=0.01)


def test_a_tall_box_that_cannot_turn_slides_upright(world, floor):
    box = world.add_body(Box((0.1, 1, 0.1)), Y, velocity=3 * X, lock_rotation=True)
    run(world, 90)
    assert box.position == pytest.approx((9 / G, 1, 0), abs=0.015)
    assert (tuple(box.rotation), box.asleep) == (UPRIGHT, True)


def test_a_pile_that_is_locked_to_a_plane_stays_in_it_and_rests(world, floor):
    places = np.array([(0.13 * (i % 3), 0.3 + 0.6 * i, 0.1 * (i % 2)) for i in range(6)], np.float32)
    boxes = world.add_bodies(
        Box(0.2), places, lock_position=(False, False, True), lock_rotation=(True, True, False)
    )
    run(world, 300)
    assert (boxes.positions[:, 2] == places[:, 2]).all()
    assert np.abs(boxes.rotations[:, :2]).max() < 1e-6
    assert boxes.asleep.all()
    assert boxes.positions[:, 1].min() > 0.195


@pytest.mark.parametrize("locks", [(False, True, False), (True, True, False), True])
def test_a_locked_body_bears_a_load_and_falls_once_it_is_freed(world, locks):
    shelf = world.add_body(Box((1, 0.1, 1)), mass=1, lock_position=locks, lock_rotation=True)
    load = world.add_body(Box(0.2), 0.5 * Y, mass=100)
    run(world, 90)
    assert (shelf.position[1], load.position[1], load.asleep) == (0, pytest.approx(0.3, abs=0.005), True)
    shelf.lock_position = False
    run(world, 30)
    assert (shelf.velocity[1], load.velocity[1]) == pytest.approx((-G / 2, -G / 2), rel=0.04)


@pytest.mark.parametrize("locks", [(False, True, False), (True, True, False), True])
def test_a_locked_body_holds_up_what_is_joined_to_it(world, locks):
    hook = world.add_body(Box(0.1), mass=1, lock_position=locks, lock_rotation=True)
    bob = world.add_body(Box(0.1), -Y, mass=20)
    joint = world.add_joint("ball", bob, hook, anchor=-0.2 * Y)
    run(world, 25)
    assert bob.position == pytest.approx(-Y, abs=0.002)
    assert joint.force == pytest.approx(20 * G * Y, abs=2)


def test_a_low_centre_of_mass_rights_a_ball(world, floor):
    ball = world.add_body(
        Sphere(0.5), 0.5 * Y, rotation=(0, 0, 0.6, 0.8), centre_of_mass=-0.3 * Y, angular_damping=4
    )
    run(world, 360)
    assert rotate(ball.rotation, Y) == pytest.approx(Y, abs=0.03)
    assert ball.position[1] == pytest.approx(0.5, abs=0.003)


def test_a_body_spins_about_a_centre_of_mass_that_is_set_while_it_runs(world):
    body = world.add_body(Box(0.5), gravity_scale=0)
    run(world, 2)
    body.centre_of_mass, body.angular_velocity = 0.4 * X, np.pi * Z
    run(world, 60)
    assert body.position == pytest.approx(0.8 * X, abs=0.003)
    body.centre_of_mass = None
    run(world, 30)
    assert body.position == pytest.approx(0.8 * X, abs=0.003)


def test_a_joint_stays_put_when_the_centre_of_mass_moves(world):
    beam = world.add_body(Box((0.5, 0.05, 0.05)), 0.5 * X, mass=2)
    joint = world.add_joint("fixed", beam, anchor=(0, 0, 0))
    run(world, 60)
    beam.centre_of_mass = 0.3 * X
    run(world, 20)
    assert beam.position == pytest.approx(0.5 * X, abs=0.002)
    assert joint.torque == pytest.approx(2 * G * 0.8 * Z, abs=0.2)


@pytest.mark.parametrize("shape", [Sphere(0.5), Box(0.5), Cylinder(0.3, 0.5)], ids=repr)
def test_a_body_turns_by_the_inertia_that_it_is_given(world, shape):
    inertia = np.array([[4, 1, 0], [1, 5, 0.5], [0, 0.5, 6]])
    body = world.add_body(shape, mass=10, inertia=inertia)
    assert body.inertia == pytest.approx(inertia, abs=1e-4)
    body.apply_angular_impulse((3, 6, 9))
    run(world, 60)
    axes = rotate(body.rotation, np.eye(3)).T
    assert axes @ inertia @ axes.T @ body.angular_velocity == pytest.approx((3, 6, 9), rel=0.02)
    body.mass = 20
    assert body.inertia == pytest.approx(2 * inertia, abs=1e-4)
    body.inertia = None
    assert body.inertia == pytest.approx(20 * shape.inertia)


def test_a_batch_takes_a_centre_and_an_inertia_for_each(world):
    moments, centres = np.array([[1.0] * 3, [4] * 3]), [0.1 * X, 0.2 * Y]
    bodies = world.add_bodies(Box(0.5), [-2 * X, 2 * X], mass=[3, 5], inertia=moments, centre_of_mass=centres)
    bodies.apply_angular_impulse(4 * Z)
    run(world, 3)
    assert bodies.angular_velocities[:, 2] == pytest.approx((4, 1), rel=1e-3)
    bodies[1].centre_of_mass = None
    assert bodies.centre_of_mass == pytest.approx(np.array([0.1 * X, 0 * X]))


def test_a_disabled_body_waits_and_nothing_meets_it(world, floor):
    under, over = world.add_body(Box(0.5), 0.5 * Y), world.add_body(Box(0.2), 1.2 * Y)
    thrown = world.add_body(Sphere(0.1), (5, 5, 0), velocity=X, enabled=False)
    run(world, 60)
    assert over.asleep
    under.enabled = False
    world.step(DT)
    assert len(world.contact_events.ended) == 2
    run(world, 60)
    assert (under.position[1], over.position[1]) == pytest.approx((0.5, 0.2), abs=0.005)
    assert world.cast_rays((0.4, 3, 0), -Y)["body"] == floor.id
    assert (tuple(thrown.position), tuple(thrown.velocity)) == ((5, 5, 0), (1, 0, 0))
    thrown.enabled = True
    run(world, 30)
    assert thrown.velocity == pytest.approx((1, -G / 2, 0), abs=0.01)


def test_the_joints_of_a_disabled_body_let_go_until_it_is_back(world):
    links = world.add_bodies(Box(0.1), [-0.5 * Y, -Y], mass=1)
    world.add_joint("ball", links[0], anchor=(0, 0, 0))
    joint = world.add_joint("ball", links[1], links[0], anchor=-0.75 * Y)
    run(world, 60)
    links[0].enabled = False
    run(world, 12)
    assert links.velocities[:, 1] == pytest.approx((0, -G / 5), abs=0.01)
    assert not joint.force.any()
    links[0].enabled = True
    run(world, 60)
    assert links.positions[:, 1] == pytest.approx((-0.5, -1), abs=0.003)


def test_user_data_is_kept_for_each_body_and_goes_with_it(world):
    thing = object()
    body = world.add_body(Box(0.1), user_data=thing)
    batch = world.add_bodies(Box(0.1), [X, 2 * X], user_data=["a", {"b": 1}])
    world.step(DT)
    batch[0].user_data = [1, 2]
    assert (world.body(body.id).user_data, list(batch.user_data)) == (thing, [[1, 2], {"b": 1}])
    world.remove(body)
    assert world.add_body(Box(0.1)).user_data is None


@pytest.mark.parametrize(
    ("shape", "height"),
    [(Sphere(0.2), 0.2), (Box(0.6), 0.6), (Compound([(Box((0.5, 0.1, 0.5)), (0, -0.2, 0))]), 0.3)],
    ids=["smaller", "larger", "compound"],
)
def test_a_sleeping_stack_settles_on_a_new_shape(world, floor, shape, height):
    under, over = world.add_body(Box(0.5), 0.5 * Y, mass=50), world.add_body(Box(0.1), 1.1 * Y)
    run(world, 60)
    under.shape = shape
    run(world, 60)
    assert (under.shape, under.mass) == (shape, 50)
    assert under.position[1] == pytest.approx(height, abs=0.005)
    top = 0.2 if isinstance(shape, Compound) else 2 * height
    assert over.position[1] == pytest.approx(top + 0.1, abs=0.01)


def test_a_static_body_with_a_new_shape_drops_its_sleeper_and_is_seen_so(world):
    table, ball = world.add_body(Box(1), kind="static"), world.add_body(Sphere(0.1), 1.1 * Y)
    run(world, 60)
    table.shape = Box((3, 0.5, 3))
    run(world, 40)
    assert ball.position[1] == pytest.approx(0.6, abs=0.003)
    assert world.cast_rays((2.5, 2, 0), -Y)["distance"] == pytest.approx(1.5, abs=1e-4)


@pytest.mark.parametrize(("shape", "inertia"), [(Sphere(0.25), 0.4), (Cylinder(0.25, 0.3), 0.5)], ids=repr)
def test_rolling_resistance_slows_at_a_steady_rate_and_stops(world, floor, shape, inertia):
    lying = (0.5**0.5, 0, 0, 0.5**0.5)
    roller = world.add_body(
        shape, 0.25 * Y, rotation=lying, velocity=X, angular_velocity=-4 * Z, rolling_resistance=0.1
    )
    run(world, 60)
    assert 1 - roller.velocity[0] == pytest.approx(0.1 * G / (1 + inertia), rel=0.02)
    run(world, 90)
    assert roller.asleep


@pytest.mark.parametrize(("slope", "rolls"), [(0.09, False), (0.12, True)])
def test_rolling_resistance_holds_a_ball_on_a_gentle_slope(world, floor, slope, rolls):
    world.gravity, floor.rolling_resistance = (slope * G, -G, 0), 0.1
    ball = world.add_body(Sphere(0.25), 0.25 * Y)
    run(world, 60)
    assert ball.velocity[0] == pytest.approx(rolls * 0.02 * G / 1.4, abs=0.004)


@pytest.mark.parametrize("kind", ["static", "kinematic"])
def test_a_belt_wakes_a_box_and_carries_it_along_its_own_axes(world, kind):
    belt = world.add_body(Box((9, 0.1, 9)), kind=kind, rotation=(0, 0.5**0.5, 0, 0.5**0.5))
    box = world.add_body(Box(0.2), 0.3 * Y)
    run(world, 60)
    belt.surface_velocity = 2 * Z
    run(world, 12)
    assert box.velocity == pytest.approx(0.5 * G * 0.2 * X, abs=0.02)
    run(world, 60)
    assert box.velocity == pytest.approx(2 * X, abs=0.005)
    assert not belt.position.any()
    belt.surface_velocity = (0, 0, 0)
    run(world, 90)
    assert box.asleep


def test_a_slow_belt_keeps_its_load_awake(world):
    world.add_body(Box((2, 0.1, 2)), kind="static", surface_velocity=0.01 * X)
    box = world.add_body(Box(0.2), 0.3 * Y)
    run(world, 120)
    assert box.position[0] == pytest.approx(0.02, rel=0.03)


def test_a_box_rides_from_one_belt_onto_a_faster_one(world):
    world.add_bodies(Box((1, 0.1, 1)), [-X, X], kind="static", surface_velocity=[0.5 * X, X])
    box = world.add_body(Box(0.2), (-0.5, 0.3, 0))
    run(world, 120)
    assert box.velocity == pytest.approx(X, abs=0.01)


def test_a_dynamic_belt_drives_itself(world, floor):
    track = world.add_body(Box((0.5, 0.1, 0.5)), 0.1 * Y, surface_velocity=X)
    run(world, 40)
    assert track.velocity == pytest.approx(-X, abs=0.01)


def test_a_pair_that_is_ignored_passes_through_until_that_is_undone(world, floor):
    table = world.add_body(Box((2, 0.1, 2)), Y, kind="static")
    boxes = world.add_bodies(Box(0.1), [(-1, 1.2, 0), (1, 1.2, 0)])
    run(world, 60)
    world.ignore(boxes[0], table)
    run(world, 60)
    assert boxes.positions[:, 1] == pytest.approx((0.1, 1.2), abs=0.005)
    assert (table.ignored, boxes[1].ignored) == ([boxes[0]], [])
    world.ignore(table, boxes, False)
    boxes[0].position = (-1, 1.5, 0)
    run(world, 40)
    assert boxes.positions[:, 1] == pytest.approx((1.2, 1.2), abs=0.005)


def test_a_batch_can_ignore_itself_and_a_new_body_inherits_nothing(world, floor):
    boxes = world.add_bodies(Box(0.1), [0.1 * Y, 0.4 * Y, 0.7 * Y])
    gone = world.add_body(Box(0.1), X + Y)
    world.ignore(boxes, boxes)
    world.ignore(gone, floor)
    run(world, 5)
    world.remove(gone)
    new = world.add_body(Box(0.1), X + 0.2 * Y)
    run(world, 50)
    assert [*boxes.positions[:, 1], new.position[1]] == pytest.approx([0.1] * 4, abs=0.005)


@pytest.mark.parametrize("frames", [20, 90], ids=["awake", "asleep"])
def test_contacts_give_the_forces_in_a_stack(world, floor, frames):
    under, over = (
        world.add_body(Box(0.5), 0.5 * Y, mass=30),
        world.add_body(Sphere(0.2), (0.3, 1.2, 0), mass=10),
    )
    assert not len(under.contacts)
    run(world, frames)
    contacts = under.contacts
    assert contacts[["a", "b"]].tolist() == [(under.id, floor.id), (under.id, over.id)]
    assert contacts["force"] == pytest.approx((40 * G, 10 * G), rel=0.02)
    assert contacts["normal"] == pytest.approx(np.array([Y, -Y]), abs=0.005)
    assert contacts["point"] == pytest.approx(np.array([(0.075, 0, 0), (0.3, 1, 0)]), abs=0.01)
    world.remove(over)
    assert under.contacts["b"].tolist() == [floor.id]


def test_a_plane_takes_no_shape_that_would_make_it_too_heavy(floor):
    plane = floor.shape
    with pytest.raises(ValueError, match="mass"):
        floor.shape = Box(1e6)
    assert (floor.shape, floor.mass) == (plane, 0)
    floor.shape = Box(1)
    assert floor.mass == 8000


def test_an_array_with_no_axis_is_one_user_data_for_all(world):
    assert world.add_bodies(Box(0.1), [X, Y], user_data=np.array(5)).user_data == [5, 5]


def test_contacts_stay_where_they_were_when_a_body_is_teleported(world, floor):
    boxes = world.add_bodies(Box(0.5), [0.5 * Y, 1.5 * Y])
    run(world, 5)
    before = boxes.contacts
    assert len(before) == 3
    boxes.positions = boxes.positions + 10 * X
    assert np.array_equal(boxes.contacts, before)


def test_a_sleeper_keeps_its_force_when_the_step_changes_and_as_it_wakes(world, floor):
    box = world.add_body(Box(0.5), 0.5 * Y, mass=30)
    world.add_body(Sphere(0.1), (5, 50, 0))
    run(world, 60)
    world.step(1 / 144)
    assert (box.asleep, box.contacts["force"].sum()) == (True, pytest.approx(30 * G, rel=0.02))
    world.step(DT)
    box.wake()
    world.step(DT)
    assert box.contacts["force"].sum() == pytest.approx(30 * G, rel=0.02)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("lock_position", (True, False)),
        ("lock_rotation", "x"),
        ("centre_of_mass", (0, np.nan, 0)),
        ("centre_of_mass", 1),
        ("inertia", (1, 1, -1)),
        ("inertia", (0, 0, 0)),
        ("inertia", [[1, 1, 0], [0, 1, 0], [0, 0, 1]]),
        ("enabled", "no"),
        ("sensor", None),
        ("rolling_resistance", -1),
        ("surface_velocity", 1),
    ],
)
def test_a_bad_value_is_named_and_changes_nothing(name, value):
    with World("cpu") as world:
        body = world.add_body(Box(0.5))
        before = getattr(body, name)
        with pytest.raises((TypeError, ValueError), match=name):
            setattr(body, name, value)
        with pytest.raises((TypeError, ValueError), match=name):
            world.add_body(Box(0.5), **{name: value})
        assert np.array_equal(getattr(body, name), before)
        assert len(world.bodies) == 1


def test_a_bad_shape_or_pair_is_refused(world, floor):
    body = world.add_body(shape := Box(0.5))
    with pytest.raises(TypeError, match="shape"):
        body.shape = "box"
    with pytest.raises(ValueError, match="volume"):
        body.shape = floor.shape
    with pytest.raises(TypeError, match="b must"):
        world.ignore(body, floor.id)
    assert (body.shape, body.ignored) == (shape, [])


def test_a_body_that_slides_along_one_axis_and_may_turn_takes_a_load(device):
    with World(device) as world:
        locks = (True, False, True)
        board = world.add_body(Box((0.45, 0.05, 0.45)), mass=4, gravity_scale=0, lock_position=locks)
        world.add_body(Box(0.1), (0, 0.15, 0), mass=6)
        for _ in range(10):
            world.step(1 / 60)
        assert board.velocity[1] == pytest.approx(-0.6 * 9.81 / 6, rel=0.01)

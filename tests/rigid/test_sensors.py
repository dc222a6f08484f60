import numpy as np
import pytest

from support.cloth import run
from treadle import Box, Capsule, Compound, Cylinder, HeightField, Sphere, World

DT = 1 / 60
X, Y, Z = np.eye(3)


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world


def story(world, frames, dt=DT):
    """Each is ("began" or "ended", a sensor's id, a body's id)."""
    events = []
    for _ in range(frames):
        world.step(dt)
        for name in ("began", "ended"):
            events += [(name, *pair) for pair in getattr(world.sensor_events, name).tolist()]
    return events


def visit(sensor, body):
    return [("began", sensor.id, body.id), ("ended", sensor.id, body.id)]


def inside(world):
    return world.sensor_events.inside.tolist()


@pytest.mark.parametrize("kind", ["static", "kinematic", "dynamic"])
def test_a_ball_enters_and_leaves_on_time_and_is_not_slowed(world, kind):
    world.gravity = (0, 0, 0)
    sensor = world.add_body(Box(0.5), kind=kind, sensor=True)
    ball = world.add_body(Sphere(0.1), -0.925 * X, velocity=3 * X)
    frames = [story(world, 1) for _ in range(40)]
    assert {frame: events[0] for frame, events in enumerate(frames) if events} == dict(
        zip((6, 30), visit(sensor, ball), strict=True)
    )
    assert (tuple(ball.velocity), tuple(sensor.position)) == ((3, 0, 0), (0, 0, 0))


@pytest.mark.parametrize("dt", [1 / 30, 1 / 144])
@pytest.mark.parametrize(
    "shape",
    [Sphere(0.05), Box(0.05), Capsule(0.02, 0.03), Cylinder(0.05, 0.03), Compound([(Box(0.02), 0.03 * X)])],
    ids=lambda shape: type(shape).__name__,
)
def test_a_thin_sensor_sees_each_bullet_that_crosses_and_none_that_misses(world, shape, dt):
    random = np.random.default_rng(3)
    sensor = world.add_body(Box((1, 1, 0.002)), kind="static", sensor=True, collision_group=2)
    aims, speeds = random.uniform(-1.5, 1.5, (200, 3)) * (1, 1, 0), random.uniform(30, 500, (200, 1))
    aims = aims[np.abs(np.abs(aims).max(axis=1) - 1) > 0.15]
    ways = Z + random.uniform(-0.3, 0.3, aims.shape)
    bullets = world.add_bodies(
        shape, aims - 2 * ways, velocities=ways * speeds[: len(aims)], gravity_scale=0, collision_mask=2
    )
    hits = bullets.ids[np.abs(aims).max(axis=1) < 1]
    wanted = [(name, sensor.id, each) for name in ("began", "ended") for each in hits]
    assert sorted(story(world, round(0.15 / dt), dt)) == wanted


def test_a_ball_that_bounces_in_and_out_within_a_step_is_seen(world):
    world.add_plane()
    mat = world.add_body(Box((50, 0.05, 50)), kind="static", sensor=True)
    heights = np.linspace(0.3, 1.5, 13)
    places = [(i, height, 0) for i, height in enumerate(heights)]
    balls = world.add_bodies(Sphere(0.05), places, velocities=(0, -100, 10), restitution=1)
    assert sorted(story(world, 4)) == sorted(event for ball in balls for event in visit(mat, ball))


def test_a_plane_keeps_what_falls_into_it_and_a_height_field_lets_it_through(world):
    field = world.add_body(HeightField(np.ones((5, 5)), 1.0), sensor=True)
    pit, ball = world.add_plane(sensor=True), world.add_body(Sphere(0.1), 2 * Y, velocity=-200 * Y)
    assert sorted(story(world, 3)) == sorted([*visit(field, ball), visit(pit, ball)[0]])


def test_a_wall_hides_a_sensor_from_a_bullet(world):
    world.add_body(Box((0.05, 2, 2)), kind="static")
    world.add_body(Box((0.1, 2, 2)), 0.2 * X, kind="static", sensor=True)
    places = [(-0.2 - 0.1 * i, 0, 0.2 * i - 1.5) for i in range(16)]
    world.add_bodies(Sphere(0.05), places, velocities=100 * X, restitution=np.arange(16) % 3 / 2)
    assert story(world, 5) == []


@pytest.mark.parametrize("kind", ["kinematic", "dynamic"])
def test_a_fast_sensor_sees_a_sleeper_and_leaves_it_asleep(world, kind):
    world.add_plane()
    box = world.add_body(Box(0.1), 0.1 * Y)
    run(world, 60)
    sensor = world.add_body(Sphere(0.05), (-4, 0.1, 0), kind=kind, sensor=True, velocity=100 * X)
    assert (story(world, 5), box.asleep) == (visit(sensor, box), True)


def test_a_swung_blade_sees_what_lies_between_two_of_its_poses(world):
    blade = world.add_body(Box((1, 0.02, 0.02)), kind="kinematic", sensor=True)
    near, _ = (world.add_body(Sphere(0.05), (r, r, 0), gravity_scale=0) for r in (0.6, 0.85))
    run(world, 2)
    blade.move_to(rotation=(0, 0, 0.5**0.5, 0.5**0.5))
    assert story(world, 3) == visit(blade, near)


def test_a_teleport_crosses_nothing(world):
    sensor = world.add_body(Box(0.5), kind="static", sensor=True)
    ball = world.add_body(Sphere(0.1), -2 * X, gravity_scale=0)
    run(world, 2)
    ball.position = 2 * X
    assert story(world, 2) == []
    sensor.position = 4 * X
    assert story(world, 2) == []


def test_a_sleeper_is_seen_by_a_new_sensor_and_stays_inside(world):
    world.add_plane()
    box = world.add_body(Box(0.1), 0.1 * Y)
    run(world, 60)
    sensor = world.add_body(Box(0.5), kind="static", sensor=True)
    assert story(world, 90) + story(world, 1, 0) + story(world, 1) == visit(sensor, box)[:1]
    assert (inside(world), box.asleep) == ([(sensor.id, box.id)], True)


@pytest.mark.parametrize("which", [0, 1], ids=["sensor", "body"])
@pytest.mark.parametrize("change", ["removed", "enabled", "position", "collision_mask", "shape", "ignored"])
def test_a_visit_ends_once_however_it_does(world, which, change):
    pair = (
        world.add_body(Box(0.5), kind="static", sensor=True),
        world.add_body(Box(0.5), 0.8 * X, gravity_scale=0),
    )
    wanted, events = visit(*pair), story(world, 45)
    if change == "removed":
        world.remove(pair[which])
    elif change == "ignored":
        world.ignore(pair[which], pair[1 - which])
    else:
        values = {"enabled": False, "position": 9 * Y, "collision_mask": 0, "shape": Sphere(0.1)}
        setattr(pair[which], change, values[change])
    assert (events + story(world, 3), inside(world)) == (wanted, [])


def test_a_floor_that_becomes_a_sensor_drops_its_sleeper(world):
    trap, box = world.add_body(Box((1, 0.1, 1)), kind="static"), world.add_body(Box(0.1), 0.2 * Y)
    run(world, 60)
    trap.sensor = True
    assert story(world, 40) == visit(trap, box)


def test_a_sensor_that_is_joined_to_a_body_goes_with_it(world):
    cart = world.add_body(Box(0.2), velocity=2 * X, gravity_scale=0)
    aura = world.add_body(Sphere(0.6), velocity=2 * X, gravity_scale=0, sensor=True, mass=0.1)
    world.add_joint("fixed", aura, cart)
    coin = world.add_body(Sphere(0.05), (1, 0.4, 0), kind="kinematic")
    assert story(world, 60) == visit(aura, coin)


def test_scenery_is_seen_only_with_static_events(world):
    floor, post = world.add_plane(), world.add_body(Box(0.1), kind="static")
    sensor = world.add_body(Sphere(0.5), kind="kinematic", sensor=True)
    assert story(world, 2) == []
    sensor.static_events = True
    assert story(world, 2) == [("began", sensor.id, floor.id), ("began", sensor.id, post.id)]


def test_a_controller_walks_through_a_sensor_and_waits_in_another(world):
    world.add_plane()
    gate, room = world.add_bodies([Box((0.01, 2, 2)), Box(1)], [X, 3 * X], kind="static", sensor=True)
    player, events = world.add_controller(0.3, 1.8), []
    for frame in range(150):
        player.move(3 * X * (frame < 60))
        events += story(world, 1)
    assert player.position == pytest.approx(3 * X, abs=0.06)
    assert events == [*visit(gate, player.body), visit(room, player.body)[0]]


def test_a_controller_that_dashes_through_a_sensor_is_seen(world):
    world.add_plane()
    gate = world.add_body(Box((0.01, 2, 2)), X, kind="static", sensor=True)
    player = world.add_controller(0.3, 1.8)
    run(world, 5)
    player.move(120 * X)
    assert story(world, 1) == visit(gate, player.body)
    player.move((0, 0, 0))
    player.position = (0, 0, 0)
    assert story(world, 2) == []


def test_many_bodies_in_many_sensors_are_all_reported(world):
    sensors = world.add_bodies(Box(20), np.zeros((8, 3)), kind="static", sensor=True)
    balls = world.add_bodies(Sphere(0.1), list(np.ndindex(8, 8, 8)), gravity_scale=0)
    assert len(story(world, 3)) == 8 * 512
    assert inside(world) == [(sensor, ball) for sensor in sensors.ids for ball in balls.ids]


def test_a_frame_of_several_steps_reports_a_visit_once(world):
    sensor = world.add_body(Box(0.1), kind="static", sensor=True)
    ball = world.add_body(Sphere(0.05), -0.3 * X, velocity=10 * X)
    assert story(world, 2, 0.066) == visit(sensor, ball)


def test_a_snapshot_brings_back_what_was_inside(world):
    sensor = world.add_body(Box(0.5), kind="static", sensor=True)
    ball = world.add_body(Sphere(0.1))
    run(world, 3)
    snapshot = world.snapshot()
    assert story(world, 30) == visit(sensor, ball)[1:]
    world.restore(snapshot)
    assert story(world, 30) == visit(sensor, ball)[1:]

import numpy as np
import pytest

from support.cloth import run, turned
from treadle import Box, ClosedError, Plane, Sphere, TriangleMesh, World
from treadle.base.rotations import inverse, rotate
from treadle.tasks import GraphError, Solver

BALL, CRATE = Sphere(0.5), Box(0.5)


@pytest.fixture
def space(device):
    with World(device, gravity=(0, 0, 0)) as world:
        yield world


@pytest.fixture
def ground(device):
    with World(device) as world:
        world.add_plane()
        yield world


def asleep_stack(world, x=0, count=3):
    boxes = [world.add_body(CRATE, (x, 0.5 + level, 0)) for level in range(count)]
    run(world, 45)
    assert all(box.asleep for box in boxes)
    return boxes


def test_a_batch_has_a_bodys_attributes_with_a_leading_axis(space):
    batch = space.add_bodies([BALL, CRATE], [(0, 0, 0), (3, 0, 0)], density=[300, 10], friction=0.25)
    assert batch.mass == pytest.approx([50 * np.pi, 10])
    batch[1].mass, batch.velocities = 4, (0, 1, 0)
    assert (batch[1].density, batch.friction.tolist(), batch.kind.tolist()) == (
        4,
        [0.25] * 2,
        ["dynamic"] * 2,
    )
    assert (batch.shapes, batch[-1].shape, space.body(batch.ids[1])) == ([BALL, CRATE], CRATE, batch[1])
    before = batch.positions
    run(space, 60)
    assert batch.positions == pytest.approx(before + (0, 1, 0), abs=1e-5)
    assert not batch.positions.flags.writeable
    assert space.bodies == [batch]


def test_forces_last_a_frame_and_impulses_add_up(space):
    box = space.add_body(CRATE, (5, 0, 0), mass=6)
    box.apply_impulse((0, 3, 0))
    box.apply_impulse((0, 3, 0), point=(5.5, 0, 0))
    box.apply_force((60, 0, 0))
    space.step(0.0)
    space.step(0.1)
    assert (*box.velocity, *box.angular_velocity) == pytest.approx((1, 1, 0, 0, 0, 1.5), abs=1e-5)
    box.apply_angular_impulse((0, 0, -1.5))
    box.apply_torque((20, 0, 0))
    box.apply_force((0, 0, 10), point=box.position + (1, 0, 0))
    run(space, 3, 0.1)
    assert (*box.velocity, *box.angular_velocity) == pytest.approx((1, 1, 1 / 6, 2, -1, 0), abs=1e-4)


def test_damping_and_gravity_scale(device):
    with World(device) as world:
        damped = world.add_body(
            BALL,
            velocity=(1, 0, 0),
            angular_velocity=(0, 1, 0),
            linear_damping=2,
            angular_damping=1,
            gravity_scale=0,
        )
        floating = world.add_body(BALL, (5, 0, 0), gravity_scale=-0.5)
        run(world, 60)
        assert (damped.velocity[0], damped.angular_velocity[1]) == pytest.approx(np.exp([-2, -1]), rel=0.01)
        assert floating.velocity[1] == pytest.approx(9.81 / 2, rel=1e-4)


def test_layers_choose_what_collides(ground):
    ground.bodies[0].collision_group = 0b10
    balls = ground.add_bodies(
        BALL, [(0, 1, 0), (2, 1, 0), (4, 1, 0)], collision_mask=[0b10, 0b01, 0b11], collision_group=[1, 1, 0]
    )
    run(ground, 60)
    assert (balls.positions[:, 1] > 0.49).tolist() == [True, False, False]


def test_a_kinematic_platform_carries_what_is_on_it(device):
    with World(device) as world:
        platform = world.add_body(Box((2, 0.1, 2)), (0, -0.1, 0), kind="kinematic")
        (box,) = asleep_stack(world, count=1)
        for frame in range(1, 121):
            place = np.float32([0.5 * (frame / 60) ** 2, frame / 240 - 0.1, 0])
            platform.move_to(place, turned(frame / 4))
            run(world, 1)
            assert np.array_equal(platform.position, place)
        assert box.position == pytest.approx((2, 1, 0), abs=0.01)
        assert box.rotation == pytest.approx(turned(30), abs=0.01)
        run(world, 120)
        assert np.array_equal(platform.position, place)
        assert box.asleep
        platform.velocity = (0, -1, 0)
        run(world, 60)
        assert box.position[1] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("kind", ["kinematic", "dynamic"])
def test_a_body_keeps_its_place_on_a_turntable(device, kind):
    with World(device) as world:
        table = world.add_body(Box((2, 0.1, 2)), kind=kind, angular_velocity=(0, 2, 0), friction=1)
        if kind == "dynamic":
            world.add_joint("hinge", table, anchor=(0, 0, 0), axis=(0, 1, 0))
        box = world.add_body(Box(0.1), (1, 0.2, 0), velocity=(0, 0, -2), angular_velocity=(0, 2, 0))
        run(world, 180)
        assert rotate(inverse(table.rotation), box.position) == pytest.approx((1, 0.2, 0), abs=1e-3)


def test_a_body_can_change_its_kind(ground):
    lower, upper = asleep_stack(ground, count=2)
    lower.kind, lower.velocity = "kinematic", (0, 1, 0)
    run(ground, 30)
    assert upper.position[1] == pytest.approx(2, abs=0.01)
    lower.kind = "static"
    run(ground, 60)
    assert lower.position[1] == pytest.approx(1, abs=1e-4)
    lower.kind = "dynamic"
    run(ground, 90)
    assert upper.position[1] == pytest.approx(1.5, abs=0.01)


WAKERS = {
    "a push": lambda world, boxes: boxes[2].apply_impulse((500, 0, 0)),
    "a setting": lambda world, boxes: setattr(boxes[0], "friction", 0.1),
    "a removal": lambda world, boxes: world.remove(boxes.pop(0)),
    "a teleport": lambda world, boxes: setattr(boxes[0], "position", (-9, 0.5, 0)),
    "a ball": lambda world, boxes: world.add_body(BALL, (-1.05, 2.5, 0), velocity=(5, 0, 0)),
    "a joint": lambda world, boxes: world.add_joint("ball", boxes[0], anchor=(0, 0, 0)),
    "a call": lambda world, boxes: boxes[1].wake(),
}


@pytest.mark.parametrize("waker", WAKERS)
def test_an_island_wakes_as_one_and_alone(ground, waker):
    boxes, others = asleep_stack(ground), asleep_stack(ground, x=5)
    resting = others[2].position
    WAKERS[waker](ground, boxes)
    run(ground, 1)
    assert [box.asleep for box in boxes + others] == [False] * len(boxes) + [True] * 3
    run(ground, 10)
    assert np.array_equal(others[2].position, resting)


def test_gravity_and_the_ground_wake_everything_but_no_change_does_not(ground):
    boxes = asleep_stack(ground)
    boxes[0].friction, ground.gravity = boxes[0].friction, ground.gravity
    boxes[0].apply_force((0, 0, 0))
    run(ground, 1)
    assert boxes[2].asleep
    ground.gravity = (0, -5, 0)
    run(ground, 1)
    assert not boxes[2].asleep
    run(ground, 45)
    assert boxes[2].asleep
    ground.remove(ground.bodies[0])
    run(ground, 30)
    assert boxes[2].position[1] < 2


@pytest.mark.parametrize("dt", [1 / 60, 0.1])
@pytest.mark.parametrize(
    "floor", [Plane(), TriangleMesh(Box((3, 1, 3)).vertices - (0, 1, 0), Box(1).triangles)], ids=repr
)
def test_contacts_begin_and_end_once_with_their_impulse(device, floor, dt):
    with World(device) as world:
        below, box = world.add_body(floor), world.add_body(CRATE, (0.2, 1, 0), mass=2, velocity=(0, -20, 0))
        events = [world.step(dt) and world.contact_events for _ in range(60)]
        (began,), ended = (np.concatenate(arrays) for arrays in zip(*events, strict=True))
        assert (began["a"], began["b"], len(ended)) == (box.id, below.id, 0)
        assert began["normal"] == pytest.approx((0, 1, 0), abs=1e-5)
        assert began["point"][1] == pytest.approx(0, abs=0.02)
        assert began["impulse"] == pytest.approx(2 * 20.3, rel=0.03)
        number = box.id
        world.remove(box)
        run(world, 1)
        assert world.contact_events.ended[["a", "b"]].tolist() == [(number, below.id)]
        world.step(0.0)
        assert not len(world.contact_events.ended)
        with pytest.raises(ClosedError, match="removed"):
            world.body(number)


def test_a_bounce_within_one_long_frame_is_reported(ground):
    ground.add_body(BALL, (0, 0.6, 0), velocity=(0, -10, 0), restitution=1, mass=1)
    ground.step(0.1)
    (began,), (ended,) = ground.contact_events
    assert began["impulse"] == pytest.approx(20.2, rel=0.02)
    assert began["a"] == ended["a"]


def test_bodies_come_and_go_without_disturbing_others(device):
    with World(device) as world, World(device) as quiet:
        for each in (world, quiet):
            each.add_plane()
            each.add_bodies(CRATE, [(0, 1, 0), (0.4, 2.2, 0.1)], rotations=turned(20, 0))
        guests, ids = [], set()
        for frame in range(60):
            flight = world.simulate(1 / 60)
            guests.append(
                world.add_bodies(BALL, [(9 + 2 * frame, 0.5, 2 * row) for row in range(1 + frame % 5)])
            )
            assert guests[-1].positions[0, 0] == 9 + 2 * frame
            assert ids.isdisjoint(guests[-1].ids)
            ids.update(guests[-1].ids)
            if frame % 3 == 2:
                world.remove(guests.pop(frame % 2))
            flight.wait()
        run(quiet, 60)
        assert np.array_equal(world.bodies[1].positions, quiet.bodies[1].positions)
        assert np.concatenate([guest.positions[:, 1] for guest in guests]) == pytest.approx(0.5, abs=1e-3)
        world.clear()
        run(world, 3)
        assert (world.bodies, "rigid.kernel" in world.frame_graph()) == ([], False)


def test_during_a_frame_reads_give_the_last_one_and_changes_wait(space):
    ball = space.add_body(BALL, velocity=(6, 0, 0))
    run(space, 1)
    frame = space.simulate(0.1)
    assert ball.position[0] == pytest.approx(0.1)
    ball.velocity = (0, 0, 0)
    frame.wait()
    run(space, 2)
    assert ball.position[0] == pytest.approx(0.7)


def test_device_arrays(space):
    batch = space.add_bodies(BALL, [(0, 0, 0), (3, 0, 0)], velocities=(1, 0, 0), angular_velocities=(0, 2, 0))
    for _ in range(3):
        for name in ("positions", "rotations", "velocities", "angular_velocities"):
            for handle in (batch, batch[1]):
                array = handle.device_array(name)
                assert np.array_equal(
                    array if space.device == "cpu" else array.numpy(), getattr(handle, name)
                )
        run(space, 1)


def test_the_solver_can_be_named_early_and_takes_no_name_from_others():
    with World("cpu") as world, World("cpu") as other:
        heights = []
        world.add_task("look", lambda _: heights.append(ball.position[1]), after="rigid.end_frame")
        ball = world.add_body(BALL)
        run(world, 1)
        assert heights[0] < 0
        other.add_solver(Solver("rigid"))
        with pytest.raises(GraphError, match="'rigid'"):
            other.add_body(BALL)


def test_a_higher_frequency_makes_contacts_stiffer(device):
    def sag(frequency):
        with World(device) as world:
            world.rigid_frequency = frequency
            world.add_plane()
            return 9.5 - asleep_stack(world, count=10)[-1].position[1]

    assert sag(480) == pytest.approx(4 * sag(960), rel=0.1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda world, ball: world.add_body("ball"), TypeError, "shape must be a Sphere"),
        (lambda world, ball: world.add_body(BALL, density=0), ValueError, "density must be between"),
        (lambda world, ball: world.add_body(BALL, mass=-1), ValueError, "mass must be between"),
        (lambda world, ball: world.add_body(BALL, mass=1, density=1), TypeError, "not both"),
        (
            lambda world, ball: world.add_body(BALL, (0, np.nan, 0)),
            ValueError,
            r"position\[1\] must be finite",
        ),
        (lambda world, ball: world.add_body(BALL, rotation=(0, 0, 0, 0)), ValueError, "zero length"),
        (lambda world, ball: world.add_body(BALL, bounce=1), TypeError, "no setting 'bounce'"),
        (lambda world, ball: world.add_body(BALL, kind="ghost"), ValueError, "kind must be one of"),
        (lambda world, ball: world.add_plane(kind="dynamic"), ValueError, "cannot be dynamic"),
        (lambda world, ball: world.add_plane((0, 0, 0)), ValueError, "normal must"),
        (lambda world, ball: world.add_bodies(BALL, (0, 0, 0)), ValueError, r"shape \(n, 3\)"),
        (lambda world, ball: world.add_bodies([BALL], np.zeros((2, 3))), ValueError, "one shape or 2"),
        (
            lambda world, ball: world.add_bodies(BALL, np.eye(3), friction=[1, 2]),
            ValueError,
            "each of 3 bodies",
        ),
        (lambda world, ball: world.remove(world.bodies[0][0]), ValueError, "cannot leave its batch"),
        (lambda world, ball: World("cpu").remove(ball), ValueError, "another world"),
        (lambda world, ball: setattr(ball, "velocity", (np.inf, 0, 0)), ValueError, "finite"),
        (lambda world, ball: setattr(ball, "asleep", True), AttributeError, "cannot be set"),
        (lambda world, ball: setattr(ball, "colour", 1), AttributeError, "colour"),
        (lambda world, ball: setattr(world, "rigid_frequency", 0), ValueError, "rigid_frequency"),
        (lambda world, ball: ball.move_to((1, 0, 0)), ValueError, "only a kinematic body"),
        (lambda world, ball: ball.apply_force((1, 0)), ValueError, "force must be 3 numbers"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(call, error, message):
    with World("cpu", gravity=(0, 0, 0)) as world:
        batch, ball = world.add_bodies(BALL, [(5, 0, 0)]), world.add_body(BALL)
        with pytest.raises(error, match=message):
            call(world, ball)
        run(world, 1)
        assert (world.bodies, ball.position.tolist()) == ([batch, ball], [0, 0, 0])
    with pytest.raises(ClosedError):
        _ = ball.position

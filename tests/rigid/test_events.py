"""Where a hit is reported, and the events of kinematic bodies."""

import numpy as np
import pytest

from support.cloth import distances, run
from support.levels import ALONE, quad
from treadle import Box, Capsule, Plane, Sphere, World


def events_of(world, frames):
    events = [world.step(1 / 60) and world.contact_events for _ in range(frames)]
    return [np.concatenate(arrays) for arrays in zip(*events, strict=True)]


@pytest.mark.parametrize("floor", [Plane(), Box((50, 1e-3, 50)), quad(50)], ids=repr)
@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_a_hit_is_reported_where_it_happened(device, floor, restitution):
    random = np.random.default_rng(0)
    radii, gaps = random.uniform(0.02, 1, 40), random.uniform(0.1, 1, 40)
    velocities = random.uniform((-10, -30, -10), (10, -5, 10), (40, 3))
    with World(device, gravity=(0, 0, 0)) as world:
        world.add_body(floor, kind="static")
        places = np.outer(radii + gaps, (0, 1, 0))
        balls = world.add_bodies(
            list(map(Sphere, radii)),
            places,
            velocities=velocities,
            restitution=restitution,
            friction=0,
            **ALONE,
        )
        began = np.sort(events_of(world, 15)[0], order="a")
        assert began["a"].tolist() == balls.ids.tolist()
        assert began["impulse"] == pytest.approx(-(1 + restitution) * balls.mass * velocities[:, 1], rel=0.01)
    assert began["point"][:, 1] == pytest.approx(0, abs=0.002)
    assert (
        distances(began["point"], velocities * (1, 0, 1) * (gaps / -velocities[:, 1])[:, None]).max() < 0.03
    )


@pytest.mark.parametrize(
    ("wall", "kind"),
    [(Box((1, 0.01, 1)), "static"), (quad(1), "static"), (Box((1, 0.01, 1)), "kinematic")],
    ids=repr,
)
@pytest.mark.parametrize("shape", [Sphere(0.1), Box(0.1), Capsule(0.05, 0.05)], ids=repr)
@pytest.mark.parametrize("speed", [1, 100])
def test_a_kinematic_body_can_ask_for_events_with_what_is_not_dynamic(device, wall, kind, shape, speed):
    with World(device) as world:
        other = world.add_body(wall, kind=kind)
        asks, _ = movers = world.add_bodies(
            shape,
            [(0.3, 0.6, 0.1), (-0.3, 0.6, 0)],
            kind="kinematic",
            velocities=(0, -speed, 0),
            static_events=[True, False],
        )
        (began,), (ended,) = events_of(world, 70)
        assert (
            (began["a"], began["b"], began["impulse"])
            == (ended["a"], ended["b"], 0)
            == (asks.id, other.id, 0)
        )
        assert began["normal"] == pytest.approx((0, 1, 0), abs=1e-3)
        assert distances(began["point"], (0.3, 0, 0.1)) < 0.15
        assert movers.velocities[:, 1].tolist() == [-speed] * 2
        assert movers.static_events.tolist() == [True, False]


def test_one_that_stands_on_the_floor_touches_it_once(device):
    with World(device) as world:
        floor = world.add_body(quad(9))
        player = world.add_body(Capsule(0.3, 0.5), (-1, 0.8, 0.2), kind="kinematic", velocity=(2, 0, 0))
        assert not len(events_of(world, 3)[0])
        player.static_events = True
        began, ended = events_of(world, 60)
        assert (began[["a", "b"]].tolist(), len(ended)) == ([(player.id, floor.id)], 0)
        player.velocity = (0, 0, 0)
        assert [len(events) for events in events_of(world, 60)] == [0, 0]
        player.velocity = (0, 1, 0)
        assert [len(events) for events in events_of(world, 5)] == [0, 1]


def test_two_that_ask_make_one_event_and_leave_dynamic_bodies_alone(device):
    def meet(static_events):
        with World(device) as world:
            world.add_plane(offset=1)
            crate = world.add_body(Box(0.2), (-1, 0.4, 0))
            world.add_bodies(
                Box((1, 0.2, 1)),
                [(-1.5, 0, 0), (1.5, 0, 0)],
                kind="kinematic",
                velocities=[(1, 0, 0), (-1, 0, 0)],
                static_events=static_events,
            )
            began = events_of(world, 40)[0]
            return np.count_nonzero(began["a"] != crate.id), crate.position

    (count, position), (quiet_count, quiet_position) = meet(True), meet(False)
    assert (count, quiet_count) == (1, 0)
    assert position == pytest.approx(quiet_position, abs=1e-4)


def test_a_level_cannot_ask():
    with World("cpu") as world:
        with pytest.raises(ValueError, match="set it on the other body"):
            world.add_body(quad(1), kind="kinematic", static_events=True)
        with pytest.raises(ValueError, match="set it on the other body"):
            world.add_plane().static_events = True
        with pytest.raises(TypeError, match="True or False"):
            world.add_body(Box(1), static_events="yes")
        run(world, 1)
        assert [body.static_events for body in world.bodies] == [False]

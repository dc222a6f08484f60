"""A body that turns non-finite is stopped, reported and revivable."""

import warnings
from dataclasses import replace

import numpy as np
import pytest

from support.cloth import run
from support.levels import directions, props
from treadle import Box, Sphere, World

MOTION = ("positions", "rotations", "velocities", "angular_velocities")


def is_finite(bodies):
    return all(np.isfinite(getattr(bodies, name)).all() for name in MOTION)


def overflow(body, how):
    """Before the substeps, or within them."""
    body.mass = 1e-15
    getattr(body, how)((1e15, 1e15, 0))


@pytest.mark.parametrize("how", ["apply_angular_impulse", "apply_torque"])
@pytest.mark.parametrize("dt", [1 / 60, 0.1])
@pytest.mark.parametrize(
    "revive", [lambda body: body.reset(), lambda body: setattr(body, "position", (0, 1, 0))]
)
def test_one_fails_and_the_others_do_not_notice(device, how, dt, revive):
    with World(device) as world, World(device) as quiet:
        for each in (world, quiet):
            each.add_plane()
            each.add_bodies(Box(0.2), [(1 + place, 0.2, 0) for place in range(40)], sleep_speed=0)
        body = world.add_body(Box((1e-6, 2e-6, 3e-6)), (0, 2e-6, 0))
        overflow(body, how)
        assert not body.failed
        with pytest.warns(
            RuntimeWarning, match=r"1 body.* stopped until reset\(\): world.body\(41\)"
        ) as caught:
            run(world, 10, dt)
        run(quiet, 10, dt)
        assert (len(caught), body.failed, is_finite(body), world.bodies[1].failed.any()) == (
            1,
            True,
            True,
            False,
        )
        assert body.position == pytest.approx((0, 2e-6, 0))
        assert world.bodies[1].positions.tobytes() == quiet.bodies[1].positions.tobytes()

        body.apply_impulse((1, 0, 0))
        run(world, 1)
        assert (body.failed, body.velocity.tolist()) == (True, [0, 0, 0])
        body.mass = 1
        revive(body)
        assert not body.failed
        body.velocity = (0, 1, 0)
        run(world, 1)
        assert (body.failed, body.velocity[1]) == (False, pytest.approx(1 - 9.81 / 60))


def test_a_chain_with_a_failed_link_can_be_revived(device, tmp_path):
    with World(device) as world:
        links = world.add_bodies(Sphere(1e-6), [(0.2 * place + 0.2, 0, 0) for place in range(4)], mass=1)
        for place, link in enumerate(links):
            world.add_joint(
                "distance", link, links[place - 1] if place else None, other_anchor=(0.2 * place, 0, 0)
            )
        overflow(links[2], "apply_torque")
        with pytest.warns(RuntimeWarning, match="non-finite"):
            run(world, 3)
        assert links.failed[2] and is_finite(links)
        world.save(tmp_path / "chain")
    with World.load(tmp_path / "chain", device) as world:
        (links,) = world.bodies
        assert links.failed[2]
        links.mass = 1
        links.reset()
        run(world, 30)
        assert not links.failed.any()
        assert -0.81 < links.positions[-1, 1] < -0.5


def test_a_body_that_an_older_release_left_non_finite_is_stopped_where_it_was_placed(device):
    with World(device) as world:
        ball = world.add_body(Sphere(0.1), (1, 2, 3))
        run(world, 1)
        snapshot = world.snapshot()
        state = snapshot._states["rigid"]
        motion = {**state.finished.motion, "positions": state.finished.motion["positions"] * np.nan}
        snapshot._states["rigid"] = replace(state, finished=replace(state.finished, motion=motion))
        world.restore(snapshot)
        with pytest.warns(RuntimeWarning, match="non-finite"):
            run(world, 1)
        assert (ball.failed, ball.position.tolist()) == (True, [1, 2, 3])


def meddle(world, random, bodies):
    """One thing that a careless game might do."""
    one, other = (bodies[index] for index in random.choice(len(bodies), 2, replace=False))
    huge = directions(random, 1)[0] * 10 ** random.uniform(-1, 15)
    match random.integers(9):
        case 0 | 1:
            kind, anchor = random.choice(["ball", "hinge", "fixed", "distance"]), random.normal(size=3) * 5
            motor = {"axis": huge / np.abs(huge).max(), "motor_speed": 50, "max_motor_torque": abs(huge[0])}
            world.add_joint(
                kind,
                one,
                other if random.random() < 0.8 else world.bodies[0],
                anchor=anchor,
                **motor if kind == "hinge" else {},
            )
        case 2 if world.joints:
            world.remove(world.joints[random.integers(len(world.joints))])
        case 3:
            one.mass = 10 ** random.uniform(-15, 15) if random.random() < 0.3 else 10 ** random.uniform(-2, 3)
        case 4:
            getattr(
                one, random.choice(["apply_impulse", "apply_angular_impulse", "apply_force", "apply_torque"])
            )(huge)
        case 5:
            one.position = random.uniform(-3, 3, 3)
        case 6:
            one.kind = random.choice(["dynamic", "dynamic", "kinematic", "static"])
        case _:
            one.reset()


@pytest.mark.parametrize("seed", range(12))
def test_a_random_walk_with_joints_leaves_nothing_non_finite_or_unreported(device, seed):
    random = np.random.default_rng(seed)
    with World(device) as world:
        world.add_plane()
        bodies = world.add_bodies(
            props(random), random.uniform((-2, 0.5, -2), (2, 3, 2), (24, 3)), restitution=seed % 2 / 2
        )
        for _ in range(150):
            meddle(world, random, bodies)
            before = bodies.failed
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                world.step(random.choice([1 / 144, 1 / 60, 0.05]))
            assert is_finite(bodies)
            assert len(caught) == (bodies.failed & ~before).any()
            assert all(
                np.isfinite(world.contact_events.began[name]).all() for name in ("point", "normal", "impulse")
            )

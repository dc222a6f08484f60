"""What ropes and hair cost at default settings, with sleeping off. A time only counts if they hold."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest

from harness.peers import rapier_world
from harness.recording import open_world, record_frames, record_times
from support.ropes import bridge, knotted, length_of
from treadle import Sphere
from treadle.apps.scenes import ropes
from treadle.apps.scenes.measuring import Frames, stepper, summary, time_in_turns

pytestmark = pytest.mark.benchmark(group="ropes")

MOST_HAIR_MS = 2.0  # on an H100
MOST_STRETCH = 0.01
COUNT, POINTS, LENGTH, RADIUS, BALL = 16, 32, 2.0, 0.01, 0.15
ROPE_MASS = 1000 * np.pi * RADIUS**2 * LENGTH
RAPIER_EFFORTS = [
    (0, 30),
    (0, 1e3),
    (4, 1e3),
    (12, 1e4),
    (28, 1e4),
    (60, 1e4),
    (124, 1e5),
]  # substeps, and Hz


def time_hair(benchmark, device, guides):
    with open_world(device) as world:
        hair = ropes.hair(world, guides, 32, drawn=0)
        milliseconds = record_frames(benchmark, stepper(world))
        benchmark.extra_info["stretch"] = float(np.abs(length_of(hair.positions) / hair.length - 1).max())
        assert not hair.failed.any()
    assert benchmark.extra_info["stretch"] < 2 * MOST_STRETCH
    return milliseconds


@pytest.mark.gpu
def test_ten_thousand_strands(benchmark):
    benchmark.extra_info["target"] = MOST_HAIR_MS
    assert time_hair(benchmark, "cuda", 10_000) <= MOST_HAIR_MS


def test_a_head_of_hair(benchmark, device):
    time_hair(benchmark, device, 200)


def test_a_tight_knot(benchmark, device):
    with open_world(device) as world:
        rope, _ = knotted(world, sleep_speed=0)
        record_frames(benchmark, stepper(world))
        assert abs(length_of(rope.positions) / rope.length - 1) < MOST_STRETCH


def test_a_ball_on_a_bridge_of_40_planks(benchmark, device):
    with open_world(device) as world:
        planks = bridge(world, 40, has_long_ropes=True)
        ball = world.add_body(Sphere(0.3), np.add(planks[5].position, (0, 0.36, 0)), mass=80, sleep_speed=0)
        record_frames(benchmark, stepper(world))
        assert ball.position[1] > -0.2
        assert max(length_of(rope.positions) / rope.length for rope in world.ropes) < 1 + MOST_STRETCH


def level_ropes():
    return np.array([np.linspace((0, 0, z), (LENGTH, 0, z), POINTS) for z in range(COUNT)])


def in_treadle(world, load):
    """Returns what reads the points."""
    batch = world.add_ropes(level_ropes(), RADIUS, pinned=[0], self_collision=False, sleep_speed=0)
    for rope in batch if load else ():
        rope.attach(
            world.add_body(Sphere(BALL), np.add(rope.positions[-1], (BALL + RADIUS, 0, 0)), mass=load), [-1]
        )
    return lambda: batch.positions


def in_rapier(load, substeps, stiffness):
    from rapier3d import Collider, RigidBody, SoftBody

    world, handles = rapier_world((0, -9.81, 0)), []
    for points in level_ropes().tolist():
        rope = (
            SoftBody.rope(tuple(points[0]), tuple(points[-1]), POINTS).mass(ROPE_MASS).particle_radius(RADIUS)
        )
        rope = rope.pinned_particles([0]).softness((stiffness, 1.0)).additional_solver_iterations(substeps)
        handles.append(world.add_soft_body(rope.self_contacts(False).can_sleep(False)))
        if load:
            ball = RigidBody.dynamic().translation((LENGTH + BALL + RADIUS, 0, points[0][2])).can_sleep(False)
            ball = world.add_body(ball, [Collider.ball(BALL).mass(load)])
            world.soft_bodies[handles[-1]].attach_particle(POINTS - 1, ball, world.rigid_bodies)
    return world.step, lambda: [
        np.reshape(world.soft_bodies[each].particle_positions, (-1, 3)) for each in handles
    ]


def worst_stretch(step, read, frames=90):
    return max(float(np.abs(length_of((step(), read())[1]) / LENGTH - 1).max()) for _ in range(frames))


@pytest.mark.skipif(not find_spec("rapier3d"), reason="needs rapier3d")
@pytest.mark.parametrize("load", [0, 10, 100])
def test_swinging_ropes_beside_rapier(benchmark, load):
    """On one thread. Rapier has the least effort that keeps the stretch under 1%, or else the most here."""
    for effort in RAPIER_EFFORTS:
        if (theirs := worst_stretch(*in_rapier(load, *effort))) < MOST_STRETCH:
            break
    with open_world("cpu", workers=0) as world:
        ours = worst_stretch(partial(world.step, 1 / 60), in_treadle(world, load))
    with open_world("cpu", workers=0) as world:
        in_treadle(world, load)
        seconds = time_in_turns(
            {"ours": stepper(world), "rapier3d": in_rapier(load, *effort)[0]}, Frames(10, 110)
        )
    milliseconds, rival = record_times(benchmark, seconds["ours"]), summary(seconds["rapier3d"])
    rival |= {"stretch": theirs, "added_substeps": effort[0], "speed_up": rival["median_ms"] / milliseconds}
    benchmark.extra_info.update(stretch=ours, rivals={"rapier3d": rival})
    assert ours < MOST_STRETCH
    assert rival["speed_up"] > 1

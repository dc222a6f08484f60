"""What a game's calls on bodies cost the host, and the frames after it spawns or removes some."""

from functools import partial
from itertools import pairwise

import pytest

from harness import targets
from harness.recording import open_world, record_frames, record_times
from treadle import Box, Capsule
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, seconds_of, stepper, time_frames

pytestmark = pytest.mark.benchmark(group="body calls")

BOX, PLAYER, LIMB = Box(0.25), Capsule(0.3, 0.55), Capsule(0.05, 0.1)
ABOVE, DOWN = (3, 5, 1), (0, -1, 0)
# Each call, and the most ms that it may take beside an H100.
CALLS = {
    "ray": (lambda world, box: world.cast_rays(ABOVE, DOWN), 0.02),
    "overlap": (lambda world, box: world.overlaps(PLAYER, (3, 0.8, 1)), 0.02),
    "teleport and ray": (
        lambda world, box: (setattr(box, "position", ABOVE), world.cast_rays(ABOVE, DOWN)),
        0.03,
    ),
    "read": (lambda world, box: box.position, 0.005),
    "set": (lambda world, box: setattr(box, "velocity", DOWN), 0.005),
    "impulse": (lambda world, box: box.apply_impulse(DOWN), 0.005),
}


def level(world, count):
    world.add_plane()
    boxes = world.add_bodies(BOX, [(index % 100, 0.25, index // 100) for index in range(count)])
    time_frames(stepper(world), Frames(3, 0))
    return boxes


def spawn_ragdoll(world, x):
    """Fifteen bodies and fourteen joints, one by one."""
    limbs = [world.add_body(LIMB, (x, 1 + 0.35 * index, -5)) for index in range(15)]
    for index, (a, b) in enumerate(pairwise(limbs)):
        hinge = {"axis": (1, 0, 0), "limits": (-1, 1)} if index % 2 else {}
        world.add_joint("hinge" if hinge else "ball", a, b, anchor=(x, 1.17 + 0.35 * index, -5), **hinge)


def check_worst(benchmark, world):
    benchmark.extra_info["target_ms"] = most_ms = targets.on_h100(world, targets.H100_CHANGE_MS)
    assert most_ms is None or benchmark.extra_info["worst_ms"] <= most_ms


@pytest.mark.parametrize("name", CALLS)
def test_one_call_among_ten_thousand_bodies(benchmark, device, name):
    call, most_ms = CALLS[name]
    with open_world(device) as world:
        record_frames(benchmark, partial(call, world, level(world, 10_000)[7]))
        benchmark.extra_info["target_ms"] = targets.on_h100(world, most_ms)
    targets.check_time(benchmark.extra_info)


@pytest.mark.gpu
@pytest.mark.parametrize("count", [200, 10_000])
def test_ragdolls_come_and_go(benchmark, count):
    """The tables grow several times. Each spawn, removal and frame is timed by itself."""
    with open_world("cuda") as world:
        level(world, count)
        step, seconds = stepper(world), []
        for index in range(30):
            seconds += [seconds_of(partial(spawn_ragdoll, world, index)), seconds_of(step)]
        for limb in world.bodies[2:]:
            seconds += [seconds_of(partial(world.remove, limb)), seconds_of(step)]
        record_times(benchmark, seconds)
        check_worst(benchmark, world)


@pytest.mark.gpu
def test_the_first_body(benchmark):
    """In a world that has had only cloth."""
    with open_world("cuda") as world:
        scenes.cape(world, base={})
        time_frames(stepper(world), Frames(3, 0))
        record_times(benchmark, [seconds_of(partial(world.add_body, BOX, ABOVE)), seconds_of(stepper(world))])
        check_worst(benchmark, world)

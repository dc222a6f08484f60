"""Ordinary things to do with cloth that must not make a frame many times slower."""

import itertools

import numpy as np
import pytest

from harness import targets
from harness.memory import held_bytes
from harness.recording import open_world, record_ratio, record_times
from support.cuda import fake_a_small_card
from treadle import Box, Fabric
from treadle.apps import scenes
from treadle.apps.scenes.measuring import Frames, seconds_of, stepper, time_frames, time_in_turns

pytestmark = pytest.mark.benchmark(group="cloth cliffs")

FLAG = Fabric.grid(16, 16, pinned="back")
MANY, ROUNDS = 1000, 7


def add_flags(world):
    for _ in range(MANY):
        world.add_cloth(FLAG)
    time_frames(stepper(world), Frames(3, 0))


def record_change(benchmark, world, change, undo=lambda: None):
    """Each round counts the slower of the call and the frame after it."""
    rounds = []
    for _ in range(ROUNDS):
        rounds.append([seconds_of(change), seconds_of(stepper(world))])
        undo()
        world.step(scenes.FRAME_DT)
    record_times(benchmark, np.max(rounds, axis=1))
    call_ms, frame_ms = 1e3 * np.median(rounds, axis=0)
    target_ms = targets.on_h100(world, targets.H100_CHANGE_MS)
    benchmark.extra_info.update(call_ms=call_ms, frame_ms=frame_ms, target_ms=target_ms)
    targets.check_time(benchmark.extra_info)


def test_default_cloth(benchmark, device):
    """What a user gets with no settings, beside the standard scenes' settings."""
    count = 32 if device == "cpu" else 1024
    bases = {"standard": scenes.STRIPPED, "default": {}, "self": {"self_collision_distance": 0.025}}
    seconds = {}
    for name, base in bases.items():
        with open_world(device, workers=1) as world:
            scenes.crowd(world, count, base=base)
            seconds[name] = time_frames(stepper(world), Frames(0, 60))
    record_times(benchmark, seconds["default"])
    default, colliding = (
        np.median(seconds[name]) / np.median(seconds["standard"]) for name in ("default", "self")
    )
    benchmark.extra_info.update(default_ratio=default, self_collision_ratio=colliding)
    benchmark.extra_info.update(
        default_target=targets.MOST_COST_OF_DEFAULTS,
        self_collision_target=targets.MOST_COST_OF_SELF_COLLISION,
    )
    assert default <= targets.MOST_COST_OF_DEFAULTS
    assert colliding <= targets.MOST_COST_OF_SELF_COLLISION


def test_a_varying_number_of_the_worlds_spheres(benchmark, device):
    with open_world(device, workers=1) as world:
        add_flags(world)

        def frame_with(*counts):
            turns = itertools.cycle(counts)

            def frame():
                world.colliders.spheres = [(0, -2, 0, 0.1)] * next(turns)
                world.step(scenes.FRAME_DT)

            return frame

        seconds = time_in_turns({"steady": frame_with(2), "varying": frame_with(2, 3)}, Frames(2, 20))
    ratio = record_ratio(benchmark, seconds["varying"], seconds["steady"], target=2)
    assert ratio <= 2


@pytest.mark.gpu
def test_add_a_cape_to_a_thousand(benchmark):
    fabric, added = scenes.cape_fabric(), []
    with open_world("cuda") as world:
        add_flags(world)
        record_change(
            benchmark, world, lambda: added.append(world.add_cloth(fabric)), lambda: world.remove(added.pop())
        )


@pytest.mark.gpu
def test_restore_a_thousand_separate_cloths(benchmark):
    with open_world("cuda") as world:
        add_flags(world)
        snapshot = world.snapshot()
        record_change(benchmark, world, lambda: world.restore(snapshot))


@pytest.mark.gpu
@pytest.mark.parametrize("change", ["add", "pinned", "angle_stiffness"])
def test_a_prepared_sheet(benchmark, change):
    fabric = scenes.cape_fabric(250)
    with open_world("cuda") as world:
        world.prepare(fabric, pinned="front")
        sheets = [world.add_cloth(fabric)]
        changes = {
            "add": lambda: sheets.append(world.add_cloth(fabric)),
            "pinned": lambda: setattr(sheets[0], "pinned", "front"),
            "angle_stiffness": lambda: setattr(sheets[0], "angle_stiffness", 0.5),
        }

        def start_again():
            world.clear()
            sheets[:] = [world.add_cloth(fabric)]

        world.step(scenes.FRAME_DT)
        record_change(benchmark, world, changes[change], start_again)


@pytest.mark.gpu
def test_an_eleventh_sheet_on_a_small_card(benchmark, monkeypatch):
    """With more cloths than half the multiprocessors, some teams have a single block."""
    fake_a_small_card(monkeypatch)
    with open_world("cuda") as ten, open_world("cuda") as eleven:
        for world, count in ((ten, 10), (eleven, 11)):
            for _ in range(count):
                world.add_cloth(scenes.fine_fabric(128), frequency=1200, **scenes.CAPE)
        seconds = time_in_turns({"ten": stepper(ten), "eleven": stepper(eleven)}, Frames(10, 40))
    ratio = record_ratio(benchmark, seconds["eleven"], seconds["ten"], target=2)
    assert ratio <= 2


def test_memory_for_pushing_bodies(benchmark, device):
    """What `pushes_bodies` adds to 1,000 cloths among 10,000 bodies."""
    with open_world(device) as world:
        world.add_bodies(Box(0.25), np.indices((100, 1, 100)).reshape(3, -1).T + (0, -5, 0), gravity_scale=0)
        flags = world.add_cloths(FLAG, MANY)
        world.step(scenes.FRAME_DT)
        before, flags.pushes_bodies = held_bytes(world), True
        record_times(benchmark, time_frames(stepper(world), Frames(1, 3)))
        benchmark.extra_info["added_bytes"] = added = held_bytes(world) - before
    assert added <= 20 * MANY * 10_000  # bytes for each pair of a cloth and a body

"""Records the profile that the report's tests load: cloth and bodies on a GPU, and then a move to the CPU.

Usage: python tests/profiling/record_migration.py OUT.profile [DEVICE]
"""

import sys
import time
from contextlib import suppress

from treadle import World
from treadle.apps import scenes
from treadle.tasks import Scheduler, TaskError

WARM_UP, FRAMES, HITCH, FAILURE, MOVE = 30, 60, 12, 20, 45


def work(frame):
    time.sleep(5e-5)


def stream_level(frame):
    if frame.index == WARM_UP + HITCH:
        time.sleep(0.1)


def play_sound(frame):
    if frame.index == WARM_UP + FAILURE:
        raise OSError("no audio device")


def record(device):
    with World(device, scheduler=Scheduler(2), on_device_error="raise") as world:
        scenes.cape(world)
        scenes.pile(world, 6)
        world.add_task("input", work)
        world.add_task("animate", work, after="input", before="cloth.begin_frame")
        world.add_task("stream level", stream_level, after="input", before="dispatcher.pre_launch")
        world.add_task("cull", work, after="rigid.kernel")
        world.add_task("sound", play_sound, after="rigid.end_frame")
        for _ in range(WARM_UP):
            world.step(1 / 60)
        with world.profile(stages=True, scene="cape and pile") as profile:
            for number in range(FRAMES):
                if number == MOVE:
                    world.migrate("cpu")
                with suppress(TaskError):
                    world.step(1 / 60)
    return profile


if __name__ == "__main__":
    path, device = [*sys.argv[1:], "cuda"][:2]
    record(device).save(path)

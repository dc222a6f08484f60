"""Real failures of a GPU. A fault ends CUDA for its process, so each has one of its own."""

import numpy as np
import pytest

from support.cloth import distances, run
from support.programs import output_of
from treadle import DeviceWarning, World
from treadle.apps import scenes
from treadle.cuda import PreparedLaunch
from treadle.cuda.driver import call

pytestmark = pytest.mark.gpu

TRAP = """
import sys, warnings
import numpy as np
import treadle
from treadle.apps import scenes
from treadle.cuda import Module, Stream

class Saboteur(treadle.tasks.Solver):
    def launch(self, dt):
        if frame == 90:
            trap.launch(stream, threads=1)
            if sys.argv[1] == "in a frame":
                return stream

    def migrate(self, world):
        print("told", world.device)

with treadle.World("cuda") as world, warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    crowd = scenes.crowd(world, 64)
    ball = world.add_body(treadle.Sphere(0.1), (9, 0, 0), velocity=(6, 0, 0), gravity_scale=0)
    stream = Stream(world.cuda_context)
    source = 'extern "C" __global__ void spring() { __trap(); }'
    trap = Module.from_source(world.cuda_context, source).kernel("spring")
    world.add_solver(Saboteur("saboteur"))
    history = []
    for frame in range(120):
        if frame == 80:
            late = world.add_cloth(crowd.fabric, friction=0.25)
            crowd[1].reset()
        world.step(1 / 60)
        history.append(crowd.positions)
        view = crowd.device_array("normals")
        if caught and "moved_at" not in globals():
            moved_at, restarted = frame, crowd.positions
    (warning,) = caught
    print(warning.message)
    print(world.device, warning.message.frames_lost + 60 - moved_at)
    print(np.array_equal(restarted[0], history[59][0]), np.array_equal(restarted[1], crowd.fabric.vertices))
    print(late.friction, np.isfinite(history).all(), not np.array_equal(history[-1], history[-2]))
    print(round((ball.position[0] - 9) * 10) + warning.message.frames_lost)
    for attempt in (lambda: world.migrate("cuda"), lambda: treadle.World("cuda")):
        try:
            attempt()
        except treadle.DeviceError as error:
            print("new process" in str(error))
print(treadle.World().device)
"""


@pytest.mark.parametrize("noticed", ["in a frame", "later"])
def test_after_a_trap_the_loop_goes_on_from_the_checkpoint(noticed):
    told, warning, *facts = output_of(TRAP, noticed)
    assert told == "told cpu"
    assert warning.startswith("the world moved from cuda:0 to the CPU, and lost 3")
    assert "CUDA_ERROR_" in warning
    assert facts == ["cpu 1", "True True", "0.25 True True", "120", "True", "True", "cpu"]


def test_when_memory_runs_out_nothing_is_lost():
    program = """
        import warnings
        import numpy as np
        import treadle
        from treadle.apps import scenes
        from treadle.cuda import driver

        with treadle.World("cuda") as world, warnings.catch_warnings(record=True) as caught:
            cape = scenes.cape(world)
            for _ in range(10):
                world.step(1 / 60)
            before, allocate = cape.positions, driver.cu.cuMemAllocFromPoolAsync
            # Filling the card would starve whatever else runs on it, so each request is made too large.
            driver.cu.cuMemAllocFromPoolAsync = lambda size, *rest: allocate(size + (1 << 40), *rest)
            crowd = scenes.crowd(world, 4)
            print(caught[0].message)
            print(len(caught), np.array_equal(cape.positions, before))
            driver.cu.cuMemAllocFromPoolAsync = allocate
            world.migrate("cuda")
            world.step(1 / 60)
            print(world.device, crowd.bounds[:, 0, 1].max() < 0)
    """
    warning, *facts = output_of(program)
    assert "lost 0 frames" in warning
    assert "OUT_OF_MEMORY" in warning
    assert facts == ["1 True", "cuda:0 True"]


def test_a_launch_that_the_driver_refuses_costs_one_frame(monkeypatch):
    def with_too_many_threads(launch):
        kernel, *shape = launch._driver_call.args
        call(launch._driver_call.func, kernel, *shape[:3], 4096, *shape[4:])

    with World("cuda") as world, World("cuda") as unharmed:
        cape, twin = scenes.cape(world), scenes.cape(unharmed)
        run(unharmed, 12)
        run(world, 10)
        cape.velocities = cape.velocities
        monkeypatch.setattr(PreparedLaunch, "__call__", with_too_many_threads)
        with pytest.warns(DeviceWarning, match="lost 1 frame of motion, because cuLaunchKernel failed"):
            run(world, 1)
        run(world, 2)
        assert world.device == "cpu"
        assert distances(cape.positions, twin.positions).max() < 1e-4
        assert np.isfinite(cape.velocities).all()

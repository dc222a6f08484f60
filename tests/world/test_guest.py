"""A world leaves its host's process as it found it."""

import os

import pytest

from support.programs import output_of
from support.signals import HAS_TIMERS

PRELUDE = """
import os, signal, sys, threading
import treadle
from treadle.apps import scenes
device = sys.argv[1]
"""


def test_importing_starts_nothing():
    program = """
        import sys, psutil, numpy
        threads = psutil.Process().num_threads()
        import treadle, treadle.cuda, treadle.parallel, treadle.tasks
        for name in set(treadle.__all__) - {"FrameGraph", "Profile"}:
            getattr(treadle, name)
        regions = [] if sys.platform == "darwin" else psutil.Process().memory_maps()  # a Mac has no CUDA
        libraries = {region.path for region in regions}
        print(psutil.Process().num_threads() - threads, any("libcuda" in path for path in libraries))
        print(*{"asyncio", "cuda.bindings", "matplotlib", "networkx", "trimesh"} & set(sys.modules))
    """
    assert output_of(program) == ["0 False", ""]


@pytest.mark.parametrize("ending", ["pass", "frame.then(lambda _: None)", "sys.exit(0)"])
def test_exit_during_a_frame_is_clean(device, ending):
    program = f"""
world = treadle.World(device, checkpoint_interval=0)
crowd = scenes.crowd(world, 128)
world.step(0.01)
held = crowd.positions, crowd.device_array("normals")
frame = world.simulate(0.1)
print("leaving")
{ending}
"""
    assert output_of(PRELUDE + program, device) == ["leaving"]


@pytest.mark.skipif(not HAS_TIMERS, reason="needs POSIX timers")
def test_ctrl_c_at_any_moment_leaves_a_world_that_works(device):
    program = """
import numpy as np
treadle.device.cpu.device.HostDevice.can_be_lost = True  # so that it takes checkpoints too
signal.signal(signal.SIGALRM, signal.default_int_handler)
with treadle.World(device, checkpoint_interval=0.05) as world:
    cape = scenes.cape(world)
    world.step(1 / 60)
    for attempt in range(200):
        try:
            signal.setitimer(signal.ITIMER_REAL, 1e-5 * (attempt + 1))
            while True:
                cape.spheres = [(0, -0.55, -0.35, 0.2)]
                world.step(1 / 60)
        except KeyboardInterrupt:
            pass
    cape.reset()
    for _ in range(10):
        world.step(1 / 60)
    with treadle.World(device) as fresh:
        twin = scenes.cape(fresh)
        for _ in range(10):
            fresh.step(1 / 60)
        print(np.array_equal(cape.positions, twin.positions), world.device == fresh.device)
"""
    # Python reports an interrupt that lands in a finalizer, and goes on.
    quiet = "sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 1e-4)\n"
    assert output_of(PRELUDE + quiet + program, device) == ["True True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_told_and_can_make_its_own_world(device):
    program = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
with treadle.World(device, checkpoint_interval=0) as world:
    crowd = scenes.crowd(world, 64)
    world.step(0.01)
    frame = world.simulate(0.1)
    if child := os.fork():
        print("child ended with", os.waitpid(child, 0)[1])
        frame.wait()
        world.step(0.01)
        print(world.device[:3] == device[:3], crowd.bounds[0, 0, 1] < 0)
    else:
        for use in (frame.wait, lambda: world.step(1), lambda: crowd.positions, crowd.reset, world.snapshot):
            try:
                use()
            except treadle.TreadleError as error:
                print("fork" in str(error))
        with treadle.World() as own:
            cape = scenes.cape(own)
            own.step(0.1)
            print(cape.bounds[0, 1] < 0)
"""
    assert output_of(PRELUDE + program, device) == [*["True"] * 6, "child ended with 0", "True True"]


@pytest.mark.gpu
@pytest.mark.parametrize("hosts_context", ["None", "call(cu.cuCtxCreate, None, 0, 0)"])
def test_the_hosts_cuda_context_stays_current(hosts_context):
    program = f"""
from treadle.cuda.driver import call, cu
call(cu.cuInit, 0)
own = {hosts_context}
seen = set()
def look(*_):
    seen.add(int(call(cu.cuCtxGetCurrent)))
with treadle.World(device, checkpoint_interval=0) as world:
    cape = scenes.cape(world)
    world.add_task("look", look, after="cloth.kernel")
    for action in (lambda: world.step(0.01), lambda: cape.normals, cape.device_array, world.frame_graph) * 2:
        look(action())
    look(world.restore(world.snapshot()), world.migrate("cpu"), world.migrate("cuda"))
look()
print(seen == {{int(own or 0)}})
"""
    assert output_of(PRELUDE + program, "cuda") == ["True"]

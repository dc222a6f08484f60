"""Worlds beside another library's captures. A failed capture can break a process, so each test has one."""

import textwrap
from importlib.util import find_spec

import pytest

from support.programs import output_of

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not find_spec("torch"), reason="needs PyTorch")]

PRELUDE = """
import contextlib, gc, logging, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import torch
import treadle
from treadle import cuda
from treadle.apps import scenes

# A release that the driver refuses is only logged. This puts it on stderr, which fails the test.
logging.getLogger("treadle.cuda").addHandler(logging.StreamHandler())
logging.getLogger("treadle.cuda").setLevel(logging.DEBUG)
counter = torch.zeros(1, device="cuda").add_(0)

@contextlib.contextmanager
def capture(**options):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, **options):
        counter.add_(1)
        yield
        counter.add_(1)
    before = counter.item()
    graph.replay()
    assert counter.item() == before + 2

def here(function):
    return function()

def elsewhere(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()

def new_world():
    world = treadle.World("cuda", checkpoint_interval=0)
    scenes.cape(world)
    world.add_body(treadle.Box((9, 0.5, 9)), (0, -3, 0))
    world.step(1 / 60)
    return world

def play(world, bodies):
    '''Replans the bodies, then waits, reads, exports and queries in each of the ways that a game does.'''
    cape = world.cloths[0]
    batch = world.add_bodies(treadle.Sphere(0.1), np.arange(bodies)[:, None] * (1, 0, 0) + (0, bodies, 0))
    for _ in range(2):
        world.step(1 / 60)
        cape.positions, cape.normals, batch.positions, cape.device_array(), batch.device_array()
    frame = world.simulate(1 / 60)
    while not frame.done:
        pass
    frame.wait()
    ended = threading.Event()
    frame = world.simulate(1 / 60)
    frame.then(lambda _: ended.set())
    assert ended.wait(30)
    frame.wait()
    world.cast_rays(np.eye(3), (0, -1, 0))
    world.frame_graph()
    return np.concatenate([cape.positions, batch.positions])
"""


def run(program):
    return output_of(PRELUDE + textwrap.dedent(program))


def test_a_world_plays_the_same_during_a_capture_on_any_thread():
    program = """
        with new_world() as world, new_world() as twin:
            for thread, bodies in ((elsewhere, 100), (here, 600)):
                with capture():
                    positions = thread(lambda: play(world, bodies))
                    thread(world.snapshot)
                print(world.device, np.array_equal(positions, play(twin, bodies)))
            with capture():
                late = elsewhere(new_world)
            print(late.device)
    """
    assert run(program) == ["cuda:0 True", "cuda:0 True", "cuda:0"]


def test_captures_and_context_wide_waits_race_with_replanning():
    program = """
        def game():
            with new_world() as world:
                for bodies in (10, 40, 160, 640, 2560):
                    play(world, bodies)
                return world.device

        with ThreadPoolExecutor(1) as pool:
            for disturb in (torch.cuda.synchronize, capture()(lambda: None)):
                playing, rounds = pool.submit(game), 0
                while not playing.done():
                    disturb()
                    rounds += 1
                print(playing.result(), rounds > 1)
    """
    assert run(program) == ["cuda:0 True"] * 2


def test_anything_may_be_dropped_during_a_capture():
    program = """
        stream = cuda.Stream(context := cuda.Context())

        def graph():
            with cuda.Graph.capture(stream) as graph:
                cuda.Buffer(context, 64).fill(0, stream)
            return graph

        makers = {
            "buffer": lambda: cuda.Buffer(context, 1 << 20),
            "pinned": lambda: cuda.Buffer(context, 1 << 20, "pinned"),
            "texture": lambda: cuda.Texture(cuda.Array(context, (8, 8), np.float32)),
            "stream": lambda: (cuda.Stream(context), cuda.Event(context)),
            "graph": graph,
            "module": lambda: cuda.Module.from_source(cuda.Context(), 'extern "C" __global__ void f() {}'),
            "world": new_world,
        }
        gc.freeze()  # keeps the collections below quick
        for thread in (here, elsewhere):
            held = [make() for make in makers.values()]
            with capture():
                for _ in makers:
                    thread(lambda: (held.pop(0), None)[1])
                    thread(gc.collect)
            world = new_world()
            with capture():
                thread(world.close)
                thread(gc.collect)
            print(len(held))
    """
    assert run(program) == ["0", "0"]


def test_a_capture_may_take_an_export_or_use_a_stream_of_ours():
    program = """
        with new_world() as world:
            cape = world.cloths[0]
            copy, graph = torch.zeros(cape.positions.shape, device="cuda"), torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                copy.copy_(torch.from_dlpack(cape.device_array("normals")))
            graph.replay()
            print(np.array_equal(copy.cpu(), cape.normals))

        stream = cuda.Stream(context := cuda.Context())
        buffer = cuda.Buffer(context, 64)
        with capture(stream=torch.cuda.ExternalStream(stream.handle)):
            buffer.close()
        print(bool(context._primary._releases))
        cuda.Event(context).close()
        print(bool(context._primary._releases))
    """
    assert run(program) == ["True", "True", "False"]


def test_a_capture_of_a_blocking_stream_survives_exports_and_the_threads_mode_is_kept():
    program = """
        from treadle.cuda.driver import call, cu

        modes = cu.CUstreamCaptureMode
        with new_world() as world, world.cuda_context:
            blocking = call(cu.cuStreamCreate, 0)
            call(cu.cuThreadExchangeStreamCaptureMode, modes.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
            call(cu.cuStreamBeginCapture, blocking, modes.CU_STREAM_CAPTURE_MODE_GLOBAL)
            play(world, 10)
            call(cu.cuStreamEndCapture, blocking)
            mode = call(cu.cuThreadExchangeStreamCaptureMode, modes.CU_STREAM_CAPTURE_MODE_GLOBAL)
            print(world.device, mode.name)
    """
    assert run(program) == ["cuda:0 CU_STREAM_CAPTURE_MODE_THREAD_LOCAL"]

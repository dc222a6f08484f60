"""The CPU device's threads, with Python functions for kernels."""

import time
from contextlib import closing
from ctypes import CFUNCTYPE, c_int, c_void_p, cast
from threading import Barrier, BrokenBarrierError, Event, get_ident

import numpy as np
import pytest

from support.cloth import run
from treadle import Box, World
from treadle.apps import scenes
from treadle.device.cpu.device import HostQueue
from treadle.device.cpu.pool import Pool
from treadle.device.cpu.program import RECORDED

KERNEL = CFUNCTYPE(None, c_void_p, c_int, c_int)
PATIENCE = 20


class Bench:
    def __init__(self, threads, will_wait):
        self.pool, self.kernels, self.log = Pool(threads, max(1, threads)), [], []
        self.pool.caller.will_wait = will_wait
        self.queues = [HostQueue(self.pool, name) for name in "abc"]
        for queue in self.queues:
            queue.order.last_seconds = 1

    def launch(self, queue, job, jobs=1, is_cooperative=False):
        self.kernels.append(KERNEL(lambda *_: job()))
        launch = RECORDED.pack(cast(self.kernels[-1], c_void_p).value, jobs, is_cooperative, 0, 0)
        self.pool.submit(self.queues[queue].order, launch, 1, b"")

    def meeting(self, parties):
        barrier = Barrier(parties, timeout=PATIENCE)

        def meet():
            try:
                barrier.wait()
                self.log.append("met")
            except BrokenBarrierError:
                self.log.append("alone")

        return meet

    def close(self):
        self.queues[0].finish()
        self.pool.close()


either_way = pytest.mark.parametrize("will_wait", [False, True])


@either_way
def test_queues_run_side_by_side(will_wait):
    with closing(Bench(2, will_wait)) as bench:
        meet = bench.meeting(2)
        bench.launch(0, meet), bench.launch(1, meet)
    assert bench.log == ["met"] * 2


@either_way
def test_a_queue_waits_for_a_mark_and_for_nothing_after_it(will_wait):
    with closing(Bench(4, will_wait)) as bench:
        meet = bench.meeting(2)
        bench.launch(0, lambda: time.sleep(0.01) or bench.log.append("loaded"))
        bench.queues[1].wait(bench.queues[0].mark())
        bench.launch(0, meet)
        bench.launch(1, lambda: bench.log.append("waited") or meet())
    assert bench.log == ["loaded", "waited", "met", "met"]


@either_way
@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_queue_waits_for_every_mark_that_it_was_given(order, will_wait):
    with closing(Bench(4, will_wait)) as bench:
        bench.launch(0, lambda: time.sleep(0.05) or bench.log.append("slow"))
        bench.launch(1, lambda: None)
        for queue in order:
            bench.queues[2].wait(bench.queues[queue].mark())
        bench.launch(2, lambda: bench.log.append("waited"))
    assert bench.log == ["slow", "waited"]


@either_way
@pytest.mark.parametrize("threads", [0, 1, 2])
def test_no_more_threads_run_than_were_asked_for(threads, will_wait):
    running = []

    def job():
        running.append(None)
        time.sleep(0.002)
        bench.log.append(len(running))
        running.pop()

    with closing(Bench(threads, will_wait)) as bench:
        for queue in (0, 1, 2, 0, 1, 2):
            bench.launch(queue, job, jobs=2)
    assert len(bench.log) == 12 and max(bench.log) <= max(1, threads)


@either_way
def test_teams_that_each_need_every_thread_take_turns(will_wait):
    with closing(Bench(3, will_wait)) as bench:
        for queue in (0, 1, 2) * 10:
            bench.launch(queue, bench.meeting(3), jobs=3, is_cooperative=True)
    assert bench.log == ["met"] * 90


def test_work_that_was_kept_for_the_caller_goes_on_if_it_only_polls():
    with closing(Bench(1, will_wait=True)) as bench:
        bench.launch(0, lambda: bench.log.append(get_ident()))
        bench.queues[0].finish()
        bench.launch(0, (ran := Event()).set)
        bench.queues[0].fence().query()
        assert ran.wait(PATIENCE)
    assert bench.log == [get_ident()]


def test_cloth_and_bodies_that_push_each_other_end_the_same_on_any_threads():
    def play(workers):
        with World("cpu", workers=workers) as world:
            capes = scenes.crowd(world, 3)
            capes.pushes_bodies = True
            boxes = world.add_bodies(Box(0.05), np.linspace((-0.4, 0.06, 0), (0.4, 0.06, 0), 6), density=20)
            run(world, 20)
            return capes.positions.tobytes(), boxes.positions.tobytes()

    assert play(0) == play(1) == play(2) == play(5)

"""Ctrl-C, exit and fork, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from support.tasks import LATCH_TIMEOUT

PRELUDE = """
import asyncio, os, signal, sys, threading, warnings
from concurrent.futures import ThreadPoolExecutor
from support.tasks import EngineSolver, Latch, pass_through, waiter_threads
from treadle.tasks import GraphError, Pipeline, Scheduler

warnings.filterwarnings("ignore", ".*multi-threaded")
signal.signal(signal.SIGINT, signal.default_int_handler)
pipeline, cloth = Pipeline({scheduler}), EngineSolver("cloth", [], Latch())
pipeline.add_solver(cloth)
pipeline.add_task("draw", id, after="cloth.end_frame")
"""
SCHEDULERS = ["Scheduler(2)", "Scheduler(executor=ThreadPoolExecutor(2))"]

posix = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and POSIX signals")


def run(script, scheduler=SCHEDULERS[0]):
    result = subprocess.run(
        [sys.executable, "-u", "-c", PRELUDE.format(scheduler=scheduler) + dedent(script)],
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        text=True,
        timeout=2 * LATCH_TIMEOUT,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines(), result.stderr


@pytest.mark.parametrize("wait", ["frame.wait()", "frame.then(id); time.sleep(0.1); frame.wait()"])
def test_ctrl_c_interrupts_a_wait_for_a_task_on_another_thread(wait):
    script = f"""
        import time
        from support.signals import press_ctrl_c

        busy, freed = threading.Event(), threading.Event()
        pipeline.add_task("slow", lambda _: (busy.set(), pass_through(freed)))
        cloth.fence.open()

        def press():
            pass_through(busy)
            time.sleep(0.3)
            press_ctrl_c()

        frame = pipeline.simulate(0.01)
        try:
            threading.Thread(target=press).start()
            pass_through(busy)
            {wait}
        except KeyboardInterrupt:
            print("interrupted", frame.done)
        freed.set()
        pipeline.close()
    """
    assert run(script) == (["interrupted False"], "")


@posix
@pytest.mark.parametrize(
    "wait",
    [
        "frame.wait()",
        "frame.then(id); pass_through(cloth.fence.awaited); frame.wait()",
        "asyncio.run(main())",
    ],
)
def test_ctrl_c_interrupts_a_wait_and_loses_nothing(wait):
    script = f"""
        async def main():
            await frame

        def press():
            pass_through(cloth.fence.awaited)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            # CPython misses a signal that lands just before a thread blocks, until another wakes it.
            while not cloth.fence.opened.wait(0.05):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, lambda *_: None)
        frame = pipeline.simulate(0.01)
        try:
            threading.Thread(target=press).start()
            {wait}
        except KeyboardInterrupt:
            print("interrupted", pipeline.in_flight)
        cloth.fence.open()
        pipeline.simulate(0.01)
        pipeline.close()
        print(len(cloth.log))
    """
    assert run(script) == (["interrupted True", "6"], "")


@pytest.mark.parametrize("scheduler", SCHEDULERS)
@pytest.mark.parametrize(
    "rest",
    ["", "frame.then(print); pass_through(cloth.fence.awaited)", "cloth.fence.open(); frame.then(chain)"],
    ids=["in-flight", "callback-pending", "endless-chain"],
)
def test_exit_during_a_frame_is_quiet(scheduler, rest):
    script = f"""
        def chain(frame):
            pipeline.simulate(0.01).then(chain)

        frame = pipeline.simulate(0.01)
        {rest}
    """
    assert run(script, scheduler) == ([], "")


def test_the_waiter_has_left_before_older_exit_handlers_free_the_device():
    script = """
        import atexit
        import treadle.tasks.waiter
        treadle.tasks.waiter.SECONDS_TO_LEAVE_AT_EXIT = 30
        atexit.register(lambda: print(cloth.log[-1], waiter_threads()))
        pipeline.simulate(0.01).then(id)
        atexit.register(cloth.fence.open)
    """
    assert run(script) == (["cloth.end_frame set()"], "")


def test_a_failure_that_nothing_raised_is_logged_by_exit():
    script = """
        called = threading.Event()
        cloth.fence.error = OSError("device lost")
        pipeline.simulate(0.01).then(lambda _: called.set())
        pass_through(called)
    """
    _, errors = run(script)
    assert "frame 0 failed, and nothing waited for it" in errors
    assert "OSError: device lost" in errors


@posix
@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_child_can_use_a_pipeline_that_was_between_frames(scheduler):
    script = """
        def step():
            called = threading.Event()
            pipeline.simulate(0.01).then(lambda frame: (print(frame.index), called.set()))
            pass_through(called)

        cloth.fence.open()
        step()
        if os.fork() == 0:
            signal.alarm(30)
            step()
            pipeline.close()
            os._exit(0)
        print("status", os.wait()[1])
        step()
    """
    assert run(script, scheduler) == (["0", "1", "status 0", "1"], "")


@posix
def test_a_child_is_told_that_a_frame_in_flight_is_its_parents():
    script = """
        async def main():
            await frame

        frame = pipeline.simulate(0.01)
        frame.then(lambda _: print("called"))
        pass_through(cloth.fence.awaited)
        if os.fork() == 0:
            signal.alarm(30)
            calls = "frame.wait() frame.done frame.then(id) asyncio.run(main()) pipeline.simulate(1)"
            for call in calls.split():
                try:
                    eval(call)
                except GraphError as error:
                    print("in flight when the process forked" in str(error))
            pipeline.close()
            sys.exit()
        print("status", os.wait()[1])
        cloth.fence.open()
        frame.wait()
    """
    assert run(script) == (["True"] * 5 + ["status 0", "called"], "")

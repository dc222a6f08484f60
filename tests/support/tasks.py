"""Fences and solvers that let a test decide when the device finishes and what fails."""

import contextlib
import itertools
import sys
import threading

from treadle.tasks import Solver

WORKER_COUNTS = [0, 1, 4]
LATCH_TIMEOUT = 30


def pass_through(event):
    assert event.wait(LATCH_TIMEOUT), "the latch was never opened"


class Latch:
    """A fence that passes once it is opened."""

    def __init__(self, is_open=False, error=None):
        self.opened = threading.Event()
        self.awaited = threading.Event()
        self.error = error
        if is_open:
            self.open()

    def open(self):
        self.opened.set()

    def query(self):
        if self.error:
            raise self.error
        return self.opened.is_set()

    def synchronize(self):
        self.awaited.set()
        if self.error:
            raise self.error
        pass_through(self.opened)


class LoggingSolver(Solver):
    """Appends its tasks' names to `log`. `errors` maps a step to what it raises, once."""

    def __init__(self, name, log, fence=None):
        super().__init__(name)
        self.log = log
        self.fence = fence
        self.busy = True
        self.errors = {}
        self.threads = set()

    def has_work(self):
        if "has_work" in self.errors:
            raise self.errors.pop("has_work")
        return self.busy

    def begin_frame(self, dt):
        self.step("begin_frame", dt)

    def launch(self, dt):
        self.step("kernel", dt)
        return self.fence

    def end_frame(self, dt):
        self.step("end_frame", dt)

    def step(self, step, dt):
        self.dt = dt
        self.threads.add(threading.get_ident())
        self.log.append(f"{self.name}.{step}")
        if step in self.errors:
            raise self.errors.pop(step)


class EngineSolver(LoggingSolver):
    """Like the engine's own, it lets the waiter run its steps."""

    _any_thread = True


class InlineExecutor:
    def submit(self, job):
        job()


class LateExecutor:
    """Runs its jobs when it is told to, if ever."""

    def __init__(self):
        self.jobs = []

    def submit(self, job):
        self.jobs.append(job)

    def catch_up(self):
        while self.jobs:
            self.jobs.pop(0)()


def waiter_threads():
    return {thread for thread in threading.enumerate() if thread.name.startswith("treadle-waiter")}


@contextlib.contextmanager
def ctrl_c_at(moment):
    """Interrupts where CPython looks for signals: on entering a function, and after a call into C."""
    moments = itertools.count()

    def interrupt(frame, event, argument):
        in_package = frame.f_globals["__name__"].startswith("treadle.tasks")
        if event in ("call", "c_return") and in_package and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        yield
    finally:
        sys.setprofile(None)


def steps(name):
    return [f"{name}.begin_frame", f"{name}.kernel", f"{name}.end_frame"]


def assert_idle(tasks):
    assert [task for task in tasks if task.references or task.continuation] == []

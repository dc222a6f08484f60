"""Fences and solvers that let a test decide when the device finishes and what fails."""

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


def steps(name):
    return [f"{name}.begin_frame", f"{name}.kernel", f"{name}.end_frame"]


def assert_idle(tasks):
    assert [task for task in tasks if task.references or task.continuation] == []

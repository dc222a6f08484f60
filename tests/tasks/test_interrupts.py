"""Real signals at random moments. They are fired in a process of their own, where a hang cannot spread."""

from pathlib import Path

import pytest

import treadle.tasks
from support.programs import output_of
from support.signals import loops_that_escape

PRELUDE = """
import asyncio, gc, random, sys, threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

sys.path.insert(0, sys.argv[1])
from support.signals import Interrupter
from support.tasks import InlineExecutor, LateExecutor, steps
from treadle.tasks import Pipeline, Scheduler, Solver, executor

rng = random.Random(0)
interrupter, checker = Interrupter(rng), ThreadPoolExecutor(1)

def interrupt(name, action):
    hit, error = interrupter.fire_during(name, action)
    if hit and type(error) is not KeyboardInterrupt:
        print(name, repr(error), interrupter.place())
    return hit, error
"""

WALK = """
executor.PATIENCE, executor.REST_AFTER_A_STALL, executor.PATIENCE_AFTER_A_STALL = 1e-3, 0, 1e-4
late, threads = LateExecutor(), ThreadPoolExecutor(2)
POST = "dispatcher.post_launch"

class Fence:
    query = synchronize = lambda self: True

class Logged(Solver):
    _any_thread = True
    begin_frame = lambda self, dt: log.append(f"{self.name}.begin_frame")
    launch = lambda self, dt: log.append(f"{self.name}.kernel") or Fence()
    end_frame = lambda self, dt: log.append(f"{self.name}.end_frame")

def add_task(name, *edges, **options):
    tasks[name] = pipeline.add_task(name, lambda _: log.append(name), *edges, **options)

def poll():
    frame = pipeline.simulate(0.01)
    while not frame.done:
        late.catch_up()

def then():
    pipeline.simulate(0.01).then(id)
    pipeline.finish()

def between_frames():
    with pipeline._between_frames("snapshot"):
        pass

class Loop(asyncio.AbstractEventLoop):
    '''Interrupts inside asyncio's own loop are not ours to survive.'''
    def create_future(self):
        return Future()
    def call_soon_threadsafe(self, fn, *arguments):
        fn(*arguments)

class Future:
    def __init__(self):
        self.results = SimpleQueue()
        self.set_result, self.cancelled = self.results.put, bool
    def __await__(self):
        return self.results.get()
        yield

def await_it():
    coroutine = pipeline.simulate(0.01).__await__()
    try:
        coroutine.send(None)
    except StopIteration:
        pass

def check():
    pipeline.finish()
    log.clear()
    ended = SimpleQueue()
    pipeline.simulate(0.01).then(ended.put)
    pipeline.finish()
    ended.get()
    expected = [*steps("cloth"), *(steps("hair") if hair.dispatcher else ()), "animate", "upload", "draw"]
    assert sorted(set(log) - {"extra"}) == sorted(expected) and len(set(log)) == len(log), log
    assert log.index("animate") < log.index("cloth.begin_frame") < log.index("upload") < log.index("draw")
    if "extra" in log:
        assert log.index("upload") < log.index("extra") < log.index("draw")
    else:
        tasks.pop("extra", None)

asyncio._set_running_loop(Loop())
gc.disable()  # Python prints and drops an interrupt that lands in the finalizer of an old pipeline.
hits = 0
while hits < 1000:
    log, tasks, hair = [], {}, Logged("hair")
    pipeline = Pipeline(eval(sys.argv[2]))
    pipeline.add_solver(Logged("cloth"))
    add_task("animate", (), "cloth.begin_frame")
    add_task("upload", POST, on_host_thread=True)
    add_task("draw", "upload")
    for _ in range(rng.randint(0, 30)):
        actions = {"wait": lambda: pipeline.simulate(0.01).wait(), "poll": poll, "then": then}
        actions |= {"await": await_it, "between": between_frames}
        if hair.dispatcher:
            actions["remove solver"] = partial(pipeline.remove, hair)
        else:
            pooled = rng.random() < 0.5
            actions["add solver"] = partial(pipeline.add_solver, hair, "animate", "draw", pooled=pooled)
        if "extra" in tasks:
            actions["remove task"] = partial(pipeline.remove, tasks["extra"])
        elif "extra" not in log:
            actions["add task"] = partial(add_task, "extra", "upload", "draw")
        hit, error = interrupt(*rng.choice(list(actions.items())))
        hits += hit
        # On another thread, which a reentrant lock that was left held would stop, and sometimes on this one.
        checker.submit(check).result() if rng.random() < 0.7 else check()
        late.catch_up()
    pipeline.simulate(0.01)
    hits += interrupt("close", pipeline.close)[0]
    checker.submit(pipeline.close).result()
    assert not pipeline.in_flight and hair.dispatcher is None
    pipeline = actions = error = tasks = hair = None
    gc.collect(0)
print("sound")
"""

SCHEDULERS = {
    "inline": "Scheduler()",
    "workers": "Scheduler(2)",
    "executor": "Scheduler(executor=threads)",
    "inline-executor": "Scheduler(executor=InlineExecutor())",
    "late-executor": "Scheduler(executor=late)",
}
TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize("kind", SCHEDULERS)
def test_real_interrupts_leave_a_pipeline_that_works(kind):
    assert output_of(PRELUDE + WALK, TESTS, SCHEDULERS[kind]) == ["sound"]


def test_an_interrupted_with_never_leaves_the_lock_held():
    program = """
from treadle.tasks.interrupts import SafeLock

def spin():
    for _ in range(300):
        with lock, lock:
            pass

lock = SafeLock()
for _ in range(1000):
    interrupt("spin", spin)
    assert not lock._is_owned()
print("free")
"""
    assert output_of(PRELUDE + program, TESTS) == ["free"]


def test_no_loop_lets_an_interrupt_skip_its_block():
    paths = list(Path(treadle.tasks.__file__).parent.glob("*.py"))
    assert paths and [line for path in paths for line in loops_that_escape(path)] == []


def test_a_wait_for_an_item_ends_however_little_time_it_has():
    program = """
        import faulthandler, queue
        from treadle.tasks.interrupts import wait_for_item
        faulthandler.dump_traceback_later(100, exit=True)
        items = queue.SimpleQueue()
        for _ in range(300):
            items.put(None)
            wait_for_item(items, 1e-9)
            wait_for_item(items, 1e-9)
        print(items.empty())
    """
    assert output_of(program) == ["True"]

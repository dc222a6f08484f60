"""The critical path names the work that decided a frame's length. No test here reads a real clock."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from types import SimpleNamespace

import networkx
import pytest

from support.tasks import LATCH_TIMEOUT, EngineSolver, Latch, LoggingSolver, pass_through
from treadle.profiling.profile import Profile
from treadle.tasks import Pipeline, Scheduler
from treadle.tasks.critical_path import PassedFence, critical_path

PRE, POST, DONE = "dispatcher.pre_launch", "dispatcher.post_launch", "frame.done"
HOST, WAITER, WORKER, OTHER_WORKER = range(4)


class Clock:
    """Moves by a nanosecond at each reading, and by more only when a test says so."""

    def __init__(self):
        self.readings, self.skipped = count(), 0.0

    def __call__(self):
        return self.skipped + 1e-9 * next(self.readings)

    def spend(self, milliseconds):
        self.skipped += milliseconds / 1e3


class Device(Latch):
    """Works for `milliseconds` from its launch."""

    def __init__(self, clock, milliseconds, tells_span):
        super().__init__(is_open=True)
        self.clock, self.seconds, self.tells_span = clock, milliseconds / 1e3, tells_span

    def launch(self, dt):
        self.start = self.clock()
        return self

    def synchronize(self):
        self.clock.spend(1e3 * max(0, self.start + self.seconds - self.clock()))

    def span(self):
        return ("device", self.start, self.start + self.seconds) if self.tells_span else None


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr("treadle.tasks.run.perf_counter", clock := Clock())
    return clock


@pytest.fixture
def scheduler(scheduler, runner):
    if runner == "stalled-executor":
        scheduler._pool.patience = 0  # On a clock that stands still, any more would never run out.
    return scheduler


def add_device(pipeline, clock, name, milliseconds, tells_span=True):
    solver = EngineSolver(name, [])
    solver.launch = Device(clock, milliseconds, tells_span).launch
    pipeline.add_solver(solver)


def event_after(pipeline, name):
    """Set once that task's end is on record, so that a jump of the clock cannot fall inside the task."""
    event = threading.Event()

    def ended(task):
        if task == name:
            event.set()

    pipeline._watch(SimpleNamespace(task_started=id, task_ended=ended, frame_ended=id))
    return event


def wait(frame):
    frame.wait()


def poll(frame):
    while not frame.done:
        pass


def await_it(frame):
    async def end():
        await frame

    asyncio.run(end())


@pytest.mark.parametrize("end", [wait, poll, await_it])
@pytest.mark.parametrize("after", [(), "cloth.begin_frame", "cloth.kernel", POST])
@pytest.mark.parametrize("on_host_thread", [False, True])
def test_a_slow_task_is_on_the_path_wherever_it_runs(pipeline, clock, on_host_thread, after, end):
    """On a worker, it waits until the host is idle, so that no other task is running as the clock jumps."""
    host_is_idle = event_after(pipeline, "upload")

    def slow(frame):
        if threading.get_ident() in frame._workers:
            pass_through(host_is_idle)
        clock.spend(82)

    add_device(pipeline, clock, "cloth", 0)
    pipeline.add_task("slow", slow, after=after, on_host_thread=on_host_thread)
    pipeline.add_task("upload", id, after="cloth.end_frame", on_host_thread=True)
    profile = Profile(pipeline)
    end(pipeline.simulate(0.01))
    graph = pipeline.frame_graph()
    path = graph.graph["critical_path"]
    assert "slow" in path and path[-1] == DONE
    assert {name for name, critical in graph.nodes(data="critical") if critical} == set(path)
    marked = {(a, b) for a, b, critical in graph.edges(data="critical") if critical}
    assert marked == set(pairwise(path)) & set(graph.edges)
    assert profile.graph(0).critical_path == path


@pytest.mark.parametrize("lent", [False, True])
def test_a_task_that_fills_the_only_worker_comes_before_those_that_queue(clock, lent, monkeypatch):
    monkeypatch.setattr("treadle.tasks.executor.PATIENCE", LATCH_TIMEOUT)

    def slow(frame):
        pass_through(host_is_idle)
        clock.spend(82)

    with (
        ThreadPoolExecutor(1) as executor,
        Pipeline(Scheduler(executor=executor) if lent else Scheduler(1)) as pipeline,
    ):
        pipeline.add_task("slow", slow)
        pipeline.add_task("queued", lambda _: clock.spend(2), after=PRE)
        host_is_idle = event_after(pipeline, POST)
        frame = pipeline.simulate(0.01)
        frame.wait()
    assert frame.graph().graph["critical_path"] == ["slow", "queued", DONE]


def test_a_pooled_solver_waits_for_the_worker(clock):
    started = threading.Event()

    def slow(frame):
        started.set()
        pass_through(gate_has_run)
        clock.spend(82)

    def hold_the_gate(frame):
        pass_through(started)

    with Pipeline(Scheduler(1)) as pipeline:
        pipeline.add_solver(LoggingSolver("cloth", []), pooled=True)
        pipeline.add_task("slow", slow, after="cloth.begin_frame")
        pipeline.add_task("hold", hold_the_gate, before=PRE, on_host_thread=True)
        gate_has_run = event_after(pipeline, PRE)
        pipeline.simulate(0.01).wait()
        path = pipeline.frame_graph().graph["critical_path"]
    assert path == ["cloth.begin_frame", "slow", "cloth.kernel", POST, "cloth.end_frame", DONE]


@pytest.mark.parametrize("tells_span", [True, False])
@pytest.mark.parametrize(("device_ms", "is_hidden"), [(2, False), (200, True)])
def test_a_task_that_the_device_hides_is_left_off(pipeline, clock, device_ms, is_hidden, tells_span):
    add_device(pipeline, clock, "cloth", device_ms, tells_span)
    pipeline.add_task("slow", lambda _: clock.spend(82), after="cloth.kernel", on_host_thread=True)
    pipeline.simulate(0.01).wait()
    graph = pipeline.frame_graph()
    middle = [] if is_hidden else ["slow"]
    path = ["cloth.begin_frame", PRE, "cloth.kernel", *middle, POST, "cloth.end_frame", DONE]
    assert graph.graph["critical_path"] == path
    assert 1e3 * graph.graph["duration"] == pytest.approx(max(82, device_ms), abs=0.1)


@pytest.mark.parametrize("tells_span", [True, False])
def test_a_fence_that_passes_at_once_after_a_long_wait_is_left_off(pipeline, clock, tells_span):
    add_device(pipeline, clock, "cloth", 80, tells_span)
    add_device(pipeline, clock, "rigid", 1, tells_span)
    pipeline.simulate(0.01).wait()
    assert pipeline.frame_graph().graph["critical_path"][2:5] == [PRE, "cloth.kernel", POST]


def path_of(tasks, edges="", fences=()):
    """`tasks` maps a name to its thread, start and end, in the order of ending. Times are in ms."""
    graph = networkx.DiGraph()
    for name, (thread, start, end) in tasks.items():
        graph.add_node(name, thread=thread, start=start / 1e3, duration=(end - start) / 1e3)
    graph.add_edges_from(edge.split(">") for edge in edges.split())
    return " ".join(critical_path(graph, fences, [WORKER, OTHER_WORKER]))


def fence(task, continuation, wait_start, passed, span=None):
    since = None if wait_start is None else wait_start / 1e3
    return PassedFence(task, continuation, HOST, since, passed / 1e3, span and (span[0] / 1e3, span[1] / 1e3))


def test_a_run_without_tasks_has_no_path():
    assert path_of({}) == ""


def test_a_queued_task_follows_the_worker_that_came_free_and_not_the_longest_task():
    tasks = {"b": (OTHER_WORKER, 0, 50), "a": (WORKER, 0, 60), "c": (OTHER_WORKER, 50, 80)}
    assert path_of(tasks | {"last": (HOST, 80, 80)}, "a>last b>last c>last") == "b c last"


def test_a_task_that_left_its_thread_in_time_is_left_off():
    tasks = {"early": (HOST, 0, 70), "slow": (WORKER, 0, 82), "last": (HOST, 82, 82)}
    assert path_of(tasks, "early>last slow>last") == "slow last"


def test_the_waiter_takes_its_turn_after_the_host_however_late_it_wakes():
    tasks = {"first": (HOST, 0, 1), "draw": (HOST, 1, 4), "last": (WAITER, 9, 9)}
    assert path_of(tasks, "first>last") == "first draw last"


def test_a_delay_with_no_record_goes_to_the_work_that_ended_with_it():
    """As when a task holds the GIL, or an executor gives each job a new thread, one at a time."""
    tasks = {"first": (HOST, 0, 1), "slow": (WORKER, 1, 82), "next": (OTHER_WORKER, 83, 84)}
    assert path_of(tasks, "first>slow first>next") == "first slow next"


def test_the_games_own_pause_is_not_put_down_to_a_task_that_ended_during_it():
    tasks = {"first": (HOST, 0, 1), "beside": (WORKER, 1, 30), "last": (HOST, 50, 50)}
    assert path_of(tasks, "first>beside first>last") == "first last"


def test_a_pooled_continuation_waits_for_the_host_to_pass_its_fence():
    tasks = {"launch": (WORKER, 0, 1), "draw": (HOST, 0, 10), "last": (WORKER, 15, 16)}
    assert path_of(tasks, "launch>last", [fence("launch", "last", 10, 10, (1, 2))]) == "draw last"


def test_a_host_task_waits_while_the_host_is_blocked_on_a_device():
    tasks = {"launch": (HOST, 0, 1), "cull": (WORKER, 0, 5), "draw": (HOST, 30, 40), "last": (HOST, 40, 40)}
    fences = [fence("launch", "last", 1, 30, (1, 20))]
    assert path_of(tasks, "launch>last cull>draw draw>last", fences) == "launch draw last"


@pytest.mark.parametrize(("second_starts", "path"), [(79.99, "gate a b last"), (2, "gate b last")])
def test_device_work_follows_the_work_that_it_queued_behind(second_starts, path):
    tasks = {"gate": (HOST, 0, 0), "a": (WORKER, 0, 1), "b": (HOST, 0, 2), "last": (HOST, 82, 82)}
    fences = [fence("a", "last", 2, 80, (1, 80)), fence("b", "last", 80, 82, (second_starts, 82))]
    assert path_of(tasks, "gate>a gate>b a>last b>last", fences) == path


@pytest.mark.parametrize(("passed", "path"), [(30.01, "launch slow last"), (60, "launch last")])
def test_a_polled_fence_with_no_span_counts_only_if_the_host_was_idle_before_it(passed, path):
    tasks = {"launch": (HOST, 0, 1), "slow": (HOST, 1, 30), "last": (HOST, passed, passed)}
    assert path_of(tasks, "launch>slow launch>last", [fence("launch", "last", None, passed)]) == path


@pytest.mark.parametrize(("other_ends", "path"), [(5, "parent child"), (80, "other child")])
def test_a_child_follows_its_running_parent_unless_it_waited_for_a_worker(other_ends, path):
    tasks = {"other": (WORKER, 0, other_ends), "parent": (OTHER_WORKER, 0, 85), "child": (WORKER, 80, 90)}
    assert path_of(tasks, "parent>child") == path

"""What a frame tells the profiler and the world: its graph, its watchers and its recovery hook."""

import threading
from itertools import pairwise
from time import perf_counter

import pytest

from support.tasks import Latch, LoggingSolver, steps
from treadle.tasks import Pipeline, Scheduler, TaskError

PRE, POST, DONE = "dispatcher.pre_launch", "dispatcher.post_launch", "frame.done"


class TimedLatch(Latch):
    def __init__(self):
        super().__init__(is_open=True)
        self.known = None
        self.asked = 0

    def span(self):
        self.asked += 1
        return self.known


class LoggingWatcher:
    def __init__(self, log):
        self.log = log
        self.threads = {}

    def task_started(self, name):
        self.threads[name] = threading.get_ident()
        self.log.append(("started", name))

    def task_ended(self, name):
        self.log.append(("ended", name))

    def frame_ended(self, frame):
        self.log.append(("frame", frame.index, frame.done))


@pytest.mark.parametrize("slower", ["cloth", "rigid"])
def test_the_critical_path_goes_through_the_device_that_finished_last(pipeline, slower):
    fences = {"cloth": TimedLatch(), "rigid": TimedLatch()}
    for name, fence in fences.items():
        pipeline.add_solver(LoggingSolver(name, [], fence))
    frame = pipeline.simulate(0.01)
    frame.wait()
    ends = {task.name: end for task, *_, end in frame._records}
    for name, fence in fences.items():
        start = ends[f"{name}.kernel"]
        fence.known = f"cpu {name}", start, start + (2 if name == slower else 1)
    graph = frame.graph()
    # One thread takes the steps in turn, so rigid's launch also waited for cloth's.
    kernels = ["cloth.kernel", "rigid.kernel"] if slower == "rigid" else ["cloth.kernel"]
    begins, finishes = (["cloth." + step, "rigid." + step] for step in ("begin_frame", "end_frame"))
    path = [*begins, PRE, *kernels, POST, *finishes, DONE]
    assert graph.graph["critical_path"] == path
    assert {name for name, critical in graph.nodes(data="critical") if critical} == set(path)
    for_the_thread = {tuple(begins), tuple(kernels), tuple(finishes)}
    marked = {(a, b) for a, b, critical in graph.edges(data="critical") if critical}
    assert marked == set(pairwise(path)) - for_the_thread
    kernel, gate = graph.nodes[f"{slower}.kernel"], graph.nodes[POST]
    assert (kernel["stream"], kernel["device_time"]) == (f"cpu {slower}", pytest.approx(2))
    assert kernel["start"] <= kernel["device_start"] <= gate["start"]
    assert (gate["stream"], gate["device_start"], gate["device_time"]) == (None, None, None)
    assert [graph.graph[key] for key in ("index", "dt", "duration")] == [0, 0.01, graph.nodes[DONE]["start"]]


def test_a_task_that_ends_after_the_device_is_the_critical_one(pipeline):
    fence = TimedLatch()
    pipeline.add_solver(LoggingSolver("cloth", [], fence))
    pipeline.add_task("slow", id, after="cloth.kernel", before=POST)
    fence.known = "cpu cloth", perf_counter(), perf_counter()
    pipeline.simulate(0.01).wait()
    assert pipeline.frame_graph().graph["critical_path"][2:5] == ["cloth.kernel", "slow", POST]


def test_a_span_is_asked_for_only_by_a_graph_and_is_kept_once_known(pipeline):
    fence = TimedLatch()
    pipeline.add_solver(LoggingSolver("cloth", [], fence))
    pipeline.simulate(0.01).wait()
    assert fence.asked == 0
    streams = []
    for fence.known in (None, ("cuda:0 cloth", 1.0, 2.0), None):
        streams.append(pipeline.frame_graph().nodes["cloth.kernel"]["stream"])
    assert (streams, fence.asked) == ([None, "cuda:0 cloth", "cuda:0 cloth"], 2)


def test_only_blocking_waits_are_recorded(pipeline):
    pipeline.add_solver(LoggingSolver("cloth", [], Latch(is_open=True)))
    assert pipeline.simulate(0.01).done
    assert pipeline.frame_graph().graph["waits"] == []
    pipeline.simulate(0.01).wait()
    graph = pipeline.frame_graph()
    [(thread, start, end)] = graph.graph["waits"]
    assert thread == threading.get_ident()
    assert graph.nodes["cloth.kernel"]["start"] <= start <= end <= graph.nodes[POST]["start"]


def test_threads_keep_their_names_after_they_have_ended():
    with Pipeline(Scheduler(1)) as pipeline:
        pipeline.add_task("pooled", id)
        frame = pipeline.simulate(0.01)
    names = dict(frame.graph().nodes(data="thread_name"))
    assert (names["pooled"], names[DONE]) == ("treadle-worker-0", threading.current_thread().name)


def test_a_watcher_hears_each_task_on_its_thread_from_the_next_frame(pipeline):
    log = []
    watcher = LoggingWatcher(log)
    pipeline.add_task("draw", lambda _: log.append("draw"), after=POST)
    pipeline.simulate(0.01)
    pipeline._watch(watcher)
    frame = pipeline.simulate(0.01)
    pipeline._unwatch(watcher)
    pipeline.simulate(0.01).wait()
    frame.wait()
    heard = [(event, name) for name in (PRE, POST, "draw", DONE) for event in ("started", "ended")]
    assert log == ["draw", *heard[:5], "draw", *heard[5:], ("frame", 1, True), "draw"]
    assert watcher.threads == dict(frame.graph().nodes(data="thread"))


@pytest.mark.parametrize("event", ["task_started", "task_ended", "frame_ended"])
def test_a_watcher_that_raises_is_named_and_stops_nothing(pipeline, event):
    log, watcher = [], LoggingWatcher([])
    setattr(watcher, event, lambda _: 1 / 0)
    pipeline.add_solver(LoggingSolver("cloth", log))
    pipeline._watch(watcher)
    with pytest.raises(TaskError, match=f"LoggingWatcher.{event}"):
        pipeline.simulate(0.01).wait()
    assert log == steps("cloth")


@pytest.mark.parametrize(
    ("step", "steps_run"), [("begin_frame", 1), ("kernel", 2), ("fence", 2), ("end_frame", 3)]
)
def test_a_recovered_failure_is_marked_but_not_raised(pipeline, step, steps_run):
    log, offered, cause = [], [], OSError("device lost")
    cloth = LoggingSolver("cloth", log, Latch(is_open=True, error=cause if step == "fence" else None))
    cloth.errors[step] = cause
    pipeline.add_solver(cloth)
    pipeline._recover = lambda *failure: offered.append(failure) or True
    pipeline.simulate(0.01).wait()
    assert (offered, log) == ([(cloth, cause)], steps("cloth")[:steps_run])
    assert [name for name, failed in pipeline.frame_graph().nodes(data="failed") if failed] == log[-1:]


@pytest.mark.parametrize(
    ("hook", "raised"), [(lambda *_: False, "OSError"), (lambda *_: 1 / 0, "ZeroDivision")]
)
def test_a_hook_that_declines_or_raises_leaves_a_failure(pipeline, hook, raised):
    pipeline.add_solver(LoggingSolver("cloth", [], Latch(error=OSError())))
    pipeline._recover = hook
    with pytest.raises(TaskError, match=f"'cloth.kernel' raised {raised}"):
        pipeline.simulate(0.01).wait()


def test_a_users_task_is_not_offered_for_recovery(pipeline):
    pipeline.add_task("broken", lambda _: 1 / 0)
    pipeline._recover = lambda *_: True
    with pytest.raises(TaskError, match="broken"):
        pipeline.simulate(0.01).wait()

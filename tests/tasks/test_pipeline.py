import gc
import math
import threading
import weakref
from itertools import pairwise

import pytest

from support.tasks import Latch, LoggingSolver, pass_through, steps
from treadle.tasks import GraphError, Pipeline, Scheduler, Solver, Task

PRE, POST, DONE = "dispatcher.pre_launch", "dispatcher.post_launch", "frame.done"


def test_the_graph_of_two_solvers_meets_at_the_gates(pipeline):
    assert len(pipeline.frame_graph()) == 0
    edges = set()
    for name in ("cloth", "rigid"):
        pipeline.add_solver(LoggingSolver(name, [], Latch(is_open=True)))
        begin, kernel, end = steps(name)
        edges.update(pairwise([begin, PRE, kernel, POST, end, DONE]))
    pipeline.simulate(0.01).wait()
    graph = pipeline.frame_graph()
    assert set(graph.edges) == edges
    assert {name for name, kind in graph.nodes(data="kind") if kind == "gate"} == {PRE, POST, DONE}
    kernel = graph.nodes["rigid.kernel"]
    assert (kernel["kind"], kernel["solver"], kernel["thread"]) == ("task", "rigid", threading.get_ident())
    assert 0 <= kernel["start"] <= kernel["start"] + kernel["duration"] <= graph.nodes[POST]["start"]


def test_an_idle_solver_is_absent_from_the_graph(pipeline):
    solver = LoggingSolver("cloth", [])
    solver.busy = False
    pipeline.add_solver(solver)
    pipeline.simulate(0.01).wait()
    assert set(pipeline.frame_graph().edges) == {(PRE, POST), (POST, DONE)}


@pytest.mark.parametrize("fence", [None, Latch(is_open=True)])
def test_simulate_stops_at_the_launch_and_a_poll_runs_the_rest(pipeline, fence):
    log = []
    pipeline.add_solver(LoggingSolver("cloth", log, fence))
    frame = pipeline.simulate(0.01)
    assert (log, pipeline.in_flight) == (steps("cloth")[:2], True)
    assert frame.done
    assert (log, pipeline.in_flight) == (steps("cloth"), False)


def test_frames_report_their_time_and_follow_each_other(pipeline):
    log, seen = [], []
    solver = LoggingSolver("cloth", log)
    pipeline.add_solver(solver)
    pipeline.add_task("watch", seen.append)
    frames = [pipeline.simulate(0.01), pipeline.simulate(0.1, requested_dt=3.0)]
    pipeline.finish()
    assert [(frame.index, frame.dt, frame.requested_dt, frame.clamped) for frame in frames] == [
        (0, 0.01, 0.01, False),
        (1, 0.1, 3.0, True),
    ]
    assert (log, seen, solver.dt) == (steps("cloth") * 2, frames, 0.1)


def test_changes_during_a_frame_apply_to_the_next(pipeline):
    log = []
    old = LoggingSolver("old", log)
    pipeline.add_solver(old)
    once = pipeline.add_task("once", lambda _: pipeline.remove(once), before=PRE)
    pipeline.simulate(0.01)
    pipeline.remove(old)
    pipeline.add_solver(LoggingSolver("new", log))
    frame = pipeline.simulate(0.01)
    assert set(pipeline.frame_graph()) == {*steps("old"), "once", PRE, POST, DONE}
    frame.wait()
    assert set(pipeline.frame_graph()) == {*steps("new"), PRE, POST, DONE}
    assert log == steps("old") + steps("new")


def test_tasks_keep_their_place_when_what_they_named_is_removed(pipeline):
    gone = Solver("gone")
    pipeline.add_solver(gone)
    middle = pipeline.add_task("middle", id, after="gone.end_frame")
    pipeline.add_task("draw", id, after="middle")
    pipeline.add_task("animate", id, before="gone.begin_frame")
    pipeline.remove(gone)
    pipeline.remove(middle)
    pipeline.simulate(0.01).wait()
    assert set(pipeline.frame_graph().edges) == set(pairwise(["animate", PRE, POST, "draw", DONE]))
    pipeline.clear_tasks()
    pipeline.simulate(0.01).wait()
    assert set(pipeline.frame_graph()) == {PRE, POST, DONE}


def test_a_named_task_can_spawn_work_ahead_of_a_gate(pipeline):
    log = []
    child = Task("child", lambda: log.append("child"))

    def spawn(frame):
        child.set_continuation(pipeline.dispatcher.pre_launch)
        child.remove_reference()

    pipeline.add_solver(LoggingSolver("cloth", log))
    pipeline.add_task("parent", spawn, before=PRE)
    pipeline.simulate(0.01).wait()
    assert log.index("child") < log.index("cloth.kernel")
    assert {("parent", "child"), ("child", PRE)} <= set(pipeline.frame_graph().edges)


def test_simulate_waits_only_for_pooled_tasks_that_precede_a_launch():
    log, device, slow = [], Latch(), threading.Event()
    first, second = LoggingSolver("first", log, device), LoggingSolver("second", log)
    with Pipeline(Scheduler(2)) as pipeline:
        pipeline.add_solver(first)
        pipeline.add_solver(second)
        pipeline.add_task("slow", lambda _: pass_through(slow))
        pipeline.add_task("between", id, after="first.kernel", before="second.kernel")
        frame = pipeline.simulate(0.01)
        assert "second.kernel" in log
        assert not device.awaited.is_set()
        device.open()
        assert not frame.done
        slow.set()
        frame.wait()
    assert first.threads == second.threads == {threading.get_ident()}
    assert frame.graph().nodes["between"]["thread"] != threading.get_ident()


def test_a_poll_does_not_block_while_another_thread_waits(pipeline):
    log, latch = [], Latch()
    pipeline.add_solver(LoggingSolver("cloth", log, latch))
    frame = pipeline.simulate(0.01)
    waiter = threading.Thread(target=frame.wait)
    waiter.start()
    pass_through(latch.awaited)
    assert not frame.done
    latch.open()
    frame.wait()
    waiter.join()
    assert log == steps("cloth")


def test_old_frames_are_let_go(pipeline):
    solver = LoggingSolver("cloth", [], Latch(is_open=True))
    fence = weakref.ref(solver.fence)
    pipeline.add_solver(solver)
    pipeline.simulate(0.01).wait()
    pipeline.remove(solver)
    removed = weakref.ref(solver)
    del solver
    for _ in range(2):
        pipeline.simulate(0.01).wait()
    gc.collect()
    assert (fence(), removed()) == (None, None)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"after": "cloth.kernal"}, GraphError, "unknown task, 'cloth.kernal'; did you mean 'cloth.kernel'"),
        ({"after": "cloth.end_frame", "before": PRE}, GraphError, "cycle.*'cloth.end_frame' -> 'new'"),
        ({"after": "new"}, GraphError, "cycle: 'new' -> 'new'"),
        ({"after": DONE}, GraphError, "cycle"),
        ({"name": "cloth.kernel"}, GraphError, "already a task named 'cloth.kernel'"),
        ({"before": [3]}, TypeError, "before"),
        ({"after": None}, TypeError, "after"),
        ({"fn": None}, TypeError, "fn"),
    ],
)
def test_a_rejected_task_leaves_nothing_behind(arguments, error, message):
    pipeline = Pipeline()
    pipeline.add_solver(Solver("cloth"))
    with pytest.raises(error, match=message):
        pipeline.add_task(**{"name": "new", "fn": id} | arguments)
    pipeline.simulate(0.01).wait()
    assert set(pipeline.frame_graph()) == {*steps("cloth"), PRE, POST, DONE}


def test_a_solver_has_one_name_and_one_pipeline():
    pipeline, other, solver = Pipeline(), Pipeline(), Solver("cloth")
    pipeline.add_solver(solver)
    with pytest.raises(GraphError, match=r"already a task named 'cloth\.begin_frame'"):
        pipeline.add_solver(Solver("cloth"))
    with pytest.raises(GraphError, match="'cloth' already belongs"):
        other.add_solver(solver)
    with pytest.raises(ValueError, match="'cloth' is not in this pipeline"):
        other.remove(solver)
    pipeline.remove(solver)
    other.add_solver(solver)
    assert solver.dispatcher is other.dispatcher


@pytest.mark.parametrize(
    ("dt", "error"), [(-1, ValueError), (math.nan, ValueError), (math.inf, ValueError), ("1", TypeError)]
)
def test_a_bad_dt_starts_no_frame(dt, error):
    pipeline = Pipeline()
    with pytest.raises(error, match="dt"):
        pipeline.simulate(dt)
    assert not pipeline.in_flight


def test_close_finishes_the_frame_and_refuses_more(pipeline):
    log = []
    pipeline.add_solver(LoggingSolver("cloth", log))
    pipeline.simulate(0.01)
    pipeline.close()
    assert log == steps("cloth")
    with pytest.raises(GraphError, match="closed"):
        pipeline.simulate(0.01)
    with pytest.raises(GraphError, match="closed"):
        pipeline.add_task("late", id)

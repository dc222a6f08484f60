"""Where in the graph, and on which thread, users' solvers and tasks run."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.tasks import LATCH_TIMEOUT, Latch, LateExecutor, LoggingSolver, pass_through, steps
from treadle.tasks import GraphError, Pipeline, Scheduler, Solver

PRE, POST, DONE = "dispatcher.pre_launch", "dispatcher.post_launch", "frame.done"


def test_a_solver_begins_after_and_ends_before_what_it_names(pipeline):
    log = []
    pipeline.add_solver(LoggingSolver("cloth", log))
    pipeline.add_solver(LoggingSolver("hair", log), after="cloth.begin_frame", before="cloth.end_frame")
    pipeline.clear_tasks()
    pipeline.simulate(0.01).wait()
    assert log[-2:] == ["hair.end_frame", "cloth.end_frame"]
    assert pipeline.frame_graph().has_edge("cloth.begin_frame", "hair.begin_frame")


@pytest.mark.parametrize("idle", [False, True], ids=["removed", "idle"])
def test_others_keep_the_order_that_an_absent_solver_gave_them(pipeline, idle):
    first, middle, last = (LoggingSolver(name, []) for name in ("first", "middle", "last"))
    pipeline.add_solver(first)
    pipeline.add_solver(middle, after="first.begin_frame", before="first.end_frame")
    pipeline.add_solver(last, after="middle.begin_frame", before="middle.end_frame")
    if idle:
        middle.busy = False
    else:
        pipeline.remove(middle)
    pipeline.simulate(0.01).wait()
    edges = {("first.begin_frame", "last.begin_frame"), ("last.end_frame", "first.end_frame")}
    assert edges <= set(pipeline.frame_graph().edges)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            {"after": "cloth.end_frame"},
            GraphError,
            "'hair' would make a cycle.*'cloth.end_frame' -> 'hair.beg",
        ),
        ({"before": PRE}, GraphError, "cycle.*'hair.end_frame'"),
        ({"after": "nothing"}, GraphError, "solver 'hair' names an unknown task, 'nothing'"),
        ({"before": 3}, TypeError, "before"),
        ({"pooled": "yes"}, TypeError, "pooled"),
    ],
)
def test_a_rejected_solver_leaves_nothing_behind(arguments, error, message):
    pipeline, hair = Pipeline(), Solver("hair")
    pipeline.add_solver(Solver("cloth"))
    with pytest.raises(error, match=message):
        pipeline.add_solver(hair, **arguments)
    pipeline.simulate(0.01).wait()
    assert (hair.dispatcher, set(pipeline.frame_graph())) == (None, {*steps("cloth"), PRE, POST, DONE})


def test_a_pooled_solver_launches_without_waiting_for_its_device(pipeline, has_threads):
    log = []
    solver = LoggingSolver("hair", log)
    pipeline.add_solver(solver, pooled=True)
    for _ in range(200):
        log.clear()
        solver.fence = Latch()
        frame = pipeline.simulate(0.01)
        assert (log, solver.fence.awaited.is_set()) == (steps("hair")[:2], False)
        solver.fence.open()
        frame.wait()
        assert log == steps("hair")
    assert (threading.get_ident() not in solver.threads) == has_threads


def test_a_host_task_stays_off_the_pool(pipeline):
    pipeline.add_task("animate", id)
    pipeline.add_task("upload", id, after="animate", on_host_thread=True)
    pipeline.simulate(0.01).wait()
    assert pipeline.frame_graph().nodes["upload"]["thread"] == threading.get_ident()


def test_the_base_solver_has_no_hooks_for_saving_or_migrating():
    assert not any(hasattr(Solver("a"), hook) for hook in ("get_state", "set_state", "migrate"))


def pipeline_on(executor, log):
    pipeline = Pipeline(Scheduler(executor=executor))
    pipeline.add_task("animate", lambda _: log.append("animate"), before=PRE)
    pipeline.add_task("draw", lambda _: log.append("draw"), after=POST)
    return pipeline


def test_the_hosts_executor_is_used_and_left_running(monkeypatch):
    monkeypatch.setattr("treadle.tasks.executor.PATIENCE", LATCH_TIMEOUT)
    with ThreadPoolExecutor(1, "game") as executor:
        with pipeline_on(executor, []) as pipeline:
            pipeline.simulate(0.01).wait()
        assert pipeline.frame_graph().nodes["draw"]["thread_name"] == "game_0"
        assert executor.submit(int, "7").result() == 7


@pytest.mark.parametrize("polled", [False, True])
def test_an_executor_that_cancels_its_jobs_and_shuts_down_hangs_nothing(polled):
    log, busy = [], threading.Event()
    with ThreadPoolExecutor(1) as executor, Pipeline(Scheduler(executor=executor)) as pipeline:
        executor.submit(pass_through, busy)
        pipeline.add_task("draw", log.append)
        frames = [pipeline.simulate(0.01)]
        executor.shutdown(wait=False, cancel_futures=True)
        busy.set()
        while polled and not frames[0].done:
            pass
        frames.append(pipeline.simulate(0.01))
    assert log == frames


def test_an_executor_that_was_shut_down_is_done_without():
    log, executor = [], ThreadPoolExecutor(1)
    executor.shutdown()
    pipeline_on(executor, log).simulate(0.01).wait()
    assert log == ["animate", "draw"]


def test_the_game_loop_can_run_on_the_executors_only_thread():
    log = []
    with ThreadPoolExecutor(1) as executor, pipeline_on(executor, log) as pipeline:
        executor.submit(lambda: [pipeline.simulate(0.01).wait() for _ in range(50)]).result(LATCH_TIMEOUT)
    assert log == ["animate", "draw"] * 50


def test_a_stalled_executor_is_rested_and_then_tried_again(monkeypatch):
    now, log, executor = [0.0], [], LateExecutor()
    monkeypatch.setattr("treadle.tasks.executor.perf_counter", lambda: now[0])
    with pipeline_on(executor, log) as pipeline:
        for now[0], offered in ((0, 1), (0.5, 1), (2, 2)):
            pipeline.simulate(0.01).wait()
            assert len(executor.jobs) == offered
    executor.catch_up()
    assert log == ["animate", "draw"] * 3


def test_the_host_can_run_the_jobs_between_simulate_and_wait():
    log, executor = [], LateExecutor()
    with Pipeline(Scheduler(executor=executor)) as pipeline:
        pipeline.add_task("draw", log.append)
        frame = pipeline.simulate(0.01)
        assert log == []
        executor.catch_up()
        assert log == [frame]


def test_a_task_that_runs_the_hosts_jobs_gets_no_task_inside_it():
    log, executor = [], LateExecutor()
    with Pipeline(Scheduler(executor=executor)) as pipeline:
        pipeline.add_task("inner", lambda _: log.append("inner"))
        pipeline.add_task("outer", lambda _: (executor.catch_up(), log.append("outer")), on_host_thread=True)
        pipeline.simulate(0.01)
    assert log == ["outer", "inner"]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Scheduler(executor=object()), TypeError, "executor"),
        (lambda: Scheduler(2, executor=LateExecutor()), ValueError, "workers"),
        (lambda: Pipeline().add_task("a", id, on_host_thread=1), TypeError, "on_host_thread"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()

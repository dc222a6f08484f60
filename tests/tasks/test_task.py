import gc
import subprocess
import sys
import threading

import pytest

from support.tasks import LATCH_TIMEOUT, Latch, LoggingSolver, assert_idle, steps
from treadle.tasks import Dispatcher, FanOut, GraphError, Scheduler, Task, TaskError


def release(*tasks):
    for task in tasks:
        task.remove_reference()


def test_counts_follow_the_continuation_model(scheduler):
    log = []
    first, last = Task("first", lambda: log.append("first")), Task("last", lambda: log.append("last"))
    run = scheduler.arm(last)
    first.set_continuation(last)
    assert (first.references, last.references) == (1, 2)
    assert (first.continuation, last.continuation) == (last, None)
    first.add_reference()
    release(first, last)
    assert (first.references, last.references, log) == (1, 1, [])
    release(first)
    run.wait()
    assert log == ["first", "last"]
    assert run.done
    assert_idle([first, last])


def test_a_chain_of_100_000_tasks_does_not_recurse(scheduler):
    log = []
    tasks = [Task(f"link {index}", lambda index=index: log.append(index)) for index in range(100_000)]
    run = scheduler.arm(tasks[-1])
    for index in reversed(range(len(tasks) - 1)):
        tasks[index].set_continuation(tasks[index + 1])
    release(*reversed(tasks))
    run.wait()
    assert log == list(range(len(tasks)))
    assert_idle(tasks)


def test_a_running_task_spawns_work_ahead_of_its_continuation(scheduler):
    log = []

    def make(name):
        def split():
            log.append(name)
            for child in [make(name + side) for side in "lr" if len(name) < 6]:
                child.set_continuation(task.continuation)
                child.remove_reference()

        task = Task(name, split)
        return task

    root, last = make("t"), Task("last", lambda: log.append("last"))
    run = scheduler.arm(last)
    root.set_continuation(last)
    release(root, last)
    run.wait()
    assert len(log) == len(set(log)) == 64
    assert log[-1] == "last"
    assert set(run.graph().successors("tl")) == {"tll", "tlr", "last"}


def test_tasks_that_share_a_name_are_told_apart_in_the_graph(scheduler):
    last, twins = Task("last"), [Task("twin") for _ in range(3)]
    run = scheduler.arm(last)
    for twin in twins:
        twin.set_continuation(last)
    release(last, *twins)
    run.wait()
    assert set(run.graph().predecessors("last")) == {"twin", "twin #2", "twin #3"}


def test_a_fence_lets_another_thread_hold_the_continuation(scheduler):
    latch, log = Latch(), []
    load = Task("load", lambda: load.add_fence(latch))
    last = Task("last", lambda: log.append(latch.opened.is_set()))
    opener = threading.Thread(target=lambda: latch.awaited.wait(LATCH_TIMEOUT) and latch.open())
    run = scheduler.arm(last)
    load.set_continuation(last)
    release(load, last)
    opener.start()
    run.wait()
    opener.join()
    assert log == [True]


def test_solvers_run_on_a_bare_dispatcher(scheduler):
    log, dispatcher, done = [], Dispatcher(), Task("done")
    busy, idle = LoggingSolver("busy", log), LoggingSolver("idle", log)
    busy.dispatcher = idle.dispatcher = dispatcher
    idle.busy = False
    run = scheduler.arm(done)
    dispatcher.hold(done)
    begin = busy.simulate(0.5, done)
    assert (begin.name, begin.references) == ("busy.begin_frame", 1)
    references = done.references
    assert idle.simulate(0.5, done) is done
    assert done.references == references + 1
    release(begin, done, done)
    dispatcher.release()
    run.wait()
    assert log == steps("busy")


def test_other_tasks_can_wait_behind_a_dispatchers_gates(scheduler):
    dispatcher, done, early, late = Dispatcher(), Task("done"), Task("early"), Task("late")
    run = scheduler.arm(done)
    dispatcher.hold(done)
    early.set_continuation(done)
    late.set_continuation(done)
    dispatcher.add_pre_launch_dependent(early)
    dispatcher.add_post_launch_dependent(late)
    release(early, late, done)
    dispatcher.release()
    run.wait()
    assert {("dispatcher.pre_launch", "early"), ("dispatcher.post_launch", "late")} <= set(run.graph().edges)


def test_workers_run_tasks_side_by_side():
    barrier = threading.Barrier(3, timeout=LATCH_TIMEOUT)
    with Scheduler(3) as scheduler:
        last, tasks = Task("last"), [Task(name, barrier.wait) for name in "abc"]
        run = scheduler.arm(last)
        for task in tasks:
            task.set_continuation(last)
        release(last, *tasks)
        run.wait()
    threads = {run.graph().nodes[name]["thread"] for name in "abc"}
    assert len(threads - {threading.get_ident()}) == 3


@pytest.mark.parametrize("closed", [True, False], ids=["closed", "dropped"])
def test_workers_end_with_their_scheduler(closed):
    others = set(threading.enumerate())
    scheduler = Scheduler(2)
    workers = set(threading.enumerate()) - others
    assert len(workers) == scheduler.workers == 2
    if closed:
        scheduler.close()
    else:
        del scheduler
        gc.collect()
        for worker in workers:
            worker.join(LATCH_TIMEOUT)
    assert not any(worker.is_alive() for worker in workers)


def test_a_run_outlives_its_closed_scheduler(scheduler):
    log = []
    last = Task("last", lambda: log.append("last"))
    run = scheduler.arm(last)
    scheduler.close()
    release(last)
    run.wait()
    assert log == ["last"]
    with pytest.raises(GraphError, match=r"'last'.*closed"):
        scheduler.arm(last)


def test_a_task_that_is_never_released_is_named(scheduler):
    forgotten, last = Task("forgotten"), Task("last")
    run = scheduler.arm(last)
    forgotten.set_continuation(last)
    release(last)
    with pytest.raises(GraphError, match="never released on 'forgotten';"):
        run.wait()
    assert_idle([forgotten, last])


def test_a_cycle_of_fan_outs_is_named(scheduler):
    hen, egg, last = FanOut("hen"), FanOut("egg"), Task("last")
    run = scheduler.arm(last)
    hen.set_continuation(last)
    egg.set_continuation(last)
    hen.add_dependent(egg)
    egg.add_dependent(hen)
    release(hen, egg, last)
    with pytest.raises(GraphError, match="cycle: 'hen' -> 'egg' -> 'hen'"):
        run.wait()
    assert_idle([hen, egg, last])


def test_underflow_is_an_error_that_names_the_task():
    with pytest.raises(GraphError, match=r"underflow.*'lonely'"):
        Task("lonely").remove_reference()


def test_removing_the_reference_of_another_task_is_reported(scheduler):
    first, last = Task("first"), Task("last")
    run = scheduler.arm(last)
    first.set_continuation(last)
    release(last, last, first)
    with pytest.raises(GraphError, match=r"underflow.*'first'.*'last'"):
        run.wait()
    assert_idle([first, last])


def test_refused_wiring_changes_no_count(scheduler):
    live, idle, last, foreign = FanOut("live"), FanOut("idle"), Task("last"), Task("foreign")
    run = scheduler.arm(last)
    scheduler.arm(foreign)
    live.set_continuation(last)
    for mistake, message in [
        (lambda: live.set_continuation(last), "'live' cannot be armed again"),
        (lambda: scheduler.arm(live), "'live' cannot be armed again"),
        (lambda: idle.set_continuation(idle), "'idle' is not armed"),
        (idle.add_reference, "'idle' is not armed"),
        (lambda: live.add_dependent(idle), "'idle' is not armed"),
        (lambda: idle.add_dependent(live), "'idle' is not armed"),
        (lambda: live.add_dependent(foreign), "'live' and 'foreign' belong to different runs"),
        (lambda: last.add_fence(Latch()), "'last' has no continuation"),
    ]:
        with pytest.raises(GraphError, match=message):
            mistake()
    assert [task.references for task in (live, idle, last, foreign)] == [1, 0, 2, 1]
    release(live, last)
    run.wait()


def test_a_running_task_takes_no_reference(scheduler):
    last = Task("last", lambda: last.add_reference())
    run = scheduler.arm(last)
    release(last)
    with pytest.raises(TaskError, match="'last' has already been submitted"):
        run.wait()


async def coroutine():
    pass


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Task(3), TypeError, "name"),
        (lambda: Task(""), ValueError, "name"),
        (lambda: Task("a", 3), TypeError, "fn of task 'a'"),
        (lambda: Task("a", coroutine), TypeError, "async"),
        (lambda: Task("a").set_continuation(None), TypeError, "continuation"),
        (lambda: FanOut("a").add_dependent("b"), TypeError, "dependent"),
        (lambda: Scheduler().arm("a"), TypeError, "last"),
        (lambda: Scheduler(-1), ValueError, "workers"),
        (lambda: Scheduler(10**6), ValueError, "workers"),
        (lambda: Scheduler(1.5), TypeError, "workers"),
        (lambda: LoggingSolver("a", []).simulate(0.1, Task("b")), GraphError, "'a' has no dispatcher"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_package_needs_nothing_heavy_to_run_a_frame():
    # A bare parent package stands in for the engine, which does import NumPy.
    script = """
import importlib.util, sys
sys.modules["treadle"] = importlib.util.module_from_spec(importlib.util.find_spec("treadle"))
from treadle.tasks import Pipeline
Pipeline().simulate(0.1).wait()
print(sorted({"asyncio", "numpy", "networkx", "cuda.bindings"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"

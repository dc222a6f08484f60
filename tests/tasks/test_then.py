import gc
import itertools
import sys
import threading
from queue import SimpleQueue

import pytest

from support.tasks import (
    LATCH_TIMEOUT,
    EngineSolver,
    Latch,
    LoggingSolver,
    ctrl_c_at,
    pass_through,
    steps,
    waiter_threads,
)
from treadle.tasks import GraphError, Pipeline, TaskError

PRE, POST = "dispatcher.pre_launch", "dispatcher.post_launch"


@pytest.fixture
def cloth(pipeline):
    solver = EngineSolver("cloth", [], Latch())
    pipeline.add_solver(solver)
    return solver


def follow(frame, cloth, *callbacks):
    """Has the waiter end the frame and call the callbacks."""
    called = threading.Event()
    for callback in (*callbacks, lambda _: called.set()):
        frame.then(callback)
    cloth.fence.open()
    pass_through(called)


def test_callbacks_run_once_and_in_order_with_no_wait(pipeline, cloth):
    pipeline.add_task("draw", lambda _: cloth.log.append("draw"), after="cloth.end_frame")
    frame = pipeline.simulate(0.01)
    frame.then(cloth.log.append)
    pass_through(cloth.fence.awaited)
    assert not frame.done
    assert cloth.log == steps("cloth")[:2]
    follow(frame, cloth, lambda frame: cloth.log.append(frame.done))
    pipeline.close()
    assert cloth.log == [*steps("cloth"), "draw", frame, True]
    assert frame.graph().nodes["cloth.end_frame"]["thread_name"] == "treadle-waiter-0"


def test_an_ended_frame_calls_at_once_and_starts_no_thread(pipeline):
    others, seen = waiter_threads(), []
    frame = pipeline.simulate(0.01)
    frame.wait()
    frame.then(seen.append)
    assert seen == [frame]
    assert waiter_threads() <= others


@pytest.mark.parametrize("call", ["wait", "simulate", "finish", "close"])
def test_the_host_waits_for_a_callback_that_is_running(pipeline, cloth, call):
    entered, leave, log = threading.Event(), threading.Event(), []
    frame = pipeline.simulate(0.01)
    frame.then(lambda _: (frame.wait(), entered.set(), pass_through(leave), log.append("first")))
    cloth.fence.open()
    pass_through(entered)
    frame.then(lambda _: log.append("second"))
    leave.set()
    calls = {"simulate": lambda: pipeline.simulate(0.01), "wait": frame.wait}
    (calls.get(call) or getattr(pipeline, call))()
    assert log == ["first", "second"]


def test_a_task_can_add_a_callback_to_its_own_frame(pipeline):
    called = SimpleQueue()
    pipeline.add_task("early", lambda frame: frame.then(called.put), before=PRE)
    assert pipeline.simulate(0.01) is called.get(timeout=LATCH_TIMEOUT)


@pytest.mark.parametrize("waits", ["never", "before then", "after then"])
def test_a_chain_of_frames_neither_recurses_nor_adds_threads(pipeline, cloth, waits, caplog):
    others, ended, indices, count = waiter_threads(), threading.Event(), [], sys.getrecursionlimit()

    def chain(frame):
        indices.append(frame.index)
        if len(indices) == count:
            ended.set()
            return
        following = pipeline.simulate(0.01)
        if waits == "before then":
            following.wait()
        following.then(chain)
        if waits == "after then":
            following.wait()

    follow(pipeline.simulate(0.01), cloth, chain)
    pass_through(ended)
    assert (indices, cloth.log, caplog.text) == (list(range(count)), steps("cloth") * count, "")
    assert len(waiter_threads() - others) == 1


def test_the_host_can_step_beside_an_endless_chain_and_close_ends_it(pipeline, cloth, caplog):
    others = waiter_threads()

    def chain(frame):
        pipeline.simulate(0.01).then(chain)

    follow(pipeline.simulate(0.01), cloth, chain)
    for _ in range(20):
        pipeline.simulate(0.01).wait()
    pipeline.close()
    assert (cloth.log, caplog.text) == (steps("cloth") * (len(cloth.log) // 3), "")
    assert waiter_threads() <= others


@pytest.mark.parametrize("host_waits", [False, True])
def test_a_callback_can_close_the_pipeline(pipeline, cloth, host_waits, caplog):
    frame = pipeline.simulate(0.01)
    frame.then(lambda _: (pipeline.simulate(0.01), pipeline.close()))
    cloth.fence.open()
    frame.wait() if host_waits else follow(frame, cloth)
    assert (cloth.log, cloth.dispatcher, caplog.text) == (steps("cloth") * 2, None, "")


@pytest.mark.parametrize("error", [OSError, SystemExit])
def test_what_a_callback_raises_is_logged_and_stops_no_other(pipeline, cloth, error, caplog):
    def broken(frame):
        raise error("broken")

    follow(pipeline.simulate(0.01), cloth, broken)
    [record] = caplog.records
    assert (record.name, record.exc_info[0]) == ("treadle", error)
    assert "of frame 0 raised" in record.getMessage()


@pytest.mark.parametrize("cause", [OSError("lost"), SystemExit(3)])
def test_a_failed_frame_calls_back_and_the_next_simulate_raises(pipeline, cloth, cause, caplog):
    cloth.errors["end_frame"] = cause
    follow(pipeline.simulate(0.01), cloth)
    with pytest.raises(TaskError, match=r"cloth\.end_frame"):
        pipeline.simulate(0.01)
    for _ in range(2):
        pipeline.simulate(0.01).wait()
    gc.collect()
    assert caplog.text == ""


def test_a_failure_that_a_callback_took_is_not_raised_again(pipeline, cloth, caplog):
    def take(frame):
        with pytest.raises(TaskError):
            frame.wait()

    cloth.errors["end_frame"] = OSError()
    follow(pipeline.simulate(0.01), cloth, take)
    assert (pipeline.simulate(0.01).index, caplog.text) == (1, "")


@pytest.mark.parametrize("call", ["wait", "poll", "simulate"])
def test_the_waiter_leaves_the_hosts_work_to_the_host(pipeline, cloth, call):
    called, hair = threading.Event(), LoggingSolver("hair", [])
    pipeline.add_solver(hair)
    pipeline.add_task("pooled", id, after="cloth.end_frame")
    pipeline.add_task("upload", id, after="pooled", on_host_thread=True)
    frame = pipeline.simulate(0.01)
    frame.then(lambda _: called.set())
    pass_through(cloth.fence.awaited)
    cloth.fence.open()
    while call == "poll" and not frame.done:
        pass
    if call != "poll":
        frame.wait() if call == "wait" else pipeline.simulate(0.01)
    pass_through(called)
    assert hair.threads == {frame.graph().nodes["upload"]["thread"]} == {threading.get_ident()}


def test_after_a_poll_has_run_the_hosts_task_the_waiter_ends_the_frame(pipeline, cloth):
    log, called = [], threading.Event()
    pipeline.add_task("upload", log.append, after="cloth.kernel", on_host_thread=True)
    frame = pipeline.simulate(0.01)
    frame.then(lambda _: called.set())
    while not log:
        assert not frame.done
    cloth.fence.open()
    pass_through(called)


@pytest.mark.parametrize("call", ["finish", "close"])
def test_a_callback_on_the_waiter_cannot_wait_for_the_hosts_task(pipeline, cloth, call, caplog):
    threads = []
    frame = pipeline.simulate(0.01)
    pipeline.add_task(
        "upload", lambda _: threads.append(threading.get_ident()), before=PRE, on_host_thread=True
    )
    follow(frame, cloth, lambda _: pipeline.simulate(0.01), lambda _: getattr(pipeline, call)())
    [record] = caplog.records
    assert record.exc_info[0] is GraphError
    assert "cannot wait for task 'upload'" in caplog.text
    pipeline.simulate(0.01).wait()
    assert threads == [threading.get_ident()] * 2


@pytest.mark.parametrize("dropped_first", [False, True])
def test_a_dropped_pipeline_ends_its_frame_and_then_its_waiter(dropped_first):
    others, pipeline, cloth = waiter_threads(), Pipeline(), EngineSolver("cloth", [], Latch())
    pipeline.add_solver(cloth)
    frame = pipeline.simulate(0.01)
    if dropped_first:
        del pipeline
    frame.then(cloth.log.append)
    pipeline = None
    [waiter] = waiter_threads() - others
    cloth.fence.open()
    waiter.join(LATCH_TIMEOUT)
    assert (waiter.is_alive(), cloth.log) == (False, [*steps("cloth"), frame])


def test_ctrl_c_at_any_moment_calls_nothing_twice_and_strands_nothing(pipeline, cloth):
    cloth.fence.open()
    pipeline.add_task("upload", id, after=POST, on_host_thread=True)
    for moment in itertools.count():
        seen = []
        try:
            with ctrl_c_at(moment):
                frame = pipeline.simulate(0.01)
                frame.then(seen.append)
                if not frame.done:
                    frame.wait()
            break
        except KeyboardInterrupt:
            pipeline.finish()
        assert len(seen) <= 1
    assert moment > 100


async def coroutine(frame):
    pass


@pytest.mark.parametrize("fn", [None, coroutine])
def test_a_bad_callback_is_refused(fn):
    with pytest.raises(TypeError, match="fn must"):
        Pipeline().simulate(0.01).then(fn)

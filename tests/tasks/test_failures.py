import itertools
import sys

import pytest

from support.tasks import Latch, LoggingSolver, ctrl_c_at, steps
from treadle.tasks import GraphError, TaskError


def add_solvers(pipeline):
    log = []
    cloth, rigid = (LoggingSolver(name, log, Latch(is_open=True)) for name in ("cloth", "rigid"))
    pipeline.add_solver(cloth)
    pipeline.add_solver(rigid)
    return log, cloth


def assert_next_frame_is_whole(pipeline, log):
    pipeline.finish()
    log.clear()
    pipeline.simulate(0.01).wait()
    assert sorted(log) == sorted(steps("cloth") + steps("rigid"))


@pytest.mark.parametrize(
    ("step", "task", "steps_run"),
    [
        ("has_work", "cloth.begin_frame", 0),
        ("begin_frame", "cloth.begin_frame", 1),
        ("kernel", "cloth.kernel", 2),
        ("end_frame", "cloth.end_frame", 3),
    ],
)
def test_a_failing_solver_skips_its_later_steps_and_spares_the_others(pipeline, step, task, steps_run):
    log, cloth = add_solvers(pipeline)
    cause = cloth.errors[step] = OSError("broken")
    frame = pipeline.simulate(0.01)
    with pytest.raises(TaskError, match=f"task '{task}' raised OSError: broken") as caught:
        frame.wait()
    assert (caught.value.task, caught.value.__cause__) == (task, cause)
    assert sorted(log) == sorted(steps("cloth")[:steps_run] + steps("rigid"))
    assert_next_frame_is_whole(pipeline, log)


@pytest.mark.parametrize("polled", [False, True])
def test_a_failing_fence_is_blamed_on_the_kernel_task(pipeline, polled):
    log, cloth = add_solvers(pipeline)
    cause = cloth.fence.error = OSError("device lost")
    frame = pipeline.simulate(0.01)
    if polled:
        assert frame.done
    with pytest.raises(TaskError, match=r"'cloth\.kernel'") as caught:
        frame.wait()
    assert caught.value.__cause__ is cause
    assert sorted(log) == sorted(steps("cloth")[:2] + steps("rigid"))
    assert [name for name, failed in pipeline.frame_graph().nodes(data="failed") if failed] == [
        "cloth.kernel"
    ]
    cloth.fence.error = None
    assert_next_frame_is_whole(pipeline, log)


def test_a_launch_that_returns_no_fence_is_named(pipeline):
    _, cloth = add_solvers(pipeline)
    cloth.fence = True
    with pytest.raises(TaskError, match=r"'cloth\.kernel' raised TypeError: fence must have"):
        pipeline.simulate(0.01).wait()


def test_a_failure_that_nobody_waited_for_is_raised_once_by_the_next_simulate(pipeline):
    log, cloth = add_solvers(pipeline)
    cloth.errors["end_frame"] = OSError()
    assert pipeline.simulate(0.01).done
    with pytest.raises(TaskError, match=r"cloth\.end_frame"):
        pipeline.simulate(0.01)
    assert not pipeline.in_flight
    assert_next_frame_is_whole(pipeline, log)


@pytest.mark.parametrize("call", ["simulate", "wait", "finish", "close"])
@pytest.mark.parametrize("place", [{"before": "cloth.kernel"}, {"after": "cloth.end_frame"}])
def test_waiting_inside_a_task_is_an_error(pipeline, call, place):
    def misbehave(frame):
        assert not frame.done
        calls = {"simulate": lambda: pipeline.simulate(0.01), "wait": frame.wait}
        (calls.get(call) or getattr(pipeline, call))()

    log, _ = add_solvers(pipeline)
    handle = pipeline.add_task("impatient", misbehave, **place)
    with pytest.raises(TaskError, match="from inside task 'impatient'"):
        pipeline.simulate(0.01).wait()
    pipeline.remove(handle)
    assert_next_frame_is_whole(pipeline, log)


@pytest.mark.parametrize("gate", ["pre_launch", "post_launch"])
def test_a_leaked_reference_ends_the_frame_with_an_error(pipeline, gate):
    log, _ = add_solvers(pipeline)
    leak = getattr(pipeline.dispatcher, gate).add_reference
    handle = pipeline.add_task("leak", lambda _: leak(), before="dispatcher.pre_launch")
    frame = pipeline.simulate(0.01)
    with pytest.raises(GraphError, match=f"never released on 'dispatcher.{gate}';"):
        frame.wait()
    pipeline.remove(handle)
    assert_next_frame_is_whole(pipeline, log)


def test_exit_inside_a_task_does_not_take_a_worker_with_it(has_threads, pipeline):
    log, _ = add_solvers(pipeline)
    handle = pipeline.add_task("quit", lambda _: sys.exit(3))
    with pytest.raises(TaskError if has_threads else SystemExit):
        pipeline.simulate(0.01).wait()
    pipeline.remove(handle)
    pipeline.add_task("next", id)
    assert_next_frame_is_whole(pipeline, log)


def test_ctrl_c_in_a_step_skips_the_rest_of_that_solver(pipeline):
    log, cloth = add_solvers(pipeline)
    cloth.errors["begin_frame"] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        pipeline.simulate(0.01)
    pipeline.finish()
    assert sorted(log) == sorted(["cloth.begin_frame", *steps("rigid")])
    assert_next_frame_is_whole(pipeline, log)


def test_ctrl_c_while_the_device_works_loses_nothing(pipeline):
    log, cloth = add_solvers(pipeline)
    cloth.fence.error = KeyboardInterrupt()
    frame = pipeline.simulate(0.01)
    with pytest.raises(KeyboardInterrupt):
        frame.wait()
    assert pipeline.in_flight
    cloth.fence.error = None
    frame.wait()
    assert sorted(log) == sorted(steps("cloth") + steps("rigid"))


def test_ctrl_c_at_any_moment_leaves_the_pipeline_usable(pipeline):
    log, _ = add_solvers(pipeline)
    pipeline.add_task("animate", id, before="cloth.begin_frame")
    pipeline.add_task("draw", id, after="cloth.end_frame")
    for moment in itertools.count():
        log.clear()
        try:
            with ctrl_c_at(moment):
                pipeline.simulate(0.01).wait()
            break
        except KeyboardInterrupt:
            pipeline.finish()
        for name in ("cloth", "rigid"):
            ran = [task for task in log if task.startswith(name)]
            assert ran == steps(name)[: len(ran)]
        assert_next_frame_is_whole(pipeline, log)
    assert moment > 100

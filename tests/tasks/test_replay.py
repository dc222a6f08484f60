"""A frame of sealed solvers is replayed without its tasks. Nothing but its speed may show that."""

from queue import SimpleQueue
from types import SimpleNamespace

import pytest

from treadle.tasks import GraphError, Pipeline, Solver, TaskError
from treadle.tasks.replay import Replay

STEPS = ("begin", "launch", "fence", "end")


class Logged(Solver):
    _any_thread = _has_work_is_pure = True

    def __init__(self, name, log):
        super().__init__(name)
        self.log, self.busy, self.has_passed, self.actions = log, True, True, {}

    def note(self, step):
        self.log.append((self.name, step))
        self.actions.pop(step, lambda: None)()

    def has_work(self):
        return self.busy

    def begin_frame(self, dt):
        self.note("begin")

    def launch(self, dt):
        self.note("launch")
        return SimpleNamespace(query=lambda: self.has_passed, synchronize=lambda: self.note("fence"))

    def end_frame(self, dt):
        self.note("end")


def filled(is_sealed=True):
    pipeline, log = Pipeline(), []
    solvers = [Logged(name, log) for name in "ab"]
    for solver in solvers:
        solver._is_sealed = is_sealed
        pipeline.add_solver(solver)
    pipeline.simulate(1).wait()
    log.clear()
    return pipeline, solvers, log


def raising(error):
    def action():
        raise error

    return action


def described(frame):
    graph = frame.graph()
    nodes = [(name, node["kind"], node["solver"], node["failed"]) for name, node in graph.nodes.items()]
    return nodes, set(graph.edges), len(graph.graph["waits"]), graph.graph["index"]


def test_solvers_that_come_and_go_run_and_are_recorded_alike():
    def history(is_sealed):
        pipeline, (a, b), log = filled(is_sealed)
        for index in range(16):
            a.busy, b.busy = index % 8 < 5, index < 10
            frame = pipeline.simulate(1)
            log.append("launched")
            frame.wait()
            log.append(described(frame))
            has_changed, is_idle = index in (5, 8, 10, 13), not (a.busy or b.busy)
            assert isinstance(frame, Replay) == ((is_sealed or is_idle) and not has_changed)
        return log

    assert history(True) == history(False)


@pytest.mark.parametrize("recovers", [False, True])
@pytest.mark.parametrize("step", STEPS)
def test_a_failure_has_the_same_effects(step, recovers):
    def history(is_sealed):
        pipeline, (a, _), log = filled(is_sealed)
        a.actions[step], pipeline._recover = raising(OSError("once")), lambda *_: recovers
        for _ in range(2):
            frame = pipeline.simulate(1)
            try:
                frame.wait()
            except TaskError as error:
                log.append((error.task, type(error.__cause__)))
            log.append(described(frame))
        return log

    assert history(True) == history(False)


@pytest.mark.parametrize("step", STEPS)
def test_after_ctrl_c_no_step_is_repeated_and_the_next_frame_is_whole(step):
    pipeline, (_, b), log = filled()
    b.actions[step] = raising(KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        pipeline.simulate(1).wait()
    pipeline.finish()
    ended = [name for name, done in log if done == "end"]
    assert ended == {"begin": [], "launch": ["a"]}.get(step, ["a", "b"])
    log.clear()
    pipeline.simulate(1).wait()
    assert log == [(name, each) for each in STEPS for name in "ab"]


def test_a_poll_ends_nothing_until_every_fence_has_passed():
    pipeline, (a, _), log = filled()
    a.has_passed = False
    frame = pipeline.simulate(1)
    assert not frame.done and pipeline.in_flight and len(log) == 4
    a.has_passed = True
    assert frame.done and log[4:] == [("a", "end"), ("b", "end")]


def test_the_waiter_ends_it_and_watchers_hear_of_that():
    (pipeline, *_), ended = filled(), SimpleQueue()
    with pipeline:
        pipeline._watch(SimpleNamespace(frame_ended=ended.put), needs_tasks=False)
        frame = pipeline.simulate(1)
        frame.then(ended.put)
        assert isinstance(frame, Replay) and [ended.get(timeout=30) for _ in range(2)] == [frame, frame]


@pytest.mark.parametrize("step", ["begin", "launch", "end"])
def test_a_step_cannot_wait_for_its_own_frame(step):
    pipeline, (a, _), _ = filled()
    a.actions[step] = lambda: pipeline.simulate(1)
    with pytest.raises(TaskError) as caught:
        pipeline.simulate(1).wait()
    assert isinstance(caught.value.__cause__, GraphError)


def test_a_task_of_the_users_runs_until_it_is_removed():
    pipeline, _, log = filled()
    task = pipeline.add_task("mine", lambda _: log.append("mine"))
    assert not any(isinstance(pipeline.simulate(1), Replay) for _ in range(3))
    pipeline.remove(task)
    assert [isinstance(pipeline.simulate(1), Replay) for _ in range(2)] == [False, True]
    assert log.count("mine") == 3

"""A frame that is wired from a note of the last is wired as a fresh one would be."""

import pytest

from treadle.tasks import GraphError, Pipeline, Scheduler, Solver, Task, TaskError


class Switched(Solver):
    _has_work_is_pure = True

    def __init__(self, name):
        super().__init__(name)
        self.busy, self.steps, self.on_begin = True, [], lambda: None

    def has_work(self):
        return self.busy

    def begin_frame(self, dt):
        self.on_begin()

    def end_frame(self, dt):
        self.steps.append(dt)


def filled(workers, noted):
    pipeline, solvers = Pipeline(Scheduler(workers)), [Switched("a"), Switched("b")]
    for solver in solvers:
        solver._has_work_is_pure = noted
        pipeline.add_solver(solver, pooled=solver.name == "b")
    pipeline.add_task("first", lambda _: None, before="a.begin_frame")
    pipeline.add_task("between", lambda _: None, "a.kernel", "b.end_frame")
    pipeline.add_task("free", lambda _: None)
    return pipeline, solvers


@pytest.mark.parametrize("workers", [0, 2])
def test_solvers_that_come_and_go_give_the_same_graphs(workers):
    def history(noted):
        pipeline, solvers = filled(workers, noted)
        graphs = []
        with pipeline:
            for frame in range(16):
                solvers[0].busy, solvers[1].busy = frame % 8 < 5, frame < 10
                pipeline.simulate(frame).wait()
                assert bool(pipeline._plan.wirings) == noted
                graphs.append(set(pipeline.frame_graph().edges))
        return graphs, [solver.steps for solver in solvers]

    assert history(True) == history(False)


def test_what_happens_in_one_frame_is_not_repeated():
    pipeline, (solver, _) = filled(0, True)
    extra = Task("extra")

    def add_extra_and_fail():
        extra.set_continuation(pipeline.dispatcher.post_launch)
        pipeline.dispatcher.add_pre_launch_dependent(extra)
        extra.remove_reference()
        raise OSError("once")

    with pipeline:
        for _ in range(2):  # in the frame that is noted, and in one from the note
            solver.on_begin = add_extra_and_fail
            with pytest.raises(TaskError, match="once"):
                pipeline.simulate(1).wait()
            assert "extra" in pipeline.frame_graph()
            solver.on_begin = lambda: None
            pipeline.simulate(2).wait()
            assert "extra" not in pipeline.frame_graph()
    assert solver.steps == [2, 2]


def test_a_task_that_is_armed_elsewhere_is_refused():
    with Pipeline() as pipeline, Scheduler() as scheduler:
        task = pipeline.add_task("taken", lambda _: None)
        pipeline.simulate(1).wait()
        scheduler.arm(task)
        with pytest.raises(GraphError, match="'taken' cannot be armed again"):
            pipeline.simulate(1)

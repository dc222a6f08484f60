import random
import sys
from collections import Counter
from itertools import pairwise

import networkx
import pytest

from support.tasks import Latch, LoggingSolver, assert_idle, steps
from treadle.tasks import FanOut, GraphError, TaskError

PRE, POST, DONE = "dispatcher.pre_launch", "dispatcher.post_launch", "frame.done"

pytestmark = pytest.mark.parametrize("seed", range(20))


@pytest.fixture(autouse=True)
def frequent_thread_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def failures_of(run):
    try:
        run.wait()
    except TaskError as error:
        return {failure.task for failure in (error, *error.others)}
    return set()


def assert_in_order(log, model):
    assert max(Counter(log).values(), default=1) == 1
    for position, name in enumerate(log):
        assert networkx.descendants(model, name).isdisjoint(log[:position]), name


def test_rewired_tasks_run_once_and_in_order_whatever_fails(scheduler, seed):
    rng, log, failing = random.Random(seed), [], set()

    def body(name):
        log.append(name)
        if name in failing:
            raise RuntimeError(name)

    names = [f"task {index}" for index in range(rng.randint(3, 80))]
    tasks = [FanOut(name, lambda name=name: body(name), pooled=rng.random() < 0.8) for name in names]
    for failure_count in (0, 3, 0):
        log.clear()
        failing = set(rng.sample(names, failure_count))
        rng.shuffle(tasks)
        model, holds = networkx.DiGraph(), list(tasks)
        run = scheduler.arm(tasks[0])
        for index, task in enumerate(tasks[1:], 1):
            continuation, *dependents = rng.choices(tasks[:index], k=rng.randint(1, 4))
            task.set_continuation(continuation)
            for dependent in dependents:
                task.add_dependent(dependent)
            model.add_edges_from((task.name, other.name) for other in (continuation, *dependents))
            if rng.random() < 0.3:
                task.add_reference()
                holds.append(task)
        rng.shuffle(holds)
        for task in holds:
            task.remove_reference()

        assert failures_of(run) == failing
        assert sorted(log) == sorted(names)
        assert_in_order(log, model)
        assert_idle(tasks)
        graph = run.graph()
        assert graph.edges <= model.edges
        assert networkx.transitive_closure(graph).edges == networkx.transitive_closure(model).edges
        for source, target in graph.edges:
            earlier, later = graph.nodes[source], graph.nodes[target]
            assert earlier["start"] + earlier["duration"] <= later["start"] + 1e-9


def test_frames_keep_every_order_through_latches_idling_and_failures(pipeline, seed):
    rng, log, model = random.Random(seed), [], networkx.DiGraph()
    solvers = [LoggingSolver(name, log) for name in ("cloth", "rigid")]
    for solver in solvers:
        pipeline.add_solver(solver)
        begin, kernel, end = steps(solver.name)
        model.add_edges_from(pairwise([begin, PRE, kernel, POST, end, DONE]))
    handles = []
    for name in [f"user {index}" for index in range(25)]:
        after, before = (rng.sample(list(model), rng.randint(0, 2)) for _ in range(2))
        trial = model.copy()
        trial.add_edges_from(
            [(other, name) for other in after] + [(name, other) for other in [*before, DONE]]
        )
        if networkx.is_directed_acyclic_graph(trial):
            handles.append(pipeline.add_task(name, lambda _, name=name: log.append(name), after, before))
            model = trial
        else:
            with pytest.raises(GraphError, match=f"{name}.*cycle"):
                pipeline.add_task(name, log.append, after, before)

    for _ in range(6):
        log.clear()
        expected, launches, failing, latches = [handle.name for handle in handles], [], set(), []
        for solver in solvers:
            solver.busy, solver.fence = rng.random() < 0.75, Latch()
            if solver.busy:
                count = rng.choice([1, 2, 3, 3, 3, 3])
                expected += steps(solver.name)[:count]
                launches += steps(solver.name)[: min(count, 2)]
                if count < 3:
                    solver.errors[["begin_frame", "kernel"][count - 1]] = RuntimeError()
                    failing.add(expected[-1])
                else:
                    latches.append(solver.fence)
        frame = pipeline.simulate(0.01)
        assert set(launches) <= set(log)
        rng.shuffle(latches)
        for latch in latches:
            assert not frame.done
            assert networkx.descendants(model, POST).isdisjoint(list(log))
            latch.open()

        assert failures_of(frame) == failing
        assert sorted(log) == sorted(expected)
        assert_in_order(log, model)
        assert_idle([*handles, pipeline.dispatcher.pre_launch, pipeline.dispatcher.post_launch])
        graph = pipeline.frame_graph()
        assert networkx.ancestors(graph, DONE) == set(graph) - {DONE}

"""What the task graph costs when its tasks do nothing."""

from queue import SimpleQueue

import pytest

from treadle.tasks import Pipeline, Scheduler, Solver, Task

pytestmark = pytest.mark.benchmark(group="scheduler")


class PassedFence:
    def query(self):
        return True

    def synchronize(self):
        pass


class EmptySolver(Solver):
    fence = PassedFence()
    _any_thread = True

    def launch(self, dt):
        return self.fence


@pytest.mark.parametrize(
    ("solvers", "tasks", "workers"),
    [(1, 0, 0), (2, 0, 0), (1, 8, 0), (1, 8, 2)],
    ids=["1-solver", "2-solvers", "8-tasks-inline", "8-tasks-2-workers"],
)
def test_frame(benchmark, solvers, tasks, workers):
    with Pipeline(Scheduler(workers)) as pipeline:
        for index in range(solvers):
            pipeline.add_solver(EmptySolver(f"solver{index}"))
        for index in range(tasks):
            pipeline.add_task(f"task{index}", lambda frame: None, before="dispatcher.pre_launch")
        benchmark(lambda: pipeline.simulate(1 / 60).wait())
        assert len(pipeline.frame_graph()) == 3 + 3 * solvers + tasks


def test_frame_ended_by_the_waiter(benchmark):
    ended = SimpleQueue()
    with Pipeline() as pipeline:
        pipeline.add_solver(EmptySolver("solver"))

        def run_frame():
            pipeline.simulate(1 / 60).then(ended.put)
            return ended.get()

        assert benchmark(run_frame).done


def test_chain_of_1000(benchmark):
    scheduler = Scheduler()
    tasks = [Task(f"link{index}") for index in range(1000)]

    def run_chain():
        run = scheduler.arm(tasks[0])
        for task, continuation in zip(tasks[1:], tasks, strict=False):
            task.set_continuation(continuation)
        for task in tasks:
            task.remove_reference()
        run.wait()
        return run

    assert len(benchmark(run_chain).graph()) == len(tasks)


@pytest.mark.parametrize("count", [300, 3000])
@pytest.mark.parametrize("chained", [False, True], ids=["side-by-side", "chained"])
def test_adding_and_removing_tasks(benchmark, chained, count):
    """Ten times the tasks should take about ten times as long."""

    def add_run_and_remove():
        with Pipeline() as pipeline:
            pipeline.add_solver(EmptySolver("solver"))
            ran, tasks, after = [], [], "solver.begin_frame"
            for index in range(count):
                tasks.append(pipeline.add_task(f"task{index}", ran.append, after, "solver.kernel"))
                after = tasks[-1].name if chained else after
            pipeline.simulate(1 / 60).wait()
            for task in tasks:
                pipeline.remove(task)
            return len(ran)

    assert benchmark(add_run_and_remove) == count

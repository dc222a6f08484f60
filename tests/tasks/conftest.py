from concurrent.futures import ThreadPoolExecutor

import pytest

from support.tasks import LATCH_TIMEOUT, WORKER_COUNTS, InlineExecutor, LateExecutor
from treadle.tasks import Pipeline, Scheduler

WORKERS = {f"{count}-workers": count for count in WORKER_COUNTS}


@pytest.fixture(params=[*WORKERS, "executor", "inline-executor", "stalled-executor"])
def runner(request):
    return request.param


@pytest.fixture
def has_threads(runner):
    return runner == "executor" or bool(WORKERS.get(runner))


@pytest.fixture
def scheduler(runner, monkeypatch):
    # However busy the machine is, only the stalled executor is given up on.
    patience = 0.001 if runner == "stalled-executor" else LATCH_TIMEOUT
    monkeypatch.setattr("treadle.tasks.executor.PATIENCE", patience)
    with ThreadPoolExecutor(2) as threads:
        executors = {
            "executor": threads,
            "inline-executor": InlineExecutor(),
            "stalled-executor": LateExecutor(),
        }
        with Scheduler(WORKERS.get(runner, 0), executor=executors.get(runner)) as scheduler:
            yield scheduler


@pytest.fixture
def pipeline(scheduler):
    with Pipeline(scheduler) as pipeline:
        yield pipeline

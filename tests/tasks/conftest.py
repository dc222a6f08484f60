import pytest

from support.tasks import WORKER_COUNTS
from treadle.tasks import Pipeline, Scheduler


@pytest.fixture(params=WORKER_COUNTS, ids="{}-workers".format)
def scheduler(request):
    with Scheduler(request.param) as scheduler:
        yield scheduler


@pytest.fixture
def pipeline(scheduler):
    with Pipeline(scheduler) as pipeline:
        yield pipeline

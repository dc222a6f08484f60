import pytest

from support.cuda import SAMPLES
from treadle.cuda import Context, Module, Stream


@pytest.fixture(scope="package")
def warm_device():
    """Keeps the primary context alive between tests: making it takes most of a second."""
    context = Context()
    yield
    context.close()


@pytest.fixture
def context(warm_device):
    context = Context()
    yield context
    context.close()


@pytest.fixture
def stream(context):
    return Stream(context)


@pytest.fixture
def samples(context):
    return Module.compile(context, SAMPLES)

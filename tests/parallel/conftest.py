import pytest

from treadle.cuda import Context, Stream


@pytest.fixture(scope="package")
def stream():
    context = Context()
    yield Stream(context)
    context.close()

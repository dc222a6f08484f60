import functools

import pytest


@functools.cache
def why_no_gpu():
    from treadle.base.errors import DeviceError
    from treadle.cuda import Context

    try:
        Context().close()
    except DeviceError as error:
        return str(error)
    return None


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(f"needs a GPU: {why_no_gpu()}")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param

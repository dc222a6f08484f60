import pytest

from treadle import World


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world

import pytest

from support.deformables import KINDS
from treadle import World


@pytest.fixture(params=KINDS, ids=lambda bars: bars.solver)
def bars(request):
    return request.param


@pytest.fixture
def world(device):
    with World(device) as world:
        yield world

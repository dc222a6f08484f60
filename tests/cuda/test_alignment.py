import numpy as np
import pytest

from support.cuda import to_device, to_host
from treadle.cuda import Buffer

pytestmark = pytest.mark.gpu


@pytest.mark.parametrize(
    ("kind", "alignment"), [("device", 512), ("pinned", 256), ("mapped", 256), ("write_combined", 256)]
)
def test_buffers_are_aligned_before_and_after_growth(context, stream, kind, alignment):
    buffers = [Buffer(context, nbytes, kind) for nbytes in (1, 1, 3, 255, 257, 513, 70_001)]
    buffers[0].fill(0, stream)
    buffers[0].reserve(769, stream)
    assert {buffer.address % alignment for buffer in buffers} == {0}


def test_a_pool_that_aligns_to_only_256_is_made_up_for(context, stream, monkeypatch):
    heap, live = context._heap, {}
    allocate, free = heap.allocate, heap.free

    def allocate_badly(nbytes):
        address = allocate(nbytes + 256) + 256
        live[address] = nbytes
        return address

    def free_again(address):
        del live[address]
        free(address - 256)

    monkeypatch.setattr(heap, "allocate", allocate_badly)
    monkeypatch.setattr(heap, "free", free_again)
    with to_device(np.arange(100), stream) as buffer:
        ((start, nbytes),) = live.items()
        assert buffer.address % 512 == 0
        assert start <= buffer.address <= start + nbytes - buffer.nbytes
        assert to_host(buffer, int, stream).tolist() == list(range(100))
    assert not live

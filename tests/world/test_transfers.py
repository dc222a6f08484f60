"""Large uploads and checkpoints take other ways than small ones, and must arrive whole."""

from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from support.cloth import run
from treadle import World
from treadle.apps import scenes
from treadle.device.cpu.library import LEAST_BYTES_PAST_CACHE as LARGE
from treadle.device.cpu.library import copy_past_cache
from treadle.device.opening import open_device

SIZES = [5, LARGE - 1, LARGE, LARGE + 13, 9 * LARGE + 4]


def noise(size):
    return np.random.default_rng(size).integers(1, 256, size, np.uint8)


@pytest.mark.parametrize("size", SIZES)
def test_a_copy_past_the_cache_is_exact_and_stays_within_its_target(size):
    room, source = np.zeros(size + 64, np.uint8), noise(size + 3)[3:]
    start = 16 + -room.ctypes.data % 16
    copy_past_cache(room[start : start + size], source)
    assert np.array_equal(room[start : start + size], source)
    assert np.count_nonzero(room) == size


def test_what_is_staged_arrives_as_it_was_then(device):
    with closing(open_device(device, 0)) as opened, closing(opened.create_queue("test")) as queue:
        memories = {size: opened.allocate(size) for size in SIZES}
        for size, memory in memories.items():
            queue.stage(memory, array := noise(size))
            array[:] = 0
        queue.finish()
        for size, memory in memories.items():
            assert np.array_equal(opened.read(memory, size), noise(size))


@pytest.mark.parametrize("overlap", [False, True])
def test_a_frames_uploads_land_at_any_offset_and_in_order(device, overlap):
    sizes = [1, 3, 4, 12, 16, 8191, 8192, 8193, 40_000, 2 * LARGE, *range(20_000, 20_040)]
    with closing(open_device(device, 0)) as opened, closing(opened.create_queue("test")) as queue:
        expected = np.zeros(sum(sizes) + len(sizes), np.uint8)
        opened.write(memory := opened.allocate(len(expected)), expected)
        for frame in range(2):
            offset = 0
            for size in sizes:
                queue.stage(memory, array := noise(size + frame)[frame:], offset)
                expected[offset : offset + size] = array
                offset += size // 2 if overlap else size + frame
            queue.start()
            queue.fence().synchronize()
            assert np.array_equal(opened.read(memory, len(expected)), expected)


@pytest.mark.gpu
def test_the_first_cloth_and_body_load_no_kernel():
    with World("cuda", on_device_error="raise") as world:
        loaded = set(world.cuda_context._modules)
        scenes.cape(world), scenes.pile(world, 3)
        run(world, 2)
        assert set(world.cuda_context._modules) == loaded


@pytest.mark.gpu
def test_a_fetch_of_several_pieces_arrives_whole(monkeypatch):
    monkeypatch.setattr("treadle.device.gpu.device.FETCH_PIECE_BYTES", 4 * LARGE)
    with closing(open_device("cuda", 0)) as opened, closing(opened.create_queue("test")) as queue:
        fetched = {}
        for size in (*SIZES, 8 * LARGE, 7):
            memory = opened.allocate(size)
            opened.write(memory, noise(size))
            fetched[size] = opened.fetch(memory, queue.mark())
    assert all(np.array_equal(data, noise(size)) for size, data in fetched.items())


@pytest.mark.gpu
@pytest.mark.parametrize("scene", [scenes.crowd, scenes.pile])
def test_a_checkpoint_pins_no_memory_in_a_running_game(monkeypatch, scene):
    with World("cuda", on_device_error="raise", checkpoint_interval=0.1) as world:
        scene(world)
        run(world, 2)
        monkeypatch.setattr("treadle.device.gpu.pinned.Buffer", refuse := Mock(side_effect=MemoryError))
        run(world, 10)
    refuse.assert_not_called()

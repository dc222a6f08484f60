import pickle

import numpy as np
import pytest

from support.touching import add_all, rig_in, run
from treadle import World
from treadle.core import meeting


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    return rig_in(tmp_path_factory.mktemp("rig"))


def motion_of(world):
    items = [*world.cloths, *world.ropes, *world.soft_bodies]
    return [getattr(item, name).tobytes() for item in items for name in ("positions", "velocities")]


def test_a_snapshot_a_file_and_a_pickle_replay_bit_for_bit(device, rig, tmp_path):
    with World(device=device) as world:
        add_all(world, rig)
        world.characters[0].pose("Run", 0.1)
        run(world, 0.2)
        snapshot, pickled = world.snapshot(), pickle.dumps(world)
        world.save(tmp_path / "all.world")
        run(world, 0.2)
        wanted = motion_of(world)
        assert all(np.isfinite(np.frombuffer(each, np.float32)).all() for each in wanted)
        for item in (world.characters[0], world.cloths[0], world.soft_bodies[0]):
            world.remove(item)
        run(world, 0.05)
        world.restore(snapshot)
        run(world, 0.2)
        assert motion_of(world) == wanted
    for make in (lambda: World.load(tmp_path / "all.world", device=device), lambda: pickle.loads(pickled)):
        with make() as other:
            run(other, 0.2)
            assert motion_of(other) == wanted


def test_threads_change_no_bit(rig, monkeypatch):
    monkeypatch.setitem(meeting.NODES_PER_MEMBER, "cpu", 64)
    results = []
    for workers in (1, 2):
        with World(device="cpu", workers=workers) as world:
            add_all(world, rig)
            run(world, 0.15)
            results.append(motion_of(world))
    assert results[0] == results[1]

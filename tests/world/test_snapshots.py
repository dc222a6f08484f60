import copy
import pickle

import numpy as np
import pytest

from support.cloth import run
from support.wardrobe import dress, play, results, settings
from treadle import ClosedError, Fabric, Snapshot, TreadleError, World
from treadle.apps import scenes
from treadle.tasks import GraphError, Solver, TaskError


class Clock(Solver):
    def __init__(self):
        super().__init__("clock")
        self.time = np.zeros(1)

    def end_frame(self, dt):
        self.time += dt

    def get_state(self):
        return {"time": self.time}

    def set_state(self, state):
        self.time = state["time"]


@pytest.mark.parametrize("moment", [0, 1, 3, 4, 6, 8, 11, 17])
def test_a_snapshot_replays_bit_for_bit(device, moment):
    with World(device) as world, World(device) as undisturbed, World(device) as other:
        dress(undisturbed)
        play(undisturbed, 0, 24)
        dress(world)
        play(world, 0, moment)
        then, snapshot = (results(world), settings(world)), world.snapshot()
        play(world, moment, 24)
        assert results(world) == results(undisturbed)
        for replaying in (world, world, other):
            replaying.restore(snapshot)
            assert (results(replaying), settings(replaying)) == then
            replaying.restore(replaying.snapshot())
            play(replaying, moment, 24)
            assert results(replaying) == results(undisturbed)


def test_the_plain_path_comes_back_too(device):
    with World(device) as world:
        cape = scenes.cape(world)
        run(world, 7, 0.016)
        snapshot = world.snapshot()
        run(world, 9)
        expected = cape.positions
        cape.origin, cape.planes, cape.pinned, world.gravity = (1, 0, 0), [(0, 1, 0, 0.1)], "left", (0, 1, 0)
        world.colliders.spheres = [(0, 0, 0, 0.3)]
        run(world, 2)
        world.restore(snapshot)
        run(world, 9)
        assert np.array_equal(cape.positions, expected)
        assert not cape.planes.size + world.colliders.spheres.size


def test_a_sleeping_cloth_sleeps_on_and_can_be_woken(device):
    with World(device) as world:
        cape = scenes.cape(world)
        run(world, 5)
        cape.sleep()
        run(world, 4)
        snapshot, asleep = world.snapshot(), cape.positions
        cape.wake()
        run(world, 3)
        world.restore(snapshot)
        for _ in range(3):
            run(world, 1)
            assert cape.asleep
            assert np.array_equal(cape.positions, asleep)
        cape.friction = 0.1
        run(world, 1)
        assert not cape.asleep


def test_handles_survive_and_the_removed_come_back(device):
    with World(device) as world:
        cape, crowd = scenes.cape(world), scenes.crowd(world, 2)
        member = crowd[1]
        run(world, 3)
        snapshot = world.snapshot()
        run(world, 2)
        expected = member.positions
        world.remove(cape)
        world.remove(crowd)
        newcomer = scenes.cape(world)
        frame = world.simulate(1 / 60)
        world.restore(snapshot)
        assert frame.done
        assert world.cloths[0] is cape
        assert world.cloths == [cape, crowd]
        run(world, 2)
        assert np.array_equal(member.positions, expected)
        with pytest.raises(ClosedError):
            _ = newcomer.positions


def test_a_snapshot_includes_the_frame_in_flight(device):
    with World(device) as world:
        cape = scenes.cape(world)
        world.simulate(1 / 60)
        snapshot, expected = world.snapshot(), cape.positions
        run(world, 1)
        world.restore(snapshot)
        assert np.array_equal(cape.positions, expected)
        assert expected[:, 1].min() < 0


def test_a_users_solver_takes_part_through_its_hooks(tmp_path):
    with World("cpu") as world:
        clock = world.add_solver(Clock())
        run(world, 2, 0.0625)
        snapshot = world.snapshot()
        world.save(tmp_path / "world")
        for _ in range(2):
            run(world, 3)
            world.restore(snapshot)
            assert clock.time == 0.125
    with World.load(tmp_path / "world", "cpu") as world:
        world.save(tmp_path / "again")
    with World.load(tmp_path / "again", "cpu") as world:
        assert world.add_solver(Clock()).time == 0.125


def test_a_solver_without_hooks_is_named(tmp_path):
    with World("cpu") as world:
        cape, snapshot = scenes.cape(world), world.snapshot()
        run(world, 1)
        smoke, before = world.add_solver(Solver("smoke")), cape.positions
        for call in (
            world.snapshot,
            lambda: world.restore(snapshot),
            lambda: world.save(tmp_path / "world"),
            lambda: world.migrate("cpu"),
        ):
            with pytest.raises(TreadleError, match="solver 'smoke' has no"):
                call()
        with pytest.raises(TypeError, match="'smoke'"):
            pickle.dumps(world)
        world.remove(smoke)
        world.add_solver(Clock())
        with pytest.raises(TreadleError, match="no state for solver 'clock'"):
            world.restore(snapshot)
        assert np.array_equal(cape.positions, before)
        assert not list(tmp_path.iterdir())


def test_misuse_is_refused():
    with World("cpu", max_dt=0.001) as quick, World("cpu") as world:
        quick.add_cloth(Fabric.grid(2, 2), frequency=1e6)
        with pytest.raises(ValueError, match="substeps"):
            world.restore(quick.snapshot())
        with pytest.raises(TypeError, match="snapshot must be a Snapshot"):
            world.restore("world.treadle")
        with pytest.raises(TypeError, match=r"World\.snapshot"):
            Snapshot()
        world.add_task("rewind", lambda _: world.snapshot())
        with pytest.raises(TaskError, match=r"snapshot\(\) cannot be called from inside task") as failure:
            run(world, 1)
        assert isinstance(failure.value.__cause__, GraphError)
    with pytest.raises(ClosedError):
        world.snapshot()


class Lift:
    def __init__(self, cloth):
        self.cloth = cloth

    def __call__(self, frame):
        self.cloth.origin = self.cloth.origin + (0, frame.dt, 0)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_world_pickles_with_its_tasks_and_handles(device, duplicate):
    with World(device, max_dt=0.05, workers=1) as world:
        dress(world)
        member = world.cloths[3][2]
        world.add_task("second", Lift(member), before="cloth.begin_frame")
        world.add_task("first", Lift(world.cloths[1]), before="second", on_host_thread=True)
        play(world, 0, 6)
        twin_member, twin = duplicate((member, world))
        with twin:
            assert (twin.device, twin.max_dt) == (world.device, 0.05)
            assert twin_member == twin.cloths[3][2] != member
            for each in (world, twin):
                play(each, 6, 12)
            assert results(twin) == results(world)
            assert set(twin.frame_graph().edges) == set(world.frame_graph().edges)


def test_a_snapshot_pickles():
    with World("cpu") as world:
        dress(world)
        play(world, 0, 3)
        sent, then = pickle.dumps(world.snapshot()), results(world)
        play(world, 3, 5)
        world.restore(pickle.loads(sent))
        assert results(world) == then

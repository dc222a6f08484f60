import gc
import threading

import networkx
import numpy as np
import pytest

import treadle
from support.cloth import run
from treadle import ClosedError, DeviceError, Fabric, World
from treadle.apps import scenes
from treadle.tasks import GraphError, Scheduler, Solver, TaskError

CHAIN = [
    "cloth.begin_frame",
    "dispatcher.pre_launch",
    "cloth.kernel",
    "dispatcher.post_launch",
    "cloth.end_frame",
    "frame.done",
]


def cape_after(device, frames):
    with World(device) as world:
        cape = scenes.cape(world)
        run(world, frames)
        return cape.positions


def test_every_public_name_exists():
    assert [getattr(treadle, name).__name__ for name in treadle.__all__] == treadle.__all__
    with pytest.raises(AttributeError, match="Wrold"):
        _ = treadle.Wrold


def test_the_frame_graph_is_what_ran(device):
    with World(device) as world:
        run(world, 1)
        assert "cloth.kernel" not in world.frame_graph()
        scenes.cape(world)
        run(world, 1)
        graph = world.frame_graph()
        assert list(networkx.topological_sort(graph)) == CHAIN
        assert graph.nodes["cloth.kernel"]["duration"] > 0


def test_a_second_solver_shares_the_gates(device):
    with World(device) as world:
        scenes.cape(world)
        other = world.add_solver(Solver("smoke"))
        run(world, 1)
        graph = world.frame_graph()
        assert set(graph.predecessors("dispatcher.pre_launch")) == {"cloth.begin_frame", "smoke.begin_frame"}
        world.remove(other)
        run(world, 1)
        assert set(world.frame_graph()) == set(CHAIN)


@pytest.mark.parametrize("workers", [0, 2])
def test_tasks_change_and_read_cloth_within_a_frame(device, workers):
    with World(device, scheduler=Scheduler(workers)) as world:
        cloth = world.add_cloth(Fabric.grid(2, 2), thickness=0)
        heights = []
        world.add_task(
            "lift", lambda _: setattr(cloth, "planes", [(0, 1, 0, -1)]), before="cloth.begin_frame"
        )
        world.add_task("draw", lambda _: heights.append(cloth.positions[0, 1]), after="cloth.end_frame")
        run(world, 1)
        assert heights == [pytest.approx(1)]


def test_during_a_frame_reads_give_the_last_one_and_changes_wait_for_the_next(device):
    with World(device) as world:
        cape = scenes.cape(world)
        run(world, 3)
        frame = world.simulate(1 / 60)
        assert np.array_equal(cape.positions, cape_after(device, 3))
        cape.enabled = False
        newcomer = scenes.cape(world)
        frame.wait()
        assert np.array_equal(newcomer.positions, newcomer.fabric.vertices)
        run(world, 2)
        assert np.array_equal(cape.positions, cape_after(device, 4))
        assert np.array_equal(newcomer.positions, cape_after(device, 2))


@pytest.mark.parametrize("workers", [0, 2])
def test_polling_finishes_a_frame(device, workers):
    with World(device, workers=workers) as world:
        cape = scenes.cape(world)
        frame = world.simulate(1 / 60)
        while not frame.done:
            pass
        assert np.array_equal(cape.positions, cape_after(device, 1))


@pytest.mark.parametrize("step", ["_record", "_replay"])
def test_a_failed_frame_is_dropped_and_the_next_one_runs(device, monkeypatch, step):
    def refuse(*arguments):
        raise DeviceError("refused")

    with World(device, on_device_error="raise") as world:
        cape = scenes.cape(world)
        run(world, 2)
        newcomer = scenes.cape(world)
        with monkeypatch.context() as patch:
            patch.setattr(world._cloth.simulation, step, refuse)
            with pytest.raises(TaskError, match=r"cloth\.(begin_frame|kernel).*refused"):
                run(world, 1)
        assert np.array_equal(cape.positions, cape_after(device, 2))
        run(world, 1)
        assert np.array_equal(cape.positions, cape_after(device, 3))
        assert np.array_equal(newcomer.positions, cape_after(device, 1))


def test_clear_removes_everything(device):
    with World(device) as world:
        scenes.cape(world)
        world.add_task("draw", lambda _: None, after="cloth.end_frame")
        world.add_solver(Solver("smoke"))
        world.add_solver(Solver("water"))
        run(world, 1)
        world.clear()
        assert world.cloths == []
        cape = scenes.cape(world)
        run(world, 2)
        assert set(world.frame_graph()) == set(CHAIN)
        assert np.array_equal(cape.positions, cape_after(device, 2))


def test_a_closed_world_says_so(device):
    world = World(device)
    cape = scenes.cape(world)
    frame = world.simulate(1 / 60)
    world.close()
    world.close()
    assert frame.done
    for use in (lambda: world.step(0.01), lambda: scenes.cape(world), lambda: cape.positions):
        with pytest.raises(ClosedError, match="closed"):
            use()


def test_a_task_cannot_close_its_own_world():
    with World("cpu") as world:
        cape = scenes.cape(world)
        world.add_task("quit", lambda _: world.close(), after="cloth.kernel")
        with pytest.raises(TaskError) as failure:
            run(world, 1)
        assert isinstance(failure.value.__cause__, GraphError)
        assert np.array_equal(cape.positions, cape_after("cpu", 1))


def test_a_world_may_be_dropped_in_mid_frame(device):
    for _ in range(3):
        world = World(device)
        scenes.crowd(world, 64)
        world.simulate(0.1)
        del world
        gc.collect()
    assert np.isfinite(cape_after(device, 1)).all()


def test_worlds_run_side_by_side_on_threads(device):
    results = []
    threads = [threading.Thread(target=lambda: results.append(cape_after(device, 30))) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert np.array_equal(results, [cape_after(device, 30)] * 4)


@pytest.mark.gpu
def test_auto_takes_a_gpu_that_works():
    with World() as world:
        assert world.device == "cuda:0"


def test_auto_takes_the_cpu_when_the_gpu_does_not_work(monkeypatch):
    def refuse(ordinal):
        raise DeviceError("no driver")

    monkeypatch.setattr("treadle.device.gpu.device.find_device", refuse)
    with World() as world:
        assert world.device == "cpu"
    with pytest.raises(DeviceError, match=r"'cuda'.*no driver"):
        World("cuda")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"device": "gpu"}, ValueError, "device must be 'auto'"),
        ({"device": 0}, TypeError, "device must be a name"),
        ({"device": "cuda:99"}, DeviceError, "cuda:99"),
        ({"gravity": -9.81}, ValueError, "gravity must be 3 numbers"),
        ({"workers": -1}, ValueError, "workers must be between"),
        ({"max_dt": 0}, ValueError, "max_dt must be between"),
        ({"scheduler": 4}, TypeError, "scheduler must be"),
    ],
)
def test_a_bad_world_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        World(**options)


def test_ctrl_c_just_after_a_launch_leaves_nothing_running_on_freed_memory(monkeypatch):
    with World("cpu", workers=0) as world:
        crowd, pool = scenes.crowd(world, 8), world._runtime.device.pool
        submit = pool._submit

        def interrupted(*arguments):
            submit(*arguments)
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(pool, "_submit", interrupted)
            run(world, 1)
        assert not pool.reached(pool.last_ticket())
        world.remove(crowd)
        cape = scenes.cape(world)
        run(world, 1)
        assert np.array_equal(cape.positions, cape_after("cpu", 1))


def test_a_plan_that_fails_is_made_again(device, monkeypatch):
    with World(device) as world:
        cloth = world.add_cloth(Fabric.grid(8, 8))
        world.step(1 / 60)
        world.add_plane(offset=0.1)
        with monkeypatch.context() as patch:
            patch.setattr(world._cloth.simulation._backend, "record", lambda *_: 1 / 0)
            with pytest.raises(TaskError, match="ZeroDivisionError"):
                world.step(1 / 60)
        for _ in range(15):
            world.step(1 / 60)
        assert cloth.bounds[:, 1] == pytest.approx(-0.095, abs=1e-3)

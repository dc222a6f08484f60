import gc
import weakref
from functools import partial

import numpy as np
import pytest

from support.cloth import run
from support.programs import output_of
from treadle import ClosedError, DeviceWarning, Fabric, Sphere, World
from treadle.apps import scenes
from treadle.apps.scenes import figure
from treadle.cuda import Array, Buffer, dlpack
from treadle.parallel import ReorderPlan, ScanPlan, SortPlan
from treadle.tasks import TaskError

NAMES = ("positions", "velocities", "normals", "world_positions")
SQUARE = Fabric.grid(12, 12, pinned="back")


def on_host(array):
    return array.copy() if isinstance(array, np.ndarray) else array.numpy()


@pytest.fixture(params=["torch", "cupy"])
def to_gpu(request):
    """Turns a NumPy array into one of that library."""
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda array, dtype=np.float32: library.from_numpy(np.array(array, dtype)).cuda()
    return lambda array, dtype=np.float32: library.asarray(np.array(array, dtype))


@pytest.mark.parametrize("name", NAMES)
def test_a_device_array_has_what_reading_gives(device, name):
    with World(device) as world:
        batch = world.add_cloths(SQUARE, 3, origin=(1, 2, 3), frequency=[200, 300, 400])
        for frames in (0, 5, 1):
            run(world, frames)
            for handle in (batch, batch[2]):
                assert np.array_equal(on_host(handle.device_array(name)), getattr(handle, name))
        batch[1].positions = SQUARE.vertices
        assert np.array_equal(on_host(batch.device_array(name)), getattr(batch, name))


def test_it_holds_its_values_through_the_next_frame_and_outlives_its_world(device):
    with World(device) as world:
        cape = scenes.cape(world)
        run(world, 3)
        expected, views = [getattr(cape, name) for name in NAMES], [cape.device_array(name) for name in NAMES]
        world.simulate(1 / 60)
        assert cape.device_array() is views[0]
        world.remove(cape)
        scenes.cape(world)
        run(world, 3)
        with pytest.raises(ClosedError):
            cape.device_array()
        context = world.cuda_context
    assert all(map(np.array_equal, map(on_host, views), expected))
    del views
    gc.collect()
    assert context is None or context.closed


def test_normals_in_every_frame_take_turns_at_two_pieces_of_memory(device):
    with World(device) as world:
        cape, lent = scenes.cape(world), []
        run(world, 1)
        for _ in range(6):
            expected = cape.normals
            lent.append(cape.device_array("normals"))
            run(world, 1)
            assert np.array_equal(on_host(cape.device_array("normals")), cape.normals)
            assert np.array_equal(on_host(lent[-1]), expected)
        assert len({each.ctypes.data if device == "cpu" else each.buffer.address for each in lent}) == 2


def test_nothing_piles_up_while_a_game_is_paused(device):
    with World(device) as world:
        cloth, lent = world.add_cloth(SQUARE), []
        for height in range(20):
            cloth.positions = SQUARE.vertices + (0, height, 0)
            lent.append(weakref.ref(cloth.device_array("normals")))
            world.step(0.0)
        assert sum(array() is not None for array in lent) == 1
        assert len(world._cloth.simulation.group(cloth._identity).edits.placements.since(0)) == 1


def test_no_read_makes_a_frame_run():
    """With no workers, a frame only runs when something waits for it."""
    with World("cpu", workers=0) as world:
        cape, ball = scenes.cape(world), world.add_body(Sphere(1), (9, 0, 0))
        run(world, 1)
        world.simulate(1 / 60)
        for _ in range(2):
            _ = (
                cape.normals,
                cape.device_array("normals"),
                ball.position,
                world.cast_rays(np.eye(3), (1, 0, 0)),
            )
        pool = world._runtime.device.pool
        assert not pool.reached(pool.last_ticket())


def test_on_the_cpu_it_is_the_solvers_own_memory():
    with World("cpu") as world:
        crowd = scenes.crowd(world, 2)
        run(world, 1)
        assert np.shares_memory(crowd.device_array(), crowd[1].device_array())
        assert not crowd.device_array().flags.writeable
        with pytest.raises(ValueError, match="name must be one of 'positions'"):
            crowd.device_array("bounds")


@pytest.mark.gpu
@pytest.mark.parametrize("first", ["torch", "treadle"])
def test_pytorch_and_a_world_take_turns(first):
    pytest.importorskip("torch")
    program = f"""
        if {first == "torch"}:
            import torch
            torch.ones(1, device="cuda")
        import treadle
        from treadle.apps import scenes
        with treadle.World("cuda") as world:
            cape = scenes.cape(world)
            world.step(1 / 60)
            import torch
            total, expected, addresses = torch.zeros((), device="cuda", dtype=torch.float64), 0.0, set()
            for _ in range(1000):
                world.step(1 / 60)
                tensor = torch.from_dlpack(cape.device_array())
                total += tensor.double().sum()
                addresses.add(tensor.data_ptr())
                expected += cape.positions.sum(dtype=float)
            outputs = world._cloth.simulation.group(cape._identity).outputs
            print(addresses == {{address for address, _ in outputs.regions()}})
        print(abs(total.item() / expected - 1) < 1e-9, torch.isfinite(tensor).all().item())
    """
    assert output_of(program) == ["True", "True True"]


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["positions", "normals"])
@pytest.mark.parametrize("then", ["frames", "reset", "close"])
def test_work_that_is_slow_to_start_still_sees_its_own_frame(name, then):
    torch = pytest.importorskip("torch")
    with World("cuda") as world:
        crowd = scenes.crowd(world, 8)
        run(world, 3)
        expected = getattr(crowd, name)
        torch.from_dlpack(crowd.device_array(name)).clone()  # loads the kernel, which would wait
        torch.cuda._sleep(100_000_000)
        copy = torch.from_dlpack(crowd.device_array(name)).clone()
        if then == "reset":
            crowd.reset()
        for _ in range(4 * (then != "close")):
            run(world, 1)
            crowd.device_array(name)
    assert np.array_equal(copy.cpu(), expected)


@pytest.mark.gpu
def test_cupy_takes_it_by_either_protocol():
    cupy = pytest.importorskip("cupy")
    with World("cuda") as world, cupy.cuda.Stream(non_blocking=True):
        crowd = scenes.crowd(world, 64)
        run(world, 3)
        view = crowd.device_array("normals")
        for array in (cupy.asarray(view), cupy.from_dlpack(view)):
            assert array.data.ptr == view.buffer.address
            assert np.array_equal(array.get(), crowd.normals)


def test_numpy_takes_it_on_the_cpu(device):
    with World(device) as world:
        cape = scenes.cape(world)
        run(world, 1)
        assert np.array_equal(np.from_dlpack(cape.device_array(), device="cpu"), cape.positions)
        capsule = cape.device_array().__dlpack__(max_version=(1, 0))
        assert dlpack.describe(capsule)["data"][1]


@pytest.mark.gpu
def test_nothing_of_ours_writes_to_it():
    with World("cuda") as world:
        cape = scenes.cape(world)
        run(world, 1)
        view, context = cape.device_array(), world.cuda_context
        stream, other = view.stream, Buffer(context, 64)
        for array in (view, view.buffer):
            for write in (
                partial(SortPlan(stream, 16, np.float32).sort, array),
                partial(SortPlan(stream, 16).sort, other, array),
                partial(SortPlan(stream, 16).argsort, other, array),
                partial(ScanPlan(stream, 16).scan, array),
                partial(ReorderPlan(stream, 16, 12).reorder, array, other),
            ):
                with pytest.raises(ValueError, match="is read-only"):
                    write()
        for write in (
            partial(view.buffer.fill, 0),
            partial(view.buffer.upload, np.ones(3)),
            partial(view.buffer.copy_from, other),
            partial(Array(context, 4, np.float32).copy_to_buffer, view.buffer),
        ):
            with pytest.raises(ValueError, match="is read-only"):
                write(stream)
        other.copy_from(view.buffer, stream, nbytes=64)
        assert np.array_equal(view.numpy(), cape.positions)


@pytest.mark.gpu
def test_pytorch_takes_it_by_either_protocol_and_either_version():
    torch = pytest.importorskip("torch")
    with World("cuda") as world:
        cape = scenes.cape(world)
        run(world, 1)
        view = cape.device_array()
        for tensor in (
            torch.from_dlpack(view),
            torch.from_dlpack(view.__dlpack__()),
            torch.as_tensor(view, device="cuda"),
        ):
            assert tensor.data_ptr() == view.buffer.address
            assert np.array_equal(tensor.cpu(), cape.positions)


def dressed(world, count=3):
    fabric, skin = figure.cape()
    return world.add_cloths(fabric, count, skin=skin, bones=figure.bones(0))


@pytest.mark.gpu
def test_bones_and_colliders_come_from_the_gpu_without_a_download(to_gpu, monkeypatch):
    def animate(world, convert, frames):
        capes = world.cloths[0]
        for frame in frames:
            capes.bones = convert(figure.bones(np.array([0.5, 1, 1.5]) * frame / 60))
            capes.spheres = convert([(0, 1, -0.4 + frame / 100, 0.15)])
            capes[1].capsules = convert([[(-1, 1.2, -0.5 + frame / 50, 0.1), (1, 1.2, -0.3, 0.1)]])
            world.step(1 / 60)

    with World("cuda") as world, World("cuda") as from_host:
        capes, twins = dressed(world), dressed(from_host)
        animate(from_host, np.float32, range(12))
        animate(world, to_gpu, range(1))
        with monkeypatch.context() as patch:
            patch.delattr("treadle.cuda.foreign.to_host")
            patch.delattr("treadle.cloth.tracks.Track.set")
            animate(world, to_gpu, range(1, 8))
        snapshot = world.snapshot()
        for _ in range(2):
            world.restore(snapshot)
            animate(world, to_gpu, range(8, 12))
            assert np.array_equal(capes.positions, twins.positions)
        assert np.array_equal(capes.bones, twins.bones)


@pytest.mark.gpu
def test_an_array_given_during_a_frame_is_for_the_next_and_may_change_at_once(to_gpu):
    with World("cuda") as world, World("cuda") as from_host:
        for each, convert in ((world, to_gpu), (from_host, np.float32)):
            crowd = scenes.crowd(each, 256)
            run(each, 20)
            crowd.sleep_speed = 100
            frame = each.simulate(0.1)
            crowd.spheres = spheres = convert([(0, -0.5, -0.2, 0.3)])
            spheres *= 0
            frame.wait()
            run(each, 2)
        assert np.array_equal(world.cloths[0].positions, crowd.positions)


@pytest.mark.gpu
def test_any_other_array_on_the_gpu_is_downloaded(to_gpu, device):
    with World(device) as world:
        cloth = world.add_cloth(SQUARE, planes=to_gpu([(0, 2, 0, 1)]), spheres=[(0, 0, 0, 1)])
        run(world, 1)
        cloth.spheres = to_gpu([(0, 1, 0, 0.5)], np.float64)
        world.colliders.spheres = to_gpu([(0, 1, 0, 0.25)])
        assert cloth.planes.tolist() == [[0, 1, 0, 0.5]]
        assert (cloth.spheres[0, 3], world.colliders.spheres[0, 3]) == (0.5, 0.25)
        with pytest.raises(ValueError, match="spheres must have shape"):
            cloth.spheres = to_gpu([(0, 1, 0)])


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("spheres", lambda rows: rows * (1, 1, 1, -1)),
        ("spheres", lambda rows: np.where(np.arange(3)[:, None, None] == 2, np.nan, rows + 1)),
        ("bones", lambda rows: rows.swapaxes(-1, -2).copy()),
    ],
)
def test_a_bad_array_on_the_gpu_is_ignored_and_reported_at_wait(to_gpu, name, spoil):
    with World("cuda") as world:
        capes = dressed(world)
        capes.spheres, capes.bones = [(0, 1, -1, 0.1)], figure.bones(0.1)
        run(world, 1)
        good = getattr(capes, name)
        setattr(capes, name, to_gpu(spoil(good)))
        with pytest.raises(TaskError, match=f"{name} must be finite"):
            run(world, 1)
        run(world, 2)
        assert np.array_equal(getattr(capes, name), good)
        assert not capes.failed.any()


@pytest.mark.gpu
def test_an_array_given_once_outlasts_the_device(to_gpu, monkeypatch):
    from treadle import DeviceError

    def faulted(*arguments, **options):
        raise DeviceError("faulted")

    with World("cuda") as world:
        cape = scenes.cape(world)
        run(world, 1)
        cape.spheres = to_gpu([(0, -1, 0, 0.25)])
        run(world, 2)
        monkeypatch.setattr(world._runtime.device, "read", faulted)
        with pytest.warns(DeviceWarning):
            _ = cape.positions
        assert cape.spheres.tolist() == [[0, -1, 0, 0.25]]


def test_the_frame_graph_has_the_devices_time(device):
    with World(device) as world:
        scenes.crowd(world, 32)
        run(world, 3)
        world.simulate(1 / 60)
        graph = world.frame_graph()
        kernel = graph.nodes["cloth.kernel"]
        assert kernel["stream"] == f"{world.device} cloth"
        assert 0 < kernel["device_time"] < graph.graph["duration"]
        assert kernel["device_start"] == pytest.approx(kernel["start"], abs=graph.graph["duration"])
        assert "cloth.kernel" in graph.critical_path

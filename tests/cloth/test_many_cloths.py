import weakref

import numpy as np
import pytest

from support.cloth import irregular, run
from treadle import ClosedError, Cloth, Fabric, World
from treadle.apps import scenes
from treadle.device.cpu.library import instruction_sets

SMALL = Fabric.grid(6, 5, pinned="back")
SPHERE = (0, -0.3, 0, 0.25)


def alone(device, fabric, frames, **settings):
    with World(device) as world:
        cloth = world.add_cloth(fabric, **settings)
        run(world, frames)
        return cloth.positions


def test_mixed_cloths_each_move_as_they_would_alone(device):
    """The sizes reach every residence and both kernels, so this also shows that a plan changes no result."""
    cases = [(2, 60), (9, 1000), (32, 300), (60, 90), (100, 300), (125, 120), (160, 450)]
    fabrics = [Fabric.grid(side, side, pinned=[0, 1]) for side, _ in cases]
    with World(device, workers=4) as world:
        scenes.crowd(world, 600 if device == "cuda" else 3)
        cloths = [
            world.add_cloth(fabric, frequency=frequency, spheres=[SPHERE])
            for fabric, (_, frequency) in zip(fabrics, cases, strict=True)
        ]
        run(world, 12)
        for cloth in cloths:
            expected = alone(device, cloth.fabric, 12, frequency=cloth.frequency, spheres=[SPHERE])
            assert np.array_equal(cloth.positions, expected)


@pytest.mark.gpu
def test_more_large_cloths_than_the_gpu_has_teams_for():
    fabric = scenes.cape_fabric(125)
    with World("cuda") as world:
        batch = world.add_cloths(fabric, 150)
        run(world, 2)
        assert (batch.positions == alone("cuda", fabric, 2)).all()


def cpu_result(workers):
    with World("cpu", workers=workers) as world:
        colliders = {
            "spheres": [SPHERE],
            "capsules": [[(0, -0.2, 0.3, 0.1), SPHERE]],
            "planes": [(0, 1, 1, 0.3)],
        }
        cloths = [world.add_cloth(irregular(side, pinned=[0]), **colliders) for side in (7, 21, 30, 150)]
        run(world, 10)
        return np.concatenate([array for cloth in cloths for array in (cloth.positions, cloth.bounds)])


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_the_thread_count_changes_no_bit(workers):
    assert np.array_equal(cpu_result(workers), cpu_result(0))


@pytest.mark.parametrize("kernels", instruction_sets()[:-1])
def test_simd_gives_the_scalar_kernels_bits(monkeypatch, kernels):
    monkeypatch.setenv("TREADLE_CPU_KERNELS", "scalar")
    expected = cpu_result(1)
    monkeypatch.setenv("TREADLE_CPU_KERNELS", kernels)
    assert np.array_equal(cpu_result(1), expected)


def test_a_batch_takes_one_value_or_one_for_each_cloth(device):
    spheres = np.add([[SPHERE]], np.arange(3)[:, None, None] * (0.1, 0, 0, 0))
    with World(device) as world:
        batch = world.add_cloths(SMALL, 3, damping=2, frequency=[120, 300, 500], spheres=spheres)
        batch[-1].friction = 0
        run(world, 20)
        assert batch.positions.shape == batch.velocities.shape == (3, 30, 3)
        assert (batch.bounds.shape, batch.spheres.shape, batch.strain().shape) == (
            (3, 2, 3),
            (3, 1, 4),
            (3, 44),
        )
        assert (batch.damping.tolist(), batch.friction.tolist()) == ([2, 2, 2], [0.5, 0.5, 0])
        for index, cloth in enumerate(batch):
            assert isinstance(cloth, Cloth)
            assert cloth == batch[index] != batch
            settings = {
                name: getattr(cloth, name) for name in ("damping", "frequency", "friction", "spheres")
            }
            assert np.array_equal(cloth.positions, alone(device, SMALL, 20, **settings))
            assert np.array_equal(cloth.positions, batch.positions[index])


def test_one_cloth_of_a_batch_is_read_on_its_own(device):
    with World(device) as world:
        batch = world.add_cloths(SMALL, 3, damping=[0, 3, 6])
        run(world, 10)
        parts = [(batch[index].positions, batch[index].bounds) for index in (2, 0, 1)]
        assert np.array_equal([positions for positions, _ in parts], batch.positions[[2, 0, 1]])
        assert np.array_equal([bounds for _, bounds in parts], batch.bounds[[2, 0, 1]])


def test_the_cloths_of_a_batch_may_differ_in_their_number_of_colliders(device):
    with World(device) as world:
        batch = world.add_cloths(SMALL, 2, spheres=[SPHERE])
        run(world, 5)
        batch[0].spheres = [SPHERE, (0.3, -0.3, 0.3, 0.2), (-0.3, -0.3, 0.3, 0.2)]
        run(world, 20)
        assert [len(cloth.spheres) for cloth in batch] == [3, 1]
        assert np.array_equal(batch[1].positions, alone(device, SMALL, 25, spheres=[SPHERE]))
        assert not np.array_equal(batch[0].positions, batch[1].positions)
        with pytest.raises(ValueError, match=r"read batch\[i\].spheres"):
            _ = batch.spheres


def test_adding_and_removing_leaves_the_others_alone(device, monkeypatch):
    with World(device) as world, World(device) as quiet:
        capes, twins = [scenes.cape(world) for _ in range(100)], scenes.crowd(quiet, 100)
        run(world, 5)
        monkeypatch.delattr("treadle.cuda.compiler.compile_text")
        newcomer = world.add_cloth(irregular(20, pinned="back"))
        run(world, 5)
        assert np.array_equal(newcomer.positions[:20], newcomer.fabric.vertices[:20])
        world.remove(newcomer)
        world.remove(capes.pop(0))
        run(world, 5)
        run(quiet, 15)
        assert world.cloths == capes
        assert np.array_equal([cape.positions for cape in capes], twins.positions[1:])


def test_cycles_of_add_step_remove_free_all_their_memory(device, monkeypatch):
    with World(device) as world:
        world.remove(world.add_cloth(SMALL))  # the solver keeps a few bytes of its own from its first use
        live, allocate = weakref.WeakSet(), world._runtime.device.allocate

        def counted_allocate(nbytes):
            live.add(memory := allocate(nbytes))
            return memory

        def in_use():
            return [
                memory for memory in live if (memory.bytes.size if device == "cpu" else not memory.closed)
            ]

        monkeypatch.setattr(world._runtime.device, "allocate", counted_allocate)
        for cycle in range(200):
            cloth = world.add_cloth(SMALL, spheres=[SPHERE])
            frame = world.simulate(1 / 60)
            assert in_use()
            if cycle % 2:
                frame.wait()
            world.remove(cloth)
            frame.wait()
            world._cloth.simulation._checkpoints.latest()  # one on its way has memory of its own
            assert not in_use()


def test_a_removed_handle_raises(device):
    with World(device) as world:
        batch = world.add_cloths(SMALL, 2)
        member = batch[0]
        world.remove(batch)
        for use in (
            lambda: batch.positions,
            lambda: member.damping,
            lambda: setattr(member, "spheres", []),
            lambda: world.remove(batch),
        ):
            with pytest.raises(ClosedError, match="removed"):
                use()

"""A result that is read in every frame leaves the GPU before it is asked for. Nothing else may show that."""

import numpy as np
import pytest

from treadle import Sphere, World
from treadle.apps import scenes

DT = 1 / 60


@pytest.fixture(params=[1, 40], ids=["small", "large"])
def twins(request, device):
    """The second is only read through a snapshot's round trip, which reads nothing ahead."""
    with World(device) as world, World(device) as other:
        capes, others = scenes.crowd(world, request.param), scenes.crowd(other, request.param)

        def expected():
            other.restore(other.snapshot())
            return others.positions.copy()

        yield world, capes, other, others, expected


def test_arrays_that_are_kept_never_change(twins):
    world, capes, other, _, expected = twins
    kept, wanted = [], []
    for frame in range(16):
        world.step(DT), other.step(DT)
        if frame not in (6, 11, 12):
            kept.append(capes.positions)
            wanted.append(expected())
            assert np.array_equal(capes[0].velocities, capes.velocities[0])
    assert np.array_equal(kept, wanted)
    assert not kept[-1].flags.writeable


def test_ever_more_small_cloths_are_read(device):
    with World(device) as world, World(device) as other:
        capes, others = scenes.crowd(world, 64), scenes.crowd(other, 64)
        for count in np.repeat([1, 30, 64, 2], 4):
            frame = world.simulate(DT)
            other.restore(other.snapshot())
            assert np.array_equal([capes[i].positions for i in range(count)], others.positions[:count])
            frame.wait(), other.step(DT)


def test_the_last_frame_is_read_during_the_next(twins):
    world, capes, other, _, expected = twins
    for _ in range(8):
        frame = world.simulate(DT)
        assert np.array_equal(capes.positions, expected())
        frame.wait(), other.step(DT)


@pytest.mark.parametrize("change", ["place", "place and simulate", "restore"])
def test_a_change_shows_at_once(twins, change):
    world, capes, other, others, expected = twins
    start, other_start = world.snapshot(), other.snapshot()
    for _ in range(2):
        for _ in range(4):
            assert np.array_equal(capes.positions, expected())
            world.step(DT), other.step(DT)
        if change == "restore":
            world.restore(start), other.restore(other_start)
        else:
            capes.positions = others.positions = expected() + 0.01
        if change == "place and simulate":
            world.simulate(DT).wait(), other.step(DT)
    assert np.array_equal(capes.positions, expected())


@pytest.mark.gpu
def test_only_what_is_read_regularly_is_sent_and_a_removed_cloth_is_let_go(monkeypatch):
    with World("cuda") as world:
        cape, device, asked = scenes.cape(world), world._runtime.device, []
        read = device.read
        monkeypatch.setattr(device, "read", lambda *arguments: asked.append(1) or read(*arguments))
        for _ in range(10):
            world.step(DT)
            assert np.isfinite(cape.positions).all()
        assert len(asked) == 2
        world.step(DT)
        world.remove(cape)
        scenes.cape(world)
        world.step(DT), world.step(DT)
        assert not world._cloth.simulation._ahead.is_active


def test_placed_positions_show_while_they_are_on_their_way_to_the_device(device):
    with World(device) as world:
        cape, seen = scenes.cape(world), []
        world.step(DT)
        cape.positions = placed = cape.positions + 1
        world.add_task("look", lambda _: seen.append(cape.positions), "cloth.begin_frame", "cloth.kernel")
        world.step(DT)
        assert np.array_equal(seen, [placed])
        assert not np.array_equal(cape.positions, placed)


def test_bodies_that_are_read_in_every_frame_are_where_they_should_be(device):
    def play(is_read):
        with World(device) as world:
            world.add_plane()
            balls, seen = world.add_bodies(Sphere(0.5), np.indices((4, 4, 4)).reshape(3, -1).T * 1.05 + 1), []
            for frame in range(48):
                if frame == 10:
                    snapshot = world.snapshot()
                elif frame == 20:  # so many pairs that a frame is run again, in a larger workspace
                    world.add_bodies(Sphere(0.5), np.indices((6, 6, 6)).reshape(3, -1).T * 0.7 + (9, 1, 0))
                elif frame == 30:
                    world.restore(snapshot)
                elif frame == 40:
                    balls[0].position = (0, 9, 0)
                world.step(DT)
                if is_read(frame):
                    seen.append(balls.positions.tobytes() + balls.rotations.tobytes())
            return seen

    assert play(lambda _: True)[::2] == play(lambda frame: frame % 2 == 0)

"""Adding, editing and removing deformable items."""

import pickle

import numpy as np
import pytest

from support.deformables import DT, furnish, motion, run
from treadle import Box, ClosedError, FixedStep, World
from treadle.deformable.frames import DeformableFrames

PLACES = [(0, 0.3, 0), (0, 0.4, 1), (0, 0.5, 2)]


def test_a_batch_moves_as_its_items_would_alone(world, device, bars):
    with World(device) as other:
        for each in (world, other):
            each.add_plane()
        batch = bars.add(world, PLACES, gravity_scale=[1, 0.5, 2])
        singles = [
            bars.add(other, place, gravity_scale=scale)
            for place, scale in zip(PLACES, [1, 0.5, 2], strict=True)
        ]
        run(world, 20), run(other, 20)
        np.testing.assert_allclose(batch.positions, [each.positions for each in singles], atol=2e-3)
        np.testing.assert_equal(batch[1].positions, batch.positions[1])
        assert (batch[2].gravity_scale, bars.listed(other)) == (2, singles)


def test_threads_change_no_bit(bars):
    def outcome(workers):
        with World("cpu", workers=workers) as world:
            furnish(world, bars)
            run(world, 25)
            return motion(world)

    assert outcome(0) == outcome(3)


def test_edits_during_a_frame_read_back_and_apply_after_it(world, bars):
    items = bars.add(world, PLACES)
    rest = items.positions
    frame = world.simulate(DT)
    items[1].positions, items[1].velocities, items[2].enabled = rest[1] + 5, (0, 0, 0), False
    np.testing.assert_equal(items.positions[1], rest[1] + 5)
    np.testing.assert_equal(items[1].bounds[0], rest[1].min(0) + 5)
    frame.wait()
    np.testing.assert_equal(items.positions[1], rest[1] + 5)
    stopped = items[2].positions
    assert (stopped[:, 1] < rest[2, :, 1]).all()
    run(world, 5)
    np.testing.assert_allclose(items[1].positions, rest[1] + 5 - (0, 0.034, 0), atol=0.005)
    np.testing.assert_equal(items[2].positions, stopped)


def test_items_come_and_go_during_frames(world, bars):
    world.add_plane()
    kept = bars.add(world, (0, 0.2, 5))
    for step in range(30):
        world.simulate(DT)
        bars.add(world, [(step, 0.2, z) for z in range(1 + step % 3)])
        if step % 2:
            world.remove(gone := bars.listed(world)[1])
    run(world, 30)
    assert all(bars.underside(each) == pytest.approx(0, abs=0.01) for each in bars.listed(world))
    with pytest.raises(ClosedError, match="removed"):
        gone.positions  # noqa: B018
    world.clear()
    world.step(DT)
    assert bars.listed(world) == []
    with pytest.raises(ClosedError):
        kept.wake()


def test_a_quiet_frame_plans_and_uploads_nothing(world, bars, monkeypatch):
    furnish(world, bars)
    run(world, 2)
    monkeypatch.setattr(DeformableFrames, "_plan", None)
    monkeypatch.setattr(type(world._runtime.solvers[bars.solver].simulation._queue), "stage", None)
    before = motion(world)
    run(world, 3)
    assert motion(world) != before


@pytest.mark.parametrize("change", ["gravity", "wind", "velocities", "wake", "friction"])
def test_a_change_wakes_a_sleeper(world, bars, change):
    world.gravity = (0, 0, 0)
    item = bars.add(world, sleep_time=0.05)
    run(world, 8)
    assert item.asleep
    if change == "wake":
        item.wake()
    else:
        setattr(item if hasattr(item, change) else world, change, 0.1 if change == "friction" else (0, 1, 0))
    world.step(DT)
    assert not item.asleep


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"frction": 1}, TypeError, "friction"),
        ({"friction": -1}, ValueError, "friction"),
        ({"frequency": 5e5}, ValueError, "frequency"),
        ({"positions": np.zeros((2, 3))}, ValueError, "must have the shape"),
        ({"velocities": (0, np.nan, 0)}, ValueError, "velocities"),
        ({"pinned": [0], "pin_targets": np.zeros((2, 3))}, ValueError, "pin_targets"),
    ],
)
def test_bad_settings_add_nothing(world, bars, settings, error, message):
    with pytest.raises(error, match=message):
        bars.add(world, **settings)
    assert bars.listed(world) == []
    world.step(DT)


def test_one_that_fails_is_stopped_alone_until_it_is_reset(world, bars):
    world.add_plane()
    items = bars.add(world, PLACES)
    world.step(DT)
    simulation, before = world._runtime.solvers[bars.solver].simulation, items.positions
    arrays = items._identity.at_rest(slice(1, 2))
    poison = {
        name: array * np.nan
        for name, array in arrays.items()
        if name != "positions" and array.dtype.kind == "f"
    }
    simulation.place(items._identity, slice(1, 2), poison)
    with pytest.warns(RuntimeWarning, match=rf"world.{bars.listed_as}\[0\]\[1\]"):
        world.step(DT)
    run(world, 3)
    assert items.failed.tolist() == [False, True, False]
    np.testing.assert_equal(items.positions[1], before[1])
    with pickle.loads(pickle.dumps(world)) as twin:
        assert bars.listed(twin)[0].failed[1]
    items[1].reset()
    run(world, 40)
    assert not items.failed.any()
    assert bars.underside(items[1]) == pytest.approx(0, abs=0.02)


def test_a_frame_of_bodies_that_is_run_again_keeps_the_impulses(device, bars):
    def height(crowded):
        with World(device) as world:
            crate = world.add_body(Box(0.1), (0, -0.4, 0), mass=2)
            bars.add(world, upright=True, pinned=bars.last).attach(crate, bars.first)
            heap = world.add_bodies(Box(0.1), [(20 + x, 0, 0) for x in range(40)], gravity_scale=0)
            run(world, 3)
            if crowded:
                heap.positions = heap.positions * 0.001 + 20
            run(world, 1)
            reruns = world._rigid.simulation._reruns
            run(world, 3)
            return crate.position[1], reruns

    (calm, _), (crowded, reruns) = height(False), height(True)
    assert reruns and crowded == pytest.approx(calm, abs=1e-6)


def test_fixed_steps_interpolate_it(world, bars):
    item, stepper = bars.add(world), FixedStep(world, DT)
    stepper.advance(DT)
    earlier = stepper.interpolate(item)
    stepper.advance(1.5 * DT)
    np.testing.assert_allclose(stepper.interpolate(item), (earlier + item.positions) / 2, atol=1e-6)


def test_an_export_has_the_positions(world, bars):
    items = bars.add(world, PLACES)
    for _ in range(3):
        world.step(DT)
        exported = items[1].device_array()
        np.testing.assert_equal(exported if world.device == "cpu" else exported.numpy(), items.positions[1])

"""Snapshots, files, pickles and moves to another device."""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support.deformables import DT, furnish, motion, run
from support.failing import stand_in_for_the_gpu
from treadle import DeviceWarning, FormatError, World

SAVED = Path(__file__).parents[1] / "world" / "saved"


def play(world, bars, first, last):
    """With edits, which come just before some of the moments at which states are taken."""
    for frame in range(first, last):
        world.step(DT)
        hanging, batch = bars.listed(world)[:2]
        if frame == 4:
            batch[1].velocities, batch.friction = (1, 2, 0), 0.4
        if frame == 9:
            hanging.pin_targets = hanging.pin_targets + np.float32(0.01)
            bars.add(world, (4, 0.2, 0))
        if frame == 109:
            world.remove(world.bodies[-1])


@pytest.mark.parametrize("moment", [0, 5, 10, 105, 110])
def test_a_state_goes_on_bit_for_bit(world, device, bars, moment, tmp_path):
    furnish(world, bars)
    play(world, bars, 0, moment)
    snapshot, pickled = world.snapshot(), pickle.dumps(world)
    world.save(tmp_path / "world")
    play(world, bars, moment, moment + 13)
    expected = motion(world)
    world.restore(snapshot)
    with World.load(tmp_path / "world", device) as loaded, pickle.loads(pickled) as twin:
        for each in (world, loaded, twin):
            play(each, bars, moment, moment + 13)
            assert motion(each) == expected


def test_a_restore_brings_back_what_was_removed(world, bars):
    furnish(world, bars)
    run(world, 3)
    handles, snapshot = bars.listed(world), world.snapshot()
    assert f"3 bodies, 4 {bars.listed_as.replace('_', ' ')}" in repr(snapshot)
    run(world, 5)
    expected = motion(world)
    world.clear()
    bars.add(world)
    world.step(DT)
    world.restore(snapshot)
    run(world, 5)
    assert (bars.listed(world), motion(world)) == (handles, expected)


def test_a_handle_is_pickled_with_its_world(bars):
    with World("cpu") as world:
        furnish(world, bars)
        item = bars.listed(world)[1][2]
        twin, copy = pickle.loads(pickle.dumps((world, item)))
        with twin:
            assert copy == bars.listed(twin)[1][2] and copy.friction == 0.8


@pytest.mark.gpu
def test_it_moves_between_the_devices(bars):
    with World("cuda") as world, World("cpu") as stayer:
        for each in (world, stayer):
            furnish(each, bars)
        for device in ("cpu", "cuda", "cpu"):
            run(world, 3), run(stayer, 3)
            world.migrate(device)
        for ours, theirs in zip(bars.listed(world), bars.listed(stayer), strict=True):
            np.testing.assert_allclose(ours.positions, theirs.positions, atol=2e-3)


def test_a_move_changes_no_bit(bars, monkeypatch):
    stand_in_for_the_gpu(monkeypatch)
    with World("cuda") as world, World("cpu") as stayer:
        for each in (world, stayer):
            furnish(each, bars)
            play(each, bars, 0, 10)
        world.migrate("cpu")
        for each in (world, stayer):
            play(each, bars, 10, 15)
        assert motion(world) == motion(stayer)


@pytest.mark.parametrize("operation", ["launch", "wait", "read", "write"])
def test_a_fault_loses_motion_but_no_edit(bars, monkeypatch, operation):
    devices = stand_in_for_the_gpu(monkeypatch)
    with World("cuda", checkpoint_interval=10 * DT) as world:
        items = bars.add(world, [(0, 0, z) for z in range(3)])
        run(world, 10)
        world._runtime.solvers[bars.solver].simulation._checkpoints.latest()  # it has arrived
        checked, rest = items.positions, items._identity.at_rest(slice(0, 3))["positions"]
        run(world, 3)
        items[0].positions, items[0].velocities, items[1].pinned = rest[0] + 7, (0, 0, 0), bars.first
        late = bars.add(world, (9, 9, 9), friction=0.1)
        world.step(DT)
        devices[0].fault_at = operation
        with pytest.warns(DeviceWarning):
            world.step(DT)
            items[2].velocities = items[2].velocities
        assert world.device == "cpu"
        np.testing.assert_allclose(items.positions[0], rest[0] + 7, atol=0.01)
        np.testing.assert_allclose(items.positions[2], checked[2], atol=0.04)
        assert items[1].pinned.any() and late.friction == 0.1
        run(world, 5)
        assert late.positions[:, 1].mean() == pytest.approx(8.96, abs=0.03)


def damaged(content):
    """The file with each of its arrays spoiled in each of some ways."""
    with zipfile.ZipFile(io.BytesIO(content)) as source:
        members = {name: source.read(name) for name in source.namelist()}
    for name in [each for each in members if each.endswith(".npy")]:
        array = np.load(io.BytesIO(members[name]))
        bad = {"f": [np.nan], "i": [-7, 2**31 - 1]}.get(array.dtype.kind, [])
        for spoiled in [
            array[..., None],
            *(np.full(array.shape, value).astype(array.dtype) for value in bad),
        ]:
            np.save(file := io.BytesIO(), spoiled)
            with zipfile.ZipFile(result := io.BytesIO(), "w") as target:
                for own, data in {**members, name: file.getvalue()}.items():
                    target.writestr(own, data)
            yield result.getvalue()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_damaged_file_is_refused_or_harmless(bars, tmp_path):
    path, refused = tmp_path / "world", 0
    with World("cpu") as world:
        bars.add(world, pinned=bars.first)
        world.step(DT)
        world.save(path)
    for content in damaged(path.read_bytes()):
        path.write_bytes(content)
        try:
            loaded = World.load(path, "cpu", workers=0)
        except FormatError:
            refused += 1
            continue
        with loaded:
            loaded.step(DT)
            assert np.isfinite(bars.listed(loaded)[0].positions).all()
    assert refused > 50


def assert_goes_on(world, items, results):
    expected = np.load(SAVED / results)
    for place, item in enumerate(items):
        np.testing.assert_array_equal(item.positions, expected[f"saved_{place}"])
    run(world, 2)
    for place, item in enumerate(items):
        np.testing.assert_allclose(item.positions, expected[f"later_{place}"], atol=2e-3)


def test_a_version_7_world_opens_whole(device):
    """It has a rope and a soft body that bear crates, hair, a balloon and a cut banner."""
    with World.load(SAVED / "version_7.treadle", device) as world:
        (rope, hair), (pads,), (banner, balloon) = world.ropes, world.soft_bodies, world.cloths
        items = [rope, hair, pads, banner, balloon, *world.bodies]
        assert (rope.radius, np.flatnonzero(rope.pinned).tolist(), len(hair)) == (0.02, [0, 8], 3)
        assert (pads.friction.tolist(), banner.pieces, balloon.pressure) == ([0.3, 0.7], 2, 500)
        assert_goes_on(world, items, "version_7_results.npz")


def test_a_version_7_world_keeps_its_loads(device):
    """A rope runs over a bar, and a jelly on a tray bears a crate on a light board."""
    with World.load(SAVED / "version_7_loaded.treadle", device) as world:
        assert_goes_on(
            world, [*world.ropes, *world.soft_bodies, *world.bodies], "version_7_loaded_results.npz"
        )

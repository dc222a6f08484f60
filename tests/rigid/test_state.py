"""Snapshots, files and migration, with bodies."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

from support.cloth import distances, run
from support.failing import stand_in_for_the_gpu
from support.yard import furnish, outcome, places_in, settings, work
from treadle import Box, ClosedError, DeviceWarning, FormatError, Sphere, World

SAVED = Path(__file__).parents[1] / "world" / "saved"
SAVED_AT = 11  # frames of the yard


@pytest.mark.parametrize("moment", [0, 1, 2, 8, 13, 30])
def test_snapshots_files_and_pickles_replay_bit_for_bit(device, moment, tmp_path):
    with World(device) as world, World(device) as undisturbed:
        for each in (world, undisturbed):
            furnish(each)
            work(each, 0, moment)
        work(undisturbed, moment, 36)
        then, snapshot, handles = (
            (outcome(world), settings(world)),
            world.snapshot(),
            world.bodies + world.joints,
        )
        world.save(tmp_path / "yard")
        sent = pickle.dumps((world, handles))
        work(world, moment, 36)
        world.restore(snapshot)
        assert world.bodies + world.joints == handles
        twin, twins_handles = pickle.loads(sent)
        assert twin.bodies + twin.joints == twins_handles
        with twin, World.load(tmp_path / "yard", device) as loaded:
            for replaying in (world, loaded, twin):
                assert (outcome(replaying), settings(replaying)) == then
                work(replaying, moment, 36)
                assert outcome(replaying) == outcome(undisturbed)


def test_a_snapshot_from_before_any_body_removes_them(device):
    with World(device) as world:
        empty, ball = world.snapshot(), world.add_body(Sphere(1))
        run(world, 2)
        world.restore(empty)
        run(world, 1)
        with pytest.raises(ClosedError):
            _ = ball.position
        assert world.add_body(Sphere(1)).id == 0
        run(world, 1)


def test_a_version_2_world_opens_whole(device):
    expected, path = np.load(SAVED / "version_2_results.npz"), SAVED / "version_2.treadle"
    with World.load(path, device) as world, World.load(path, "cpu") as fine, World("cpu") as rebuilt:
        furnish(rebuilt)
        work(rebuilt, 0, SAVED_AT)
        assert settings(world)[0] == settings(rebuilt)[0]
        assert [joint.kind for joint in world.joints] == [joint.kind for joint in rebuilt.joints]
        assert not any(np.any(item.failed) or np.any(item.static_events) for item in world.bodies)
        assert distances(places_in(world), expected["saved"]).max() < 1e-6

        # That release's rod gave way by 15 mm in these two frames, as its own run at 20 kHz shows.
        # So bodies on joints are held to such a run instead.
        fine.rigid_frequency = 20_000
        run(world, 2), run(fine, 2)
        ids = np.concatenate(
            [np.ravel(item.ids if hasattr(item, "ids") else item.id) for item in world.bodies]
        )
        jointed = np.flatnonzero(np.isin(ids, [body.id for joint in world.joints for body in joint.bodies]))
        later = expected["later"].copy()
        later[jointed] = places_in(fine)[jointed]
        # It also passed the ball's weight to the sheet's pins, where now the links carry it.
        is_loaded = np.abs(places_in(world)[:, 0] - 6) < 0.2
        is_loaded[len(ids) : len(ids) + 64] = True
        errors = distances(places_in(world), later)
        assert is_loaded[: len(ids)].sum() == 1
        assert errors[~is_loaded].max() < 2e-3
        assert errors[is_loaded].max() < 0.015


def test_a_version_3_world_opens_whole(device):
    expected = np.load(SAVED / "version_3_results.npz")
    with World.load(SAVED / "version_3.treadle", device) as world:
        floor, probe, failed, crates = world.bodies
        assert [body.static_events for body in (floor, probe, failed)] == [False, True, False]
        assert [body.failed for body in (floor, probe, failed)] == [False, False, True]
        assert np.array_equal(places_in(world), expected["saved"])
        events = [world.step(1 / 60) and world.contact_events for _ in range(10)]
        assert distances(places_in(world), expected["later"]).max() < 2e-3
        began, ended = (np.concatenate(arrays)[["a", "b"]].tolist() for arrays in zip(*events, strict=True))
        assert (began, ended, crates.failed.any()) == ([], [(probe.id, floor.id)], False)


@pytest.mark.parametrize(
    ("table", "field"), [("joints", "a"), ("manifolds", "b"), ("manifolds", "count"), ("bodies", "kind")]
)
def test_a_file_cannot_lead_a_kernel_astray(tmp_path, table, field):
    with (
        zipfile.ZipFile(SAVED / "version_2.treadle") as source,
        zipfile.ZipFile(tmp_path / "bad", "w") as bad,
    ):
        spoiled = json.loads(source.read("treadle.json"))["content"]["rigid"][table][field]["$array"]
        np.save(file := io.BytesIO(), np.load(io.BytesIO(source.read(spoiled))) + 10_000)
        for name in source.namelist():
            bad.writestr(name, file.getvalue() if name == spoiled else source.read(name))
    with pytest.raises(FormatError, match="must be between"):
        World.load(tmp_path / "bad", "cpu")


def test_moving_both_ways_loses_nothing(device, monkeypatch):
    if device == "cpu":
        stand_in_for_the_gpu(monkeypatch)
    with World("cuda") as world, World("cuda") as still:
        for each in (world, still):
            furnish(each)
            work(each, 0, 10)
        world.migrate("cpu")
        assert outcome(world) == outcome(still)
        world.migrate("cuda")
        for each in (world, still):
            work(each, 10, 20)
        assert outcome(world) == outcome(still)


@pytest.mark.parametrize("failure", ["refuse", "fault_at"])
@pytest.mark.parametrize("operation", ["launch", "allocate", "wait"])
def test_a_failure_keeps_every_body_and_joint(monkeypatch, failure, operation):
    gpus = stand_in_for_the_gpu(monkeypatch)
    with World("cuda", checkpoint_interval=0.1) as world:
        furnish(world)
        work(world, 0, 14)
        handles, before = world.bodies + world.joints, settings(world)
        setattr(gpus[0], failure, operation)
        with pytest.warns(DeviceWarning) as caught:
            run(world, 2)
        assert (len(caught), world.device, world.bodies + world.joints, settings(world)) == (
            1,
            "cpu",
            handles,
            before,
        )
        assert world.bodies[3].position == pytest.approx((3, 1.13, 0))
        work(world, 14, 30)
        assert all(np.abs(body.positions).max() < 10 for body in world.bodies)


def test_after_a_fault_bodies_go_on_from_the_checkpoint_with_later_edits(monkeypatch):
    gpus = stand_in_for_the_gpu(monkeypatch)
    with World("cuda", gravity=(0, 0, 0)) as world:
        drifting, moved = world.add_bodies(Sphere(0.1), [(0, 0, 0), (0, 1, 0)], velocities=(1, 0, 0))
        run(world, 60)
        world._rigid.simulation._checkpoints.latest()
        run(world, 10)
        moved.position = (0, 5, 0)
        late = world.add_bodies(Box(0.1), np.arange(60).reshape(20, 3) + 10)
        run(world, 10)
        gpus[0].faulted = True
        with pytest.warns(DeviceWarning, match="lost 21 frames"):
            run(world, 1)
        run(world, 6)
        assert (*drifting.position, *moved.position) == pytest.approx((1.1, 0, 0, 0.1, 5, 0), abs=1e-5)
        assert late.positions[-1].tolist() == [67, 68, 69]

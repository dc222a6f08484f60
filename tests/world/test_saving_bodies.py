"""Snapshots, files, pickles and migration, with all that can be attached to a body."""

import copy
import io
import json
import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from support.cloth import distances, run
from support.failing import stand_in_for_the_gpu
from support.fairground import build, outcome, play
from support.yard import places_in
from treadle import DeviceWarning, FormatError, Sphere, World

SAVED = Path(__file__).with_name("saved")
FRAMES = 16


@pytest.mark.parametrize("moment", [0, 2, 4, 5, 9, 13])
def test_snapshots_files_and_pickles_replay_bit_for_bit(device, moment, tmp_path):
    with World(device) as world:
        build(world)
        play(world, 0, moment)
        then, snapshot, sent = outcome(world), world.snapshot(), pickle.dumps(world)
        world.save(tmp_path / "fair")
        play(world, moment, FRAMES)
        later = outcome(world)
        assert [joint.kind for joint in world.joints if joint.broken] == ["fixed"]
        assert len(world.sensor_events.inside)
        world.restore(snapshot)
        with (
            pickle.loads(sent) as twin,
            World.load(tmp_path / "fair", device) as loaded,
            World(device) as new,
        ):
            new.restore(pickle.loads(pickle.dumps(snapshot)))
            for replaying in (world, loaded, twin, new):
                assert outcome(replaying) == then
                play(replaying, moment, FRAMES)
                assert outcome(replaying) == later


def test_moving_both_ways_loses_nothing(device, monkeypatch):
    if device == "cpu":
        stand_in_for_the_gpu(monkeypatch)
    with World("cuda") as world, World("cuda") as still:
        for each in (world, still):
            build(each)
            play(each, 0, 9)
        handles = world.controllers + world.vehicles + world.ragdolls
        world.migrate("cpu")
        assert outcome(world) == outcome(still)
        world.migrate("cuda")
        for each in (world, still):
            play(each, 9, 11)
        assert outcome(world) == outcome(still)
        assert world.controllers + world.vehicles + world.ragdolls == handles


@pytest.mark.parametrize("failure", ["refuse", "fault_at"])
def test_a_failure_keeps_all_that_was_added(monkeypatch, failure):
    def contents():
        handles = world.bodies + world.joints + world.controllers + world.vehicles + world.ragdolls
        return handles, outcome(world)[1:3], [joint.broken for joint in world.joints]

    gpus = stand_in_for_the_gpu(monkeypatch)
    with World("cuda", checkpoint_interval=0.1) as world:
        build(world)
        play(world, 0, 13)
        before = contents()
        setattr(gpus[0], failure, "launch")
        with pytest.warns(DeviceWarning):
            world.step(1 / 60)
        assert (world.device, contents()) == ("cpu", before)
        play(world, 13, FRAMES)
        assert world.controllers[0].grounded
        assert not any(np.any(body.failed) for body in world.bodies)


def test_handles_are_pickled_with_their_world():
    with World("cpu") as world:
        build(world)
        twin, handles = pickle.loads(
            pickle.dumps((world, world.controllers + world.vehicles + world.ragdolls))
        )
        with twin:
            assert twin.controllers + twin.vehicles + twin.ragdolls == handles


def test_the_joints_of_an_older_file_keep_their_settings_and_loads():
    with World.load(SAVED / "version_2.treadle", "cpu") as world:
        hinge, rod = world.joints[:2]
        assert (hinge.limits, hinge.motor_speed, hinge.max_motor_torque) == ((-1, 1), 1, 5)
        assert (hinge.target, hinge.friction, hinge.break_force, hinge.broken) == (None, 0, np.inf, False)
        assert rod.limits[0] == rod.limits[1] == rod.target
        assert hinge.force[1] > 0
        assert all(np.all(body.enabled) and not np.any(body.sensor) for body in world.bodies)
        assert world.controllers == world.vehicles == world.ragdolls == []


def test_a_version_6_world_opens_whole(device):
    """It is the fairground after ten frames, with its controllers' moves still to be made."""
    expected = np.load(SAVED / "version_6_results.npz")
    with World.load(SAVED / "version_6.treadle", device) as world:
        ground, heap, sensor, belt, crate, *_ = world.bodies
        assert np.array_equal(places_in(world), expected["saved"])
        assert (ground.shape.holes.sum(), ground.shape.heights[4, 4]) == (1, pytest.approx(0.03))
        assert [type(each).__name__ for each in heap.shapes] == ["Compound", "Capsule", "Cylinder", "Sphere"]
        assert [len(heap[0].shape.children), len(heap[0].shape.children[0][0].children)] == [2, 2]
        assert heap.user_data == [{"$array": "0.npy", "é": [1, 2.5, None]}, [8], 0, ""]
        assert heap[0].centre_of_mass == pytest.approx((0.01, -0.1, 0))
        assert heap[3].inertia == pytest.approx(np.diag((0.3, 0.4, 0.5)))
        assert heap.rolling_resistance == pytest.approx([0.05] * 4)
        assert (heap[0].ignored, heap[2].ignored) == ([heap[1]], [])
        assert world.sensor_events.inside.tolist() == [(sensor.id, number) for number in heap.ids]
        assert belt.surface_velocity == pytest.approx((0.5, 0, 0))
        assert (list(crate.lock_position), all(crate.lock_rotation)) == ([False, False, True], True)

        slider, cone, six_axis, spring, weld = world.joints[:5]
        assert (*slider.limits, slider.friction, cone.swing_limit) == pytest.approx((-0.05, 0.1, 2, 0.2))
        assert (six_axis.limits[1], six_axis.limits[5], spring.spring_frequency) == ((-1, 1), None, 3)
        assert (weld.broken, weld.break_force) == (True, 500)

        (player, crowd), (car, fleet), (ragdoll, pair) = world.controllers, world.vehicles, world.ragdolls
        assert (player.height, player.grounded) == (1, True)
        assert crowd.step_height == pytest.approx((0.2, 0.3))
        assert (car.throttle, car.top_speed, fleet.wheel_positions.shape) == (1, 9, (2, 3, 3))
        assert car.wheel_grounds.tolist() == [ground.id] * 4
        assert (ragdoll.body("c"), pair.bones.shape) == (ragdoll.bodies[2], (2, 3, 4, 4))
        assert ragdoll.joints + pair.joints == world.joints[5:]

        run(world, 2)
        assert distances(places_in(world), expected["later"]).max() < 2e-3


def holding_itself():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize("value", [object(), (1, 2), {1: "a"}, {"a": [b""]}, np.zeros(2), holding_itself()])
def test_a_file_refuses_user_data_that_would_not_come_back(value, tmp_path):
    with World("cpu") as world:
        world.add_plane()
        ball = world.add_body(Sphere(1), user_data={"score": np.int32(3)})
        world.save(path := tmp_path / "world")
        ball.user_data = value
        with pytest.raises(TypeError, match="user_data of body 1 holds"):
            world.save(path)
        assert ball.user_data is value
    with World.load(path, "cpu") as loaded:
        assert [body.user_data for body in loaded.bodies] == [None, {"score": 3}]


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
@pytest.mark.parametrize("root", ["world", "body", "entity"])
def test_user_data_that_leads_back_to_its_body_is_pickled(copied, root):
    with World("cpu") as world:
        body = world.add_body(Sphere(1))
        entity = body.user_data = SimpleNamespace(body=body, world=world, tags=(1, 2))
        new = copied({"world": world, "body": body, "entity": entity}[root])
    new = new.bodies[0] if root == "world" else new
    new = new if root == "entity" else new.user_data
    with new.world:
        assert (new.world.bodies, new.tags) == ([new.body], (1, 2))
        assert new.body.user_data is new


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    with World("cpu") as world:
        build(world)
        play(world, 0, 2)
        world.save(path := tmp_path_factory.mktemp("fair") / "fair")
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_spoiled(path, members, keys, change):
    """A list of shapes takes a kind as a key, for the first of that kind."""
    members, manifest = dict(members), json.loads(members["treadle.json"])
    node = manifest["content"]["rigid"]
    for key in keys:
        if isinstance(node, list) and isinstance(key, str):
            key = [each["kind"] for each in node].index(key)
        parent, node = node, node[key]
    if isinstance(node, dict):
        array = np.load(io.BytesIO(members[node["$array"]]))
        np.save(file := io.BytesIO(), change(array).astype(array.dtype))
        members[node["$array"]] = file.getvalue()
    else:
        parent[key] = change(node)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {**members, "treadle.json": json.dumps(manifest)}.items():
            archive.writestr(name, data)


def far(value):
    return value + 10_000


@pytest.mark.parametrize(
    ("keys", "change", "message"),
    [
        (["shapes", "compound", "children", 0], far, "a shape's part"),
        (["shapes", "compound", "children", 0], lambda _: 0, "no plain solid"),
        (["shapes", "compound", "rotations"], lambda rows: rows * 0, "rotation"),
        (["shapes", "compound", "positions"], lambda rows: rows[1:], "positions has the shape"),
        (["shapes", "height_field", "holes"], lambda holes: holes[1:], "holes"),
        (["shapes", "height_field", "heights"], lambda heights: heights * np.nan, "heights"),
        (["shapes", "weighted", "inertia"], lambda _: np.zeros((3, 3)).tolist(), "inertia"),
        (["shapes", "cylinder", "radius"], lambda _: 0, "radius"),
        (["bodies", "controller"], far, "do not match"),
        (["bodies", "vehicle"], lambda slots: slots * 0, "do not match"),
        (["bodies", "kind"], lambda kinds: kinds * 0 + kinds[1], "not kinematic"),
        (["user_data"], lambda _: "[[0, 1]]", "no body"),
        (["user_data"], lambda _: "[[-1, 1]]", "user_data"),
        (["ignored"], far, "an ignored body"),
        (["ignored"], lambda keys: keys.repeat(2), "out of order"),
        (["joints", "axes.low"], lambda lows: lows - 1, "limits of a"),
        (["joints", "axes.frequency"], lambda values: -values, "spring_frequency"),
        (["joints", "break_force"], lambda values: -values, "break_force"),
        (["controllers", "records", "body"], far, "do not match"),
        (["controllers", "records", "max_slope"], far, "max_slope"),
        (["controllers", "groups", 1, "first"], lambda _: 0, "share"),
        (["controllers", "groups", 0, "bodies"], far, "bodies"),
        (["vehicles", "records", "wheel_count"], far, "wheel_count"),
        (["vehicles", "records", "wheels.radius"], lambda radii: radii * 0, "radius"),
        (["vehicles", "groups", 1, "first_row"], far, "first_row"),
        (["ragdolls", "riggings", 0, "carriers"], far, "carriers"),
        (["ragdolls", "groups", 0, "joints"], lambda joints: joints[1:], "do not match"),
        (["motion", "controllers", "footing"], far, "footing"),
        (["manifolds", "part_a"], lambda parts: parts - 10_000, "part"),
        (["events", "kind"], far, "kind"),
    ],
)
def test_a_file_cannot_lead_a_kernel_astray(tmp_path, members, keys, change, message):
    write_spoiled(tmp_path / "bad", members, keys, change)
    with pytest.raises(FormatError, match=f"is damaged: .*{message}"):
        World.load(tmp_path / "bad", "cpu")


def test_a_ground_that_is_in_no_slot_is_forgotten(tmp_path, members):
    write_spoiled(
        tmp_path / "odd", members, ["motion", "controllers", "ground_slot"], lambda slots: slots + 2**30
    )
    with World.load(tmp_path / "odd", "cpu") as world:
        play(world, 2, 6)
        assert world.controllers[0].grounded

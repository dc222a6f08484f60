"""Leaving the GPU, with failures injected at the device. test_gpu_errors.py causes real ones."""

import asyncio
import warnings
from itertools import product

import numpy as np
import pytest

from support.cloth import distances, run
from support.failing import stand_in_for_the_gpu
from support.wardrobe import dress, play, results, settings
from treadle import ClosedError, DeviceError, DeviceWarning, Fabric, Sphere, World
from treadle.apps import scenes
from treadle.tasks import Scheduler, Solver, TaskError

pytestmark = pytest.mark.filterwarnings("error::treadle.DeviceWarning")


@pytest.fixture
def gpus(monkeypatch):
    return stand_in_for_the_gpu(monkeypatch)


def cape_after(frames):
    with World("cpu") as world:
        cape = scenes.cape(world)
        run(world, frames)
        return cape.positions


def the_warning(action):
    with pytest.warns(DeviceWarning) as caught:
        action()
    (warning,) = caught
    return warning.message


def run_until_checkpoints_arrive(world, frames):
    for _ in range(frames):
        run(world, 1)
        world._cloth.simulation._checkpoints.latest()


class Smoke(Solver):
    def __init__(self):
        super().__init__("smoke")
        self.events = []

    def end_frame(self, dt):
        self.events.append("frame")

    def migrate(self, world):
        self.events.append(world.device)

    def get_state(self):
        return {}

    def set_state(self, state):
        pass


def test_moving_both_ways_loses_nothing(gpus):
    with World("cpu") as world, World("cpu") as still:
        for each in (world, still):
            dress(each)
        handles, smoke = world.cloths, world.add_solver(Smoke())
        for stage, device in enumerate(["cuda", "cpu", "CPU", "auto", "cuda:0", "cpu"]):
            world.migrate(device)
            for each in (world, still):
                play(each, 3 * stage, 3 * stage + 3)
            assert (results(world), settings(world)) == (results(still), settings(still))
        assert world.cloths == handles
        assert [event for event in smoke.events if event != "frame"] == ["cuda:0", "cpu"] * 2
        assert [gpu.closed for gpu in gpus] == [True, True]


@pytest.mark.gpu
def test_a_world_moves_to_a_real_gpu_and_back():
    with World("cuda") as world, World("cuda") as still:
        for each in (world, still):
            dress(each)
            play(each, 0, 8)
        context, before = world.cuda_context, [cloth.positions for cloth in world.cloths]
        world.migrate("cpu")
        assert (world.device, world.cuda_context, context.closed) == ("cpu", None, True)
        assert all(map(np.array_equal, before, (cloth.positions for cloth in world.cloths)))
        world.migrate("cuda")
        for each in (world, still):
            play(each, 8, 16)
        assert results(world) == results(still)


def test_a_move_that_fails_changes_nothing():
    with World("cpu") as world:
        cape = scenes.cape(world)
        run(world, 2)
        with pytest.raises(DeviceError, match="cuda:99"):
            world.migrate("cuda:99")
        with pytest.raises(ValueError, match="device must be"):
            world.migrate("gpu")
        run(world, 2)
        assert np.array_equal(cape.positions, cape_after(4))


@pytest.mark.parametrize("operation", ["launch", "allocate"])
def test_a_refusal_costs_only_its_own_frame(gpus, operation):
    with World("cuda") as world:
        cape, seen = scenes.cape(world), []
        world.add_task("draw", lambda _: seen.append(cape.positions), after="cloth.end_frame")
        run(world, 5)
        newcomer = scenes.cape(world)
        gpus[0].refuse = operation
        warning = the_warning(lambda: run(world, 1))
        assert (world.device, warning.frames_lost) == ("cpu", 1)
        assert str(warning).endswith(f"lost 1 frame of motion, because {operation} was refused.")
        assert np.array_equal(seen[-1], cape_after(5))
        run(world, 3)
        assert np.array_equal(cape.positions, cape_after(8))
        assert np.array_equal(newcomer.positions, cape_after(3))
        assert gpus[0].closed
        world.migrate("cuda")
        assert world.device == "cuda:0"


def test_a_restore_that_does_not_fit_changes_nothing(gpus):
    with World("cuda", on_device_error="raise") as world:
        ball = Sphere(0.1)
        world.add_body(ball)
        run(world, 1)
        snapshot = world.snapshot()
        batch = world.add_bodies(ball, np.arange(90).reshape(30, 3) + 5)
        world.gravity = 0, 0, 0
        run(world, 1)
        positions = batch.positions
        gpus[0].refuse = "allocate"
        with pytest.raises(DeviceError):
            world.restore(snapshot)
        gpus[0].refuse = None
        run(world, 1)
        assert not world.gravity.any()
        assert np.array_equal(batch.positions, positions)


def test_a_cloth_that_does_not_fit_is_added_on_the_cpu(gpus):
    with World("cuda") as world:
        cape = scenes.cape(world)
        run(world, 5)
        gpus[0].refuse = "allocate"
        assert the_warning(lambda: scenes.cape(world)).frames_lost == 0
        run(world, 2)
        assert np.array_equal(cape.positions, cape_after(7))
        assert np.array_equal(world.cloths[1].positions, cape_after(2))


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({}, 120),
        ({"checkpoint_interval": 0.25}, 135),
        ({"checkpoint_interval": 0}, 140),
        ({"checkpoint_interval": np.inf}, 0),
    ],
)
@pytest.mark.parametrize("operation", ["launch", "wait"])
def test_after_a_fault_it_goes_on_from_the_checkpoint(gpus, options, kept, operation):
    with World("cuda", **options) as world:
        cape = scenes.cape(world)
        run_until_checkpoints_arrive(world, 140)
        gpus[0].fault_at = operation
        warning = the_warning(lambda: run(world, 1))
        assert warning.frames_lost == 141 - kept
        assert f"lost {141 - kept} frame" in str(warning)
        assert "the kernel trapped" in str(warning)
        assert "new process" in str(warning)
        assert np.array_equal(cape.positions, cape_after(kept))
        run(world, 5)
        assert np.array_equal(cape.positions, cape_after(kept + 5))
        with pytest.raises(DeviceError, match="new process"):
            world.migrate("cuda")
        world.migrate("auto")
        assert world.device == "cpu"


def test_a_checkpoint_that_the_fault_spoils_is_not_used(gpus):
    with World("cuda", checkpoint_interval=0) as world:
        cape = scenes.cape(world)
        run_until_checkpoints_arrive(world, 4)
        gpus[0].fault_at = "read"
        run_until_checkpoints_arrive(world, 1)
        assert the_warning(lambda: run(world, 1)).frames_lost == 2
        assert np.array_equal(cape.positions, cape_after(4))


def test_a_fault_keeps_every_object_and_setting(gpus):
    with World("cuda", checkpoint_interval=0.1) as world:
        dress(world)
        doomed = scenes.cape(world)
        play(world, 0, 12)
        world.remove(doomed)
        scenes.crowd(world, 2).friction = [0.1, 0.2]
        play(world, 12, 14)
        handles, before = world.cloths, settings(world)
        gpus[0].faulted = True
        the_warning(lambda: run(world, 1))
        assert (world.cloths, settings(world)) == (handles, before)
        play(world, 14, 30)
        assert not any(np.any(cloth.failed) for cloth in handles)
        with pytest.raises(ClosedError):
            _ = doomed.positions


def test_edits_to_the_motion_since_the_checkpoint_are_kept(gpus):
    with World("cuda") as world:
        crowd = scenes.crowd(world, 6)
        crowd[4].positions = crowd.fabric.vertices * (1, 1, 0.5)  # before the checkpoint, so not again
        run(world, 50)
        crowd[0].sleep()
        run_until_checkpoints_arrive(world, 10)
        at_checkpoint = crowd.positions
        run(world, 10)
        crowd[1].reset()
        crowd[2].sleep()
        crowd[3].origin = (100, 0, 0)
        lifted = world.add_cloth(Fabric.grid(2, 2), positions=Fabric.grid(2, 2).vertices + (0, 5, 0))
        run(world, 3)
        gpus[0].faulted = True
        the_warning(lambda: run(world, 1))
        assert np.array_equal(crowd[1].positions, crowd.fabric.vertices)
        assert np.array_equal(crowd[4].positions, at_checkpoint[4])
        assert lifted.bounds[0, 1] == 5
        run(world, 1)
        assert crowd.asleep.tolist() == [True, False, True, False, False, False]
        assert distances(crowd[3].world_positions, crowd[5].positions + (100, 0, 0)).max() < 1e-3


def test_a_cloth_that_the_world_woke_stays_awake(gpus):
    with World("cuda") as world:
        cape = scenes.cape(world)
        cape.sleep()
        run(world, 1)
        world.wind = (5, 0, 0)
        run(world, 1)
        gpus[0].faulted = True
        the_warning(lambda: run(world, 2))
        assert not cape.asleep


@pytest.mark.parametrize(
    ("failure", "carrier"), [*product(["refuse", "fault_at"], ["origin", "pin_targets"])]
)
def test_a_carried_cloth_is_neither_kicked_nor_left_behind(gpus, failure, carrier):
    def carry(frames):
        for frame in frames:
            place = np.array([5 * frame / 60, 0, 0])
            setattr(cloth, carrier, place if carrier == "origin" else fabric.vertices[:8] + place)
            run_until_checkpoints_arrive(world, 1)
            assert cloth.world_positions[:8, 0].mean() == pytest.approx(place[0], abs=0.1)
            yield np.abs(cloth.velocities - cloth.velocities[0]).max()

    fabric = Fabric.grid(8, 8, pinned="top", plane="xy")
    with World("cuda") as world:
        cloth = world.add_cloth(fabric, damping=4, drag=0)
        calm = list(carry(range(210)))[-1]
        setattr(gpus[0], failure, "launch")
        with pytest.warns(DeviceWarning):
            assert max(list(carry(range(210, 230)))[1:]) < calm + 0.5


def test_every_move_is_announced_and_a_fault_is_known_without_cloth(gpus):
    with World("cuda") as world, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for _ in range(2):
            gpus[-1].refuse = "allocate"
            world.remove(scenes.cape(world))
            world.migrate("cuda")
        gpus[-1].faulted = True
        scenes.cape(world)
    assert ["new process" in str(warning.message) for warning in caught] == [False, False, True]


@pytest.mark.parametrize("notice", ["read", "read in flight", "task", "poll", "await", "snapshot"])
@pytest.mark.parametrize("workers", [0, 2])
def test_a_fault_may_be_noticed_anywhere(gpus, notice, workers):
    def poll():
        while not frame.done:
            pass

    async def wait():
        await frame

    with World("cuda", checkpoint_interval=0, scheduler=Scheduler(workers)) as world:
        cape, smoke = scenes.cape(world), world.add_solver(Smoke())
        run_until_checkpoints_arrive(world, 3)
        if notice == "task":
            world.add_task(
                "draw", lambda _: cape.velocities, after="cloth.kernel", before="dispatcher.post_launch"
            )
            gpus[0].fault_at = "read"
        elif notice in ("read in flight", "poll", "await"):
            frame = world.simulate(1 / 60)
        gpus[0].faulted = notice != "task"
        actions = {
            "task": lambda: run(world, 1),
            "poll": poll,
            "await": lambda: asyncio.run(wait()),
            "snapshot": world.snapshot,
        }
        the_warning(actions.get(notice, lambda: cape.positions))
        run(world, 2)
        assert np.array_equal(cape.positions, cape_after(5))
        assert smoke.events == [*["frame"] * 3, "cpu", *["frame"] * 2]


def test_a_restored_state_is_a_checkpoint(gpus):
    with World("cuda") as world:
        cape = scenes.cape(world)
        run(world, 7)
        snapshot = world.snapshot()
        run(world, 70)
        world.restore(snapshot)
        run(world, 2)
        gpus[0].faulted = True
        assert the_warning(lambda: cape.positions).frames_lost == 2
        assert np.array_equal(cape.positions, cape_after(7))


def test_raise_turns_migration_off_but_leaves_the_way_open(gpus):
    with World("cuda", on_device_error="raise", checkpoint_interval=0) as world:
        cape = scenes.cape(world)
        run_until_checkpoints_arrive(world, 3)
        gpus[0].faulted = True
        with pytest.raises(TaskError, match="trapped"):
            run(world, 1)
        with pytest.raises(DeviceError, match="trapped"):
            _ = cape.positions
        assert world.device == "cuda:0"
        the_warning(lambda: world.migrate("cpu"))
        assert np.array_equal(cape.positions, cape_after(3))


def test_a_solver_that_cannot_move_keeps_the_world_in_place(gpus):
    with World("cuda") as world:
        scenes.cape(world)
        world.add_solver(Solver("water"))
        gpus[0].refuse = "launch"
        with pytest.raises(TaskError, match="refused") as failure:
            run(world, 1)
        assert "solver 'water' has no migrate()" in failure.value.__cause__.__notes__[0]
        assert world.device == "cuda:0"


def test_a_warning_made_an_error_still_leaves_a_world_that_works(gpus):
    with World("cuda") as world, warnings.catch_warnings():
        cape = scenes.cape(world)
        gpus[0].refuse = "launch"
        with pytest.raises(TaskError, match="moved from cuda:0"):
            run(world, 1)
        run(world, 2)
        assert np.array_equal(cape.positions, cape_after(2))


@pytest.mark.parametrize("options", [{"on_device_error": "ignore"}, {"checkpoint_interval": -1}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        World("cpu", **options)

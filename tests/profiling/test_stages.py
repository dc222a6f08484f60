"""A kernel task's time by stage, and its counts. bench/test_stages.py checks the sums and the cost."""

import re

import numpy as np
import pytest

import treadle
from support import short_scenes, surfaces
from support.failing import stand_in_for_the_gpu
from treadle import Box, DeviceWarning, Fabric, Sphere, World
from treadle.apps import scenes
from treadle.cloth.layout import ClothStage
from treadle.cloth.timing import STAGES as CLOTH_STAGES
from treadle.kernels import SOURCE_ROOT
from treadle.rigid.layout import RigidStage
from treadle.rigid.timing import STAGES as RIGID_STAGES
from treadle.tasks import TaskError

DT = 1 / 60
CAPE = Fabric.grid(24, 24, pinned="back")


@pytest.fixture
def world(device):
    with World(device, on_device_error="raise") as world:
        yield world


def profiled(world, frames=9):
    with world.profile(stages=True) as profile:
        for _ in range(frames):
            world.step(DT)
    return profile


def nodes(profile, solver):
    return [profile.graph(index).nodes[f"{solver}.kernel"] for index in profile.times["index"]]


def least_times(profile, solver):
    """The least over the frames, which a busy machine cannot raise as it can a mean."""
    frames = [node["stages"] for node in nodes(profile, solver)]
    names = set().union(*frames) - {"waiting", "transfers"}
    return {name: min(each.get(name, 0) for each in frames) for name in names}


def lattice(side, spacing):
    return np.indices((side, side, side)).reshape(3, -1).T * spacing


def stiff(world):
    world.add_cloth(CAPE, iterations=30)


def stiff_bundle(world):
    world.add_cloths(CAPE, 32, iterations=1, drag=0)


def stiff_tiles(world):
    world.add_cloth(Fabric.grid(64, 64, pinned="back"), drag=0)


def among_planes(world):
    world.add_cloth(CAPE, planes=[(0, 1, 0, 0.001 * each) for each in range(200)])


def bunched(world):
    world.add_cloth(CAPE, self_collision_distance=0.15)


def stacked(world):
    world.cloth_collision_distance, world.cloth_collision_iterations = 0.05, 60
    world.add_cloths(CAPE, 4, frequency=60, origin=np.outer(range(4), (0, 0.01, 0)), gravity_scale=0)


def piled(world):
    world.rigid_frequency = 6000
    scenes.pile(world, 4)
    for _ in range(30):
        world.step(DT)


def scattered(world):
    world.rigid_frequency = 60
    world.add_bodies(Sphere(0.1), lattice(12, 1), gravity_scale=0)


def chained(world):
    world.rigid_frequency, last = 3000, None
    for link in range(20):
        body = world.add_body(Sphere(0.05), (0.3 * link + 0.15, 0, 0))
        world.add_joint("ball", body, *[last] * bool(link), anchor=(0.3 * link, 0, 0))
        last = body


@pytest.mark.parametrize(
    ("fill", "solver", "stage"),
    [
        (stiff, "cloth", "links"),
        (among_planes, "cloth", "colliders"),
        (bunched, "cloth", "self-collision"),
        (stacked, "cloth", "inter-collision"),
        (piled, "rigid", "solve"),
        (chained, "rigid", "joints"),
    ],
)
def test_the_stage_that_a_scene_is_built_for_takes_longest(world, fill, solver, stage):
    fill(world)
    times = least_times(profiled(world), solver)
    assert max(times, key=times.get) == stage, times


def test_bodies_that_touch_nothing_cost_more_to_search_than_to_collide(world):
    scattered(world)
    times = least_times(profiled(world), "rigid")
    assert times["broad phase"] > times["narrow phase"]


@pytest.mark.parametrize(
    ("fill", "solver", "ran", "idle"),
    [
        (stiff, "cloth", {"load and store", "air", "motion", "links"}, {"colliders", "skinning", "material"}),
        (stiff_bundle, "cloth", {"load and store", "motion", "links"}, {"air", "colliders"}),
        (stiff_tiles, "cloth", {"load and store", "motion", "links"}, {"air", "colliders"}),
        (short_scenes.dressed, "cloth", {"skinning", "colliders"}, {"surface solve"}),
        (
            surfaces.woven,
            "cloth",
            {"material", "surface search", "surface solve", "surface guard"},
            {"skinning"},
        ),
        (scattered, "rigid", {"load", "broad phase", "islands", "finish"}, {"joints", "sensors", "vehicles"}),
        (short_scenes.peopled, "rigid", {"controllers", "vehicles", "sensors"}, set()),
    ],
)
def test_only_the_stages_that_a_scene_uses_have_time(world, fill, solver, ran, idle):
    fill(world)
    names = set().union(*(node["stages"] for node in nodes(profiled(world, 3), solver)))
    assert ran <= names
    assert not idle & names


def test_cloth_counts_are_exact(world):
    large = Fabric.grid(96, 96, pinned="back")
    world.add_cloths(CAPE, 3, frequency=[300, 300, 600], iterations=2, spheres=[(0, -1, 0, 0.2)] * 2)
    world.add_cloth(large, frequency=120)
    world.add_cloth(CAPE, enabled=False)
    small_links, large_links = (
        each.report.stretch + each.report.shear + each.report.bend for each in (CAPE, large)
    )
    for node in nodes(profiled(world, 3), "cloth"):
        assert node["counts"] == {
            "cloths": 5,
            "vertices": 4 * 24**2 + 96**2,
            "cloths awake": 4,
            "particles awake": 3 * 24**2 + 96**2,
            "substeps": 10,
            "particle substeps": 20 * 24**2 + 2 * 96**2,
            "link passes": 40 * small_links + 2 * large_links,
            "colliders": 6,
            "surface searches": 0,
            "surface pairs": 0,
            "surface contacts": 0,
        }


def test_surface_counts_rise_when_it_lands(world):
    world.add_cloth(Fabric.grid(12, 12), contact="surface", planes=[(0, 1, 0, 0.2)])
    first, *_, last = (node["counts"] for node in nodes(profiled(world, 30), "cloth"))
    assert first["surface searches"] >= 1
    assert first["surface contacts"] == 0 < last["surface contacts"]
    assert last["surface pairs"] > 0


def test_rigid_counts_are_exact_and_follow_sleep(world):
    world.add_plane()
    world.add_bodies(Box(0.5), [(3 * each, 0.5, 0) for each in range(5)])
    bob = world.add_body(Sphere(0.1), (1, 5, 5), sleep_speed=0)
    world.add_joint("ball", bob, anchor=(0, 5, 5))
    with world.profile(stages=True) as profile:
        for _ in range(30):
            world.step(2 * DT)
    first, *_, last = (node["counts"] for node in nodes(profile, "rigid"))
    always = {
        "steps": 2,
        "substeps": 16,
        "reruns": 0,
        "bodies": 7,
        "joints": 1,
        "joints awake": 1,
        "pairs": 5,
    }
    always |= {"controllers": 0, "vehicles": 0}
    assert first == always | {"bodies awake": 6, "pairs awake": 5, "contacts": 20}
    assert last == always | {"bodies awake": 1, "pairs awake": 0, "contacts": 0}


def test_a_frame_that_is_run_again_counts_once(world):
    world.add_bodies(Sphere(1), lattice(4, 0.1))
    counts = nodes(profiled(world, 1), "rigid")[0]["counts"]
    assert counts["reruns"] >= 1
    assert (counts["pairs"], counts["bodies awake"]) == (64 * 63 // 2, 64)


@pytest.mark.parametrize(
    "fill", [short_scenes.furnished, short_scenes.peopled, short_scenes.tiled, stiff_bundle, surfaces.layered]
)
def test_timing_changes_no_bit(device, fill):
    def run(is_timed):
        with World(device, on_device_error="raise") as world:
            fill(world)
            for turn in range(3):
                with world.profile(stages=is_timed and turn != 1):
                    world.step(DT)
                    world.step(DT)
            return [each.positions.tobytes() for each in (*world.cloths, *world.bodies)]

    assert run(True) == run(False)


def has_stages(profile):
    return [
        bool(profile.graph(index).nodes["cloth.kernel"].get("stages")) for index in profile.times["index"]
    ]


def test_timing_lasts_while_any_profile_wants_it(world):
    world.add_cloth(CAPE)
    with world.profile() as plain:
        world.step(DT)
        first, second = world.profile(stages=True), world.profile(stages=True)
        for profile in (first, second):
            world.step(DT)
            profile.stop()
        world.step(DT)
    assert has_stages(plain) == [False, True, True, False]
    assert has_stages(second) == [True, True]


def test_a_frame_that_fails_or_pauses_has_no_stages_and_spoils_no_other(world):
    world.add_cloth(CAPE)

    def fail(frame):
        if frame.index == 1:
            raise RuntimeError("on purpose")

    world.add_task("fail", fail, after="cloth.kernel", before="cloth.end_frame")
    with world.profile(stages=True) as profile:
        world.step(DT)
        with pytest.raises(TaskError):
            world.step(DT)
        world.step(0)
        world.step(DT)
    counts = [record.breakdowns.get("cloth.kernel") for record in profile._records()]
    assert counts[2] is None
    assert {each.counts["particle substeps"] for each in (counts[0], counts[3])} == {5 * 24**2}


def test_timing_goes_on_after_a_migration(device):
    with World(device) as world, world.profile(stages=True) as profile:
        world.add_cloth(CAPE)
        for target in ("cpu", device):
            world.step(DT)
            world.migrate(target)
        world.step(DT)
    assert has_stages(profile) == [True] * 3


@pytest.mark.parametrize("operation", ["launch", "wait"])
def test_timing_goes_on_after_a_fault(monkeypatch, operation):
    devices = stand_in_for_the_gpu(monkeypatch)
    with World("cuda") as world, world.profile(stages=True) as profile:
        world.add_cloth(CAPE)
        world.step(DT)
        devices[0].fault_at = operation
        with pytest.warns(DeviceWarning):
            world.step(DT)
        world.step(DT)
    assert has_stages(profile) == [True, False, True]


def test_stages_must_be_a_flag(world):
    with pytest.raises(TypeError, match="stages"):
        world.profile(stages="links")


@pytest.mark.parametrize(
    ("solver", "stages", "kinds"), [("cloth", CLOTH_STAGES, ClothStage), ("rigid", RIGID_STAGES, RigidStage)]
)
def test_each_stage_names_real_counts_and_settings(solver, stages, kinds):
    assert set(stages) == set(kinds)
    with World("cpu") as world:
        owners = [world.add_cloth(CAPE), world.add_body(Box(1)), world, treadle]
        counts = nodes(profiled(world, 1), solver)[0]["counts"]
        known = {"dt"}.union(*map(dir, owners))
    for stage in stages.values():
        assert set(stage.counts) <= set(counts)
        assert set(re.findall(r"`(?:world\.)?(\w+)[^`]*`", stage.advice)) <= known


def test_the_timed_builds_compile():
    pytest.importorskip("cuda.bindings", reason="NVRTC is not made for this platform")
    from treadle.cuda.compiler import compile_cubin
    from treadle.device.gpu.sources import STAMP_SOURCE, timed_sources

    sources = {source.path.relative_to(SOURCE_ROOT).as_posix(): source for source in timed_sources()}
    for source in (STAMP_SOURCE, sources["cloth/cuda/basic.cu"], sources["rigid/cuda/stages.cu"]):
        assert b"lap_ticks" in compile_cubin(source.path, "sm_90", source.options)

"""Many dressed characters, and what sleep and self-collision cost."""

import itertools
from functools import cache

import numpy as np
import pytest

from harness import targets
from harness.memory import held_bytes
from harness.recording import open_world, record_frames
from support.cloth import shuffled
from support.rigged import cape_mesh, write_rigged
from treadle import Fabric, RenderMesh, Rig
from treadle.apps import scenes
from treadle.apps.scenes import figure
from treadle.apps.scenes.measuring import Frames, stepper, strain_summary, time_frames

pytestmark = pytest.mark.gpu

COUNT = 1024


@pytest.mark.benchmark(group="characters")
@pytest.mark.parametrize("normals", ["on the device", "on the host"])
def test_skinned_characters(benchmark, normals):
    """Each has a cape of 1,024 particles and 16 capsules. A frame takes new bones and makes the normals."""
    phases = np.random.default_rng(0).uniform(0, figure.CYCLE_SECONDS, COUNT)
    frames = round(figure.CYCLE_SECONDS * 60)
    poses = itertools.cycle(
        [figure.bones(phases + figure.CYCLE_SECONDS * frame / frames) for frame in range(frames)]
    )
    fabric, skin = figure.cape()
    with open_world("cuda") as world:
        capes = world.add_cloths(
            fabric, COUNT, skin=skin, bones=next(poses), wind=(0, 0, -figure.SPEED), gusts=0.3
        )

        def frame():
            capes.bones = next(poses)
            world.step(scenes.FRAME_DT)
            return (
                capes.normals.shape
                if normals == "on the host"
                else capes.device_array("normals").stream.synchronize()
            )

        record_frames(benchmark, frame)
        figures = benchmark.extra_info
        figures["bytes"] = held_bytes(world)
        figures.update(strain_summary(capes.strain()))
        target_ms = targets.H100_CHARACTERS_MS if normals == "on the device" else None
        figures["target_ms"] = targets.on_h100(world, target_ms)
        assert not capes.failed.any()
    targets.check_time(figures)


@pytest.mark.benchmark(group="characters")
@pytest.mark.parametrize("seen", ["near", "far"])
def test_dressed_characters(benchmark, tmp_path, seen):
    """Each has its own time in a clip, and a cape of 24 by 24 particles that drives 5,000 drawn vertices."""
    rig = Rig.load(write_rigged(tmp_path / "figure.glb"))
    (points, faces, _), (drawn, drawn_faces, uvs) = cape_mesh(24, 24), cape_mesh(50, 100)
    cape = Fabric.from_mesh(points, faces).driving(RenderMesh(drawn, drawn_faces, uvs=uvs))
    phases, frames = np.random.default_rng(0).uniform(0, 1, COUNT), itertools.count()
    with open_world("cuda") as world:
        crowd = world.add_characters(rig, [cape], COUNT, wind=(0, 0, -figure.SPEED), gusts=0.3)
        (capes,), world.viewpoint = crowd.garments, (0, 0, 1000) if seen == "far" else None

        def frame():
            crowd.pose("Run", phases + next(frames) * scenes.FRAME_DT)
            world.step(scenes.FRAME_DT)
            capes.device_array("render_vertices").stream.synchronize()

        record_frames(benchmark, frame)
        figures = benchmark.extra_info
        figures.update(strain_summary(capes.strain()), bytes=held_bytes(world))
        figures["target_ms"] = targets.on_h100(world, targets.H100_DRESSED_MS)
        assert np.isfinite(capes[-1].render_vertices).all() and not capes.failed.any()
    targets.check_time(figures)


def step_time(world):
    return np.median(time_frames(stepper(world), Frames(0, 100)))


@pytest.mark.benchmark(group="characters")
def test_a_sleeping_crowd(benchmark):
    """One sleeping cape gives the cost of a frame without its kernel."""
    with open_world("cuda") as world, open_world("cuda") as bare:
        capes, one = scenes.crowd(world, COUNT), scenes.cape(bare)
        capes.damping = 4
        awake = step_time(world)
        capes.sleep_speed = 0.005
        one.sleep()
        for _ in range(600):
            world.step(scenes.FRAME_DT)
        assert capes.asleep.all()
        record_frames(benchmark, stepper(world), Frames(warm_up=0))
        overhead = step_time(bare)
    share = (benchmark.stats["median"] - overhead) / (awake - overhead)
    benchmark.extra_info["share_of_the_awake_kernel"] = share
    assert share < 0.1


@cache
def loose_grid(side, order):
    return shuffled(loose_grid(side, "rows")) if order == "shuffled" else Fabric.grid(side, side)


@pytest.mark.slow
@pytest.mark.benchmark(group="self-collision")
@pytest.mark.parametrize("side", [256, 512, 1024])
@pytest.mark.parametrize("against", ["itself", "another"])
@pytest.mark.parametrize("order", ["rows", "shuffled"])
def test_cloth_contact_by_size(benchmark, order, against, side):
    """Two layers that touch everywhere."""
    fabric, gap = loose_grid(side, order), 0.8 / (side - 1)
    with open_world("cuda", gravity=(0, 0, 0)) as world:
        if against == "itself":
            x, _, z = fabric.vertices.T
            doubled = np.column_stack([x, np.sign(z) * gap / 2, np.abs(z)])
            world.add_cloth(fabric, positions=doubled, self_collision_distance=gap, **scenes.STRIPPED)
        else:
            world.cloth_collision_distance = gap
            world.add_cloths(fabric, 2, origin=[(0, 0, 0), (0, 0.9 * gap, 0)], **scenes.STRIPPED)
        record_frames(benchmark, stepper(world), Frames(2, 10))
        assert not np.any(world.cloths[0].failed)
    benchmark.extra_info["ns_a_particle"] = 1e9 * benchmark.stats["median"] / side**2
